"""A folder that `mixfield init` made under format version 1 keeps running, and repeats no finished job."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

RESULTS = Path("results/trial")
REPORT = {"Gathering the tables", "Drawing the report"}


def snakemake(*arguments):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["snakemake", "--cores", "2", *arguments],
        env={**os.environ, "PATH": path},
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
