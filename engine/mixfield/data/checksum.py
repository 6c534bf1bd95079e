"""The checksum of a stored file's contents, by which a changed bit is noticed."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from mixfield.arrays import Stored
from mixfield.errors import InputError

ATTRIBUTE = "checksum"
_FIRST_VERSION = 2
# Those that results depend on. A user may add others, as tools add `history`.
_ATTRIBUTES = ("format_version", "kind", "settings", "description", "true_kernel", "true_theta")


def contents(file: netCDF4.Dataset) -> tuple[dict[str, Any], dict[str, Stored]]:
    """The global attributes, and every variable as it is stored."""
    file.set_auto_maskandscale(False)
    attributes = {name: file.getncattr(name) for name in file.ncattrs()}
    return attributes, {name: np.asarray(variable[...]) for name, variable in file.variables.items()}


def checksum(attributes: Mapping[str, Any], variables: Mapping[str, Stored]) -> str:
    """It is of numbers and text, so a copy that is compressed or laid out differently has the same one."""
    digest = hashlib.sha256(json.dumps([str(attributes.get(name)) for name in _ATTRIBUTES]).encode())
    for name, array in sorted(variables.items()):
        digest.update(f"{name} {array.shape}".encode())
        if array.dtype.kind in "fiu":
            digest.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
        else:
            digest.update(json.dumps(array.tolist(), default=repr).encode())
    return f"sha256:{digest.hexdigest()}"


def verify(path: Path, attributes: Mapping[str, Any], variables: Mapping[str, Stored]) -> None:
    """Files of format version 1 have no checksum, and pass."""
    if ATTRIBUTE not in attributes and attributes["format_version"] >= _FIRST_VERSION:
        raise InputError(f"{path} has lost part of its {attributes['kind']}, the checksum: compute it again")
    if ATTRIBUTE in attributes and attributes[ATTRIBUTE] != checksum(attributes, variables):
        raise InputError(
            f"{path} does not match its checksum, so it was damaged or edited after it was written: "
            "restore it from a copy, or compute it again"
        )
