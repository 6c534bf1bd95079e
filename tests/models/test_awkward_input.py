"""Dates, bounds and layouts that the models of anisotropy, time and known errors meet in practice."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mixfield as mf

EXPONENTIAL = mf.Model(kernel="exponential")
TURNED = mf.Model(kernel="exponential", anisotropy=True)
DATES = pd.date_range("2020-01-01", periods=20)
FORMS = {
    "days": DATES.to_numpy("datetime64[D]"),
    "nanoseconds": DATES.to_numpy("datetime64[ns]"),
    "a frame": pd.DataFrame({"date": DATES}),
    "a zone": pd.Series(DATES.tz_localize("UTC").tz_convert("Asia/Tokyo")),
    "a list": list(DATES.date),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", FORMS)
def test_dates_as_the_coordinate_are_days_whatever_holds_them(form):
    days, values, theta = 18262.0 + np.arange(20), np.sin(np.arange(20) / 5), {"variance": 1, "range": 10}
    expected = mf.loglik(days, values, theta, model=EXPONENTIAL).loglik
    assert mf.loglik(FORMS[form], values, theta, model=EXPONENTIAL).loglik == expected
    assert_allclose(mf.predict(days, values, FORMS[form], theta, model=EXPONENTIAL).mean, values)


def test_dates_in_text_are_refused_with_the_way_to_convert_them():
    with pytest.raises(mf.InputError, match=r"pandas\.to_datetime"):
        mf.fit(np.eye(20)[:, :2], np.arange(20), time=DATES.strftime("%Y-%m-%d"))


@pytest.mark.parametrize("covariates", ["t", "t,height", "height,t"])
def test_one_time_for_the_targets_is_also_the_time_in_their_trend(run, covariates):
    table = pd.DataFrame(np.random.default_rng(0).random((40, 5)), columns=["x", "y", "t", "height", "value"])
    table.assign(value=table["value"] + 10 * table["t"]).to_csv("data.csv", index=False)
    table.assign(t=0.9).to_csv("later.csv", index=False)
    table.drop(columns="t").to_csv("timeless.csv", index=False)
    line = "predict data.csv --kernel exponential --theta variance=1,range=0.2,time_scale=1 --time t"
    line += f" --covariates {covariates} --out out.csv"
    run(f"{line} --at later.csv")
    expected = pd.read_csv("out.csv")
    for targets in ("data.csv", "timeless.csv"):
        run(f"{line} --at {targets} --at-time 0.9")
        pd.testing.assert_frame_equal(pd.read_csv("out.csv"), expected)
    run(f"{line} --resolution 0.5 --at-time 0.9", code=0 if covariates == "t" else 2)
    assert pd.read_csv("out.csv")["mean"].mean() == pytest.approx(9.5, abs=0.5)


@pytest.fixture(scope="module")
def near_north():
    field = mf.simulate(100, {"variance": 1, "range": 0.4, "angle": 172, "ratio": 0.2}, model=TURNED)
    return field.locations, field.values[0]


def test_bounds_that_hold_every_angle_are_no_bounds(near_north):
    search = mf.Search(lower={"angle": 0}, upper={"angle": 180})
    assert mf.fit(*near_north, model=TURNED, search=search).theta == mf.fit(*near_north, model=TURNED).theta


def test_an_angle_that_a_bound_keeps_from_crossing_north_says_so(near_north):
    fit = mf.fit(*near_north, model=TURNED, search=mf.Search(upper={"angle": 30}))
    assert (fit.at_bound, fit.theta["angle"]) == (("angle",), 0)
    assert "leave out the angle's bounds" in fit.message


@pytest.mark.parametrize(("lower", "upper"), [(-10, 10), (170, 190), (170, 10)])
def test_bounds_across_north_are_refused_as_such(near_north, lower, upper):
    with pytest.raises(mf.InputError, match="cannot cross 0 or 180"):
        mf.fit(*near_north, model=TURNED, search=mf.Search(lower={"angle": lower}, upper={"angle": upper}))


def test_sites_on_a_line_show_no_anisotropy(near_north):
    with pytest.raises(mf.InputError, match="lie on one line"):
        mf.fit(near_north[0][:, :1] * [1, 2], near_north[1], model=TURNED)


def test_errors_that_leave_no_field_are_named_as_the_cause(near_north):
    assert mf.fit(*near_north, model=EXPONENTIAL, error=50).message.startswith("the known errors account for")
    assert mf.fit(*near_north, model=EXPONENTIAL, error=0.1).message == ""
