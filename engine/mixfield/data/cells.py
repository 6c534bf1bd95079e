"""A text file or a workbook as cells: its first rows as they are written, and its body through pandas."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import pandas as pd

from mixfield.data.names import listing
from mixfield.errors import InputError

# A number, with a decimal point or comma. Fortran writes D for E, and typeset text has its own minus sign.
NUMBER = re.compile("[-+\u2212]?(?:[0-9]+[.]?[0-9]*|[0-9]*[.,][0-9]+)(?:[eEdD][-+\u2212]?[0-9]+)?")
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 200, 10_000


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def numbers(self) -> int:
        return sum(bool(NUMBER.fullmatch(cell)) for cell in self.cells)


@dataclass(frozen=True)
class Sheet:
    """`source` is a text file, or the text of a workbook's sheet. A space separates as any blanks do."""

    source: Path | str
    separator: str

    def head(self) -> list[Row]:
        """The first rows that are not blank."""
        rows = (Row(line, [cell.strip() for cell in cells]) for line, cells in self.rows(1))
        return list(islice((row for row in rows if any(row.cells)), _SAMPLE_ROWS))

    def rows(self, first: int) -> Iterator[tuple[int, list[str]]]:
        """The line on which each row starts, and its cells, from line `first` on."""
        with _text(self.source, first) as text:
            yield from _split(text, self.separator, first, strict=True)

    def frame(self, first: int, width: int, missing: Collection[str], decimal: str | None) -> pd.DataFrame:
        """One row for each of `rows(first)`. Numbers with the `decimal` mark are parsed, if there is one."""
        with _text(self.source, first) as text:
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


def open_sheet(path: Path) -> Sheet:
    if _is_zip(path):
        return Sheet(_workbook_text(path), ",")
    with path.open("rb") as file:
        if any(b"\0" in block for block in iter(partial(file.read, 1 << 20), b"")):
            raise InputError(
                "the file has NUL bytes, so it is not UTF-8 text, xlsx or NetCDF: save it as one"
            )
    with _text(path, 1) as text:
        sample = [line[:_SAMPLE_CHARACTERS] for line in islice(filter(str.strip, text), _SAMPLE_ROWS)]
    return Sheet(path, _separator(sample))


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def _text(source: Path | str, first: int) -> TextIO:
    # Numbers are ASCII, so a byte that is not UTF-8 can only spoil text, which is never a value.
    text = (
        io.StringIO(source)
        if isinstance(source, str)
        else source.open(encoding="utf-8-sig", errors="replace")
    )
    for _ in range(first - 1):
        text.readline()
    return text


def _split(
    lines: Iterable[str], separator: str, first: int, *, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    if separator == " ":
        lines = (line.replace("\t", " ") for line in lines)
    trimmed = (line.strip(" \n") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=strict)
    start = first
    try:
        for cells in reader:
            yield start, cells
            start = first + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {start} cannot be split into cells ({error}): check its quotes") from error


def _separator(sample: list[str]) -> str:
    """The one that finds pairs of numbers. Spaces and commas come last, since they also occur in cells."""
    scores = {}
    for separator in " ,\t;|":
        rows = (cells for line in sample for _, cells in _split([line], separator, 1, strict=False))
        counts = [Row(0, [cell.strip() for cell in cells]).numbers for cells in rows]
        scores[separator] = sum(count >= 2 for count in counts), sum(counts)
    best = max(scores, key=scores.__getitem__)
    return next((separator for separator in "\t;|" if 2 * scores[separator][0] > scores[best][0]), best)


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
    sheets = [name for name, sheet in book.items() if any(map(NUMBER.fullmatch, map(str, sheet.values.flat)))]
    if len(sheets) > 1:
        raise InputError(f"the sheets {listing(sheets)} all hold numbers: save the one to read on its own")
    if not sheets:
        raise InputError("no sheet of the workbook holds numbers: give one that holds data")
    cells = book[sheets[0]].replace(r"\s", " ", regex=True)
    return cells.to_csv(header=False, index=False, lineterminator="\n")
