"""Maps of a prediction's mean and standard deviation, or a curve with a band in one dimension."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure
from scipy.special import ndtr

from mixfield.arrays import Floats
from mixfield.data.dates import USUAL_CALENDAR, as_written, calendar_of, in_calendar
from mixfield.data.description import holds_dates
from mixfield.data.observations import Observations
from mixfield.data.pictures import axis_label, save
from mixfield.data.targets import Targets
from mixfield.errors import InputError
from mixfield.inference.results import Prediction

_PANEL_INCHES = 5.0
_FEWEST_FOR_A_CURVE = 20

# More dots than this would hide the map under them.
_MOST_DOTS = 10_000


def check_drawable(targets: Targets) -> None:
    """One picture cannot show several times or heights at one place."""
    if targets.points.time is not None and (count := len(np.unique(targets.points.time))) > 1:
        raise InputError(
            f"--map draws one time, and the targets have {count}: give one with --at-time, or leave out --map"
        )
    if targets.places.shape[1] == 3 and (count := len(np.unique(targets.places[:, 2]))) > 1:
        raise InputError(
            f"--map draws one height, and the targets have {count}: give targets at one, or leave out --map"
        )


def write_maps(
    targets: Targets, places: Floats, prediction: Prediction, data: Observations, path: Path
) -> None:
    """In one dimension the data's first field is drawn, so it must have any plane put back."""
    draw = draw_curve if places.shape[1] == 1 else draw_maps
    save(lambda: draw(targets, places, prediction, data), path)


def draw_curve(targets: Targets, places: Floats, prediction: Prediction, data: Observations) -> Figure:
    [about], quantity = data.description.coordinates, data.description.quantity
    dated = holds_dates(about) and calendar_of(about) == USUAL_CALENDAR
    order = np.argsort(places[:, 0])
    x, sites = (
        np.round(numbers * 86_400_000).astype("datetime64[ms]") if dated else numbers
        for numbers in (places[order, 0], data.locations[:, 0])
    )
    (centre, mean), _ = _centre_and_spread(prediction)
    mean, low, high = mean[order], *(prediction.quantile(ndtr(side))[order] for side in (-2, 2))
    figure = Figure(figsize=(1.8 * _PANEL_INCHES, 0.85 * _PANEL_INCHES), layout="constrained")
    axes = figure.add_subplot()
    band = "Two standard deviations of the field" + ", on the normal scale" * bool(prediction._normal)
    # A line through a few targets would pass for a prediction between them.
    if len(x) < _FEWEST_FOR_A_CURVE:
        axes.vlines(x, low, high, color="tab:blue", alpha=0.3, linewidth=5, label=band)
        axes.plot(x, mean, "D", color="tab:blue", markersize=4, label=centre)
    else:
        axes.fill_between(x, low, high, color="tab:blue", alpha=0.25, linewidth=0, label=band)
        axes.plot(x, mean, color="tab:blue", linewidth=1.2, label=centre)
    size, label = (
        float(np.clip(3000 / len(sites), 0.5, 10)),
        "Data" + ", at all times" * (data.time is not None),
    )
    axes.scatter(
        sites, data.values[0], s=size, color="black", linewidths=0, zorder=3, label=label, rasterized=True
    )
    if dated:
        axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
    name, units = textwrap.shorten(quantity.get("long_name", "value"), 60), quantity.get("units", "1")
    axes.set(
        title=_title(targets, data),
        xlabel=about.get("long_name", "") if dated else axis_label(about) + in_calendar(about),
        ylabel=name + f" ({units})" * (units != "1"),
    )
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _centre_and_spread(prediction: Prediction) -> tuple[tuple[str, Floats], tuple[str, Floats]]:
    """Each with its name. Quantiles stand in for moments that do not exist."""
    if not np.isnan(prediction.variance).any():
        return ("Mean", prediction.mean), ("Standard deviation", np.sqrt(prediction.variance))
    low, median, high = map(prediction.quantile, (0.25, 0.5, 0.75))
    return ("Median", median), ("Interquartile range", high - low)


def _title(targets: Targets, data: Observations) -> str:
    name = textwrap.shorten(data.description.quantity.get("long_name", "value"), 80)
    if targets.points.time is None:
        return name
    [time] = as_written(targets.points.time[:1], data.description.time)
    return f"{name}, at {time}" if isinstance(time, str) else f"{name}, at time {time:.10g}"


def draw_maps(targets: Targets, places: Floats, prediction: Prediction, data: Observations) -> Figure:
    """`places` are the targets' locations, with longitudes on the same turn as the data's."""
    places = places[:, :2]
    width, height = np.ptp(places, axis=0)
    middle = (places[:, 1].min() + places[:, 1].max()) / 2
    # A degree of longitude shrinks with the cosine of the latitude.
    stretch = 1 / max(np.cos(np.radians(middle)), 0.2) if data.geographic and abs(middle) <= 90 else 1.0
    shape = float(np.clip(stretch * height / width, 0.25, 2)) if width and height else 1.0
    wide = shape < 0.6
    panel = np.array([1, shape]) * _PANEL_INCHES * (1.6 if wide else 1 / max(shape, 1))
    rows, columns = (2, 1) if wide else (1, 2)
    inches = (panel + np.array([1.8, 1.0])) * [columns, rows]
    figure = Figure(figsize=tuple(inches), layout="compressed")
    quantity = data.description.quantity
    figure.suptitle(_title(targets, data))
    dots = "the data" if data.time is None else "the data of all times"
    dotted = len(data.locations) <= _MOST_DOTS
    centre, (spread, widths) = _centre_and_spread(prediction)
    layers = (*centre, "viridis"), (spread + f" (dots: {dots})" * dotted, widths, "magma_r")
    for number, (title, numbers, colours) in enumerate(layers, 1):
        axes = figure.add_subplot(rows, columns, number)
        drawn = _layer(axes, targets, places, numbers, colours, float(panel.prod()))
        units = quantity.get("units", "1")
        figure.colorbar(drawn, ax=axes, label="" if units == "1" else units)
        x, y = map(axis_label, data.description.coordinates[:2])
        axes.set(title=title, xlabel=x, ylabel=y, aspect=stretch if width and height else "auto")
        axes.locator_params(nbins=6 if shape <= 1 else 4)
        axes.ticklabel_format(useOffset=False, style="plain")
    axes.autoscale_view()
    axes.set_autoscale_on(False)
    if dotted:
        size = float(np.clip(3000 / len(data.locations), 0.3, 8))
        axes.scatter(
            data.locations[:, 0], data.locations[:, 1], s=size, color="teal", linewidths=0, rasterized=True
        )
    return figure


def _layer(
    axes: Axes, targets: Targets, places: Floats, numbers: Floats, colours: str, square_inches: float
) -> ScalarMappable:
    x, y = (cells.squeeze() for cells in targets.spread(places.T))
    if x.ndim == 2 and min(x.shape) > 1 and np.isfinite(x + y).all():
        cells = targets.spread(numbers).squeeze()
        # Moving longitudes by whole turns can put a seam inside a regular grid.
        if (x == x[0]).all():
            x, y, cells = (array[:, np.argsort(x[0])] for array in (x, y, cells))
        if all(np.abs(np.diff(x, axis=along)).max() <= max(np.ptp(x) / 2, 180) for along in (0, 1)):
            return axes.pcolormesh(x, y, cells, cmap=colours, shading="nearest", rasterized=True)
    size = float(np.clip(0.7 * square_inches * 72**2 / len(numbers), 0.5, 40))
    return axes.scatter(
        places[:, 0], places[:, 1], c=numbers, s=size, marker="s", cmap=colours, linewidths=0, rasterized=True
    )
