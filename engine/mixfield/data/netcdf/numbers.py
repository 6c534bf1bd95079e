"""The numbers that a NetCDF variable stands for: unpacked, and with NaN for each cell that is missing.

Archives often store `missing_value`, `scale_factor` or `valid_range` in another type than the variable's, or
as text. xarray then misses the fill values, so they are found here, and xarray does only the unpacking.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import netCDF4
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from mixfield.arrays import Floats
from mixfield.data.fill_codes import outlying_codes
from mixfield.data.netcdf.file import attribute
from mixfield.data.rounding import SINGLE
from mixfield.errors import InputError

_PACKING = ("scale_factor", "add_offset")
_RANGES = ("valid_range", "valid_min", "valid_max")


@dataclass(frozen=True)
class Slice:
    """Part of a variable.

    Attributes:
        numbers: In FP64, with NaN for what is missing.
        notes: What was done that the user would not expect.
    """

    numbers: xr.Variable
    notes: list[str]


@dataclass(frozen=True)
class _Cells:
    """The same cells as they are stored and as they are after unpacking."""

    stored: NDArray[Any]
    unpacked: Floats
    packing: dict[str, np.floating[Any]]

    @property
    def slack(self) -> float:
        """A hundredth of the packing step, which covers the rounding error of unpacking."""
        step = abs(float(self.packing.get("scale_factor", 1))) if self.stored.dtype.kind != "f" else 0
        return step / 100 if self.packing else 0.0


def read_slice(variable: xr.DataArray, chosen: Mapping[str, int]) -> Slice:
    """Read the chosen slice alone."""
    part = variable.variable.to_base_variable().isel(chosen, missing_dims="ignore")
    raw, packing = part.to_numpy(), _packing(variable)
    if raw.dtype.kind == "b":
        return Slice(xr.Variable(part.dims, raw.astype(np.float64)), [])
    signs = {"true": "u", "false": "i"} if raw.dtype.kind in "iu" else {}
    sign = signs.get(attribute(variable, "_Unsigned").lower(), raw.dtype.kind)
    numbers = stored = raw.astype(f"{sign}{raw.itemsize}", copy=False)
    if packing:
        packed = xr.Dataset({"it": (part.dims, stored, packing)})
        with np.errstate(over="ignore"):  # A large fill value may overflow.
            numbers = xr.decode_cf(packed, decode_times=False, decode_coords=False)["it"].to_numpy()
    cells = _Cells(stored, numbers.astype(np.float64), packing)
    missing = _filled(variable, cells)
    if "_FillValue" not in variable.attrs and raw.itemsize > 1:
        unwritten = np.array(netCDF4.default_fillvals[raw.dtype.str[1:]], dtype=raw.dtype)
        # As an unsigned number, the default fill value lies in the middle of the range, among the data.
        if sign == raw.dtype.kind or not (stored[~missing] > unwritten.astype(stored.dtype)).any():
            missing |= raw == unwritten
    outside, notes = _outside_range(variable, cells, missing)
    cells.unpacked[missing | outside] = np.nan
    return Slice(xr.Variable(part.dims, cells.unpacked), [*notes, *_packed_codes(variable, cells)])


def _packed_codes(variable: xr.DataArray, cells: _Cells) -> list[str]:
    """A warning of an undeclared fill code, which nobody would recognise once an offset is added to it."""
    if not cells.packing.get("add_offset") or cells.stored.min(initial=0) not in (-32768, -9999, -999):
        return []
    stored = cells.stored[~np.isnan(cells.unpacked)].astype(np.float64)
    if not stored.size or (code := stored.min()) not in outlying_codes(stored):
        return []
    return [
        f"warning: {np.count_nonzero(stored == code)} cells of {variable.name} hold {code:g} before "
        "unpacking, taken as a number: if that is a code for missing data, make it the missing_value"
    ]


def storage_error(variable: xr.DataArray, numbers: Floats) -> float:
    """How far the variable's type and packing can have moved its `numbers` from those that were meant."""
    packing = _packing(variable)
    if not packing and variable.dtype != np.float32:
        return 0.0
    largest = float(max(np.fmax.reduce(numbers, None, initial=0), -np.fmin.reduce(numbers, None, initial=0)))
    if not largest < 1e8:  # No coordinate is so large, so this is a fill code.
        return 0.0
    if not packing or variable.dtype.kind == "f":
        return float(np.spacing(np.float32(largest))) / 2 if variable.dtype == np.float32 else 0.0
    step, offset = abs(float(packing.get("scale_factor", 1))), abs(float(packing.get("add_offset", 0)))
    # A step such as 0.01 holds round coordinates exactly. One that was fitted to their range does not.
    if not np.isclose(step, float(f"{step:.3g}"), rtol=SINGLE, atol=0):
        return step / 2
    return min(SINGLE * (largest + offset), step / 100)


def _numbers_in(variable: xr.DataArray, name: str) -> NDArray[Any]:
    """An attribute's numbers, in their own type. There are none in text that is not a list of numbers."""
    given = np.ravel(variable.attrs.get(name, ()))
    if given.dtype.kind in "fiu":
        return given
    words = re.findall(r"[^\s,;()\[\]\x00]+", " ".join(given.astype(str)).lower())
    try:
        # Text may carry the type suffix that ncdump prints, as in -999.f, or a Fortran exponent.
        return np.array(
            [float(re.sub(r"(?<=[\d.])u?[bdfls]$", "", word).replace("d", "e")) for word in words]
        )
    except ValueError:
        return np.empty(0)


def _packing(variable: xr.DataArray) -> dict[str, np.floating[Any]]:
    """A float keeps its type, by which xarray chooses the precision of unpacking."""
    packing = {}
    for name in (name for name in _PACKING if name in variable.attrs):
        numbers = _numbers_in(variable, name)
        if len(numbers) != 1 or not np.isfinite(numbers[0]):
            raise InputError(
                f"the {name} of {variable.name} is {attribute(variable, name)!r}, which is not one finite "
                "number, so the variable cannot be unpacked: correct that attribute in the file"
            )
        packing[name] = numbers[0] if numbers.dtype.kind == "f" else np.float64(numbers[0])
    return packing


def _filled(variable: xr.DataArray, cells: _Cells) -> NDArray[np.bool_]:
    """The cells that hold the `_FillValue` or a `missing_value`."""
    stored = cells.stored
    filled = np.zeros(stored.shape, dtype=bool)
    for code in {code for name in ("_FillValue", "missing_value") for code in _numbers_in(variable, name)}:
        if np.isnan(code):
            continue
        found = np.zeros(stored.shape, dtype=bool)
        for form in _stored_forms(code, stored.dtype):
            found |= stored == form
        if cells.packing and code.dtype.kind == "f" and abs(code) >= 9 and not found.any():
            # The code may have been packed like any other number.
            found = np.abs(cells.unpacked - float(code)) <= max(cells.slack, SINGLE * abs(float(code)))
        filled |= found
    return filled


def _stored_forms(code: np.number[Any], dtype: np.dtype[Any]) -> set[Any]:
    """What cells of this type may hold, when an attribute of any type says that they hold `code`."""
    if dtype.kind == "f":
        largest = np.finfo(np.float32).max
        with np.errstate(over="ignore"):
            forms = [code, float(str(code)), np.float32(code)]
            if abs(abs(float(code)) / float(largest) - 1) < 1e-5:  # It is often written with too few digits.
                forms.append(np.sign(code) * largest)
            return {dtype.type(form) for form in forms}
    if not float(code).is_integer():
        return set()
    whole, span = int(code), 2 ** (8 * dtype.itemsize)
    if not -span // 2 <= whole < span:
        return set()
    # The same bits can be written as a signed or as an unsigned number: -1 and 255 are one byte.
    return {np.array(whole % span, dtype=f"u{dtype.itemsize}").astype(dtype).item()}


def _limits(variable: xr.DataArray, dtype: np.dtype[Any]) -> list[Any]:
    """The least and the greatest valid number, each in its attribute's type, or None."""
    both = _numbers_in(variable, "valid_range")
    ends = [both[:1], both[1:]] if len(both) == 2 else [_numbers_in(variable, name) for name in _RANGES[1:]]
    limits = [end[0] if len(end) == 1 else None for end in ends]
    if dtype.kind == "u" and limits[1] is not None and limits[1] < 0 and limits[1].dtype.kind == "i":
        limits = [None if limit is None else limit.astype(dtype) for limit in limits]
    return limits if any(limit is None for limit in limits) else sorted(limits)


def _beyond(numbers: NDArray[Any], limits: list[Any], slack: float) -> NDArray[np.bool_]:
    """A limit and a cell that differ only by their types count as equal."""
    beyond = np.zeros(numbers.shape, dtype=bool)
    for limit, sign, widest, passes in zip(limits, (-1, 1), (min, max), (np.less, np.greater), strict=True):
        if limit is not None:
            with np.errstate(over="ignore"):
                forms = [limit, str(limit), *[np.float32(limit)] * (numbers.dtype == np.float32)]
            beyond |= passes(numbers, np.float64(widest(map(float, forms)) + sign * slack))
    return beyond


def _outside_range(
    variable: xr.DataArray, cells: _Cells, missing: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_] | np.bool_, list[str]]:
    """The cells that lie outside the valid range and are not missing already, with a note on them."""
    if not (names := [name for name in _RANGES if name in variable.attrs]):
        return np.False_, []
    limits, called = _limits(variable, cells.stored.dtype), " and ".join(names)
    if all(limit is None for limit in limits):
        return np.False_, [
            f"warning: the {called} of {variable.name} is not a range of numbers, and is not used"
        ]
    present = ~missing & ~np.isnan(cells.unpacked)
    outside, count, scale = present & _beyond(cells.stored, limits, 0), np.count_nonzero(present), ""
    if cells.packing:
        after = present & _beyond(cells.unpacked, limits, cells.slack)
        kinds = {np.asarray(variable.attrs[name]).dtype.kind for name in names}
        if kinds <= set("fiu"):
            # By the conventions, a range of floats for packed integers is in the unpacked units.
            is_unpacked = "f" in kinds and cells.stored.dtype.kind != "f"
        else:
            is_unpacked = outside.sum() > count / 2
        first, second = (after, outside) if is_unpacked else (outside, after)
        if first.sum() == count > second.sum():  # No cell would be left, so the range is in the other units.
            is_unpacked = not is_unpacked
        outside, scale = (after, " after unpacking") if is_unpacked else (outside, " before unpacking")
    if not (dropped := np.count_nonzero(outside)):
        return outside, []
    low, high = ("any" if limit is None else f"{limit:g}" for limit in limits)
    note = (
        f"{dropped} of the {count} numbers in {variable.name} lie outside its {called} "
        f"({low} to {high}{scale}), and count as missing"
    )
    if dropped > count / 2:
        note = f"warning: {note}: if they are good data, correct or remove that attribute in the file"
    return outside, [note]
