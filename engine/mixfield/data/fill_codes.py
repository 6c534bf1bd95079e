"""Numbers such as -9999, which stand for a missing number in a file that does not declare them so.

They are never dropped, since a true value can be 999. They get a warning where they stand out from the rest.
"""

import math

import numpy as np
from numpy.typing import NDArray

from mixfield.arrays import Floats
from mixfield.data.names import listing
from mixfield.data.observations import Observations

# The first six significant digits of the limits of 16- and 32-bit integers, and of other customary codes.
# The decimal point may be anywhere, since a code is often scaled with the data.
_DIGITS = {"32766", "32767", "32768", "65535", "214748", "429497", "99925", "9998", "8888", "7777", "888"}
_HUGE = 1e30
# These are sought among the other numbers too, and not only beyond them.
_COMMONEST = (-99999.0, -9999.0, -999.9, -999.0, -99.9, -99.0, 999.0, 999.9, 9999.0)
_LEAST_REPEATS = 5


def warn_of_fill_codes(points: Observations, *, speed: bool = False) -> Observations:
    """With `speed`, the values are the hypotenuses of two components, either of which may hold a code."""
    for axis, column in zip("xyz", points.locations.T, strict=False):
        points = warn_of_codes_in(points, column, f"the {axis} coordinate", gridded=True)
    points = warn_of_codes_in(points, points.values, "the value", speed=speed)
    if points.time is not None:
        points = warn_of_codes_in(points, points.time, "the time", gridded=True)
    if points.error is not None:
        points = warn_of_codes_in(points, points.error, "the error")
    for number, column in enumerate(() if points.covariates is None else points.covariates.T, 1):
        points = warn_of_codes_in(points, column, f"covariate {number}")
    return points


def warn_of_codes_in(
    points: Observations, numbers: Floats, subject: str, *, gridded: bool = False, speed: bool = False
) -> Observations:
    """The last axis of `numbers` runs over the points. In a grid, repeats mean nothing."""
    if not numbers.size:
        return points
    low, high = float(numbers.min()), float(numbers.max())
    codes = outlying_codes(numbers, speed=speed) if _is_code(low) or _is_code(high) or speed else []
    if not gridded:
        inside = (code for code in _COMMONEST if low - 1e-3 <= code <= high + 1e-3)
        codes += [form for code in inside for form in _repeated(numbers, code) if form not in codes]
    if not codes:
        return points
    held = np.isin(numbers, codes)
    count, rows = np.count_nonzero(held), points.rows[np.atleast_2d(held).any(axis=0)]
    shown = listing(dict.fromkeys(f"{code:.7g}" for code in sorted(codes)), 4)
    return points.noting(
        f"warning: {count} {'cell' if count == 1 else 'cells'} of {subject} (row {listing(rows, 5)}) "
        f"{'holds' if count == 1 else 'hold'} {shown}, taken as a number: if that "
        f"{'comes from' if speed else 'is'} a code for missing data, empty those cells of a table, "
        "or give a NetCDF variable the code as its missing_value"
    )


def _is_code(number: float) -> bool:
    size = abs(number)
    digits = f"{size:.5e}".partition("e")[0].replace(".", "").rstrip("0")
    if set(digits) == {"9"}:
        return (size >= 99 and len(digits) > 1) or -10 < number <= -9 or size >= 1e6
    is_power = digits == "1" and size >= 1e6
    return is_power or (digits in _DIGITS and size > 30) or number == 255 or size >= _HUGE


def _is_speed_of_code(speed: float) -> bool:
    """Both components hold the code, or one does and the other adds less than a hundredth."""
    near = (*map(abs, _COMMONEST), 32767)
    return (
        _is_code(speed) or _is_code(speed / math.sqrt(2)) or any(0.999 < speed / code < 1.01 for code in near)
    )


def outlying_codes(numbers: Floats, *, speed: bool = False) -> list[float]:
    """The codes that lie well beyond all the numbers that are not codes."""
    is_code = _is_speed_of_code if speed else _is_code
    if speed and not is_code(float(numbers.max())):
        return []
    distinct = np.unique(numbers)
    first, last = 0, len(distinct) - 1
    while first <= last and is_code(float(distinct[first])):
        first += 1
    while first <= last and is_code(float(distinct[last])):
        last -= 1
    if first > last:  # Every number could be a code, so the small ones are taken for the data.
        small = np.flatnonzero(np.abs(distinct) <= max(np.abs(distinct).min(), 99))
        first, last = (small[0], small[-1]) if abs(distinct[small[0]]) < _HUGE else (0, len(distinct) - 1)
    low, high = float(distinct[first]), float(distinct[last])
    return [
        code
        for code in (*distinct[:first].tolist(), *distinct[last + 1 :].tolist())
        if max(low - code, code - high) > max((high - low) / 3, abs(code) / 4) or (code <= -99 and low >= 0)
    ]


def _repeated(numbers: Floats, code: float) -> list[float]:
    """The code, in FP64 or FP32, if it is repeated far more often than any number near it."""
    found = []
    for form in {code, float(np.float32(code))}:
        held: NDArray[np.bool_] = numbers == form
        if (count := np.count_nonzero(held)) >= _LEAST_REPEATS:
            _, repeats = np.unique(
                numbers[(abs(numbers - form) < abs(form) / 20) & ~held], return_counts=True
            )
            if count >= _LEAST_REPEATS * repeats.max(initial=1):
                found.append(form)
    return found
