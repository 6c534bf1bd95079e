"""The commands' dealings with files: reading data, and making sure of an output before the work."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from mixfield.cli.messages import progress, tell_notes
from mixfield.data.extras import require
from mixfield.data.selection import Selection
from mixfield.errors import InputError, RepeatedLocationsError

if TYPE_CHECKING:
    from mixfield.data.description import Description
    from mixfield.data.reader import Observations

TABLES, PICTURES = (".csv", ".parquet"), (".png", ".pdf", ".svg")
_SLOW_BYTES = 50_000_000


def check_output(path: Path, suffixes: tuple[str, ...], *inputs: Path | None, flag: str = "--out") -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{flag} {path} must end in {' or '.join(suffixes)}")
    if library := {".parquet": "pyarrow", ".tif": "rasterio", ".tiff": "rasterio"}.get(path.suffix.lower()):
        require(library)
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{flag} {path} is a folder or a device: name a file")
        if path.exists() and any(other and other.exists() and path.samefile(other) for other in inputs):
            raise InputError(f"{flag} {path} is also an input, which would be lost: choose another name")
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(
            f"{flag} {path} cannot be written ({error.strerror}): choose a folder that exists and is writable"
        ) from error


class Switches(TypedDict):
    time: bool
    cokrige: bool


def switches_of(path: Path, selection: Selection) -> Switches:
    """Whether the data have a time, and a second variable. A flag says so, or a fit file brings its own."""
    from mixfield.data.netcdf.fit_data import brought_by
    from mixfield.data.reader import reading

    with reading(path):
        brought = brought_by(path)
    return Switches(
        time=selection.time is not None or "time" in brought,
        cokrige=selection.cokrige is not None or "cokrige" in brought,
    )


def read_data(path: Path, selection: Selection, like: "Description | None" = None) -> "Observations":
    from mixfield.data.reader import read_observations

    large = os.path.isfile(path) and path.stat().st_size > _SLOW_BYTES  # noqa: PTH113 (it never raises)
    with progress(f"reading {path}") if large else nullcontext():
        observations = read_observations(path, selection, like)
    tell_notes(path, observations.notes)
    return observations


@contextmanager
def file_rows(observations: "Observations") -> Iterator[None]:
    """The engine counts rows in its arrays. After drops and subsets, the user needs those of the file."""
    try:
        yield
    except RepeatedLocationsError as error:
        raise InputError(f"{error.numbered(observations.rows.tolist())} with --average-repeats") from error
