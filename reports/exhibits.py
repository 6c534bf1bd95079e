"""What the page is made of."""

from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Exhibit:
    """A figure or a table. `name` is its anchor on the page, and a figure's file name."""

    name: str
    title: str
    caption: str
    figure: Figure | None = None
    table: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    exhibits: list[Exhibit]


def counts(column: pd.Series) -> str:
    """For a caption: `360`, or `360 or 1,440`."""
    return " or ".join(f"{count:,}" for count in sorted(set(column)))
