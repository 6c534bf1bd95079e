"""Which variables of a NetCDF file are the value and its coordinates."""

import re
from collections.abc import Collection
from typing import Any, TypeAlias

import netCDF4
import numpy as np

from mixfield.data.names import LATITUDE, LONGITUDE, find, listing
from mixfield.data.netcdf_labels import attribute
from mixfield.data.selection import Selection
from mixfield.errors import InputError

Variable: TypeAlias = "netCDF4.Variable[Any]"


def _is_numeric(variable: Variable) -> bool:
    return np.dtype(variable.dtype).kind in "fiu"


def named(dataset: netCDF4.Dataset, name: str, flag: str) -> Variable:
    variable = dataset.variables[find(name, dataset.variables, "variable", flag)]
    if not _is_numeric(variable):
        raise InputError(f"variable {variable.name} does not hold numbers: choose another for {flag}")
    return variable


def axis(variable: Variable) -> str | None:
    """`longitude`, `latitude`, `x` or `y`, by the CF conventions or by name."""
    name, standard, units = (
        variable.name.lower(),
        attribute(variable, "standard_name"),
        attribute(variable, "units"),
    )
    for kind, names, direction in (("longitude", LONGITUDE, "e(ast)?"), ("latitude", LATITUDE, "n(orth)?")):
        if name in names or standard == kind or re.fullmatch(f"degrees?_?{direction}", units, re.IGNORECASE):
            return kind
    for kind in "xy":
        if kind in (name, attribute(variable, "axis").lower()) or standard == f"projection_{kind}_coordinate":
            return kind
    return None


def _candidates(dataset: netCDF4.Dataset, value: Variable, kind: str) -> list[Variable]:
    found = [
        variable
        for variable in dataset.variables.values()
        if variable.dimensions
        and set(variable.dimensions) <= set(value.dimensions)
        and axis(variable) == kind
    ]
    declared = [*attribute(value, "coordinates").split(), *value.dimensions]
    return [variable for variable in found if variable.name in declared] or found


def plane(dataset: netCDF4.Dataset, value: Variable, selection: Selection) -> list[Variable]:
    """The x and y of `value`: longitude and latitude if it has them, unless the selection names others."""
    if selection.x is not None and selection.y is not None:
        return [named(dataset, selection.x, "--x"), named(dataset, selection.y, "--y")]
    for kinds in (("longitude", "latitude"), ("x", "y")):
        xs, ys = (_candidates(dataset, value, kind) for kind in kinds)
        if len(xs) == len(ys) == 1:
            return xs + ys
        if xs and ys:
            break
    raise InputError(
        f"it is not clear which variables are the coordinates of {value.name}: name them with --x and --y, "
        f"from {listing(dataset.variables)}"
    )


def components(dataset: netCDF4.Dataset, selection: Selection, taken: Collection[str]) -> list[Variable]:
    """The value's variable, or the two of a speed."""
    if selection.speed:
        u, v = (named(dataset, name, "--speed") for name in selection.speed)
        if set(u.dimensions) != set(v.dimensions):
            raise InputError(f"{u.name} and {v.name} are on different grids: give --speed two on one grid")
        return [u, v]
    if selection.value or "value" in dataset.variables:
        return [named(dataset, selection.value or "value", "--value")]
    variables = dataset.variables.values()
    given = [named(dataset, name, "--x and --y") for name in (selection.x, selection.y) if name]
    auxiliary = {*taken, *dataset.dimensions, *(variable.name for variable in given)}
    auxiliary.update(
        name
        for variable in variables
        for key in ("bounds", "coordinates")
        for name in attribute(variable, key).split()
    )
    fields = [
        variable
        for variable in variables
        if variable.name not in auxiliary
        and variable.dimensions
        and _is_numeric(variable)
        and not axis(variable)
    ]
    located = [
        field for field in fields if any(_candidates(dataset, field, kind) for kind in ("longitude", "x"))
    ]
    fields = located or fields
    if len(fields) != 1:
        names = [field.name for field in fields] or list(dataset.variables)
        raise InputError(
            f"it is not clear which variable is the value: choose with --value, from {listing(names, 60)}"
        )
    return fields
