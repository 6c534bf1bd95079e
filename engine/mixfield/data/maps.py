"""Maps of a prediction's mean and standard deviation."""

import textwrap
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from mixfield.arrays import Floats
from mixfield.data.description import Attributes
from mixfield.data.observations import Observations
from mixfield.data.output import atomic_path
from mixfield.data.targets import Targets
from mixfield.inference.results import Prediction

_PANEL_INCHES = 5.0


def write_maps(
    targets: Targets, places: Floats, prediction: Prediction, data: Observations, path: Path
) -> None:
    # Names come from users' files, and a $ in one must not start a formula.
    with mpl.rc_context({"text.parse_math": False, "text.usetex": False}), atomic_path(path) as temporary:
        draw_maps(targets, places, prediction, data).savefig(temporary, dpi=150, bbox_inches="tight")


def draw_maps(targets: Targets, places: Floats, prediction: Prediction, data: Observations) -> Figure:
    """`places` are the targets' locations, with longitudes on the same turn as the data's."""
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
    figure.suptitle(textwrap.shorten(quantity.get("long_name", "value"), 80))
    layers = (
        ("Mean", prediction.mean, "viridis"),
        ("Standard deviation (dots: the data)", np.sqrt(prediction.variance), "magma_r"),
    )
    for number, (title, numbers, colours) in enumerate(layers, 1):
        axes = figure.add_subplot(rows, columns, number)
        drawn = _layer(axes, targets, places, numbers, colours, float(panel.prod()))
        units = quantity.get("units", "1")
        figure.colorbar(drawn, ax=axes, label="" if units == "1" else units)
        x, y = map(_label, data.description.coordinates)
        axes.set(title=title, xlabel=x, ylabel=y, aspect=stretch if width and height else "auto")
        axes.locator_params(nbins=6 if shape <= 1 else 4)
        axes.ticklabel_format(useOffset=False, style="plain")
    axes.autoscale_view()
    axes.set_autoscale_on(False)
    size = float(np.clip(3000 / len(data.locations), 0.3, 8))
    axes.scatter(
        data.locations[:, 0], data.locations[:, 1], s=size, color="teal", linewidths=0, rasterized=True
    )
    return figure


def _layer(
    axes: Axes, targets: Targets, places: Floats, numbers: Floats, colours: str, square_inches: float
) -> ScalarMappable:
    x, y = targets.spread(places.T)
    if x.ndim == 2 and min(x.shape) > 1 and np.isfinite(x + y).all():
        cells = targets.spread(numbers)
        # Moving longitudes by whole turns can put a seam inside a regular grid.
        if (x == x[0]).all():
            x, y, cells = (array[:, np.argsort(x[0])] for array in (x, y, cells))
        if all(np.abs(np.diff(x, axis=along)).max() <= max(np.ptp(x) / 2, 180) for along in (0, 1)):
            return axes.pcolormesh(x, y, cells, cmap=colours, shading="nearest", rasterized=True)
    size = float(np.clip(0.7 * square_inches * 72**2 / len(numbers), 0.5, 40))
    return axes.scatter(
        places[:, 0], places[:, 1], c=numbers, s=size, marker="s", cmap=colours, linewidths=0, rasterized=True
    )


def _label(about: Attributes) -> str:
    if about.get("standard_name") in ("longitude", "latitude"):
        return about["standard_name"]
    name, units = about.get("long_name", ""), about.get("units", "")
    return f"{name} ({units})" if units else name
