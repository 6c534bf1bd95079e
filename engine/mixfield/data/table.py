"""A sheet's cells become named columns of numbers."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mixfield.arrays import Floats, Indices
from mixfield.data.cells import NUMBER, Row, Sheet, open_sheet
from mixfield.data.header import MISSING, check_row_count, find_header, usual_width
from mixfield.data.names import X_NAMES, Y_NAMES, bare, find, listing
from mixfield.errors import InputError

# pandas matches these by case. Any other spelling makes a column text, which is only slower.
_USUALLY_MISSING = MISSING | {word.upper() for word in MISSING} | {"NaN", "None"}
_MAYBE_THOUSANDS = re.compile("[-+\u2212]?[1-9][0-9]{0,2}[,.][0-9]{3}")
_SUMMARY = re.compile(r"(grand )?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)
_TO_PYTHON = str.maketrans(",dD\u2212", ".ee-")


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` has a column for each name, and is indexed by line. With no header, the names are 1, 2, 3..."""

    names: list[str]
    cells: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def lines(self) -> Indices:
        return self.cells.index.to_numpy(dtype=np.intp)

    def column(self, name: str, flag: str) -> str:
        return find(name, self.names, "column", flag)

    def is_empty(self, name: str) -> bool:
        return bool(self.cells[self.names.index(name)].isna().all())

    def has_numbers(self, name: str) -> bool:
        cells = self.cells[self.names.index(name)].dropna()
        return any(NUMBER.fullmatch(str(cell).strip()) for cell in cells)

    def numbers(self, names: Sequence[str]) -> dict[str, Floats]:
        """The named columns, with NaN for a missing cell."""
        columns = {name: self.cells[self.names.index(self.column(name, "reading"))] for name in names}
        written = {name: _written(cells, name) for name, cells in columns.items() if not _is_numeric(cells)}
        if written:
            _check_marks(pd.concat(written.values()), self.cells)
        for name, cells in written.items():
            columns[name] = cells.map(lambda cell: float(cell.translate(_TO_PYTHON))).reindex(
                self.cells.index
            )
        return {name: cells.to_numpy(dtype=np.float64) for name, cells in columns.items()}


def _is_numeric(cells: "pd.Series[str]") -> bool:
    return cells.dtype.kind in "fiu"


def _written(cells: "pd.Series[str]", name: str) -> "pd.Series[str]":
    """The cells that are not missing, each of which must spell a number."""
    cells = cells.dropna().astype(str).str.strip()
    numeric = cells.str.fullmatch(NUMBER)
    for line, cell in cells[~numeric].items():
        if cell.casefold() not in MISSING:
            raise InputError(
                f"line {line} has {cell[:40]!r} in column {name}, which is not a finite number: write a "
                "plain one, with no units or thousands separators, or leave the cell empty if it is missing"
            )
    return cells[numeric]


def _unparsed(cells: pd.DataFrame, mark: str) -> str | None:
    """The first number that is still text and has this mark, in any column."""
    texts = (str(cell).strip() for at in cells if not _is_numeric(cells[at]) for cell in cells[at].to_numpy())
    return next((text for text in texts if mark in text and NUMBER.fullmatch(text)), None)


def _check_marks(numbers: "pd.Series[str]", cells: pd.DataFrame) -> None:
    """Refuse a comma or a point among `numbers` that could mark thousands. `cells` is the whole table."""
    commas, points = (numbers[numbers.str.contains(mark, regex=False)] for mark in ",.")
    if commas.empty:
        if len(points) and all(map(_MAYBE_THOUSANDS.fullmatch, points)) and (other := _unparsed(cells, ",")):
            raise InputError(
                f"the point in {points.iloc[0]!r} on line {points.index[0]} could mark thousands, since the "
                f"table also has {other!r}: use one decimal mark throughout, and no thousands separators"
            )
        return
    if not points.empty:
        raise InputError(
            f"line {commas.index[0]} has {commas.iloc[0]!r} and line {points.index[0]} has "
            f"{points.iloc[0]!r}: use one decimal mark throughout, and no thousands separators"
        )
    if all(map(_MAYBE_THOUSANDS.fullmatch, commas)):
        raise InputError(
            f"the comma in {commas.iloc[0]!r} on line {commas.index[0]} could mark decimals or thousands: "
            "save the table with decimal points and no thousands separators"
        )


def read_table(path: Path, coordinates: Collection[str] = ()) -> Table:
    """`coordinates` are the names, beside the usual ones, by which the header can be recognised."""
    sheet = open_sheet(path)
    if not (rows := sheet.head()):
        raise InputError("the file is empty: give a table or a NetCDF file that holds data")
    known = X_NAMES | Y_NAMES | {bare(name) for name in coordinates if not name.isdigit()}
    header, start = find_header(rows, known)
    body, above = rows[start:], [row for row in rows[:start] if header is None or row.line != header.line]
    if not body:
        raise InputError("the table has a header but no rows: give a file that holds data")
    names = header.cells if header else [str(number + 1) for number in range(usual_width(rows))]
    # Spreadsheets save columns that were once used, and some programs end each line with a separator.
    while (
        len(names) > 1
        and not (header and names[-1])
        and not any(any(row.cells[len(names) - 1 :]) for row in body)
    ):
        names = names[:-1]
    cells = _body(sheet, body, len(names), max(len(names), *(len(row.cells) for row in body)))
    check_row_count(above, len(cells))
    _check_no_totals(cells)
    notes = (f"skipped line {listing([row.line for row in above], 5)}, above the data",) if above else ()
    return Table(names, cells, notes)


def _body(sheet: Sheet, head: list[Row], columns: int, width: int) -> pd.DataFrame:
    """The rows that are not blank, by line. Each has `columns` cells, and up to `width` with empty ones."""
    first = head[0].line
    try:
        cells = _frame(sheet, head, width)
    except pd.errors.ParserError as error:
        _lines(sheet, first, columns)
        # The cells that pandas did not expect are all empty.
        if (widest := max(len(row) for _, row in sheet.rows(first))) > width:
            return _body(sheet, head, columns, widest)
        raise InputError(f"the table cannot be split into cells ({error}): check its quotes") from error
    if all(_is_numeric(cells[at]) for at in cells) and width == columns and cells[columns - 1].notna().all():
        return cells.set_axis(pd.RangeIndex(first, first + len(cells)))
    # pandas pads a short row, and cannot tell a blank row from a missing value, or count lines in a cell.
    lines = _lines(sheet, first, columns)
    if len(lines) != len(cells):
        raise InputError("the rows cannot be told apart: check the quotes, and save the table again")
    return cells.set_axis(pd.Index(lines)).iloc[lines > 0, :columns]


def _frame(sheet: Sheet, head: list[Row], width: int) -> pd.DataFrame:
    """Parsed with the decimal mark of the first rows. If the other mark occurs too, all stays text."""
    spelt = [cell for row in head for cell in row.cells if NUMBER.fullmatch(cell)]
    commas = any("," in cell and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in spelt)
    mark, other = (",", ".") if commas else (".", ",")
    cells = sheet.frame(head[0].line, width, _USUALLY_MISSING, mark)
    return sheet.frame(head[0].line, width, _USUALLY_MISSING, None) if _unparsed(cells, other) else cells


def _lines(sheet: Sheet, first: int, columns: int) -> Indices:
    """Each row's line, or 0 if it is blank."""

    def checked(line: int, cells: list[str]) -> int:
        if not "".join(cells).strip():
            return 0
        if len(cells) < columns or "".join(cells[columns:]).strip():
            raise InputError(
                f"line {line} has {len(cells)} cells, but the table has {columns} columns: mend or remove "
                "that line, and check that the file was not cut short"
            )
        return line

    return np.fromiter((checked(*row) for row in sheet.rows(first)), dtype=np.intp)


def _check_no_totals(cells: pd.DataFrame) -> None:
    """A label such as `Total` that the first row has too is a category, not a summary of the rows."""
    first, last = ([str(cell).strip() for cell in cells.iloc[at]] for at in (0, -1))
    for label in filter(_SUMMARY.fullmatch, last):
        if not any(map(_SUMMARY.fullmatch, first)):
            raise InputError(f"line {cells.index[-1]} is labelled {label!r}, so it is not a point: remove it")
