"""The commands' dealings with files: reading data, and making sure of an output before the work."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from mixfield.cli.messages import progress, tell_notes
from mixfield.data.selection import Selection
from mixfield.errors import InputError, RepeatedLocationsError

if TYPE_CHECKING:
    from mixfield.data.description import Description
    from mixfield.data.reader import Observations

_SLOW_BYTES = 50_000_000


def check_output(path: Path, suffixes: tuple[str, ...], *inputs: Path | None, flag: str = "--out") -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{flag} {path} must end in {' or '.join(suffixes)}")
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


def has_time(path: Path, selection: Selection) -> bool:
    """Whether a flag names a time, or the file is a fit that brings its own."""
    from mixfield.data.netcdf.fit_data import brings_time
    from mixfield.data.reader import reading

    with reading(path):
        return selection.time is not None or brings_time(path)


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
