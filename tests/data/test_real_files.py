"""Other people's files, against values read directly. MIXFIELD_TEST_DATA names their folder."""

import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from mixfield.campaign.config.sources import File
from mixfield.campaign.dataset_files import obtained
from mixfield.data.reader import read_observations
from mixfield.data.selection import Selection
from mixfield.data.targets import read_targets

FOLDER = os.environ.get("MIXFIELD_TEST_DATA")
pytestmark = pytest.mark.skipif(not FOLDER, reason="MIXFIELD_TEST_DATA is not set")


def located(pattern):
    [path] = Path(FOLDER).glob(pattern)
    return path


def read(pattern, **choices):
    return read_observations(located(pattern), Selection(**choices)).columns()


def frame(pattern, names):
    return pd.read_csv(located(pattern), dtype=str)[names].dropna().map(float)


def flat(pattern, names, **positions):
    with xr.open_dataset(located(pattern)) as dataset:
        arrays = xr.broadcast(*(dataset.isel(positions)[name] for name in reversed(names)))
        return np.column_stack([array.values.ravel() for array in reversed(arrays)]).astype(float)


@pytest.mark.parametrize(
    ("pattern", "value", "names"),
    [
        ("tables/jason3.csv", "windspeed", ["lon", "lat", "windspeed"]),
        ("tables/meuse.csv", "zinc", ["x", "y", "zinc"]),
        ("tables/meuse.csv", "om", ["x", "y", "om"]),
        ("tables/parana.csv", None, ["x", "y", "rainfall"]),
        ("simulated/*_06_1.csv", None, ["x", "y", "Measure"]),
        ("simulated/*_15_1.csv", None, ["x", "y", "Measure"]),
    ],
)
def test_tables(pattern, value, names):
    assert_array_equal(read(pattern, value=value), frame(pattern, names))


def test_prediction_grid():
    selection = Selection(value="zinc", covariates=("dist",))
    data = read_observations(located("tables/meuse.csv"), selection)
    targets = read_targets(located("tables/meuse_grid.csv"), data, selection).points
    assert_array_equal(targets.columns(), frame("tables/meuse_grid.csv", ["x", "y", "dist"]))


@pytest.mark.parametrize("n", [2000, 16000])
def test_soil(n):
    pattern = f"soil/moist_{n}_1.txt"
    assert_array_equal(read(pattern), np.loadtxt(located(pattern), skiprows=1))


def test_soil_archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    archive = located("soil/moisture_data.zip")
    [member] = (name for name in zipfile.ZipFile(archive).namelist() if name.endswith("/moist_2000_1.txt"))
    with obtained(File(path=str(archive), member=member), archive) as path:
        assert_array_equal(read_observations(path, Selection()).columns(), read("soil/moist_2000_1.txt"))


@pytest.mark.parametrize("component", "UV")
@pytest.mark.parametrize("part", ["TRAINING", "TESTING"])
def test_wind(component, part):
    locations, values = f"wind/application_XY_*_{part}", located(f"wind/{component}_*_{part}")
    direct = np.column_stack([np.loadtxt(located(locations), delimiter=","), np.loadtxt(values)])
    assert_array_equal(read(locations, values=values), direct)


@pytest.mark.parametrize("time", [2, "2005-08-28 18:00"])
def test_wrf(time):
    lon, lat, u, v = flat("netcdf/ci_test_file.nc", ["XLONG", "XLAT", "U10", "V10"], Time=2).T
    points = read("netcdf/ci_test_file.nc", speed=("U10", "V10"), select={"time": time})
    assert_array_equal(points, np.column_stack([lon, lat, np.hypot(u, v)]))


def test_era5_land():
    pattern = "netcdf/example_downloaded_raw.nc"
    direct = flat(pattern, ["longitude", "latitude", "swvl1", "lsm"], time=0)
    points = read(pattern, mask="lsm", select={"time": "2010-01-01"})
    assert len(points) == 912
    assert_allclose(points, direct[direct[:, 3] > 0.5, :3], atol=1e-15)
    assert len(read(pattern, mask="lsm", select={"time": 0}, average_repeats=True)) == 912 - 71


def test_levels():
    points = read("netcdf/coloured_wind.nc", value="t", select={"time": 1, "level": "1000.0"})
    assert_allclose(
        points, flat("netcdf/coloured_wind.nc", ["longitude", "latitude", "t"], time=1, level=1), rtol=1e-15
    )


def test_global_gusts():
    direct = flat("netcdf/wgust_era5.nc", ["longitude", "latitude", "i10fg"], time=0)
    assert_allclose(read("netcdf/wgust_era5.nc"), direct, rtol=1e-15)


def test_stations():
    direct = flat("netcdf/Actuele*.nc", ["lon", "lat", "ff"], time=0)
    points = read("netcdf/Actuele*.nc", value="ff")
    assert len(points) == 49
    assert_array_equal(points, direct[~np.isnan(direct[:, 2])])
