"""Positions along a NetCDF dimension, from a number or a label."""

import math
import re

import netCDF4
import numpy as np
import xarray as xr

from mixfield.data.names import listing
from mixfield.data.netcdf_file import attribute, unpacked
from mixfield.errors import InputError

_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T _]\d\d(:\d\d){0,2})?)?")
_MIDNIGHT = "0000-00-00T00:00:00"


def labels(dataset: xr.Dataset, dimension: str) -> list[str]:
    """As a user would type them; none if the file has none. WRF keeps its times in `Times`."""
    name = dimension if dimension in dataset.variables else "Times"
    if name not in dataset.variables or dataset[name].dims != (dimension,):
        return []
    variable = dataset[name]
    entries = variable.to_numpy()
    if entries.dtype.kind not in "fiu":
        texts = (each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in entries)
        return [_iso(text.strip()) for text in texts]
    if {"scale_factor", "add_offset"} & set(variable.attrs):
        entries = unpacked(variable, {}).to_numpy()
    if " since " in (units := attribute(variable, "units")):
        try:
            dates = netCDF4.num2date(entries, units, attribute(variable, "calendar") or "standard")
            return [date.isoformat() for date in np.asarray(dates)]
        except (ValueError, OverflowError, AttributeError):
            pass  # Units such as "months since" define no dates, so the labels are the numbers themselves.
    return [str(entry) if entries.dtype.kind == "f" else f"{entry}.0" for entry in entries]


def _iso(label: str) -> str:
    return re.sub("[ _]", "T", label) if _DATE.fullmatch(label) else label


def choices(dataset: xr.Dataset, dimension: str) -> str:
    known = labels(dataset, dimension)
    positions = f"a position from 0 to {dataset.sizes[dimension] - 1}"
    return f"{positions}, or a label ({listing(known, 6)})" if known else positions


def position(dataset: xr.Dataset, dimension: str, choice: int | str) -> int:
    if isinstance(choice, int):
        found = [choice] if 0 <= choice < dataset.sizes[dimension] else []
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
