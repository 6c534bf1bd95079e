"""Dates as text, and as days since 1970-01-01."""

import math
import re

import netCDF4
import numpy as np
import pandas as pd

from mixfield.arrays import Floats
from mixfield.data.description import DAYS, Attributes, holds_dates
from mixfield.errors import InputError

USUAL_CALENDAR = "proleptic_gregorian"
HOW_TO_WRITE = "write the year first, as in 2024-01-31 or 2024-01-31T18:30"
LIKE_A_DATE = re.compile(r"([0-9]{1,4}[-/.](\w{1,3})[-/.][0-9]{1,4}([T _].*)?|[0-9]{4}-[0-9]{2})")
"""What is meant as a date, whether or not it can be read without a guess."""

_ISO = re.compile(
    r"(?P<year>[0-9]{4})[-/](?P<month>[0-9]{2})(?:[-/](?P<day>[0-9]{2})(?:[T _](?P<clock>[0-9]{1,2}"
    r"(?::[0-9]{2}){0,2}(?:(?<=:..:..)[.][0-9]+)?) ?(?P<zone>Z|UTC|[-+][0-9]{2}(?::?[0-9]{2})?)?)?)?"
)
_MICROSECONDS = 86_400_000_000


def date_attributes(calendar: str = USUAL_CALENDAR) -> Attributes:
    return {"standard_name": "time", "units": DAYS, "calendar": calendar}


def calendar_of(about: Attributes) -> str:
    return about.get("calendar", USUAL_CALENDAR)


def days_of(texts: "pd.Series[str]", calendar: str = USUAL_CALENDAR) -> Floats:
    """NaN for each text that is not an ISO date of this calendar. A time with no zone is taken as UTC."""
    positions, distinct = pd.factorize(texts)
    written = pd.Series(distinct, dtype=str)
    iso = written.str.fullmatch(_ISO)
    written = written.where(iso).str.replace("_", "T").str.replace(r" ?UTC$", "Z", regex=True)
    if calendar == USUAL_CALENDAR:
        return np.asarray(_microseconds(written)[positions] / _MICROSECONDS)
    # pandas knows one calendar only, so it is given the time of day alone.
    parts = written.str.extract(_ISO).fillna({"day": "01", "clock": "00", "zone": ""})
    clock = _microseconds("1970-01-01T" + parts["clock"] + parts["zone"])
    dates = zip(parts["year"], parts["month"], parts["day"], strict=True)
    midnights = np.array([_midnight(*date, calendar) for date in dates])
    return np.asarray((midnights * _MICROSECONDS + clock)[positions] / _MICROSECONDS)


def _microseconds(texts: "pd.Series[str]") -> Floats:
    instants = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce").dt.tz_localize(None)
    return np.asarray(
        (instants.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "us")
    )


def _midnight(year: str, month: str, day: str, calendar: str) -> float:
    [epoch] = np.asarray(netCDF4.num2date([0], DAYS, calendar))
    try:
        return float((epoch.replace(year=int(year), month=int(month), day=int(day)) - epoch).days)
    except ValueError:
        return math.nan


def mixes_zones(texts: "pd.Series[str]") -> bool:
    """Whether some times of day state a zone and others do not."""
    parts = texts.drop_duplicates().str.extract(_ISO)
    return parts["zone"][parts["clock"].notna()].isna().nunique() > 1


def iso_dates(days: Floats, calendar: str = USUAL_CALENDAR) -> list[str]:
    """In UTC, and with as much of the time of day as any of them needs."""
    distinct, positions = np.unique(days, return_inverse=True)
    # Further than 90 years from 1970, a number of days no longer holds a microsecond.
    step = 1 if np.abs(distinct).max() < 2**15 else 1000
    counts = np.round(distinct * (_MICROSECONDS // step)).astype(np.int64) * step
    if calendar == USUAL_CALENDAR:
        texts = np.datetime_as_string(counts.astype("datetime64[us]")).tolist()
    else:
        dates = np.asarray(netCDF4.num2date(counts, "microseconds since 1970-01-01", calendar))
        texts = [date.isoformat(timespec="microseconds") for date in dates]
    unneeded = "T00:00:00.000000" if not (counts % _MICROSECONDS).any() else ".000000"
    if not (counts % 1_000_000).any():
        texts = [text.removesuffix(unneeded) for text in texts]
    return [texts[at] for at in positions]


def as_written(numbers: Floats, about: Attributes) -> list[str] | list[float]:
    """Dates as ISO text, and other numbers as they are."""
    return iso_dates(numbers, calendar_of(about)) if holds_dates(about) else numbers.tolist()


def time_from_flag(text: str, about: Attributes, flag: str) -> float:
    """A date if the data, which `about` describes, have dates, and otherwise a number."""
    if holds_dates(about):
        [days] = days_of(pd.Series([text.strip()]), calendar_of(about))
        if math.isnan(days):
            raise InputError(
                f"{flag} has {text!r}, which is not a date{in_calendar(about)}, and the data have dates: "
                + HOW_TO_WRITE
            )
        return float(days)
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(
            f"{flag} has {text!r}, and the data have plain numbers: give a finite number in the data's units"
        )
    return number


def in_calendar(about: Attributes) -> str:
    """For a message. It is empty for the usual calendar."""
    return f" in the {calendar_of(about)} calendar" * (calendar_of(about) != USUAL_CALENDAR)


def time_notes(name: str, about: Attributes) -> list[str]:
    return [f"the dates in {name} are taken in {DAYS}{in_calendar(about)}"] if holds_dates(about) else []
