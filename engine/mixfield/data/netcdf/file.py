"""Open a NetCDF file without reading its variables."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import netCDF4
import scipy.io
import xarray as xr

from mixfield.data.netcdf.groups import flattened
from mixfield.data.raster.reading import SIGNATURES, as_dataset
from mixfield.errors import InputError

_DAMAGED = "the NetCDF file is cut short or damaged: fetch or write it again"


def _signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def is_netcdf(path: Path) -> bool:
    """Or a GeoTIFF, which is read as one."""
    return _signature(path) in (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF", *SIGNATURES)


def is_raster(path: Path) -> bool:
    return _signature(path) in SIGNATURES


@contextmanager
def opened(path: Path) -> Iterator[xr.Dataset]:
    """With numbers as they are stored, since valid ranges and default fill values are in those terms."""
    if is_raster(path):
        yield as_dataset(path)
        return
    with ExitStack() as files:
        try:
            _check_classic_length(path)
            root = files.enter_context(netCDF4.Dataset(path.resolve()))
            # Satellite products have variables with one dimension twice, which xarray warns of.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                groups = dict(_groups(root))
                dataset = flattened(groups) if len(groups) > 1 else groups[""]
        except (OSError, RuntimeError, ValueError, TypeError, LookupError) as error:
            raise InputError(_DAMAGED) from error
        # SciPy does not read the 64-bit data format, whose variables at least must fit in the file.
        if _signature(path) == b"CDF\x05" and path.stat().st_size < dataset.nbytes:
            raise InputError(_DAMAGED)
        if not dataset.variables:
            raise InputError("the file has no variables: give a file that holds data")
        try:
            yield dataset
        except (OSError, RuntimeError) as error:
            raise InputError(_DAMAGED) from error


def _groups(group: netCDF4.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    """This group and all those within it, by their paths."""
    scalars = [name for name, variable in group.variables.items() if not variable.dimensions]
    used = {name for variable in group.variables.values() for name in variable.dimensions} if scalars else ()
    dataset = xr.open_dataset(
        xr.backends.NetCDF4DataStore(group),  # type: ignore[no-untyped-call]
        engine="store",
        # xarray cannot hold a scalar that has the name of a dimension.
        drop_variables=[name for name in scalars if name in used],
        mask_and_scale=False,
        decode_times=False,
        decode_timedelta=False,
        decode_coords=False,
    )
    yield group.path.strip("/"), dataset
    for inner in group.groups.values():
        yield from _groups(inner)


def _check_classic_length(path: Path) -> None:
    """The NetCDF library reads zeros past the end of a classic file. SciPy's reader maps it, and notices."""
    if _signature(path) in (b"CDF\x01", b"CDF\x02"):
        with path.open("rb") as file:
            scipy.io.netcdf_file(file, mmap=True).close()


def dimensions(variable: xr.DataArray) -> list[str]:
    return [str(name) for name in variable.dims]


def attribute(variable: xr.DataArray | xr.Dataset, name: str) -> str:
    return str(variable.attrs.get(name, "")).strip()
