"""Co-kriging under the bivariate Matérn, against dense SciPy."""

import dense_formulas as dense
import numpy as np
import pytest
from scipy import optimize

import mixfield as mf
from mixfield.model.distance import embed

THETA = {"variance": 1.5, "range": 0.12, "smoothness": 0.7, "nugget": 0.05}
THETA |= {"variance2": 900.0, "smoothness2": 1.3, "nugget2": 20.0, "correlation": -0.7}
MODEL = mf.Model(cokrige=True)


def data(n, seed=0, dimensions=2, theta=THETA):
    """Each variable is missing at some points."""
    rng = np.random.default_rng(seed)
    points, zeros = rng.random((n, dimensions)), np.zeros(n)
    matrix = dense.stacked(points, np.ones((n, 1)), zeros, zeros, theta)[0]
    first, second = (np.linalg.cholesky(matrix) @ rng.standard_normal(2 * n)).reshape(2, n) + np.array(
        [[3], [500]]
    )
    lacks = rng.integers(4, size=n)
    return points, np.where(lacks == 0, np.nan, first), np.where(lacks == 1, np.nan, second)


@pytest.mark.parametrize(("dimensions", "reml"), [(1, False), (2, False), (2, True), (3, False)])
def test_the_likelihood_and_kriging_are_the_formulas(dimensions, reml):
    points, first, second = data(120, dimensions, dimensions)
    targets = np.vstack([np.random.default_rng(9).random((5, dimensions)), points[:6]])
    design, at = (np.column_stack([np.ones(len(each)), each]) for each in (points, targets))
    settings = {"model": mf.Model(cokrige=True, trend="linear", reml=reml), "cokrige": second}
    found, problem = (
        mf.loglik(points, first, THETA, **settings),
        dense.stacked(points, design, first, second, THETA),
    )
    assert found.n == len(problem[2])
    assert found.loglik == pytest.approx(dense.loglik(*problem, reml), abs=1e-8, rel=0)
    assert found.coefficients == pytest.approx(dense.gls(*problem)[0], rel=1e-8)
    kriged = mf.predict(points, first, targets, THETA, **settings)
    mean, variance = dense.cokrige(points, design, first, second, THETA, targets, at)
    assert np.abs([kriged.mean - mean, kriged.variance - variance]).max() < 1e-8


@pytest.mark.parametrize("solver", ["cholesky", "iterative"])
@pytest.mark.parametrize("geometry", ["sphere", "anisotropy", "time"])
def test_other_geometries_are_the_formula_in_their_own_coordinates(geometry, solver):
    points, first, second = data(150)
    model, theta, more = MODEL, THETA, {}
    if geometry == "sphere":
        model, theta, points = mf.Model(cokrige=True, distance="chordal"), THETA | {"range": 900}, 80 * points
        own = embed(points, "chordal")
    elif geometry == "anisotropy":
        model, theta = mf.Model(cokrige=True, anisotropy=True), THETA | {"angle": 90, "ratio": 0.5}
        own = points * [1, 2]
    else:
        theta, more = THETA | {"time_scale": 0.1}, {"time": np.arange(150) % 4}
        own = np.column_stack([points, 0.1 * more["time"]])
    found = mf.loglik(
        points, first, theta, model=model, cokrige=second, compute=mf.Compute(solver=solver), **more
    )
    exact = dense.loglik(*dense.stacked(own, np.ones((150, 1)), first, second, theta))
    assert found.loglik == pytest.approx(exact, abs=1e-8 if solver == "cholesky" else 0.01, rel=0)


@pytest.mark.parametrize(
    "compute", [mf.Compute(solver="iterative"), mf.Compute(precision="100S+W")], ids=["iterative", "whitened"]
)
def test_both_solvers_keep_their_tolerance(compute):
    theta = THETA | {"nugget": 0.0}
    field = mf.simulate(1500, theta, model=MODEL, design="uniform")
    points, first, second = field.locations, field.values[0].copy(), field.cokrige[0]
    first[points[:, 0] > 0.6] = np.nan
    targets = np.vstack([points[np.isfinite(first)][:1], points[::50], [[0.5, 0.5]]])
    (found, kriged), (exact, best) = (
        (
            mf.loglik(points, first, theta, model=MODEL, cokrige=second, compute=each),
            mf.predict(points, first, targets, theta, model=MODEL, cokrige=second, compute=each),
        )
        for each in (compute, mf.Compute(precision="100D"))
    )
    assert found.loglik == pytest.approx(exact.loglik, abs=0.01, rel=0)
    assert (kriged.mean[0], kriged.variance[0]) == (first[np.isfinite(first)][0], 0)
    assert (np.abs(kriged.mean - best.mean) <= 0.01 * np.sqrt(best.variance)).all()
    assert kriged.variance == pytest.approx(best.variance, rel=0.01)


@pytest.mark.parametrize("solver", ["cholesky", "iterative"])
def test_simulated_fields_have_the_models_covariance(solver):
    points = np.array([[0, 0], [0.05, 0], [0.3, 0.1]])
    fields = mf.simulate(points, THETA, model=MODEL, replicates=800, compute=mf.Compute(solver=solver))
    matrix = dense.stacked(points, np.ones((3, 1)), np.zeros(3), np.zeros(3), THETA)[0]
    white = np.linalg.solve(np.linalg.cholesky(matrix), np.hstack([fields.values, fields.cokrige]).T)
    assert np.abs(np.cov(white) - np.eye(6)).max() < 0.15


@pytest.mark.parametrize("solver", ["cholesky", "iterative"])
def test_draws_have_the_mean_and_variance_of_cokriging(solver):
    points, first, second = data(60)
    problem, settings = (points, first, points[:8], THETA), {"model": MODEL, "cokrige": second}
    kriged = mf.predict(*problem, **settings)
    drawn = mf.simulate_conditional(*problem, **settings, draws=400, compute=mf.Compute(solver=solver)).values
    z = (drawn - kriged.mean) / np.sqrt(kriged.variance)
    assert np.abs(z.mean(axis=0)).max() < 0.2
    assert z.std(axis=0) == pytest.approx(1, abs=0.15)


@pytest.mark.study
def test_a_fit_is_at_the_maximum_with_its_curvature_and_is_saved_whole(tmp_path):
    theta = THETA | {"nugget": 0, "nugget2": 0}
    points, first, second = data(110, theta=theta)
    fit = mf.fit(points, first, model=MODEL, cokrige=second)
    names, estimate = list(fit.theta), np.array(list(fit.theta.values()))

    def problem(numbers):
        return dense.stacked(points, np.ones((110, 1)), first, second, dict(zip(names, numbers, strict=True)))

    errors = np.array([fit.standard_errors[name] for name in names])
    assert fit.status == "converged"
    assert fit.loglik == pytest.approx(dense.loglik(*problem(estimate)), abs=1e-8)
    higher = optimize.minimize(
        lambda u: -dense.loglik(*problem(estimate + errors * u / 10)), np.zeros(6), tol=1e-3
    )
    assert -higher.fun < fit.loglik + 1e-3
    expected = dense.hessian_errors(lambda u: dense.loglik(*problem(u)), estimate, errors / 300)
    assert errors == pytest.approx(expected, rel=0.1)
    assert [each.name for each in fit.trend] == ["intercept", "intercept of the second variable"]
    assert fit.coefficient_errors == pytest.approx(np.sqrt(dense.gls(*problem(estimate))[1].diagonal()))
    fit.save(tmp_path / "fit.nc")
    again = mf.Fit.load(tmp_path / "fit.nc")
    assert (again.n, again.aic, again.trend) == (fit.n, fit.aic, fit.trend)
    assert again.predict([[0.5, 0.5]]).mean == fit.predict([[0.5, 0.5]]).mean


@pytest.mark.parametrize(
    ("settings", "theta", "message"),
    [
        ({"kernel": "powered-exponential"}, {}, "use matern"),
        ({"distance": "great-circle"}, {}, "use chordal"),
        ({"transform": "box-cox"}, {}, "does not go with a transform"),
        ({}, {"correlation": 1}, "must be below 1"),
        ({}, {"nugget2": 0}, "rows 1, 3"),
    ],
)
def test_what_is_not_valid_is_refused(settings, theta, message):
    with pytest.raises(mf.InputError, match=message):
        mf.loglik(
            [0, 1, 0], [1, 2, 3], THETA | theta, model=mf.Model(cokrige=True, **settings), cokrige=[4, 5, 6]
        )
