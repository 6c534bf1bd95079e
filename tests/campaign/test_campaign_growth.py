"""Adding to a campaign that has run, through Snakemake itself."""

import re

import pandas as pd
import pytest
from small_config import snakemake

BEFORE = """\
name: grown
seed: 2
variants: [100D]
scenarios:
  rough: {n: 64, theta: {variance: 1.5, range: 0.2, smoothness: 1.0}}
fits:
  main: {data: [rough], replicates: 2, timed: false, sweep: {tile_size: [16]}}
  other: {data: [rough], variants: [100D], timed: false, sweep: {model.trend: [none]}}
"""


def run(folder, config):
    done = snakemake(folder, config, target="gather_tables")
    assert done.returncode == 0, done.stdout
    fits = pd.read_csv(folder / "results/grown/tables/fits.csv", dtype=str, keep_default_na=False)
    return done.stdout, fits.set_index(["study", "case", "variant", "replicate"])


@pytest.mark.study
def test_a_variant_a_value_and_a_replicate_run_only_the_new_work_and_change_no_number(tmp_path):
    _, before = run(tmp_path, BEFORE)
    grown = BEFORE.replace("[100D]", "[100D, 100S]", 1).replace("replicates: 2", "replicates: 3")
    log, after = run(tmp_path, grown.replace("[none]", "[none, linear]"))
    assert set(re.findall(r"^Job \d+: (.*)", log, re.MULTILINE)) == {
        "Fitting main/rough/tile_size-16/100D/from-1",
        "Fitting main/rough/tile_size-16/100S/from-1",
        "Fitting other/rough/model.trend-linear/100D/from-1",
        "Gathering the tables",
    }
    assert (len(before), len(after)) == (3, 8)
    # Even the seconds are the same, so the two old replicates were not fitted again.
    pd.testing.assert_frame_equal(after.loc[before.index], before)
