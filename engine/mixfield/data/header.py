"""What stands above a table's data.

The header is the line that best names the columns, among those above the first row of data. Whatever is
above the header is a title. Whatever is below it is data, but for units and comments.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from mixfield.data.axes import Certainty, axis_of, certainty, named_planes
from mixfield.data.cells import NUMBER, SEPARATORS, Row, split
from mixfield.data.names import bare, listing
from mixfield.data.row_shape import Shape, is_marked, is_word, shape_of
from mixfield.errors import InputError

_LENGTH_OR_ANGLE = re.compile(
    r"[(\[].*|(decimal.)?deg(rees?)?([ _.]?[en].*)?|°.*|k?m|met(er|re)s|ft|feet", re.I
)
_POWER_OF_TEN = re.compile(r"(10*|0[.,]0*1|1[.,]0*)([eE][-+]?[0-9]+)?")
# The first lines of an ESRI, GRASS or Surfer grid.
_RASTER = re.compile(r"^xll(corner|center)\s|^west:.*\nrows:|\ADSAA$", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Layout:
    """`above` has the rows that are skipped, and `body` the first rows of data."""

    names: list[str]
    above: list[Row]
    body: list[Row]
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


def find_layout(rows: list[Row], separator: str, expected: Collection[str]) -> Layout:
    """`rows` are the file's first, and `expected` has the names that the user has given for its columns."""
    if not rows:
        raise InputError("the file is empty: give a table or a NetCDF file that holds data")
    if _RASTER.search("\n".join(row.text for row in rows[:6])):
        raise InputError(
            "the file is an ASCII grid, not a table of points: convert it to NetCDF, or to rows of x, y "
            "and value, as GDAL's gdal_translate does"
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
    if header and len(names) + 1 == shape.filled_width and _has_row_names(body, len(names)):
        names, remarks = ["", *names], (_row_names_note(body),)
    return Layout(names if header else _numbers_as_names(len(names)), above, body, shape, remarks)


def _best_header(rows: list[Row], shape: Shape, separator: str, expected: set[str]) -> _Header | None:
    headers: list[_Header] = []
    like_data = 0
    for position, row in enumerate(rows):
        if shape.fits(row) and not shape.is_comment(row):
            # A line or two of a title may look like data, but only above a header that is recognised.
            like_data += 1
            if like_data > 2 or any(header.spans and header.recognised for header in headers):
                break
            continue
        for names, own in _readings(row, separator):
            cells = Row(row.line, names, row.text)
            recognised, plain = _recognised(names, expected), not is_marked(row)
            # R and pandas may write no name above the names of the rows.
            short = len(names) + 1 == shape.filled_width and _has_row_names(
                rows[position + 1 :][-50:], len(names)
            )
            spans = shape.spans(cells) or short
            if recognised:
                # One with too few or too many names is still the header, so that the user is told of it.
                possible = spans or (own and plain and not cells.numbers and bool(named_planes(names)))
            else:
                named = all(names[at] for at in shape.numeric if 0 < at < min(len(names), shape.filled_width))
                possible = own and spans and named and not like_data and not _may_be_data(cells, shape)
            if possible:
                headers.append(_Header(spans, recognised, not _are_units(names), plain, position, names))
                if spans:
                    break
    return max(headers, default=None)


def _readings(row: Row, separator: str) -> list[tuple[list[str], bool]]:
    """The names that a row would give, and whether they are separated as the data are.

    A header that was typed, as for NumPy's `savetxt`, often is not. It may also follow `#` or `Columns:`.
    """
    first, *rest = row.cells
    unmarked = first.lstrip("#%").strip() if is_marked(row) else first
    readings = [([name.rstrip(",;") for name in (unmarked, *rest)], True)]
    if first and not unmarked:
        # The mark stands alone: before the names or, as `#`, above the numbers of the rows.
        readings = [([name.rstrip(",;") for name in rest], True), *readings[: separator != " "]]
    text = re.sub(r"^[#%\s]*([\w ]+:\s)?", "", row.text)
    # Between spaces, `rain (mm)` is one name.
    readings.append((re.findall(r"[^\s,;(\[]+(?:\s*[(\[][^)\]]{0,40}[)\]])?", text), False))
    readings += [(split(text, other), False) for other in SEPARATORS[1:] if other in text]
    return [(names, same) for names, same in readings if any(names)]


def _recognised(names: list[str], expected: set[str]) -> int:
    """Above zero if these are the names of both coordinates, or any that the user has given."""
    planes = [] if _are_units(names) else named_planes(names)
    return (certainty(planes[0]) if planes else 0) + Certainty.USUAL * len(expected & set(map(bare, names)))


def _are_units(cells: list[str]) -> bool:
    """Both coordinates have units, and no name of a column is taken for one if `x` and `y` are beside it."""
    usual = any(certainty(plane) == Certainty.USUAL for plane in named_planes(cells))
    return not usual and sum(bool(_LENGTH_OR_ANGLE.fullmatch(cell)) for cell in cells) >= 2


def _is_remark(row: Row, names: list[str], shape: Shape) -> bool:
    """Whether a row below the header is a comment, or gives units, which may be `1` or `1e-3`."""
    if shape.is_comment(row):
        return True
    numbers = list(filter(NUMBER.fullmatch, row.cells))
    coordinates = {axis.name for plane in named_planes(names) for axis in plane}
    under = (cell for name, cell in zip(names, row.cells, strict=False) if name in coordinates)
    placed = any(re.match(r"[-+.]?[0-9]", cell) for cell in under)
    return shape.words(row) > bool(numbers) and not placed and all(map(_POWER_OF_TEN.fullmatch, numbers))


def _may_be_data(row: Row, shape: Shape) -> bool:
    """Where no header says otherwise, a row with gaps or mistakes is data, so that it is never lost."""
    if shape.is_comment(row) or (_is_count(row) and shape.filled_width > 1):
        return False
    if not shape.spans(row):
        return row.numbers >= shape.fewest_numbers and not shape.words(row)
    # One whole number may be a column's name, as a year is.
    fractions = any(NUMBER.fullmatch(cell) and not cell.isdecimal() for cell in row.cells)
    first = next(filter(None, row.cells))
    return fractions or row.numbers >= shape.fewest_numbers or not is_word(first)


def _unused_names(titles: list[Row]) -> tuple[str, ...]:
    """A warning if a title names a coordinate, for a table that has no header."""
    words = {row.line: map(axis_of, re.findall(r"\w{3,}|\b[xyXY]\b", row.text)) for row in titles}
    naming = [line for line, axes in words.items() if any(a and a.certainty == Certainty.USUAL for a in axes)]
    warning = (
        f"warning: line {listing(naming, 5)} mentions a coordinate, but has not one name for each column, "
        "so it was not used as a header: check the order of the columns"
    )
    return (warning,) if naming else ()


def _is_count(row: Row) -> bool:
    return row.filled_width == 1 and row.cells[0].isdecimal() and len(row.cells[0]) < 20


def _numbers_as_names(count: int) -> list[str]:
    return [str(number + 1) for number in range(count)]


def _has_row_names(rows: list[Row], names: int) -> bool:
    """Whether the first cells could be row names: all different, and all words or all whole numbers."""
    body = [row for row in rows if row.numbers and row.filled_width == names + 1 and not is_marked(row)]
    labels = [row.cells[0] for row in body]
    plausible = all(map(is_word, labels)) or all(map(str.isdecimal, labels))
    # With one name above them, `50,1` and `48,3` are more likely numbers with decimal commas.
    return (
        bool(body) and len(set(labels)) == len(labels) and plausible and (names > 1 or _are_row_names(body))
    )


def _are_row_names(body: list[Row]) -> bool:
    """R quotes its row names, and both R and pandas count the rows unless some were removed."""
    labels = [row.cells[0] for row in body]
    first = int(labels[0]) if labels[0].isdecimal() and len(labels[0]) < 20 else 0
    counted = len(labels) > 1 and labels == [str(first + at) for at in range(len(labels))]
    return counted or all(row.text.startswith('"') for row in body)


def _row_names_note(body: list[Row]) -> str:
    note = "the header is one name short, so the first column was taken as the names of the rows"
    return note if _are_row_names(body) else f"warning: {note}: if it is not, give every column a name"


def _geo_eas(rows: list[Row], shape: Shape) -> Layout | None:
    """GSLIB's format: a title, the number of columns, and then one line for the name of each."""
    for at, row in enumerate(rows[:2]):
        named, body = rows[at + 1 : at + 1 + shape.width], rows[at + 1 + shape.width :]
        counted = re.split(r"[\s,]", row.text)[0] == str(shape.width)
        words = all(is_word(each.cells[0]) and not is_marked(each) and not shape.fits(each) for each in named)
        if counted and words and body and _may_be_data(body[0], shape):
            # Units may follow a name, after a tab or several spaces.
            names = [re.sub(r"(?:\t|\s\s)\s*[(\[]?(.*?)[)\]]?$", r" (\1)", each.text) for each in named]
            body = [each for each in body if not shape.is_comment(each)]
            return Layout(names, [], body, shape, ("read as a GSLIB (Geo-EAS) file",))
    return None


def _numbered(rows: list[Row], shape: Shape) -> Layout | None:
    """pandas heads columns that have no names with 0, 1, 2 and so on, which could also be a row of data."""
    first, body = rows[0], [row for row in rows[1:] if not shape.is_comment(row)]
    numbers = first.cells[not first.cells[0] :]
    if not body or numbers != [str(number) for number in range(len(numbers))]:
        return None
    index = len(numbers) + 1 == shape.width and _has_row_names(body, len(numbers)) and _are_row_names(body)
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
