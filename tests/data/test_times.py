"""Times and known errors, from tables and from NetCDF files."""

import json
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from mixfield.data.dates import days_of, iso_dates
from mixfield.data.description import Description
from mixfield.data.reader import read_observations
from mixfield.data.selection import Holdout, Selection
from mixfield.data.splits import read_split
from mixfield.data.targets import grid_targets, read_targets
from mixfield.errors import InputError

DAY = (date(2024, 2, 1) - date(1970, 1, 1)).days


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="a"):
    content.to_netcdf(name) if isinstance(content, xr.Dataset) else Path(name).write_text(content)
    return Path(name)


def read(content, **choices):
    return read_observations(saved(content), Selection(**choices))


def with_times(*cells):
    return "x,y,t,v\n" + "".join(f"{at},{at}.5,{cell},{at + 7}\n" for at, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cell", "days"),
    [
        ("2024-02-01", 0),
        ("2024/02/02", 1),
        ("2024-02", 0),
        ("2024-02-01 06:00", 0.25),
        ("2024-02-01 6:00", 0.25),
        ("2024-02-01T18:00:00Z", 0.75),
        ("2024-02-01 18:00:00 UTC", 0.75),
        ("2024-02-01T01:00:00+07:00", -0.25),
        ("2024-02-01T00:00-0600", 0.25),
        ("2024-02-01T00:00:00.864", 1e-5),
        ("1500-03-01", (date(1500, 3, 1) - date(2024, 2, 1)).days),
    ],
)
def test_dates_are_days_since_1970(cell, days):
    points = read(with_times(cell, "2024-02-01T12:00Z", cell), time="t")
    assert_allclose(points.time - DAY, [days, 0.5, days], rtol=0, atol=1e-10)
    assert points.description.dates
    assert points.values.tolist() == [[7, 8, 9]]


def test_a_time_without_a_zone_is_utc_and_gets_a_warning_beside_one_that_has_a_zone():
    points = read(with_times("2024-02-01T12:00+06:00", "2024-02-01T12:00"), time="t")
    assert (points.time - DAY).tolist() == [0.25, 0.5]
    assert any(note.startswith("warning: only some times") for note in points.notes)


@pytest.mark.parametrize("calendar", ["proleptic_gregorian", "noleap", "360_day"])
@pytest.mark.parametrize("text", ["2024-02-28", "1850-07-01T06:30:00", "2024-02-01T00:00:00.250000"])
def test_dates_are_written_as_they_were_read(calendar, text):
    assert iso_dates(days_of(pd.Series([text]), calendar), calendar) == [text]


def test_a_workbooks_date_cells_are_dates():
    times = [datetime(2024, 2, 1), datetime(2024, 2, 3, 12)]
    pd.DataFrame({"x": [0, 1], "y": [2, 3], "t": times, "v": [4, 5]}).to_excel("a.xlsx", index=False)
    assert (read_observations(Path("a.xlsx"), Selection(time="t")).time - DAY).tolist() == [0, 2.5]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("01/02/2024", "02/02/2024"), "line 2 has '01/02/2024'.*ambiguous.*2024-01-31"),
        (("2024-02-01", "01.02.24"), "line 3 .*ambiguous"),
        (("2024-02-01", "2024-02-30"), "line 3 .*not a valid ISO date"),
        (("2024-02-01", "2024"), "line 3 .*other lines have dates"),
        (("1.5", "noon"), "line 3 .*neither a number nor a date"),
        (("2024-02-01", "now"), "line 3 .*neither"),
        (("1.5", "inf"), "row 3 has an infinite"),
    ],
)
def test_a_doubtful_time_is_refused_with_its_line(cells, message):
    with pytest.raises(InputError, match=message):
        read(with_times(*cells), time="t")


def test_dates_without_hyphens_get_a_warning():
    assert "if these are dates" in " ".join(read(with_times(20240131, 20240201), time="t").notes)


ERRORS = "x,y,t,v,e\n0,0,1,10,3\n0,0,1,20,4\n0,0,2,30,1\n1,0,,40,1\n2,0,1,50,NA\n3,0,5,60,0\n"


def test_rows_without_a_time_or_an_error_are_dropped_and_repeats_share_place_and_time():
    points = read(ERRORS, time="t", error="e", average_repeats=True)
    assert points.values.tolist() == [[15, 30, 60]]
    assert (points.time.tolist(), points.error.tolist()) == ([1, 2, 5], [2.5, 1, 0])
    assert "dropped 1 point with a missing time (row 5)" in points.notes
    assert "dropped 1 point with a missing error (row 6)" in points.notes
    assert not points.description.dates


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"error": "e", "log": True}, "values' units"),
        ({"error": "e", "value": "v"}, "row 8 has a negative error in e"),
        ({"time": "x", "value": "v"}, "x is a coordinate"),
        ({"error": "y", "value": "v"}, "y is a coordinate"),
        ({"error": "v", "value": "v"}, "v is the value"),
        ({"error": "t", "time": "t", "value": "v"}, "both name column t"),
    ],
)
def test_errors_and_times_that_cannot_be_right_are_refused(choices, message):
    with pytest.raises(InputError, match=message):
        read(ERRORS + "4,0,1,70,-1\n", **choices)


@pytest.mark.parametrize("way", ["random", "region", "blocks"])
def test_times_and_errors_follow_masks_subsets_and_splits(way):
    x, y, v = np.random.default_rng(0).random((3, 80))
    table = pd.DataFrame({"a": x, "b": y, "t": v + 1, "e": v + 2, "v": v, "m": x < 0.9})
    choices = Selection(time="t", error="e", mask="m", bbox=(0, 1, 0.1, 1), subset=30, subset_by=way)
    test = saved(table[["v", "e", "b", "m", "a", "t"]].to_csv(index=False), "b")
    for holdout in (Holdout(), Holdout(test=test)):
        points, held_out = read_split(saved(table.to_csv(index=False)), choices, holdout)
        for part in (points.take(held_out), points.take(~held_out)):
            rows = table.iloc[part.rows - 2]
            assert_array_equal(part.columns(), rows[["a", "b", "v", "t", "e"]])


def test_a_description_without_times_is_saved_as_before_and_one_with_them_comes_back():
    old = {"names": ["x", "y"], "coordinates": [], "value": {}, "scalars": {}, "log": False, "planes": []}
    assert Description.from_json(json.dumps(old)).to_json() == json.dumps(old)
    description = read(with_times("2024-02-01", "2024-02-02"), time="T").description
    assert Description.from_json(description.to_json()) == description
    assert description.time_name == "t"


def cube(units="hours since 2024-01-31 12:00", calendar="standard", times=(12, 36)):
    values = np.arange(len(times) * 12.0).reshape(-1, 2, 2, 3)
    return xr.Dataset(
        {"v": (("time", "level", "lat", "lon"), values), "sd": (("lat", "lon"), values[0, 0] + 1)},
        {"time": ("time", list(times), {"units": units, "calendar": calendar})}
        | {"lat": [50.0, 51.0], "lon": [1.0, 2.0, 3.0]},
    )


def test_a_cube_runs_over_its_times_too():
    points = read(cube(), time="TIME", error="sd", select={"level": 1})
    assert points.values.tolist() == [[*range(6, 12), *range(18, 24)]]
    assert points.time.tolist() == [DAY] * 6 + [DAY + 1] * 6
    assert points.error.tolist() == [1, 2, 3, 4, 5, 6] * 2
    assert points.locations.tolist() == [[x, y] for y in (50, 51) for x in (1, 2, 3)] * 2


@pytest.mark.parametrize(
    ("units", "calendar", "days"),
    [
        ("seconds since 2024-02-01T06:00:00+06:00", "gregorian", DAY + 2 / 86400),
        ("days since 0001-01-01", "standard", -719162),  # That day is two before the proleptic calendar's.
        ("days since 1972-03-01", "365_day", 2 * 365 + 59 + 2),
        ("months since 1971-01-01", "360_day", 420),
        ("months since 1971-01-01", "standard", 2),
    ],
)
def test_cf_times_in_any_units_and_calendar(units, calendar, days):
    points = read(cube(units, calendar, [2]), time="time", value="v", select={"level": 0})
    assert_allclose(points.time, days, rtol=1e-15)
    assert points.description.dates == (days != 2)


def test_stations_tracks_and_times_in_text():
    when = {"units": "days since 2024-02-01"}
    places = {"lon": ("site", [1.0, 2.0]), "lat": ("site", [3.0, 4.0])}
    values = {"v": (("site", "when"), [[1.0, 2.0], [3.0, 4.0]])}
    for times in (
        {"when": ("when", [0, 1], when)},
        {"Times": ("when", [b"2024-02-01_00:00", b"2024-02-02_00:00"])},
    ):
        points = read(xr.Dataset(values | times, places), time="when")
        assert (points.columns() - [0, 0, 0, DAY]).tolist() == [
            [1, 3, 1, 0],
            [1, 3, 2, 1],
            [2, 4, 3, 0],
            [2, 4, 4, 1],
        ]
    track = xr.Dataset({"v": ("site", [5.0, 6.0]), "t": ("site", [np.nan, 2], when)} | places)
    assert read(track, time="t").columns().tolist() == [[2, 4, 6, DAY + 2]]
    with pytest.raises(InputError, match="dimension when has no variable"):
        read(xr.Dataset(values, places), time="when")


DATED, NUMBERED = with_times("2024-02-01", "2024-02-03"), with_times(1, 2)


def targets_for(data, content, at_time=None, **choices):
    return read_targets(saved(content, "b"), data, Selection(**choices), at_time=at_time)


def test_targets_have_their_own_times_or_one_for_all():
    data = read(DATED, time="t")
    assert targets_for(data, "t,y,x\n2024-02-02,1,2\n").points.columns().tolist() == [[2, 1, DAY + 1]]
    assert targets_for(data, "x,y,time\n1,2,2024-02-02\n").points.time.tolist() == [DAY + 1]
    assert targets_for(data, DATED, "2024-02-01T12:00").points.time.tolist() == [DAY + 0.5] * 2
    assert set(grid_targets(data, (1.0,), at_time="2024-02-02").points.time) == {DAY + 1}
    grid = targets_for(data, cube())
    assert grid.sizes == {"time": 2, "lat": 2, "lon": 3}
    assert grid.points.time.tolist() == [DAY] * 6 + [DAY + 1] * 6
    assert targets_for(data, cube(), select={"time": 1}).points.time.tolist() == [DAY + 1] * 6
    assert targets_for(data, cube(), "2024-02-05").points.time.tolist() == [DAY + 4] * 6


def test_typed_dates_are_read_in_the_datas_calendar():
    data = read(cube("days since 2024-02-01", "360_day"), time="time", value="v", select={"level": 0})
    for targets in (
        targets_for(data, "x,y,time\n1,50,2024-02-30\n"),
        targets_for(data, "x,y\n1,50\n", "2024-02-30"),
    ):
        assert targets.points.time.tolist() == [data.time[0] - 12 + 29]


@pytest.mark.parametrize(
    ("data", "targets", "at_time", "message"),
    [
        (DATED, NUMBERED, None, "holds plain numbers, and the data have dates"),
        (NUMBERED, DATED, None, "holds dates, and the data have plain numbers"),
        (NUMBERED, cube(), None, "holds dates"),
        (DATED, cube(calendar="noleap"), None, "noleap calendar"),
        (DATED, "x,y\n1,2\n", None, "have no t.*--at-time"),
        (DATED, "x,y,t\n1,2,2024-02-01\n1,2,\n", None, "row 3 has a missing"),
        (DATED, DATED, "3", "not a date"),
        (DATED, DATED, "01/02/2024", "year first"),
        (NUMBERED, NUMBERED, "2024-02-01", "plain numbers"),
        (NUMBERED, NUMBERED, "nan", "finite"),
        (NUMBERED.replace(",t,", ",t (h),"), "x,y,time (s)\n1,2,3\n", None, "in s, and the data's are in h"),
    ],
    ids=lambda _: "",
)
def test_targets_whose_times_do_not_suit_the_data_are_refused(data, targets, at_time, message):
    with pytest.raises(InputError, match=message):
        targets_for(read(data, time="t"), targets, at_time)


def test_a_test_file_needs_the_datas_kind_of_time():
    with pytest.raises(InputError, match="b: its t holds plain numbers"):
        read_split(saved(DATED), Selection(time="t"), Holdout(test=saved(NUMBERED, "b")))
