"""Copies of the result files' rows, as JSON, so that gathering need not open every NetCDF file.

Opening one takes milliseconds, and a campaign may have tens of thousands. So a job leaves its rows beside its
result, and gathering moves those into one file for the stage. A copy that is absent, damaged or of another
state of the result is no fault: the result is then read.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from mixfield.campaign.file_states import state_of
from mixfield.data.output import atomic_path, read_stored

FORMAT_VERSION = 1
_OF_POINTS = ("kriging_", "node_")


@dataclass(frozen=True)
class Contents:
    cells: dict[str, list[Any]]
    stamps: dict[str, str]
    settings: str

    @classmethod
    def of(cls, path: Path, kind: str) -> "Contents":
        attributes, variables = read_stored(path, kind)
        rows = variables if "status" in variables else {}
        cells = {name: each.tolist() for name, each in rows.items() if not name.startswith(_OF_POINTS)}
        stamps = {key: _flat(attributes[key]) for key in ("hardware", "versions")}
        stamps |= {key: attributes.get(key, "") for key in ("notes", "own_units")}
        return cls(cells, stamps, attributes["settings"])


def _flat(stamp: str) -> str:
    return ", ".join(f"{key} {value}" for key, value in json.loads(stamp).items())


def _beside(result: Path) -> Path:
    return result.with_name(f".{result.stem}.rows.json")


def _load(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(path.read_bytes())
        if stored["format_version"] == FORMAT_VERSION:
            return dict(stored["files"])
    return {}


def _save(path: Path, files: dict[str, Any]) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps({"format_version": FORMAT_VERSION, "files": files}))


def leave_rows(result: Path, contents: Contents) -> None:
    """Under the result's checksum, since Snakemake changes its date once the job has ended."""
    _save(_beside(result), {sha256(result.read_bytes()).hexdigest(): vars(contents)})


class RememberedRows:
    """Those of one stage, in the file `path`."""

    def __init__(self, path: Path) -> None:
        self._path, self._files = path, _load(path)
        self._new: list[Path] = []

    def get(self, result: Path) -> Contents | None:
        with suppress(OSError):
            if (entry := self._files.get(str(result))) and tuple(entry["state"]) == state_of(result):
                return Contents(**entry["contents"])
            left = _load(_beside(result))
            if left and (found := left.get(sha256(result.read_bytes()).hexdigest())):
                return self.add(result, Contents(**found))
        return None

    def add(self, result: Path, contents: Contents) -> Contents:
        self._files[str(result)] = {"state": state_of(result), "contents": vars(contents)}
        self._new.append(result)
        return contents

    def save(self) -> None:
        if self._new:
            self._path.parent.mkdir(exist_ok=True)
            _save(self._path, self._files)
        for result in self._new:
            _beside(result).unlink(missing_ok=True)
