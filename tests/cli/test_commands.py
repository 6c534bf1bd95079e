"""The commands, run in process. Their numbers are held to dense algebra on the files that they read."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

THETA = {"variance": 1.5, "range": 0.1, "smoothness": 0.6}
GIVEN = "--theta variance=1.5,range=0.1,smoothness=0.6"
SMOOTH = "variance=1,range=1000,smoothness=2"
TARGETS = np.array([[0.9, 0.1], [0.2, 0.3], [0.9, 0.1], [0.5, 1.2]])


def covariance(first, second, theta=THETA):
    return theta["variance"] * np.exp(-(cdist(first, second) ** theta["smoothness"]) / theta["range"])


def dense_loglik(locations, values, theta=THETA):
    return multivariate_normal.logpdf(values, cov=covariance(locations, locations, theta))


def dense_kriging(locations, values, theta=THETA):
    cross = covariance(locations, TARGETS, theta)
    weights = np.linalg.solve(covariance(locations, locations, theta), cross)
    return np.column_stack([TARGETS, values @ weights, theta["variance"] - (weights * cross).sum(axis=0)])


def columns(path):
    return np.loadtxt(path, delimiter=",", skiprows=1)


def records(result):
    return [json.loads(line, parse_constant=pytest.fail) for line in result.out.splitlines()]


@pytest.fixture
def field(run):
    """Writes field.csv and targets.csv."""
    run(f"simulate --n 120 {GIVEN} --seed 3 --out field.csv")
    np.savetxt("targets.csv", TARGETS, delimiter=",", header="x,y", comments="")
    table = columns("field.csv")
    return table[:, :2], table[:, 2]


def test_help_has_examples_and_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "mixfield", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "mixfield fit field.csv" in done.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "pandas", "xarray", "pydantic"}


@pytest.mark.parametrize("name", ["fields.nc", "fields.csv"])
def test_each_simulated_replicate_gets_its_loglik(run, name):
    for out in {name, "fields.csv"}:
        run(f"simulate --n 90 {GIVEN} --replicates 3 --out {out}")
    table = columns("fields.csv")
    lines = records(
        run(f"loglik {name} {GIVEN} --trend none --precision 100D --repeat 2 --device cpu --grid 1x1 --json")
    )
    assert_allclose(
        [line["loglik"] for line in lines], dense_loglik(table[:, :2], table[:, 2:].T), rtol=1e-11
    )
    summaries = [(line["replicate"], line["n"], line["precision"], len(line["seconds"])) for line in lines]
    assert summaries == [(replicate, 90, "100D", 2) for replicate in range(3)]


def test_verify_gives_the_real_error_and_emulation_is_declared(run, field):
    line = f"loglik field.csv {GIVEN} --trend none --precision 1D:99H --tile-size 20 --verify"
    [record] = records(run(f"{line} --json"))
    assert record["fp64_error"] == pytest.approx(record["loglik"] - dense_loglik(*field), abs=1e-9)
    assert abs(record["fp64_error"]) > 1e-7
    assert (record["realised"], record["emulated"], record["tile_size"]) == ("6D 15H", "H", 20)
    text = run(line).out
    assert f"{record['loglik']:.6f}" in text
    assert "emulated" in text


def test_predictions_match_dense_kriging_in_both_formats(run, field):
    for out in ("kriged.csv", "kriged.nc"):
        run(f"predict field.csv {GIVEN} --trend none --precision 100D --at targets.csv --out {out}")
    assert Path("kriged.csv").read_text().startswith("x,y,mean,variance\n")
    assert_allclose(columns("kriged.csv"), dense_kriging(*field), atol=1e-10)
    saved = xr.load_dataset("kriged.nc")
    assert_array_equal(
        np.column_stack([saved[name] for name in ("x", "y", "mean", "variance")]), columns("kriged.csv")
    )


def test_draws_scatter_as_the_prediction_says(run, field):
    Path("two.csv").write_text("0.9,0.1\n0.2,0.3\n")
    run(f"predict field.csv {GIVEN} --at two.csv --draws 2000 --out drawn.csv")
    table = pd.read_csv("drawn.csv")
    draws = table[[f"draw_{number}" for number in range(2000)]]
    assert_allclose(draws.mean(axis=1), table["mean"], atol=0.12)
    assert_allclose(draws.var(axis=1), table["variance"], rtol=0.15)


@pytest.mark.parametrize("method", ["fast", "paper", "fused"])
def test_saved_fits_predict_their_own_replicate(run, field, method):
    run(f"simulate --n 120 {GIVEN} --replicates 2 --out fields.csv")
    table = columns("fields.csv")
    locations, values = table[:, :2], table[:, 3]
    known = "--trend none --fix smoothness=0.6"
    fits = records(run(f"fit fields.csv --method {method} {known} --precision 100D --json --out fit.nc"))
    theta = fits[1]["theta"]
    assert (fits[1]["status"], theta["smoothness"]) == ("converged", 0.6)
    assert fits[1]["loglik"] == pytest.approx(dense_loglik(locations, values, theta), abs=1e-3)
    assert fits[1]["loglik"] > dense_loglik(locations, values)
    for data in ("fields.csv", "fit.nc"):
        line = f"predict {data} --fit fit.nc --precision 100D --at targets.csv --out kriged.csv"
        assert "--replicate, from 0 to 1" in run(line, 2).err
        assert "warning" not in run(f"{line} --replicate 1 --trend none").err
        assert_allclose(columns("kriged.csv"), dense_kriging(locations, values, theta), atol=1e-9)
    for conflict in ("--kernel matern", "--trend linear", "--nugget", "--reml"):
        assert "conflicts with the fit" in run(f"{line} --replicate 1 {conflict}", 2).err
    assert "not the 120 that were fitted" in run(f"{line} --replicate 1 --subset 50").err


def test_covariates_reach_the_fit_and_the_targets(run, field):
    locations, values = field
    height = np.random.default_rng(0).normal(size=len(values))
    pd.DataFrame(
        {"x": locations[:, 0], "y": locations[:, 1], "h": height, "v": values + 1000 * height}
    ).to_csv("hills.csv")
    [record] = records(run("fit hills.csv --covariates h --kernel exponential --json --out fit.nc"))
    assert record["coefficients"][1] == pytest.approx(1000, abs=1)
    Path("peaks.csv").write_text("h,x,y\n0,0.5,0.5\n2,0.5,0.5\n")
    line = "predict hills.csv --value v --fit fit.nc --at peaks.csv --out kriged.csv"
    for flags in ("", "--covariates h"):
        run(f"{line} {flags}")
        assert np.diff(columns("kriged.csv")[:, 2]) == pytest.approx(2 * record["coefficients"][1])


def test_targets_follow_longitudes_that_a_box_moved(run):
    Path("sea.csv").write_text("lon,lat,v\n350,0,1\n355,3,2\n5,1,4\n10,2,3\n100,0,9\n")
    Path("at.csv").write_text("lon,lat\n355,3\n-5,3\n")
    run(f"predict sea.csv {GIVEN} --bbox -20,20,-5,5 --at at.csv --out kriged.csv")
    assert_allclose(columns("kriged.csv"), [[355, 3, 2, 0], [-5, 3, 2, 0]], atol=1e-9)


def test_an_estimate_at_a_bound_is_warned_of(run, field):
    result = run("fit field.csv --upper range=0.02 --fix smoothness=0.6")
    assert "warning: at_bound" in result.err
    assert "0.02 (at a bound)" in result.out
    assert "0.6 (fixed)" in result.out


def test_clipped_variances_are_warned_of(run, field, monkeypatch):
    from mixfield.inference import kriging

    predict = kriging.predict_from
    monkeypatch.setattr(
        kriging, "predict_from", lambda *given, **named: replace(predict(*given, **named), clipped=2)
    )
    assert "made 2 variances negative" in run(f"predict field.csv {GIVEN} --at targets.csv --out out.csv").err


def test_a_breakdown_exits_with_3_and_keeps_earlier_results(run, field):
    Path("fit.nc").write_text("earlier")
    assert "positive definite" in run(f"loglik field.csv --theta {SMOOTH}", 3).err
    [record] = records(
        run(f"fit field.csv --fix {SMOOTH.removeprefix('variance=1,')} --json --out fit.nc", 3)
    )
    assert (record["status"], record["theta"], record["loglik"]) == ("not_positive_definite", None, None)
    assert Path("fit.nc").read_text() == "earlier"


def test_repeated_locations_are_named_by_the_files_lines(run):
    Path("twice.csv").write_text("x,y,v\n" + "9,9,\n" * 20 + "0,0,1\n1,0,2\n0,1,4\n0,0,3\n")
    message = run(f"loglik twice.csv {GIVEN}", 2).err.partition("error:")[2]
    assert "22" in message
    assert "25" in message
    assert records(run(f"loglik twice.csv {GIVEN} --average-repeats --json"))[0]["n"] == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("loglik field.csv", "--theta"),
        ("loglik field.csv --theta variance=1,range=0.1", "lacks smoothness"),
        ("loglik field.csv --theta variance=1,5,range=0,1", "'5', which is not name=value"),
        ("loglik field.csv --theta variance=one", "'one', which is not a number"),
        (f"loglik field.csv {GIVEN} --theta range=2", "names range twice"),
        (f"loglik field.csv {GIVEN},sill=2", "'sill'"),
        (f"loglik field.csv {GIVEN},nugget=nan", "finite"),
        (f"loglik field.csv {GIVEN} --nugget", "only fit estimates a nugget"),
        (f"loglik field.csv {GIVEN} --precision 10D:80S", "add up to 90"),
        (f"loglik field.csv {GIVEN} --threads 0", "at least 1"),
        (f"loglik absent.csv {GIVEN}", "absent.csv cannot be read"),
        ("fit field.csv --kernel gaussian", "choose powered-exponential"),
        ("fit field.csv --grid 2x2", "needs 4 ranks"),
        ("fit field.csv --bbox 0,1,0", "XMIN,XMAX,YMIN,YMAX"),
        ("fit field.csv --speed u", "two names"),
        ("fit field.csv --out fit.csv", "must end in .nc"),
        ("fit field.csv --out absent/fit.nc", "cannot be written"),
        ("predict field.csv --at targets.csv --out out.csv", "either --theta or --fit"),
        (f"predict field.csv {GIVEN} --fit fit.nc --at targets.csv --out out.csv", "either --theta or --fit"),
        (f"predict field.csv {GIVEN} --at targets.csv --out targets.csv", "also an input"),
        (f"predict field.csv {GIVEN} --at targets.csv --out out.csv --replicate 1", "from 0 to 0"),
        ("predict field.csv --fit field.csv --at targets.csv --out out.csv", "cannot be opened"),
        (f"simulate --n 0 {GIVEN} --out out.csv", "--n"),
    ],
)
def test_bad_input_exits_with_2_before_any_work(run, field, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line, 2)
    assert message in result.err
    assert not result.out
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
