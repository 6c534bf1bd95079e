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


def test_a_fit_keeps_its_whole_model(fit, points, tmp_path):
    fit.save(tmp_path / "fit.nc")
    model = mf.Fit.load(tmp_path / "fit.nc").model
    assert (model.covariates, model.factors) == (MODEL.covariates, MODEL.factors)
    assert mf.loglik(points, "zinc", fit.theta, model=model).loglik == pytest.approx(fit.loglik)
    again = mf.loglik(fit.locations, fit.values, fit.theta, model=model, covariates=fit.covariates)
    assert again.loglik == pytest.approx(fit.loglik)


def test_covariates_that_came_ready_made_are_never_made_from_the_targets(points, grid):
    data, model = (points[["x", "y"]], points["zinc"]), mf.Model(kernel="exponential")
    roots = np.sqrt(grid["dist"])
    fit = mf.fit(*data, model=model, covariates=np.sqrt(points["dist"]), search=SEARCH)
    with pytest.raises(mf.InputError, match="targets have 0 covariates"):
        fit.predict(grid)
    named = mf.fit(*data, model=model, covariates=np.sqrt(points["dist"]).rename("sqrt(dist)"), search=SEARCH)
    with pytest.warns(Caution, match="their 'dist' is taken for it"):
        found = named.predict(grid, covariates=roots)
    assert found.mean == pytest.approx(fit.predict(grid, covariates=roots).mean)


def test_covariates_beside_a_factor_are_kept(points):
    model = mf.Model(kernel="exponential", factors=["ffreq"])
    fit = mf.fit(
        points[["x", "y"]], points["zinc"], model=model, covariates=points[["dist", "ffreq"]], search=SEARCH
    )
    assert fit.covariate_names == ("dist", "ffreq=2", "ffreq=3")


def test_long_codes_are_not_merged(points):
    fit = mf.fit(
        points.assign(ffreq=points["ffreq"].astype("int64") + 10**17), "zinc", model=MODEL, search=SEARCH
    )
    assert fit.factors == {"ffreq": [str(10**17 + each) for each in (1, 2, 3)]}


def _coordinates_of(data, value=None, **model):
    search = mf.Search(fix={"variance": 1, "range": 1} | ({"time_scale": 1} if "time" in model else {}))
    fit = mf.fit(data, value, model=mf.Model(kernel="exponential", **model), search=search)
    return fit.coordinate_names, fit.n


def _frame(names):
    return pd.DataFrame(np.random.default_rng(0).random((6, len(names.split()))), columns=names.split())


@pytest.mark.parametrize(
    ("names", "value", "distance", "chosen"),
    [
        ("x y", "y", "euclidean", "x"),
        ("eastness northness lon lon_sd lat v", "v", "euclidean", "lon lat"),
        ("x y lon lat v", "v", "euclidean", "x y"),
        ("x y lon lat z v", "v", "chordal", "lon lat"),
        ("Northing_m Easting_m id v", "v", "euclidean", "Easting_m Northing_m"),
    ],
)
def test_coordinates_are_picked_by_their_own_names(names, value, distance, chosen):
    assert _coordinates_of(_frame(names), value, distance=distance)[0] == tuple(chosen.split())


@pytest.mark.parametrize(
    ("names", "chosen"), [("x y z v", "x y z"), ("x y z id v", "x y z"), ("a b v", "a b")]
)
def test_a_coordinate_that_is_guessed_is_announced(names, chosen):
    with pytest.warns(Caution, match="taken"):
        assert _coordinates_of(_frame(names), "v")[0] == tuple(chosen.split())


@pytest.fixture
def cube():
    coordinates = {"depth": [0.0, 5], "y": [0.0, 1, 2], "x": [0.0, 1, 2, 3]}
    return xr.DataArray(np.random.default_rng(0).normal(size=(2, 3, 4)), coordinates, name="t")


def test_every_dimension_of_the_values_is_accounted_for(cube):
    with pytest.raises(mf.InputError, match="varies along depth"):
        _coordinates_of(cube)
    assert _coordinates_of(cube.rename(depth="z")) == (("x", "y", "z"), 24)
    assert _coordinates_of(cube, time="depth") == (("x", "y"), 24)
    assert _coordinates_of(cube[:1]) == (("x", "y"), 12)
    assert _coordinates_of(cube[0].stack(cell=["y", "x"])) == (("x", "y"), 12)
    curved = cube[0].assign_coords(lon=cube.x + cube.y / 9, lat=cube.y + cube.x / 9)
    assert _coordinates_of(curved, distance="chordal") == (("lon", "lat"), 12)
    assert _coordinates_of(curved.drop_vars(["x", "y"])) == (("lon", "lat"), 12)


def test_other_variables_of_a_dataset_change_nothing(cube):
    dataset = cube[0].to_dataset().assign(x_bnds=(("x", "side"), np.zeros((4, 2))))
    search = mf.Search(fix={"variance": 1, "range": 1})
    fit = mf.fit(dataset, "t", model=mf.Model(kernel="exponential"), search=search)
    kriged = fit.predict(dataset)
    xr.testing.assert_allclose(kriged.to_xarray()["mean"], cube[0])
    assert fit.predict(dataset.stack(cell=["y", "x"])).to_xarray()["mean"].shape == (12,)
    assert fit.cross_validate().to_xarray()["observed"].to_numpy() == pytest.approx(cube[0].to_numpy())
    turned = cube[0].transpose()[::-1]
    assert mf.score(kriged, turned).mspe == pytest.approx(0, abs=1e-20)
    assert kriged.exceedance(turned + (turned.x - 1.5)).tolist() == [1, 1, 0, 0] * 3


def test_rows_of_coordinates_stay_rows_whatever_labels_them(points):
    places = points[["x", "y"]].to_numpy()
    fit = mf.fit(places, points["zinc"], model=mf.Model(kernel="exponential"), search=SEARCH)
    rows = xr.DataArray(places[:5], dims=("site", "axis"))
    rows = rows.assign_coords(lon=("site", np.arange(5.0)), lat=("site", np.arange(5.0)))
    assert fit.predict(rows).mean == pytest.approx(fit.predict(places[:5]).mean)
    with pytest.warns(Caution, match="taken to be lon, then lat"):
        fit.predict(points.rename(columns={"x": "lon", "y": "lat"}))


def test_rows_in_another_order_get_a_warning(fit, points):
    table = points.set_axis(points.index + 100)
    with pytest.warns(Caution, match="folds has the locations' index in another order"):
        fit.cross_validate(pd.Series(table.index % 4, table.index)[::-1])
    with pytest.warns(Caution, match="held_out has"):
        mf.score(fit.predict(table), table["zinc"][::-1])
    with pytest.warns(Caution, match="covariates has"):
        mf.loglik(table[["x", "y"]], table["zinc"], fit.theta, model=MODEL, covariates=table[::-1])
    with pytest.raises(mf.InputError, match="fold is missing at index 3"):
        fit.cross_validate(np.where(np.arange(len(table)) == 3, np.nan, table.index % 4))


def test_a_second_variable_needs_no_model(points):
    theta = {
        "variance": 1,
        "range": 300,
        "smoothness": 0.5,
        "variance2": 1,
        "smoothness2": 0.5,
        "correlation": 0.5,
    }
    data = points[["x", "y"]], points["zinc"] / 100, theta
    plain = mf.loglik(*data, cokrige=points["dist"]).loglik
    assert plain == mf.loglik(*data, cokrige=points["dist"], model=mf.Model(kernel="matern")).loglik
