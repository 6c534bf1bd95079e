"""Open a NetCDF file without reading its variables, and unpack one slice of a variable at a time."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import netCDF4
import numpy as np
import scipy.io
import xarray as xr
from numpy.typing import NDArray

from mixfield.arrays import Floats
from mixfield.errors import InputError

_DAMAGED = "the NetCDF file is cut short or damaged: fetch or write it again"


def _signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def is_netcdf(path: Path) -> bool:
    return _signature(path) in (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")


@contextmanager
def opened(path: Path) -> Iterator[xr.Dataset]:
    """With numbers as they are stored, since valid ranges and default fill values are in those terms."""
    try:
        _check_classic_length(path)
        dataset = xr.open_dataset(
            path.resolve(),
            engine="netcdf4",
            mask_and_scale=False,
            decode_times=False,
            decode_timedelta=False,
            decode_coords=False,
        )
    except (OSError, RuntimeError, ValueError, TypeError, LookupError) as error:
        raise InputError(_DAMAGED) from error
    with dataset:
        # SciPy does not read the 64-bit data format, whose variables at least must fit in the file.
        if _signature(path) == b"CDF\x05" and path.stat().st_size < dataset.nbytes:
            raise InputError(_DAMAGED)
        if not dataset.variables:
            raise InputError("the file has no variables outside groups: save the group to read on its own")
        try:
            yield dataset
        except (OSError, RuntimeError) as error:
            raise InputError(_DAMAGED) from error


def _check_classic_length(path: Path) -> None:
    """The NetCDF library reads zeros past the end of a classic file. SciPy's reader maps it, and notices."""
    if _signature(path) in (b"CDF\x01", b"CDF\x02"):
        with path.open("rb") as file:
            scipy.io.netcdf_file(file, mmap=True).close()


def dimensions(variable: xr.DataArray) -> list[str]:
    return [str(name) for name in variable.dims]


def attribute(variable: xr.DataArray | xr.Dataset, name: str) -> str:
    return str(variable.attrs.get(name, "")).strip()


def unpacked(variable: xr.DataArray, chosen: Mapping[str, int]) -> xr.Variable:
    """Read the chosen slice alone, in FP64, with NaN for what is missing."""
    stored = variable.variable.to_base_variable().isel(chosen, missing_dims="ignore").load()
    with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):
        decoded = xr.decode_cf(xr.Dataset({"it": stored}), decode_times=False, decode_coords=False)
    numbers = decoded["it"].to_numpy()
    return xr.Variable(stored.dims, np.where(_invalid(stored, numbers), np.nan, numbers.astype(np.float64)))


def _invalid(stored: xr.Variable, numbers: Floats) -> NDArray[np.bool_]:
    """The two kinds of missing cell that xarray leaves: those never written, and those out of range."""
    cells, attributes = stored.to_numpy(), stored.attrs
    invalid = np.zeros(cells.shape, dtype=bool)
    if "_FillValue" not in attributes and cells.itemsize > 1:
        invalid |= cells == np.array(netCDF4.default_fillvals[cells.dtype.str[1:]], dtype=cells.dtype)
    limits = attributes.get("valid_range", ())
    if np.shape(limits) != (2,):
        limits = attributes.get("valid_min"), attributes.get("valid_max")
    for limit, beyond in zip(map(np.asarray, limits), (np.less, np.greater), strict=True):
        if limit.dtype.kind == "f" and cells.dtype.kind != "f":
            invalid |= beyond(numbers, limit)  # A range of another type than the cells is an unpacked one.
        elif limit.dtype.kind == "i" and str(attributes.get("_Unsigned")).lower() == "true":
            invalid |= beyond(cells.astype(f"u{cells.itemsize}"), limit.astype(f"u{cells.itemsize}"))
        elif limit.dtype.kind in "fiu":
            invalid |= beyond(cells, limit.astype(cells.dtype) if cells.dtype.kind == "f" else limit)
    return invalid
