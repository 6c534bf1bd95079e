"""`auto` keeps its tolerance on values that are far from the model."""

import numpy as np
import pytest
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

import mixfield as mf
from mixfield.solver.cholesky import automatic
from mixfield.solver.cholesky.factored import Factored

N, MODEL = 900, mf.Model(kernel="matern", trend="none")
THETA = {"variance": 1, "range": 0.1, "smoothness": 1.5, "nugget": 1e-4}
DEPARTURES = {
    "outlier": lambda x, random, size: size * (np.arange(N) == random.integers(N)),
    "heavy tails": lambda x, random, size: size / 100 * random.standard_t(2, N),
    "wave": lambda x, random, size: size * np.sin(30 * x),
    "step": lambda x, random, size: size * (x > 0.5),
}


def sites(layout, random):
    if layout == "grid":
        return np.column_stack(np.divmod(np.arange(N), 30)) / 30
    return random.random((20, 2))[random.integers(20, size=N)] + 1e-4 * random.standard_normal((N, 2))


@pytest.fixture(params=["FP32", "BF16"])
def arithmetic(request, monkeypatch, low_precision_auto):
    if request.param == "FP32":
        monkeypatch.setattr(automatic, "_fastest_16_bits", lambda _: None)


@pytest.mark.usefixtures("arithmetic")
@pytest.mark.parametrize("layout", ["clusters", "grid"])
def test_the_error_is_within_the_tolerance_and_within_its_estimate(layout):
    random, kept = np.random.default_rng(0), 0
    locations = sites(layout, random)
    x = cdist(locations, locations) / 0.1
    factor = cho_factor((1 + x) * np.exp(-x) + 1e-4 * np.eye(N), lower=True)
    field = np.tril(factor[0]) @ random.standard_normal(N)
    constant = N * np.log(2 * np.pi) + 2 * np.log(factor[0].diagonal()).sum()
    for departure in DEPARTURES.values():
        for size in (0.3, 3, 12, 40):
            values = field + departure(locations[:, 0], random, size)
            result = mf.loglik(locations, values, THETA, model=MODEL, compute=mf.Compute(tile_size=128))
            error = abs(result.loglik + (constant + values @ cho_solve(factor, values)) / 2)
            assert error <= (result.arithmetic.estimated_error or 0.01) <= 0.01
            kept += result.arithmetic.whitened
    assert kept >= 4


@pytest.mark.usefixtures("arithmetic")
def test_values_that_follow_the_model_are_not_measured_again(monkeypatch):
    monkeypatch.setattr(Factored, "exact_forms", lambda *_: pytest.fail("K was generated a second time"))
    theta = {"variance": 1.5, "range": 0.162, "smoothness": 0.6}
    fields = mf.simulate(N, theta, replicates=20)
    (first, *_) = mf.loglik_replicates(fields.locations, fields.values, theta)
    assert (first.arithmetic.whitened, first.arithmetic.raised) == (True, ())
