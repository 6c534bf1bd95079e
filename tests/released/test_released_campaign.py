"""A folder that `mixfield init` made under format version 1 keeps running, and repeats no finished job."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from mixfield import InputError
from mixfield.campaign.config import Campaign
from mixfield.campaign.config.validation import read_settings
from mixfield.campaign.earlier_runs import take_over
from mixfield.campaign.plan import Plan
from mixfield.campaign.steps.sample import Sample, read_sample
from mixfield.campaign.tables.stored_results import caution_about_table
from preloaded.commands import environment

RESULTS = Path("results/trial")
REPORT = {"Gathering the tables", "Drawing the report"}


def snakemake(*arguments):
    done = subprocess.run(
        ["snakemake", "--cores", "2", *arguments],
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def jobs(output):
    return set(re.findall(r"^Job \d+: (.*)", output, re.MULTILINE))


def edit_config(old, new):
    config = Path("config/campaign.yaml")
    assert old in config.read_text()
    config.write_text(config.read_text().replace(old, new))


def dates():
    return {file: file.stat().st_mtime_ns for file in RESULTS.rglob("*")}


def fits():
    return pd.read_csv(RESULTS / "tables/fits.csv", dtype=str).set_index(["data", "replicate"])


def test_a_finished_campaign_has_nothing_to_do(study):
    before = dates()
    assert "Nothing to be done" in snakemake()
    assert dates() == before


@pytest.mark.study
def test_its_own_rules_and_report_add_a_replicate_and_change_no_earlier_number(study):
    before = fits()
    edit_config("replicates: 2", "replicates: 3")
    output = snakemake()
    # The timing is taken at the batch's first estimate, so it follows the batch.
    assert jobs(output) == {"Fitting main/smooth/100D/from-1", "Timing main/smooth/fitted", *REPORT}
    assert "resumed from a checkpoint" in output
    columns = before.columns.drop(["threads", "format_version"])
    pd.testing.assert_frame_equal(fits().drop(("smooth", "3"))[columns], before[columns])
    assert "Fits in all: 4." in (RESULTS / "report.html").read_text(encoding="utf-8")


def test_a_new_lookahead_repeats_the_timings_and_no_fit(study):
    edit_config("lookahead: 2", "lookahead: 0")
    assert jobs(snakemake("--dry-run")) == {"Timing main/smooth/fitted", "Timing main/rain/fitted", *REPORT}
    # Gathering takes the finished fits for the config's, too.
    edit_config("lookahead: 0", "lookahead: 0\n    timed: false")
    assert jobs(snakemake("--until", "gather_tables")) == {"Gathering the tables"}


def test_fits_that_a_fault_may_have_touched_are_named_and_the_advice_redoes_them(study):
    output = snakemake("--dry-run")
    assert "in 3 fits, the standard errors took the nugget on its bound as known" in output
    for folder in re.search(r"delete its folders in (\S+) and (\S+),", output).groups():
        shutil.rmtree(Path(folder, "main"))
    before = fits()
    edit_config("lookahead: 2", "timed: false")
    snakemake(*re.search("run snakemake with `(.*)`", output)[1].split(), "--until", "gather_tables")
    assert list(fits()["result_version"]) == ["2"] * 3
    assert (fits()["range_se"].astype(float) > before["range_se"].astype(float)).all()
    assert caution_about_table(plan()) == ""


def plan():
    return Plan(read_settings(Campaign, Path("config/campaign.yaml")))


def replace_by_older(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns - 10**9))


def test_a_dataset_that_is_replaced_by_an_older_file_is_read_again(study):
    stations, target = Path("stations.csv"), str(RESULTS / "datasets/rain.nc")
    rows = stations.read_text().splitlines(keepends=True)
    # First over version 1's output, which has no checksums, and then over one that has.
    for count in (50, 40):
        replace_by_older(stations, "".join(rows[: count + 1]))
        assert jobs(snakemake(target)) == {"Reading rain"}
        assert len(read_sample([Path(target)], 1, 1).locations) == count
    replace_by_older(stations, stations.read_text())
    assert "Nothing to be done" in snakemake(target)


def test_without_snakemakes_records_a_replaced_dataset_is_refused(study):
    shutil.rmtree(".snakemake")
    take_over(plan())
    replace_by_older(Path("stations.csv"), Path("stations.csv").read_text().rsplit("\n", 2)[0])
    with pytest.raises(InputError, match="its file has changed since results/trial/datasets/rain"):
        take_over(plan())


def test_an_unchanged_file_that_is_now_read_otherwise_keeps_its_fits_with_a_warning(
    study, monkeypatch, capsys
):
    monkeypatch.setattr(Sample, "matches", lambda *_: False)
    released, taken = plan(), plan()
    take_over(taken)
    assert taken.subsets == released.subsets
    assert "takes other points from the same file" in capsys.readouterr().err
