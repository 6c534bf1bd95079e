"""Tables as R, pandas, MATLAB, NumPy, Excel, GSLIB and GIS programs save them."""

import io

import numpy as np
import pandas as pd
import pytest

from mixfield.data.reader import read_observations
from mixfield.data.selection import Selection
from mixfield.errors import InputError

POINTS = [[0.5, 1.25, -3.5], [2.25, 0.75, 4.5], [1.5, 3.5, 0.125], [4.75, 2.5, 6.25]]
FRAME = pd.DataFrame(POINTS, columns=["lon", "lat", "rain"])
SWAPPED = FRAME[["rain", "lat", "lon"]]


def rows(form="{x},{y},{v}"):
    """The points, one a line. `i` counts from 0 and `n` from 1."""
    lines = (form.format(x=x, y=y, v=v, i=i, n=i + 1) for i, (x, y, v) in enumerate(POINTS))
    return "".join(line + "\n" for line in lines)


def savetxt(numbers, **options):
    np.savetxt(text := io.StringIO(), numbers, **options)
    return text.getvalue()


BODY, SPACED, BACKWARDS = rows(), rows("{x} {y} {v}"), rows("{v},{y},{x}")
CLEAN = "lon,lat,rain\n" + BODY


@pytest.fixture
def read(tmp_path):
    def saved_and_read(content, values=None, **choices):
        path = tmp_path / "table"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if values is not None:
            choices["values"] = tmp_path / "values"
            choices["values"].write_text(values)
        return read_observations(path, Selection(**choices))

    return saved_and_read


def warnings_of(points):
    return [note for note in points.notes if note.startswith("warning: ")]


SAVED = {
    "R write.table": '"rain" "lat" "lon"\n' + rows('"{n}" {v} {y} {x}'),
    "R write.table, unquoted": "rain\tlat\tlon\n" + rows("{n}\t{v}\t{y}\t{x}"),
    "R write.table, named rows": '"rain" "lat" "lon"\n' + rows('"site {n}" {v} {y} {x}'),
    "R write.table with a text column": '"id" "lat" "lon" "rain"\n' + rows('"{n}7" "a" {y} {x} {v}'),
    "R write.csv": '"","rain","lat","lon"\n' + rows('"{n}",{v},{y},{x}'),
    "R write.csv, twice": '"","X","x","y","rain"\n' + rows('"{n}",{n},{x},{y},{v}'),
    "R write.csv2": '"";"rain";"lat";"lon"\n' + rows('"{n}";{v};{y};{x}').replace(".", ","),
    "R sp": '"","rain","coords.x1","coords.x2","optional"\n' + rows('"{n}",{v},{x},{y},TRUE'),
    "readr": "...1,lon,lat,rain\n" + rows("{n},{x},{y},{v}"),
    "all quoted": '"lon","lat","rain"\n' + rows('"{x}","{y}","{v}"'),
    "pandas to_csv": SWAPPED.to_csv(),
    "pandas to_csv, twice": pd.read_csv(io.StringIO(SWAPPED.to_csv())).to_csv(),
    "pandas to_csv, no names": pd.DataFrame(POINTS).to_csv(),
    "pandas to_string": SWAPPED.to_string(),
    "pandas to_string, no names": pd.DataFrame(POINTS).to_string(),
    "pandas to_string, named index": SWAPPED.rename_axis("id").to_string(),
    "pandas to_string, no index": SWAPPED.to_string(index=False),
    "NumPy": savetxt(POINTS),
    "NumPy, header": savetxt(SWAPPED, header="Survey of 3 May 2020\nrain lat lon", footer="4 5 6"),
    "NumPy, commas in the header only": savetxt(SWAPPED, header="rain,lat,lon"),
    "NumPy, commas in the data only": savetxt(SWAPPED, header="rain lat lon", delimiter=","),
    "NumPy, units in the header": savetxt(SWAPPED, header="Columns: rain (mm), lat (deg), lon (deg)"),
    "MATLAB save -ascii": rows("   {x:.7e}   {y:.7e}  {v: .7e}"),
    "MATLAB save -tabs": rows("   {x:.7e}\t   {y:.7e}\t  {v: .7e}\t"),
    "MATLAB comments": "% run 12 of 40\n% rain lat lon\n" + rows("{v} {y} {x}") + "% end\n",
    "Octave": "# name: A\n# type: matrix\n# rows: 4\n# columns: 3\n" + rows(" {x} {y} {v}") + "\n\n",
    "QGIS": "X,Y,fid,rain\n" + rows('{x},{y},"{n}",{v}'),
    "ogr2ogr WKT": "WKT,rain\n" + rows('"POINT ({x} {y})",{v}'),
    "WKT beside x and y": "WKT,x,y,rain\n" + rows('"POINT (9 9)",{x},{y},{v}'),
    "GeoPandas": ",rain,geometry\n" + rows("{i},{v},POINT Z ({x} {y} 0)"),
    "ArcGIS": "OID_,FID,rain,POINT_X,POINT_Y\n" + rows("-1,{i},{v},{x},{y}"),
    "Excel Unicode Text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big end first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Excel sep": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "Excel for Macintosh": ("lon,lat,Höhe\n" + BODY).replace("\n", "\r").encode("mac_roman"),
    "Shift JIS text": ("x,y,v,name\n" + rows("{x},{y},{v},東京、")).encode("shift_jis"),
    "GSLIB": "Survey 2019 2020\n3\nrain\nYlocation\nXlocation\n" + rows("{v} {y} {x}"),
    "GSLIB with a grid's size": "Survey\n3 2 2 1\nrain 2020\nY\nX\n" + rows("{v}\t{y}\t{x}"),
    "GSLIB with a percentage": "Survey\n3\n% clay\nY\nX\n" + rows("{v} {y} {x}"),
    "Geo-EAS with units": "\n3\nrain    mm\nNorthing  feet\nEasting   feet\n" + rows("{v} {y} {x}"),
    "ERDDAP": "time,latitude,longitude,sst\nUTC,degrees_north,degrees_east,1\n"
    + rows("2020-01-01,{y},{x},{v}"),
    "units of the value only": "lon,lat,rain\n,,mm\n" + BODY,
    "units with digits": "lon,lat,rain\nEPSG:4326,EPSG:4326,1e-3\n" + BODY,
    "units like names": "rain,lat,lon\nmm,N,E\n" + BACKWARDS,
    "units under other spellings": "rain,North,East\nmm,m,m\n" + BACKWARDS,
    "two rows of units": "lon,lat,rain\ndeg,deg,mm\n---,---,---\n" + BODY,
    "units of several words": "lon lat rain\ndeg E deg N kg m-2\n" + SPACED,
    "units in brackets, between spaces": "rain (mm) y (km) x (km)\n" + rows("{v} {y} {x}"),
    "a title with numbers": "Area,0.0,5.0,0.5,4.0\n" + CLEAN,
    "a title as wide as the data": "Origin,0.5,0.5\n10,20,30\n" + CLEAN,
    "a padded title with numbers": "Area,0.0,5.0,0.5,4.0\n" + CLEAN.replace("\n", ",,\n"),
    "a title with numbers, no header": "Rain from 2019 to 2020\n" + SPACED,
    "a comment with numbers, no header": "# size 10 20\n" + SPACED,
    "a title with quotes": '"Wet" years\n"Dry years\n' + CLEAN,
    "a title that names the coordinates": "Rain by lat and lon\nlon lat rain\n" + SPACED,
    "a long preamble": "".join(f"# gauge {n} at {n}.5 m\n" for n in range(1500)) + CLEAN,
    "a header cell of two lines": '"rain\n(mm)",lat,lon\n' + BACKWARDS,
    "comments among the rows": CLEAN.replace("\n2.25", '\n# "moved, 1, 2, 3, 4\n#9,9,9\n2.25') + "# end",
    "labels that start with #": "site,lon,lat,rain\n" + rows("#{n},{x},{y},{v}"),
    "a # line within a cell": "lon,lat,rain,t\n" + rows('{x},{y},{v},"a\n# b"'),
    "# above the rows' numbers": "#,lon,lat,rain\n" + rows("{n},{x},{y},{v}"),
}


@pytest.mark.parametrize("form", SAVED)
def test_each_gives_the_points_without_a_warning(read, form):
    points = read(SAVED[form])
    assert points.columns().tolist() == POINTS
    assert not warnings_of(points)


def test_a_workbook_from_pandas(read):
    SWAPPED.to_excel(book := io.BytesIO())
    assert read(book.getvalue()).columns().tolist() == POINTS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize(("name", "units"), [("Höhe", "m"), ("T", "°C"), ("Zn", "µg/m³"), ("Cost", "€")])
@pytest.mark.parametrize("count", [1, 3000])
def test_names_and_units_keep_their_letters(read, encoding, name, units, count):
    points = read((f"x,y,{name} ({units}),t\n" + "1,2,3,éééééééé\n" * count).encode(encoding), value=name)
    assert points.description.value == {"long_name": name, "units": units}
    assert points.columns().tolist() == [[1, 2, 3]] * count


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ncols 3\nnrows 4\nxllcorner 0\nyllcorner 0\ncellsize 1\n" + SPACED, "ASCII grid"),
        ("NCOLS 2\nNROWS 1\nXLLCENTER 0.5\nYLLCENTER 0.5\nCELLSIZE 1\n1 2\n", "ASCII grid"),
        ("north: 4\nsouth: 0\neast: 3\nwest: 0\nrows: 4\ncols: 3\n" + SPACED, "ASCII grid"),
        ("lon,lat,rain\n1,1,mm\n" + BODY, "line 2 has 'mm'"),
        ("lon,lat,rain\n5.5E,6.5N,1\n" + BODY, "line 2 has '5.5E'"),
        ("lon,lat,rain\nwest,north,7.5\n" + BODY, "line 2 has 'west'"),
        ("lon,lat,rain\n1.5,2.5\n" + BODY, "line 2 has 2 cells"),
        ("1.5,2.5\n" + BODY, "line 1 has 2 cells"),
        ("lon,lat,rain\n1,2,3\n" + CLEAN, "line 3 has 'lon'"),
        ("1,2,3\na,b,c\n" + BODY, "line 2 has 'a'"),
        (BODY + CLEAN, "line 5 has 'lon'"),
        ("x,y,v\n180,330,1.5,7\n170,340,2.5,8\n", "line 2 has 4 cells"),
        ("x,y,v\n" + rows('"{x}","{y}","{v}","1"'), "line 2 has 4 cells"),
        ("1.5," * 2000 + "2.5", "one line of 2001 cells"),
        ("lon,lat,rain,flag\n" + BODY, "line 2 has 3 cells"),
        ("Survey\n3\nx\ny\nrain\n" + SPACED + "1 2", "line 10 has 2 cells"),
        ("WKT,v\nPOINT (1 2),3\nPOINT (1 3),3\nCURVE (1 2),4\n", "line 4 .* not a point"),
        (CLEAN + BODY * 9000 + "1,2,3\0005\n", "NUL bytes"),
    ],
    ids=lambda text: text[:30],
)
def test_what_could_be_misread_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (pd.DataFrame(POINTS).to_csv(index=False), "taken as the header"),
        (FRAME.set_axis([3, 5, 8, 9]).to_string(), "one name short"),
        ("# sorted by latitude\n" + BODY, "line 1 mentions a coordinate"),
        ("site,x,y,v\n" + rows("S{n},{x},{y},{v}").replace("S2", "#S2"), "line 3 starts like a comment"),
    ],
)
def test_a_doubtful_line_gets_a_warning(read, content, warning):
    points = read(content)
    assert points.columns().tolist() == POINTS
    [note] = warnings_of(points)
    assert warning in note


@pytest.mark.parametrize("name", ["% clay", "clay"])
def test_a_first_name_may_start_with_a_percent_sign(read, name):
    points = read("% clay,y,x\n" + BACKWARDS, value=name)
    assert points.columns().tolist() == POINTS
    assert points.description.value == {"long_name": "% clay"}


def test_a_first_row_of_0_1_2_among_whole_numbers_is_data(read):
    assert read("0,1,2\n1,1,5\n").columns().tolist() == [[0, 1, 2], [1, 1, 5]]


def test_comments_are_noted_and_rows_keep_their_lines(read):
    points = read("x,y,v\n1,2,3\n# moved\n#N/A,5,6\n7,8,9\n% end\n")
    assert points.rows.tolist() == [2, 5]
    assert "skipped the comment on line 3, 6" in points.notes
    assert "dropped 1 point with a missing coordinate (row 4)" in points.notes


@pytest.mark.parametrize(("yes", "no"), [("TRUE", "FALSE"), ("True", "False"), ("T", "F"), ("yes", "no")])
@pytest.mark.parametrize("last", ["NA", "0", None])
def test_true_and_false_serve_as_mask_and_covariate(read, yes, no, last):
    table = f"x,y,v,land\n1,2,3,{yes}\n4,5,6,{no}\n7,8,9,{yes}\n0,0,0,{last or no}\n"
    assert read(table, mask="land").columns().tolist() == [[1, 2, 3], [7, 8, 9]]
    assert read(table, covariates=("land",)).covariates.ravel().tolist() == [1, 0, 1] + [0] * (last != "NA")


def test_other_words_in_a_mask_are_refused(read):
    with pytest.raises(InputError, match="line 3 has 'Maybe'"):
        read("x,y,v,land\n1,2,3,TRUE\n4,5,6,Maybe\n", mask="land")


VALUES = {
    "R write.csv": '"","x"\n' + rows('"{n}",{v}'),
    "R write.table": '"x"\n' + rows('"{n}" {v}'),
    "R write.csv2": '"";"x"\n' + rows('"{n}";{v}').replace(".", ","),
    "decimal commas": '"rain"\n' + rows("{v}").replace(".", ","),
    "pandas Series": FRAME["rain"].rename(None).to_csv(),
    "labelled": "site,rain\n" + rows("S{n},{v}"),
    "GSLIB": "Realization\n1\nvalue\n" + rows("{v}"),
    "units and a comment": "rain\nmm\n" + rows("{v}") + "# end\n",
    "with its coordinates": SWAPPED.to_csv(),
}


@pytest.mark.parametrize("form", VALUES)
def test_values_files(read, form):
    points = read("lon,lat\n" + rows("{x},{y}"), VALUES[form])
    assert points.columns().tolist() == POINTS
    assert not warnings_of(points)


def test_values_in_another_order_than_their_locations_get_a_warning(read):
    [note] = warnings_of(read("lon,lat\n" + rows("{x},{y}"), FRAME[::-1].to_csv(index=False)))
    assert "column lon, lat is not the same in values" in note
