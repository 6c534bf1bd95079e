"""Which dimensions of a NetCDF variable run over the points, and where along the others to cut."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import xarray as xr

from mixfield.arrays import Floats
from mixfield.data.names import find
from mixfield.data.netcdf.axes import in_radians
from mixfield.data.netcdf.file import dimensions
from mixfield.data.netcdf.groups import full_name
from mixfield.data.netcdf.labels import choices, labels, position
from mixfield.data.netcdf.numbers import Slice, read_slice
from mixfield.data.units import to_degrees
from mixfield.errors import InputError


def spatial_dimensions(coordinates: Sequence[xr.DataArray]) -> list[str]:
    """Those along which the place changes: z's, y's, then x's. The time of WRF's XLAT is not one."""
    spatial: list[str] = []
    for coordinate, most in reversed(list(zip(coordinates, (2, 2, 3), strict=False))):
        own = dimensions(coordinate)
        spatial += [name for name in own if len(own) == 1 or "time" not in name.lower()][-most:]
    if not spatial:
        raise InputError("the coordinates give one location only: choose variables that cover a region")
    return list(dict.fromkeys(spatial))


def dimensions_of(variables: Sequence[xr.DataArray]) -> list[str]:
    return list(dict.fromkeys(name for variable in variables for name in dimensions(variable)))


def selected(dataset: xr.Dataset, select: Mapping[str, int | str], among: Collection[str]) -> dict[str, int]:
    chosen = {}
    for given, choice in select.items():
        name = find(full_name(given, among), among, "dimension", "--select")
        if name in chosen:
            raise InputError(f"--select names {name} twice: give it once")
        chosen[name] = position(dataset, name, choice)
    return chosen


def completed(
    dataset: xr.Dataset, chosen: dict[str, int], variables: Sequence[xr.DataArray], free: Collection[str]
) -> dict[str, int]:
    """A position along every dimension but the free ones. Only one of length 1 needs no choice."""
    subject, every = variables[0].name, dimensions_of(variables)
    if any(dataset.sizes[name] == 0 for name in every):
        raise InputError(f"{subject} is empty: give a file that holds data")
    left = [name for name in every if name not in chosen and name not in free]
    if unclear := [name for name in left if dataset.sizes[name] > 1]:
        raise InputError(
            f"{subject} has more than one {' and '.join(unclear)}: choose with --select "
            f"{','.join(f'{name}=0' for name in unclear)}, where "
            + "; ".join(f"{name} is {choices(dataset, name)}" for name in unclear)
        )
    return chosen | dict.fromkeys(left, 0)


def coordinate_slice(variable: xr.DataArray, chosen: dict[str, int]) -> Slice:
    """With a longitude or a latitude in degrees."""
    part = read_slice(variable, chosen)
    if not in_radians(variable):
        return part
    degrees = to_degrees(part.numbers.to_numpy())
    note = f"converted {variable.name} from radians to degrees"
    return Slice(xr.Variable(part.numbers.dims, degrees), [*part.notes, note])


def stacked(parts: Sequence[Slice], sizes: dict[str, int]) -> Floats:
    """A column for each slice, spread over the dimensions in `sizes` and flattened."""
    spread = (part.numbers.set_dims(sizes) for part in parts)  # type: ignore[no-untyped-call]
    return np.column_stack([cells.to_numpy().ravel() for cells in spread])


def notes_on(parts: Sequence[Slice]) -> list[str]:
    return [note for part in parts for note in part.notes]


def position_notes(dataset: xr.Dataset, chosen: dict[str, int]) -> list[str]:
    return [
        f"{name}: position {at}"
        + (f" ({known[0]})" if (known := labels(dataset, name, slice(at, at + 1))) else "")
        for name, at in chosen.items()
    ]
