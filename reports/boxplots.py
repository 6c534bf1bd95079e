"""The paper's Figures 5, 6 and 7: quantities by row, scenarios by column and variants along x."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from looks import ALARM, WIDTH, Look
from mixfield.arrays import Floats
from tidy import in_order, split

_REACH = 4.0
"""How far a panel may extend beyond its boxes, in multiples of the height that they span."""


def draw_boxplots(fits: pd.DataFrame, quantities: Mapping[str, str], looks: Mapping[str, Look]) -> Figure:
    """`quantities` maps columns of `fits` to axis labels."""
    scenarios, variants = split(fits, "data"), in_order(fits, "variant")
    heights = [0.62] + [2.1] * len(quantities)
    width = min(WIDTH, 1.5 + len(scenarios) * (1.5 + 0.4 * len(variants)))
    figure = Figure(figsize=(width, sum(heights) + 1.5), layout="constrained")
    grid = figure.subplots(len(heights), len(scenarios), sharex=True, squeeze=False, height_ratios=heights)
    for column, (name, rows) in enumerate(scenarios.items()):
        groups = list(split(rows, "variant").values())
        grid[0, column].set_title(name, fontweight="bold")
        _draw_counts(grid[0, column], groups, next(iter(quantities)), labelled=column == 0)
        for axes, (quantity, label) in zip(grid[1:, column], quantities.items(), strict=True):
            samples = [group[quantity].dropna().to_numpy(float) for group in groups]
            _draw_boxes(axes, samples, [looks[variant] for variant in variants])
            if not any(sample.size for sample in samples):
                axes.text(0.5, 0.5, "no estimates", transform=axes.transAxes, ha="center", color=ALARM)
                axes.set_yticks([])
            elif quantity == "factorizations":
                _frame_counts(axes, samples)
            else:
                _frame_values(axes, samples, _truth(rows, quantity))
            axes.set_ylabel(label if column == 0 else "")
        grid[-1, column].set_xticks(range(len(variants)), variants, rotation=90)
        grid[-1, column].set_xlim(-0.6, len(variants) - 0.4)
    figure.align_ylabels(grid[1:, 0])
    return figure


def panel_limits(samples: Sequence[Floats], truth: float | None) -> tuple[float, float]:
    """Limits that hold the truth and the data, but for values far beyond the boxes. No value is negative."""
    values = np.concatenate(samples)
    boxes = np.array([np.percentile(sample, [25, 75]) for sample in samples if sample.size])
    # A variant that has gone wrong must not set the scale. The first is usually 100D.
    near = boxes[(boxes[:, 1] <= 3 * boxes[0, 1]) & (3 * boxes[:, 1] >= boxes[0, 1])]
    lower, upper = near.min(), near.max()
    reach = _REACH * (upper - lower) or abs(upper)
    kept = [lower, upper, *values[(values >= lower - reach) & (values <= upper + reach)]]
    kept += [] if truth is None else [truth]
    low, high = min(kept), max(kept)
    margin = 0.12 * (high - low) or 0.1 * abs(high) or 1.0
    return low - margin, high + margin


def count_fits(fits: pd.DataFrame, quantity: str) -> dict[str, int]:
    """How many fits a box holds, how many of those did not converge, and how many gave no estimate."""
    held = fits[quantity].notna()
    estimated = fits["variance"].notna()
    return {
        "in the box": int(held.sum()),
        "not converged": int((held & estimated & (fits["status"] != "converged")).sum()),
        "broke down": int((~held | ~estimated).sum()),
    }


def _truth(fits: pd.DataFrame, quantity: str) -> float | None:
    """A parameter of another kernel has no true value."""
    first = fits.iloc[0]
    known = f"true_{quantity}" in fits and first["kernel"] == first["true_kernel"]
    return float(first[f"true_{quantity}"]) if known else None


def _draw_counts(axes: Axes, groups: Sequence[pd.DataFrame], quantity: str, *, labelled: bool) -> None:
    counts = [count_fits(group, quantity) for group in groups]
    for x, count in enumerate(counts):
        for y, number in enumerate(count.values()):
            colour = "black" if y == 0 else ALARM if number else "#999999"
            weight = "bold" if y and number else "normal"
            axes.text(x, y, str(number), ha="center", va="center", size=9, color=colour, weight=weight)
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


def _frame_counts(axes: Axes, samples: Sequence[Floats]) -> None:
    """A logarithmic axis holds every count, from a search that broke down at once to one that ran out."""
    counts = np.concatenate(samples)
    axes.set_yscale("symlog", linthresh=1)
    axes.set_ylim(counts.min() / 1.6, counts.max() * 1.6 or 1)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")


def _frame_values(axes: Axes, samples: Sequence[Floats], truth: float | None) -> None:
    low, high = panel_limits(samples, truth)
    backing = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
    for x, sample in enumerate(samples):
        if above := (sample > high).sum():
            axes.text(x, high, f"▲{above}", ha="center", va="top", size=8, bbox=backing)
        if below := (sample < low).sum():
            axes.text(x, low, f"▼{below}", ha="center", va="bottom", size=8, bbox=backing)
    if truth is not None:
        axes.axhline(truth, color=ALARM, linestyle=":", linewidth=1.6)
    axes.set_ylim(low, high)
    axes.ticklabel_format(axis="y", useOffset=False)
