"""A journal on disk: a header, and then a line `[key, value, CRC-32]` of JSON for each record."""

import json
import os
from collections.abc import Iterator, MutableMapping
from pathlib import Path
from typing import Any, Self
from zlib import crc32

from mixfield.errors import InputError
from mixfield.solver.placement import ranks_for

FORMAT_VERSION = 1
_KIND = "mixfield checkpoint"
_HEADER = json.dumps({"kind": _KIND, "format_version": FORMAT_VERSION}).encode() + b"\n"


def _line(key: str, value: object) -> bytes:
    return json.dumps([key, value, crc32(json.dumps([key, value]).encode())]).encode() + b"\n"


def _record(line: bytes) -> tuple[str, Any] | None:
    """None unless the line is whole. An editor, or git, may have changed its ending."""
    try:
        key, value, _ = json.loads(line)
    except (ValueError, TypeError):
        return None
    return (
        (key, value) if _line(key, value).strip() == line.strip() and line.endswith((b"\r", b"\n")) else None
    )


def _check_header(path: Path, line: bytes) -> None:
    try:
        header = json.loads(line)
        version = header["format_version"] if header["kind"] == _KIND else None
    except (ValueError, TypeError, KeyError):
        version = None
    if not isinstance(version, int) or version < 1:
        raise InputError(f"{path} is not a mixfield checkpoint, and is left as it is: name a new file")
    if version > FORMAT_VERSION:
        raise InputError(f"checkpoint {path} has a format version above {FORMAT_VERSION}: upgrade mixfield")


def _read(path: Path) -> tuple[dict[str, Any], int]:
    """The records, and where the last whole one ends."""
    with path.open("rb") as file:
        start = file.read(200)
        if start != _HEADER and _HEADER.startswith(start):
            return {}, 0
        _check_header(path, start.splitlines()[0])
        header, *lines = (start + file.read()).splitlines(keepends=True)
    records, end, whole = {}, len(header), len(header)
    last = max((number for number, line in enumerate(lines, 2) if line.strip()), default=0)
    for number, line in enumerate(lines, 2):
        end += len(line)
        if record := _record(line):
            records[record[0]], whole = record[1], end
        elif line.strip() and number < last:
            raise InputError(
                f"checkpoint {path} is damaged at line {number}: remove that line and those after it, or "
                "name a new file"
            )
    return records, whole if header.endswith((b"\r", b"\n")) else 0


class Checkpoint(MutableMapping[str, Any]):
    """A record is on the disk before the work goes on. Rank 0 alone touches the file.

    Attributes:
        found: How many records the file held.
        reused: How many of those have been asked for.
    """

    def __init__(self, path: Path, grid: str = "1x1") -> None:
        self._path, self._ranks = Path(path), ranks_for(grid)
        self._file: int | None = None
        self._records: dict[str, Any] = {}
        self._unread: set[str] = set()
        self.found = self.reused = 0

    def __enter__(self) -> Self:
        records = self._open() if self._ranks.rank == 0 else {}
        self._records = self._ranks.gather(records)[0]
        self._unread, self.found = set(self._records), len(self._records)
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def _open(self) -> dict[str, Any]:
        path = self._path
        try:
            if path.exists() and not path.is_file():
                raise InputError(f"checkpoint {path} is a folder or a device: name a file")
            records, end = _read(path) if path.exists() else ({}, 0)
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise InputError(f"checkpoint {path} cannot be used ({error.strerror}): name another") from error
        os.ftruncate(self._file, end)
        if not end:
            self._append(self._file, _HEADER)
            folder = os.open(path.parent, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)
        return records

    def _append(self, file: int, data: bytes) -> None:
        try:
            while data:
                data = data[os.write(file, data) :]
            os.fsync(file)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from error

    def __getitem__(self, key: str) -> Any:
        self.reused += key in self._unread
        self._unread.discard(key)
        return self._records[key]

    def __setitem__(self, key: str, value: Any) -> None:
        line = _line(key, json.loads(json.dumps(value)))
        if self._file is not None:
            self._append(self._file, line)
        self._records[key] = json.loads(line)[1]

    def __delitem__(self, key: str) -> None:
        raise TypeError("a checkpoint only grows")

    def __iter__(self) -> Iterator[str]:
        return iter(self._records)

    def __len__(self) -> int:
        return len(self._records)
