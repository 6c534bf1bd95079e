"""Speed against the number of ranks, the effect of each optimisation, and the bytes that ranks send."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator

from mixfield.campaign.config import Scaling
from mixfield.report.looks import Look, panels
from mixfield.report.plots.speed import list_breakdowns, mark, show_variants, tick_each
from mixfield.report.tidy import in_order, split
from mixfield.solver.compute import ITERATIVE

_CROWDED = "#EFEFEF"
_SCHEDULES: dict[str, tuple[str, Any, str]] = {
    "bound": ("bound: no 16-bit products", ":", "x"),
    "lookahead": ("lookahead", "-", "o"),
    "no lookahead": ("no lookahead", "--", "s"),
    "2d, lookahead": ("2d mapping, lookahead", "-.", "^"),
    "2d, no lookahead": ("2d mapping, no lookahead", (0, (1, 3)), "v"),
}


def with_efficiency(points: pd.DataFrame, study: Scaling) -> pd.DataFrame:
    """Adds `size`, the config's, which names a curve; and the Flop/s of a thread against the fewest ranks'.

    A point with more threads than cores measures the operating system, and has no efficiency.
    """
    sizes = {(study.n_at(size, ranks), ranks): size for size in study.sizes for ranks in study.ranks or [1]}
    points = points.assign(size=[sizes[key] for key in zip(points["n"], points["ranks"], strict=True)])
    work = points["flops"].mask(points["variant"] == ITERATIVE, points["n"] / points["seconds"])
    rate = (work / (points["ranks"] * points["threads"])).mask(points["crowded"])
    fewest = rate.where(points["ranks"] == points["ranks"].min())
    first = fewest.groupby([points["facet"], points["size"], points["variant"]]).transform("max")
    return points.assign(efficiency=100 * rate / first)


def draw_scaling(points: pd.DataFrame, weak: bool, looks: Mapping[str, Look]) -> Figure:
    curves = points.assign(gigaflops=points["flops"] / 1e9).groupby(["facet", "size"], sort=False)
    figure, grid = panels(2 * len(curves), 2, 4.2)
    for index, (_, rows) in enumerate(curves):
        speed, efficiency = grid[2 * index : 2 * index + 2]
        rows = rows.sort_values("ranks", kind="stable")
        for variant, line in split(rows, "variant").items():
            look, fair = looks[variant], line[~line["crowded"]]
            ideal = line["gigaflops"].iloc[0] * line["ranks"] / line["ranks"].iloc[0]
            speed.plot(line["ranks"], ideal, color=look.colour, linestyle=":", linewidth=1)
            speed.plot(fair["ranks"], fair["gigaflops"], color=look.colour)
            efficiency.plot(fair["ranks"], fair["efficiency"], color=look.colour)
            mark(speed, line, "ranks", "gigaflops", look)
            mark(efficiency, fair, "ranks", "efficiency", look)
        steps = rows.drop_duplicates("ranks")
        labels = [f"{ranks}\nn = {n:,}" for ranks, n in steps[["ranks", "n"]].to_numpy()] if weak else None
        for axes, label in ((speed, "GFlop/s"), (efficiency, "efficiency, %")):
            tick_each(axes, steps["ranks"], labels)
            axes.set(xlabel="ranks", ylabel=label)
            axes.set_title(
                rows["facet"].iloc[0] + ("" if weak else f", n = {rows['n'].iloc[0]:,}"),
                fontweight="bold",
                loc="left",
            )
            _shade_crowded(axes, steps, label=axes is efficiency)
        speed.set_yscale("log")
        speed.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
        speed.yaxis.set_major_formatter("{x:,g}")
        speed.minorticks_off()
        efficiency.axhline(100, color="black", linestyle=":", linewidth=1)
        efficiency.set_ylim(0, 1.1 * np.nanmax([100, *rows["efficiency"]]))
        list_breakdowns(efficiency, rows)
    show_variants(figure, points, looks)
    return figure


def _shade_crowded(axes: Axes, steps: pd.DataFrame, label: bool) -> None:
    axes.set_xlim(steps["ranks"].min() / 1.15, steps["ranks"].max() * 1.15)
    if steps["crowded"].any():
        start, end = steps["ranks"][steps["crowded"]].min() / 1.15, axes.get_xlim()[1]
        axes.axvspan(start, end, color=_CROWDED, zorder=0)
        if label:
            where, middle = axes.get_xaxis_transform(), (start * end) ** 0.5
            axes.text(
                middle, 0.5, "more threads than cores", rotation=90, transform=where, ha="center", va="center"
            )


def draw_optimisations(points: pd.DataFrame, looks: Mapping[str, Look]) -> Figure:
    """A panel for each variant, and a line for each schedule."""
    points = points.assign(gigaflops=points["flops"] / 1e9).sort_values("n", kind="stable")
    groups = [rows for place in split(points, "place").values() for rows in split(place, "variant").values()]
    figure, grid = panels(len(groups), 3, 4.0, share=True)
    for axes, rows in zip(grid, groups, strict=True):
        first = rows.iloc[0]
        for schedule, line in split(rows, "schedule").items():
            _, style, marker = _SCHEDULES[schedule]
            colour = looks[first["variant"]].colour
            axes.plot(line["n"], line["gigaflops"], color=colour, linestyle=style, marker=marker)
        tick_each(axes, points["n"])
        axes.set(xlabel="locations, n", ylabel="GFlop/s")
        axes.tick_params(labelbottom=True, labelleft=True)
        emulated = " (emulated)" * bool((rows["emulated"] != "").any())
        axes.set_title(f"{first['variant']}{emulated}\n{first['place']}", fontweight="bold", loc="left")
        list_breakdowns(axes, rows)
    grid[0].set_ylim(bottom=0)
    handles = [
        Line2D([], [], color="black", linestyle=style, marker=marker, label=label)
        for schedule, (label, style, marker) in _SCHEDULES.items()
        if schedule in set(points["schedule"])
    ]
    figure.legend(
        handles=handles, loc="outside upper center", ncols=len(handles), frameon=False, handlelength=4
    )
    return figure


def draw_bytes(points: pd.DataFrame, looks: Mapping[str, Look]) -> Figure:
    """Bars for each size and grid. Over a bar stands its share of the first variant's, which is FP64."""
    scenarios, variants = split(points, "facet"), in_order(points, "variant")
    figure, grid = panels(len(scenarios), 1, 3.8)
    width = 0.8 / len(variants)
    for axes, (name, rows) in zip(grid, scenarios.items(), strict=True):
        groups = [group for _, group in rows.groupby(["ranks", "n"])]
        for position, group in enumerate(groups):
            sent = group.set_index("variant")["bytes_sent"].reindex(variants) / 1e6
            offsets = (np.arange(len(variants)) - (len(variants) - 1) / 2) * width
            bars = axes.bar(position + offsets, sent, width, color=[looks[each].colour for each in variants])
            shares = [f"{share:.0%}" if np.isfinite(share) else "" for share in sent / sent.iloc[0]]
            axes.bar_label(bars, shares, size="small", rotation=90 * (len(groups) * len(variants) > 24))
        labels = [f"grid {group['grid'].iloc[0]}\nn = {group['n'].iloc[0]:,}" for group in groups]
        axes.set_xticks(range(len(groups)), labels)
        axes.set(ylabel="MB sent in one factorization", ymargin=0.12)
        axes.yaxis.set_major_formatter("{x:,.10g}")
        axes.set_title(name, fontweight="bold", loc="left")
    handles = [Patch(color=looks[variant].colour, label=variant) for variant in variants]
    figure.legend(handles=handles, loc="outside right upper", frameon=False, labelspacing=0.9)
    return figure
