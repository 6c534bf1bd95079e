"""Where to predict: the rows of a table, the cells of a NetCDF file, or a grid over the data."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr

from mixfield.arrays import Floats, Indices
from mixfield.data import filters
from mixfield.data.fill_codes import warn_of_fill_codes
from mixfield.data.longitudes import beside
from mixfield.data.names import listing, matches
from mixfield.data.netcdf.axes import (
    GEOGRAPHIC,
    axis,
    candidates,
    lone_pair,
    rotated,
    stated_axis,
)
from mixfield.data.netcdf.file import attribute, is_netcdf, opened
from mixfield.data.netcdf.groups import own_name
from mixfield.data.netcdf.points import netcdf_points
from mixfield.data.netcdf.slices import (
    completed,
    coordinate_slice,
    dimensions_of,
    selected,
    spatial_dimensions,
)
from mixfield.data.netcdf.variables import described, described_coordinate, has, named, names_in
from mixfield.data.observations import Observations
from mixfield.data.reader import in_degrees, reading
from mixfield.data.rounding import at_sites, single_error, tolerances
from mixfield.data.selection import Selection
from mixfield.data.tabular.columns import table_targets
from mixfield.data.units import in_units_of, system, system_of
from mixfield.errors import InputError
from mixfield.solver.memory import check_room

MOST_GRID_CELLS = 25_000_000
_BYTES_FOR_A_CELL = 100


@dataclass(frozen=True, eq=False)
class Targets:
    """Points, and the arrays that they are cells of.

    Attributes:
        frame: The coordinates that a result keeps, and any grid mapping.
        sizes: The dimensions of an array of results.
        cells: Each point's place in such an array, flattened.
        places: Where to krige: the points' locations, with longitudes shifted into the data's range, and
            with each point that is an observed site but for rounding put exactly on that site.
    """

    points: Observations
    frame: xr.Dataset
    sizes: Mapping[str, int]
    cells: slice | Indices
    places: Floats

    def spread(self, numbers: Floats) -> Floats:
        """The points' numbers, which lie along the last axis, as arrays with NaN in any other cell."""
        full = np.full((*numbers.shape[:-1], math.prod(self.sizes.values())), np.nan)
        full[..., self.cells] = numbers
        return full.reshape(*numbers.shape[:-1], *self.sizes.values())


CheckSize = Callable[[int], None]
"""Given the number of targets, it refuses one that is too large."""


def read_targets(
    path: Path, data: Observations, selection: Selection, check_size: CheckSize = lambda _: None
) -> Targets:
    """The file's points, in its order. `selection` is the one that gave `data`."""
    path = Path(path)
    with reading(path):
        if is_netcdf(path):
            return _netcdf_targets(path, data, selection, check_size)
        points = table_targets(path, data.description.names, selection.covariates)
        filters.require_finite(
            points, "a missing or infinite number, and every target needs all of its own: mend or remove it"
        )
        points = in_units_of(warn_of_fill_codes(in_degrees(points)), data)
        columns = zip("xyz", points.locations.T, data.description.coordinates, strict=False)
        frame = xr.Dataset(coords={name: ("point", column, about) for name, column, about in columns})
        check_size(count := len(points.rows))
        points, places = _placed(points.noting(f"{count} targets"), data, shift=data.geographic)
        return Targets(points, frame, {"point": count}, slice(None), places)


def _placed(points: Observations, data: Observations, *, shift: bool) -> tuple[Observations, Floats]:
    """The points with a note of any that were put on sites, and the `places` of `Targets`."""
    places = beside(points.locations, data.locations) if shift else points.locations
    error = single_error(points) + single_error(data)
    if not error.any():
        return points, places
    exact = at_sites(places, data.locations, error)
    if count := np.count_nonzero((exact != places).any(axis=1)):
        points = points.noting(
            f"{count} of them differ from observed sites only by rounding, and are kriged there"
        )
    return points, exact


def dimensions_in(path: Path) -> list[str]:
    """A table has none."""
    with reading(path):
        if not is_netcdf(path):
            return []
        with opened(path) as dataset:
            return list(dict.fromkeys(form for name in dataset.dims for form in (str(name), own_name(name))))


def _netcdf_targets(path: Path, data: Observations, selection: Selection, check_size: CheckSize) -> Targets:
    with opened(path) as dataset:
        covariates = [named(dataset, name, "--covariates") for name in selection.covariates]
        coordinates = _plane(dataset, data, covariates)
        coordinates += [named(dataset, name, "--z") for name in data.description.names[2:]]
        spatial, every = spatial_dimensions(coordinates), dimensions_of([*coordinates, *covariates])
        others = [name for name in every if name not in spatial]
        known = {*others, *map(own_name, others)}
        select = {name: choice for name, choice in selection.select.items() if matches(name, known)}
        chosen = completed(dataset, selected(dataset, select, others), [*coordinates, *covariates], spatial)
        sizes = {name: dataset.sizes[name] for name in spatial}
        cells = math.prod(sizes.values())
        check_room(cells * _BYTES_FOR_A_CELL, f"its {cells:,} cells", "give a coarser or smaller grid")
        points = in_degrees(netcdf_points(dataset, coordinates, covariates, chosen, sizes))
        frame = _frame(dataset, points, chosen, spatial)
    points = filters.drop_missing(points, points.columns(), "coordinate or covariate")
    filters.require_finite(points, "an infinite number: mend it, or mark it as missing")
    check_size(len(points.rows))
    points = in_units_of(warn_of_fill_codes(points), data)
    shape = " x ".join(f"{size} {name}" for name, size in sizes.items())
    points, places = _placed(
        points.noting(f"{len(points.rows)} targets, on {shape}"), data, shift=data.geographic
    )
    return Targets(
        points, frame, {own_name(name): size for name, size in sizes.items()}, points.rows - 1, places
    )


def _plane(dataset: xr.Dataset, data: Observations, covariates: Sequence[xr.DataArray]) -> list[xr.DataArray]:
    """The x and y that have the data's names and kind, or else those of the file's main grid."""
    names, kind = data.description.names[:2], system_of(data)

    def suits(variable: xr.DataArray) -> bool:
        about = described(variable)
        return kind is None or system(
            own_name(variable.name), about, geographic=axis(variable) in GEOGRAPHIC
        ) in (kind, None)

    same = [named(dataset, name, "--at") for name in names if has(dataset, name)]
    if len(same) == 2 and suits(same[0]):
        return same
    along = {name for covariate in covariates for name in covariate.dims}
    variables = candidates(dataset)
    geographic = data.geographic and "rotated" not in str(kind)
    for among in (list(filter(suits, variables)), variables):
        pair = lone_pair(among, geographic=geographic, wanted=lambda each: set(each.dims) <= along)
        if pair:
            return pair
    if len(same) == 2:
        return same
    raise InputError(
        f"it is not clear which of the variables {listing(names_in(dataset))} are the coordinates: "
        "give them the names that DATA's have"
    )


def _frame(
    dataset: xr.Dataset, points: Observations, chosen: dict[str, int], spatial: list[str]
) -> xr.Dataset:
    """Every coordinate of the grid, such as the metres of one whose degrees were used, and its projection."""
    frame = xr.Dataset()
    used = dict(zip(points.description.names, points.description.coordinates, strict=True))
    for name in names_in(dataset):
        variable, short = dataset[name], own_name(name)
        own = set(variable.dims) - set(chosen)
        if not own or not own <= set(spatial) or (short in frame and name not in used):
            continue
        about = variable.attrs
        if variable.dtype.kind not in "fiu" and name in spatial:  # The names of stations.
            cells = variable.variable.astype(str)
        elif variable.dtype.kind in "fiu" and (
            name in used or name in spatial or stated_axis(variable) or rotated(variable)
        ):
            cells = coordinate_slice(variable, chosen).numbers
            about = used.get(name) or described_coordinate(variable)
        else:
            continue
        frame.coords[short] = xr.Variable(list(map(own_name, cells.dims)), cells.data, about)
    on_grid = (dataset[name] for name in dataset.data_vars if set(spatial) <= set(dataset[name].dims))
    declared = {own_name(attribute(variable, "grid_mapping")) for variable in on_grid}
    mappings = [name for name in names_in(dataset) if own_name(name) in declared]
    if len(mappings) == 1:
        [name] = mappings
        about = {key: value for key, value in dataset[name].attrs.items() if not key.startswith("_")}
        frame[own_name(name)] = xr.Variable((), np.int32(0), about)
    return frame


def grid_targets(
    data: Observations, steps: tuple[float, float], check_size: CheckSize = lambda _: None
) -> Targets:
    """The multiples of each step that cover the data."""
    if len(data.description.names) > 2 or data.covariates is not None:
        raise InputError(
            "--resolution gives no heights or covariates: give targets that have them, with --at"
        )
    # An edge that is a multiple of the step but for rounding gets no extra row.
    slack = np.clip(tolerances(data) / steps, 1e-6, 0.25)
    first = np.floor(data.locations.min(axis=0) / steps + slack)
    last = np.ceil(data.locations.max(axis=0) / steps - slack)
    if not (cells := math.prod((last - first + 1).tolist())) <= MOST_GRID_CELLS:
        raise InputError(
            f"--resolution makes a grid of {cells:.3g} cells, and the most is {MOST_GRID_CELLS:,}: "
            "give a longer step, in the units of the coordinates"
        )
    check_size(int(cells))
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
    points, places = _placed(points, data, shift=False)
    return Targets(points, frame, {"y": len(y), "x": len(x)}, slice(None), places)
