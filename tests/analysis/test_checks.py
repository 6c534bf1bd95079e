"""Variograms, cross-validation and blocks, against gstat and dense SciPy."""

import importlib
from pathlib import Path

import dense_formulas as dense
import numpy as np
import pytest
from scipy.spatial.distance import pdist

import mixfield as mf
from mixfield.data.sampling import block_folds

ROOT = Path(__file__).parents[2]
THETA = {"variance": 1.5, "range": 0.1, "smoothness": 0.8, "nugget": 0.1}
MATERN = mf.Model(kernel="matern", trend="linear")
SOLVERS = {"iterative": mf.Compute(solver="iterative"), "whitened": mf.Compute(precision="1D:99H+W")}
FP64 = mf.Compute(precision="100D")


def fixed(n, theta=THETA, model=MATERN, design="uniform", **more):
    field = mf.simulate(n, theta, model=model, design=design, mean=3.0, **more)
    more |= {"cokrige": field.cokrige[0]} if model.cokrige else {}
    return mf.fit(field.locations, field.values[0], model=model, search=mf.Search(fix=theta), **more)


def with_ones(points):
    return np.column_stack([np.ones(len(points)), points])


def test_everything_is_gstats(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    files = (ROOT / "tests/reference/gstat" / name for name in ("expected.json", "points.csv", "targets.csv"))
    found = importlib.import_module("against_gstat").differences(*files)
    # gstat's blocks have other nodes, so both differ from the integral by their rules' errors.
    assert {name: each for name, each in found.items() if each > (2e-4 if "blocks" in name else 1e-9)} == {}
    assert len(found) == 16


def test_a_variogram_by_lag_is_the_mean_over_its_pairs_and_so_is_the_models():
    theta, time = THETA | {"time_scale": 0.05}, np.arange(200) % 5
    field = mf.simulate(200, theta, model=MATERN, time=time)
    found = mf.variogram(
        field.locations,
        field.values[0],
        theta,
        model=mf.Model(kernel="matern"),
        time=time,
        cutoff=0.3,
        bins=3,
    )
    distances, lags, halves = pdist(field.locations), pdist(time[:, None]), pdist(field.values.T) ** 2 / 2
    model = 1.6 - 1.5 * dense.matern(np.hypot(distances, 0.05 * lags), 0.1, 0.8)
    bins = [(lags == lag) & (np.ceil(10 * distances) == at) for lag in range(4) for at in (1, 2, 3)]
    expected = [
        [lags[own][0], distances[own].mean(), halves[own].mean(), own.sum(), model[own].mean()]
        for own in bins
    ]
    assert found.to_pandas().to_numpy() == pytest.approx(np.array(expected), abs=1e-10)


def test_directions_on_the_sphere_are_bearings():
    """Two pairs: one along a meridian, and one along a parallel across the date line."""
    places, model = [[10, 60], [10, 61], [179, -60], [-179, -60]], mf.Model(distance="great-circle")
    found = mf.variogram(places, [0, 2, 0, 4], model=model, cutoff=200, bins=1, directions=[0, 45, 90, 135])
    assert (found.direction.tolist(), found.semivariance.round(9).tolist()) == ([0, 90], [2, 8])
    assert found.distance == pytest.approx(6371 * np.pi / 180, rel=1e-4)


def test_a_sample_of_pairs_estimates_the_whole():
    field = mf.simulate(1500, THETA, model=MATERN, design="clustered")
    whole, some = (
        mf.variogram(field.locations, field.values[0], bins=5, pairs=pairs) for pairs in (10**7, 10**5)
    )
    assert whole.share == 1 > some.share
    assert some.pairs == pytest.approx(whole.pairs * some.share, rel=0.05)
    assert some.semivariance == pytest.approx(whole.semivariance, rel=0.05)


def test_leave_one_out_is_kriging_from_the_rest_with_known_errors():
    errors = np.linspace(0, 0.5, 50)
    fit = fixed(50, error=errors)
    checked, matrix, design = (
        fit.cross_validate(),
        dense.covariance(fit.locations, THETA) + np.diag(errors**2),
        with_ones(fit.locations),
    )
    for row in range(50):
        rest = np.arange(50) != row
        problem = (
            matrix[rest][:, rest],
            design[rest],
            fit.values[rest],
            matrix[rest, row, None],
            design[[row]],
        )
        assert [checked.mean[row], checked.variance[row]] == pytest.approx(
            np.ravel(dense.krige(*problem, matrix[row, row])), abs=1e-9
        )
    assert checked.scores.rmse == pytest.approx(np.sqrt(np.mean((fit.values - checked.mean) ** 2)))


@pytest.mark.parametrize(
    ("settings", "more"),
    [
        ({"transform": "box-cox"}, {"power": 0.1}),
        ({"transform": "tukey-gh"}, {"g": 0.3, "h": 0.1}),
        ({"cokrige": True}, {"variance2": 4, "smoothness2": 0.5, "correlation": 0.8}),
    ],
    ids=str,
)
def test_leave_one_out_is_as_many_folds_as_points_in_every_model(settings, more):
    fit = fixed(30, THETA | more, mf.Model(kernel="matern", **settings))
    alone, folded = fit.cross_validate().to_pandas(), fit.cross_validate(np.arange(30)).to_pandas()
    assert alone.to_numpy() == pytest.approx(folded.to_numpy(), abs=1e-8)
    assert alone["observed"].to_numpy() == pytest.approx(fit.values)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("nugget", [0, 0.5])
def test_leave_one_out_and_blocks_keep_the_tolerance_with_both_solvers(solver, nugget):
    fit, targets = (
        fixed(1200, THETA | {"nugget": nugget}, design="clustered"),
        np.random.default_rng(0).random((25, 2)),
    )
    for work in (fit.cross_validate, lambda compute: fit.predict(targets, block=0.02, compute=compute)):
        found, exact = work(compute=SOLVERS[solver]), work(compute=FP64)
        assert (np.abs(found.mean - exact.mean) <= 0.01 * np.sqrt(exact.variance)).all()
        assert found.variance == pytest.approx(exact.variance, rel=0.01)
        assert bool(found.arithmetic.checked_targets) == (solver == "iterative")


def test_a_block_is_the_kriging_of_an_average_over_its_nodes():
    fit, centre = fixed(40), np.array([0.4, 0.6])
    line, weights = np.polynomial.legendre.leggauss(8)
    nodes = centre + 0.05 * np.stack(np.meshgrid(line, line), axis=-1).reshape(-1, 2)
    weights = np.outer(weights, weights).ravel() / 4
    data = dense.covariance(fit.locations, THETA), with_ones(fit.locations), fit.values
    cross, own = (dense.field_covariance(each, nodes, THETA) @ weights for each in (fit.locations, nodes))
    expected = dense.krige(*data, cross[:, None], with_ones(centre[None]), weights @ own)
    for compute in (FP64, mf.Compute(precision="100D+W")):
        found = fit.predict([centre], block=0.1, compute=compute)
        assert np.array([found.mean, found.variance]) == pytest.approx(np.array(expected), abs=1e-9)


def test_folds_of_blocks_keep_each_block_whole_and_are_about_equal():
    places = np.random.default_rng(0).random((2000, 2))
    folds, _ = block_folds(places, 4, seed=1, side=0.125)
    assert len(np.unique(np.column_stack([places // 0.125, folds]), axis=0)) == 64
    assert np.bincount(folds) == pytest.approx([500] * 4, abs=45)


def test_criteria_count_the_trend_and_coefficients_have_the_errors_of_least_squares():
    field = mf.simulate(150, THETA, model=MATERN, replicates=12)
    search = mf.Search(method="fused", fix={"smoothness": 0.8})
    fit = mf.fit_replicates(100 * field.locations, field.values, model=MATERN, search=search)[0]
    assert fit.method == "fused"
    assert (fit.aic, fit.bic) == pytest.approx((10 - 2 * fit.loglik, 5 * np.log(150) - 2 * fit.loglik))
    beta, spread = dense.gls(dense.covariance(fit.locations, fit.theta), with_ones(fit.locations), fit.values)
    names, estimates, errors = zip(*fit.trend, strict=True)
    assert names == ("intercept", "x", "y")
    assert [*estimates, *errors] == pytest.approx([*beta, *np.sqrt(spread.diagonal())], rel=1e-4)
