"""Flop/s against n, and log-likelihood error against speed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from looks import ALARM, Look, panels
from mixfield.campaign.plan import REFERENCE
from tidy import split


def summarise(timings: pd.DataFrame) -> pd.DataFrame:
    """A row for each scenario, size and variant, with its speed-up and its root mean square error."""
    keys = ["data", "n", "variant"]
    points = timings.drop_duplicates(keys).set_index(keys)
    squares = timings.assign(square=timings["fp64_error"] ** 2).groupby(keys)["square"].mean()
    points = points.assign(error=squares**0.5).reset_index()
    reference = points[points["variant"] == REFERENCE][["data", "n", "seconds"]]
    points = points.merge(reference, on=["data", "n"], suffixes=("", "_reference"))
    return points.assign(speedup=points["seconds_reference"] / points["seconds"])


def draw_flops(points: pd.DataFrame, looks: Mapping[str, Look]) -> Figure:
    scenarios = split(points, "data")
    figure, grid = panels(2 * len(scenarios), 2, 4.2)
    for index, (name, rows) in enumerate(scenarios.items()):
        rows = rows.assign(gigaflops=rows["flops"] / 1e9).sort_values("n", kind="stable")
        labels = {"gigaflops": "GFlop/s", "speedup": f"speed-up over {REFERENCE}"}
        for axes, (column, label) in zip(grid[2 * index :], labels.items(), strict=False):
            for variant, line in split(rows, "variant").items():
                axes.plot(line["n"], line[column], color=looks[variant].colour)
                _mark(axes, line, "n", column, looks[variant])
            axes.set_xscale("log")
            axes.set_xticks(rows["n"].unique(), [f"{n:,}" for n in rows["n"].unique()])
            axes.minorticks_off()
            axes.set(xlabel="locations, n", ylabel=label)
            axes.set_title(name, fontweight="bold", loc="left")
            axes.grid()
        grid[2 * index].set_ylim(bottom=0)
        _list_breakdowns(grid[2 * index], rows)
    _legend(figure, points, looks)
    return figure


def draw_errors(points: pd.DataFrame, tolerance: float, looks: Mapping[str, Look]) -> Figure:
    """`points` are of one size. An error of exactly zero stands below the logarithmic scale."""
    scenarios = split(points, "data")
    figure, grid = panels(len(scenarios), 2, 4.0, share=True)
    decades = np.log10([tolerance, *points["error"][points["error"] > 0]])
    ticks = range(int(decades.min() // 2 * 2), int(decades.max()) + 2, 2)
    zero = ticks[0] - 1.5
    for axes, (name, rows) in zip(grid, scenarios.items(), strict=True):
        rows = rows.assign(decade=np.log10(rows["error"].replace(0, 10.0**zero)))
        for variant, point in split(rows, "variant").items():
            _mark(axes, point, "speedup", "decade", looks[variant], size=10)
        axes.axhline(np.log10(tolerance), color=ALARM, linestyle=":")
        axes.set_yticks([zero, *ticks], ["0", *(f"$10^{{{tick}}}$" for tick in ticks)])
        axes.set_ylim(zero - 0.7, decades.max() + 1)
        axes.set_title(name, fontweight="bold", loc="left")
        axes.tick_params(labelbottom=True, labelleft=True)
        axes.grid()
        _list_breakdowns(axes, rows)
    figure.supxlabel(f"speed-up over {REFERENCE}", size="medium")
    figure.supylabel("error of the log-likelihood", size="medium")
    _legend(figure, points, looks)
    return figure


def _mark(axes: Axes, points: pd.DataFrame, x: str, y: str, look: Look, size: int = 7) -> None:
    for emulated, group in points.groupby(points["emulated"] != ""):
        axes.plot(group[x], group[y], **_marker(look, bool(emulated), size))


def _marker(look: Look, emulated: bool, size: int) -> dict[str, Any]:
    return {
        "linestyle": "",
        "marker": look.marker,
        "markersize": size * (1.5 if look.marker == "*" else 1),
        "markeredgewidth": 1.6,
        "color": look.colour,
        "markerfacecolor": "none" if emulated else look.colour,
    }


def _list_breakdowns(axes: Axes, points: pd.DataFrame) -> None:
    broken = points[points["status"] != "done"]
    several = points["n"].nunique() > 1
    lines = [
        variant + (f" (n = {', '.join(map(str, rows['n']))})" if several else "")
        for variant, rows in split(broken, "variant").items()
    ]
    if lines:
        text = "\n".join(["broke down:", *lines])
        axes.text(0.99, 0.02, text, transform=axes.transAxes, ha="right", va="bottom", color=ALARM)


def _legend(figure: Figure, points: pd.DataFrame, looks: Mapping[str, Look]) -> None:
    handles = []
    for variant, rows in split(points, "variant").items():
        emulated = bool((rows["emulated"] != "").any())
        handle = Line2D([], [], label=variant + " (emulated)" * emulated)
        handle.update(_marker(looks[variant], emulated, 8))
        handles.append(handle)
    figure.legend(handles=handles, loc="outside right upper", frameon=False, labelspacing=0.9)
