"""Columns are taken as their names say. Where they are taken by position, the user is warned."""

import pytest

from mixfield.data.reader import read_observations
from mixfield.data.selection import Selection
from mixfield.data.targets import read_targets
from mixfield.errors import InputError


@pytest.fixture
def table(tmp_path):
    def save(header, name="table.csv"):
        """Column k of the first row holds k + 0.5, counting from 0."""
        rows = [",".join(str(k + shift) for k in range(header.count(",") + 1)) for shift in (0.5, 10.25)]
        (tmp_path / name).write_text("\n".join([header, *rows]), encoding="utf-8")
        return tmp_path / name

    return save


def taken(points):
    """The positions of the columns that were taken, and whether there was a warning."""
    return (points.columns()[0] - 0.5).tolist(), any(note.startswith("warning: ") for note in points.notes)


GEOGRAPHIC = [
    "Lat_N,Lon_E",
    "Lat.,Long.",
    "LAT_WGS84,LON_WGS84",
    "station_lat,station_lon",
    "Latitude °N,Longitude °E",
    "Latitude..deg.,Longitude..deg.",
    "LatDD,LongDD",
    "decimal_latitude,decimal_longitude",
    "Latitud,Longitud",
]
PLANAR = [
    "north,east",
    "N,E",
    "utm_y,utm_x",
    "UTMY,UTMX",
    "UTM_N,UTM_E",
    "coords.x2,coords.x1",
    "Y_COORD,X_COORD",
    "ycoord,xcoord",
    "Y coordinate,X coordinate",
    "northing_m,easting_m",
    "y_km,x_km",
    "POINT_Y,POINT_X",
    "Hochwert,Rechtswert",
]


@pytest.mark.parametrize("pair", GEOGRAPHIC + PLANAR)
def test_coordinates_are_found_by_name_in_data_and_targets(table, pair):
    data = read_observations(table(f"rain,{pair}"), Selection())
    assert taken(data) == ([2, 1, 0], False)
    assert data.geographic == (pair in GEOGRAPHIC)
    plain = read_observations(table("x,y,rain"), Selection())
    assert taken(read_targets(table(f"site,{pair}"), plain, Selection()).points) == ([2, 1], False)


@pytest.mark.parametrize(
    ("header", "choices", "columns", "warned"),
    [
        ("a,b,rain", {}, [0, 1, 2], True),
        ("Var1,Var2,Var3", {}, [0, 1, 2], True),
        ("X1,X2,X3", {}, [0, 1, 2], True),
        ("x_1,x_2,x_3", {}, [0, 1, 2], True),
        ("n,m,rain", {}, [0, 1, 2], True),
        ("a,b,rain (mm)", {"x": "2", "y": "1", "value": "Rain"}, [1, 0, 2], False),
        ("a,b,N", {}, [0, 1, 2], True),
        ("east,b,rain", {}, [0, 1, 2], True),
        ("rain,plot_y,plot_x", {}, [2, 1, 0], True),
        ("a,b,east,north", {"speed": ("east", "north")}, None, True),
        ("E,N,lon,lat,rain", {"value": "rain"}, [2, 3, 4], False),
        ("y,north,east", {}, [2, 1, 0], False),
        ("y,lat,lon", {}, [2, 1, 0], False),
        ("rain,north,east", {"covariates": ("north",)}, [2, 1, 0, 1], False),
        ("a,b,rain", {"x": "b", "y": "a"}, [1, 0, 2], False),
        ("lat,lon,rain", {"x": "lat", "y": "lon"}, [0, 1, 2], True),
    ],
)
def test_what_is_taken_and_whether_it_is_in_doubt(table, header, choices, columns, warned):
    points = read_observations(table(header), Selection(**choices))
    assert points.locations[0].tolist() == [at + 0.5 for at in (columns or [0, 1])[:2]]
    assert taken(points)[1] == warned
    assert columns is None or taken(points)[0] == columns


@pytest.mark.parametrize(
    "header",
    ["Lat_N,b,rain", "a,utm_x,rain", "rain,b,Lon_E", "lon,b,rain", "Lat_N,Lon_W,rain", "E,N,utm_x,utm_y,v"],
)
def test_columns_are_never_taken_against_their_names(table, header):
    with pytest.raises(InputError, match="--x and --y"):
        read_observations(table(header), Selection())


def test_an_index_is_left_out_before_columns_are_taken_by_position(tmp_path):
    (path := tmp_path / "r.csv").write_text('"","V1","V2","V3"\n"1",0.5,1.5,2.5\n"2",3,4,5\n')
    assert taken(read_observations(path, Selection())) == ([0, 1, 2], True)


def test_targets_by_position_or_in_another_system_get_a_warning(table, tmp_path):
    data = read_observations(table("lon,lat,rain", "data.csv"), Selection())
    for header in ("site,a,b", "easting,northing"):
        assert taken(read_targets(table(header), data, Selection()).points) == ([0, 1], True)
    (path := tmp_path / "numbered").write_text("1 7 8\n2 9 5\n3 4 6\n")
    assert taken(read_targets(path, data, Selection()).points)[1]
