"""Anisotropy, time, the spherical kernel, known errors and one dimension, against dense SciPy formulas."""

import json
import re
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, special, stats
from scipy.spatial.distance import cdist

import mixfield as mf
from mixfield.data import maps
from mixfield.model.kernels import KERNELS
from mixfield.model.model import all_parameters

EXACT = "--precision 100D --threads 1"
BASE = {"variance": 1.3, "range": 0.4, "nugget": 0.05}
GNEITING = BASE | {"smoothness": 0.8, "time_range": 1.5, "time_smoothness": 0.7, "interaction": 0.6}
MODELS = {
    "anisotropy": ("--kernel exponential --anisotropy", BASE | {"angle": 30, "ratio": 0.3}),
    "metric": ("--kernel exponential --time t", BASE | {"time_scale": 0.2}),
    "metric on the sphere": (
        "--kernel exponential --time t --distance chordal",
        BASE | {"range": 40, "time_scale": 20},
    ),
    "gneiting": ("--kernel gneiting --time t", GNEITING),
    "gneiting on the sphere": ("--kernel gneiting --time t --distance chordal", GNEITING | {"range": 40}),
    "spherical": ("--kernel spherical", BASE),
    "known errors": ("--kernel exponential --error sd", BASE),
    "one dimension": ("--kernel exponential --x x", BASE),
    "all in the plane": (
        "--kernel exponential --anisotropy --time t --error sd",
        BASE | {"angle": 120, "ratio": 0.5, "time_scale": 0.2},
    ),
}
METRIC = "--kernel exponential --theta variance=1.3,range=0.4,nugget=0.05,time_scale=0.2"
PLAIN = "--kernel exponential --theta variance=1.3,range=0.4,nugget=0.05"


_built = cache(typer.main.get_command)


@pytest.fixture(autouse=True)
def _parser_built_once(monkeypatch):
    """Building it for each of these many small commands would take longer than they do."""
    monkeypatch.setattr(typer.main, "get_command", _built)


def written(theta):
    return ",".join(f"{name}={value}" for name, value in theta.items())


def covariance(a, b, flags, theta):
    """Of the field, between the rows of two tables."""

    def points(table):
        x, y = table["x"].to_numpy(), table["y"].to_numpy()
        if "chordal" in flags:
            x, y = np.radians(x), np.radians(y)
            return 6371 * np.column_stack([np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)])
        sine, cosine = np.sin(np.radians(theta.get("angle", 0))), np.cos(np.radians(theta.get("angle", 0)))
        turned = np.column_stack([x * sine + y * cosine, (x * cosine - y * sine) / theta.get("ratio", 1)])
        return x[:, None] if "--x x" in flags else turned

    h, u = cdist(points(a), points(b)), cdist(a[["t"]], b[["t"]])
    if "gneiting" in flags:
        psi, v = 1 + (u / theta["time_range"]) ** (2 * theta["time_smoothness"]), theta["smoothness"]
        z = np.maximum(h / (theta["range"] * psi ** (theta["interaction"] / 2)), 1e-100)
        return theta["variance"] * 2 ** (1 - v) / special.gamma(v) * z**v * special.kv(v, z) / psi
    z = np.hypot(h, theta.get("time_scale", 0) * u) / theta["range"]
    return theta["variance"] * (
        np.where(z < 1, 1 - 1.5 * z + 0.5 * z**3, 0) if "spherical" in flags else np.exp(-z)
    )


def dense(data, targets, flags, theta):
    """The log-likelihood, and the means and variances of ordinary kriging."""
    noise = theta.get("nugget", 0) + data["sd"].to_numpy() ** 2 * ("--error" in flags)
    matrix, values = covariance(data, data, flags, theta) + np.diag(noise), data["value"].to_numpy()
    cross = covariance(data, targets, flags, theta)
    ones, weights = linalg.solve(matrix, np.ones(len(data))), linalg.solve(matrix, cross)
    level = ones @ values / ones.sum()
    variance = theta["variance"] - (cross * weights).sum(axis=0) + (1 - ones @ cross) ** 2 / ones.sum()
    loglik = stats.multivariate_normal.logpdf(values - level, cov=matrix)
    return loglik, level + (values - level) @ weights, variance


def tables(flags="", theta=BASE):
    """50 rows of data in a.csv, and 10 held out in b.csv, with the columns in another order."""
    generator = np.random.default_rng(3)
    table = pd.DataFrame(generator.random((60, 4)) * [1, 1, 4, 0.4], columns=["x", "y", "t", "sd"])
    matrix = covariance(table, table, flags, theta) + np.diag(theta["nugget"] + table["sd"] ** 2)
    table["value"] = 2 + linalg.cholesky(matrix, lower=True) @ generator.standard_normal(60)
    table[:50].to_csv("a.csv", index=False)
    table.iloc[50:, ::-1].to_csv("b.csv", index=False)
    return table[:50], table[50:]


def assert_kriged(expected, path="k.csv"):
    found = pd.read_csv(path) if path.endswith(".csv") else xr.load_dataset(path)
    assert_allclose(np.ravel(found["mean"]), expected[1], rtol=1e-8)
    assert_allclose(np.ravel(found["variance"]), expected[2], rtol=1e-8)
    return found


@pytest.mark.parametrize("name", MODELS)
def test_each_command_agrees_with_the_formula(run, name):
    flags, theta = MODELS[name]
    data, targets = tables(flags, theta)
    expected, given = dense(data, targets, flags, theta), f"{flags} --theta {written(theta)} {EXACT}"
    assert json.loads(run(f"loglik a.csv {given} --json").out)["loglik"] == pytest.approx(
        expected[0], rel=1e-8
    )
    run(f"predict a.csv {given} --at b.csv --out k.csv")
    columns = ["x", *["y"] * ("--x" not in flags), *["time"] * ("--time" in flags), "mean", "variance"]
    assert list(assert_kriged(expected)) == columns

    fixed = f"{flags} --fix {written({key: theta[key] for key in theta if key != 'variance'})} {EXACT} --json"
    fit = json.loads(run(f"fit a.csv {fixed} --out f.nc").out)
    loglik, mean, variance = expected = dense(data, targets, flags, fit["theta"])
    assert fit["loglik"] == pytest.approx(loglik, rel=1e-8)
    for source in ("f.nc", *["a.csv"] * name.startswith(("all", "one"))):
        assert "warning" not in run(f"predict {source} --fit f.nc --at b.csv --out k.csv {EXACT}").err
        assert_kriged(expected)

    scores = json.loads(run(f"validate a.csv {fixed} --test b.csv").out)
    deviation = np.sqrt(variance + theta["nugget"] + targets["sd"] ** 2 * ("--error" in flags))
    z = (targets["value"] - mean) / deviation
    crps = deviation * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - 1 / np.sqrt(np.pi))
    assert_allclose([scores["mspe"], scores["crps"]], [np.mean((z * deviation) ** 2), crps.mean()], rtol=1e-8)


def test_a_checkpoint_resumes_a_fit_and_knows_its_times_and_errors(run):
    data, _ = tables(*MODELS["metric"])
    line = f"fit a.csv --kernel exponential --time t --error sd --fix range=0.4 --checkpoint c {EXACT} --json"
    first, again = run(line), run(line)
    assert "resumed" in again.err
    assert json.loads(first.out)["theta"] == json.loads(again.out)["theta"]
    for column in ("t", "sd"):
        data.assign(**{column: data[column] * 2}).to_csv("a.csv", index=False)
        assert "resumed" not in run(line).err


def with_dates(table):
    return table.assign(t=pd.Timestamp("2024-02-01") + pd.to_timedelta((table["t"] * 24).round(), "h"))


@pytest.fixture
def dated(run):
    """The fit of a table with dates, and that table with days since 2024-02-01."""
    data, _ = tables(*MODELS["metric"])
    with_dates(data).rename(columns={"t": "date", "value": "rain (mm)"}).to_csv("a.csv", index=False)
    fixed = "--fix range=0.4,nugget=0.05,time_scale=0.2"
    out = run(f"fit a.csv --kernel exponential --time date --error sd {fixed} {EXACT} --out f.nc").out
    assert re.search(r"time_scale +0.2 \(fixed\), in the coordinates' units per day", out)
    assert re.search(r"variance .*, in \(mm\)\^2", out)
    theta = xr.load_dataset("f.nc")["theta"][0].to_series().dropna().to_dict()
    return data.assign(t=(data["t"] * 24).round() / 24), theta


def test_a_fit_keeps_its_dates_and_gives_them_back(run, dated):
    data, theta = dated
    assert_array_equal(xr.load_dataset("f.nc")["time"].dt.round("s"), with_dates(data)["t"])
    Path("b.csv").write_text("x,y,date\n0.5,0.5,2024-02-02T13:00+01:00\n0.1,0.2,2024-02-03\n")
    run(f"predict f.nc --fit f.nc --at b.csv --out k.csv {EXACT}")
    targets = pd.DataFrame({"x": [0.5, 0.1], "y": [0.5, 0.2], "t": [1.5, 2]})
    found = assert_kriged(expected := dense(data, targets, "--error", theta))
    assert found["time"].tolist() == ["2024-02-02T12:00:00", "2024-02-03T00:00:00"]
    loglik = json.loads(run(f"loglik f.nc --kernel exponential --theta {written(theta)} {EXACT} --json").out)
    assert loglik["loglik"] == pytest.approx(expected[0], rel=1e-8)

    line = f"predict f.nc --fit f.nc --resolution 0.5 --out k.nc {EXACT}"
    assert "--at-time" in run(line, code=2).err
    run(f"{line} --at-time 2024-02-02")
    grid = pd.DataFrame([(x, y, 1) for y in (0, 0.5, 1) for x in (0, 0.5, 1)], columns=["x", "y", "t"])
    assert assert_kriged(dense(data, grid, "--error", theta), "k.nc")["time"] == np.datetime64("2024-02-02")


def test_a_grid_with_times_gets_a_prediction_for_each_and_no_map(run, dated):
    data, theta = dated
    times = np.array(["2024-02-02", "2024-02-04"], "datetime64[ns]")
    xr.Dataset(coords={"time": times, "y": [0.2, 0.4], "x": [0.1, 0.3, 0.5]}).to_netcdf("g.nc")
    line = f"predict a.csv --fit f.nc --at g.nc --out k.nc {EXACT}"
    refusal = run(f"{line} --map k.png", code=2).err
    assert "--at-time" in refusal
    assert "kriging" not in refusal
    run(line)
    cells = [(x, y, t) for t in (1, 3) for y in (0.2, 0.4) for x in (0.1, 0.3, 0.5)]
    found = assert_kriged(dense(data, pd.DataFrame(cells, columns=["x", "y", "t"]), "--error", theta), "k.nc")
    assert found["mean"].dims == ("time", "y", "x")
    assert_array_equal(found["time"], times)
    run(f"{line} --at-time 2024-02-04")
    assert_allclose(xr.load_dataset("k.nc")["mean"], found["mean"][1], rtol=1e-12)


def test_a_fit_refuses_data_with_another_kind_of_time(run, dated):
    dated[0].to_csv("b.csv", index=False)
    line = "predict b.csv --fit f.nc --resolution 1 --at-time 1 --out k.csv"
    assert "no column 'date' for --time" in run(line, code=2).err
    assert "made with dates" in run(f"{line} --time t", code=2).err
    assert "not made with --time t" in run("fit f.nc --time t", code=2).err
    assert "values' units" in run("fit f.nc --log", code=2).err


def test_a_time_series_from_its_table_to_its_picture(run, monkeypatch):
    days = np.sort(np.random.default_rng(0).permutation(60)[:30])
    data = pd.DataFrame({"x": days, "y": 0, "t": 0, "sd": 0, "value": np.sin(days / 5) + days})
    dates = pd.Timestamp("2024-02-01") + pd.to_timedelta(days, "D")
    pd.DataFrame({"date": dates, "flow": data["value"]}).to_csv("a.csv", index=False)
    line = f"fit a.csv --kernel exponential --fix range=8,nugget=0.01 --detrend {EXACT} --out f.nc"
    assert re.search(r"range +8 \(fixed\), in days", run(f"{line} --time date").out)
    figures = []
    monkeypatch.setattr(
        maps.Figure, "savefig", lambda figure, path, **_: figures.append(figure) or path.touch()
    )
    run(f"predict f.nc --fit f.nc --resolution 1 --out k.csv --map k.png {EXACT}")
    found, grid = pd.read_csv("k.csv"), np.arange(days[0], days[-1] + 1)
    assert [(date.fromisoformat(x) - date(2024, 2, 1)).days for x in found["x"]] == grid.tolist()
    line = np.polynomial.Polynomial.fit(days, data["value"], 1)
    theta = xr.load_dataset("f.nc")["theta"][0].to_series().dropna().to_dict()
    targets = pd.DataFrame({"x": grid, "y": 0, "t": 0})
    _, mean, variance = dense(data.assign(value=data["value"] - line(days)), targets, "--x x", theta)
    assert_kriged((None, mean + line(grid), variance))
    [axes] = figures[0].axes
    band, dots = axes.collections
    assert_allclose(axes.lines[0].get_ydata(), found["mean"])
    assert band.get_paths()[0].vertices[:, 1].max() == pytest.approx(max(found["mean"] + 2 * variance**0.5))
    assert_allclose(dots.get_offsets()[:, 1], data["value"], atol=1e-10)


@pytest.mark.parametrize("suffix", ["csv", "nc"])
@pytest.mark.parametrize(
    ("places", "flags", "given", "header"),
    [
        ("--n 20", "--time t", METRIC, "x,y,t,value"),
        ("--n 20 --dimensions 1", "", PLAIN, "x,value"),
        ("--n 20 --dimensions 1", "--time t", METRIC, "x,t,value"),
        ("--at a.csv", "--time t --error sd", METRIC, "x,y,t,value,sd"),
        ("--at a.csv --x x", "--error sd", PLAIN, "x,value,sd"),
        ("--at series.csv", "--time t", PLAIN, "t,value"),
    ],
)
def test_what_simulate_writes_is_read_with_the_same_flags(run, suffix, places, flags, given, header):
    sites = with_dates(tables()[0])
    sites.to_csv("a.csv", index=False)
    sites[["t"]].to_csv("series.csv", index=False)
    run(f"simulate {places} {flags} {given} --threads 1 --out s.{suffix}")
    if suffix == "csv":
        table = pd.read_csv("s.csv")
        assert ",".join(table) == header
    else:
        table = xr.load_dataset("s.nc").isel(replicate=0).to_dataframe()
    if "--at" in places and "t" in table:
        assert_array_equal(pd.to_datetime(table["t"]).dt.round("s"), sites["t"])
        table["t"] = (sites["t"] - sites["t"][0]) / pd.Timedelta(days=1)
    table = table.rename(columns={} if "x" in table else {"t": "x"})
    table = table.assign(**{name: 0 for name in ("y", "t", "sd") if name not in table})
    output = run(f"loglik s.{suffix} {flags} {given} {EXACT} --json")
    expected = dense(table, table[:1], flags, BASE | {"time_scale": 0.2})[0]
    assert json.loads(output.out)["loglik"] == pytest.approx(expected, rel=1e-8)
    assert "warning" not in output.err


def test_simulations_in_three_dimensions_and_with_awkward_names(run):
    assert "--z z" in run(f"simulate --n 9 --dimensions 3 --time =1+1 {METRIC} --out s.csv").err
    assert Path("s.csv").read_text().startswith("x,y,z,'=1+1,value\n")
    run(f"loglik s.csv --z z --time =1+1 {METRIC} {EXACT}")
    run(f"simulate --n 9 --time t {METRIC} --out s.nc")
    assert "simulated with --time t" in run(f"loglik s.nc {PLAIN} {EXACT}").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit bad.csv --anisotropy --distance chordal", "anisotropy is defined on a plane"),
        ("fit bad.csv --time t --distance great-circle", "use chordal"),
        ("validate bad.csv --kernel gneiting", "give --time COLUMN"),
        ("fit bad.csv --fix angle=30", "angle needs --anisotropy"),
        ("fit bad.csv --time-scale 2", "--fix time_scale=2"),
        ("fit bad.csv --error sd --log", "values' units"),
        (f"loglik bad.csv {METRIC}", "time_scale needs --time COLUMN"),
        (f"predict bad.csv {PLAIN} --anisotropy --at a.csv --out k.csv", "lacks angle and ratio"),
        (f"loglik a.csv {PLAIN} --time t", "lacks time_scale"),
        (f"loglik a.csv {METRIC} --x t --time t", "beside at least one coordinate"),
        (f"predict a.csv {PLAIN} --at b.csv --at-time 1 --out k.csv", "name the data's times with --time"),
        ("fit a.csv --x x --anisotropy", "1 coordinate"),
        ("fit a.csv --x x --distance chordal", "longitude and latitude"),
        (f"simulate --n 9 {PLAIN} --error sd --out s.csv", "give --at"),
        (f"simulate --at a.csv {PLAIN} --dimensions 1 --out s.csv", "--dimensions chooses"),
        (f"simulate --n 9 {PLAIN} --dimensions 0 --out s.csv", "1, 2 or 3"),
        (f"simulate --n 9 {METRIC} --time value --out s.csv", "use another"),
        (f"simulate --n 9 {METRIC} --time a/b --out s.nc", "cannot name a NetCDF variable"),
    ],
)
def test_refusals_come_before_the_data_are_read_where_they_can(run, line, message):
    tables()
    Path("bad.csv").write_text("nothing to read\n")
    assert message in run(line, code=2).err


def test_a_fit_from_python_brings_its_times_under_their_names(run):
    data, targets = tables(*MODELS["metric"])
    theta = BASE | {"time_scale": 0.2}
    model, search = mf.Model(kernel="exponential", time="t"), mf.Search(fix=theta)
    fit = mf.fit(
        data[["x", "y", "t"]],
        data["value"],
        model=model,
        search=search,
        error=data["sd"],
        compute=mf.Compute(threads=1),
    )
    mf.save_fits([fit], "f.nc")
    run(f"predict f.nc --fit f.nc --at b.csv --out k.csv {EXACT}")
    assert_kriged(dense(data, targets, "--error", theta))


def test_an_undetermined_angle_is_a_warning(run):
    tables()
    line = f"fit a.csv --kernel exponential --anisotropy --fix range=0.4,nugget=0.05 {EXACT}"
    output = run(line)
    assert re.search("warning: .*angle is undetermined", output.err)
    assert re.search(r"angle .*\(no standard error\), in degrees", output.out)


@pytest.mark.parametrize("command", ["simulate", "loglik", "fit", "predict", "validate", "bench", "tune"])
def test_help_names_every_declared_kernel_and_parameter(run, command):
    text = re.sub(r"-\n\s+", "-", run(f"{command} -h").out)
    assert all(name in text for name in (*KERNELS, *all_parameters(), "--anisotropy", "--time"))


def test_benchmarks_take_the_switches_or_infer_them():
    from mixfield.cli.bench import benchmark_model

    theta, model = benchmark_model(None, "gneiting", anisotropy=True)
    assert (model.time, model.anisotropy, list(theta)) == (True, True, list(model.parameters))
    _, model = benchmark_model([written(MODELS["all in the plane"][1])], "exponential")
    assert (model.time, model.anisotropy) == (True, True)
    assert benchmark_model(None, "exponential")[0] == {
        "variance": 1.5,
        "range": 0.162,
        "smoothness": 0.5,
        "nugget": 0,
    }
