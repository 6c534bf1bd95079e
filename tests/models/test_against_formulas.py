"""Every model's likelihood, kriging and simulation, against its formula in dense NumPy."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from formulas import EXAMPLES
from numpy.testing import assert_allclose

import mixfield as mf
from mixfield.devices.precision import Precision
from mixfield.inference.problem import Problem
from mixfield.model import tabulation
from mixfield.model.correlation import Correlation
from mixfield.solver.cholesky import automatic
from mixfield.solver.making import make_solver


@cache
def example(name):
    drawn = EXAMPLES[name].drawn(330)
    return drawn, drawn.loglik(drawn.theta), *drawn.kriged(drawn.theta)


@pytest.mark.parametrize("precision", ["100D", "100D+W"])
@pytest.mark.parametrize("name", EXAMPLES)
def test_fp64(name, precision):
    case, loglik, mean, covariance = example(name)
    compute = mf.Compute(precision=precision, tile_size=330 if precision == "100D" else 100)
    assert case.call(mf.loglik, case.theta, compute=compute).loglik == pytest.approx(loglik, rel=1e-10)
    kriged = case.call(mf.predict, case.theta, compute=compute)
    assert_allclose(kriged.mean, mean, rtol=1e-9, atol=1e-9)
    assert_allclose(kriged.variance, covariance.diagonal(), rtol=1e-8, atol=1e-11)


@pytest.mark.parametrize("name", EXAMPLES)
def test_auto_and_whitened_bands_keep_their_tolerance(name, monkeypatch):
    monkeypatch.setattr(automatic, "WHITENING_PAYS_FROM", 0)
    monkeypatch.setattr(automatic, "_fastest_16_bits", lambda _: Precision.BFLOAT)
    case, loglik, mean, covariance = example(name)
    for precision in ("10D:90S", "1D:99H+W", "auto"):
        compute = mf.Compute(precision=precision, tile_size=48)
        result = case.call(mf.loglik, case.theta, compute=compute)
        assert 0 < abs(result.loglik - loglik) < 0.01
    assert "B" in result.arithmetic.realised
    kriged = case.call(mf.predict, case.theta, compute=compute)
    assert_allclose(kriged.variance, covariance.diagonal(), rtol=0.01, atol=1e-11)
    assert np.all(np.abs(kriged.mean - mean) <= 0.01 * np.sqrt(kriged.variance) + 1e-9)
    assert_allclose(case.call(mf.predict, case.theta, compute=compute, refine=True).mean, mean, atol=1e-8)


@pytest.mark.parametrize("name", EXAMPLES)
def test_fields_and_draws_have_the_models_covariance(name):
    case = EXAMPLES[name].drawn(40)
    fields = mf.simulate(case.locations, case.theta, replicates=400, model=case.model, **case.beside)
    white = np.linalg.solve(np.linalg.cholesky(case.matrix(case.theta)), fields.values.T)
    assert np.abs(white @ white.T / 400 - np.eye(40)).max() < 4.5 * np.sqrt(2 / 400)
    assert white.var() == pytest.approx(1, abs=0.04)
    mean, covariance = case.kriged(case.theta)
    drawn = case.call(mf.simulate_conditional, case.theta, draws=40_000).values
    assert_allclose(drawn.mean(axis=0), mean, atol=0.03)
    assert_allclose(np.cov(drawn.T), covariance, atol=0.04)


@pytest.mark.parametrize("name", ["gneiting", "gneiting, stations"])
def test_the_table_of_lags_is_the_formula(name, monkeypatch):
    monkeypatch.setattr(tabulation, "_REPAYS_LAG_TABLE", 0)
    case, loglik, *_ = example(name)
    assert case.call(mf.loglik, case.theta).loglik == pytest.approx(loglik, rel=1e-11)


def test_neighbours_follow_the_anisotropy():
    """Whitening then leaves far less to round than it does with the neighbours on the map."""
    strong = EXAMPLES["thin and smooth"]
    case = replace(strong, theta=strong.theta | {"range": 3}).drawn(330)
    problem = Problem(case.locations, case.values[None], case.model)
    correlation = Correlation.of(case.model, problem.complete(case.theta))
    solvers = (
        make_solver(problem.sites, mf.Compute(precision="1D:99B+W"), each) for each in (correlation, None)
    )
    found = [problem.evaluate(solver, correlation, 1.5).logliks(1.5)[0] for solver in solvers]
    followed, on_the_map = np.abs(np.array(found) - case.loglik(case.theta))
    assert followed < on_the_map / 10


def test_the_long_axis_is_clockwise_from_north():
    theta = {"variance": 1, "range": 1, "angle": 60, "ratio": 0.1}
    model = mf.Model(kernel="exponential", anisotropy=True, trend="none")
    along, across = [np.sqrt(3) / 2, 0.5], [0.5, -np.sqrt(3) / 2]
    assert_allclose(mf.predict([[0, 0]], [1], [along, across], theta, model=model).mean, np.exp([-1, -10]))
