"""A table gives the same points however it was saved, or a message."""

import numpy as np
import openpyxl
import pytest

from mixfield.data.reader import read_observations
from mixfield.data.selection import Selection
from mixfield.data.targets import read_targets
from mixfield.errors import InputError

POINTS = [[0.5, 1.25, -3.0], [2.0, 0.75, 4.5], [1.5, 3.0, 0.001]]
BODY = "0.5,1.25,-3\n2,0.75,4.5\n1.5,3,1e-3\n"
CLEAN = "x,y,value\n" + BODY


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "no header": BODY,
    "other names": "east,north,rain\n" + BODY,
    "z is the value": "x,y,z\n" + BODY,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "capitals and units": "Longitude (deg E),LAT,Rain\n" + BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", "   "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": BODY.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'x,y,v\n"0,5","1,25",-3\n2,"0,75","4,5"\n"1,5",3,"0,001"\n',
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Rain, 2019 to 2020\n\n" + CLEAN,
    "padded title, no header": "Rain,,\n" + BODY,
    "row count": "3\n" + BODY.replace(",", " "),
    "commented header": "# y x v\n1.25 0.5 -3\n0.75 2 4.5\n3 1.5 1e-3\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "a long blank row": CLEAN + ",,,,,,\n",
    "a row of units": "lon,lat,v\ndegrees_east,degrees_north,m s-1\n" + BODY,
    "empty column": BODY.replace(",", ",,"),
    "index and text": ',v,name,y,x\n0,-3,"a, ""b""\nc",1.25,0.5\n1,4.5,d 1 2 3 4,0.75,2\n2,1D-3,,3,1.5\n',
    "Latin-1 text": "x,y,v,name\n0.5,1.25,-3,São\n2,0.75,4.5,b\n1.5,3,1e-3,c".encode("latin-1"),
    "a year for a name": "x,y,2020\n" + BODY,
    "tabs among spaces": BODY.replace(",", " \t"),
    "indented, with quoted text": ' x y v t\n 0.5 1.25 -3 "a b"\n \n 2 0.75 4.5 c \n 1.5 3 1e-3 ""\n',
    "a quote in the title": 'Rain in the 5" gauge\n' + CLEAN,
    "typeset minus": CLEAN.replace("-", "\u2212"),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_every_form_gives_the_clean_points(saved, form):
    assert read_observations(saved(SAME_AS_CLEAN[form]), Selection()).columns().tolist() == POINTS


@pytest.mark.parametrize(
    ("content", "choices", "message"),
    [
        ("", {}, "empty"),
        ("x,y,value\n", {}, "no rows"),
        ("Dear reader,\nhello\n", {}, "no rows of numbers"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", {}, "not text, xlsx or NetCDF"),
        (b"PK\x03\x04\x14\0", {}, "not a whole xlsx"),
        (CLEAN + "4,5", {}, "line 5 has 2 cells"),
        (CLEAN + "4,5,6,7\n", {}, "line 5 has 4 cells"),
        ("lat lon\n" + BODY.replace(",", " "), {}, "line 2 has 3 cells"),
        ('x,y,v,t\n1,2,3,"a\n4,5,6,b\n', {}, "line 2 .* quotes"),
        ("4\n" + BODY, {}, "announces 4 rows, but 3 follow"),
        (CLEAN + "4,5,inf\n", {}, "row 5 has an infinite"),
        (CLEAN + "4,5,1e999\n", {}, "row 5 has an infinite"),
        ("0.1,oops,oops\n" + BODY, {}, "line 1 has 'oops'"),
        ("x;y;v\n1;2;1,234\n3;4;5\n", {}, "decimals or thousands"),
        ("x;y;v\n1.234;2;1,5\n3;4;5\n", {}, "one decimal mark"),
        ("x;y;v\n178.000;2;1,5\n179.000;4;5\n", {}, "one decimal mark"),
        pytest.param(CLEAN + BODY * 99 + "4,5\n" + BODY, {}, "line 302 has 2 cells", id="short, far down"),
        pytest.param(CLEAN + BODY * 99 + "4,5,6,7\n", {}, "line 302 has 4 cells", id="long, far down"),
        pytest.param(CLEAN + BODY * 99 + "\0" * 50, {}, "NUL bytes", id="zeros after a crash"),
        ('x,y,v,t\n1,2,3,"a\nb"\n\n4,5,six,c\n', {}, "line 5 has 'six'"),
        ("x,y,v\n1,2,True\n3,4,False\n", {}, "line 2 has 'True'"),
        (CLEAN, {"log": True}, "row 2 has a value that is not above zero"),
        ("x;y;value;h\n181.072;333.611;1.022;7,9\n181.025;333.558;640;6,5\n", {}, "could mark thousands"),
        ("#REF!,#REF!,3\n" + BODY, {}, "line 1 has '#REF!'"),
        ("about 1,?,0.5\n" + BODY, {}, "line 1 has 'about 1'"),
        pytest.param("1;2;0,5\n" * 300 + "1.000;2;3\n", {}, "one decimal mark", id="a point, far down"),
        ("n,x,y,v\na,1,2,3\nb,4,5,6\nTotal,5,7,9\n", {}, "line 4 is labelled 'Total'"),
        ("x,y,a,b\n1,2,3,4\n", {}, "a, b: choose with --value"),
        ("x,y,lon,lat,v\n1,2,3,4,5\n", {}, "--x and --y"),
        ("lat,east,v\n" + BODY, {}, "--x and --y"),
        ("1,2,3,4\n5,6,7,8\n", {}, "--x and --y"),
        ("x,y,v,v\n1,2,3,4\n", {"value": "v"}, "2 columns are called 'v'"),
        ("x,y\n1,2\n", {}, "--values"),
        ("x,y,v\n1,2,\n3,4,NA\n", {}, "no point is left"),
        (CLEAN, {"value": "rain"}, "no column 'rain' for --value: the columns are x, y, value"),
        (CLEAN, {"value": "x"}, "both a coordinate and the value"),
        (CLEAN, {"x": "x", "y": "x"}, "a different one for each"),
        (CLEAN, {"select": {"time": 0}}, "this is a table"),
        (CLEAN, {"subset": 4}, "4 points cannot be drawn from 3"),
        (CLEAN, {"bbox": (5, 6, 0, 1)}, "outside the bounding box"),
        (CLEAN, {"bbox": (2, 1, 0, 9)}, "XMAX below XMIN"),
    ],
)
def test_bad_tables_get_a_message(saved, content, choices, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        read_observations(saved(content), Selection(**choices))


def test_a_workbook_that_is_cut_short_is_refused(saved, tmp_path):
    openpyxl.Workbook().save(tmp_path / "whole.xlsx")
    with pytest.raises(InputError, match="not a whole xlsx"):
        read_observations(saved((tmp_path / "whole.xlsx").read_bytes()[:-100]), Selection())


def test_a_path_that_is_no_file_gets_a_message(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_observations(tmp_path / "absent.csv", Selection())
    with pytest.raises(InputError, match="not an ordinary file"):
        read_observations(tmp_path, Selection())


def test_a_workbook_is_read_unless_two_sheets_hold_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for title in ("first", "second"):
        sheet = book.create_sheet(title)
        for row in [["Rain"], [], ["X", "Y", "mm"], *POINTS]:
            sheet.append(row)
        book.save(tmp_path / f"{title}.xlsx")
    points = read_observations(tmp_path / "first.xlsx", Selection())
    assert points.columns().tolist() == POINTS
    assert points.rows.tolist() == [4, 5, 6]
    with pytest.raises(InputError, match="sheets first, second"):
        read_observations(tmp_path / "second.xlsx", Selection())


def test_missing_rows_are_dropped_and_counted_and_the_rest_keep_their_lines(saved):
    points = read_observations(saved("x,y,v,t\n1,2,NA,a\n\n3,4,5,\n,6,7,c\n8,9,-9999,d\n"), Selection())
    assert points.rows.tolist() == [4, 6]
    assert "dropped 1 point with a missing value (row 2)" in points.notes
    assert "dropped 1 point with a missing coordinate (row 5)" in points.notes
    assert any("-9999, taken as a number" in note for note in points.notes)
    assert points.notes[-1] == "used 2 of 4 points"


def test_a_values_file_is_matched_by_position_gaps_included(saved):
    locations = saved("NA,1\n2,3\n4,5\n6,7\n")
    points = read_observations(locations, Selection(values=saved("10\n20\nNaN\n40\n", "values")))
    assert points.columns().tolist() == [[2, 3, 20], [6, 7, 40]]
    ended = read_observations(locations, Selection(values=saved("u,\n10,\n20,\nNaN,\n40,\n", "values")))
    assert ended.columns().tolist() == points.columns().tolist()
    with pytest.raises(InputError, match=r"4 locations, but .* has 3 values"):
        read_observations(locations, Selection(values=saved("10\n20\n\n40\n", "values")))


def test_named_columns_give_speed_height_covariates_and_mask(saved):
    path = saved("u,v,h,land,E,N,elev\n3,4,7,1,0,1,9\n1,1,1,0,1,1,1\n5,12,8,1,2,3,6\n")
    selection = Selection(x="e", y="n", z="h", speed=("U", "V"), covariates=("elev",), mask="land")
    assert read_observations(path, selection).columns().tolist() == [[0, 1, 7, 5, 9], [2, 3, 8, 13, 6]]


def test_repeats_are_averaged_on_the_sphere_in_the_files_order(saved):
    path = saved("lon,lat,v,c\n360,5,1,2\n10,90,2,0\n-20,0,7,7\n0,5,3,4\n50,90,6,1\n")
    points = read_observations(path, Selection(covariates=("c",), average_repeats=True))
    assert points.columns().tolist() == [[0, 5, 2, 3], [10, 90, 4, 0.5], [-20, 0, 7, 7]]
    assert points.rows.tolist() == [2, 3, 4]
    assert "averaged 4 points at 2 repeated locations" in points.notes


@pytest.mark.parametrize("east", [190, -170])
def test_a_box_across_the_date_line_comes_in_one_piece(saved, east):
    path = saved("lon,lat,v\n175,0,1\n-175,0,2\n0,0,3\n175,20,4\n-170,10,5\n")
    points = read_observations(path, Selection(bbox=(170, east, -10, 10)))
    assert points.columns().tolist() == [[175, 0, 1], [185, 0, 2], [190, 10, 5]]


@pytest.mark.parametrize(
    ("given", "joined"),
    [((175, -175, 179), [175, 185, 179]), ((350, 5, 0), [-10, 5, 0]), ((0, 120, 240), [0, 120, 240])],
)
def test_a_region_torn_by_a_meridian_is_joined(saved, given, joined):
    rows = "".join(f"{longitude},0,1\n" for longitude in given)
    assert read_observations(saved("lon,lat,v\n" + rows), Selection()).locations[:, 0].tolist() == joined
    assert tuple(read_observations(saved("x,y,v\n" + rows), Selection()).locations[:, 0]) == given


def test_a_subset_follows_its_seed_and_keeps_rows_together(saved):
    path = saved("".join(f"{line},{-line},{line * 10}\n" for line in range(1, 101)))
    first, again, other = (read_observations(path, Selection(subset=10, seed=seed)) for seed in (1, 1, 2))
    assert first.rows.tolist() == again.rows.tolist() != other.rows.tolist()
    np.testing.assert_array_equal(first.columns(), np.outer(first.rows, [1, -1, 10]))


def test_targets_keep_every_row_in_order(saved):
    def targets(path, x="x", y="y", covariates=()):
        data = read_observations(
            saved(BODY if x.isdigit() else f"{x},{y},v\n{BODY}", "data"), Selection(x=x, y=y)
        )
        return read_targets(path, data, Selection(covariates=covariates)).points

    path = saved("id,y,x,lon,lat,elev\nc,2,1,7,8,5\na,2,1,7,8,6\nb,0,3,9,9,7\n")
    assert targets(path, covariates=("elev",)).columns().tolist() == [[1, 2, 5], [1, 2, 6], [3, 0, 7]]
    assert targets(saved("1,2\n"), "lon", "lat").locations.tolist() == [[1, 2]]
    assert targets(saved("1 2 9\n3 4 9\n"), "2", "1").locations.tolist() == [[2, 1], [4, 3]]
    with pytest.raises(InputError, match="row 3 has a missing"):
        targets(saved("x,y\n1,2\n3,\n"))


@pytest.mark.parametrize(
    "choices",
    [
        {"y": "a"},
        {"value": "a", "speed": ("u", "v")},
        {"bbox": (0, 1, 1, 0)},
        {"subset": 0},
        {"seed": -1},
        {"subset_by": "rows"},
        {"subset_by": "region"},
        {"block_size": 1.0},
    ],
)
def test_impossible_selections_name_their_flag(choices):
    with pytest.raises(InputError, match=f"--{next(iter(choices)).replace('_', '-')}"):
        Selection(**choices)
