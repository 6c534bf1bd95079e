"""Flop/s against n, and log-likelihood error against speed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from mixfield.campaign.plan import REFERENCE
from mixfield.report.looks import ALARM, Look, panels, wrapped
from mixfield.report.tidy import split


def with_places(points: pd.DataFrame) -> pd.DataFrame:
    """Adds `place`, a panel's title: the facet, and the ranks if there are several."""
    ranks = points["ranks"].map(lambda count: f", {count} ranks" * (count > 1))
    crowded = points["crowded"].map({True: " (more threads than cores)", False: ""})
    return points.assign(place=points["facet"] + ranks + crowded)


def draw_flops(points: pd.DataFrame, looks: Mapping[str, Look]) -> Figure:
    scenarios = split(points, "place")
    figure, grid = panels(2 * len(scenarios), 2, 4.2)
    for index, (name, rows) in enumerate(scenarios.items()):
        rows = rows.assign(gigaflops=rows["flops"] / 1e9).sort_values("n", kind="stable")
        labels = {"gigaflops": "GFlop/s", "speedup": f"speed-up over {REFERENCE}"}
        for axes, (column, label) in zip(grid[2 * index :], labels.items(), strict=False):
            for variant, line in split(rows, "variant").items():
                axes.plot(line["n"], line[column], color=looks[variant].colour)
                mark(axes, line, "n", column, looks[variant])
            tick_each(axes, rows["n"])
            axes.set(xlabel="locations, n", ylabel=label)
            axes.set_title(wrapped(name, 48), fontweight="bold", loc="left")
        grid[2 * index].set_ylim(bottom=0)
        list_breakdowns(grid[2 * index], rows)
    show_variants(figure, points, looks)
    return figure


def draw_errors(points: pd.DataFrame, tolerance: float, looks: Mapping[str, Look]) -> Figure:
    """`points` are of one size. An error of exactly zero stands below the logarithmic scale."""
    scenarios = split(points, "place")
    figure, grid = panels(len(scenarios), 2, 4.0, share=True)
    decades = np.log10([tolerance, *points["worst"][points["worst"] > 0]])
    ticks = range(int(decades.min() // 2 * 2), int(decades.max()) + 2, 2)
    zero = ticks[0] - 1.5
    for axes, (name, rows) in zip(grid, scenarios.items(), strict=True):
        rows = rows.assign(decade=np.log10(rows["worst"].replace(0, 10.0**zero)))
        for variant, point in split(rows, "variant").items():
            mark(axes, point, "speedup", "decade", looks[variant], size=10)
        axes.axhline(np.log10(tolerance), color=ALARM, linestyle=":")
        axes.set_yticks([zero, *ticks], ["0", *(f"$10^{{{tick}}}$" for tick in ticks)])
        axes.set_ylim(zero - 0.7, decades.max() + 1)
        # Beside the iterative solver, the bands would otherwise all stand at 1.
        if points["speedup"].max() > 10 * points["speedup"].min():
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.xaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
        axes.set_title(wrapped(name, 48), fontweight="bold", loc="left")
        axes.tick_params(labelbottom=True, labelleft=True)
        axes.grid()
        list_breakdowns(axes, rows)
    figure.supxlabel(f"speed-up over {REFERENCE}", size="medium")
    figure.supylabel("error of the log-likelihood", size="medium")
    show_variants(figure, points, looks)
    return figure


def tick_each(axes: Axes, values: pd.Series, labels: list[str] | None = None) -> None:
    """An x axis with a tick at each value. It is logarithmic if they are all positive."""
    ticks = values.unique()
    axes.set_xscale("log" if ticks.min() > 0 else "linear")
    axes.set_xticks(ticks, labels or [f"{tick:,.10g}" for tick in ticks], rotation=90 * (len(ticks) > 6))
    axes.minorticks_off()
    axes.grid(True)


def mark(axes: Axes, points: pd.DataFrame, x: str, y: str, look: Look, size: int = 7) -> None:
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


def list_breakdowns(axes: Axes, points: pd.DataFrame, along: str = "n", height: float = 0.02) -> None:
    broken = points[points["status"] == "not_positive_definite"]
    several = points[along].nunique() > 1
    lines = [
        variant + f" at {', '.join(f'{value:,.10g}' for value in rows[along].unique())}" * several
        for variant, rows in split(broken, "variant").items()
    ]
    if lines:
        text = "\n".join(["broke down:", *lines])
        backing = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
        where: dict[str, Any] = {"transform": axes.transAxes, "ha": "right", "va": "bottom"}
        axes.text(0.99, height, text, color=ALARM, size=9, bbox=backing, **where)


def show_variants(figure: Figure, points: pd.DataFrame, looks: Mapping[str, Look]) -> None:
    handles = []
    for variant, rows in split(points, "variant").items():
        emulated = bool((rows["emulated"] != "").any())
        handle = Line2D([], [], label=variant + " (emulated)" * emulated)
        handle.update(_marker(looks[variant], emulated, 8))
        handles.append(handle)
    figure.legend(handles=handles, loc="outside right upper", frameon=False, labelspacing=0.9)
