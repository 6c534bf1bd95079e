"""Positions along a NetCDF dimension, from a number or a label."""

import math
import re
from typing import Any

import netCDF4
import numpy as np

from mixfield.data.names import listing
from mixfield.errors import InputError

_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T _]\d\d(:\d\d){0,2})?)?")
_MIDNIGHT = "0000-00-00T00:00:00"


def attribute(variable: "netCDF4.Variable[Any]", name: str) -> str:
    return str(variable.getncattr(name)) if name in variable.ncattrs() else ""


def labels(dataset: netCDF4.Dataset, dimension: str) -> list[str]:
    """As a user would type them; none if the file has none. WRF keeps its times in `Times`."""
    variable = dataset.variables.get(dimension, dataset.variables.get("Times"))
    if variable is None or variable.dimensions[:1] != (dimension,):
        return []
    entries = variable[:]
    if entries.dtype.kind == "S" and entries.ndim == 2:
        entries = netCDF4.chartostring(entries)
    if entries.ndim != 1:
        return []
    if entries.dtype.kind not in "fiu":
        return [_iso(str(entry).strip()) for entry in entries]
    if " since " in (units := attribute(variable, "units")):
        try:
            dates = netCDF4.num2date(entries, units, attribute(variable, "calendar") or "standard")
            return [date.isoformat() for date in np.asarray(dates)]
        except (ValueError, OverflowError, AttributeError):
            pass  # Units such as "months since" define no dates, so the labels are the numbers themselves.
    return [str(entry) if entries.dtype.kind == "f" else f"{entry}.0" for entry in entries]


def _iso(label: str) -> str:
    return re.sub("[ _]", "T", label) if _DATE.fullmatch(label) else label


def choices(dataset: netCDF4.Dataset, dimension: str) -> str:
    known = labels(dataset, dimension)
    positions = f"a position from 0 to {len(dataset.dimensions[dimension]) - 1}"
    return f"{positions}, or a label ({listing(known, 6)})" if known else positions


def position(dataset: netCDF4.Dataset, dimension: str, choice: int | str) -> int:
    if isinstance(choice, int):
        found = [choice] if 0 <= choice < len(dataset.dimensions[dimension]) else []
    else:
        found = _labelled(labels(dataset, dimension), _iso(choice.strip()))
    if len(found) != 1:
        raise InputError(
            f"--select {dimension}={choice} matches {len(found) or 'no'} entries: "
            f"give {choices(dataset, dimension)}"
        )
    return found[0]


def _labelled(known: list[str], label: str) -> list[int]:
    """A date is that instant if the file has it, and otherwise any time within it."""
    if _DATE.fullmatch(label):
        instant = label + _MIDNIGHT[len(label) :] if len(label) >= len("0000-00-00") else label
        exact = [at for at, other in enumerate(known) if other == instant]
        return exact or [at for at, other in enumerate(known) if other.startswith(label)]
    exact = [at for at, other in enumerate(known) if other == label]
    return exact or [at for at, other in enumerate(known) if _same_number(other, label)]


def _same_number(first: str, second: str) -> bool:
    try:
        return math.isclose(float(first), float(second), rel_tol=float(np.finfo(np.float32).eps))
    except ValueError:
        return False
