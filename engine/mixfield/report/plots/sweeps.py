"""Errors and the accuracy of estimates, against a number that was swept."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mixfield.arrays import Floats
from mixfield.campaign.config.sweeps import facet_title, swept_values
from mixfield.campaign.tables.summaries import Z
from mixfield.report.looks import ALARM, WIDTH, Look, show_decades, wrapped
from mixfield.report.plots.speed import list_breakdowns, mark, show_variants, tick_each
from mixfield.report.tidy import in_order, split


def against(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """The swept value of `key` becomes the column `x`, and leaves the facet's title."""
    swept = [swept_values(case) for case in rows["case"]]
    values = [float(each.pop(key)) for each in swept]
    return rows.assign(x=values, facet=list(map(facet_title, rows["data"], swept)))


def draw_accuracy(estimates: pd.DataFrame, across: str, looks: Mapping[str, Look]) -> Figure:
    """A row of panels for each parameter, and a curve for each variant along `x`."""
    parameters, variants = split(estimates, "parameter"), in_order(estimates, "variant")
    figure = Figure(figsize=(WIDTH, 0.9 + 1.9 * len(parameters)), layout="constrained")
    grid = figure.subplots(len(parameters), 3, sharex=True, squeeze=False)
    logarithmic = estimates["x"].min() > 0
    span = np.ptp(np.log(estimates["x"]) if logarithmic else estimates["x"])
    for row, (parameter, rows) in zip(grid, parameters.items(), strict=True):
        for axes, (measure, ideal) in zip(
            row, {"bias": 0.0, "rmse": 0.0, "coverage": 0.95}.items(), strict=True
        ):
            for variant, curve in split(rows.sort_values("x"), "variant").items():
                step = 0.02 * span * (variants.index(variant) - (len(variants) - 1) / 2)
                x = curve["x"] * np.exp(step) if logarithmic else curve["x"] + step
                unit = curve["truth"] if parameter == "microergodic" and measure != "coverage" else 1.0
                bars = _wilson(curve) if measure == "coverage" else Z * curve[f"{measure}_mcse"] / unit
                look = looks[variant]
                axes.errorbar(
                    x, curve[measure] / unit, bars, color=look.colour, marker=look.marker, markersize=5
                )
            axes.axhline(ideal, color="black", linestyle=":", linewidth=1)
            tick_each(axes, estimates["x"])
        row[2].set_ylim(max(0, min(0.8, row[2].get_ylim()[0])), 1.02)
        row[0].set_ylabel(parameter.replace("_", " "))
    for top, bottom, title in zip(grid[0], grid[-1], ("Bias", "RMSE", "Coverage"), strict=True):
        top.set_title(title, fontweight="bold", loc="left")
        bottom.set_xlabel(across)
    figure.align_ylabels(grid[:, 0])
    show_variants(figure, estimates.assign(emulated=""), looks)
    return figure


def _wilson(estimates: pd.DataFrame) -> Floats:
    """How far the interval for each coverage reaches below it and above it."""
    share, added = estimates["coverage"], Z**2 / estimates["intervals"]
    middle, reach = share + added / 2, np.sqrt(added * share * (1 - share) + added**2 / 4)
    return np.abs([(middle + side * reach) / (1 + added) - share for side in (-1, 1)])


def draw_trends(
    points: pd.DataFrame,
    across: str,
    quantities: Mapping[str, tuple[str, float | None]],
    looks: Mapping[str, Look],
) -> Figure:
    """A curve for each variant along `x`. A quantity has a label; an error also has a line, or NaN."""
    facets = split(points.sort_values("x", kind="stable"), "facet")
    size = (min(WIDTH, 3.5 + 4.75 * len(facets)), 1 + max(3.2, 2.2 * len(quantities)))
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(quantities), len(facets), sharex="col", squeeze=False)
    for column, (name, rows) in zip(grid.T, facets.items(), strict=True):
        for axes, (quantity, (label, line)) in zip(column, quantities.items(), strict=True):
            for variant, curve in split(rows, "variant").items():
                axes.plot(curve["x"], curve[quantity], color=looks[variant].colour)
                mark(axes, curve, "x", quantity, looks[variant])
            if line is not None:
                show_decades(axes, np.append(points[quantity].to_numpy(float), line), floor=-10)
                axes.axhline(line, color=ALARM, linestyle=":")
            tick_each(axes, rows["x"])
            axes.set_ylabel(label if axes.get_subplotspec().is_first_col() else "")
        column[0].set_title(wrapped(name, 100 // len(facets)), fontweight="bold", loc="left")
        column[-1].set_xlabel(across)
        list_breakdowns(column[0], rows, "x", height=0.12)
    figure.align_ylabels(grid[:, 0])
    show_variants(figure, points, looks)
    return figure
