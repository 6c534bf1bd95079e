"""Pictures of a variogram, and of the residuals of a validation."""

import textwrap
from collections.abc import Callable
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from mixfield.arrays import Floats
from mixfield.data.description import Attributes
from mixfield.data.observations import Observations
from mixfield.data.output import atomic_path
from mixfield.inference.cross_validation import CrossValidation
from mixfield.inference.variograms import Variogram

_MOST_IN_A_ROW = 4
_COLOURS = "#332288", "#44AA99", "#CC6677", "#DDAA33", "#88CCEE", "#117733", "#AA4499", "#882255"
_DOTS, _GUIDE = "#332288", "0.45"
_LIMIT = float(ndtri(0.975))


def save(draw: Callable[[], Figure], path: Path) -> None:
    # Names come from users' files, and a $ in one must not start a formula.
    with mpl.rc_context({"text.parse_math": False, "text.usetex": False}), atomic_path(path) as temporary:
        draw().savefig(temporary, dpi=150, bbox_inches="tight")


def axis_label(about: Attributes) -> str:
    if about.get("standard_name") in ("longitude", "latitude"):
        return about["standard_name"]
    name, units = textwrap.shorten(about.get("long_name", ""), 60), about.get("units", "1")
    return name + f" ({units})" * (units not in ("", "1"))


def draw_variogram(
    found: Variogram, curve: tuple[Floats, Floats] | None, title: str, length_unit: str, time_unit: str
) -> Figure:
    """A panel for each direction, and a colour for each lag. With no `curve`, the fitted means are joined."""
    directions, lags = (
        np.zeros(len(found.pairs)) if each is None else each for each in (found.direction, found.lag)
    )
    panels = list(dict.fromkeys(directions.tolist()))
    columns = min(len(panels), _MOST_IN_A_ROW)
    rows = -(-len(panels) // columns)
    figure = Figure(
        figsize=(6.5 if columns == 1 else 1 + 2.8 * columns, 1.2 + 3 * rows), layout="constrained"
    )
    grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, direction in zip(grid, panels, strict=False):
        for at, lag in enumerate(np.unique(lags)):
            own, colour = (directions == direction) & (lags == lag), _COLOURS[at % len(_COLOURS)]
            label = (
                "Data (area: number of pairs)" if found.lag is None else f"Lag {lag:g} {time_unit}".strip()
            )
            sizes = 8 + 50 * found.pairs[own] / found.pairs.max()
            axes.scatter(
                found.distance[own], found.semivariance[own], sizes, colour, linewidths=0, label=label
            )
            if found.fitted is not None:
                line = curve or (found.distance[own], found.fitted[own])
                axes.plot(*line, color=colour, linewidth=1.3, label="_" if at else "Fitted model")
        if found.direction is not None:
            axes.set_title(f"{direction:g}\N{DEGREE SIGN} clockwise from +y", fontsize="medium")
    for axes in grid[len(panels) :]:
        axes.set_visible(False)
    grid[0].set(xlim=(0, None), ylim=(0, 1.05 * grid[0].get_ylim()[1]))
    figure.suptitle(textwrap.fill(title, 70))
    for axes in grid[::columns]:
        axes.set_ylabel("Semivariance")
    for axes in grid[max(0, len(panels) - columns) : len(panels)]:
        axes.set_xlabel("Distance" + f" ({length_unit})" * bool(length_unit))
    entries = {
        label: handle
        for axes in grid
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    labels = sorted(entries, key=lambda label: label == "Fitted model")
    figure.legend(
        [entries[each] for each in labels],
        labels,
        loc="outside lower center",
        ncols=min(5, 2 + columns),
        frameon=False,
    )
    return figure


def draw_diagnostics(
    checked: CrossValidation, points: Observations, quantity: Attributes, title: str
) -> Figure:
    """`points` are those that were forecast."""
    figure = Figure(figsize=(9.5, 8), layout="constrained")
    (against, spread), (normal, where) = figure.subplots(2, 2)
    forecast, z = checked.observed - checked.residual, checked.zscore
    size = float(np.clip(3000 / len(z), 1, 18))

    def dots(axes: Axes, x: Floats, y: Floats, title: str, xlabel: str, ylabel: str) -> None:
        axes.scatter(x, y, size, _DOTS, alpha=0.7, linewidths=0, rasterized=True)
        axes.set(title=title, xlabel=xlabel, ylabel=ylabel)

    standardised = "Standardised residual"
    dots(against, forecast, checked.observed, "Observed against forecast", "Forecast", axis_label(quantity))
    against.axline((forecast[0], forecast[0]), slope=1, color=_GUIDE, linewidth=1)
    inside = f"{checked.scores.coverage:.1%} lie within the 95% limits"
    dots(spread, forecast, z, inside, "Forecast", standardised)
    for level, style in ((-_LIMIT, "--"), (0, "-"), (_LIMIT, "--")):
        spread.axhline(level, color=_GUIDE, linewidth=1, linestyle=style)
    expected = ndtri((np.arange(len(z)) + 0.5) / len(z))
    dots(
        normal,
        expected,
        np.sort(z),
        f"Mean {z.mean():z.2f}, standard deviation {z.std():.2f}",
        "Normal quantile",
        standardised,
    )
    normal.axline((0, 0), slope=1, color=_GUIDE, linewidth=1)
    labels = [axis_label(about) for about in points.description.coordinates]
    if points.locations.shape[1] == 1:
        dots(where, points.locations[:, 0], z, "Residuals along the line", labels[0], standardised)
    else:
        order = np.argsort(np.abs(z))
        x, y = points.locations[order, :2].T
        drawn = where.scatter(
            x, y, 1.5 * size, z[order], cmap="coolwarm", vmin=-3, vmax=3, linewidths=0, rasterized=True
        )
        figure.colorbar(drawn, ax=where, label=standardised, extend="both")
        where.set(title="Residuals by place", xlabel=labels[0], ylabel=labels[1])
        where.set_aspect("equal" if 0.2 * np.ptp(x) < np.ptp(y) < 5 * np.ptp(x) else "auto")
        where.ticklabel_format(useOffset=False, style="plain")
        where.locator_params(nbins=4)
    figure.suptitle(title)
    return figure
