import json
import re

import pytest
import yaml
from small_config import ROOT, SMALL, changed, parse

from config_reference import reference
from mixfield.campaign.config import Campaign
from mixfield.campaign.config.validation import validate
from mixfield.campaign.plan import Plan
from mixfield.errors import InputError


def with_dataset(settings):
    return changed("[rough, smooth]", "[field]") + f"datasets:\n  field: {{{settings}}}\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("replicates", "replicats", "fits.main.replicats: unknown key; did you mean replicates?"),
        ("seed: 7", "Seed: 7", "Seed: unknown key; did you mean seed?"),
        ("seed: 7", "", "seed: this is required"),
        ("smoothness: 0.6", "nu: 0.6", "scenarios.rough.theta.nu: unknown key; use variance, range"),
        ("variance: 1.5", "variance: 1,5", "scenarios.rough.theta.5"),
        ("10D:90S", "10D:80S", "variants.1: the shares of precision '10D:80S' add up to 90"),
        ("10D:90S", "100d", "variants: 100D is listed 2 times"),
        ("name: small", "name: ../up", "name: '../up' cannot be a name"),
        ("  rough:", "  a b:", "scenarios.a b: 'a b' cannot be a name"),
        ("  smooth:", "  Rough:", "the name 'rough' is used twice"),
        ("[rough, smooth]", "[rough, smoth]", "fits.main.data: 'smoth' is not defined"),
        ("scenarios: [rough]", "scenarios: [ruff]", "scaling.speed.scenarios: 'ruff' is not defined"),
        ("method: fast", "method: quick", "fits.main: method 'quick' is not known"),
        ("method: fast", "model: {trend: cubic}", "fits.main.model, on rough: trend 'cubic' is not known"),
        ("method: fast", "model: {distance: chordal}", "chordal distance needs degrees"),
        (
            "replicates: 3",
            "replicates: 0",
            "fits.main.replicates: Input should be greater than or equal to 1",
        ),
        ("replicates: 3", "replicates: yes", "fits.main.replicates: give a number"),
        ("n: 100", "n: 1,600", "scenarios.rough.n: Input should be a valid integer"),
        ("variance: 1.5", "variance: .nan", "scenarios.rough.theta.variance: Input should be a finite"),
        ("variance: 1.5", "variance: -1", "scenarios.rough: variance is -1"),
        ("variance: 1.5", "variance: 1.5, range: 1", "either range or effective_range"),
        ("smoothness: 0.6", "smoothness: 2.5", "scenarios.rough: smoothness"),
        ("n: 100", "n: 100\n    start: {range: 9}\n    upper: {range: 5}", "start.range is 9, above upper"),
    ],
)
def test_a_fault_is_refused_with_its_key(old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse(changed(old, new))


def test_a_repeated_key_is_refused_with_its_lines(tmp_path):
    file = tmp_path / "config.yaml"
    file.write_text(changed("  smooth:", "  rough:"))
    with pytest.raises(InputError, match=r"scenarios\.rough: given twice, on lines 5 and 8"):
        validate(yaml.safe_load(file.read_text()), [file])


@pytest.mark.parametrize(
    ("old", "new"),
    [("10D:90S", "10d:90s"), ("auto", "AUTO"), ("range: 0.2", "range: 2e-1"), ("n: 100", "n: '100'")],
)
def test_another_spelling_is_the_same_campaign(old, new):
    assert parse(changed(old, new)) == parse(SMALL)


def test_select_tells_positions_from_labels():
    campaign = parse(with_dataset("path: a.nc, select: {member: 2, level: 850.0, time: 2010-01-01}"))
    sent = Campaign.model_validate_json(campaign.model_dump_json())
    assert sent.datasets["field"].selection().select == {"member": 2, "level": "850.0", "time": "2010-01-01"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("path: absent.csv", "datasets.field.path: there is no file"),
        ("path: 'a{step}.csv'", "datasets.field.path: Snakemake takes { in a path"),
        ("path: '<results>.csv'", "datasets.field.path: Snakemake takes <results> in a path"),
        ("path: a.nc, package: absent_package", "datasets.field.package: absent_package is not"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_when_planning(settings, message):
    with pytest.raises(InputError, match=message):
        Plan(parse(with_dataset(settings)))


def test_the_fitted_model_defaults_to_the_true_one():
    campaign = parse(changed("theta: {", "kernel: matern\n    theta: {nugget: 0.1, "))
    models = {step.job.data: step.job.model for step in Plan(campaign).fits.values()}
    assert (models["rough"].kernel, models["rough"].nugget) == ("matern", True)
    assert (models["smooth"].kernel, models["smooth"].nugget) == ("powered-exponential", False)


def test_the_committed_schema_is_current():
    committed = json.loads((ROOT / "config" / "schema.json").read_text())
    assert committed == Campaign.model_json_schema(), "run: mixfield campaign schema > config/schema.json"


def test_the_committed_reference_is_current():
    committed = (ROOT / "docs" / "config.md").read_text(encoding="utf-8")
    assert committed == reference(), "run: python docs/config_reference.py > docs/config.md"


def test_the_papers_config_is_its_experiment_and_the_laptops_differs_in_size():
    paper, laptop = (parse((ROOT / f"config/{name}.yaml").read_text()) for name in ("paper", "paper-laptop"))
    jobs = [step for path, step in Plan(paper).fits.items() if path.startswith("synthetic/")]
    assert len(jobs) == 4 * 5 * 100
    assert {(step.n, step.job.search.method) for step in jobs} == {(40_000, "paper")}
    assert (laptop.variants, list(laptop.fits), list(laptop.scaling)) == (
        paper.variants,
        list(paper.fits),
        list(paper.scaling),
    )
    assert all(each.theta == paper.scenarios[name].theta for name, each in laptop.scenarios.items())
