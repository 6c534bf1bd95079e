"""What stands above a table's data.

The header is the line that best names the columns, among those above the first row of data. Whatever is
above the header is a title. Whatever is below it is data, but for units and comments.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from mixfield.data.names import bare, listing
from mixfield.data.tabular.axes import Certainty, axis_of, certainty, named_planes
from mixfield.data.tabular.cells import NUMBER, SEPARATORS, TextRow, split
from mixfield.data.tabular.row_names import are_row_names, row_names_note, with_row_names
from mixfield.data.tabular.row_shape import Shape, is_marked, is_word, shape_of
from mixfield.errors import InputError

_LENGTH_OR_ANGLE = re.compile(
    r"[(\[].*|(decimal.)?deg(rees?)?([ _.]?[en].*)?|°.*|k?m|met(er|re)s|ft|feet", re.I
)
_POWER_OF_TEN = re.compile(r"(10*|0[.,]0*1|1[.,]0*)([eE][-+]?[0-9]+)?")
_LONGEST_NAME = 2000
# The first lines of an ESRI, GRASS or Surfer grid.
_RASTER = re.compile(r"^xll(corner|center)\s|^west:.*\nrows:|\ADSAA$", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Layout:
    """`above` has the rows that are skipped, and `body` the first rows of data."""

    names: list[str]
    above: list[TextRow]
    body: list[TextRow]
    shape: Shape
    remarks: tuple[str, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        skipped = f"skipped line {listing([row.line for row in self.above], 5)}, above the data"
        return (skipped, *self.remarks) if self.above else self.remarks

    def check_row_count(self, count: int) -> None:
        for row in filter(_is_count, self.above):
            if int(row.cells[0]) != count:
                raise InputError(
                    f"line {row.line} announces {row.cells[0]} rows, but {count} follow: fetch the whole "
                    "file, or remove that line if it is not a row count"
                )


class _Header(NamedTuple):
    """A row that could be the header. Of several, the greatest is taken, by these fields in turn."""

    spans: bool
    recognised: int
    not_units: bool
    not_comment: bool
    position: int
    names: list[str]


def find_layout(rows: list[TextRow], separator: str, expected: Collection[str]) -> Layout:
    """`rows` are the file's first, and `expected` has the names that the user has given for its columns."""
    if not rows:
        raise InputError("the file is empty: give a table or a NetCDF file that holds data")
    if _RASTER.search("\n".join(row.text for row in rows[:6])):
        raise InputError(
            "the file is an ASCII grid, not a table of points: convert it to NetCDF, or to rows of x, y "
            "and value, as GDAL's gdal_translate does"
        )
    # pandas needs a time that grows as the square of the number of columns.
    if len(rows) == 1 and len(rows[0].cells) > 1000:
        raise InputError(
            f"the file is one line of {len(rows[0].cells)} cells: give a table with a row for each point"
        )
    shape = shape_of(rows)
    if layout := _geo_eas(rows, shape) or _numbered(rows, shape):
        return layout
    header = _best_header(rows, shape, separator, {bare(name) for name in expected if not name.isdigit()})
    remarks: tuple[str, ...] = ()
    if header:
        names = header.names
        below = range(header.position + 1, len(rows))
        start = next((at for at in below if not _is_remark(rows[at], names, shape)), len(rows))
        above = rows[: header.position] + rows[header.position + 1 : start]
    else:
        start = next((at for at, row in enumerate(rows) if _may_be_data(row, shape)), len(rows))
        names, above = [""] * shape.width, rows[:start]
        remarks = _unused_names(above)
    if not (body := [row for row in rows[start:] if not shape.is_comment(row)]):
        raise InputError("the table has a header but no rows: give a file that holds data")
    # Spreadsheets save columns that were once used, and some programs end each line with a separator.
    filled = max(row.filled_width for row in body)
    while len(names) > filled and not names[-1]:
        names = names[:-1]
    if header and len(names) + 1 == shape.filled_width and with_row_names(body, len(names)):
        names, remarks = ["", *names], (row_names_note(body),)
    return Layout(names if header else _numbers_as_names(len(names)), above, body, shape, remarks)


def _best_header(rows: list[TextRow], shape: Shape, separator: str, expected: set[str]) -> _Header | None:
    headers: list[_Header] = []
    like_data = 0
    for position, row in enumerate(rows):
        if shape.fits(row) and not shape.is_comment(row):
            # A line or two of a title may look like data, but only above a header that is recognised.
            like_data += 1
            if like_data > 2 or any(header.spans and header.recognised for header in headers):
                break
            continue
        readings = (
            _as_header(rows, position, names, shape, expected) for names in _readings(row, shape, separator)
        )
        # Only the first reading splits the line as the data are split, so the others must prove themselves.
        own, *others = readings
        proven = [header for header in others if header and header.spans and header.recognised]
        header = (
            own if own and own.recognised and (own.spans or separator != " ") else next(iter(proven), own)
        )
        if header and (header.recognised or not like_data):
            headers.append(header)
    return max(headers, default=None)


def _as_header(
    rows: list[TextRow], at: int, names: list[str], shape: Shape, expected: set[str]
) -> _Header | None:
    """TextRow `at` as the header with these names, if it could be that."""
    if any(len(name) > _LONGEST_NAME for name in names):
        return None
    row, plain = rows[at]._replace(cells=names), not is_marked(rows[at])
    recognised = _recognised(names, expected) if shape.words(row) else 0
    spans = shape.spans(row)
    if len(names) + 1 == shape.filled_width and (labelled := with_row_names(rows[at + 1 :], len(names))):
        # Two plain words above three columns are more likely a title.
        surely = are_row_names(labelled) and (len(names) != 2 or '"' in row.text)
        spans = bool(recognised) or surely
    if recognised:
        # One with too few or too many names is still the header, so that the user is told of it.
        possible = spans or (plain and not row.numbers and bool(named_planes(names)))
    else:
        below = next((each for each in rows[at + 1 :] if not (plain and is_marked(each))), row)
        possible = spans and (plain or not row.numbers) and _heads(row, below, shape)
    return _Header(spans, recognised, not _are_units(names), plain, at, names) if possible else None


def _heads(row: TextRow, below: TextRow, shape: Shape) -> bool:
    """Unknown names differ from a title in that they fill the columns, right above the data or its units."""
    filled = all(
        name for at, name in enumerate(row.cells[: shape.filled_width]) if at and at in shape.numeric
    )
    close = _may_be_data(below, shape) or (shape.spans(below) and _is_remark(below, row.cells, shape))
    return any(row.cells) and filled and close and not _may_be_data(row, shape)


def _readings(row: TextRow, shape: Shape, separator: str) -> list[list[str]]:
    """The names that a row would give: separated as the data are, and then in every other way.

    A header that was typed, as for NumPy's `savetxt`, need not match its data, and may follow `Columns:`.
    """
    own = [cell.rstrip(",;") for cell in row.cells]
    if is_marked(row):
        name = own[0].lstrip("#%").strip()
        # The percent sign in `% clay` is part of the name.
        own[0] = own[0] if own[0].startswith("%") and name and not axis_of(name) else name
        # A mark that stands alone is no name, unless it is the `#` above the numbers of the rows.
        if not own[0] and (separator == " " or len(own) > shape.width):
            own = own[1:]
    text = re.sub(r"^[#%\s]*([\w ]+:\s)?", "", row.text)
    # Between spaces, `rain (mm)` is one name.
    words = re.findall(r"[^\s,;(\[]+(?:\s*[(\[][^)\]]{0,40}[)\]])?", text)
    return [own, *(split(text, other) for other in SEPARATORS[1:] if other in text), words]


def _recognised(names: list[str], expected: set[str]) -> int:
    """Above zero if these are the names of both coordinates, or any that the user has given."""
    planes = [] if _are_units(names) else named_planes(names)
    return (certainty(planes[0]) if planes else 0) + Certainty.USUAL * len(expected & set(map(bare, names)))


def _are_units(cells: list[str]) -> bool:
    """Whether two cells are the same, or are units of coordinates, in a row that does not name x and y."""
    usual = any(certainty(plane) == Certainty.USUAL for plane in named_planes(cells))
    filled = list(filter(None, cells))
    repeated = len(set(filled)) < len(filled) and not named_planes(cells)
    return repeated or (not usual and sum(bool(_LENGTH_OR_ANGLE.fullmatch(cell)) for cell in cells) >= 2)


def _is_remark(row: TextRow, names: list[str], shape: Shape) -> bool:
    """Whether a row below the header is a comment, or gives units, which may be `1` or `1e-3`."""
    if shape.is_comment(row):
        return True
    numbers = list(filter(NUMBER.fullmatch, row.cells))
    coordinates = {axis.name for plane in named_planes(names) for axis in plane}
    under = (cell for name, cell in zip(names, row.cells, strict=False) if name in coordinates)
    placed = any(re.match(r"[-+.]?[0-9]", cell) for cell in under)
    return shape.words(row) > bool(numbers) and not placed and all(map(_POWER_OF_TEN.fullmatch, numbers))


def _may_be_data(row: TextRow, shape: Shape) -> bool:
    """Where no header says otherwise, a row with gaps or mistakes is data, so that it is never lost."""
    if shape.is_comment(row) or (_is_count(row) and shape.filled_width > 1):
        return False
    if not shape.spans(row):
        return row.numbers >= shape.fewest_numbers and not shape.words(row)
    # One whole number may be a column's name, as a year is.
    fractions = any(NUMBER.fullmatch(cell) and not cell.isdecimal() for cell in row.cells)
    first = next(filter(None, row.cells))
    return fractions or row.numbers >= shape.fewest_numbers or not is_word(first)


def _unused_names(titles: list[TextRow]) -> tuple[str, ...]:
    """A warning if a title names a coordinate, for a table that has no header."""
    words = {row.line: map(axis_of, re.findall(r"\w{3,}|\b[xyXY]\b", row.text)) for row in titles}
    naming = [line for line, axes in words.items() if any(a and a.certainty == Certainty.USUAL for a in axes)]
    warning = (
        f"warning: line {listing(naming, 5)} mentions a coordinate, but has not one name for each column, "
        "so it was not used as a header: check the order of the columns"
    )
    return (warning,) if naming else ()


def _is_count(row: TextRow) -> bool:
    return row.filled_width == 1 and row.cells[0].isdecimal() and len(row.cells[0]) < 20


def _numbers_as_names(count: int) -> list[str]:
    return [str(number + 1) for number in range(count)]


def _geo_eas(rows: list[TextRow], shape: Shape) -> Layout | None:
    """GSLIB's format: a title, the number of columns, and then one line for the name of each."""
    for at, row in enumerate(rows[:2]):
        named, body = rows[at + 1 : at + 1 + shape.width], rows[at + 1 + shape.width :]
        counted = re.split(r"[\s,]", row.text)[0] == str(shape.width)
        words = not any(_may_be_data(each, shape) or each.text.startswith("#") for each in named)
        if counted and words and body and _may_be_data(body[0], shape):
            # Units may follow a name, after a tab or several spaces.
            names = [re.sub(r"(?:\t|\s\s)\s*[(\[]?(.*?)[)\]]?$", r" (\1)", each.text) for each in named]
            body = [each for each in body if not shape.is_comment(each)]
            return Layout(names, [], body, shape, ("read as a GSLIB (Geo-EAS) file",))
    return None


def _numbered(rows: list[TextRow], shape: Shape) -> Layout | None:
    """pandas heads columns that have no names with 0, 1, 2 and so on, which could also be a row of data."""
    first, body = rows[0], [row for row in rows[1:] if not shape.is_comment(row)]
    numbers = first.cells[not first.cells[0] :]
    if not body or numbers != [str(number) for number in range(len(numbers))]:
        return None
    index = len(numbers) + 1 == shape.width and are_row_names(body)
    if index:
        return Layout(["", *_numbers_as_names(len(numbers))], [first], body, shape)
    if first.cells != numbers or len(numbers) != shape.width:
        return None
    # pandas writes every floating-point number with a point or an exponent.
    whole = [{at for at, cell in enumerate(row.cells) if cell.lstrip("-").isdecimal()} for row in body]
    header = len(set().union(*whole)) < shape.width
    warning = (
        f"warning: line {first.line} is {first.text[:40]!r}, which could be a row of data or the header that "
        f"pandas gives columns with no names. It was taken as {'the header' if header else 'data'}: "
        "give the columns names to settle it"
    )
    return Layout(_numbers_as_names(shape.width), [], body if header else [first, *body], shape, (warning,))
