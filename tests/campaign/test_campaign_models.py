"""Campaigns of anisotropy, time, known errors and one dimension, against dense formulas."""

import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from in_process import run_campaign
from scipy import stats
from scipy.spatial.distance import pdist, squareform
from small_config import ROOT, parse

import mixfield as mf
from mixfield.campaign.steps.rows import FitRow, columns, defaults
from mixfield.campaign.steps.sample import read_sample
from mixfield.campaign.tables.pairs import pair_fits
from mixfield.campaign.tables.summaries import summarise_estimates
from mixfield.report.looks import variant_looks
from mixfield.report.plots.boxplots import Quantity, draw_boxplots
from mixfield.report.sections.studies import sections
from mixfield.report.tidy import read_tables

TRUTH = {"variance": 1.5, "range": 0.5, "angle": 170, "ratio": 0.3, "time_scale": 0.4}
CONFIG = """\
name: t
seed: 3
variants: [100D]
holdout: 0.2
scenarios:
  full:
    n: 60
    kernel: exponential
    error: 0.2
    theta: {variance: 1.5, range: 0.5, angle: 170, ratio: 0.3, time_scale: 0.4}
  round: {n: 40, kernel: exponential, theta: {variance: 1, range: 0.2}, fix: {range: 0.2}}
datasets:
  floats: {path: d.csv, value: v, time: t, error: sd, scale: true, fix: {angle: 30, ratio: 0.5}}
  line: {path: d.csv, x: t, value: v, error: sd}
fits:
  own: {data: [full], repeat: 1}
  isotropic: {data: [full], repeat: 1, model: {anisotropy: false}}
  spatial: {data: [full], timed: false, model: {time: false}}
  exact: {data: [full], timed: false, model: {error: false, nugget: true}}
  turned: {data: [round], timed: false, model: {anisotropy: true}}
  real: {data: [floats], timed: false, model: {kernel: exponential, anisotropy: true}}
  line: {data: [line], timed: false, model: {kernel: exponential}}
scaling:
  speed: {scenarios: [full], sizes: [60], repeat: 1}
"""
LOOKS = variant_looks(parse(CONFIG))


def covariance(theta, first, second):
    """Between rows of x, y and time. A parameter that theta lacks, or that is NaN, has no effect."""
    theta = {"angle": 0, "ratio": 1, "time_scale": 0} | dict(pd.Series(theta).dropna())
    x, y, lag = (first[:, None] - second).transpose(2, 0, 1)
    sine, cosine = np.sin(np.radians(theta["angle"])), np.cos(np.radians(theta["angle"]))
    along, across = x * sine + y * cosine, (x * cosine - y * sine) / theta["ratio"]
    distances = np.sqrt(along**2 + across**2 + (theta["time_scale"] * lag) ** 2)
    return theta["variance"] * np.exp(-distances / theta["range"])


def kriging(theta, sites, noise, targets):
    """The weights, a column for each target, and the variances, with a constant trend."""
    n = len(sites)
    matrix = covariance(theta, sites, sites) + np.diag(noise * np.ones(n))
    right = np.r_[covariance(theta, sites, targets), np.ones((1, len(targets)))]
    weights = np.linalg.solve(np.block([[matrix, np.ones((n, 1))], [np.ones(n), 0]]), right)
    return weights[:n], theta["variance"] - (weights * right).sum(axis=0)


def loglik(matrix, values, trend=True):
    weights = np.linalg.solve(matrix, np.ones(len(values)))
    return stats.multivariate_normal(cov=matrix).logpdf(values - trend * weights @ values / weights.sum())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("models")):
        error, model = np.linspace(0.5, 3, 60), mf.Model(kernel="exponential", anisotropy=True, time=True)
        field = mf.simulate(60, TRUTH | {"variance": 100}, model=model, error=error)
        x, y = field.locations.T * 50
        rows = {"x": x, "y": y, "t": field.time, "sd": error, "v": field.values[0]}
        pd.DataFrame(rows).to_csv("d.csv", index=False)
        run_campaign(CONFIG)
    return folder


@pytest.fixture(scope="module")
def tables(folder):
    return read_tables(folder / "results/t/tables")


@pytest.fixture(scope="module")
def full(folder):
    sample = read_sample([folder / "results/t/scenarios/full/from-1.nc"], 1, 1)
    return np.c_[sample.locations, sample.time], sample.values[0], sample.held_out


def of(tables, name, study):
    return tables[name][tables[name]["study"] == study]


@pytest.mark.parametrize("study", ["own", "isotropic", "spatial", "exact"])
def test_a_fit_its_scores_and_its_efficiency_are_the_dense_formulas(tables, full, study):
    fit, (sites, values, out) = of(tables, "fits", study).iloc[0], full
    noise, observed, identity = fit["nugget"] if study == "exact" else 0.04, sites[~out], np.eye(48)
    matrix = covariance(fit, observed, observed) + noise * identity
    assert fit["loglik"] == pytest.approx(loglik(matrix, values[~out]), rel=1e-8)
    weights, variance = kriging(fit, observed, noise, sites[out])
    miss, deviation = values[out] - values[~out] @ weights, np.sqrt(variance + noise)
    z = miss / deviation
    crps = deviation * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    assert [fit["mspe"], fit["crps"]] == pytest.approx([np.mean(miss**2), crps.mean()], rel=1e-7)
    if study == "spatial":
        assert fit[["mloe", "mmom"]].isna().all()
        return
    true, towards = (
        covariance(TRUTH, observed, observed) + 0.04 * identity,
        covariance(TRUTH, observed, sites[out]),
    )
    least = 1.5 - (towards * np.linalg.solve(true, towards)).sum(axis=0)
    actual = 1.5 + (weights * (true @ weights - 2 * towards)).sum(axis=0)
    expected = [np.mean(actual / least - 1), np.mean(variance / actual - 1)]
    assert [fit["mloe"], fit["mmom"]] == pytest.approx(expected, rel=1e-6)


def test_timings_are_at_the_truth_if_the_model_has_it_and_else_at_the_estimate(tables, full):
    sites, values, out = full
    matrix = covariance(TRUTH, sites, sites) + 0.04 * np.eye(60)
    assert tables["timings"].set_index("study")["loglik"].to_dict() == pytest.approx(
        {
            "own": loglik(matrix[~out][:, ~out], values[~out]),
            "isotropic": of(tables, "fits", "isotropic")["loglik"].item(),
            "speed": loglik(matrix, values, trend=False),
        },
        rel=1e-8,
    )


def test_a_truth_exists_only_where_the_parameter_keeps_its_meaning(tables):
    def truths(study):
        return of(tables, "estimates", study).set_index("parameter")["truth"].dropna().to_dict()

    everything = TRUTH | {"smoothness": 0.5, "nugget": 0, "microergodic": 3}
    assert truths("own") == pytest.approx(everything)
    assert set(truths("exact")) == set(everything) - {"nugget"}
    assert set(truths("isotropic")) == {"variance", "smoothness", "nugget"}
    assert truths("spatial") == {}
    assert (truths("turned")["ratio"], "angle" in truths("turned")) == (1, False)
    assert "angle" not in set(of(tables, "estimates", "isotropic")["parameter"])


def test_the_table_has_the_columns_of_the_campaigns_own_models_after_the_usual_ones(tables):
    further = [
        form.format(name) for name in ("angle", "ratio", "time_scale") for form in ("{}", "{}_se", "true_{}")
    ]
    assert list(tables["fits"]) == [*columns(FitRow), *further, "format_version", "facet"]


def test_a_datasets_residuals_map_and_variograms_are_the_dense_formulas(folder, tables):
    fit, points, given = (
        of(tables, "fits", "real").iloc[0],
        of(tables, "points", "real"),
        pd.read_csv(folder / "d.csv"),
    )
    np.testing.assert_allclose(points[["time", "error"]], np.c_[given["t"], given["sd"] / np.std(given["v"])])
    out, sites = points["held_out"].to_numpy(), points[["x", "y", "time"]].to_numpy()
    values, noise = points["value"].to_numpy(), points["error"].to_numpy() ** 2
    weights, variance = kriging(fit, sites[~out], noise[~out], sites[out])
    residuals = (values[out] - values[~out] @ weights) / np.sqrt(variance + noise[out])
    np.testing.assert_allclose(of(tables, "predictions", "real")["residual"], residuals, rtol=1e-6)

    surface = of(tables, "surfaces", "real")
    assert set(surface["time"]) == {np.sort(sites[:, 2])[29]}
    weights, variance = kriging(fit, sites[~out], noise[~out], surface[["x", "y", "time"]].to_numpy())
    np.testing.assert_allclose(surface[["mean", "variance"]].T, [values[~out] @ weights, variance], atol=1e-8)

    curves = dict(list(of(tables, "variograms", "real").groupby("curve")))
    sill = fit["variance"] + noise[~out].mean()
    for name, degrees in (("along", 30), ("across", 120)):
        steps = np.outer(
            curves[name]["distance"], [np.sin(np.radians(degrees)), np.cos(np.radians(degrees)), 0]
        )
        np.testing.assert_allclose(
            curves[name]["semivariance"], sill - covariance(fit, steps, np.zeros((1, 3)))[:, 0]
        )
    lags, halves = (
        pdist(sites[~out, :2]),
        sill - squareform(covariance(fit, sites[~out], sites[~out]), checks=False),
    )
    means = stats.binned_statistic(lags, halves, bins=20, range=(0, lags.max() / 3)).statistic
    np.testing.assert_allclose(curves["all lags"]["semivariance"], means[~np.isnan(means)], rtol=1e-8)


def test_the_figures_say_what_they_show_and_one_dimension_is_a_curve(tables):
    plots = {plot.name: plot for section in sections(parse(CONFIG), tables, LOOKS) for plot in section.plots}
    assert "Kriging is at the median time" in plots["real.field.floats"].caption
    assert "pairs at all lags in time" in plots["real.checks.floats"].caption
    legend = [text.get_text() for text in plots["real.checks.floats"].draw().legends[0].texts]
    assert legend == ["100D", "along the long axis", "across it", "all lags in time", "empirical"]
    (axes,) = plots["line.field.line"].draw().axes
    x, mean = axes.lines[0].get_data()
    fitted = of(tables, "points", "line").query("not held_out")
    sites, targets = (np.outer(each, [1, 0, 0]) for each in (fitted["x"], x))
    weights, _ = kriging(of(tables, "fits", "line").iloc[0], sites, fitted["error"].to_numpy() ** 2, targets)
    np.testing.assert_allclose(mean, fitted["value"] @ weights, atol=1e-7)


def test_tables_that_lack_the_later_columns_can_still_be_drawn(folder, tmp_path):
    later = ["anisotropy", "space_time", "known_errors", "dimensions", "time", "curve"]
    for file in (folder / "results/t/tables").iterdir():
        pd.read_csv(file).drop(columns=later, errors="ignore").to_csv(tmp_path / file.name, index=False)
    found = {section.study: section for section in sections(parse(CONFIG), read_tables(tmp_path), LOOKS)}
    assert found["real"].plots[0].caption.endswith("on a grid, near the data.")


def angles(estimates, errors, truth, variant="100D"):
    shared = {
        "study": "s",
        "data": "d",
        "facet": "d",
        "variant": variant,
        "status": "converged",
        "variance": 1.0,
    }
    shared |= {"replicate": range(len(estimates)), "kernel": "matern", "true_kernel": "matern"}
    return pd.DataFrame(
        defaults(FitRow) | shared | {"angle": estimates, "angle_se": errors, "true_angle": truth}
    )


def test_the_angle_wraps_in_bias_coverage_shifts_and_boxes():
    def summary(fits):
        return summarise_estimates(fits, {("s", "d", ""): []}).set_index("parameter").loc["angle"]

    exact = angles([176.0, 2.0, 8.0, 6.0], [2, 3, 3, np.nan], 178.0)
    measures = ["mean", "bias", "rmse", "intervals", "coverage"]
    assert list(summary(exact)[measures]) == pytest.approx([3, 5, np.sqrt(46), 3, 2 / 3])
    assert summary(exact.assign(true_angle=np.nan))["mean"] == pytest.approx(3)
    mixed = angles([1.0, 179.0, 8.0, 7.0], 1.0, 178.0, "100S")
    shifts = pair_fits(pd.concat([exact, mixed], ignore_index=True))["angle_shift"]
    np.testing.assert_allclose(shifts, [2.5, -1, 0, np.nan])
    _, boxes = draw_boxplots(exact, [Quantity("angle", "angle")], LOOKS).axes
    assert 170 < boxes.get_ylim()[0] < 176 < 188 < boxes.get_ylim()[1] < 195
    assert boxes.yaxis.get_major_formatter()(185, 0) == "5"


KERNEL = """\
from mixfield.model.kernel import Kernel, Parameter

def cauchy(distances, range, tail):
    return (1 + distances / range) ** -tail

KERNEL = Kernel("cauchy", cauchy, [Parameter("tail", meaning="How slowly it falls.")])
"""
WITH_THE_KERNEL = """\
import pathlib
from mixfield.model import kernels
kernels.__path__.append(".")
kernels.KERNELS.update(kernels.find_kernels())
from in_process import run_campaign
from small_config import parse
from mixfield.report import looks, tidy
from mixfield.report.sections.studies import sections
text = '''
name: t
seed: 1
variants: [100D, 100S]
scenarios: {d: {n: 50, kernel: cauchy, theta: {variance: 1, range: 0.1, tail: 1}, fix: {range: 0.1}}}
fits: {s: {data: [d], timed: false, sweep: {theta.tail: [0.7]}}}
'''
run_campaign(text)
campaign = parse(text)
tables = tidy.read_tables(pathlib.Path("results/t/tables"))
(section,) = sections(campaign, tables, looks.variant_looks(campaign))
print([axes.get_ylabel() for axes in section.plots[0].draw().axes])
print(campaign.model_json_schema()["$defs"]["Truth"]["properties"]["tail"]["description"])
"""


def test_a_new_kernel_file_reaches_the_config_the_tables_and_the_figures(tmp_path):
    (tmp_path / "cauchy.py").write_text(KERNEL)
    path = os.pathsep.join([str(ROOT / "engine"), str(ROOT / "tests"), str(Path(__file__).parent)])
    command, environment = [sys.executable, "-c", WITH_THE_KERNEL], os.environ | {"PYTHONPATH": path}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout == "['', 'variance', 'range', 'tail']\nHow slowly it falls.\n", done.stderr
    tables = read_tables(tmp_path / "results/t/tables")
    exact, single = (row for _, row in tables["fits"].iterrows())
    sample = read_sample([tmp_path / "results/t/scenarios/d/theta.tail-0.7/from-1.nc"], 1, 1)
    observed = sample.part(~sample.held_out)
    matrix = exact["variance"] * (1 + squareform(pdist(observed.locations)) / 0.1) ** -exact["tail"]
    assert exact["loglik"] == pytest.approx(loglik(matrix, observed.values[0]), rel=1e-8)
    assert tables["estimates"].query("parameter == 'tail'")["bias"].iloc[0] == exact["tail"] - 0.7
    assert tables["pairs"]["tail_shift"].item() == pytest.approx(
        (single["tail"] - exact["tail"]) / exact["tail_se"]
    )
