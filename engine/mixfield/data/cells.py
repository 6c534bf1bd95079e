"""A text file or a workbook becomes rows of cells, each row with its line number."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mixfield.data.names import listing
from mixfield.errors import InputError

# A number, with a decimal point or comma. Fortran writes D for E, and typeset text has its own minus sign.
NUMBER = re.compile(r"[-+\u2212]?([0-9]+\.?[0-9]*|[0-9]*[.,][0-9]+)([ed][-+\u2212]?[0-9]+)?", re.IGNORECASE)
SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 10_000
_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def numbers(self) -> int:
        return sum(bool(NUMBER.fullmatch(cell)) for cell in self.cells)


def read_rows(path: Path) -> list[Row]:
    """The rows that are not blank."""
    content = path.read_bytes()
    rows = list(_workbook_rows(content) if content.startswith(b"PK\x03\x04") else _text_rows(content))
    if not rows:
        raise InputError("the file is empty: give a table or a NetCDF file that holds data")
    return rows


def _text_rows(content: bytes) -> Iterator[Row]:
    # Numbers are ASCII, so a byte that is not UTF-8 can only spoil text, which is never a value.
    text = content.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("the file has NUL bytes, so it is not UTF-8 text, xlsx or NetCDF: save it as one")
    lines = io.StringIO(text, newline=None).readlines()
    return (row for row in _split(lines, _separator(lines), strict=True) if any(row.cells))


def _split(lines: list[str], separator: str, *, strict: bool) -> Iterator[Row]:
    """Unless `strict`, a quote that is never closed swallows the rest of the lines as one cell."""
    if separator == " ":
        for number, line in enumerate(lines, 1):
            yield Row(number, [quoted or word for quoted, word in _WORD.findall(line)])
        return
    trimmed = (line.rstrip(" \n") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=strict)
    start = 1
    try:
        for cells in reader:
            yield Row(start, [cell.strip() for cell in cells])
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {start} cannot be split into cells ({error}): check its quotes") from error


def _separator(lines: list[str]) -> str:
    """The one that finds pairs of numbers. Spaces and commas come last, since they also occur in cells."""
    sample = [line[:_SAMPLE_CHARACTERS] for line in islice(filter(str.strip, lines), SAMPLE_ROWS)]
    scores = {}
    for separator in " ,\t;|":
        counts = [row.numbers for line in sample for row in _split([line], separator, strict=False)]
        scores[separator] = sum(count >= 2 for count in counts), sum(counts)
    best = max(scores, key=scores.__getitem__)
    return next((separator for separator in "\t;|" if 2 * scores[separator][0] > scores[best][0]), best)


def _workbook_rows(content: bytes) -> list[Row]:
    import openpyxl

    try:
        workbook = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError, ValueError) as error:
        raise InputError(
            "the file is a zip archive but not a whole xlsx workbook: unpack it, or save it again"
        ) from error
    sheets = {}
    for sheet in workbook.worksheets:
        rows = [
            Row(number, ["" if cell is None else str(cell).strip() for cell in cells])
            for number, cells in enumerate(sheet.iter_rows(values_only=True), 1)
        ]
        if any(row.numbers for row in rows):
            sheets[sheet.title] = [row for row in rows if any(row.cells)]
    if len(sheets) > 1:
        raise InputError(f"the sheets {listing(sheets)} all hold numbers: save the one to read on its own")
    if not sheets:
        raise InputError("no sheet of the workbook holds numbers: give one that holds data")
    return next(iter(sheets.values()))
