"""A real field: maps of the data and of its kriging, and the checks of its fitted model."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import ndtri

from mixfield.campaign.tables.summaries import Z
from mixfield.report.looks import WIDTH, Look, panels
from mixfield.report.tidy import split

_RESIDUALS = 4.5
"""A standardised residual beyond this is drawn at the edge, and counted."""

_CURVES: dict[str, tuple[str, Any]] = {
    "all lags": ("all lags in time", "-"),
    "one time": ("no lag in time", "--"),
    "along": ("along the long axis", "--"),
    "across": ("across it", ":"),
}
"""The label and the line of each of a model's variograms, where it has several."""


def draw_field(points: pd.DataFrame, surface: pd.DataFrame, gridded: bool) -> Figure:
    """`surface` has x, y, mean and variance: on a grid, or else at the held-out points."""
    width, height = np.ptp(points["x"]), np.ptp(points["y"])
    shape = float(np.clip(height / width if width else np.inf, 0.25, 1.3))
    figure, (data, mean, deviation) = panels(3, 3, 2.1 + 3.3 * shape)
    low, high = points["value"].quantile([0.005, 0.995])
    colours = {"cmap": "viridis", "vmin": low, "vmax": high}
    _scatter(data, points, "value", "Data", "both", **colours)
    surface = surface.assign(deviation=np.sqrt(surface["variance"].astype(float)))
    paint = _mesh if gridded else _scatter
    paint(mean, surface, "mean", "Kriging mean", "both", **colours)
    paint(deviation, surface, "deviation", "Kriging standard deviation", "neither", cmap="cividis_r")
    for axes in (mean, deviation):
        axes.sharex(data)
        axes.sharey(data)
    for axes in (data, mean, deviation):
        _frame_map(axes, points)
        axes.set_xlabel(_axis_label(points, "x"), parse_math=False)
    data.set_ylabel(_axis_label(points, "y"), parse_math=False)
    figure.supxlabel(textwrap.shorten(_axis_label(points, "value", ""), 120), size="medium", parse_math=False)
    return figure


def draw_line(points: pd.DataFrame, surface: pd.DataFrame, gridded: bool) -> Figure:
    """A field in one dimension. `surface` has x, mean and variance: on a grid, or at the held-out points."""
    figure, (axes,) = panels(1, 1, 4.2)
    held_out, size = points["held_out"].astype(bool), float(np.clip(10_000 / len(points), 1, 16))
    for rows, label, fill in (
        (points[~held_out], "fitted", "black"),
        (points[held_out], "held out", "white"),
    ):
        style: dict[str, Any] = {"facecolors": fill, "edgecolors": "black", "linewidths": 0.6}
        axes.scatter(rows["x"], rows["value"], size, label=label, zorder=3, rasterized=True, **style)
    x, mean, variance = surface[["x", "mean", "variance"]].to_numpy(float).T
    reach = Z * np.sqrt(variance)
    if surface.empty:
        axes.text(0.5, 0.5, "no variant was kriged", transform=axes.transAxes, ha="center")
    elif gridded:
        axes.plot(x, mean, color="C0", label="kriging mean")
        axes.fill_between(x, mean - reach, mean + reach, color="C0", alpha=0.25, lw=0, label="95% interval")
    else:
        axes.errorbar(x, mean, reach, fmt="_", color="C0", label="kriging mean,\nand 95% interval")
    axes.set_xlabel(_axis_label(points, "x"), parse_math=False)
    axes.set_ylabel(_axis_label(points, "value"), parse_math=False)
    figure.legend(loc="outside right upper", frameon=False, labelspacing=0.9)
    return figure


def draw_checks(variograms: pd.DataFrame, predictions: pd.DataFrame, looks: Mapping[str, Look]) -> Figure:
    figure = Figure(figsize=(WIDTH, 4.2), layout="constrained")
    variogram, quantiles = figure.subplots(1, 2)
    variograms = variograms if "curve" in variograms else variograms.assign(curve="")
    empirical, fitted = (variograms[(variograms["variant"] == "") == wanted] for wanted in (True, False))
    curves, residuals = split(fitted, "variant"), split(predictions, "variant")
    for index, (variant, curve) in enumerate(curves.items()):
        # Curves that coincide still show their markers, each at other places.
        every = (10 + 30 * index // len(curves), 30)
        for kind, rows in split(curve.sort_values("distance"), "curve").items():
            line = _line(looks[variant]) | ({"linestyle": _CURVES[kind][1]} if kind else {})
            variogram.plot(rows["distance"], rows["semivariance"], markevery=every, **line)
    variogram.plot(empirical["distance"], empirical["semivariance"], "k+", markersize=9, zorder=3)
    variogram.set(xlabel="distance", ylabel="semivariance", xlim=(0, None))
    largest = np.nanmax([0, *empirical["semivariance"]])
    variogram.set_ylim(0, min(variogram.get_ylim()[1], 2.5 * largest) or 1)
    variogram.set_title("Variogram", fontweight="bold", loc="left")

    beyond = []
    for index, (variant, rows) in enumerate(residuals.items()):
        ordered = np.sort(rows["residual"].to_numpy(float))
        normal = ndtri((np.arange(len(ordered)) + 0.5) / len(ordered))
        place = [int(np.searchsorted(normal, 3 * (index + 0.5) / len(residuals) - 1.5)) % len(normal)]
        shown = ordered.clip(-_RESIDUALS, _RESIDUALS)
        quantiles.plot(normal, shown, markevery=place, **_line(looks[variant]))
        if count := (shown != ordered).sum():
            beyond.append(f"{variant}: {count}")
    if beyond:
        news = "\n".join([f"beyond ±{_RESIDUALS}:", *beyond])
        quantiles.text(0.99, 0.02, news, transform=quantiles.transAxes, ha="right", va="bottom", size=8)
    quantiles.axline((0, 0), slope=1, color="black", linestyle=":")
    quantiles.set(xlabel="normal quantile", ylabel="standardised residual")
    quantiles.set_title("Held-out residuals", fontweight="bold", loc="left")

    handles = [Line2D([], [], label=variant, **_line(looks[variant])) for variant in curves]
    drawn = [_CURVES[kind] for kind in fitted["curve"].unique() if kind]
    handles += [Line2D([], [], label=label, color="black", linestyle=line) for label, line in drawn]
    handles.append(Line2D([], [], label="empirical", color="black", marker="+", linestyle=""))
    figure.legend(handles=handles, loc="outside right upper", frameon=False, labelspacing=0.9)
    return figure


def _axis_label(points: pd.DataFrame, column: str, otherwise: str | None = None) -> str:
    label = str(points[f"{column}_label"].iloc[0]) if f"{column}_label" in points else ""
    return label or (column if otherwise is None else otherwise)


def _line(look: Look) -> dict[str, Any]:
    return {"color": look.colour, "marker": look.marker, "linewidth": 1.4, "markersize": 7}


def _scatter(axes: Axes, rows: pd.DataFrame, column: str, title: str, extend: str, **colours: Any) -> None:
    size = float(np.clip(70_000 / max(len(rows), 1), 0.5, 24))
    marks = axes.scatter(rows["x"], rows["y"], size, rows[column], linewidths=0, rasterized=True, **colours)
    _label(axes, marks, title, extend, rows.empty)


def _mesh(axes: Axes, rows: pd.DataFrame, column: str, title: str, extend: str, **colours: Any) -> None:
    """The nodes are those of a square grid that lie near the data. Its other cells stay blank."""
    nodes = rows[["x", "y"]].to_numpy()
    step = np.concatenate([np.diff(np.unique(axis)) for axis in nodes.T]).min()
    cells = np.rint((nodes - nodes.min(axis=0)) / step).astype(int)
    image = np.full(cells.max(axis=0) + 1, np.nan)
    image[*cells.T] = rows[column]
    (left, bottom), (right, top) = nodes.min(axis=0) - step / 2, nodes.max(axis=0) + step / 2
    extent = (left, right, bottom, top)
    marks = axes.imshow(image.T, origin="lower", extent=extent, interpolation="nearest", **colours)
    _label(axes, marks, title, extend, rows.empty)


def _label(axes: Axes, marks: Any, title: str, extend: str, empty: bool) -> None:
    axes.set_title(title, fontweight="bold", loc="left")
    if empty:
        axes.text(0.5, 0.5, "no variant was kriged", transform=axes.transAxes, ha="center")
    else:
        axes.figure.colorbar(marks, ax=axes, location="bottom", extend=extend, aspect=30, pad=0.03)


def _frame_map(axes: Axes, points: pd.DataFrame) -> None:
    (left, bottom), (right, top) = points[["x", "y"]].min(), points[["x", "y"]].max()
    margin = 0.02 * max(right - left, top - bottom) or 1.0
    axes.set(xlim=(left - margin, right + margin), ylim=(bottom - margin, top + margin), aspect="equal")
    axes.locator_params(nbins=5)
