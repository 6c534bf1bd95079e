"""A text file or a workbook becomes rows of cells, each row with its line number."""

import csv
import io
import re
import statistics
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
_WORD = re.compile(r'"([^"]*)"|(\S+)')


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
        raise InputError("the file is not UTF-8 text, xlsx or NetCDF: save it as one of these")
    lines = io.StringIO(text, newline=None).readlines()
    return _split(lines, _separator(lines))


def _split(lines: list[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        split = (
            (number, [quoted or word for quoted, word in _WORD.findall(line)])
            for number, line in enumerate(lines, 1)
        )
    else:
        split = _delimited(lines, separator)
    return (Row(number, cells) for number, cells in split if any(cells))


def _delimited(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    # Strict, or a quote that is never closed would swallow the rest of the file as one cell.
    reader = csv.reader(
        (line.rstrip(" \n") + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    start = 1
    try:
        for cells in reader:
            yield start, [cell.strip() for cell in cells]
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {start} cannot be split into cells ({error}): check its quotes") from error


def _separator(lines: list[str]) -> str:
    """The one that finds numbers. Spaces and commas come last, since they also occur within cells."""
    sample = [line.replace('"', "") for line in islice(filter(str.strip, lines), SAMPLE_ROWS)]

    def numbers(separator: str) -> float:
        counts = [
            Row(0, [cell.strip() for cell in line.split(separator.strip(" ") or None)]).numbers
            for line in sample
        ]
        return statistics.mean([count for count in counts if count] or [0])

    for separator in "\t;|":
        if numbers(separator) > 1.5:
            return separator
    return max(" ,\t;|", key=numbers)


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
    return next(iter(sheets.values()), [])
