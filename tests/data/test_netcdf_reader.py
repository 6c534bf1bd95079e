"""NetCDF slices, against the arrays that were written."""

import tracemalloc
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from mixfield.data.reader import read_observations
from mixfield.data.selection import Selection
from mixfield.errors import InputError

CUBE = np.arange(3.0 * 2 * 4 * 5).reshape(3, 2, 4, 5)
LON, LAT = np.array([0.0, 10, 180, 340, 350]), np.array([30.0, 20, 10, 0])


@pytest.fixture
def reanalysis():
    dimensions = ("Time", "level", "latitude", "longitude")
    times = pd.to_datetime(["2010-01-01 00:00", "2010-01-01 06:00", "2010-02-15 12:00"])
    return xr.Dataset(
        {"u": (dimensions, CUBE), "v": (dimensions, 2 * CUBE), "land": (("longitude",), [1, 0, 0, 0, 1])},
        coords={"Time": times, "level": [850, 1000], "latitude": LAT, "longitude": LON},
    )


@pytest.fixture
def read(tmp_path):
    def write_and_read(dataset, encoding=None, **choices):
        dataset.to_netcdf(tmp_path / "field", encoding=encoding)
        return read_observations(tmp_path / "field", Selection(**choices))

    return write_and_read


@pytest.mark.parametrize(
    ("select", "at"),
    [
        ({"time": 1, "LEVEL": 0}, (1, 0)),
        ({"time": "2010-01-01", "level": "1000.0"}, (0, 1)),
        ({"time": "2010-01-01 06:00", "level": "8.5e2"}, (1, 0)),
        ({"time": "2010-02", "level": 1}, (2, 1)),
    ],
)
def test_positions_and_labels_choose_the_slice(read, reanalysis, select, at):
    points = read(reanalysis, value="U", select=select)
    np.testing.assert_array_equal(points.values, [CUBE[at].ravel()])
    np.testing.assert_array_equal(points.locations, [(x, y) for y in LAT for x in LON])


def test_the_order_of_dimensions_does_not_move_values(read, reanalysis):
    reanalysis["v"] = reanalysis["v"].transpose("longitude", "level", "latitude", "Time")
    points = read(
        reanalysis, speed=("v", "u"), select={"time": 2, "level": 1}, mask="land", bbox=(-15, 5, 5, 25)
    )
    expected = [(x, LAT[i], np.sqrt(5) * CUBE[2, 1, i, j]) for x, j in ((0, 0), (-10, 4)) for i in (1, 2)]
    np.testing.assert_allclose(points.columns(), expected, rtol=1e-15)


def test_a_level_can_be_the_third_coordinate(read, reanalysis):
    points = read(reanalysis, value="u", z="level", covariates=("v",), select={"time": 0})
    assert points.locations.shape == (40, 3)
    assert points.columns()[27].tolist() == [180, 20, 1000, CUBE[0, 1, 1, 2], 2 * CUBE[0, 1, 1, 2]]


def test_packed_values_are_unpacked_and_fill_values_dropped(read, reanalysis):
    field = reanalysis[["u"]].isel(Time=[0], level=0).where(lambda part: part["u"] != 3)
    packing = {"u": {"dtype": "int16", "scale_factor": 0.5, "add_offset": 100.0, "_FillValue": -32767}}
    points = read(field, packing)
    assert points.values[0].tolist() == [value for value in range(20) if value != 3]
    assert "dropped 1 point with a missing value (row 4)" in points.notes


@pytest.mark.parametrize(
    ("kind", "attributes", "stored", "kept"),
    [
        ("f4", {}, [1, netCDF4.default_fillvals["f4"], 3], [1, 3]),
        ("f4", {"missing_value": np.float32(-9)}, [1, -9, 3], [1, 3]),
        ("f4", {"valid_min": 2.0}, [1, 2, 3], [2, 3]),
        ("i2", {"scale_factor": 0.5, "valid_range": np.int16([0, 4])}, [-2, 4, 6], [2]),
        ("i2", {"scale_factor": 0.5, "valid_range": np.float32([0, 4])}, [-2, 4, 6], [2, 3]),
        ("i1", {"_Unsigned": "true", "valid_range": np.int8([0, -6])}, [1, -56, -1], [1, 200]),
    ],
)
def test_cells_that_are_unwritten_or_out_of_range_are_missing(tmp_path, kind, attributes, stored, kept):
    with netCDF4.Dataset(tmp_path / "raw.nc", "w") as file:
        file.createDimension("site", 3)
        for name in "xy":
            file.createVariable(name, "f8", "site")[:] = [0, 1, 2]
        variable = file.createVariable("it", kind, "site")
        variable[:] = stored
        variable.setncatts(attributes)
    assert read_observations(tmp_path / "raw.nc", Selection()).values.tolist() == [kept]


def test_only_the_chosen_slice_is_read(tmp_path):
    # 80 GB, of which one slice is on the disk.
    with netCDF4.Dataset(tmp_path / "vast.nc", "w") as file:
        for name, size in (("time", 10**6), ("y", 100), ("x", 100)):
            file.createDimension(name, size)
        for name in "xy":
            file.createVariable(name, "f8", name)[:] = np.arange(100)
        file.createVariable("it", "f8", ("time", "y", "x"), chunksizes=(1, 100, 100))[77] = 5
    tracemalloc.start()
    points = read_observations(tmp_path / "vast.nc", Selection(select={"time": 77}))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert points.values.tolist() == [[5] * 10_000]
    assert peak < 30e6


def test_coordinates_that_move_with_time_are_not_pooled(read):
    dimensions = ("Time", "south_north", "west_east")
    nest = xr.Dataset({name: (dimensions, CUBE[:, 0] + k) for k, name in enumerate(["XLONG", "XLAT", "T2"])})
    with pytest.raises(InputError, match="--select Time=0"):
        read(nest)
    np.testing.assert_array_equal(
        read(nest, select={"time": 1}).columns(), CUBE[1, 0].reshape(-1, 1) + np.arange(3)
    )


def test_stations_are_found_by_their_units(read):
    stations = xr.Dataset(
        {
            "a": ("station", [50.0, 51], {"units": "degrees_north"}),
            "b": ("station", [4.0, 5], {"units": "degrees_east"}),
            "wind": (("station", "time"), [[7.0], [8]]),
        }
    )
    assert read(stations).columns().tolist() == [[4, 50, 7], [5, 51, 8]]


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({}, "--value, from u, v"),
        ({"value": "w"}, "no variable 'w'"),
        ({"value": "u"}, "--select Time=0,level=0"),
        ({"value": "u", "select": {"time": 0, "level": 850}}, r"0 to 1, or a label \(850.0, 1000.0\)"),
        ({"value": "u", "select": {"time": "2010-01", "level": 0}}, "matches 2 entries"),
        ({"value": "u", "select": {"depth": 0}}, "no dimension 'depth'"),
        ({"speed": ("u", "land")}, "different grids"),
        ({"value": "land", "x": "longitude", "y": "latitude"}, "on the value's grid"),
    ],
)
def test_ambiguity_names_the_choices_and_the_flag(read, reanalysis, choices, message):
    with pytest.raises(InputError, match=message):
        read(reanalysis, **choices)


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF4"])
@pytest.mark.parametrize("unlimited", [[], ["Time"]])
@pytest.mark.parametrize("kept", [20, -16])
def test_a_truncated_file_is_refused(tmp_path, reanalysis, form, unlimited, kept):
    path, selection = tmp_path / "field.nc", Selection(value="u", select={"time": 0, "level": 0})
    reanalysis.to_netcdf(path, format=form, unlimited_dims=unlimited)
    assert len(read_observations(path, selection).rows) == 20
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="cut short"):
        read_observations(path, selection)


def test_the_demo_fields_match_xarray():
    folder = Path(pytest.importorskip("iris_sample_data").path)
    path = folder / "toa_brightness_stereographic.nc"
    direct = xr.load_dataset(path)["data"].to_dataframe().reset_index().dropna()
    for names, selection in ((["x", "y"], Selection(x="x", y="y")), (["lon", "lat"], Selection())):
        np.testing.assert_array_equal(read_observations(path, selection).columns(), direct[[*names, "data"]])

    path = folder / "ostia_monthly.nc"
    with xr.open_dataset(path) as ostia:
        month = ostia["surface_temperature"].sel(
            time="2008-01", longitude=slice(120, 200), latitude=slice(-3, 3)
        )
        direct = month.to_dataframe().reset_index().dropna()
    points = read_observations(path, Selection(select={"time": "2008-01"}, bbox=(120, 200, -3, 3)))
    np.testing.assert_array_equal(points.columns(), direct[["longitude", "latitude", "surface_temperature"]])
