"""Columns that may hold dates: the time, and the only coordinate of a time series."""

import numpy as np
import pandas as pd

from mixfield.arrays import Floats
from mixfield.data.dates import (
    HOW_TO_WRITE,
    LIKE_A_DATE,
    date_attributes,
    days_of,
    in_calendar,
    mixes_zones,
    time_notes,
)
from mixfield.data.description import Attributes
from mixfield.data.names import described
from mixfield.data.tabular.cells import NUMBER
from mixfield.data.tabular.row_shape import MISSING
from mixfield.data.tabular.table import Table
from mixfield.errors import InputError


def has_dates(table: Table, name: str) -> bool:
    return any(LIKE_A_DATE.fullmatch(cell) for cell in _texts(table, name))


def numbers_or_dates(table: Table, name: str, calendar: str) -> tuple[Floats, Attributes, list[str]]:
    """The column, with dates in days and NaN for a missing cell; what is known of its units; and notes."""
    texts = _texts(table, name)
    if all(map(NUMBER.fullmatch, texts)):
        numbers = table.numbers([name])[name]
        return numbers, {} if name.isdigit() else described(name), _digits_warning(numbers, name)
    days, about = days_of(texts, calendar), {"long_name": name} | date_attributes(calendar)
    if len(bad := texts[np.isnan(days)]):
        if len(bad) == len(texts):  # With no date in the column, its numbers are not at fault.
            bad = bad[~bad.str.fullmatch(NUMBER)]
        raise InputError(
            f"line {bad.index[0]} has {bad.iloc[0][:40]!r} in column {name}, {_fault(bad.iloc[0], about)}"
        )
    notes = time_notes(name, about)
    if mixes_zones(texts):
        notes.append(
            f"warning: only some times in column {name} state a zone, and the others are taken as UTC: "
            "if they are local times, give each its zone, as in 2024-01-31T18:30+01:00"
        )
    return np.asarray(pd.Series(days, texts.index).reindex(table.cells.index), np.float64), about, notes


def _texts(table: Table, name: str) -> "pd.Series[str]":
    """The cells that are not missing, unless pandas has read them all as numbers."""
    cells = table[name].dropna()
    texts = cells.head(0 if cells.dtype.kind in "fiu" else len(cells)).astype(str).str.strip()
    return texts[~texts.str.casefold().isin(MISSING)]


def _fault(cell: str, about: Attributes) -> str:
    if NUMBER.fullmatch(cell):
        return "where other lines have dates: write all as dates, or leave the cell empty if it is missing"
    if not LIKE_A_DATE.fullmatch(cell):
        return f"which is neither a number nor a date: give a plain number, or {HOW_TO_WRITE}"
    if cell[:4].isdecimal():
        return f"which is not a valid ISO date{in_calendar(about)}: {HOW_TO_WRITE}"
    return f"a form of date in which the order of day, month and year can be ambiguous: {HOW_TO_WRITE}"


def _digits_warning(numbers: Floats, name: str) -> list[str]:
    """As numbers, 20240131 and 20240201 are 70 apart."""
    known = numbers[np.isfinite(numbers)]
    if not len(known) or (known % 1).any() or not 18000101 <= known.min() <= known.max() <= 22001231:
        return []
    if pd.to_datetime(known.astype(np.int64).astype(str), format="%Y%m%d", errors="coerce").hasnans:
        return []
    return [
        f"warning: column {name} is taken as plain numbers, such as {known[0]:.0f}: if these are dates, "
        "write them with hyphens, as in 2024-01-31"
    ]
