"""Result files: written whole or not at all, and stamped with what made them."""

import errno
import json
import os
import platform
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import netCDF4
import pandas as pd
import xarray as xr

from mixfield.arrays import Stored
from mixfield.data import checksum
from mixfield.data.extras import require
from mixfield.errors import InputError
from mixfield.solver.limits import usable_cores

FORMAT_VERSION = 2
TABLES = (".csv", ".parquet")
_PACKAGES = ("mixfield", "numpy", "scipy", "nlopt", "xarray", "netCDF4")
_PROBE = bytes(1 << 20)
_OPEN_TO_EDITS = ("simulation", "prediction")
"""Users work on these with their own tools. So each array has HDF5's checksum, which any writer renews."""


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A temporary name beside `path`, with its suffix, which replaces `path` if the block succeeds.

    A failure to write is an OSError that names `path`.
    """
    path = Path(path)
    temporary = path.with_name(f".partial-{secrets.token_hex(8)}{path.suffix}")
    try:
        yield temporary
        # Otherwise a crash could leave the new name on a file whose content never reached the disk.
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        if error.filename not in (None, temporary, str(temporary)):
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        temporary.unlink(missing_ok=True)


def hardware() -> dict[str, str | int]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "system": platform.system(),
        "architecture": platform.machine(),
        "processor": next(models, None) or platform.processor(),
        "cores": usable_cores(),
    }


def _plain(setting: object) -> object:
    """A path keeps its last part only: results get shared, and folders name people and machines."""
    if isinstance(setting, os.PathLike):
        return Path(setting).name
    if isinstance(setting, Mapping):
        return dict(setting)
    raise TypeError(f"a setting of type {type(setting).__name__} cannot be written as JSON")


def settings_as_json(settings: Mapping[str, Any]) -> str:
    return json.dumps(settings, default=_plain)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """CSV, or Parquet with the format version among its attributes."""
    with atomic_path(path) as temporary:
        if path.suffix.lower() == ".csv":
            table.to_csv(temporary, index=False)
        else:
            require("pyarrow")
            table.attrs["format_version"] = FORMAT_VERSION
            table.to_parquet(temporary, index=False)


def write_netcdf(dataset: xr.Dataset, path: Path, *, kind: str, settings: Mapping[str, Any]) -> None:
    """Write NetCDF-4 with the attributes `format_version`, `kind`, `settings`, `versions` and `hardware`.

    A file that only mixfield should write also gets the attribute `checksum`.
    """
    versions = {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
    stamped = dataset.assign_attrs(
        format_version=FORMAT_VERSION,
        kind=kind,
        settings=settings_as_json(settings),
        versions=json.dumps(versions),
        hardware=json.dumps(hardware()),
    )
    with atomic_path(path) as temporary:
        try:
            _write(stamped, temporary, kind)
        except (OSError, RuntimeError) as error:
            # HDF5 reports a full disk as "HDF error" or "Permission denied". A plain write gets the cause.
            with temporary.open("ab") as file:
                for _ in range(1 + stamped.nbytes // len(_PROBE)):
                    file.write(_PROBE)
                os.fsync(file.fileno())
            raise OSError(errno.EIO, f"NetCDF could not write the file ({error})") from error


def _write(dataset: xr.Dataset, path: Path, kind: str) -> None:
    if kind in _OPEN_TO_EDITS:
        for variable in dataset.variables.values():
            if variable.ndim and variable.size and variable.dtype.kind == "f":
                variable.encoding = variable.encoding | {"fletcher32": True, "contiguous": False}
    dataset.to_netcdf(path, engine="netcdf4", format="NETCDF4")
    if kind not in _OPEN_TO_EDITS:
        with netCDF4.Dataset(path, "a") as file:
            file.setncattr(checksum.ATTRIBUTE, checksum.checksum(*checksum.contents(file)))


def read_stored(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Stored]]:
    """The attributes and the arrays of a file that `write_netcdf` wrote, once it has passed its checks."""
    with _opening(path, kind), netCDF4.Dataset(path) as file:
        _check_kind(path, kind, {name: file.getncattr(name) for name in file.ncattrs()})
        attributes, variables = checksum.contents(file)
    if kind not in _OPEN_TO_EDITS:
        checksum.verify(path, attributes, variables)
    return attributes, variables


def open_netcdf(path: Path, kind: str) -> xr.Dataset:
    """Load a file that `write_netcdf` wrote, whole, and close it."""
    read_stored(path, kind)
    with _opening(path, kind):
        # Times that are computed with stay numbers of days.
        return xr.load_dataset(
            Path(path), engine="netcdf4", decode_timedelta=False, decode_times=kind == "prediction"
        )


@contextmanager
def _opening(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, RuntimeError, ValueError, LookupError, AttributeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be opened ({cause}): give a whole mixfield {kind} file") from error


def _check_kind(path: Path, kind: str, attributes: Mapping[str, Any]) -> None:
    if "format_version" not in attributes or "kind" not in attributes:
        raise InputError(f"{path} was not written by mixfield: give a mixfield {kind} file")
    if attributes["kind"] != kind:
        raise InputError(f"{path} is a {attributes['kind']} file: give a mixfield {kind} file")
    if attributes["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {attributes['format_version']}, and this mixfield reads up to "
            f"{FORMAT_VERSION}: upgrade mixfield"
        )
