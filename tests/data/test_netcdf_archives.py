"""NetCDF as models and archives write it: odd attributes, rounded numbers, other names, and groups."""

import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from mixfield.data.reader import read_observations
from mixfield.data.selection import Selection
from mixfield.data.targets import grid_targets, read_targets
from mixfield.errors import InputError

f4 = np.float32
FIELD = np.arange(6.0).reshape(2, 3)
LON, LAT = np.meshgrid([5.0, 6, 7], [50.0, 51])
POINTS = np.column_stack([LON.ravel(), LAT.ravel(), FIELD.ravel()])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(variables, name="a.nc"):
    """Each variable is (dimensions, numbers, attributes), by its path. Numbers are stored as they are."""
    with netCDF4.Dataset(name, "w") as file:
        for path, (dimensions, numbers, *attributes) in variables.items():
            numbers, dimensions = np.asarray(numbers), dimensions.split()
            parent, _, own = path.rpartition("/")
            group = file.createGroup(parent) if parent else file
            for dimension, size in zip(dimensions, numbers.shape, strict=True):
                if dimension not in group.dimensions:
                    group.createDimension(dimension, size)
            variable = group.createVariable(own, numbers.dtype, dimensions)
            variable[:] = numbers
            for key, value in dict(*attributes).items():
                # The library refuses a _FillValue of another type, but not the renaming of one.
                variable.setncattr("draft", value)
                variable.renameAttribute("draft", key)
    return name


def read(variables, **choices):
    return read_observations(write(variables), Selection(**choices))


def line(cells, attributes):
    places = np.arange(float(len(cells)))
    return read({"x": ("p", places), "y": ("p", places), "v": ("p", cells, attributes)})


@pytest.mark.parametrize(
    ("cells", "attributes", "kept"),
    [
        (f4([1, -999.9, 3]), {"missing_value": -999.9}, [1, 3]),
        (f4([1, 1e20, 3]), {"_FillValue": 1e20}, [1, 3]),
        (f4([1, -999.9, 3]), {"missing_value": "-999.9f"}, [1, 3]),
        (f4([1, -9, -8]), {"missing_value": "-9, -8"}, [1]),
        (f4([1, 2, 3]), {"missing_value": "none"}, [1, 2, 3]),
        (f4([1, np.finfo(f4).min, 3]), {"missing_value": -3.40282e38}, [1, 3]),
        ([1, -999.9, 3], {"missing_value": f4(-999.9)}, [1, 3]),
        ([1, float(f4(-999.9)), 3], {"missing_value": -999.9}, [1, 3]),
        (
            np.int16([2, -9999, 6]),
            {"missing_value": "-9999", "scale_factor": "0.5", "add_offset": "1"},
            [2, 4],
        ),
        (np.int16([2, -1998, 6]), {"missing_value": -999.0, "scale_factor": 0.5}, [1, 3]),
        (np.int16([2, 4, 6]), {"missing_value": 1e20}, [2, 4, 6]),
        (np.int16([2, 4, 30000]), {"scale_factor": np.int16(10)}, [20, 40, 300000]),
        (np.int32([2, 2**31 - 1, 6]), {"_FillValue": np.int32(2**31 - 1), "scale_factor": f4(0.5)}, [1, 3]),
        (np.int8([1, -56, -1]), {"_Unsigned": "True", "missing_value": np.int8(-1)}, [1, 200]),
        (np.int8([1, -56, -1]), {"_Unsigned": "true", "_FillValue": np.int16(255)}, [1, 200]),
        (np.int16([1, -32767, -2]), {"_Unsigned": "true"}, [1, 32769, 65534]),
        (np.uint8([1, 200, 255]), {"valid_range": np.int8([0, -6])}, [1, 200]),
        (f4([-1, 2, 300]), {"valid_range": "0, 100"}, [2]),
        (f4([-1, 2, 3]), {"valid_min": "0"}, [2, 3]),
        (f4([-1, 2, 3]), {"valid_range": [3.0, 0]}, [2, 3]),
        ([0.1, 0.2, 0.05], {"valid_min": f4(0.1)}, [0.1, 0.2]),
        (np.int16([200, 400, 900]), {"valid_range": "0 500", "scale_factor": 0.5}, [100, 200]),
        (np.int16([200, 400, 900]), {"valid_range": "0 250", "scale_factor": 0.5}, [100, 200]),
        (np.int16([200, 300, 900]), {"valid_range": np.int16([0, 150]), "scale_factor": 0.5}, [100, 150]),
        (np.int16([200, 300, 50]), {"valid_range": [190.0, 400], "scale_factor": 0.5}, [100, 150]),
        (np.int16([1, 3, 4]), {"valid_max": 0.3, "scale_factor": 0.1}, [0.1, 3 * 0.1]),
    ],
)
def test_attributes_of_any_type(cells, attributes, kept):
    assert line(cells, attributes).values.tolist() == [kept]


def test_a_valid_range_says_what_it_dropped():
    notes = line(np.int16([50, 900, 800]), {"valid_range": np.int16([0, 100]), "scale_factor": 0.01}).notes
    start = "warning: 2 of the 3 numbers in v lie outside its valid_range (0 to 100 before unpacking)"
    assert any(note.startswith(start) for note in notes)
    with pytest.raises(InputError, match="outside its valid_max"):
        line([5.0, 6], {"valid_max": 1.0})


def test_a_scale_that_is_no_number_is_refused_by_name():
    with pytest.raises(InputError, match="scale_factor of v is 'tenths'"):
        line(np.int16([1, 2]), {"scale_factor": "tenths"})


def test_a_boolean_is_a_mask_or_a_covariate():
    variables = {"lon": LON, "lat": LAT, "v": FIELD, "land": FIELD > 3}
    xr.Dataset({name: (("j", "i"), cells) for name, cells in variables.items()}).to_netcdf("a.nc")
    assert read_observations("a.nc", Selection(mask="land")).values.tolist() == [[4, 5]]
    covariates = read_observations("a.nc", Selection(covariates=("land",))).covariates
    assert covariates.ravel().tolist() == [0, 0, 0, 0, 1, 1]


STORAGE = {
    "double": lambda degrees: (degrees,),
    "single": lambda degrees: (f4(degrees),),
    "once single": lambda degrees: (f4(degrees).astype(float),),
    "radians": lambda degrees: (f4(np.radians(degrees)), {"units": "radian"}),
    "packed": lambda degrees: (np.int16(np.round(degrees * 10)), {"scale_factor": f4(0.1)}),
    "packed to fit": lambda degrees: (np.int16(np.round(degrees / 0.012345)), {"scale_factor": 0.012345}),
}


def tenths(storage, west=10.0):
    lon, lat = STORAGE[storage](west + 0.1 * np.arange(11)), STORAGE[storage](45 - 0.1 * np.arange(8))
    return {"lon": ("lon", *lon), "lat": ("lat", *lat), "v": ("lat lon", np.arange(88.0).reshape(8, 11))}


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize(("west", "edges"), [(10, (10.2, 10.6)), (350, (-9.8, -9.4)), (-10, (350.2, 350.6))])
def test_a_box_includes_rounded_edges(storage, west, edges):
    points = read(tenths(storage, west), bbox=(*edges, 44.4, 44.8))
    assert_array_equal(points.values[0], np.arange(88).reshape(8, 11)[2:7, 2:7].ravel())


def test_a_box_takes_nothing_beyond_rounding_and_changes_no_coordinate():
    points = read(tenths("single"), bbox=(10.20001, 10.59999, 44.4, 44.4))
    assert_array_equal(points.locations[:, 0], f4([10.3, 10.4, 10.5]))
    metres = {"x": ("p", f4([0, 1, 2])), "y": ("p", f4([5e6, 5e6 + 1, 5e6 + 2])), "v": ("p", [1.0, 2, 3])}
    assert read(metres, bbox=(0, 2, 5e6 + 0.5, 5e6 + 1.5)).values.tolist() == [[2]]


@pytest.mark.parametrize("storage", list(STORAGE)[1:])
def test_a_grid_over_rounded_sites_is_kriged_at_those_sites(storage):
    data = read(tenths(storage))
    targets = grid_targets(data, (0.1, 0.1))
    assert targets.frame["x"].values.tolist() == [number / 10 for number in range(100, 111)]
    assert_array_equal(targets.places.reshape(8, 11, 2)[::-1].reshape(-1, 2), data.locations)


def test_a_typed_target_is_kriged_at_its_rounded_site(tmp_path):
    (tmp_path / "at.csv").write_text("lon,lat\n-9.9,44.9\n-9.8999,44.9\n")
    targets = read_targets("at.csv", read(tenths("single", 350)), Selection())
    assert targets.points.locations.tolist() == [[-9.9, 44.9], [-9.8999, 44.9]]
    assert targets.places.tolist() == [f4([350.1, 44.9]).tolist(), [360 - 9.8999, 44.9]]


def test_a_grid_that_overlaps_itself_is_averaged():
    ring = {"lon": ("p", f4([0.1, 120, 240, 360.1])), "lat": ("p", f4([1] * 4)), "v": ("p", [1.0, 5, 6, 3])}
    assert read(ring, average_repeats=True).values.tolist() == [[2, 5, 6]]


@pytest.mark.parametrize(
    ("numbers", "units", "label", "at"),
    [
        (f4(14610 + np.arange(24) / 24), "days since 1970-01-01", "2010-01-01T13:00", 13),
        (f4(14610 + np.arange(24) / 24).astype(float), "days since 1970-01-01", "2010-01-01 13", 13),
        (f4(1262304000 + 3600 * np.arange(24)), "seconds since 1970-01-01", "2010-01-01T13:00:00Z", 13),
        (f4(14610 + np.array([0, 727]) / 1440), "days since 1970-01-01", "2010-01-01T12:07", 1),
        (np.round(np.arange(24) / 24, 4), "days since 2010-01-01", "2010-01-01T08:00", 8),
        ([0.9999999, 1.9999999, 2.9999999], "days since 2010-01-01", "2010-01-03", 1),
        ([0.5, 0.5 + 3 / 86400], "days since 2010-01-01", "2010-01-01T12:00:03", 1),
        ([0, np.nan, 2], "days since 2010-01-01", "2010-01-03", 2),
        (f4([0.995, 0.85, 0.1]), "1", "0.85", 1),
        ([-0.1, 5e-17, 0.1], "m", "0.0", 1),
    ],
)
def test_rounded_times_and_levels_are_found(numbers, units, label, at):
    cube = np.arange(float(len(numbers)))[:, None] + [0, 0]
    variables = {"x": ("p", [0.0, 1]), "y": ("p", [0.0, 1]), "t": ("t", numbers, {"units": units})}
    variables["v"] = ("t p", cube)
    assert read(variables, select={"t": label}).values.tolist() == [[at, at]]
    with pytest.raises(InputError, match="matches no entries"):
        read(variables, select={"t": "2010-01-01T12:30"})


@pytest.mark.parametrize(
    ("x", "y", "geographic"),
    [
        ("nav_lon", "nav_lat", True),
        ("lon_rho", "lat_rho", True),
        ("TLONG", "TLAT", True),
        ("XLONG_M", "XLAT_M", True),
        ("easting", "northing", False),
        ("rlon", "rlat", False),
        ("grid_longitude", "grid_latitude", False),
    ],
)
def test_other_names_serve_as_data_and_as_targets(tmp_path, x, y, geographic):
    points = read({x: ("j i", LON), y: ("j i", LAT), "v": ("j i", FIELD)})
    assert (points.columns().tolist(), points.geographic) == (POINTS.tolist(), geographic)
    np.savetxt("data.txt", POINTS)
    targets = read_targets("a.nc", read_observations("data.txt", Selection()), Selection())
    assert_array_equal(targets.places, POINTS[:, :2])


def test_longitudes_come_before_cell_numbers_and_rotated_ones():
    true = {"nav_lon": ("y x", LON), "nav_lat": ("y x", LAT), "v": ("y x", FIELD)}
    assert_array_equal(read(true | {"x": ("x", [1, 2, 3]), "y": ("y", [1, 2])}).columns(), POINTS)
    rotated = {
        "x": ("x", [-1.0, 0, 1], {"standard_name": "grid_longitude", "units": "degrees_east"}),
        "y": ("y", [-1.0, 0], {"standard_name": "grid_latitude", "units": "degrees_north"}),
    }
    stated = {"lon": ("y x", LON), "lat": ("y x", LAT), "v": ("y x", FIELD)}
    data = read(stated | rotated)
    assert_array_equal(data.columns(), POINTS)
    with pytest.raises(InputError, match="about a rotated pole"):
        read_targets(write(rotated, "b.nc"), data, Selection())
    advised = read(stated | rotated, x="x", y="y")
    assert read_targets("b.nc", advised, Selection()).places[0].tolist() == [-1, -1]


def test_targets_of_a_staggered_model_are_the_centres():
    grids = {"lon_u": ("j u", LON[:, 1:]), "lat_u": ("j u", LAT[:, 1:])}
    grids |= {"lon_rho": ("j i", LON), "lat_rho": ("j i", LAT)}
    targets = read_targets(write(grids, "b.nc"), read(tenths("double")), Selection())
    assert_array_equal(targets.places, POINTS[:, :2])


@pytest.mark.parametrize(
    ("x", "y", "about"), [("clon", "clat", {"units": "radian"}), ("lonCell", "latCell", {})]
)
def test_radians_become_degrees(x, y, about):
    mesh = {x: ("c", f4(np.radians([5, 6])), about), y: ("c", f4(np.radians([50, 90])), about)}
    data = read(mesh | {"v": ("c", [1.0, 2])})
    assert_allclose(data.locations, [[5, 50], [6, 90]], rtol=1e-7)
    assert data.locations[1, 1] == 90
    frame = read_targets("a.nc", data, Selection()).frame
    assert (frame[x].values.tolist(), frame[x].attrs["units"]) == (
        data.locations[:, 0].tolist(),
        "degrees_east",
    )


def test_a_table_in_radians_becomes_degrees(tmp_path):
    (tmp_path / "a.csv").write_text("lon (rad),lat (rad),v\n0.5,1,3\n0.25,1,4\n")
    assert_array_equal(read_observations("a.csv", Selection()).locations, np.degrees([[0.5, 1], [0.25, 1]]))


def projected(units, scale):
    return {name: (name, scale * np.array([1.1, 2]), {"units": units}) for name in "xy"}


def test_targets_in_metres_are_converted_to_the_datas_kilometres():
    data = read(projected("km", 1) | {"v": ("y x", FIELD[:, :2])})
    targets = read_targets(write(projected("m", 1000), "b.nc"), data, Selection())
    assert_array_equal(targets.places, data.locations)
    assert (targets.frame["x"].values.tolist(), targets.frame["x"].attrs["units"]) == ([1100, 2000], "m")


def test_degrees_and_metres_are_not_mixed():
    degrees = {
        "x": ("x", [5.0, 6], {"units": "degrees_east"}),
        "y": ("y", [5.0, 6], {"units": "degrees_north"}),
    }
    data = read(degrees | {"v": ("y x", FIELD[:, :2])})
    with pytest.raises(InputError, match="x and y are projected lengths, and the data's are degrees"):
        read_targets(write(projected("m", 5), "b.nc"), data, Selection())
    both = projected("m", 5) | {"lon": ("y x", LON[:, :2]), "lat": ("y x", LAT[:, :2])}
    assert read_targets(write(both, "b.nc"), data, Selection()).places[-1].tolist() == [6, 51]


AXES = {"lon": ("lon", LON[0]), "lat": ("lat", LAT[:, 0])}


@pytest.mark.parametrize("value", [None, "v", "PRODUCT/v", "/product/V"])
@pytest.mark.parametrize(
    "coordinates",
    [
        AXES,
        {f"PRODUCT/{name}": axis for name, axis in AXES.items()},
        AXES | {f"PRODUCT/{name}": axis for name, axis in AXES.items()},
        {"navigation/longitude": ("lat lon", LON), "navigation/latitude": ("lat lon", LAT)},
    ],
)
def test_a_value_in_a_group(coordinates, value):
    points = read(coordinates | {"PRODUCT/v": ("lat lon", FIELD)}, value=value)
    assert_array_equal(points.columns(), POINTS)
    assert "value: variable PRODUCT/v" in points.notes


def test_groups_with_their_own_grids_and_times_stay_apart():
    variables = {}
    for group, shift in (("a", 0), ("b", 10)):
        variables |= {f"{group}/lon": ("lon", LON[0] + shift), f"{group}/lat": ("lat", LAT[:, 0])}
        variables[f"{group}/time"] = ("time", [shift, shift + 1], {"units": "days since 2010-01-01"})
        variables[f"{group}/v"] = ("time lat lon", [FIELD, FIELD + shift])
    with pytest.raises(InputError, match="choose from a/v, b/v"):
        read(variables, value="v")
    selection = Selection(value="b/v", select={"time": "2010-01-12"})
    data = read_observations("a.nc", selection)
    assert_array_equal(data.columns(), POINTS + np.array([10, 0, 10]))
    targets = read_targets("a.nc", data, selection)
    assert_array_equal(targets.places, data.locations)
    assert (targets.sizes, targets.frame["lon"].values.tolist()) == ({"lat": 2, "lon": 3}, [15, 16, 17])


def test_the_root_comes_before_its_groups():
    plain = {"x": ("x", LON[0]), "y": ("y", LAT[:, 0]), "v": ("y x", FIELD)}
    more = {f"more/{name}": ("y x", FIELD + 1) for name in ("lon", "lat", "v")}
    assert_array_equal(read(plain | more).columns(), POINTS)


def test_an_undeclared_code_is_seen_before_unpacking_and_the_advice_removes_it():
    cells, packing = np.int16([500, -32768, 700]), {"scale_factor": 0.5, "add_offset": 20000.0}
    assert any("hold -32768 before unpacking" in note for note in line(cells, packing).notes)
    declared = line(cells, packing | {"missing_value": -32768})
    assert declared.values.tolist() == [[20250, 20350]]
    assert not any(note.startswith("warning") for note in declared.notes)


def test_swapped_coordinates_get_advice_that_works():
    variables = AXES | {"v": ("lat lon", FIELD)}
    assert any(note.endswith("needs --x lon --y lat") for note in read(variables, x="lat", y="lon").notes)
    assert read(variables, x="lon", y="lat").geographic


def test_a_satellites_track_is_not_taken_for_its_pixels():
    pixels = {"PRODUCT/longitude": ("j i", LON), "PRODUCT/latitude": ("j i", LAT)}
    track = {"PRODUCT/GEO/satellite_latitude": ("j", [1.0, 2], {"units": "degrees_north"})}
    assert_array_equal(read(pixels | track | {"PRODUCT/GEO/v": ("j i", FIELD)}).columns(), POINTS)
