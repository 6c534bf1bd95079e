"""The coordinates of a NetCDF value: a pair, or the only one of a transect or a time series."""

from collections.abc import Collection, Sequence

import xarray as xr

from mixfield.data.names import listing
from mixfield.data.netcdf.axes import candidates, pair_for
from mixfield.data.netcdf.file import attribute
from mixfield.data.netcdf.time_variables import time_variable
from mixfield.data.netcdf.variables import named, names_in
from mixfield.data.selection import Selection
from mixfield.errors import InputError

REPLICATE = "replicate"


def given_coordinates(dataset: xr.Dataset, selection: Selection) -> list[xr.DataArray]:
    """Those that --x and --y name."""
    if selection.x is None:
        return []
    if selection.y is None:
        return [time_variable(dataset, selection.x, "--x")]
    return [named(dataset, selection.x, "--x"), named(dataset, selection.y, "--y")]


def coordinates_of(
    dataset: xr.Dataset, value: xr.DataArray, time: xr.DataArray | None, taken: Collection[str]
) -> list[xr.DataArray]:
    """Longitude and latitude if the value has them, or else another pair, or else a single coordinate.

    `taken` are the variables that have another use.
    """
    variables = candidates(dataset)
    if pair := pair_for(value, variables):
        return pair
    along = {name for name, size in value.sizes.items() if size > 1 and name != REPLICATE}
    others = [each for each in variables if each.name not in taken and along & set(each.dims)]
    if line := only_coordinate(others, along, time):
        return line
    raise InputError(
        f"it is not clear which variables are the coordinates of {value.name}: name them with --x and --y, "
        f"from {listing(names_in(dataset))}. For one dimension, give --x alone"
    )


def doubts_about_guess(coordinates: Sequence[xr.DataArray], time: xr.DataArray | None) -> list[str]:
    """A warning for an only coordinate that no flag named, and that may be the numbers of stations."""
    first = coordinates[0]
    known = str(first.name).casefold() == "x" or attribute(first, "units") or first is time
    warning = (
        f"warning: {first.name} was taken as the only coordinate, although it has no units: if its numbers "
        f"are distances or times, say so with --x {first.name}"
    )
    return [warning] if len(coordinates) == 1 and not known else []


def only_coordinate(
    others: Sequence[xr.DataArray], along: Collection[object], time: xr.DataArray | None
) -> list[xr.DataArray]:
    """The one coordinate of values along these dimensions, if the `others` on them leave no doubt."""
    left = set(along) - set(() if time is None else time.dims)
    lines = [each for each in others if each.ndim == 1 and (not left or {*each.dims} == left)]
    if left or time is None:
        return lines if len(lines) == 1 else []
    # Other variables along the time are further series, unless one is called x.
    return [each for each in lines if str(each.name).casefold() == "x"] or [time] * (len(along) == 1)
