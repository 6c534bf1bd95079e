"""A sheet's cells become named columns of numbers."""

import re
from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from mixfield.arrays import Floats, Indices
from mixfield.data.dates import LIKE_A_DATE
from mixfield.data.names import described, find, listing, matches
from mixfield.data.tabular.cells import NUMBER, POINT, Sheet, TextRow, open_sheet
from mixfield.data.tabular.data_frames import read_frame
from mixfield.data.tabular.header import find_layout
from mixfield.data.tabular.row_shape import MISSING, Shape, is_marked
from mixfield.errors import InputError

# pandas matches these by case. Any other spelling makes a column text, which is only slower.
_USUALLY_MISSING = MISSING | {word.upper() for word in MISSING} | {"NaN", "None"}
_MAYBE_THOUSANDS = re.compile("[-+\u2212]?[1-9][0-9]{0,2}[,.][0-9]{3}")
_SUMMARY = re.compile(r"(grand )?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)
_TO_PYTHON = str.maketrans(",dD\u2212", ".ee-")
_LOGICAL = dict.fromkeys(["true", "t", "yes"], "1") | dict.fromkeys(["false", "f", "no"], "0")


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` has a column for each name, and is indexed by line. With no header, the names are 1, 2, 3..."""

    names: list[str]
    cells: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def lines(self) -> Indices:
        return self.cells.index.to_numpy(dtype=np.intp)

    def __getitem__(self, name: str) -> "pd.Series[str]":
        return self.cells[self.names.index(name)]

    def noting(self, note: str) -> "Table":
        return replace(self, notes=(*self.notes, note))

    def column(self, name: str, flag: str) -> str:
        """The name may leave out units in brackets. A number that is no name counts the columns from 1."""
        if name not in self.names and name.isdecimal() and 0 < float(name) <= len(self.names):
            name = self.names[int(name) - 1] or name
        if name not in self.names:
            spellings = [
                (each, short)
                for each in self.names
                for short in {each, described(each)["long_name"].lstrip("% "), each.removeprefix("'")}
            ]
            spelt = matches(name, [short for _, short in spellings])
            found = [each for each, short in spellings if short in spelt]
            found = [each for each in found if each in spelt] or found
            name = found[0] if len(found) == 1 else name
        return find(name, self.names, "column", flag)

    def has(self, name: str) -> bool:
        """Whether `column` would find exactly one."""
        try:
            self.column(name, "")
        except InputError:
            return False
        return True

    def is_empty(self, name: str) -> bool:
        return bool(self[name].isna().all())

    def has_numbers(self, name: str) -> bool:
        return any(NUMBER.fullmatch(str(cell).strip()) for cell in self[name].dropna())

    def has_fractions(self, name: str) -> bool:
        return _is_numeric(self[name]) and bool((self[name].dropna().to_numpy(dtype=np.float64) % 1).any())

    def has_points(self, name: str) -> bool:
        return any(POINT.fullmatch(str(cell).strip()) for cell in self[name].dropna().head(1))

    def with_points_split(self, name: str) -> "Table":
        """The column of `POINT (x y)` becomes two, called `NAME.x` and `NAME.y`."""
        written = self[name].dropna().astype(str).str.strip()
        written = written[~written.str.casefold().isin(MISSING | {"point empty"})]
        parts = written.str.extract(f"^{POINT.pattern}$", POINT.flags)
        if len(bad := written[parts[0].isna()]):
            raise InputError(
                f"line {bad.index[0]} has {bad.iloc[0][:40]!r} in column {name}, which is not a point: "
                "write POINT (x y), or leave the cell empty if it is missing"
            )
        at, cells = self.names.index(name), self.cells.copy(deep=False)
        cells[at], cells[len(self.names)] = parts[0], parts[1]
        names = [*self.names[:at], f"{name}.x", *self.names[at + 1 :], f"{name}.y"]
        return replace(self, names=names, cells=cells)

    def numbers(self, names: Sequence[str], logical: Collection[str] = ()) -> dict[str, Floats]:
        """The named columns, with NaN for a missing cell. In those that are `logical`, TRUE is 1."""
        columns = {name: self[self.column(name, "reading")] for name in names}
        for name, cells in columns.items():
            if cells.dtype.kind == "M":
                columns[name] = (pd.to_datetime(cells, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(
                    days=1
                )  # type: ignore[assignment]
        for name in logical:
            if not _is_numeric(columns[name]) and columns[name].dtype.kind != "b":
                words = columns[name].astype(str).str.strip().str.casefold()
                columns[name] = words.map(_LOGICAL).astype(object).fillna(columns[name])
        written = {
            name: _written(cells, name)
            for name, cells in columns.items()
            if not (_is_numeric(cells) or (name in logical and cells.dtype.kind == "b"))
        }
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


def read_table(path: Path, expected: Collection[str] = (), *, maybe_one_column: bool = False) -> Table:
    """`expected` are the names, beside those of coordinates, by which the header can be recognised."""
    if (frame := read_frame(path)) is not None:
        numbered = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
        return Table(list(map(str, frame.columns)), numbered, ())
    sheet = open_sheet(path, maybe_one_column=maybe_one_column)
    layout = find_layout(_dates_as_numbers(sheet.head()), sheet.separator, expected)
    cells, notes = _body(sheet, layout.body, layout.shape, len(layout.names))
    layout.check_row_count(len(cells))
    _check_no_totals(cells)
    return Table(layout.names, cells, (*layout.notes, *notes))


def _dates_as_numbers(rows: list[TextRow]) -> list[TextRow]:
    """Rows of data are told by their numbers, and those of a time series have only one beside the date."""
    plain = [row for row in rows[-50:] if not is_marked(row)]
    if any(row.numbers >= 2 for row in plain):
        return rows
    dated = {
        at for row in plain[1:] or plain for at, cell in enumerate(row.cells) if LIKE_A_DATE.fullmatch(cell)
    }
    if 2 * sum(any(map(LIKE_A_DATE.fullmatch, row.cells)) for row in plain) < len(plain):
        return rows

    def cells(row: TextRow) -> list[str]:
        return [
            "0.5" if at in dated and LIKE_A_DATE.fullmatch(cell) else cell
            for at, cell in enumerate(row.cells)
        ]

    return [row._replace(cells=cells(row)) for row in rows]


def _body(sheet: Sheet, head: list[TextRow], shape: Shape, columns: int) -> tuple[pd.DataFrame, list[str]]:
    """The rows that are neither blank nor comments, by line, and notes about the comments."""
    first, width = head[0].line, max(columns, *(len(row.cells) for row in head))
    try:
        cells = _frame(sheet, head, width)
    except pd.errors.ParserError:
        cells = pd.DataFrame()
    if (
        cells.shape[1] == columns
        and all(_is_numeric(cells[at]) for at in cells)
        and cells[columns - 1].notna().all()
    ):
        return cells.set_axis(pd.RangeIndex(first, first + len(cells))), []
    # pandas pads a short row, and cannot tell a blank row from a missing value, or count lines in a cell.
    labelled: list[int] = []

    def is_comment(row: TextRow) -> bool:
        if is_marked(row) and not shape.is_comment(row):
            labelled.append(row.line)
        return shape.is_comment(row)

    lines, comments, widest = _lines(sheet.rows(first, is_comment), columns)
    if comments or cells.empty:
        try:
            cells = _frame(sheet.blanked(set(comments)), head, max(width, widest))
        except pd.errors.ParserError as error:
            raise InputError(f"the table cannot be split into cells ({error}): check its quotes") from error
    if len(lines) != len(cells):
        raise InputError("the rows cannot be told apart: check the quotes, and save the table again")
    cells = cells.set_axis(pd.Index(lines)).iloc[lines > 0, :columns]
    notes = [f"skipped the comment on line {listing(comments, 5)}"] if comments else []
    if 0 < len(labelled) < len(cells):
        notes.append(
            f"warning: line {listing(labelled, 5)} starts like a comment but was read as a row of data: "
            "if it is a comment, put a space after its first character"
        )
    return cells, notes


def _frame(sheet: Sheet, head: list[TextRow], width: int) -> pd.DataFrame:
    """Parsed with the decimal mark of the first rows. If the other mark occurs too, all stays text."""
    spelt = [cell for row in head[:200] for cell in row.cells if NUMBER.fullmatch(cell)]
    commas = any("," in cell and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in spelt)
    mark, other = (",", ".") if commas else (".", ",")
    cells = sheet.frame(head[0].line, width, _USUALLY_MISSING, mark)
    return sheet.frame(head[0].line, width, _USUALLY_MISSING, None) if _unparsed(cells, other) else cells


def _lines(rows: Iterable[tuple[int, list[str] | None]], columns: int) -> tuple[Indices, list[int], int]:
    """Each row's line, or 0 if it is blank or a comment; the comments' lines; and the most cells in a row."""
    lines, comments, widest = array("q"), [], columns
    for line, cells in rows:
        if cells is None:
            comments.append(line)
            cells = []
        blank = not "".join(cells).strip()
        if len(cells) != columns:
            widest = max(widest, len(cells))
            if not blank and (len(cells) < columns or "".join(cells[columns:]).strip()):
                raise InputError(
                    f"line {line} has {len(cells)} cells, but the table has {columns} columns: mend or "
                    "remove that line, or start it with # if it is a remark, and check that the file was "
                    "not cut short"
                )
        lines.append(0 if blank else line)
    return np.asarray(lines, dtype=np.intp), comments, widest


def _check_no_totals(cells: pd.DataFrame) -> None:
    """A label such as `Total` that the first row has too is a category, not a summary of the rows."""
    first, last = ([str(cell).strip() for cell in cells.iloc[at]] for at in (0, -1))
    for label in filter(_SUMMARY.fullmatch, last):
        if not any(map(_SUMMARY.fullmatch, first)):
            raise InputError(f"line {cells.index[-1]} is labelled {label!r}, so it is not a point: remove it")
