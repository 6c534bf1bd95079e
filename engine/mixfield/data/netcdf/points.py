"""One slice of a NetCDF file becomes points."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from mixfield.arrays import Floats
from mixfield.data.covariates import Wanted, with_second_variable
from mixfield.data.description import Description, holds_dates
from mixfield.data.names import listing
from mixfield.data.netcdf.axes import GEOGRAPHIC, axis, in_radians
from mixfield.data.netcdf.coordinates import REPLICATE, coordinates_of, doubts_about_guess, given_coordinates
from mixfield.data.netcdf.file import attribute, dimensions, opened
from mixfield.data.netcdf.fit_data import (
    covariate_names,
    is_fit,
    stored_covariates,
    stored_description,
    stored_selection,
)
from mixfield.data.netcdf.groups import own_name
from mixfield.data.netcdf.numbers import read_slice, storage_error
from mixfield.data.netcdf.slices import (
    completed,
    coordinate_slice,
    dimensions_of,
    notes_on,
    position_notes,
    selected,
    spatial_dimensions,
    stacked,
)
from mixfield.data.netcdf.time_variables import time_slice, time_variable
from mixfield.data.netcdf.variables import components, described, described_coordinate, has, named
from mixfield.data.observations import TIME_AS_COORDINATE, Observations
from mixfield.data.output import read_stored
from mixfield.data.selection import Selection
from mixfield.data.units import is_radians, metres_in
from mixfield.errors import InputError
from mixfield.model.terms import Term, terms_and_factors
from mixfield.solver.memory import check_room

_COPIES = 3
"""Of each number, while a slice is unpacked and its missing cells are dropped."""


def netcdf_observations(
    path: Path, selection: Selection, like: Description | None = None
) -> tuple[Observations, Floats | None]:
    """Every cell of the slice, missing ones included, and the mask variable."""
    if selection.values is not None:
        raise InputError("--values goes with a table of locations: choose a NetCDF variable with --value")
    with opened(path) as dataset:
        if attribute(dataset, "kind") in ("fit", "simulation") and "z" in dataset.variables:
            selection = replace(selection, z=selection.z or "z")
        if is_fit(dataset):
            read_stored(path, "fit")
            selection = stored_selection(dataset, selection)
            if "y" not in dataset.variables:
                selection = replace(selection, x="x", y=None)
            stored = stored_covariates(dataset, selection)
            wanted = Wanted.of(Selection(covariates=tuple(stored)), stored.__contains__)
            sources = stored
        else:
            wanted = Wanted.of(selection, partial(has, dataset))
            sources = variables_for(dataset, wanted)
        covariates = list(sources.values())
        second = Term.parse(selection.cokrige, partial(has, dataset)) if selection.cokrige else None
        seconds = [named(dataset, name, "--cokrige") for name in (second.columns if second else ())]
        masks = [named(dataset, selection.mask, "--mask")] if selection.mask else []
        z = [named(dataset, selection.z, "--z")] if selection.z else []
        time, error = time_and_error(dataset, selection)
        given, extra = given_coordinates(dataset, selection), present(time, error)
        taken = [str(each.name) for each in (*masks, *seconds, *z, *extra, *given)]
        fields = components(dataset, selection, taken + [str(each.name) for each in covariates])
        taken += [str(sources[name].name) for name in (*wanted.plain, *wanted.categorical)]
        if {each.name for each in fields} & {each.name for each in seconds}:
            raise InputError(f"{fields[0].name} is both the value and the second variable: choose another")
        value = fields[0]
        taken += [str(each.name) for each in fields]
        coordinates = (given or coordinates_of(dataset, value, time, taken)) + z
        if z and len(coordinates) < 3:
            raise InputError("--z is a third coordinate: name the first two with --x and --y")
        check_roles([*coordinates, *fields], len(coordinates), time, error)
        others = [*coordinates, *covariates, *masks, *extra]
        spatial = _space_of(value, coordinates, time)
        chosen = selected(dataset, selection.select, dimensions_of([*fields, *seconds, *others]))
        _check_same_grid(value, [*others, *seconds], chosen)
        free = spatial if REPLICATE in dimensions_of(others) else [*spatial, REPLICATE]
        chosen = completed(dataset, chosen, [*fields, *others], free)
        sizes = {name: dataset.sizes[name] for name in spatial if name not in chosen}
        replicates = 1 if REPLICATE in chosen else value.sizes.get(REPLICATE, 1)
        cells, columns = math.prod(sizes.values()), replicates * len(fields) + len(others)
        what = f"{replicates:,} replicates of " * (replicates > 1) + f"{cells:,} cells"
        check_room(_COPIES * 8 * cells * columns, what, "save a smaller part of the file, and give that")

        points = netcdf_points(dataset, coordinates, covariates, chosen, sizes, time, error)
        slices, of_masks = ([read_slice(each, chosen) for each in group] for group in (fields, masks))
        parts = stacked(slices, {REPLICATE: replicates} | sizes).T
        points = replace(
            points,
            values=(np.hypot(*parts) if selection.speed else parts[0]).reshape(replicates, -1),
            description=_description(points.description, dataset, fields, chosen),
        )
        points = with_crs(points, dataset, attribute(value, "grid_mapping"))
        if is_fit(dataset) and "row" in dataset.variables and len(points.rows) == dataset["row"].size:
            points = replace(points, rows=dataset["row"].to_numpy().astype(np.intp))
        stated = points.description.factors
        points = with_trend(points, wanted, list(sources), like)
        points = replace(
            points, description=replace(points.description, factors=stated or points.description.factors)
        )
        if second:
            of_second = [read_slice(each, chosen) for each in seconds]
            numbers = dict(
                zip(second.columns, stacked(of_second, {REPLICATE: replicates} | sizes).T, strict=True)
            )
            points = with_second_variable(
                points, second.values(numbers.__getitem__).reshape(replicates, -1), second.text
            )
            slices += of_second
        kind = "the speed from variables" if selection.speed else "variable"
        points = points.noting(f"value: {kind} {listing([field.name for field in fields])}")
        if is_fit(dataset) and not covariates and (unused := covariate_names(dataset)):
            terms, factors = terms_and_factors(unused, points.description.factors)
            flags = f" --covariates {','.join(terms)}" * bool(
                terms
            ) + f" --factors {','.join(factors)}" * bool(factors)
            points = points.noting(f"left out the fit's covariates: take them with{flags}")
        if attribute(dataset, "kind") == "simulation":
            points = points.noting(*_left_out(dataset, [*coordinates, *extra]))
        if not given:
            points = points.noting(*doubts_about_guess(coordinates, time))
        mask = stacked(of_masks, sizes)[:, 0] if masks else None
        return points.noting(*notes_on([*slices, *of_masks])), mask


def variables_for(dataset: xr.Dataset, wanted: Wanted) -> dict[str, xr.DataArray]:
    numeric = {name: named(dataset, name, "--covariates") for name in wanted.numeric}
    return numeric | {name: named(dataset, name, "--factors") for name in wanted.categorical}


def with_trend(
    points: Observations, wanted: Wanted, names: Sequence[str], like: Description | None
) -> Observations:
    """The points come with the variables of these `names` as their covariates."""
    columns = dict(zip(names, () if points.covariates is None else points.covariates.T, strict=True))
    return wanted.added_to(points, columns.__getitem__, columns.__getitem__, like.factors if like else None)


def with_crs(points: Observations, dataset: xr.Dataset, mapping: str) -> Observations:
    """That of the variable `mapping`, unless the points are longitudes and latitudes beside a projection."""
    if mapping not in dataset.variables:
        return points
    text = attribute(dataset[mapping], "crs_wkt") or attribute(dataset[mapping], "spatial_ref")
    suits = text.startswith("GEOG") == points.geographic
    return replace(points, description=replace(points.description, crs=text)) if suits else points


def time_and_error(
    dataset: xr.Dataset, selection: Selection
) -> tuple[xr.DataArray | None, xr.DataArray | None]:
    return (
        time_variable(dataset, selection.time, "--time") if selection.time else None,
        named(dataset, selection.error, "--error") if selection.error else None,
    )


def present(*variables: xr.DataArray | None) -> list[xr.DataArray]:
    return [variable for variable in variables if variable is not None]


def check_roles(
    variables: Sequence[xr.DataArray], coordinates: int, time: xr.DataArray | None, error: xr.DataArray | None
) -> None:
    """`variables` are that many coordinates and then the values. The time may be the only coordinate."""
    names = [variable.name for variable in variables]
    if time is not None and time.name in names[coordinates == 1 :]:
        raise InputError(f"{time.name} is a coordinate or the value: choose another variable for --time")
    if error is not None and error.name in [*names, *(each.name for each in present(time))]:
        raise InputError(f"{error.name} is a coordinate, the time or the value: choose another for --error")


def _left_out(dataset: xr.Dataset, used: Sequence[xr.DataArray]) -> list[str]:
    """Warnings for a simulation that is read without its times or its errors."""
    names = [variable.name for variable in used]
    return [
        f"warning: the values were simulated with --{role} {name}: give that flag here too"
        for role in ("time", "error")
        if (name := attribute(dataset, f"{role}_variable")) and name not in names
    ]


def netcdf_points(
    dataset: xr.Dataset,
    coordinates: Sequence[xr.DataArray],
    covariates: Sequence[xr.DataArray],
    chosen: dict[str, int],
    sizes: dict[str, int],
    time: xr.DataArray | None = None,
    error: xr.DataArray | None = None,
) -> Observations:
    """The cells along the dimensions in `sizes`, with no values."""
    if len(coordinates) == 1:
        line, about_line = time_slice(coordinates[0], chosen)
        axes, about, remarks = [line], [about_line], ["the points lie in one dimension"]
        if time is not None and time.name == coordinates[0].name:
            time, remarks = None, [TIME_AS_COORDINATE, *remarks]
    else:
        axes = [coordinate_slice(variable, chosen) for variable in coordinates]
        about, remarks = list(map(described_coordinate, coordinates)), _doubts(*coordinates[:2])
    times, about_time = (None, {}) if time is None else time_slice(time, chosen)
    errors = None if error is None else read_slice(error, chosen)
    time_name, error_name = (None if each is None else str(each.name) for each in (time, error))
    others = [read_slice(variable, chosen) for variable in covariates]
    locations = stacked(axes, sizes)
    names = [str(variable.name) for variable in coordinates]
    taken = [*zip("xyz", names, strict=False), ("time", time_name), ("error", error_name)]
    return Observations(
        locations=locations,
        values=np.empty((0, len(locations))),
        covariates=stacked(others, sizes) if covariates else None,
        rows=np.arange(1, len(locations) + 1),
        geographic=tuple(map(axis, coordinates[:2])) == GEOGRAPHIC,
        description=Description(
            names=names, coordinates=about, time_name=time_name, time=about_time, error_name=error_name
        ),
        notes=(
            ", ".join(f"{key}: variable {name}" for key, name in taken if name),
            *position_notes(dataset, chosen),
            *notes_on([*axes, *others, *filter(None, (times, errors))]),
            *remarks,
        ),
        rounding=tuple(
            0.0 if holds_dates(known) else _rounding(variable, part.numbers.to_numpy())
            for variable, part, known in zip(coordinates, axes, about, strict=True)
        ),
        time=None if times is None else stacked([times], sizes)[:, 0],
        error=None if errors is None else stacked([errors], sizes)[:, 0],
    )


def _rounding(variable: xr.DataArray, numbers: Floats) -> float:
    if in_radians(variable):
        return float(np.degrees(2 * storage_error(variable, np.radians(numbers))))
    return storage_error(variable, numbers)


def _doubts(x: xr.DataArray, y: xr.DataArray) -> list[str]:
    """Warnings about a pair of coordinates that may not be what the user takes them for."""
    units = [attribute(each, "units") for each in (x, y)]
    if (axis(y), axis(x)) == GEOGRAPHIC:
        return [f"warning: x is a latitude: a spherical distance needs --x {y.name} --y {x.name}"]
    if any(is_radians(unit) and not in_radians(each) for unit, each in zip(units, (x, y), strict=True)):
        return [
            f"warning: {x.name} and {y.name} are left in radians, since the file does not call them "
            "longitude and latitude: for a spherical distance, give them those standard names"
        ]
    if all(map(metres_in, units)) and metres_in(units[0]) != metres_in(units[1]):
        return [f"warning: {x.name} is in {units[0]} and {y.name} in {units[1]}: give both one unit"]
    return []


def _space_of(
    value: xr.DataArray, coordinates: Sequence[xr.DataArray], time: xr.DataArray | None
) -> list[str]:
    """The value's dimensions along which the place or the time changes, in its own order."""
    names = [variable.name for variable in (*coordinates, value)]
    if len(set(names)) < len(names):
        raise InputError(f"{listing(names)} are the coordinates and value: make them differ")
    spatial = spatial_dimensions(coordinates)
    if not set(spatial) <= set(value.dims):
        raise InputError(
            f"the coordinates are on the dimensions {listing(spatial)}, and {value.name} on "
            f"{listing(value.dims)}: choose coordinates on the value's grid"
        )
    return [name for name in dimensions(value) if name in [*spatial, *dimensions_of(present(time))]]


def _check_same_grid(value: xr.DataArray, others: Sequence[xr.DataArray], chosen: dict[str, int]) -> None:
    for variable in others:
        foreign = [name for name in variable.dims if name not in value.dims and name not in chosen]
        if any(variable.sizes[name] > 1 for name in foreign):
            raise InputError(
                f"{variable.name} varies along {listing(foreign)}, which {value.name} does not: "
                "choose a variable on the same grid, or a position with --select"
            )


def _description(
    of_points: Description,
    dataset: xr.Dataset,
    fields: Sequence[xr.DataArray],
    chosen: dict[str, int],
) -> Description:
    value = fields[0]
    if is_fit(dataset) and "description" in dataset.attrs:
        saved = stored_description(dataset)
        at = chosen.get(REPLICATE)
        return saved if at is None else replace(saved, planes=saved.planes[at : at + 1])
    quantity = described(value)
    if len(fields) == 2:
        units = {text for field in fields if (text := attribute(field, "units"))}
        if len(units) > 1:
            raise InputError(
                f"the components are in {' and '.join(sorted(units))}: give --speed two in one unit"
            )
        quantity = {"long_name": f"speed from {value.name} and {fields[1].name}"}
        quantity |= {"units": units.pop()} if units else {}
    scalars: dict[str, dict[str, Any]] = {}
    for name in dict.fromkeys([*chosen, *attribute(value, "coordinates").split()]):
        if name != REPLICATE and name in dataset.variables:
            variable = dataset[name]
            if variable.dtype.kind in "fiu" and set(variable.dims) <= set(chosen):
                more = {key: text for key in ("calendar", "positive") if (text := attribute(variable, key))}
                scalars[own_name(name)] = {
                    "data": float(read_slice(variable, chosen).numbers.values),
                    "attrs": described(variable) | more,
                }
    return replace(of_points, value=quantity, scalars=scalars)
