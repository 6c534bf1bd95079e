import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from in_process import run_campaign
from small_config import changed, parse

from mixfield.campaign.plan import Plan
from mixfield.errors import InputError

ONE = """\
name: one
seed: 3
variants: [100D]
scenarios:
  field: {n: 64, theta: {variance: 1.5, range: 0.2, smoothness: 1.0}}
fits:
  main: {data: [field], timed: false, verify: false, max_evaluations: 12, sweep: {SWEEP}}
"""


def swept(sweep):
    return changed("batch_size: 2", f"batch_size: 2\n    sweep: {{{sweep}}}")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("sweep", "column", "cells"),
    [
        ("n: [40, 60]", "n", ["36", "54"]),
        ("kernel: [matern, powered-exponential]", "true_kernel", ["matern", "powered-exponential"]),
        ("theta.smoothness: [0.5, 1.5]", "true_smoothness", ["0.5", "1.5"]),
        ("theta.nugget: [0, 1e-1]", "true_nugget", ["0.0", "0.1"]),
        ("model.kernel: [matern, exponential]", "kernel", ["matern", "exponential"]),
        ("fix.smoothness: [0.7, 1.2]", "smoothness", ["0.7", "1.2"]),
        ("method: [fast, paper]", "method_used", ["fast", "paper"]),
        ("tile_size: [16, 32]", "realised", ["10D", "3D"]),
        ("ordering: [hilbert, random]", "ordering", ["hilbert", "random"]),
    ],
)
def test_a_swept_value_reaches_its_fit(sweep, column, cells):
    fits = run_campaign(ONE.replace("SWEEP", sweep))["fits"]
    assert list(fits[column]) == cells
    assert fits[f"sweep.{sweep.partition(':')[0]}"].nunique() == 2


def test_a_swept_effective_range_replaces_the_range_and_a_design_moves_the_points():
    sweep = "theta.effective_range: [0.3], design: [uniform, clustered]"
    fits = run_campaign(ONE.replace("SWEEP", sweep))["fits"]
    assert list(fits["case"]) == [
        f"design={each};theta.effective_range=0.3" for each in ("uniform", "clustered")
    ]
    np.testing.assert_allclose(fits["true_range"].astype(float), 0.3 / np.log(20))
    uniform, clustered = (
        xr.load_dataset(f"results/one/scenarios/field/design-{each}/theta.effective_range-0.3/from-1.nc")
        for each in ("uniform", "clustered")
    )
    assert not np.allclose(uniform["location"], clustered["location"])


def test_a_dataset_is_swept_by_its_own_keys():
    points = np.random.default_rng(1).random((60, 2))
    pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "v": np.sin(9 * points).sum(axis=1)}).to_csv(
        "a.csv", index=False
    )
    text = ONE.replace("[field]", "[mine]") + "datasets: {mine: {path: a.csv}}"
    tables = run_campaign(text.replace("SWEEP", "subset: [30, 50]"))
    assert list(tables["fits"]["n"]) == ["27", "45"]
    assert tables["points"]["case"].value_counts().to_dict() == {"subset=30": 30, "subset=50": 50}


def test_cases_that_differ_only_in_their_fits_share_their_fields():
    plan = Plan(parse(swept("n: [50, 80], method: [fast, fused], model.trend: [none, linear]")))
    assert set(plan.simulations) == {f"{data}/n-{n}/from-1" for data in ("rough", "smooth") for n in (50, 80)}
    assert len(plan.fits) == 2 * 8 * 3 * 2


def test_a_new_value_adds_its_own_steps_and_the_order_of_keys_changes_none():
    def steps(sweep):
        plan = Plan(parse(swept(sweep)))
        return plan.simulations | plan.fits | plan.timings

    before, after = steps("n: [50], tile_size: [16]"), steps("tile_size: [32, 16], n: [50]")
    assert all(after[path] == step for path, step in before.items())
    assert after.keys() - before.keys() == {path for path in after if "tile_size-32" in path} != set()


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        (
            "smoothness: [1]",
            "sweep.smoothness: neither rough nor its study can sweep that; did you mean theta.",
        ),
        ("subset: [10]", "fits.main.sweep.subset: neither rough"),
        ("variant: [100D]", "list the variants under `variants`"),
        ("theta.smoothness: [1, 3]", "fits.main.sweep.theta.smoothness: 3, on rough: smoothness"),
        ("ordering: [snake]", "ordering: snake, on rough: Input should be 'morton'"),
        ("n: [50, 50]", "50 is listed 2 times"),
        ("n: []", "fits.main.sweep.n"),
        ("kernel: ['../up']", "'../up' cannot be swept"),
        ("kernel: ['=1+1']", "'=1+1' cannot be swept"),
        ("theta.range: [1], theta.effective_range: [1]", "and not both"),
        (f"n: {list(range(2, 103))}, tile_size: {list(range(1, 101))}", "10,100 combinations"),
    ],
)
def test_a_bad_sweep_is_refused_with_its_key(sweep, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse(swept(sweep))


def test_neither_threads_nor_batch_size_changes_a_table():
    text = changed("    scenarios: [rough]", "    repeat: 1\n    scenarios: [rough]").replace(", auto]", "]")
    text = text.replace("data: [rough, smooth]", "data: [smooth]")
    one, other = run_campaign(text), run_campaign(text.replace("batch_size: 2", "batch_size: 3"), threads=2)
    assert len(one["pairs"]) == 3
    clocked = ["seconds", "flops", "threads", "cores", "crowded", "speedup", "noise"]
    for name in one.keys() - {"provenance", "verdicts"}:
        left, right = (tables[name].drop(columns=clocked, errors="ignore") for tables in (one, other))
        pd.testing.assert_frame_equal(left, right, obj=name)
