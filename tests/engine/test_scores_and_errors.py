"""Scores, standard errors and trends mean what they say."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import gamma, kv
from scipy.stats import norm

import mixfield as mf

MATERN = mf.Model(kernel="matern", nugget=True)


def test_a_forecast_of_an_observation_has_the_predictions_nugget_unless_one_is_given():
    theta = {"variance": 1, "range": 0.3, "smoothness": 1.5, "nugget": 0.5}
    field, held = mf.simulate(1200, theta, model=MATERN), np.arange(1200) % 3 == 0
    locations, values = field.locations, field.values[0]
    kriged = mf.predict(locations[~held], values[~held], locations[held], theta, model=MATERN)
    for given, nugget in ((None, 0.5), (0.0, 0.0), (0.1, 0.1)):
        deviation = np.sqrt(kriged.variance + nugget)
        z = (values[held] - kriged.mean) / deviation
        crps = deviation * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - np.pi**-0.5)
        interval = deviation * (2 * norm.ppf(0.975) + 40 * np.maximum(np.abs(z) - norm.ppf(0.975), 0))
        scores = mf.score(kriged, values[held], nugget=given)
        assert (scores.crps, scores.interval_score) == pytest.approx((crps.mean(), interval.mean()))
    assert mf.score(kriged, values[held]).coverage == pytest.approx(0.95, abs=0.025)


def dense_standard_errors(locations, theta):
    """From the expected information of all four parameters."""
    distances = cdist(locations, locations) + 1e-30 * np.eye(len(locations))

    def covariance(variance, range, smoothness, nugget):
        x = distances / range
        matern = 2 ** (1 - smoothness) / gamma(smoothness) * x**smoothness * kv(smoothness, x)
        return variance * matern + nugget * np.eye(len(x))

    def slope(name):
        up, down = (covariance(**theta | {name: theta[name] + step}) for step in (1e-6, -1e-6))
        return np.linalg.solve(covariance(**theta), (up - down) / 2e-6)

    slopes = list(map(slope, theta))
    information = np.array([[np.sum(a * b.T) / 2 for a in slopes] for b in slopes])
    return dict(zip(theta, np.sqrt(np.linalg.inv(information).diagonal()), strict=True))


def check_errors(fit):
    dense = dense_standard_errors(fit.locations, fit.theta)
    for name, error in fit.standard_errors.items():
        assert error == (None if name in fit.at_bound else pytest.approx(dense[name], rel=0.05))


def test_a_nugget_that_ends_on_zero_still_widens_the_other_standard_errors():
    theta = {"variance": 1, "range": 0.1, "smoothness": 0.6}
    fields = mf.simulate(300, theta, replicates=2, seed=2, model=MATERN)
    fits = mf.fit_replicates(fields.locations, fields.values, model=MATERN)
    assert {fit.at_bound for fit in fits} == {(), ("nugget",)}
    for fit in fits:
        check_errors(fit)


def test_an_estimate_on_a_bound_that_was_set_still_widens_the_others():
    theta = {"variance": 1, "range": 0.1, "smoothness": 0.6, "nugget": 0.2}
    field = mf.simulate(300, theta, model=MATERN)
    fit = mf.fit(field.locations, field.values[0], model=MATERN, search=mf.Search(lower={"smoothness": 1.5}))
    assert "widen a bound that was set, here the lower one of 1.5" in fit.message
    check_errors(fit)


@pytest.mark.study
@pytest.mark.parametrize("nugget", [0.0, 0.02])
def test_intervals_cover_with_a_nugget_of_zero_and_with_a_small_one(nugget):
    """benchmarks/intervals.py does the same at a larger size, with the Matérn kernel."""
    fields = mf.simulate(
        200,
        {"variance": 1, "range": 0.1, "smoothness": 1.2, "nugget": nugget},
        replicates=24,
        design="uniform",
    )
    fits = mf.fit_replicates(fields.locations, fields.values, model=mf.Model(nugget=True))
    assert sum("nugget" in fit.at_bound for fit in fits) >= 4
    errors = np.array([fit.standard_errors["smoothness"] or 0 for fit in fits])
    covered = np.abs([fit.theta["smoothness"] - 1.2 for fit in fits]) <= 1.96 * errors
    assert np.mean(covered) >= 0.9


SPHERE = mf.Model(kernel="exponential", trend="linear", distance="chordal")
KILOMETRES = {"variance": 1, "range": 800, "nugget": 0.1}


def dense_kriging(locations, values, targets):
    """With a trend in the longitudes as they are written."""

    def covariance(first, second):
        a, b = (
            np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
            for lon, lat in (np.radians(first).T, np.radians(second).T)
        )
        return np.exp(-6371 * cdist(a, b) / 800)

    trend, n = np.c_[np.ones(len(locations)), locations], len(locations)
    system = np.block(
        [[covariance(locations, locations) + 0.1 * np.eye(n), trend], [trend.T, np.zeros((3, 3))]]
    )
    right = np.r_[covariance(locations, targets), np.c_[np.ones(len(targets)), targets].T]
    weights = np.linalg.solve(system, right)
    return values @ weights[:n], 1 - np.sum(weights * right, axis=0)


@pytest.mark.parametrize(("west", "east"), [(-120, -80), (160, 210), (-15, 25), (100, 320), (-180, 180)])
def test_a_longitude_means_the_place_in_a_linear_trend(west, east):
    random = np.random.default_rng(0)
    locations, targets = (random.uniform((west, 20), (east, 60), (count, 2)) for count in (80, 9))
    values = 0.1 * locations[:, 0] + random.normal(size=80)
    mean, variance = dense_kriging(locations, values, targets)

    def written_from(start, points):
        return np.c_[(points[:, 0] - start) % 360 + start, points[:, 1]]

    # Data that circle the globe have the trend's jump where they are written with it.
    for data_start in (-180, 0) if east - west < 270 else (west,):
        for start in (-180, 0, 300):
            data, at = written_from(data_start, locations), written_from(start, targets)
            kriged = mf.predict(data, values, at, KILOMETRES, model=SPHERE)
            assert_allclose([kriged.mean, kriged.variance], [mean, variance], atol=1e-8)


def test_a_pole_is_one_place_in_a_linear_trend():
    random = np.random.default_rng(0)
    locations = random.uniform((0, 70), (100, 89), (40, 2))
    kriged = mf.predict(locations, locations[:, 0], [[0, 90], [77, 90]], KILOMETRES, model=SPHERE)
    assert kriged.mean[0] == kriged.mean[1]


def test_a_fit_that_finds_only_noise_says_so_and_one_that_finds_a_field_does_not():
    locations = np.random.default_rng(0).random((150, 2))
    noise = np.random.default_rng(5).normal(size=(6, 150))
    flat = mf.fit_replicates(locations, noise, model=mf.Model(kernel="exponential", nugget=True))
    assert sum("no spatial correlation" in fit.message for fit in flat) >= 4
    assert not any("bound that was set" in fit.message for fit in flat)
    field = mf.simulate(150, {"variance": 1, "range": 0.2, "smoothness": 1})
    assert mf.fit(field.locations, field.values[0]).message == ""
