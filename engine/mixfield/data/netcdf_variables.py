"""Which variables of a NetCDF file are the value and its coordinates."""

import re
from collections.abc import Collection, Sequence

import xarray as xr

from mixfield.data.description import Attributes
from mixfield.data.names import LATITUDE, LONGITUDE, find, listing
from mixfield.data.netcdf_file import attribute, dimensions
from mixfield.data.selection import Selection
from mixfield.errors import InputError

GEOGRAPHIC, PROJECTED = ("longitude", "latitude"), ("x", "y")


def names_in(dataset: xr.Dataset) -> list[str]:
    return [str(name) for name in dataset.variables]


def named(dataset: xr.Dataset, name: str, flag: str) -> xr.DataArray:
    variable = dataset[find(name, names_in(dataset), "variable", flag)]
    if variable.dtype.kind not in "fiu":
        raise InputError(f"variable {variable.name} does not hold numbers: choose another for {flag}")
    return variable


def described(variable: xr.DataArray) -> Attributes:
    """WRF calls the long name `description`."""
    long_name = attribute(variable, "long_name") or attribute(variable, "description") or str(variable.name)
    known = {key: text for key in ("standard_name", "units") if (text := attribute(variable, key))}
    return {"long_name": long_name} | known


def axis(variable: xr.DataArray) -> str | None:
    """`longitude`, `latitude`, `x` or `y`, by the CF conventions or by name."""
    name, standard = str(variable.name).lower(), attribute(variable, "standard_name")
    for kind, names, direction in (("longitude", LONGITUDE, "e(ast)?"), ("latitude", LATITUDE, "n(orth)?")):
        in_degrees = re.fullmatch(f"degrees?_?{direction}", attribute(variable, "units"), re.IGNORECASE)
        if name in names or standard == kind or in_degrees:
            return kind
    for kind in PROJECTED:
        if kind in (name, attribute(variable, "axis").lower()) or standard == f"projection_{kind}_coordinate":
            return kind
    return None


def _axes(dataset: xr.Dataset) -> list[xr.DataArray]:
    bounds = {variable.attrs.get("bounds") for variable in dataset.variables.values()}
    variables = (dataset[name] for name in dataset.variables if name not in bounds)
    return [each for each in variables if each.dims and each.dtype.kind in "fiu" and axis(each)]


def _along(axes: Sequence[xr.DataArray], value: xr.DataArray, kind: str) -> list[xr.DataArray]:
    found = [each for each in axes if set(each.dims) <= set(value.dims) and axis(each) == kind]
    declared = [*attribute(value, "coordinates").split(), *dimensions(value)]
    return [each for each in found if each.name in declared] or found


def plane(dataset: xr.Dataset, value: xr.DataArray, selection: Selection) -> list[xr.DataArray]:
    """The x and y of `value`: longitude and latitude if it has them, unless the selection names others."""
    if selection.x is not None and selection.y is not None:
        return [named(dataset, selection.x, "--x"), named(dataset, selection.y, "--y")]
    axes = _axes(dataset)
    for kinds in (GEOGRAPHIC, PROJECTED):
        xs, ys = (_along(axes, value, kind) for kind in kinds)
        if len(xs) == len(ys) == 1:
            return xs + ys
        if xs and ys:
            break
    raise InputError(
        f"it is not clear which variables are the coordinates of {value.name}: name them with --x and --y, "
        f"from {listing(names_in(dataset))}"
    )


def lone_plane(dataset: xr.Dataset, *, geographic: bool) -> list[xr.DataArray]:
    """The x and y of the file's one grid. Plain names come first, as WRF's XLAT before its XLAT_U."""
    axes = _axes(dataset)
    for kinds in (GEOGRAPHIC, PROJECTED) if geographic else (PROJECTED, GEOGRAPHIC):
        xs, ys = ([each for each in axes if axis(each) == kind] for kind in kinds)
        xs, ys = (
            [each for each in found if str(each.name).lower() in LONGITUDE | LATITUDE] or found
            for found in (xs, ys)
        )
        if len(xs) == len(ys) == 1:
            return xs + ys
        if xs and ys:
            break
    raise InputError(
        f"it is not clear which of the variables {listing(names_in(dataset))} are the coordinates: "
        "give them the names that DATA's have"
    )


def components(dataset: xr.Dataset, selection: Selection, taken: Collection[str]) -> list[xr.DataArray]:
    """The value's variable, or the two of a speed."""
    if selection.speed:
        u, v = (named(dataset, name, "--speed") for name in selection.speed)
        if set(u.dims) != set(v.dims):
            raise InputError(f"{u.name} and {v.name} are on different grids: give --speed two on one grid")
        return [u, v]
    if selection.value or "value" in dataset.variables:
        return [named(dataset, selection.value or "value", "--value")]
    variables = [dataset[name] for name in dataset.variables]
    given = [named(dataset, name, "--x and --y") for name in (selection.x, selection.y) if name]
    auxiliary = {*taken, *dataset.dims, *(variable.name for variable in given)}
    auxiliary.update(
        name
        for variable in variables
        for key in ("bounds", "coordinates")
        for name in attribute(variable, key).split()
    )
    fields = [
        each
        for each in variables
        if each.name not in auxiliary and each.dims and each.dtype.kind in "fiu" and not axis(each)
    ]
    axes = _axes(dataset)
    located = [field for field in fields if any(_along(axes, field, kind) for kind in ("longitude", "x"))]
    fields = located or fields
    if len(fields) != 1:
        names = [field.name for field in fields] or list(dataset.variables)
        raise InputError(
            f"it is not clear which variable is the value: choose with --value, from {listing(names, 60)}"
        )
    return fields
