"""The time of one evaluation against n, and its error."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from mixfield.report.looks import ALARM, Look, panels, wrapped
from mixfield.report.plots.speed import list_breakdowns, mark, show_variants, tick_each
from mixfield.report.tidy import split


def draw_times(points: pd.DataFrame, tolerance: float, looks: Mapping[str, Look]) -> Figure:
    places = split(points.sort_values("n", kind="stable"), "place")
    figure, grid = panels(2 * len(places), 2, 3.5)
    for index, (name, rows) in enumerate(places.items()):
        time, error = grid[2 * index : 2 * index + 2]
        for variant, line in split(rows, "variant").items():
            _curve(time, line, looks[variant])
            checked = line[line["worst"] > 0]
            error.plot(checked["n"], checked["worst"], color=looks[variant].colour)
            mark(error, checked, "n", "worst", looks[variant])
        for axes, label in ((time, "seconds"), (error, "error of the log-likelihood")):
            tick_each(axes, rows["n"])
            axes.set(xlabel="locations, n", ylabel=label, yscale="log")
            axes.minorticks_off()
        if rows["seconds"].max() < 100 * rows["seconds"].min():
            time.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        time.yaxis.set_major_formatter("{x:,g}")
        time.set_title(wrapped(name, 48), fontweight="bold", loc="left")
        time.set_xmargin(0.2)
        _label_ends(time, rows, looks)
        error.axhline(tolerance, color=ALARM, linestyle=":")
        error.text(
            0.01, tolerance, "tolerance", color=ALARM, va="bottom", transform=error.get_yaxis_transform()
        )
        error.set_ylim(top=10 * np.nanmax([tolerance, *rows["worst"]]))
        if exact := [variant for variant, line in split(rows, "variant").items() if line["worst"].max() == 0]:
            error.set_title(f"Not drawn, with error 0: {', '.join(exact)}", loc="left")
        list_breakdowns(error, rows)
    show_variants(figure, points[points["seconds"].notna() | (points["status"] != "not_run")], looks)
    return figure


def _curve(axes: Axes, line: pd.DataFrame, look: Look) -> None:
    line = line[line["seconds"].notna()]
    timed, guessed = line[line["status"] == "done"], line[line["status"] == "not_run"]
    axes.plot(timed["n"], timed["seconds"], color=look.colour)
    mark(axes, timed, "n", "seconds", look)
    if len(guessed):
        onward = pd.concat([timed.tail(1), guessed])
        axes.plot(onward["n"], onward["seconds"], color=look.colour, linestyle="--")
        if not any(each.get_text().startswith("dashed") for each in axes.texts):
            axes.text(0.02, 0.97, "dashed: extrapolated as n³", transform=axes.transAxes, va="top")


def _label_ends(axes: Axes, rows: pd.DataFrame, looks: Mapping[str, Look]) -> None:
    """Each variant's time at the largest n, moved down where it would cover the one above."""
    last = rows[(rows["n"] == rows["n"].max()) & rows["seconds"].notna()]
    (bottom, top), height = axes.get_ylim(), np.inf
    for variant, n, seconds in last.sort_values("seconds")[::-1][["variant", "n", "seconds"]].to_numpy():
        height = min(seconds, height / (top / bottom) ** 0.06)
        text = f"{seconds:.2g} s" if seconds < 99 else f"{seconds / 60:,.0f} min"
        colour = looks[variant].colour
        axes.annotate(text, (n, height), (7, 0), textcoords="offset points", va="center", color=colour)
