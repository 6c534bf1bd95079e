"""What stands above a table's data: titles, a row count and the header."""

import re
from collections import Counter
from collections.abc import Collection

from mixfield.data.cells import NUMBER, Row
from mixfield.data.names import bare
from mixfield.errors import InputError

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none"})
_FAILED_NUMBER = re.compile(r"[-+]?inf(inity)?|#[A-Z/0]+[!?]", re.IGNORECASE)


def find_header(rows: list[Row], known: Collection[str]) -> tuple[Row | None, int]:
    """The header, if there is one, and the position of the first row of data. `known` names coordinates."""
    width = usual_width(rows)
    pair = min(2, usual_width([Row(row.line, list(filter(None, row.cells))) for row in rows]))
    start = next((at for at, row in enumerate(rows) if row.numbers >= pair), len(rows))
    heads = [_uncommented(row) for row in rows[: start + 1]]
    # A header may hold numbers, as in `x,y,2019,2020`.
    for at in reversed(range(len(heads))):
        if len({bare(cell) for cell in heads[at].cells} & set(known)) >= 2:
            return heads[at], at + 1 + any(_is_units(row, heads[at], known) for row in rows[at + 1 : at + 2])
    if start == len(rows):
        raise InputError("no rows of numbers were found: give a table with coordinates, or a NetCDF file")
    # A first row with gaps is still data, and must keep its place among values matched by position.
    while start and _is_data(rows[start - 1], width):
        start -= 1
    if start:
        last = heads[start - 1]
        filled = sum(map(bool, last.cells))
        if any(bare(cell) in known for cell in last.cells) or (
            pair <= filled and width in (filled, len(last.cells))
        ):
            return last, start
    return None, start


def usual_width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def check_row_count(above: list[Row], count: int) -> None:
    for row in filter(_is_count, above):
        if int(row.cells[0]) != count:
            raise InputError(
                f"line {row.line} announces {row.cells[0]} rows, but {count} follow: fetch the whole file, "
                "or remove that line if it is not a row count"
            )


def _is_data(row: Row, width: int) -> bool:
    words = [cell for cell in row.cells if cell.casefold() not in MISSING]
    numeric = not words or NUMBER.fullmatch(words[0]) or _FAILED_NUMBER.fullmatch(words[0])
    # A whole number may be a column's name, as a year is.
    fractions = any(NUMBER.fullmatch(word) and not word.isdecimal() for word in words)
    return len(row.cells) == width and bool(numeric or fractions) and not _is_count(row)


def _is_units(row: Row, header: Row, known: Collection[str]) -> bool:
    """Words such as `degrees_east` under the coordinates, and no number anywhere."""
    under = [cell for name, cell in zip(header.cells, row.cells, strict=False) if bare(name) in known]
    words = all(cell.casefold() not in MISSING and not re.search("[0-9]", cell) for cell in under)
    return words and not row.numbers


def _is_count(row: Row) -> bool:
    return row.cells[0].isdecimal() and not any(row.cells[1:])


def _uncommented(row: Row) -> Row:
    """NumPy and gnuplot put `#` before a header."""
    first, *rest = row.cells
    return Row(row.line, rest if first == "#" and rest else [first.removeprefix("#").strip(), *rest])
