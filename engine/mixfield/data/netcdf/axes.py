"""Which variables of a NetCDF file are coordinates, and which pair of them goes with a value."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import xarray as xr

from mixfield.data.names import LATITUDE, LONGITUDE
from mixfield.data.netcdf.file import attribute, dimensions
from mixfield.data.netcdf.groups import group_of, own_name
from mixfield.data.units import is_radians, is_rotated, metres_in

GEOGRAPHIC, PROJECTED = ("longitude", "latitude"), ("x", "y")

Preference = Callable[[xr.DataArray], bool]

# Models' own names, such as nav_lon, lon_rho, TLONG, clon, lonCell, geolon_t and XLONG_M.
_MODEL_NAME = r"(\w+_|[cegtuvx]|geo)?({0})s?(_\w+|cell|edge|vertex|\d+d?)?"
_USUAL = {
    "longitude": re.compile(_MODEL_NAME.format("lon|long|longitude")),
    "latitude": re.compile(_MODEL_NAME.format("lat|latitude")),
    "x": re.compile(r"eastings?|east|utm_?[ex]|x_?(c|coord(inate)?s?|rho|cell|utm|dim|k?m)|projection_x_\w+"),
    "y": re.compile(
        r"northings?|north|utm_?[ny]|y_?(c|coord(inate)?s?|rho|cell|utm|dim|k?m)|projection_y_\w+"
    ),
}
_AXIS_TYPES = {"lon": "longitude", "lat": "latitude", "geox": "x", "geoy": "y"}
_CENTRES = re.compile(
    r"(lon|lat|x|y)(_rho|cell)|[ct](lon|long|lat)|x(long|lat)_m|geo(lon|lat)(_t)?|\w+_face_\w+"
)
_MPAS = re.compile(r"(lon|lat)(Cell|Edge|Vertex)")


def _name(variable: xr.DataArray) -> str:
    return own_name(variable.name).lower()


def stated_axis(variable: xr.DataArray) -> str | None:
    """`longitude`, `latitude`, `x` or `y`, by the CF conventions or by a name that leaves no doubt."""
    name, standard, units = (
        _name(variable),
        attribute(variable, "standard_name"),
        attribute(variable, "units"),
    )
    for kind, names, direction in (("longitude", LONGITUDE, "e(ast)?"), ("latitude", LATITUDE, "n(orth)?")):
        if name in names or standard == kind or re.fullmatch(f"degrees?_?{direction}", units, re.IGNORECASE):
            return PROJECTED[GEOGRAPHIC.index(kind)] if metres_in(units) else kind
    for kind in PROJECTED:
        if kind in (name, attribute(variable, "axis").lower()) or standard == f"projection_{kind}_coordinate":
            return kind
    return None


def _likely_axis(variable: xr.DataArray) -> str | None:
    """By the names and attributes that models use where they do not follow the conventions."""
    name, standard, units = (
        _name(variable),
        attribute(variable, "standard_name"),
        attribute(variable, "units"),
    )
    if kind := _AXIS_TYPES.get(attribute(variable, "_CoordinateAxisType").lower()):
        return kind
    if rotated(variable):
        return "x" if "lon" in (standard or name) else "y"
    angle = not units or units.lower().startswith("deg") or is_radians(units)
    long_name = attribute(variable, "long_name").lower()
    for kind, pattern in _USUAL.items():
        named = pattern.fullmatch(name) or pattern.fullmatch(standard) or long_name == kind
        if named and (angle or kind in PROJECTED):
            return kind
    return None


def axis(variable: xr.DataArray) -> str | None:
    return stated_axis(variable) or _likely_axis(variable)


def rotated(variable: xr.DataArray) -> bool:
    return is_rotated(_name(variable), attribute(variable, "standard_name"))


def in_radians(variable: xr.DataArray) -> bool:
    """Whether this is a longitude or a latitude in radians. MPAS does not always state its units."""
    units = attribute(variable, "units")
    radians = is_radians(units) if units else bool(_MPAS.fullmatch(own_name(variable.name)))
    return radians and axis(variable) in GEOGRAPHIC


def candidates(dataset: xr.Dataset) -> list[xr.DataArray]:
    """The numeric variables that are neither scalars nor the bounds of cells."""
    bounds = {str(variable.attrs.get("bounds")) for variable in dataset.variables.values()}
    return [
        dataset[name]
        for name, variable in dataset.variables.items()
        if variable.dims and variable.dtype.kind in "fiu" and own_name(name) not in bounds
    ]


def pair_for(value: xr.DataArray, variables: Sequence[xr.DataArray]) -> list[xr.DataArray] | None:
    """The x and y of `value`, sought in its own group, then in the groups above, and then in any other."""
    along = [each for each in variables if set(each.dims) <= set(value.dims)]
    paths = attribute(value, "coordinates").replace(",", " ").split()
    declared = {own_name(name) for name in (*paths, *dimensions(value))}
    own_group = group_of(value)
    preferences: list[Preference] = [
        lambda each: not rotated(each),
        lambda each: each.name != value.name,
        lambda each: own_name(each.name) in declared,
        lambda each: any(path.endswith(str(each.name)) for path in paths),
        lambda each: _name(each) in LONGITUDE | LATITUDE,
        lambda each: group_of(each) == own_group,
        lambda each: group_of(each).parent == own_group.parent,
    ]
    above = [each for each in along if own_group.is_relative_to(group_of(each))]
    pair = _pair(above, (GEOGRAPHIC, PROJECTED), preferences)
    if len(above) < len(along) and (pair is None or _counts_cells(pair)):
        return _pair(along, (GEOGRAPHIC, PROJECTED), preferences)
    return pair


def lone_pair(
    variables: Sequence[xr.DataArray], *, geographic: bool, wanted: Preference
) -> list[xr.DataArray] | None:
    """The x and y of a file's main grid. Of staggered grids, that is the one at the centres of the cells."""
    preferences: list[Preference] = [
        wanted,
        lambda each: "/" not in str(each.name),
        lambda each: _name(each) in LONGITUDE | LATITUDE,
        lambda each: bool(_CENTRES.fullmatch(_name(each))),
    ]
    return _pair(variables, (GEOGRAPHIC, PROJECTED) if geographic else (PROJECTED, GEOGRAPHIC), preferences)


def _pair(
    variables: Sequence[xr.DataArray], order: Sequence[tuple[str, str]], preferences: Sequence[Preference]
) -> list[xr.DataArray] | None:
    """The first pair that is found. One that merely numbers the cells gives way to any other."""
    numbering = None
    for xs, ys in _pairs(variables, order):
        for preferred in preferences:
            xs, ys = (list(filter(preferred, found)) or found if found[1:] else found for found in (xs, ys))
        if len(xs) > 1 or len(ys) > 1:
            break
        if not _counts_cells(xs + ys):
            return xs + ys
        numbering = numbering or xs + ys
    return numbering


def _pairs(
    variables: Sequence[xr.DataArray], order: Sequence[tuple[str, str]]
) -> Iterator[tuple[list[xr.DataArray], list[xr.DataArray]]]:
    """The choices for x and for y, of each kind in turn. Those that the file states come first."""
    for judge in (stated_axis, axis):
        axes = [judge(each) for each in variables]
        for kinds in order:
            xs, ys = (
                [each for each, its in zip(variables, axes, strict=True) if its == kind] for kind in kinds
            )
            if xs and ys:
                yield xs, ys


def _counts_cells(pair: Sequence[xr.DataArray]) -> bool:
    """Whether both are dimensions that run 0, 1, 2, ... or 1, 2, 3, ..., with no units."""
    return all(
        each.dims == (each.name,)
        and attribute(each, "units") in ("", "1")
        and stated_axis(each) in PROJECTED
        and any(np.array_equal(each, np.arange(each.size) + first) for first in (0, 1))
        for each in pair
    )
