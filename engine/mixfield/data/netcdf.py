"""One slice of a NetCDF file becomes points."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import netCDF4
import numpy as np
import scipy.io

from mixfield.arrays import Floats
from mixfield.data.names import find, listing
from mixfield.data.netcdf_labels import choices, labels, position
from mixfield.data.netcdf_variables import Variable, axis, components, named, plane
from mixfield.data.observations import Observations
from mixfield.data.selection import Selection
from mixfield.errors import InputError

REPLICATE = "replicate"


def _signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def is_netcdf(path: Path) -> bool:
    return _signature(path) in (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")


@contextmanager
def _opened(path: Path) -> Iterator[netCDF4.Dataset]:
    damaged = "the NetCDF file is cut short or damaged: fetch or write it again"
    # The NetCDF library reads zeros past the end of a classic file. SciPy's reader maps it, and notices.
    if _signature(path) in (b"CDF\x01", b"CDF\x02"):
        try:
            with path.open("rb") as file:
                scipy.io.netcdf_file(file, mmap=True).close()
        except (ValueError, TypeError, IndexError, KeyError) as error:
            raise InputError(damaged) from error
    try:
        with netCDF4.Dataset(path.resolve()) as dataset:
            # SciPy does not read the 64-bit data format, whose variables at least must fit in the file.
            if dataset.data_model == "NETCDF3_64BIT_DATA" and path.stat().st_size < sum(
                variable.size * variable.dtype.itemsize for variable in dataset.variables.values()
            ):
                raise InputError(damaged)
            yield dataset
    except (OSError, RuntimeError) as error:
        raise InputError(damaged) from error


def netcdf_observations(path: Path, selection: Selection) -> tuple[Observations, Floats | None]:
    """Every cell of the slice, missing ones included, and the mask variable."""
    if selection.values is not None:
        raise InputError("--values goes with a table of locations: choose a NetCDF variable with --value")
    with _opened(path) as dataset:
        masks = [named(dataset, selection.mask, "--mask")] if selection.mask else []
        covariates = [named(dataset, name, "--covariates") for name in selection.covariates]
        z = [named(dataset, selection.z, "--z")] if selection.z else []
        fields = components(dataset, selection, [variable.name for variable in (*masks, *covariates, *z)])
        coordinates = plane(dataset, fields[0], selection) + z
        names = tuple(variable.name for variable in coordinates)
        if len({*names, fields[0].name}) <= len(names):
            raise InputError(
                f"{listing([*names, fields[0].name])} are the coordinates and value: make them differ"
            )
        spatial = _spatial_dimensions(fields[0], coordinates)
        chosen = _positions(dataset, selection, fields, [*coordinates, *covariates, *masks], spatial)
        sizes = {name: len(dataset.dimensions[name]) for name in spatial if name not in chosen}
        free = REPLICATE in fields[0].dimensions and REPLICATE not in chosen
        replicates = len(dataset.dimensions[REPLICATE]) if free else 1

        def stacked(variables: Sequence[Variable]) -> Floats:
            return np.column_stack([_read(variable, chosen, sizes) for variable in variables])

        parts = [_read(field, chosen, {REPLICATE: replicates} | sizes) for field in fields]
        locations = stacked(coordinates)
        described = "the speed from variables" if selection.speed else "variable"
        points = Observations(
            locations=locations,
            values=(np.hypot(*parts) if selection.speed else parts[0]).reshape(replicates, len(locations)),
            covariates=stacked(covariates) if covariates else None,
            rows=np.arange(1, len(locations) + 1),
            coordinates=names,
            geographic=[axis(variable) for variable in coordinates[:2]] == ["longitude", "latitude"],
            notes=(
                ", ".join(f"{key}: variable {name}" for key, name in zip("xyz", names, strict=False)),
                f"value: {described} {listing([field.name for field in fields])}",
                *(_describe(dataset, dimension, at) for dimension, at in chosen.items()),
            ),
        )
        return points, stacked(masks)[:, 0] if masks else None


def _spatial_dimensions(value: Variable, coordinates: Sequence[Variable]) -> list[str]:
    """Those along which the place changes. WRF's XLAT also has a time, which must still be chosen."""
    spatial = set()
    for coordinate, most in zip(coordinates, (2, 2, 3), strict=False):
        own = coordinate.dimensions
        spatial.update([name for name in own if len(own) == 1 or "time" not in name.lower()][-most:])
        if not spatial <= set(value.dimensions):
            raise InputError(
                f"{coordinate.name} is on the dimensions {listing(own)}, and {value.name} on "
                f"{listing(value.dimensions)}: choose coordinates on the value's grid"
            )
    if not spatial:
        raise InputError(f"{value.name} is at one location only: choose a variable that covers a region")
    return [name for name in value.dimensions if name in spatial]


def _positions(
    dataset: netCDF4.Dataset,
    selection: Selection,
    fields: Sequence[Variable],
    others: Sequence[Variable],
    spatial: Sequence[str],
) -> dict[str, int]:
    """A position along every dimension but those of space and of replicates."""
    dimensions = list(dict.fromkeys(name for variable in (*fields, *others) for name in variable.dimensions))
    chosen = {}
    for given, choice in selection.select.items():
        name = find(given, dimensions, "dimension", "--select")
        if name in chosen:
            raise InputError(f"--select names {name} twice: give it once")
        chosen[name] = position(dataset, name, choice)
    for variable in others:
        foreign = set(variable.dimensions) - set(fields[0].dimensions) - set(chosen)
        if any(len(dataset.dimensions[name]) > 1 for name in foreign):
            raise InputError(
                f"{variable.name} varies along {listing(sorted(foreign))}, which {fields[0].name} does not: "
                "choose a variable on the same grid, or a position with --select"
            )
    if any(len(dataset.dimensions[name]) == 0 for name in dimensions):
        raise InputError(f"{fields[0].name} is empty: give a file that holds data")
    free = set(spatial) if any(REPLICATE in other.dimensions for other in others) else {*spatial, REPLICATE}
    left = [name for name in dimensions if name not in chosen and name not in free]
    if unclear := [name for name in left if len(dataset.dimensions[name]) > 1]:
        raise InputError(
            f"{fields[0].name} has more than one {' and '.join(unclear)}: choose with --select "
            f"{','.join(f'{name}=0' for name in unclear)}, where "
            + "; ".join(f"{name} is {choices(dataset, name)}" for name in unclear)
        )
    return chosen | dict.fromkeys(left, 0)


def _read(variable: Variable, chosen: dict[str, int], sizes: dict[str, int]) -> Floats:
    """The chosen slice alone, unpacked, spread over the dimensions in `sizes` and flattened."""
    own = [name for name in variable.dimensions if name not in chosen]
    cells = variable[tuple(chosen.get(name, slice(None)) for name in variable.dimensions)]
    numbers = np.ma.filled(np.ma.asarray(cells, dtype=np.float64), np.nan)
    numbers = numbers.transpose([own.index(name) for name in sizes if name in own])
    numbers = numbers.reshape([size if name in own else 1 for name, size in sizes.items()])
    return np.broadcast_to(numbers, tuple(sizes.values())).flatten()


def _describe(dataset: netCDF4.Dataset, dimension: str, at: int) -> str:
    known = labels(dataset, dimension)
    return f"{dimension}: position {at}" + (f" ({known[at]})" if known else "")
