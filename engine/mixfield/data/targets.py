"""Where to predict: the rows of a table, the cells of a NetCDF file, or a grid over the data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr

from mixfield.arrays import Floats, Indices
from mixfield.data import filters
from mixfield.data.columns import table_targets
from mixfield.data.names import matches
from mixfield.data.netcdf import netcdf_points
from mixfield.data.netcdf_file import attribute, is_netcdf, opened, unpacked
from mixfield.data.netcdf_slices import completed, dimensions_of, selected, spatial_dimensions
from mixfield.data.netcdf_variables import axis, described, lone_plane, named, names_in
from mixfield.data.observations import Observations
from mixfield.data.reader import in_degrees, reading
from mixfield.data.selection import Selection
from mixfield.errors import InputError

MOST_GRID_CELLS = 25_000_000


@dataclass(frozen=True, eq=False)
class Targets:
    """Points, and the arrays that they are cells of.

    Attributes:
        frame: The coordinates that a result keeps, and any grid mapping.
        sizes: The dimensions of an array of results.
        cells: Each point's place in such an array, flattened.
    """

    points: Observations
    frame: xr.Dataset
    sizes: Mapping[str, int]
    cells: slice | Indices

    def spread(self, numbers: Floats) -> Floats:
        """The points' numbers, which lie along the last axis, as arrays with NaN in any other cell."""
        full = np.full((*numbers.shape[:-1], math.prod(self.sizes.values())), np.nan)
        full[..., self.cells] = numbers
        return full.reshape(*numbers.shape[:-1], *self.sizes.values())


def read_targets(path: Path, data: Observations, selection: Selection) -> Targets:
    """The file's points, in its order. `selection` is the one that gave `data`."""
    path = Path(path)
    with reading(path):
        if is_netcdf(path):
            return _netcdf_targets(path, data, selection)
        points = table_targets(path, data.description.names, selection.covariates)
        filters.require_finite(
            points, "a missing or infinite number, and every target needs all of its own: mend or remove it"
        )
        columns = zip("xyz", points.locations.T, data.description.coordinates, strict=False)
        frame = xr.Dataset(coords={name: ("point", column, about) for name, column, about in columns})
        count = len(points.rows)
        return Targets(points.noting(f"{count} targets"), frame, {"point": count}, slice(None))


def dimensions_in(path: Path) -> list[str]:
    """A table has none."""
    with reading(path):
        if not is_netcdf(path):
            return []
        with opened(path) as dataset:
            return [str(name) for name in dataset.dims]


def _netcdf_targets(path: Path, data: Observations, selection: Selection) -> Targets:
    with opened(path) as dataset:
        if all(matches(name, names_in(dataset)) for name in data.description.names[:2]):
            coordinates = [named(dataset, name, "--at") for name in data.description.names[:2]]
        else:
            coordinates = lone_plane(dataset, geographic=data.geographic)
        coordinates += [named(dataset, name, "--z") for name in data.description.names[2:]]
        covariates = [named(dataset, name, "--covariates") for name in selection.covariates]
        spatial, every = spatial_dimensions(coordinates), dimensions_of([*coordinates, *covariates])
        others = [name for name in every if name not in spatial]
        select = {name: choice for name, choice in selection.select.items() if matches(name, others)}
        chosen = completed(dataset, selected(dataset, select, others), [*coordinates, *covariates], spatial)
        sizes = {name: dataset.sizes[name] for name in spatial}
        points = in_degrees(netcdf_points(dataset, coordinates, covariates, chosen, sizes))
        frame = _frame(dataset, points, chosen, spatial)
    points = filters.drop_missing(points, points.columns(), "coordinate or covariate")
    filters.require_finite(points, "an infinite number: mend it, or mark it as missing")
    shape = " x ".join(f"{size} {name}" for name, size in sizes.items())
    return Targets(points.noting(f"{len(points.rows)} targets, on {shape}"), frame, sizes, points.rows - 1)


def _frame(
    dataset: xr.Dataset, points: Observations, chosen: dict[str, int], spatial: list[str]
) -> xr.Dataset:
    """Every coordinate of the grid, such as the metres of one whose degrees were used, and its projection."""
    frame = xr.Dataset()
    used = dict(zip(points.description.names, points.description.coordinates, strict=True))
    for name in names_in(dataset):
        variable = dataset[name]
        own = set(variable.dims) - set(chosen)
        if not own or not own <= set(spatial):
            continue
        if variable.dtype.kind not in "fiu":
            if name in spatial:  # The names of stations.
                frame.coords[name] = variable.variable.astype(str)
        elif name in used or name in spatial or axis(variable):
            frame.coords[name] = unpacked(variable, chosen)
            frame[name].attrs = used.get(name) or described(variable)
    on_grid = (dataset[name] for name in dataset.data_vars if set(spatial) <= set(dataset[name].dims))
    mappings = {attribute(variable, "grid_mapping") for variable in on_grid} & set(names_in(dataset))
    if len(mappings) == 1:
        [name] = mappings
        about = {key: value for key, value in dataset[name].attrs.items() if not key.startswith("_")}
        frame[name] = xr.Variable((), np.int32(0), about)
    return frame


def grid_targets(data: Observations, steps: tuple[float, float]) -> Targets:
    """The multiples of each step that cover the data."""
    if len(data.description.names) > 2 or data.covariates is not None:
        raise InputError(
            "--resolution gives no heights or covariates: give targets that have them, with --at"
        )
    # An edge that is a multiple of the step but for rounding gets no extra row.
    first = np.floor(data.locations.min(axis=0) / steps + 1e-6)
    last = np.ceil(data.locations.max(axis=0) / steps - 1e-6)
    if not (cells := math.prod((last - first + 1).tolist())) <= MOST_GRID_CELLS:
        raise InputError(
            f"--resolution makes a grid of {cells:.3g} cells, and the most is {MOST_GRID_CELLS:,}: "
            "give a longer step, in the units of the coordinates"
        )
    x, y = (
        np.array([float(f"{number:.15g}") for number in np.arange(first[at], last[at] + 1) * steps[at]])
        for at in (0, 1)
    )
    if data.geographic and np.abs(data.locations[:, 1]).max() <= 90:
        y = np.unique(y.clip(-90, 90))
    about_x, about_y = data.description.coordinates
    frame = xr.Dataset(coords={"x": ("x", x, about_x), "y": ("y", y, about_y)})
    locations = np.column_stack([np.tile(x, len(y)), np.repeat(y, len(x))])
    points = Observations(
        locations=locations,
        values=np.empty((0, len(locations))),
        covariates=None,
        rows=np.arange(1, len(locations) + 1),
        geographic=data.geographic,
        description=data.description,
        notes=(f"{len(x)} x {len(y)} targets: x from {x[0]:g} to {x[-1]:g}, y from {y[0]:g} to {y[-1]:g}",),
    )
    return Targets(points, frame, {"y": len(y), "x": len(x)}, slice(None))
