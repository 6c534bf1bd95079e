"""The precision of each tile, as in the paper's Figure 1, and which variants came to the same map."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mixfield.report.looks import WIDTH, panels
from mixfield.report.tidy import in_order, split

_PRECISIONS = {
    "D": ("FP64", "#1B1B3A"),
    "S": ("FP32", "#4477AA"),
    "H": ("FP16", "#F4C95D"),
    "B": ("BF16", "#EE7733"),
}


def draw_maps(points: pd.DataFrame, maps: pd.DataFrame) -> Figure:
    """A panel for each map that a variant came to. `points` are of one size."""
    mapped = points[points["map"] != ""]
    groups = [group for rows in split(mapped, "variant").values() for group in split(rows, "map").values()]
    figure, grid = panels(len(groups), 5, 2.75)
    figure.set_figwidth(WIDTH * max(3, min(len(groups), 5)) / 5)
    for axes, group in zip(grid, groups, strict=True):
        first = group.iloc[0]
        rows = list(maps[maps["map"] == first["map"]]["tiles"])
        image = np.full((len(rows), len(rows)), np.nan)
        for i, letters in enumerate(rows):
            image[i, : i + 1] = [list(_PRECISIONS).index(letter) for letter in letters]
        colours = ListedColormap([colour for _, colour in _PRECISIONS.values()])
        gap = min(0.5, 12 / len(rows))
        axes.pcolormesh(image, cmap=colours, vmin=-0.5, vmax=3.5, edgecolors="white", linewidth=gap)
        axes.set(ylim=(len(rows), 0), xticks=[], yticks=[])
        axes.set_box_aspect(1 if len(groups) < 3 else None)
        axes.spines[:].set_visible(False)
        axes.set_title(first["variant"], fontweight="bold")
        lines = [first["realised"], *(f"{letter} emulated" for letter in first["emulated"])]
        axes.text(0.95, 0.97, "\n".join(lines), transform=axes.transAxes, ha="right", va="top")
        if len(group) < (mapped["variant"] == first["variant"]).sum():
            axes.set_xlabel(textwrap.fill("; ".join(in_order(group, "facet")), 28, break_on_hyphens=False))
    handles = [Patch(color=colour, label=f"{key}: {name}") for key, (name, colour) in _PRECISIONS.items()]
    figure.legend(handles=handles, loc="outside upper center", ncols=len(handles), frameon=False)
    return figure


def arithmetic_notes(rows: pd.DataFrame) -> list[str]:
    """Sentences on the variants that were the same computation, were emulated or raised their precision."""
    same: dict[str, list[str]] = {}
    for name, data in split(rows[rows["map"] != ""], "facet").items():
        # `realised` tells a whitened map from a plain one.
        computations = (data["map"] + data["realised"]).groupby(data["variant"], sort=False).agg(frozenset)
        for _, group in computations.groupby(computations.map(sorted).map("".join), sort=False):
            if len(group) > 1:
                same.setdefault(" and ".join(group.index), []).append(name)
    everywhere = in_order(rows, "facet")
    notes = [
        f"{variants} are the same map" + ("." if names == everywhere else f" on {'; '.join(names)}.")
        for variants, names in same.items()
    ]
    if emulated := in_order(rows[rows["emulated"] != ""], "variant"):
        notes.append(
            f"Emulated here: the 16-bit tiles of {', '.join(emulated)}. They round their operands and "
            "multiply in FP32, which gives the 16-bit error without the speed."
        )
    if raised := int((rows["raised"] != "").sum()):
        notes.append(f"auto raised its precision for {raised} of its fields; the raised column says why.")
    return notes
