"""Rows of cells become named columns of numbers."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mixfield.arrays import Floats
from mixfield.data.cells import NUMBER, SAMPLE_ROWS, Row, read_rows
from mixfield.data.names import X_NAMES, Y_NAMES, bare, find, listing
from mixfield.errors import InputError

_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none"})
_MAYBE_THOUSANDS = re.compile(r"[-+\u2212]?[1-9][0-9]{0,2},[0-9]{3}")
_SUMMARY = re.compile(r"(grand )?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)
_TO_PYTHON = str.maketrans(",dD\u2212", ".ee-")


@dataclass(frozen=True)
class Table:
    """Every row has one cell for each name. Columns with no header are named 1, 2, 3 and so on."""

    names: list[str]
    rows: list[Row]
    notes: tuple[str, ...]

    def column(self, name: str, flag: str) -> str:
        return find(name, self.names, "column", flag)

    def is_empty(self, name: str) -> bool:
        at = self.names.index(name)
        return not any(row.cells[at] for row in self.rows)

    def has_numbers(self, name: str) -> bool:
        at = self.names.index(name)
        return any(NUMBER.fullmatch(row.cells[at]) for row in self.rows)

    def numbers(self, names: Sequence[str]) -> dict[str, Floats]:
        """The named columns, with NaN for a missing cell."""
        positions = {name: self.names.index(self.column(name, "reading")) for name in names}
        self._check_commas(positions.values())
        return {
            name: np.array([_number(row.cells[at], row.line, name) for row in self.rows])
            for name, at in positions.items()
        }

    def _check_commas(self, positions: Collection[int]) -> None:
        """A comma is a decimal mark only if no number has a point, and some number shows it to be one."""

        def having(mark: str) -> list[tuple[int, str]]:
            cells = ((row.line, row.cells[at]) for row in self.rows for at in positions)
            return [(line, cell) for line, cell in cells if mark in cell and NUMBER.fullmatch(cell)]

        if not (commas := having(",")):
            return
        if points := having("."):
            raise InputError(
                f"line {commas[0][0]} has {commas[0][1]!r} and line {points[0][0]} has {points[0][1]!r}: "
                "use one decimal mark throughout, and no thousands separators"
            )
        if all(_MAYBE_THOUSANDS.fullmatch(cell) for _, cell in commas):
            raise InputError(
                f"the comma in {commas[0][1]!r} on line {commas[0][0]} could mark decimals or thousands: "
                "save the table with decimal points and no thousands separators"
            )


def _number(cell: str, line: int, name: str) -> float:
    if NUMBER.fullmatch(cell):
        return float(cell.translate(_TO_PYTHON))
    if cell.casefold() in _MISSING:
        return np.nan
    raise InputError(
        f"line {line} has {cell[:40]!r} in column {name}, which is not a finite number: write a plain "
        "one, with no units or thousands separators, or leave the cell empty if it is missing"
    )


def read_table(path: Path, coordinates: Collection[str] = ()) -> Table:
    """`coordinates` are the names, beside the usual ones, by which the header can be recognised."""
    rows = read_rows(path)
    width = Counter(len(row.cells) for row in reversed(rows[:SAMPLE_ROWS])).most_common(1)[0][0]
    known = X_NAMES | Y_NAMES | {bare(name) for name in coordinates if not name.isdigit()}
    header, start = _find_header(rows[:SAMPLE_ROWS], width, known)
    body, above = rows[start:], [row for row in rows[:start] if header is None or row.line != header.line]
    if not body:
        raise InputError("the table has a header but no rows: give a file that holds data")
    _check_row_count(above, len(body))
    _check_no_totals(body)
    names = header.cells if header else [str(number + 1) for number in range(width)]
    # Spreadsheets save columns that were once used, and some programs end each line with a separator.
    while (
        len(names) > 1
        and not (header and names[-1])
        and not any(any(row.cells[len(names) - 1 :]) for row in body)
    ):
        names = names[:-1]
    for row in body:
        if len(row.cells) < len(names) or any(row.cells[len(names) :]):
            raise InputError(
                f"line {row.line} has {len(row.cells)} cells, but the table has {len(names)} columns: mend "
                "or remove that line, and check that the file was not cut short"
            )
    notes = (f"skipped line {listing([row.line for row in above], 5)}, above the data",) if above else ()
    return Table(names, body, notes)


def _find_header(rows: list[Row], width: int, known: Collection[str]) -> tuple[Row | None, int]:
    """The header, if there is one, and the position of the first row of data."""
    start = next((at for at, row in enumerate(rows) if row.numbers >= min(2, width)), len(rows))
    heads = [_uncommented(row) for row in rows[: start + 1]]
    # A header may hold numbers, as in `x,y,2019,2020`.
    for at in reversed(range(len(heads))):
        if len({bare(cell) for cell in heads[at].cells} & set(known)) >= 2:
            return heads[at], at + 1
    if start == len(rows):
        raise InputError("no rows of numbers were found: give a table with coordinates, or a NetCDF file")
    # A first row with gaps is still data, and must keep its place among values matched by position.
    while start and _is_data(rows[start - 1], width):
        start -= 1
    if start:
        last = heads[start - 1]
        filled = sum(map(bool, last.cells))
        if any(bare(cell) in known for cell in last.cells) or (
            min(2, width) <= filled and width in (filled, len(last.cells))
        ):
            return last, start
    return None, start


def _is_data(row: Row, width: int) -> bool:
    words = [cell for cell in row.cells if cell.casefold() not in _MISSING]
    return len(row.cells) == width and (not words or bool(NUMBER.fullmatch(words[0]))) and not _is_count(row)


def _is_count(row: Row) -> bool:
    return row.cells[0].isdecimal() and not any(row.cells[1:])


def _uncommented(row: Row) -> Row:
    """NumPy and gnuplot put `#` before a header."""
    first, *rest = row.cells
    return Row(row.line, rest if first == "#" else [first.removeprefix("#").strip(), *rest])


def _check_no_totals(body: list[Row]) -> None:
    """A label such as `Total` that the first row has too is a category, not a summary of the rows."""
    for label in filter(_SUMMARY.fullmatch, body[-1].cells):
        if not any(map(_SUMMARY.fullmatch, body[0].cells)):
            raise InputError(f"line {body[-1].line} is labelled {label!r}, so it is not a point: remove it")


def _check_row_count(above: list[Row], count: int) -> None:
    for row in filter(_is_count, above):
        if int(row.cells[0]) != count:
            raise InputError(
                f"line {row.line} announces {row.cells[0]} rows, but {count} follow: fetch the whole file, "
                "or remove that line if it is not a row count"
            )
