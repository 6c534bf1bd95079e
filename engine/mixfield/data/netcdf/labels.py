"""Positions along a NetCDF dimension, from a number or a label."""

import re
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from mixfield.data.names import listing
from mixfield.data.netcdf.file import attribute
from mixfield.data.netcdf.numbers import read_slice
from mixfield.data.netcdf.times import times_of
from mixfield.data.rounding import SINGLE
from mixfield.errors import InputError

_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T _]\d\d(:\d\d){0,2})?)?")
_MIDNIGHT = "0000-00-00T00:00:00"


def labelling(dataset: xr.Dataset, dimension: str) -> xr.DataArray | None:
    """The variable that labels a dimension. WRF keeps its times in `Times`, and MPAS in `xtime`."""
    along = [name for name, variable in dataset.variables.items() if variable.dims == (dimension,)]
    usual = [name for name in (dimension, "Times", "xtime") if name in along]
    times = [name for name in along if " since " in str(dataset.variables[name].attrs.get("units"))]
    return dataset[(usual or times)[0]] if usual or len(times) == 1 else None


def _entries(variable: xr.DataArray) -> NDArray[Any]:
    packed = {"scale_factor", "add_offset"} & set(variable.attrs)
    return (read_slice(variable, {}).numbers if packed else variable).to_numpy()


def labels(dataset: xr.Dataset, dimension: str, part: slice = slice(None)) -> list[str]:
    """As a user would type them; none if the file has none."""
    if (variable := labelling(dataset, dimension)) is None:
        return []
    if variable.dtype.kind not in "fiu":
        entries = variable.to_numpy()[part]
        texts = (each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in entries)
        return [_iso(text.strip()) for text in texts]
    entries = _entries(variable)
    if (times := times_of(entries, attribute(variable, "units"), attribute(variable, "calendar"))) and (
        dates := times.labels(part)
    ):
        return dates
    return [str(entry) if entries.dtype.kind == "f" else f"{entry}.0" for entry in entries[part]]


def _iso(label: str) -> str:
    date = label.removesuffix("Z")
    return re.sub("[ _]", "T", date) if _DATE.fullmatch(date) else label


def choices(dataset: xr.Dataset, dimension: str) -> str:
    known = labels(dataset, dimension)
    positions = f"a position from 0 to {dataset.sizes[dimension] - 1}"
    return f"{positions}, or a label ({listing(known, 6)})" if known else positions


def position(dataset: xr.Dataset, dimension: str, choice: int | str) -> int:
    if isinstance(choice, int):
        found = [choice] if 0 <= choice < dataset.sizes[dimension] else []
    else:
        found = _labelled(dataset, dimension, _iso(choice.strip()))
    if len(found) != 1:
        raise InputError(
            f"--select {dimension}={choice} matches {len(found) or 'no'} entries: "
            f"give {choices(dataset, dimension)}"
        )
    return found[0]


def _labelled(dataset: xr.Dataset, dimension: str, label: str) -> list[int]:
    """A date is that instant if the file has it, and otherwise any time within it."""
    known = labels(dataset, dimension)
    is_date = _DATE.fullmatch(label)
    instant = label + _MIDNIGHT[len(label) :] if is_date and len(label) >= len("0000-00-00") else label
    exact = [at for at, other in enumerate(known) if other == instant]
    exact = exact or _same_time(labelling(dataset, dimension), instant)
    if is_date:
        return exact or [at for at, other in enumerate(known) if other.startswith(label)]
    return exact or _same_number(known, label)


def _same_time(variable: xr.DataArray | None, instant: str) -> list[int]:
    if variable is None or variable.dtype.kind not in "fiu":
        return []
    times = times_of(_entries(variable), attribute(variable, "units"), attribute(variable, "calendar"))
    return times.positions(instant) if times else []


def _same_number(known: list[str], label: str) -> list[int]:
    """Equal but for rounding: to FP32, or else to the seven digits that ncdump prints, or beside zero."""
    numbers, wanted = np.array([_number(text) for text in known]), _number(label)
    largest = np.abs(numbers[np.isfinite(numbers)]).max(initial=0)
    close = np.isclose(numbers, wanted, rtol=SINGLE, atol=0)
    if not close.any():
        close = np.isclose(numbers, wanted, rtol=1e-6, atol=SINGLE * largest * (wanted == 0))
    return np.flatnonzero(close).tolist()


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
