"""The config of anisotropy, time, known errors and one dimension."""

import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from small_config import parse
from typer.testing import CliRunner

import mixfield as mf
from mixfield.campaign.cluster.cost import work_of
from mixfield.campaign.config.fitted_model import FittedModel
from mixfield.campaign.config.sources import Extract
from mixfield.campaign.config.validation import validate
from mixfield.campaign.plan import Plan
from mixfield.campaign.steps.subsets import subset_sample
from mixfield.cli.main import app
from mixfield.data.selection import Selection
from mixfield.errors import InputError

TURNED = ", angle: 30, ratio: 0.5"
GNEITING = ", time_range: 1, time_smoothness: 0.5, interaction: 0.9"


def config(theta="", scenario="", study="", dataset=None):
    source = (
        f"scenarios:\n  d: {{n: 50, theta: {{variance: 1, range: 0.2, smoothness: 1{theta}}}, {scenario}}}"
    )
    source = source if dataset is None else f"datasets:\n  d: {{path: d.csv, {dataset}}}"
    return f"name: t\nseed: 1\nvariants: [100D]\n{source}\nfits:\n  s: {{data: [d], {study}}}\n"


def test_every_setting_of_a_model_or_a_selection_is_a_key():
    of_a_dataset = {"covariates", "factors"} & set(Extract.model_fields)
    assert set(FittedModel.model_fields) | of_a_dataset == {each.name for each in fields(mf.Model)}
    assert {each.name for each in fields(Selection)} - set(Extract.model_fields) == {"seed"}


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"theta": ", angle: 30"}, "scenarios.d: theta lacks ratio"),
        ({"theta": ", time_range: 1"}, "the powered-exponential kernel has none"),
        ({"theta": TURNED, "scenario": "dimensions: 3"}, "anisotropy is defined on a plane"),
        ({"theta": GNEITING, "scenario": "kernel: gneiting, dimensions: 3"}, "at most 0.666667"),
        ({"scenario": "dimensions: 4"}, "scenarios.d.dimensions: Input should be less than or equal to 3"),
        (
            {"scenario": "fix: {ratio: 0.5}"},
            "fits.s.model, on d: `fix` names 'ratio': that is a parameter of",
        ),
        ({"theta": TURNED, "scenario": "upper: {ratio: 2}"}, "at most 1 (in `upper.ratio`)"),
        ({"theta": TURNED, "scenario": "fix: {ratio: 1}"}, "leaves no angle to estimate"),
        ({"scenario": "start: {nugget: 1}"}, "`start` names nugget, which is not estimated"),
        ({"theta": TURNED, "study": "sweep: {method: [fast, paper]}"}, "with method=paper: the paper method"),
        ({"study": "model: {time: true}"}, "the data have no times: give the scenario a `theta.time_scale`"),
        ({"dataset": "", "study": "model: {error: true}"}, "in the dataset, as `error: COLUMN`"),
        ({"dataset": "", "study": "model: {time: day}"}, "fits.s.model.time: this takes yes or no. Name the"),
        ({"dataset": "", "study": "model: {kernel: gneiting}"}, "is for space and time: name their column"),
        ({"dataset": "time: t", "study": "model: {distance: great-circle}"}, "not valid with great-circle"),
        ({"dataset": "scale: true", "study": "model: {transform: box-cox}"}, "`scale` gives them mean 0"),
        ({"dataset": "x: km", "study": "model: {anisotropy: true}"}, "the locations have 1 coordinate:"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_refused_before_any_job(parts, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse(config(**parts))


def test_a_scenario_is_fitted_by_its_own_model_or_by_that_models_spatial_part():
    text = config(GNEITING + TURNED, "kernel: gneiting, error: 0.1", "sweep: {model.time: [true, false]}")
    plan = Plan(parse(text))
    assert [job.model for job in plan.fit_jobs] == [
        mf.Model(kernel="gneiting", anisotropy=True, time=True, error=True),
        mf.Model(kernel="matern", anisotropy=True, error=True),
    ]
    assert len(plan.simulations) == 1
    # Only the first is timed at the truth. The second needs its estimate.
    assert [len(step.inputs) for step in plan.timings.values()] == [1, 2]


def test_more_parameters_cost_more_factorizations():
    plain, turned = (Plan(parse(config(theta))).fit_jobs[0] for theta in ("", TURNED))
    assert [work_of(job, 50, 0).evaluations[0][1] for job in (plain, turned)] == [16, 31]


def test_a_swept_error_is_a_number_however_it_is_typed(tmp_path):
    (file := tmp_path / "c.yaml").write_text(config(study="sweep: {error: [0.10, 1e-3]}"))
    assert validate(yaml.safe_load(file.read_text()), [file]).fits["s"].sweep == {"error": [0.1, 0.001]}


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame(np.random.default_rng(0).random((30, 4)), columns=["lon", "lat", "sd", "v"])
    rows["day"] = pd.date_range("2020-01-01", periods=30)
    rows.to_csv("d.csv", index=False)
    rows[["day", "v"]].to_csv("series.csv", index=False)
    return rows


def sample_of(plan):
    (step,) = plan.subsets.values()
    return subset_sample(step.job)


def started(flags):
    result = CliRunner().invoke(app, ["init", "new", *flags.split()], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return Plan(parse(Path("new/config/campaign.yaml").read_text()))


def test_init_writes_anisotropy_times_and_errors(table):
    plan = started("--data d.csv --value v --time day --error sd --anisotropy")
    assert plan.fit_jobs[0].model == mf.Model(nugget=True, anisotropy=True, time=True, error=True)
    sample = sample_of(plan)
    np.testing.assert_allclose([sample.time, sample.error], [18262 + np.arange(30), table["sd"]])


def test_init_takes_a_time_series_for_one_dimension(table):
    plan = started("--data series.csv --time day --bbox 2020-01-03,2020-01-22")
    assert plan.fit_jobs[0].model == mf.Model(nugget=True)
    assert sample_of(plan).locations.tolist() == [[18264 + day] for day in range(20)]
    with pytest.raises(InputError, match="write `x: day` in place of `time`"):
        sample_of(Plan(parse(config(dataset="time: day").replace("d.csv", "series.csv"))))
