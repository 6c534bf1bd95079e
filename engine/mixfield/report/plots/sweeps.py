"""Errors against a number that was swept."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mixfield.campaign.config.sweeps import swept_values
from mixfield.report.looks import ALARM, WIDTH, Look, show_decades, wrapped
from mixfield.report.plots.speed import list_breakdowns, mark, show_variants, tick_each
from mixfield.report.tidy import facet_title, split


def against(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """The swept value of `key` becomes the column `x`, and leaves the facet's title."""
    swept = [swept_values(case) for case in rows["case"]]
    values = [float(each.pop(key)) for each in swept]
    return rows.assign(x=values, facet=list(map(facet_title, rows["data"], swept)))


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
