"""Transects and time series, which have one coordinate."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

from mixfield.data.reader import read_observations
from mixfield.data.selection import Holdout, Selection
from mixfield.data.splits import read_split
from mixfield.data.targets import grid_targets, read_targets
from mixfield.errors import InputError

DAY = (date(2024, 2, 1) - date(1970, 1, 1)).days
SERIES = "date,flow\n2024-02-01,3.5\n2024-02-03,4.5\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="a"):
    content.to_netcdf(name) if isinstance(content, xr.Dataset) else Path(name).write_text(content)
    return Path(name)


def read(content, **choices):
    return read_observations(saved(content), Selection(**choices))


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        ("x,value\n0,3.5\n2,4.5\n", {}),
        ("value,x\n3.5,0\n4.5,2\n", {}),
        (",x,value\n0,0,3.5\n1,2,4.5\n", {}),
        ("distance depth\n0 3.5\n2 4.5\n", {}),
        ("depth,distance\n3.5,0\n4.5,2\n", {"value": "depth"}),
        ("x,y\n0,3.5\n2,4.5\n", {"x": "x"}),
        ("0 3.5\n2 4.5\n", {"x": "1"}),
        ("a,b,c\n7,0,3.5\n8,2,4.5\n", {"x": "b", "value": "c"}),
        ("t,y\n0,3.5\n2,4.5\n", {"time": "t"}),
        ("x,v,sd\n0,3.5,1\n2,4.5,1\n", {"error": "sd"}),
    ],
)
def test_a_transect(text, choices):
    points = read(text, **choices)
    assert (points.locations.tolist(), points.values.tolist()) == ([[0], [2]], [[3.5, 4.5]])
    assert points.time is None
    assert not points.geographic


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        (SERIES, {}),
        (SERIES, {"x": "date"}),
        (SERIES, {"time": "date"}),
        (SERIES.replace(",", ";").replace(".", ","), {}),
        (SERIES.replace(",", " "), {}),
        ("date\tflow\n2024-02-01 00:00\t3.5\n2024-02-03 00:00\t4.5\n", {}),
        ("River\ndate,flow\n2024-01-31,NA\n2024-02-01,3.5\n2024-02-02,\n2024-02-03,4.5\n", {}),
        ("flow,date\n3.5,2024-02-01\n4.5,2024-02-03\n", {}),
        ("site,date,flow\nA,2024-02-01,3.5\nA,2024-02-03,4.5\n", {"time": "date"}),
        ("date,a,b,flow\n2024-02-01,1,2,3.5\n2024-02-03,3,4,4.5\n", {"time": "date", "value": "flow"}),
        (SERIES + "2024-03-01,1\n", {"bbox": ("2024-02-01", "2024-02-03")}),
    ],
)
def test_a_time_series(text, choices):
    points = read(text, **choices)
    assert points.columns().tolist() == [[DAY, 3.5], [DAY + 2, 4.5]]
    assert points.time is None
    assert ("so the time is the only one" in " ".join(points.notes)) == ("time" in choices)


def test_a_transect_may_have_times_too():
    for text in ("x,t,value\n1,2,3\n4,5,6\n", "t,x,v\n2,1,3\n5,4,6\n", "km,t,v\n1,2,3\n4,5,6\n"):
        points = read(text, time="t")
        assert (points.locations.tolist(), points.time.tolist()) == ([[1], [4]], [2, 5])
        assert points.values.tolist() == [[3, 6]]
        assert ("warning" in " ".join(points.notes)) == text.startswith("km")


@pytest.mark.parametrize(
    ("text", "choices", "message"),
    [
        ("x,y\n1,2\n3,4\n", {}, "no column is left"),
        ("lon,lat\n1,2\n3,4\n", {}, "no column is left"),
        ("1,2\n3,4\n", {}, "no column is left"),
        ("depth,x\n1,2\n3,4\n", {}, "give --x alone"),
        ("date,flow\n01/02/2024,2\n02/02/2024,4\n", {}, "line 2 .*ambiguous"),
        ("date,flow,temp\n2024-02-01,1,2\n2024-02-02,3,4\n", {"time": "date"}, "choose with --value"),
        (SERIES, {"bbox": (0, 1, 0, 1)}, "give XMIN,XMAX$"),
        ("x,y,v\n1,2,3\n", {"bbox": (0, 1)}, "give XMIN,XMAX,YMIN,YMAX"),
        ("x,v\n1,2\n", {"bbox": ("2024-01-01", "2025-01-01")}, "plain numbers"),
    ],
)
def test_what_is_not_clearly_a_line_is_refused(text, choices, message):
    with pytest.raises(InputError, match=message):
        read(text, **choices)


def test_one_dimensional_netcdf_variables():
    times = {"time": ("time", [0, 48], {"units": "hours since 2024-02-01"})}
    series = xr.Dataset({"flow": ("time", [3.5, 4.5])}, times)
    two = series.assign(temp=series["flow"] + 1)
    for dataset, choices in (
        (series, {}),
        (series, {"time": "time"}),
        (two, {"x": "time", "value": "flow"}),
        (two, {"time": "time", "value": "flow"}),
    ):
        assert read(dataset, **choices).columns().tolist() == [[DAY, 3.5], [DAY + 2, 4.5]]
    with pytest.raises(InputError, match="give --x alone"):
        read(two, value="flow")
    numbered = xr.Dataset({"flow": ("station", [3.5, 4.5])}, {"station": [7, 9]})
    assert "say so with --x station" in " ".join(read(numbered).notes)
    assert "warning" not in " ".join(read(numbered, x="station").notes + read(series).notes)
    section = xr.Dataset({"v": (("time", "km"), [[1.0], [2.0]])}, times | {"km": [5.0]})
    assert read(section, x="km", time="time").columns().tolist() == [[5, 1, DAY], [5, 2, DAY + 2]]


def test_boxes_subsets_blocks_and_the_trend_line():
    x = np.arange(100.0)
    text = pd.DataFrame({"x": x, "v": 2 * x + np.sin(x)}).to_csv(index=False)
    assert read(text, bbox=(10, 12)).locations.tolist() == [[10], [11], [12]]
    assert np.ptp(read(text, subset=11, subset_by="region").locations) == 10
    blocks = read(text, subset=30, subset_by="blocks", block_size=10).locations // 10
    assert np.unique(blocks, return_counts=True)[1].tolist() == [10, 10, 10]
    points, held_out = read_split(saved(text), Selection(detrend=True), Holdout(fraction=0.3, by="blocks"))
    assert_allclose(points.description.planes[0], np.polyfit(x, 2 * x + np.sin(x), 1)[::-1])
    assert held_out.sum() == 30
    assert 3 < np.count_nonzero(np.diff(held_out)) <= 22


@pytest.mark.parametrize(
    "content",
    [
        "date\n2024-02-02\n2024-02-05\n",
        "2024-02-02 00:00\n2024-02-05 00:00\n",
        "flow,DATE\n1,2024-02-02\n2,2024-02-05\n",
        "x,mean,variance\n2024-02-02,1,1\n2024-02-05,2,1\n",
        xr.Dataset(coords={"time": ("time", [1, 4], {"units": "days since 2024-02-01"})}),
    ],
    ids=lambda _: "",
)
def test_targets_of_a_series(content):
    targets = read_targets(saved(content, "b"), read(SERIES), Selection())
    assert targets.places.tolist() == [[DAY + 1], [DAY + 4]]


def test_targets_of_a_transect():
    data = read("distance (km),v\n0.2,1\n1.9,2\n")
    for text in ("distance (m)\n500\n1500\n", "0.5\n1.5\n", "x\n0,5\n1,5\n"):
        assert read_targets(saved(text, "b"), data, Selection()).places.tolist() == [[0.5], [1.5]]
    assert grid_targets(data, (1.0,)).places.tolist() == [[0], [1], [2]]
    with pytest.raises(InputError, match="one step"):
        grid_targets(data, (1.0, 2.0))
    for text, message in (("a,b\n1,2\n", "call that column distance"), ("x\n2024-02-01\n", "holds dates")):
        with pytest.raises(InputError, match=message):
            read_targets(saved(text, "b"), data, Selection())


def test_a_test_file_is_matched_by_the_datas_names():
    for data, test in (("a,b,v\n1,2,3\n", "b,a,v,w\n5,4,6,0\n"), ("a,v\n1,3\n", "v,a\n6,4\n")):
        points, held_out = read_split(saved(data), Selection(), Holdout(test=saved(test, "b")))
        assert points.columns()[held_out].tolist() in ([[4, 5, 6]], [[4, 6]])
    with pytest.raises(InputError, match="it has 2 coordinates, and the data have 1"):
        read_split(saved("a,v\n1,3\n"), Selection(), Holdout(test=saved("x,y,v\n1,2,3\n", "b")))
