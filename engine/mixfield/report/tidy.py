"""Read the tidy tables, which are all that a figure sees."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mixfield.campaign.config.sweeps import facet_title, swept_values
from mixfield.campaign.plan import TABLES
from mixfield.campaign.steps.rows import FitRow, TimingRow, text_columns
from mixfield.campaign.tables.summaries import CELL

Tables = Mapping[str, pd.DataFrame]

_TEXT = {
    "fits": text_columns(FitRow),
    "timings": text_columns(TimingRow),
    "speedups": text_columns(TimingRow),
    "variograms": [*CELL, "curve"],
    "maps": ["map", "tiles"],
    "provenance": ["file", "versions", "hardware", "notes", "own_units"],
    "verdicts": [*CELL, "tied", "gain_in", "reference"],
}
_LATER_COLUMNS: dict[str, dict[str, Any]] = {
    "fits": {
        "anisotropy": False,
        "space_time": False,
        "known_errors": False,
        "cokriged": False,
        "transform": "",
        "reference": "100D",
        "own_range_se": math.nan,
        "trend_terms": math.nan,
    },
    "speedups": {"reference": "100D", "extrapolated": False},
    "verdicts": {
        "reference": "100D",
        "extrapolated": False,
        "too_small": False,
        "tied": "",
        "gain_from": math.nan,
        "gain_in": "",
    },
    "provenance": {"own_units": ""},
    "points": {"dimensions": 2, "time": math.nan},
}
"""What these hold in tables that release 1 gathered, from which a report may be drawn again."""


def read_tables(folder: Path) -> Tables:
    return {name: with_facets(_read(folder / f"{name}.csv", _TEXT.get(name, CELL))) for name in TABLES}


def _read(path: Path, text: list[str]) -> pd.DataFrame:
    # Text stays text: a scenario may be called NA.
    table = pd.read_csv(path, dtype=dict.fromkeys(text, str), keep_default_na=False, na_values=[""])
    missing = {name: cell for name, cell in _LATER_COLUMNS.get(path.stem, {}).items() if name not in table}
    return table.assign(**missing).fillna(dict.fromkeys(text, ""))


def with_facets(rows: pd.DataFrame) -> pd.DataFrame:
    """Adds `facet`, which names a panel: the data, and the values that were swept."""
    if "case" not in rows:
        return rows
    keys = list(zip(rows["data"], rows["case"], strict=True))
    titles = {(data, case): facet_title(data, swept_values(case)) for data, case in set(keys)}
    return rows.assign(facet=pd.Series([titles[key] for key in keys], rows.index, dtype=str))


def only(tables: Tables, column: str, values: list[str]) -> Tables:
    """A table without that column is kept whole."""
    return {
        name: rows[rows[column].isin(values)] if column in rows else rows for name, rows in tables.items()
    }


def in_order(rows: pd.DataFrame, column: str) -> list[str]:
    """The values of a column, in the config's order."""
    return list(rows[column].unique())


def split(rows: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    return {str(name): group for name, group in rows.groupby(column, sort=False)}


def in_parts(rows: pd.DataFrame, column: str, size: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """At most `size` of the column's values at a time, each with an ending for its figure's name."""
    values = in_order(rows, column)
    parts = -(-len(values) // size)
    for part in range(parts):
        step = -(-len(values) // parts)
        yield f".{part + 1}" * bool(part), rows[rows[column].isin(values[part * step : (part + 1) * step])]
