"""The figures and tables of the page, with their captions."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure

TIGHTER = (
    "Where 100D was too large to run, the reference is the iterative solver with another whitening matrix "
    "and a quarter of the tolerance."
)


@dataclass(frozen=True)
class Plot:
    """`name` is the anchor on the page, and the name of the files. Another process may call `draw`."""

    name: str
    title: str
    caption: str
    draw: Callable[[], Figure]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PageTable:
    """`cells` are text. The first `labels` columns say what a row is about."""

    name: str
    title: str
    caption: str
    cells: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    labels: int = 2


Exhibit = Plot | PageTable


def counts(column: pd.Series) -> str:
    """For a caption: `360`, `360 or 1,440`, or `360 to 1,440` if there are more."""
    values = [f"{count:,}" for count in sorted(set(column))]
    return " or ".join(values) if len(values) < 3 else f"{values[0]} to {values[-1]}"


def words(column: pd.Series) -> str:
    return " or ".join(dict.fromkeys(column))


def models(fits: pd.DataFrame) -> str:
    """For a caption: `matern kernel`, or `matern kernel, with anisotropy, with or without time`."""
    features = {
        "anisotropy": "anisotropy",
        "space_time": "time",
        "known_errors": "known errors",
        "cokriged": "a second variable",
    }
    used = [
        f"{'with' if fits[column].all() else 'with or without'} {feature}"
        for column, feature in features.items()
        if fits[column].any()
    ]
    used += [f"{words(fits['transform'].replace('', 'no'))} transform"] * bool(
        (fits["transform"] != "").any()
    )
    return ", ".join([f"{words(fits['kernel'])} kernel", *used])


def reference_name(rows: pd.DataFrame) -> str:
    return "the reference" if reference_notes(rows) else "FP64"


def reference_notes(rows: pd.DataFrame) -> list[str]:
    return [TIGHTER] * bool("reference" in rows and (rows["reference"] == "iterative").any())


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
