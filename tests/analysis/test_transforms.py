"""Box-Cox and Tukey's g-and-h, against dense SciPy and quadrature."""

import dense_formulas as dense
import numpy as np
import pytest
from scipy import integrate, optimize, stats

import mixfield as mf
from mixfield.errors import Caution
from mixfield.model import links

FIELD = {"variance": 0.5, "range": 0.15, "nugget": 0.05}
SHAPES = {"box-cox": {"power": 0.3}, "tukey-gh": {"g": 0.5, "h": 0.15}}


def model_of(transform, **more):
    return mf.Model(kernel="exponential", transform=transform, **more)


def data(transform, n, seed=0, **changes):
    theta = FIELD | SHAPES[transform] | changes
    field = mf.simulate(n, theta, model=model_of(transform), mean=2.0, seed=seed, design="uniform")
    return field.locations, field.values[0], theta


def design_of(points, trend):
    return np.column_stack([np.ones(len(points)), points])[
        :, : {"none": 0, "constant": 1, "linear": 3}[trend]
    ]


@pytest.mark.parametrize("trend", ["none", "constant", "linear"])
@pytest.mark.parametrize("power", [-1.2, 0, 1e-9, 0.3, 2])
def test_box_cox_is_its_formula(power, trend):
    points, values, theta = data("box-cox", 80)
    theta, model, targets = theta | {"power": power}, model_of("box-cox", trend=trend), points[:4] + 0.01
    design, normal = design_of(points, trend), stats.boxcox(values, power)
    found, kriged = (
        mf.loglik(points, values, theta, model=model),
        mf.predict(points, values, targets, theta, model=model),
    )
    assert found.loglik == pytest.approx(
        dense.box_cox_loglik(points, design, values, theta), abs=1e-8, rel=1e-11
    )
    problem = dense.covariance(points, theta), design, normal
    assert found.coefficients == pytest.approx(dense.gls(*problem)[0], abs=1e-8)
    exact = dense.krige(
        *problem, dense.field_covariance(points, targets, theta), design_of(targets, trend), 0.5
    )
    assert np.abs(np.array([kriged.mean, kriged.variance]) - exact).max() < 1e-8


@pytest.mark.parametrize("trend", ["none", "constant", "linear"])
@pytest.mark.parametrize(("g", "h"), [(0.5, 0.15), (-0.4, 0.3), (0, 0.1), (0.2, 0)])
def test_tukey_is_its_formula(g, h, trend):
    points, values, theta = data("tukey-gh", 60, g=g, h=h)
    model, targets, design = model_of("tukey-gh", trend=trend), points[:4] + 0.01, design_of(points, trend)
    found, kriged = (
        mf.loglik(points, values, theta, model=model),
        mf.predict(points, values, targets, theta, model=model),
    )
    exact, beta = dense.tukey_loglik(points, design, values, theta)
    assert found.loglik == pytest.approx(exact, abs=1e-8, rel=0)
    assert found.coefficients == pytest.approx(beta, abs=1e-8)
    problem = (
        dense.covariance(points, theta),
        design[:, :0],
        dense.tukey_field(values, design @ beta, theta)[0],
    )
    mean, variance = dense.krige(
        *problem, dense.field_covariance(points, targets, theta), targets[:, :0], 0.5
    )
    trend_there, sigma = design_of(targets, trend) @ beta, np.sqrt(0.55)
    assert np.abs([kriged.mean - trend_there - mean, kriged.variance - variance]).max() < 1e-8
    upper = trend_there + sigma * dense.tau(stats.norm.ppf(0.9, mean, np.sqrt(variance)) / sigma, g, h)
    assert kriged.back_transformed().quantile(0.9) == pytest.approx(upper, abs=1e-8)
    assert kriged.exceedance(upper) == pytest.approx(0.1, abs=1e-8)


def test_the_inverse_of_tau_holds_far_into_the_tails():
    rng = np.random.default_rng(0)
    for g, h in zip(rng.normal(0, 1.5, 60), 10 ** rng.uniform(-9, 0.5, 60), strict=True):
        u = np.append(rng.choice([-1, 1], 200) * 10 ** rng.uniform(-12, 8, 200), 0)
        assert dense.tau(links.inverse_of_tau(u, g, h), g, h) == pytest.approx(u, rel=1e-10, abs=0)


@pytest.mark.parametrize(
    "link",
    [
        *map(links.BoxCox, (0, 1e-7, 0.05, 0.5, 1, 2.5)),
        *(links.Tukey(g, h, 1.3, np.array([0.4])) for g, h in ((0.6, 0.2), (0, 0.1), (-1e-9, 0), (-0.8, 0))),
    ],
    ids=str,
)
@pytest.mark.parametrize(("mean", "deviation"), [(1.5, 0.01), (0.3, 1.1), (-2.2, 0.7)])
def test_moments_are_their_integrals(link, mean, deviation):
    power = getattr(link, "power", 0)
    start = max(-30, (-1 / power - mean) / deviation) if power else -30

    def expected(function):
        def integrand(z):
            return function(link.to_data(np.array([mean + deviation * z]))[0]) * np.exp(-(z**2) / 2)

        within = integrate.quad(integrand, start, 30, epsabs=0, epsrel=1e-11, limit=200)[0] / np.sqrt(
            2 * np.pi
        )
        return within + function(0.0) * stats.norm.cdf(start)

    first = expected(lambda value: value)
    found = np.ravel(link.moments(np.array([mean]), np.array([deviation**2])))
    assert found == pytest.approx([first, expected(lambda value: (value - first) ** 2)], rel=1e-8)


@pytest.mark.parametrize(
    ("transform", "shape", "has_mean"),
    [("box-cox", {"power": -0.2}, False), ("tukey-gh", {"h": 0.7}, True), ("tukey-gh", {"h": 1.2}, False)],
)
def test_a_moment_that_does_not_exist_is_missing_and_is_named(transform, shape, has_mean):
    points, values, theta = data(transform, 30, nugget=0)
    kriged = mf.predict(points, values, [points[0], [50, 50]], theta | shape, model=model_of(transform))
    with pytest.warns(Caution, match="does not exist at 1 of 2"):
        back = kriged.back_transformed()
    assert (back.mean[0], back.variance[0]) == (pytest.approx(values[0]), 0)
    assert (np.isfinite(back.mean[1]), np.isnan(back.variance[1])) == (has_mean, True)
    assert np.isfinite(back.quantile(0.5)).all()


@pytest.mark.parametrize("transform", SHAPES)
def test_a_fit_is_at_the_maximum_with_its_curvature(transform):
    points, values, _ = data(transform, 150, nugget=0)
    fit, ones = mf.fit(points, values, model=model_of(transform)), np.ones((150, 1))
    names = list(fit.standard_errors)
    estimate, errors = (np.array([each[name] for name in names]) for each in (fit.theta, fit.standard_errors))
    if transform == "tukey-gh":
        estimate, errors = np.append(estimate, fit.coefficients), np.append(errors, fit.coefficient_errors)

    def exact(numbers):
        theta = dict(zip(names, numbers, strict=False))
        if transform == "box-cox":
            return dense.box_cox_loglik(points, ones, values, theta)
        field, logarithms = dense.tukey_field(values, numbers[-1], theta)
        return dense.normal_density(dense.covariance(points, theta), field) + logarithms.sum()

    assert fit.status == "converged"
    assert fit.loglik == pytest.approx(exact(estimate), abs=1e-5)
    higher = optimize.minimize(lambda u: -exact(estimate + errors * u / 10), 0 * errors, tol=1e-3)
    assert -higher.fun < fit.loglik + 1e-3
    assert errors == pytest.approx(dense.hessian_errors(exact, estimate, errors / 300), rel=0.1)


def test_a_resumed_fit_of_tukeys_model_repeats_nothing():
    points, values, _ = data("tukey-gh", 80, nugget=0)
    settings = {"model": model_of("tukey-gh"), "search": mf.Search(fix={"range": 0.15, "h": 0.1})}
    whole = mf.fit(points, values, journal=(journal := {}), **settings)
    steps = {key: entry for key, entry in journal.items() if "question" in entry}
    resumed = mf.fit(points, values, journal=(kept := dict(steps)), **settings)
    assert (resumed.theta, resumed.loglik) == (whole.theta, whole.loglik)
    assert all(kept[key] is steps[key] for key in steps)


@pytest.mark.parametrize(
    "compute", [mf.Compute(solver="iterative"), mf.Compute(precision="100S+W")], ids=["iterative", "whitened"]
)
@pytest.mark.parametrize("transform", SHAPES)
def test_both_solvers_keep_their_tolerance(transform, compute):
    points, values, theta = data(transform, 1000)
    model, targets = model_of(transform, trend="linear"), points[:20] + 0.01
    (found, kriged), (exact, best) = (
        (
            mf.loglik(points, values, theta, model=model, compute=each),
            mf.predict(points, values, targets, theta, model=model, compute=each),
        )
        for each in (compute, mf.Compute(precision="100D"))
    )
    assert found.loglik == pytest.approx(exact.loglik, abs=0.01, rel=0)
    assert (np.abs(kriged.mean - best.mean) <= 0.01 * np.sqrt(best.variance)).all()
    assert kriged.variance == pytest.approx(best.variance, rel=0.01)


@pytest.mark.parametrize("transform", SHAPES)
def test_back_transformed_intervals_cover_and_means_are_unbiased(transform):
    """At the true parameters. benchmarks/analysis.py does the same with estimates."""
    inside, misses = [], []
    for seed in range(12):
        points, values, theta = data(transform, 400, seed)
        kriged = mf.predict(points[:200], values[:200], points[200:], theta, model=model_of(transform))
        new = kriged.with_nugget().back_transformed()
        inside.append((new.quantile(0.025) < values[200:]) & (values[200:] < new.quantile(0.975)))
        misses.append((values[200:] - new.mean) / np.sqrt(new.variance))
        assert mf.score(kriged.back_transformed(), values[200:]).coverage == inside[-1].mean()
    assert 0.93 < np.mean(inside) < 0.97
    assert (np.mean(misses), np.std(misses)) == pytest.approx((0, 1), abs=0.07)


def test_the_score_of_a_lognormal_forecast_is_its_formula():
    """Baran and Lerch (2015)."""
    points, values, theta = data("box-cox", 40, power=0)
    kriged = mf.predict(points[:20], values[:20], points[20:], theta, model=model_of("box-cox"))
    y, m, s, cdf = values[20:], kriged.mean, np.sqrt(kriged.variance + 0.05), stats.norm.cdf
    z, mean = (np.log(y) - m) / s, np.exp(m + s**2 / 2)
    crps = y * (2 * cdf(z) - 1) - 2 * mean * (cdf(z - s) + cdf(s / np.sqrt(2)) - 1)
    found = mf.score(kriged.back_transformed(), y)
    expected = crps.mean(), np.sqrt(np.mean((y - mean) ** 2)), np.abs(y - np.exp(m)).mean()
    assert (found.crps, found.rmse, found.mae) == pytest.approx(expected, rel=1e-8)


def test_what_a_transform_cannot_do_is_refused():
    points, values, theta = data("box-cox", 30)
    with pytest.raises(mf.InputError, match="needs values above zero"):
        mf.fit(points, values - values.min(), model=model_of("box-cox"))
    with pytest.raises(mf.InputError, match="move the mean"):
        mf.simulate(100, theta | {"power": 2}, model=model_of("box-cox"))
    with pytest.raises(mf.InputError, match="needs draws"):
        mf.predict(points, values, [[0, 0]], theta, model=model_of("box-cox"), block=0.1).back_transformed()
    with pytest.raises(mf.NumericalError, match="cannot give"):
        mf.loglik(points, -values, FIELD | {"g": 1, "h": 0}, model=model_of("tukey-gh", trend="none"))
    for setting in ("reml", "error"):
        with pytest.raises(mf.InputError, match="does not go with a transform"):
            model_of("box-cox", **{setting: True})


@pytest.mark.study
@pytest.mark.parametrize("g", [1, -1])
@pytest.mark.parametrize("seed", range(4))
def test_values_with_a_bound_are_fitted(g, seed):
    model = mf.Model(kernel="matern", transform="tukey-gh")
    theta = {"variance": 1, "range": 0.1, "smoothness": 0.8, "g": g, "h": 0}
    field = mf.simulate(100, theta, model=model, seed=seed, design="uniform", mean=2.0)
    fit = mf.fit(field.locations, field.values[0], model=model)
    assert fit.status in ("converged", "at_bound")
    assert fit.loglik > mf.loglik(field.locations, field.values[0], theta, model=model).loglik


def test_a_fixed_power_sets_the_scale_of_the_search():
    """Power 1 only shifts the values. Power 0 suits them, and gives a variance 10^18 times smaller."""
    field = mf.simulate(80, {"variance": 1, "range": 0.2}, model=mf.Model(kernel="exponential"), seed=1)
    data, limits = (field.locations, 1e9 * np.exp(field.values[0])), {"lower": {"nugget": 1e10}}
    plain = mf.fit(*data, model=mf.Model(kernel="exponential", nugget=True), search=mf.Search(**limits))
    model = mf.Model(kernel="exponential", nugget=True, transform="box-cox")
    found = mf.fit(*data, model=model, search=mf.Search(fix={"power": 1}, **limits))
    assert (found.status, found.loglik) == (plain.status, pytest.approx(plain.loglik, abs=2e-3))
