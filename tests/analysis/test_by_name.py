"""pandas and xarray objects give what their arrays give."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import mixfield as mf
from mixfield.errors import Caution

SEARCH = mf.Search(fix={"variance": 2e4, "range": 400, "nugget": 5e3})
MODEL = mf.Model(kernel="exponential", covariates=["sqrt(dist)", "x^2", "dist*y"], factors=["ffreq"])


def columns(table):
    terms = np.sqrt(table["dist"]), table["x"] ** 2, table["dist"] * table["y"]
    return np.column_stack([*terms, table["ffreq"] == 2, table["ffreq"] == 3])


@pytest.fixture
def fit(points):
    return mf.fit(points.set_axis(points.index + 100), "zinc", model=MODEL, search=SEARCH)


@pytest.fixture
def expected(points, grid):
    plain = mf.fit(
        points[["x", "y"]].to_numpy(),
        points["zinc"].to_numpy(),
        model=mf.Model(kernel="exponential"),
        covariates=columns(points),
        search=SEARCH,
    )
    return plain.predict(grid[["x", "y"]].to_numpy(), covariates=columns(grid))


def test_a_frame_keeps_its_index(fit, grid, expected, tmp_path):
    fit.save(tmp_path / "fit.nc")
    for each in (fit, mf.Fit.load(tmp_path / "fit.nc")):
        found = each.predict(grid[["ffreq", "y", "dist", "x"]].astype({"ffreq": str})).to_pandas()
        assert found.index.equals(grid.index)
        assert found["mean"].to_numpy() == pytest.approx(expected.mean)
        assert list(each.to_pandas().index[-3:]) == ["trend: dist*y", "trend: ffreq=2", "trend: ffreq=3"]
    assert fit.cross_validate(4).to_pandas().index[0] == 100
    assert "trend: sqrt(dist)" in str(fit)
    assert list(expected.to_pandas()) == ["x", "y", "mean", "variance"]
    assert expected.to_xarray()["mean"].dims == ("point",)


def test_a_grid_keeps_its_coordinates_and_gaps(fit, grid, expected):
    cells = grid.set_index(["y", "x"]).to_xarray()
    with pytest.warns(Caution, match="3 of 60 cells"):
        found = fit.predict(cells).to_xarray()
    assert found["mean"].dims == ("y", "x")
    assert found["mean"].isnull().equals(cells["dist"].isnull())
    at = {axis: xr.DataArray(grid[axis].to_numpy()) for axis in "xy"}
    assert found["variance"].sel(at).to_numpy() == pytest.approx(expected.variance)


def test_a_labelled_array_is_fitted_and_kriged_on_its_own_grid():
    rng, theta = np.random.default_rng(0), {"variance": 1, "range": 300}
    coordinates = {"lat": [50.0, 51, 52], "lon": [4.0, 5, 6, 7]}
    field = xr.DataArray(rng.normal(size=(3, 4)), coordinates, name="t").assign_coords(level=850)
    field[1, 2] = np.nan
    with pytest.warns(Caution, match="1 of 12 cells"):
        fit = mf.fit(
            field, model=mf.Model(kernel="exponential", distance="chordal"), search=mf.Search(fix=theta)
        )
    assert (fit.n, fit.locations[1].tolist()) == (11, [5, 50])
    filled = fit.predict(field.transpose()).to_xarray()
    xr.testing.assert_allclose(filled["mean"].where(field.notnull()), field.transpose())
    assert filled["variance"].sel(lat=51, lon=6) > 0


def test_every_result_is_a_table(fit, points):
    drawn = fit.simulate(points[:3], draws=2)
    assert list(drawn.to_pandas()) == ["value_0", "value_1"]
    assert mf.score(fit.predict(points), points["zinc"]).to_xarray()["rmse"].shape == (1,)
    assert mf.loglik(points, "zinc", fit.theta, model=MODEL).to_pandas()["loglik"].item() == pytest.approx(
        fit.loglik
    )
    assert fit.to_xarray()["estimate"].sel(parameter="range") == 400


def test_codes_that_differ_only_as_text_are_not_merged(points):
    with pytest.raises(mf.InputError, match=r"spells the number 1\.1 in several ways"):
        mf.fit(points.assign(ffreq=points["ffreq"].map({1: "1.1", 2: "1.10", 3: "2"})), "zinc", model=MODEL)


def test_a_declared_order_of_levels_is_kept(points):
    ordered = points.assign(
        ffreq=pd.Categorical(points["ffreq"].map({1: "a", 2: "b", 3: "c"}), ["z", "c", "a", "b"])
    )
    assert mf.fit(ordered, "zinc", model=MODEL, search=SEARCH).factors == {"ffreq": ["c", "a", "b"]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ffreq": 7}, "ffreq has the level '7'"),
        ({"dist": -1}, r"sqrt\(dist\) is missing or not defined"),
        ({"ffreq": None}, "ffreq is missing"),
    ],
)
def test_a_target_that_the_trend_does_not_cover_is_refused_by_name(fit, grid, change, message):
    with pytest.raises(mf.InputError, match=message):
        fit.predict(grid.assign(**change))


@pytest.mark.parametrize("term", ["exp(dist)", "dist^3", "sqrt(dist)*x", "__import__('os').getcwd()"])
def test_a_term_outside_the_list_is_refused(points, term):
    with pytest.raises(mf.InputError, match=r"write a column, sqrt|no column"):
        mf.fit(points, "zinc", model=mf.Model(covariates=[term]))
