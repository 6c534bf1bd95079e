"""Read the tidy tables, which are all that a figure sees."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mixfield.campaign.rows import FitRow, TimingRow, text_columns


@dataclass(frozen=True)
class Tables:
    fits: pd.DataFrame
    timings: pd.DataFrame
    maps: pd.DataFrame
    provenance: pd.DataFrame


def read_tables(folder: Path) -> Tables:
    return Tables(
        fits=_read(folder / "fits.csv", text_columns(FitRow)),
        timings=_read(folder / "timings.csv", text_columns(TimingRow)),
        maps=_read(folder / "maps.csv", ["map", "tiles"]),
        provenance=_read(folder / "provenance.csv", ["file", "versions", "hardware", "notes"]),
    )


def _read(path: Path, text: list[str]) -> pd.DataFrame:
    # Text stays text: a scenario may be called NA.
    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(text, str),
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
    )
    return table.fillna(dict.fromkeys(text, ""))


def in_order(rows: pd.DataFrame, column: str) -> list[str]:
    """The values of a column, in the config's order."""
    return list(dict.fromkeys(rows[column]))


def split(rows: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    return {name: rows[rows[column] == name] for name in in_order(rows, column)}
