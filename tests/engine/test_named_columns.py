"""Data frames are matched by name, and arrays by position."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import mixfield as mf
from mixfield.store.fit_file import load_fits, save_fits

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

THETA, MODEL = {"variance": 1, "range": 0.3, "nugget": 0.1}, mf.Model(kernel="exponential")
RANDOM = np.random.default_rng(0)
DATA, TARGETS = (pd.DataFrame(RANDOM.random((n, 4)), columns=["x", "y", "elev", "slope"]) for n in (50, 6))
VALUES = 9 * DATA["elev"] - 4 * DATA["slope"] + DATA["x"]
PLACE, TREND = ["x", "y"], ["elev", "slope"]


@pytest.fixture(scope="module")
def fit():
    return mf.fit(DATA[PLACE], VALUES, model=MODEL, search=mf.Search(fix=THETA), covariates=DATA[TREND])


@pytest.fixture(scope="module")
def right(fit):
    return fit.predict(TARGETS[PLACE].to_numpy(), covariates=TARGETS[TREND].to_numpy()).mean


@pytest.mark.parametrize(
    ("targets", "covariates"),
    [
        (TARGETS[PLACE], TARGETS[["slope", "elev"]]),
        (TARGETS[["y", "x"]], TARGETS[TREND]),
        (TARGETS.assign(name="a").iloc[:, ::-1],) * 2,
        (TARGETS[["y", "x"]].set_axis(["northing", "easting"], axis=1), TARGETS[TREND]),
        (TARGETS[PLACE], xr.DataArray(TARGETS[["slope", "elev"]])),
        (pd.DataFrame(TARGETS[PLACE].to_numpy()), pd.DataFrame(TARGETS[TREND].to_numpy())),
    ],
)
def test_targets_columns_are_taken_by_name(fit, right, targets, covariates):
    assert_array_equal(fit.predict(targets, covariates=covariates).mean, right)
    problem = (DATA[PLACE], VALUES, targets, THETA)
    trend = {"model": MODEL, "covariates": DATA[TREND], "target_covariates": covariates}
    assert_array_equal(mf.predict(*problem, **trend).mean, right)
    drawn = mf.simulate_conditional(*problem, **trend, draws=2000).values
    assert_allclose(drawn.mean(axis=0), right, atol=0.06)
    assert_array_equal(fit.simulate(targets, covariates=covariates, draws=2000).values, drawn)


def test_a_saved_fit_keeps_its_names(fit, right, tmp_path):
    save_fits([fit], tmp_path / "fit.nc", {})
    (loaded,) = load_fits(tmp_path / "fit.nc")
    assert_allclose(loaded.predict(TARGETS[["y", "x"]], covariates=TARGETS[["slope", "elev"]]).mean, right)


def test_a_covariate_of_another_name_gets_a_warning_and_a_missing_one_an_error(fit, right):
    renamed = TARGETS[["slope", "elev"]].rename(columns={"elev": "dem"})
    with pytest.warns(UserWarning, match="no covariate 'elev', so their 'dem' is taken"):
        assert_array_equal(fit.predict(TARGETS[PLACE], covariates=renamed).mean, right)
    with pytest.raises(mf.InputError, match="columns elev, slope, and the targets x, y, slope"):
        fit.predict(TARGETS[PLACE], covariates=TARGETS[["x", "y", "slope"]])


def test_latitude_first_is_refused_on_the_sphere():
    swapped, sphere = DATA[PLACE].set_axis(["lat", "lon"], axis=1), mf.Model(distance="chordal")
    theta = THETA | {"smoothness": 1}
    with pytest.raises(mf.InputError, match="give them as lon, lat"):
        mf.loglik(swapped, VALUES, theta, model=sphere)
    with pytest.raises(mf.InputError, match="give them as lon, lat"):
        mf.predict(swapped.to_numpy(), VALUES, swapped, theta, model=sphere)


@pytest.mark.parametrize("function", [mf.loglik, mf.fit])
def test_rows_in_another_order_get_a_warning_whose_advice_works(function):
    shuffled, theta = VALUES.sample(frac=1, random_state=0), [THETA] * (function is mf.loglik)
    with pytest.warns(UserWarning, match=r"give values.loc\[locations.index\]"):
        function(DATA[PLACE], shuffled, *theta, model=MODEL)
    mended, plain = (
        function(DATA[PLACE], v, *theta, model=MODEL) for v in (shuffled.loc[DATA.index], VALUES)
    )
    assert mended.loglik == plain.loglik
