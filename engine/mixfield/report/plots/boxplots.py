"""The paper's Figures 5, 6 and 7, and their like: quantities by row, facets by column, variants along x."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from mixfield.arrays import Floats
from mixfield.campaign.tables.angles import PERIODS, unwrapped
from mixfield.campaign.tables.summaries import true_value
from mixfield.campaign.tables.verdicts import FINISHED
from mixfield.model.model import NUGGETS, all_parameters
from mixfield.report.looks import ALARM, WIDTH, Look, show_decades, wrapped
from mixfield.report.tidy import in_order, split

_REACH = 4.0
"""How far a panel may extend beyond its boxes, in multiples of the height that they span."""


@dataclass(frozen=True)
class Quantity:
    """A column of the fits. `line` is drawn across its panels; a parameter has its true value there."""

    column: str
    label: str
    scale: Literal["values", "counts", "decades"] = "values"
    line: float = np.nan


def draw_boxplots(fits: pd.DataFrame, quantities: Sequence[Quantity], looks: Mapping[str, Look]) -> Figure:
    facets = split(fits, "facet")
    heights = [0.62] + [2.1 if len(quantities) < 4 else 1.8] * len(quantities)
    width = min(WIDTH, 1.5 + len(facets) * (1.7 + 0.4 * fits["variant"].nunique()))
    figure = Figure(figsize=(width, sum(heights) + 1.6), layout="constrained")
    grid = figure.subplots(len(heights), len(facets), sharex="col", squeeze=False, height_ratios=heights)
    for column, (name, rows) in enumerate(facets.items()):
        groups, variants = list(split(rows, "variant").values()), in_order(rows, "variant")
        grid[0, column].set_title(wrapped(name, 26), fontweight="bold")
        _draw_counts(grid[0, column], groups, quantities[0].column, labelled=column == 0)
        for axes, quantity in zip(grid[1:, column], quantities, strict=True):
            known = f"true_{quantity.column}" in rows
            line = true_value(rows, quantity.column) if known else quantity.line
            values = unwrapped(quantity.column, rows[quantity.column], line)
            samples = [
                each.dropna().to_numpy(float) for _, each in values.groupby(rows["variant"], sort=False)
            ]
            _draw_boxes(axes, samples, [looks[variant] for variant in variants])
            if len(rows) == len(variants) and (errors := f"{quantity.column}_se") in rows:
                samples = _with_intervals(axes, samples, rows[errors].to_numpy(float))
            if _is_not_in_the_model(rows, quantity.column):
                axes.text(
                    0.5, 0.5, "not in this model", transform=axes.transAxes, ha="center", color="#777777"
                )
                axes.set_yticks([])
            else:
                _frame(axes, samples, quantity, line)
            axes.set_ylabel(quantity.label if column == 0 else "")
        grid[-1, column].set_xticks(range(len(variants)), variants, rotation=90)
        grid[-1, column].set_xlim(-0.6, len(variants) - 0.4)
    figure.align_ylabels(grid[1:, 0])
    return figure


def _is_not_in_the_model(fits: pd.DataFrame, column: str) -> bool:
    """A fit that has an estimate has one of each parameter of its model, but for a nugget of zero."""
    is_parameter = column not in NUGGETS and column in all_parameters()
    return bool(is_parameter and fits["variance"].notna().any() and fits[column].isna().all())


def panel_limits(samples: Sequence[Floats], truth: float) -> tuple[float, float]:
    """Limits that hold the truth, unless it is NaN, and the data, but for values far beyond the boxes."""
    values = np.concatenate(samples)
    boxes = np.array([np.percentile(sample, [25, 75]) for sample in samples if sample.size])
    # A variant that has gone wrong must not set the scale. The first is usually 100D.
    sizes = np.abs(boxes).max(axis=1)
    near = boxes[(sizes <= 3 * sizes[0]) & (3 * sizes >= sizes[0])]
    lower, upper = near.min(), near.max()
    reach = _REACH * (upper - lower) or abs(upper)
    kept = [lower, upper, truth, *values[(values >= lower - reach) & (values <= upper + reach)]]
    low, high = np.nanmin(kept), np.nanmax(kept)
    margin = 0.12 * (high - low) or 0.1 * abs(high) or 1.0
    return low - margin, high + margin


def count_fits(fits: pd.DataFrame, quantity: str) -> dict[str, int]:
    """How many fits a box holds, how many of those did not converge, and how many gave it no number."""
    held = fits[quantity].notna()
    estimated = fits["variance"].notna()
    return {
        "in the box": int(held.sum()),
        "not converged": int((held & estimated & ~fits["status"].isin(FINISHED)).sum()),
        "failed": int((~held | ~estimated).sum()),
    }


def _draw_counts(axes: Axes, groups: Sequence[pd.DataFrame], quantity: str, *, labelled: bool) -> None:
    counts = [count_fits(group, quantity) for group in groups]
    size = 9 if len(groups) * len(str(len(groups[0]))) < 24 else 7
    for x, count in enumerate(counts):
        for y, number in enumerate(count.values()):
            colour = "black" if y == 0 else ALARM if number else "#999999"
            weight = "bold" if y and number else "normal"
            axes.text(x, y, str(number), ha="center", va="center", size=size, color=colour, weight=weight)
    axes.set_ylim(2.5, -0.5)
    axes.set_yticks(range(3), list(counts[0]) if labelled else [""] * 3)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _draw_boxes(axes: Axes, samples: Sequence[Floats], looks: Sequence[Look]) -> None:
    axes.grid(axis="y")
    for x, (sample, look) in enumerate(zip(samples, looks, strict=True)):
        if sample.size:
            axes.boxplot(
                sample,
                positions=[x],
                widths=0.68,
                manage_ticks=False,
                patch_artist=True,
                boxprops={"facecolor": (look.colour, 0.75), "linewidth": 0.8},
                medianprops={"color": "black", "linewidth": 1.6},
                flierprops={"markersize": 3, "markerfacecolor": look.colour, "markeredgewidth": 0.4},
            )


def _with_intervals(axes: Axes, samples: Sequence[Floats], errors: Floats) -> list[Floats]:
    """One fit has no spread to set its distance from the truth against, so it gets its 95% interval."""
    shown = []
    for x, (sample, error) in enumerate(zip(samples, errors, strict=True)):
        if sample.size and np.isfinite(error):
            axes.errorbar(x, sample[0], 1.96 * error, color="black", linewidth=0.8, capsize=6)
            sample = sample[0] + 1.96 * error * np.array([-1, 1])
        shown.append(sample)
    return shown


def _frame(axes: Axes, samples: Sequence[Floats], quantity: Quantity, line: float) -> None:
    values = np.concatenate(samples)
    if not values.size:
        axes.text(0.5, 0.5, "no values", transform=axes.transAxes, ha="center", color=ALARM)
        axes.set_yticks([])
        return
    if not np.isnan(line):
        axes.axhline(line, color=ALARM, linestyle=":", linewidth=1.6)
    if quantity.scale == "decades":
        show_decades(axes, np.append(values, line))
    elif quantity.scale == "counts":
        # Every count is held, from a search that broke down at once to one that ran out.
        axes.set_yscale("symlog", linthresh=1)
        axes.set_ylim(values.min() / 1.6, values.max() * 1.6 or 1)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if values.max() > 2 * values.min() else "all"))
        axes.yaxis.set_major_formatter("{x:g}")
    else:
        _frame_values(axes, samples, line)
        if period := PERIODS.get(quantity.column):
            axes.yaxis.set_major_formatter(lambda angle, _: f"{round(angle, 9) % period:g}")


def _frame_values(axes: Axes, samples: Sequence[Floats], truth: float) -> None:
    low, high = panel_limits(samples, truth)
    backing = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
    for x, sample in enumerate(samples):
        if above := (sample > high).sum():
            axes.text(x, high, f"▲{above}", ha="center", va="top", size=8, bbox=backing)
        if below := (sample < low).sum():
            axes.text(x, low, f"▼{below}", ha="center", va="bottom", size=8, bbox=backing)
    axes.set_ylim(low, high)
    axes.ticklabel_format(axis="y", useOffset=False)
