"""Times that are stored as rounded numbers, so that noon may be held as 11:59:59.99."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import netCDF4
import numpy as np
from numpy.typing import NDArray

from mixfield.arrays import Floats

_ROUND_SECONDS = (86_400, 21_600, 3600, 1800, 600, 60, 1)
_INSTANT = re.compile(r"(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)(?:\.(\d{6}))?")
_NOT_DATES = (ValueError, OverflowError, TypeError)


@dataclass(frozen=True)
class Times:
    """Numbers of `units` since a date.

    Attributes:
        seconds: The length of one unit.
        errors: For each number, the most by which rounding may have changed it, in seconds.
    """

    numbers: NDArray[Any]
    units: str
    calendar: str
    seconds: float
    errors: Floats

    def labels(self, part: slice) -> list[str]:
        """Each is the roundest time that its number could stand for. There are none if one is not a date."""
        numbers = self.numbers[part]
        known = np.isfinite(numbers) & (np.abs(numbers) < 1e30)
        try:
            dates = np.asarray(netCDF4.num2date(np.where(known, numbers, 0), self.units, self.calendar))
        except _NOT_DATES:
            return []
        if self.errors.any():
            clock = np.array(
                [60 * (60 * at.hour + at.minute) + at.second + at.microsecond / 1e6 for at in dates]
            )
            shifts = [np.round(clock / length) * length - clock for length in _ROUND_SECONDS]
            shift = np.select([np.abs(each) <= self.errors[part] for each in shifts], shifts)
            for at in np.flatnonzero(shift):
                dates[at] += timedelta(seconds=shift[at])
        return [date.isoformat() if there else "missing" for date, there in zip(dates, known, strict=True)]

    def positions(self, instant: str) -> list[int]:
        """Those of the numbers that could stand for this ISO date and time."""
        if not (parts := _INSTANT.fullmatch(instant)):
            return []
        fields = ("year", "month", "day", "hour", "minute", "second", "microsecond")
        [start] = np.asarray(netCDF4.num2date([0], self.units, self.calendar))
        try:
            date = start.replace(**dict(zip(fields, map(int, parts.groups("0")), strict=True)))
        except _NOT_DATES:
            return []
        apart = np.abs(self.numbers * self.seconds - (date - start).total_seconds())
        return np.flatnonzero(apart <= self.errors + 1e-5).tolist()


def times_of(numbers: NDArray[Any], units: str, calendar: str) -> Times | None:
    """None unless the units define dates, which "months since" does not in most calendars."""
    if " since " not in units:
        return None
    calendar = calendar or "standard"
    try:
        start, later = np.asarray(netCDF4.num2date([0, 1], units, calendar))
    except _NOT_DATES:
        return None
    seconds, errors = (later - start).total_seconds(), np.zeros(len(numbers))
    if numbers.dtype.kind == "f":
        single, numbers = numbers.dtype == np.float32, numbers.astype(np.float64)
        with np.errstate(invalid="ignore", over="ignore"):
            whole = np.abs(numbers * seconds - np.round(numbers * seconds)) < 1e-3
            # A fraction of a day or an hour is often written with only four decimals.
            errors = np.where(whole, 1e-3, max(5e-5 * seconds, 0.02))
            if single or ((numbers.astype(np.float32) == numbers).all() and not whole.all()):
                errors = np.fmax(errors, 0.75 * seconds * np.spacing(np.abs(numbers).astype(np.float32)))
            # No time may be taken for its neighbour.
            steps = np.diff(np.unique(numbers[np.isfinite(numbers)]))
        errors = np.minimum(errors, 0.49 * seconds * steps.min(initial=np.inf))
    return Times(numbers, units, calendar, seconds, errors)
