"""Configs as people type them: text that YAML would change, and aliases."""

import json
import re

import pytest
import yaml
from small_config import ROOT, SMALL, changed, parse

from mixfield.campaign.cluster.site import read_site
from mixfield.campaign.config import Campaign
from mixfield.campaign.config.size_limits import as_argument
from mixfield.campaign.config.validation import read_settings, validate
from mixfield.campaign.plan import Plan
from mixfield.errors import InputError

WORDS = [
    "NO",
    "on",
    "Off",
    "yes",
    "y",
    "true",
    "010",
    "1e3",
    "1.0e-3",
    "1_000",
    "1.10",
    "12:30",
    "2020-01-02",
]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "config.yaml"


@pytest.fixture
def load(file):
    """As Snakemake does, and as the preview does."""

    def both(text):
        file.write_text(text)
        campaign = validate(yaml.safe_load(text), [file])
        assert campaign == read_settings(Campaign, file)
        assert campaign == Campaign.model_validate_json(as_argument(campaign))
        return campaign

    return both


def config(dataset="", fit=""):
    return (
        f"name: t\nseed: 1\nvariants: [100D]\ndatasets:\n  air: {{path: a.csv, {dataset}}}\n"
        f"fits:\n  main: {{data: [air], {fit}}}\n"
    )


@pytest.mark.parametrize("word", WORDS)
def test_a_name_is_the_text_that_was_typed(load, word):
    dataset = f"value: {word}, covariates: [a, {word}], values: {word}, select: {{{word}: 0}}"
    campaign = load(config(dataset, f"sweep: {{mask: [{word}, land]}}"))
    air = campaign.datasets["air"]
    assert (air.value, air.covariates, air.values.path, air.select) == (word, ("a", word), word, {word: 0})
    assert [case.source.mask for case in campaign.cases_of(campaign.fits["main"])] == [word, "land"]


def test_scenarios_and_studies_may_have_such_names(load):
    campaign = load(SMALL.replace("small", "null").replace("rough", "NO").replace("main", "on"))
    assert (campaign.name, campaign.fits["on"].data, next(iter(campaign.scenarios))) == (
        "null",
        ["NO", "smooth"],
        "NO",
    )


@pytest.mark.parametrize(
    ("typed", "choice", "noted"),
    [
        ("NO", "NO", False),
        ("null", "null", False),
        ("12:30", "12:30", False),
        ("3", 3, False),
        ("'010'", "010", False),
        ("850.0", "850.0", False),
        ("2010-01-01T06:00:00", "2010-01-01 06:00:00", False),
        ("0.50", "0.5", True),
        ("07", 7, True),
    ],
)
def test_select_keeps_positions_and_labels_apart(load, caplog, typed, choice, noted):
    assert load(config(f"select: {{site: {typed}}}")).datasets["air"].select == {"site": choice}
    assert ("put it in quotes" in caplog.text) == noted


@pytest.mark.parametrize(("typed", "noted"), [("null", True), ("NULL", True), ("~", False)])
def test_null_leaves_a_column_unset_and_says_so(load, caplog, typed, noted):
    assert load(config(f"mask: {typed}")).datasets["air"].mask is None
    assert ("datasets.air.mask: null means" in caplog.text) == noted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (config("select: {time: 010}"), "datasets.air.select.time: YAML reads 010 as 8"),
        (config("bbox: [0, 12:30, 0, 1]"), "datasets.air.bbox.1: YAML reads 12:30 as 750"),
        (changed("n: 100", "n: 0100"), "scenarios.rough.n: YAML reads 0100 as 64"),
        (changed("method: fast", "sweep: {n: [0100, 200]}"), "YAML reads 0100 as 64"),
        (config("select: {NO: 0, off: 1}"), "YAML takes NO and off for one key: put them in quotes"),
    ],
)
def test_what_would_be_misread_is_refused(load, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(text)


def test_without_the_file_the_message_asks_for_quotes():
    with pytest.raises(InputError, match=r"datasets\.air\.value: .*put it in quotes"):
        parse(config("value: NO"))


def test_what_yaml_reads_rightly_is_left_as_it_is(load):
    sweep = "sweep: {theta.range: [0.10, 2e-1], model.nugget: [yes, no], n: [1_000]}"
    for text in (
        changed("method: fast", sweep).replace("seed: 7", "seed: 010"),
        config("x: 1, y: 2, log: on, test: null", "sweep: {value: [3, 4.5], select.level: [1e3, 0.50]}"),
        *(path.read_text() for path in (ROOT / "config").glob("*.yaml")),
    ):
        assert as_argument(load(text)) == as_argument(parse(text))


def test_a_later_file_and_the_command_line_win(tmp_path):
    files = [tmp_path / "first.yaml", tmp_path / "second.yaml"]
    files[0].write_text(config("value: 010, mask: NO, z: on"))
    files[1].write_text("datasets: {air: {value: 8, mask: off}}")
    merged = yaml.safe_load(config("value: 8, mask: off, z: depth"))
    air = validate(merged, files).datasets["air"]
    assert (air.value, air.mask, air.z) == ("8", "off", "depth")


def test_json_may_be_indented_with_tabs(file):
    file.write_text(json.dumps(yaml.safe_load(SMALL), indent="\t"))
    assert validate(json.loads(file.read_text()), [file]) == parse(SMALL)


def test_anchors_and_merge_keys_work(load):
    text = (
        config("value: NO")
        .replace("air: {", "air: &air {")
        .replace("fits:", "  b: {<<: *air, mask: on}\nfits:")
    )
    merged = load(text).datasets["b"]
    assert (merged.path, merged.value, merged.mask) == ("a.csv", "NO", "on")


def multiplied(level):
    return "a0: &a0 {k: x}\n" + "".join(f"a{i}: &a{i} {level(f'*a{i - 1}')}\n" for i in range(1, 30))


@pytest.mark.parametrize(
    "text",
    [
        multiplied(lambda alias: f"[{', '.join([alias] * 9)}]"),
        multiplied(lambda alias: "{" + ", ".join(f"k{i}: {alias}" for i in range(9)) + "}"),
        multiplied(lambda alias: f"{{<<: [{', '.join([alias] * 9)}]}}"),
        "holdout: &a [*a, *a]\n",
        "scenarios: &a {b: *a}\n",
        f"a: &a {'x' * 20_000}\nb: [{', '.join(['*a'] * 600)}]\n",
    ],
    ids=["lists", "mappings", "merge keys", "a list in itself", "a mapping in itself", "a long text"],
)
def test_aliases_that_multiply_get_a_short_refusal(file, text):
    file.write_text(text)
    with pytest.raises(InputError, match=r"^.{,400}$") as refusal:
        read_settings(Campaign, file)
    assert "more than 200,000 values" in str(refusal.value)


def test_so_do_those_of_a_site_file_or_of_a_loaded_config(file):
    file.write_text(text := multiplied(lambda alias: f"[{alias}, {alias}]"))
    for read in (lambda: read_site(file), lambda: validate(yaml.safe_load(text))):
        with pytest.raises(InputError, match="aliases"):
            read()


@pytest.mark.parametrize(
    "text",
    [
        changed("seed: 7", f"seed: [{'1, ' * 2000}]"),
        changed("seed: 7", f"seed: -0x{'f' * 5000}"),
        changed("name: small", f"name: {'a b' * 5000}"),
        changed("auto]", f"{'x, ' * 500}]"),
        changed("method: fast", f"sweep: {{n: [[{'1, ' * 2000}]]}}"),
        changed("seed: 7", f"seed: {'[' * 600}{']' * 600}"),
        changed("seed: 7", "seed: 2020-13-45"),
        "",
    ],
    ids=range(8),
)
def test_no_refusal_is_long(file, text):
    file.write_text(text)
    with pytest.raises(InputError) as refusal:
        Plan(read_settings(Campaign, file))
    assert len(str(refusal.value)) < 3500
