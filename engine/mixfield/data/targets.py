"""Where to predict: the rows of a table, the cells of a NetCDF file, or a grid over the data."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from mixfield.arrays import Floats, Indices
from mixfield.data import filters
from mixfield.data.covariates import Wanted, check_defined
from mixfield.data.dates import as_written, time_from_flag
from mixfield.data.description import holds_dates, time_names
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
from mixfield.data.netcdf.file import attribute, is_netcdf, is_raster, opened
from mixfield.data.netcdf.groups import own_name
from mixfield.data.netcdf.numbers import read_slice
from mixfield.data.netcdf.points import netcdf_points, present, variables_for, with_crs, with_trend
from mixfield.data.netcdf.slices import (
    completed,
    coordinate_slice,
    dimensions_of,
    selected,
    spatial_dimensions,
    stacked,
)
from mixfield.data.netcdf.time_variables import has_time, time_slice, time_variable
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
        points: The targets as their file has them, with their times if the data have any.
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
    path: Path,
    data: Observations,
    selection: Selection,
    check_size: CheckSize = lambda _: None,
    at_time: str | None = None,
) -> Targets:
    """The file's points, in its order.

    `selection` is the one that gave `data`. `at_time` is a number or a date, in place of the file's times.
    """
    path, time = Path(path), _one_time(at_time, data)
    if time is not None:
        selection = _without_the_time(selection, data)
    with reading(path):
        read = _netcdf_targets if is_netcdf(path) else _table_targets
        targets = read(path, data, selection, check_size, timed=time is None)
        if data.time is not None and time is None and targets.points.time is None:
            raise InputError(
                f"the data have times, and these targets have no {data.description.time_name}: give each "
                "target its time under that name, or give one time for them all with --at-time"
            )
    return _at_time(targets, time, data)


def _one_time(text: str | None, data: Observations) -> float | None:
    if text is None:
        return None
    if data.time is None:
        series = len(data.description.names) == 1
        raise InputError(
            "--at-time is for data that have a time beside their coordinates: leave it out, or "
            + ("give the times of a series as its targets" if series else "name the data's times with --time")
        )
    return time_from_flag(text, data.description.time, "--at-time")


def _are_the_time(data: Observations) -> list[bool]:
    """For each covariate, whether it is the time itself, as in a trend over time."""
    columns = () if data.covariates is None else data.covariates.T
    return [data.time is not None and np.array_equal(column, data.time) for column in columns]


def _without_the_time(selection: Selection, data: Observations) -> Selection:
    names = zip(selection.covariates, _are_the_time(data), strict=False)
    return replace(selection, covariates=tuple(name for name, is_time in names if not is_time))


def _at_time(targets: Targets, time: float | None, data: Observations) -> Targets:
    """With this one time for every target, if it is given."""
    if time is None:
        return targets
    about = data.description.time
    points = replace(targets.points, time=np.full(len(targets.places), time))
    if any(are_time := _are_the_time(data)):
        covariates = np.full((len(targets.places), len(are_time)), time)
        if points.covariates is not None:
            covariates[:, np.logical_not(are_time)] = points.covariates
        points = replace(points, covariates=covariates)
    # The points of a track may lie along a dimension that is called time.
    name = "target_time" if "time" in (*targets.frame.variables, *targets.sizes) else "time"
    return replace(
        targets,
        points=points.noting(f"all at time {as_written(np.array([time]), about)[0]}"),
        frame=targets.frame.assign_coords({name: ((), time, about)}),
    )


def _table_targets(
    path: Path, data: Observations, selection: Selection, check_size: CheckSize, *, timed: bool
) -> Targets:
    points = table_targets(path, data.description, selection, timed=timed)
    check_defined(points)
    filters.require_finite(
        points, "a missing or infinite number, and every target needs all of its own: mend or remove it"
    )
    points = in_units_of(warn_of_fill_codes(in_degrees(points)), data)
    columns = zip("xyz", points.locations.T, data.description.coordinates, strict=False)
    frame = xr.Dataset(coords={name: ("point", column, about) for name, column, about in columns})
    if points.time is not None:
        frame.coords["time"] = ("point", points.time, data.description.time)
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


def _netcdf_targets(
    path: Path, data: Observations, selection: Selection, check_size: CheckSize, *, timed: bool
) -> Targets:
    with opened(path) as dataset:
        wanted = Wanted.of(selection, partial(has, dataset), data.description.names)
        covariates = list((sources := variables_for(dataset, wanted)).values())
        times = [name for name in time_names(data.description) if has_time(dataset, name)]
        time = time_variable(dataset, times[0], "--time") if times and timed else None
        on_line = len(data.description.names) == 1
        coordinates = [_line(dataset, data)] if on_line else _plane(dataset, data, covariates)
        coordinates += [named(dataset, name, "--z") for name in data.description.names[2:]]
        variables = [*coordinates, *covariates, *present(time)]
        spatial, every = spatial_dimensions(coordinates), dimensions_of(variables)
        others = [name for name in every if name not in spatial]
        known = {*others, *map(own_name, others)}
        select = {name: choice for name, choice in selection.select.items() if matches(name, known)}
        chosen = selected(dataset, select, others)
        spatial = [
            name for name in dimensions_of(present(time)) if name in others and name not in chosen
        ] + spatial
        chosen = completed(dataset, chosen, variables, spatial)
        sizes = {name: dataset.sizes[name] for name in spatial}
        cells = math.prod(sizes.values())
        check_room(cells * _BYTES_FOR_A_CELL, f"its {cells:,} cells", "give a coarser or smaller grid")
        points = in_degrees(netcdf_points(dataset, coordinates, covariates, chosen, sizes, time))
        frame = _frame(dataset, points, chosen, spatial)
        points = with_crs(points, frame, str(next(iter(frame.data_vars), "")))
        points = with_trend(points, wanted, list(sources), data.description)
        if bands := [
            read_slice(dataset[name], chosen) for name in dataset.attrs.get("bands", ()) if is_raster(path)
        ]:
            points = filters.keep(
                points,
                np.asarray(~np.isnan(stacked(bands, sizes)).all(axis=1)),
                "that are nodata in every band",
            )
        for variable in [*present(time), *coordinates * on_line]:
            part, about = time_slice(variable, chosen)
            if variable is time or holds_dates(about):
                along = list(map(own_name, part.numbers.dims))
                frame.coords[own_name(variable.name)] = xr.Variable(along, part.numbers.data, about)
    if times and not timed:
        points = points.noting(f"its {times[0]} is not used, since --at-time gives the time")
    points = filters.drop_without_time_or_error(points)
    points = filters.drop_missing(points, points.columns(), "coordinate or covariate")
    check_defined(points)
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


def _line(dataset: xr.Dataset, data: Observations) -> xr.DataArray:
    """The only coordinate: the variable with the data's name for it, or else x, or else a series' time."""
    [name], [about] = data.description.names, data.description.coordinates
    for each in (name, "x", *["time"] * holds_dates(about)):
        if has_time(dataset, each):
            return time_variable(dataset, each, "--at")
    raise InputError(
        f"the data have one coordinate, and it is not clear which of the variables "
        f"{listing(names_in(dataset))} holds it: call that variable {'x' if name.isdigit() else name}"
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
    data: Observations,
    steps: tuple[float, ...],
    check_size: CheckSize = lambda _: None,
    at_time: str | None = None,
    selection: Selection | None = None,
    even: bool = False,
) -> Targets:
    """The multiples of each step that cover the data. A single step serves for both x and y.

    The `selection`'s terms may be of the coordinates, of the time as it stands, or of rasters. A row beyond
    a pole is moved onto it, or left out if the steps must be `even`.
    """
    names, selection = data.description.names, _without_the_time(selection or Selection(), data)
    wanted = Wanted.of(selection, lambda name: bool(matches(name, names)))
    lacking = not (selection.covariates or selection.factors or all(_are_the_time(data)))
    if len(names) > 2 or lacking or wanted.categorical or not all(map(wanted.has, wanted.numeric)):
        raise InputError(
            "--resolution gives no heights or covariates: give targets that have them, with --at"
        )
    if (time := _one_time(at_time, data)) is None and data.time is not None:
        raise InputError("the data have times, and --resolution gives none: give the map's with --at-time")
    if len(steps) > (count := data.locations.shape[1]):
        raise InputError("the data have one coordinate: give --resolution one step")
    steps = (steps * 2)[:count]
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
    lines = {
        name: np.array([float(f"{number:.15g}") for number in np.arange(first[at], last[at] + 1) * steps[at]])
        for at, name in enumerate("xy"[:count])
    }
    if data.geographic and np.abs(data.locations[:, 1]).max() <= 90:
        lines["y"] = lines["y"][np.abs(lines["y"]) <= 90] if even else np.unique(lines["y"].clip(-90, 90))
    about = dict(zip(lines, data.description.coordinates, strict=True))
    frame = xr.Dataset(coords={name: (name, line, about[name]) for name, line in lines.items()})
    locations = np.column_stack([each.ravel() for each in np.meshgrid(*lines.values())])
    spans = (
        "{} from {} to {}".format(
            name,
            *(end if isinstance(end, str) else f"{end:g}" for end in as_written(line[[0, -1]], about[name])),
        )
        for name, line in lines.items()
    )
    points = Observations(
        locations=locations,
        values=np.empty((0, len(locations))),
        covariates=None,
        rows=np.arange(1, len(locations) + 1),
        geographic=data.geographic,
        description=data.description,
        notes=(f"{' x '.join(str(len(line)) for line in lines.values())} targets: {', '.join(spans)}",),
    )
    coordinate = dict(zip(names, locations.T, strict=True))
    points = wanted.added_to(
        points,
        lambda name: coordinate[matches(name, names)[0]],
        coordinate.__getitem__,
        data.description.factors,
    )
    points = filters.drop_missing(points, points.columns(), "covariate")
    check_defined(points)
    points, places = _placed(points, data, shift=False)
    sizes = {name: len(lines[name]) for name in reversed(lines)}
    return _at_time(Targets(points, frame, sizes, points.rows - 1, places), time, data)
