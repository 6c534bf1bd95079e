"""Fits of each model reach the maximum of its formula, and have its standard errors."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from formulas import EXAMPLES
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

import mixfield as mf
from mixfield.solver.cholesky.solver import CholeskySolver

ANISOTROPY = EXAMPLES["anisotropy"]


def dense_gain(case, fit):
    """What L-BFGS-B can add from the estimate, and from the truth."""
    names, domains = list(fit.standard_errors), fit.model.parameters_in(case.locations.shape[1])
    logs = np.array([name not in ("angle", "nugget", "interaction") for name in names])

    def forwards(values):
        return np.where(logs, np.log(np.maximum(values, 1e-9)), values)

    def negative(u):
        return -case.loglik(fit.theta | dict(zip(names, np.where(logs, np.exp(u * logs), u), strict=True)))

    box = [forwards([getattr(domains[name], end) for name in names]) for end in ("lower", "upper")]
    starts = (forwards([theta[name] for name in names]) for theta in (fit.theta, case.theta))
    best = min(minimize(negative, start, method="L-BFGS-B", bounds=np.transpose(box)).fun for start in starts)
    return -best - fit.loglik


def dense_errors(case, fit):
    names, matrix = list(fit.standard_errors), case.matrix(fit.theta)

    def slope(name):
        step = 1e-5 * (fit.theta[name] or 1)
        up, down = (case.matrix(fit.theta | {name: fit.theta[name] + sign * step}) for sign in (1, -1))
        return np.linalg.solve(matrix, up - down) / (2 * step)

    slopes = list(map(slope, names))
    covariance = np.linalg.inv([[np.sum(a * b.T) / 2 for a in slopes] for b in slopes])
    return dict(zip(names, np.sqrt(covariance.diagonal()), strict=True))


@pytest.mark.parametrize(
    ("name", "fixed"),
    [
        ("anisotropy", ""),
        ("anisotropy", "angle"),
        ("anisotropy", "ratio"),
        ("anisotropy", "range"),
        ("anisotropy", "range angle ratio"),
        ("metric", ""),
        ("metric, turned", "nugget"),
        ("metric, sphere", ""),
        ("gneiting", "smoothness"),
        ("spherical", ""),
        ("errors", ""),
        ("transect", ""),
        ("own kernel", ""),
    ],
)
def test_the_estimate_is_the_maximum_with_fishers_errors(name, fixed):
    case = EXAMPLES[name].drawn(70 if name == "gneiting" else 120, seed=1)
    fit = case.call(mf.fit, search=mf.Search(fix={each: case.theta[each] for each in fixed.split()}))
    assert fit.status in ("converged", "at_bound")
    assert fit.loglik == pytest.approx(case.loglik(fit.theta), abs=1e-8)
    assert dense_gain(case, fit) < 0.002
    dense = dense_errors(case, fit)
    for parameter in fit.standard_errors.keys() - {
        *fit.at_bound,
        *["angle"] * ("undetermined" in fit.message),
    }:
        # Fisher's error is that of one peak, and Vecchia's is wider, which suits a likelihood with many.
        assert (
            0.95 < fit.standard_errors[parameter] / dense[parameter] < (1.3 if name == "spherical" else 1.05)
        )
    assert_allclose(
        fit.predict(case.targets, time=case.target_time).mean, case.kriged(fit.theta)[0], atol=1e-8
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_spherical_kernel_gets_the_highest_of_its_many_peaks(seed):
    case = EXAMPLES["spherical, arcs"].drawn(100, seed)
    fit, profile = case.call(mf.fit), []
    for range_ in np.geomspace(1000, 20_000, 150):
        factor = np.linalg.cholesky(case.matrix({"variance": 1, "range": range_}))
        ones, values = np.linalg.solve(factor, np.c_[np.ones(100), case.values]).T
        squares = values @ values - (ones @ values) ** 2 / (ones @ ones)
        profile.append(-np.log(factor.diagonal()).sum() - 50 * (np.log(2 * np.pi * squares / 100) + 1))
    assert np.sum(np.diff(np.sign(np.diff(profile))) < 0) > 1
    assert fit.loglik > max(profile) - 1e-3


def test_the_angle_wraps_at_180_degrees():
    case = replace(ANISOTROPY, theta=ANISOTROPY.theta | {"angle": 0}).drawn(150)
    plain, mirrored = (mf.fit(case.locations * [sign, 1], case.values, model=case.model) for sign in (1, -1))
    assert plain.theta["angle"] + mirrored.theta["angle"] == pytest.approx(180, abs=0.2)
    assert 0 <= min(plain.theta["angle"], mirrored.theta["angle"]) < 15
    assert plain.standard_errors["angle"] == pytest.approx(mirrored.standard_errors["angle"], rel=0.05)


def test_an_isotropic_field_has_an_undetermined_angle():
    fit = replace(ANISOTROPY, theta=ANISOTROPY.theta | {"ratio": 1}).drawn(150).call(mf.fit)
    assert (fit.status, fit.standard_errors["angle"]) == ("converged", None)
    assert "the angle is undetermined" in fit.message
    assert fit.theta["ratio"] + 2.45 * fit.standard_errors["ratio"] > 0.9


def test_fused_replicates_get_their_own_maxima():
    case = EXAMPLES["metric, sphere"].drawn(120)
    values = mf.simulate(case.locations, case.theta, replicates=12, model=case.model, **case.beside).values
    search = mf.Search(method="fused")
    fits = mf.fit_replicates(case.locations, values, model=case.model, search=search, **case.beside)
    fused = [fit for fit in fits if fit.method == "fused"]
    assert len(fused) >= 6
    for fit in fused[:3]:
        assert abs(dense_gain(replace(case, values=fit.values), fit)) < 0.002


@pytest.mark.parametrize("name", ["errors", "transect"])
def test_the_paper_method_takes_any_data_that_have_the_papers_parameters(name):
    case = EXAMPLES[name].drawn(80)
    case = replace(case, model=replace(case.model, trend="constant"))
    assert case.call(mf.fit, search=mf.Search(method="paper")).loglik == pytest.approx(
        case.call(mf.fit).loglik, abs=2e-3
    )


@pytest.mark.parametrize("name", ["anisotropy", "metric, sphere", "errors", "own kernel"])
def test_a_checkpoint_replays_this_model_and_these_data_alone(name, monkeypatch):
    case, journal = EXAMPLES[name].drawn(60), {}
    whole = case.call(mf.fit, journal=journal)
    calls, factor = [], CholeskySolver.factor
    monkeypatch.setattr(CholeskySolver, "factor", lambda self, at: (calls.append(at), factor(self, at)))
    half = json.loads(json.dumps(dict(list(journal.items())[:4])))
    assert (case.call(mf.fit, journal=half).theta, len(calls)) == (whole.theta, whole.factorizations - 4)
    other = replace(case, beside={key: 1.01 * each for key, each in case.beside.items()})
    if name == "own kernel":
        squared = mf.Kernel(
            "cauchy", lambda r, range, tail: (1 + r / range) ** (-2 * tail), [mf.Parameter("tail")]
        )
        other = replace(case, model=mf.Model(kernel=squared))
    if name != "anisotropy":
        calls.clear()
        assert other.call(mf.fit, journal=journal).factorizations == len(calls)


def test_dates_are_days_and_a_model_may_name_its_columns():
    case = EXAMPLES["metric"].drawn(64)
    search, errors = mf.Search(fix=case.theta), np.linspace(0, 0.3, 64)
    plain = case.call(mf.fit, search=search, error=errors)
    dates = pd.to_datetime(case.beside["time"], unit="D", utc=True).tz_convert("Asia/Tokyo")
    table = pd.DataFrame({"when": dates, "x": case.locations[:, 0], "y": case.locations[:, 1], "se": errors})
    named = mf.fit(table, case.values, model=mf.Model(time="when", error="se"), search=search)
    assert named.loglik == plain.loglik
    expected = plain.predict(case.locations[:3], time=19_000.5).mean
    assert_array_equal(
        named.predict(table[["y", "x"]][:3], time=np.datetime64("2022-01-08T12:00")).mean, expected
    )
    noon = table[:3].assign(when=pd.Timestamp("2022-01-08 12:00"))
    assert_array_equal(named.predict(noon).mean, expected)


def test_a_held_out_values_known_error_widens_its_forecast():
    case = EXAMPLES["errors"].drawn(60)
    kriged = case.call(mf.predict, case.theta)
    assert mf.score(kriged, kriged.mean + 1, error=0.5) == mf.score(kriged, kriged.mean + 1, nugget=0.25)


@pytest.mark.study
def test_stations_that_are_observed_again_and_again_have_fishers_errors_under_gneitings_kernel():
    """Sites are here much nearer in space than in time, so a station's own past is not among the nearest."""
    theta = {"variance": 1.5, "range": 0.3, "smoothness": 0.5, "time_range": 0.2, "time_smoothness": 0.8}
    theta |= {"interaction": 0.6, "nugget": 0.0}
    stations, time = np.repeat(np.random.default_rng(0).random((100, 2)), 4, axis=0), np.arange(400) % 4 / 4
    model = mf.Model(kernel="gneiting", time=True)
    values = mf.simulate(stations, theta, model=model, time=time, seed=1).values[0]
    fit = mf.fit(stations, values, model=model, time=time, search=mf.Search(fix={"smoothness": 0.5}))
    distances, lags = np.linalg.norm(stations[:, None] - stations, axis=2), abs(time[:, None] - time)

    def matrix(at):
        psi = 1 + (lags / at["time_range"]) ** (2 * at["time_smoothness"])
        return at["variance"] * np.exp(-distances / (at["range"] * psi ** (at["interaction"] / 2))) / psi

    assert fit.at_bound == ("interaction",)
    assert "no standard error" not in fit.message
    assert fit.standard_errors == pytest.approx(dense_errors(SimpleNamespace(matrix=matrix), fit), rel=0.1)
