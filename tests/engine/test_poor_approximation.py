"""The fast search where Vecchia's likelihood misleads it, as it does on 10,000 points of the paper's wind."""

from dataclasses import replace

import dense
import numpy as np
import pytest
from scipy.optimize import minimize

import mixfield as mf
from mixfield.inference.problem import Problem
from mixfield.inference.search import fast

MODEL = mf.Model()
LOCATIONS = dense.layout("uniform", 300, 0)
VALUES = dense.draw(LOCATIONS, {"variance": 1.5, "range": 0.162, "smoothness": 0.6}, MODEL)


def unseen(range_, smoothness):
    """What the approximation lacks: an offset, a pull on the smoothness, and a hill far from its own."""
    return 40 + 10 * np.exp(-10 * (smoothness - 1) ** 2) + 25 * np.exp(-2 * np.log(range_ / 5) ** 2)


@pytest.fixture(autouse=True)
def misled(monkeypatch):
    evaluate = Problem.evaluate

    def with_the_unseen(self, factored, correlation, variance, searching=False):
        plain, gain = (
            evaluate(self, factored, correlation, variance, searching),
            unseen(correlation.theta["range"], correlation.theta["smoothness"]),
        )
        return replace(plain, log_determinant=plain.log_determinant - 2 * gain)

    monkeypatch.setattr(Problem, "evaluate", with_the_unseen)


def highest():
    def loss(logs):
        theta = dict(zip(("variance", "range", "smoothness"), np.exp(logs), strict=True))
        return -dense.loglik(LOCATIONS, VALUES, theta, MODEL) - unseen(theta["range"], theta["smoothness"])

    return -minimize(loss, np.log([20, 5, 0.4]), method="Nelder-Mead").fun


def test_exact_values_along_the_ridge_find_the_peak_that_the_approximation_lacks(monkeypatch):
    fit, best = mf.fit(LOCATIONS, VALUES), highest()
    assert (fit.status, fit.loglik) == ("converged", pytest.approx(best, abs=1e-3))
    monkeypatch.setattr(fast, "_POOR_VALUE", np.inf)
    assert mf.fit(LOCATIONS, VALUES).loglik < best - 5
