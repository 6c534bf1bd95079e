"""Which variables of a NetCDF file are the value and its coordinates."""

from collections.abc import Collection, Sequence

import xarray as xr

from mixfield.data.description import DEGREES, Attributes
from mixfield.data.names import find, listing, matches
from mixfield.data.netcdf.axes import GEOGRAPHIC, axis, candidates, in_radians, stated_axis
from mixfield.data.netcdf.file import attribute
from mixfield.data.netcdf.groups import full_name, own_name
from mixfield.data.selection import Selection
from mixfield.errors import InputError


def names_in(dataset: xr.Dataset) -> list[str]:
    return [str(name) for name in dataset.variables]


def _paths(dataset: xr.Dataset) -> dict[str, str]:
    """Each variable's name, by its path."""
    return {str(each.encoding.get("path", name)): str(name) for name, each in dataset.variables.items()}


def has(dataset: xr.Dataset, name: str) -> bool:
    paths = _paths(dataset)
    return bool(matches(full_name(name, paths), paths))


def named(dataset: xr.Dataset, name: str, flag: str, *, text: bool = False) -> xr.DataArray:
    """A variable in a group is named by its path, or by as much of the end of that as no other has.

    It must hold numbers, unless `text` is allowed.
    """
    paths = _paths(dataset)
    wanted = full_name(name, paths)
    if not matches(wanted, paths) and (
        several := [path for path in paths if matches(wanted, [own_name(path)])]
    ):
        raise InputError(
            f"several groups have a variable {name!r}: for {flag}, choose from {listing(several)}"
        )
    variable = dataset[paths[find(wanted, paths, "variable", flag)]]
    if variable.dtype.kind not in "fiub" and not text:
        raise InputError(f"variable {variable.name} does not hold numbers: choose another for {flag}")
    return variable


def described(variable: xr.DataArray) -> Attributes:
    """WRF calls the long name `description`."""
    long_name = (
        attribute(variable, "long_name") or attribute(variable, "description") or own_name(variable.name)
    )
    known = {key: text for key in ("standard_name", "units") if (text := attribute(variable, key))}
    return {"long_name": long_name} | known


def described_coordinate(variable: xr.DataArray) -> Attributes:
    """As it is after reading, when radians have become degrees."""
    return described(variable) | (DEGREES[GEOGRAPHIC.index(axis(variable))] if in_radians(variable) else {})


def components(dataset: xr.Dataset, selection: Selection, taken: Collection[str]) -> list[xr.DataArray]:
    """The value's variable, or the two of a speed."""
    if selection.speed:
        u, v = (named(dataset, name, "--speed") for name in selection.speed)
        if set(u.dims) != set(v.dims):
            raise InputError(f"{u.name} and {v.name} are on different grids: give --speed two on one grid")
        return [u, v]
    if selection.value or "value" in dataset.variables:
        return [named(dataset, selection.value or "value", "--value")]
    given = [
        named(dataset, name, "--x and --y") for name in (selection.x, selection.y) if name and selection.y
    ]
    auxiliary = {own_name(name) for name in (*dataset.dims, *(variable.name for variable in given))}
    auxiliary.update(
        own_name(name)
        for variable in dataset.variables.values()
        for key in ("bounds", "coordinates")
        for name in str(variable.attrs.get(key, "")).replace(",", " ").split()
    )
    variables = candidates(dataset)
    fields = [each for each in variables if each.name not in taken and own_name(each.name) not in auxiliary]
    fields = _likeliest([each for each in fields if not stated_axis(each)], variables)
    if len(fields) != 1:
        names = [field.name for field in fields] or list(dataset.variables)
        raise InputError(
            f"it is not clear which variable is the value: choose with --value, from {listing(names, 60)}"
        )
    return fields


def _likeliest(fields: list[xr.DataArray], variables: Sequence[xr.DataArray]) -> list[xr.DataArray]:
    """Prefer the fields that have a location, are not coordinates by another name, and are in the root."""
    for judge in (stated_axis, axis):
        xs = [each for each in variables if judge(each) in ("longitude", "x")]
        if located := [field for field in fields if any(set(x.dims) <= set(field.dims) for x in xs)]:
            fields = located
            break
    fields = [field for field in fields if not axis(field)] or fields
    return [field for field in fields if "/" not in str(field.name)] or fields
