"""`predict` on grids, its NetCDF and its maps, and `validate`: all held to dense kriging."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from mixfield.data import maps

MODEL = "--kernel exponential --trend none --precision 100D"
KNOWN = f"{MODEL} --theta variance=2,range=5"
LON, LAT = np.array([0.0, 2, 4, 354, 356, 358]), np.array([52.0, 51, 50, 49])
FIELD = np.random.default_rng(4).uniform(1, 3, size=(2, 4, 6))
PLACES = np.array([((x + 180) % 360 - 180, y) for y in LAT for x in LON])


def kriged(locations, values, targets, variance=2, reach=5, nugget=0):
    cross = variance * np.exp(-cdist(locations, targets) / reach)
    own = variance * np.exp(-cdist(locations, locations) / reach) + nugget * np.eye(len(values))
    weights = np.linalg.solve(own, cross)
    return values @ weights, variance - (weights * cross).sum(axis=0)


@pytest.fixture
def reanalysis(run):
    """Writes era.nc, whose `land` is every other cell."""
    about = {"units": "m s-1", "long_name": "Gust", "standard_name": "wind_speed_of_gust"}
    xr.Dataset(
        {
            "gust": (("time", "latitude", "longitude"), FIELD, about),
            "land": (("latitude", "longitude"), np.arange(24).reshape(4, 6) % 2),
        },
        coords={"time": pd.to_datetime(["2010-01-01", "2010-01-02"]), "latitude": LAT, "longitude": LON},
    ).to_netcdf("era.nc")
    return "era.nc --mask land --select time=1", PLACES[1::2], FIELD[1].ravel()[1::2]


def test_a_grid_keeps_its_coordinates_units_and_time(run, reanalysis):
    data, locations, values = reanalysis
    run(f"predict {data} {KNOWN} --at era.nc --draws 2 --out out.nc")
    saved, (mean, variance) = xr.load_dataset("out.nc"), kriged(locations, values, PLACES)
    assert saved["draw"].dims == ("realisation", "latitude", "longitude")
    assert_allclose(saved["mean"], mean.reshape(4, 6), atol=1e-10)
    assert_allclose(saved["variance"], variance.reshape(4, 6), atol=1e-10)
    assert (saved["longitude"].values.tolist(), saved["latitude"].values.tolist()) == (list(LON), list(LAT))
    units = [saved[name].attrs["units"] for name in ("longitude", "latitude", "mean", "variance")]
    assert units == ["degrees_east", "degrees_north", "m s-1", "(m s-1)^2"]
    assert saved["time"] == np.datetime64("2010-01-02")
    assert saved.attrs["Conventions"].startswith("CF-")
    assert "_FillValue" not in saved["latitude"].encoding


def test_a_resolution_covers_the_data_in_both_formats(run, reanalysis):
    data, locations, values = reanalysis
    for out in ("out.nc", "out.csv"):
        run(f"predict {data} {KNOWN} --resolution 4,0.1 --out {out}")
    saved, table = xr.load_dataset("out.nc"), pd.read_csv("out.csv")
    assert saved["x"].values.tolist() == [-8, -4, 0, 4]
    assert saved["y"].values.tolist() == [tenths / 10 for tenths in range(490, 521)]
    assert saved["x"].attrs["standard_name"] == "longitude"
    assert_allclose(table["mean"], kriged(locations, values, table[["x", "y"]])[0], atol=1e-10)
    assert_array_equal(saved["mean"].sel(x=table["x"].to_xarray(), y=table["y"].to_xarray()), table["mean"])


def test_a_saved_fit_predicts_on_a_moving_nest_with_its_units_and_plane(run, reanalysis):
    data, locations, values = reanalysis
    fitted = run(f"fit {data} {MODEL} --log --detrend --fix range=5 --json --out fit.nc")
    dimensions = ("Time", "south_north", "west_east")
    x, y = -FIELD, 49 + FIELD[::-1]
    x[1, 0, 0] = np.nan
    xr.Dataset({"XLONG": (dimensions, x), "XLAT": (dimensions, y)}).to_netcdf("wrf.nc")
    line = "predict fit.nc --fit fit.nc --precision 100D --at wrf.nc --out out.nc"
    assert "--select Time=0" in run(line, 2).err
    assert "dropped 1 point" in run(f"{line} --select time=1").err

    targets = np.column_stack([x[1].ravel(), y[1].ravel()])
    plane = np.linalg.lstsq(np.column_stack([np.ones(12), locations]), np.log(values))[0]
    residuals = np.log(values) - plane[0] - locations @ plane[1:]
    mean, variance = kriged(locations, residuals, targets[1:], json.loads(fitted.out)["theta"]["variance"])
    saved = xr.load_dataset("out.nc")
    assert_allclose(saved["mean"].values.ravel(), [np.nan, *(mean + plane[0] + targets[1:] @ plane[1:])])
    assert_allclose(saved["variance"].values.ravel()[1:], variance)
    assert_array_equal(saved["mean"]["XLAT"], y[1])
    assert saved["mean"].attrs["long_name"].endswith("natural logarithm of Gust in m s-1")
    assert "saved after --log --detrend" in run(f"{line} --select time=1 --log", 2).err
    assert "as for the fit" in run(f"predict {data} --log --fit fit.nc --resolution 1 --out out.nc", 2).err


def test_a_projected_grid_keeps_its_mapping_and_gives_covariates(run):
    Path("wells.csv").write_text("x,y,h,Depth (m)\n0,0,1,10\n3,1,2,20\n1,4,4,40\n5,5,3,30\n")
    xr.Dataset(
        {
            "h": (("x", "y"), [[1.0, 2, 3], [4, 5, 6]], {"grid_mapping": "crs"}),
            "crs": ((), 0, {"grid_mapping_name": "transverse_mercator"}),
        },
        coords={"x": ("x", [1, 2], {"units": "km"}), "y": [1, 2, 3]},
    ).to_netcdf("terrain.nc")
    model = "--covariates h --kernel exponential --theta variance=2,range=5"
    run(f"predict wells.csv {model} --at terrain.nc --out out.nc")
    saved = xr.load_dataset("out.nc")
    assert_allclose(saved["mean"].transpose("x", "y"), [[10, 20, 30], [40, 50, 60]])
    assert (saved["mean"].attrs["units"], saved["x"].attrs["units"]) == ("m", "km")
    assert saved[saved["mean"].attrs["grid_mapping"]].attrs == {"grid_mapping_name": "transverse_mercator"}


@pytest.mark.parametrize("where", ["--at era.nc", "--at at.csv"])
def test_maps_show_the_mean_and_the_standard_deviation(run, reanalysis, monkeypatch, where):
    data, locations, values = reanalysis
    np.savetxt("at.csv", PLACES, delimiter=",")
    figures, draw = [], maps.draw_maps
    monkeypatch.setattr(maps, "draw_maps", lambda *given: figures.append(draw(*given)) or figures[0])
    run(f"predict {data} {KNOWN} {where} --out out.csv --map map.png")
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")
    order = np.lexsort((PLACES[:, 0], -PLACES[:, 1])) if "era" in where else slice(None)
    mean, variance = kriged(locations, values, PLACES[order])
    first, second = (axes.collections[0].get_array().ravel() for axes in figures[0].axes if axes.get_title())
    assert_allclose([first, second**2], [mean, variance], atol=1e-10)


def test_targets_in_other_units_get_a_warning(run, reanalysis):
    Path("metres.csv").write_text("x,y\n181000,333000\n")
    assert "far outside the data" in run(f"predict {reanalysis[0]} {KNOWN} --at metres.csv --out out.csv").err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "either --at or --resolution"),
        ("--at era.nc --resolution 1", "either --at or --resolution"),
        ("--resolution 0", "a step above zero"),
        ("--resolution 1e-9", "the most is 25,000,000"),
        ("--resolution 1 --covariates land", "no heights or covariates"),
        ("--resolution 1 --map map.gif", "--map map.gif must end in"),
        ("--at cut.nc", "cut.nc: the NetCDF file is cut short"),
        ("--at empty.csv", "empty.csv: the file is empty"),
    ],
)
def test_bad_targets_leave_an_earlier_result(run, reanalysis, flags, message):
    Path("cut.nc").write_bytes(Path("era.nc").read_bytes()[:-50])
    Path("empty.csv").touch()
    Path("out.nc").write_text("earlier")
    assert message in run(f"predict {reanalysis[0]} {KNOWN} {flags} --out out.nc", 2).err
    assert Path("out.nc").read_text() == "earlier"


def test_validate_scores_a_test_file_as_dense_kriging_does(run):
    run("simulate --n 150 --kernel exponential --theta variance=2,range=0.3,nugget=0.2 --out all.csv")
    table = np.random.default_rng(0).permutation(np.loadtxt("all.csv", delimiter=",", skiprows=1))
    train, test = table[:100], table[100:]
    np.savetxt("train.txt", train)
    np.savetxt("test.txt", test)
    record = json.loads(run(f"validate train.txt --test test.txt {MODEL} --fix nugget=0.2 --json").out)
    theta = record["theta"]
    mean, variance = kriged(train[:, :2], train[:, 2], test[:, :2], theta["variance"], theta["range"], 0.2)
    errors = test[:, 2] - mean
    assert (record["n"], record["held_out"]) == (100, 50)
    assert_allclose([record["mspe"], record["uncertainty_mean"]], [np.mean(errors**2), variance.mean()])
    assert record["coverage"] == np.mean(np.abs(errors) <= 1.96 * np.sqrt(variance + 0.2))

    result = run(f"validate all.csv {MODEL} --holdout 0.2 --holdout-by blocks --block-size 0.25")
    assert "of 16 blocks of side 0.25" in result.err
    assert "held out        30" in result.out
    assert "give one of them" in run("validate train.txt --test test.txt --holdout 0.2", 2).err
