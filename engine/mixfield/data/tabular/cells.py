"""A text file or a workbook as cells: its first rows as they are written, and its body through pandas."""

import csv
import io
import math
import re
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import pandas as pd

from mixfield.data.dates import LIKE_A_DATE
from mixfield.data.names import listing
from mixfield.errors import InputError

# A number, with a decimal point or comma. Fortran writes D for E, and typeset text has its own minus sign.
NUMBER = re.compile("[-+\u2212]?(?:[0-9]+(?:[.][0-9]*)?|[0-9]*[.,][0-9]+)(?:[eEdD][-+\u2212]?[0-9]+)?")
# A point in the well-known text of GIS programs. Its first two numbers are x and y.
POINT = re.compile(r"(?:SRID=[0-9]+;)?POINT ?Z?M? ?\( *([^ ()]+) +([^ ()]+)[^()]*\)", re.IGNORECASE)
SEPARATORS = " ,\t;|"
COMMENT_MARKS = ("#", "%")
_MARKED = re.compile('"? *[#%]')
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_HEAD_LINES, _HEAD_CHARACTERS, _FEWEST_LINES, _LINE_CHARACTERS = 300, 1 << 19, 20, 10_000


class TextRow(NamedTuple):
    """`text` is the row's first line as it is written."""

    line: int
    cells: list[str]
    text: str

    @property
    def numbers(self) -> int:
        return sum(1 if NUMBER.fullmatch(cell) else 2 * bool(POINT.fullmatch(cell)) for cell in self.cells)

    @property
    def filled_width(self) -> int:
        """Its number of cells, without the empty ones at its end."""
        return next((at for at in range(len(self.cells), 0, -1) if self.cells[at - 1]), 0)


class _Text(io.TextIOWrapper):
    """pandas would end a cell at a NUL character without a word."""

    def read(self, size: int | None = -1, /) -> str:
        return _without_nul(super().read(size))


@dataclass(frozen=True)
class Sheet:
    """`source` is a text file, or the text of a workbook's sheet. A space separates as any blanks do."""

    source: Path | bytes
    encoding: str
    separator: str = ","

    def text(self, first: int = 1) -> _Text:
        """From line `first` on."""
        file = io.BytesIO(self.source) if isinstance(self.source, bytes) else self.source.open("rb")
        # Numbers are ASCII, so a byte that the encoding lacks can only spoil text, which is never a value.
        text = _Text(file, self.encoding, errors="replace")
        for _ in range(first - 1):
            text.readline()
        return text

    def first_lines(self) -> list[str]:
        lines: list[str] = []
        count = characters = 0
        with self.text() as text:
            for line in text:
                lines.append(_without_nul(line))
                count += not line.isspace() and not line.startswith(COMMENT_MARKS)
                characters += len(line)
                if count >= (_HEAD_LINES if characters < _HEAD_CHARACTERS else _FEWEST_LINES):
                    break
        return lines

    def head(self) -> list[TextRow]:
        """The first rows that are not blank. Quotes that do not pair, as in a title, are plain text."""
        lines, rows, at = self.first_lines(), [], 0
        while at < len(lines):
            cells, count = _first_row(map(lines.__getitem__, range(at, len(lines))), self.separator)
            rows.append(TextRow(at + 1, cells, lines[at].strip()))
            at += count
        return [row for row in rows if any(row.cells)]

    def rows(
        self, first: int, is_comment: Callable[[TextRow], bool]
    ) -> Iterator[tuple[int, list[str] | None]]:
        """From line `first` on, the line on which each row starts, and its cells, or None for a comment."""
        start, comment, blanks = first, 0, self.separator == " "

        def lines(text: _Text) -> Iterator[str]:
            nonlocal comment
            for number, line in enumerate(text, first):
                line = (line.replace("\t", " ") if blanks else line).strip(" \n")
                # A line within a quoted cell is no comment, whatever it starts with.
                marked = ("#" in line or "%" in line) and number == start and _MARKED.match(line)
                if marked and is_comment(TextRow(number, split(line, self.separator), line)):
                    comment, line = number, ""
                yield line + "\n"

        with self.text(first) as text:
            reader = csv.reader(lines(text), delimiter=self.separator, skipinitialspace=True, strict=True)
            try:
                for cells in reader:
                    yield start, None if comment == start else cells
                    start = first + reader.line_num
            except csv.Error as error:
                raise InputError(
                    f"line {start} cannot be split into cells ({error}): check its quotes"
                ) from error

    def blanked(self, lines: Collection[int]) -> "Sheet":
        """The same sheet with these lines left empty."""
        kept = io.BytesIO()
        with self.text() as text:
            kept.writelines(b"\n" if at in lines else line.encode() for at, line in enumerate(text, 1))
        return Sheet(kept.getvalue(), "utf_8", self.separator)

    def frame(self, first: int, width: int, missing: Collection[str], decimal: str | None) -> pd.DataFrame:
        """One row for each of `rows(first)`. Numbers with the `decimal` mark are parsed, if there is one."""
        with self.text(first) as text:
            return pd.read_csv(
                text,
                sep=r"\s+" if self.separator == " " else self.separator,
                names=range(width),
                index_col=False,
                dtype=None if decimal else object,
                decimal=decimal or ".",
                na_values=list(missing),
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                # In pieces, pandas does not count the cells of each piece's first row.
                low_memory=False,
            )


def open_sheet(path: Path, *, maybe_one_column: bool) -> Sheet:
    with path.open("rb") as file:
        start = file.read(1 << 16)
    if start.startswith(b"PK\x03\x04"):
        return Sheet(_workbook_text(path).encode(), "utf_8")
    encoding = _encoding(start if len(start) < 1 << 16 else _whole_characters(start))
    lines = Sheet(path, encoding).first_lines()
    return Sheet(path, encoding, ";" if maybe_one_column and _is_one_column(lines) else _separator(lines))


def split(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    return _first_row(iter([line]), separator)[0]


def _first_row(lines: Iterator[str], separator: str) -> tuple[list[str], int]:
    """The cells of the row that these lines start with, and the number of lines that it takes."""
    trimmed = ((line.replace("\t", " ") if separator == " " else line).strip(" \n") for line in lines)
    first = next(trimmed)
    ended = (line + "\n" for line in chain([first], trimmed))
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return [cell.strip() for cell in next(reader)], reader.line_num
    except csv.Error:
        return [cell.strip() for cell in first.split(separator.strip(" ") or None)], 1


def _whole_characters(start: bytes) -> bytes:
    """Cut after the last digit or line end, and padded to whole units of UTF-16 and UTF-32."""
    kept = start[: max(map(start.rfind, b"0123456789\r\n")) + 1]
    return kept + b"\0" * (-len(kept) % 4)


def _encoding(start: bytes) -> str:
    # Tables are not prose, and judged as prose a short one in UTF-8 can pass for Windows-1252. With one
    # character to judge by, the library takes the first of these encodings in which all the bytes are valid.
    match = charset_normalizer.from_bytes(
        start, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )[0]
    # Python's name for UTF-8 with or without a byte-order mark.
    return match.encoding.replace("utf_8", "utf_8_sig")


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise InputError("the file has NUL bytes, so it is not text, xlsx or NetCDF: save it as one")
    return text


def _is_one_column(lines: list[str]) -> bool:
    """Below a single name, `50,25` is one number with a decimal comma."""
    commas = [line.strip() for line in lines if "," in line]
    return (
        bool(commas)
        and "," not in lines[0]
        and lines[0].lstrip('"')[:1].isalpha()
        and all(map(NUMBER.fullmatch, commas))
    )


def _separator(lines: list[str]) -> str:
    """The one that finds pairs of numbers. Spaces and commas come last, since they also occur in cells."""
    # Excel's way of stating it.
    if stated := re.fullmatch(f'"?sep=([{SEPARATORS}])"?\n', "".join(lines[:1])):
        return stated[1]
    lines = [line[:_LINE_CHARACTERS] for line in lines if re.search("[0-9]", line)]
    # The last lines are the ones least likely to be titles.
    lines = ([line for line in lines if not line.startswith(COMMENT_MARKS)] or lines)[-50:]
    scores = {}
    for separator in SEPARATORS:
        rows = [TextRow(0, split(line, separator), line) for line in lines]
        counts = [row.numbers for row in rows]
        scores[separator] = sum(count >= 2 for count in counts), sum(counts), sum(map(_is_series, rows))
    best = max(scores, key=scores.__getitem__)
    return next((separator for separator in "\t;|" if 2 * scores[separator][0] > scores[best][0]), best)


def _is_series(row: TextRow) -> bool:
    """Whether the row has a date, and nothing else but at most one number."""
    dates = sum(bool(LIKE_A_DATE.fullmatch(cell)) for cell in row.cells)
    return dates > 0 and row.numbers < 2 and dates + row.numbers == len(row.cells)


def _workbook_text(path: Path) -> str:
    """The one sheet that holds numbers, as CSV with a line for each of its rows."""
    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", module="openpyxl"
            )  # Of styles and charts that it does not keep.
            book = pd.read_excel(file, None, header=None, dtype=str, keep_default_na=False, engine="openpyxl")
    except (zipfile.BadZipFile, KeyError, OSError, ValueError, SyntaxError) as error:
        raise InputError(
            "the file is a zip archive but not a whole xlsx workbook: unpack it, or save it again"
        ) from error
    sheets = _sheets_with(NUMBER, book) or _sheets_with(LIKE_A_DATE, book)
    if len(sheets) > 1:
        raise InputError(f"the sheets {listing(sheets)} all hold numbers: save the one to read on its own")
    if not sheets:
        raise InputError("no sheet of the workbook holds numbers: give one that holds data")
    cells = book[sheets[0]].replace(r"\s", " ", regex=True)
    return cells.to_csv(header=False, index=False, lineterminator="\n")


def _sheets_with(pattern: re.Pattern[str], book: dict[str, pd.DataFrame]) -> list[str]:
    return [name for name, sheet in book.items() if any(map(pattern.fullmatch, map(str, sheet.values.flat)))]
