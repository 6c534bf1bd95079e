"""Finding a column, variable or dimension by the name that a user or a convention gives it."""

import re
from collections.abc import Collection
from itertools import islice

from mixfield.errors import InputError

LONGITUDE = frozenset({"longitude", "lon", "long", "lng", "lons", "xlong", "decimallongitude"})
LATITUDE = frozenset({"latitude", "lat", "lats", "xlat", "decimallatitude"})
X_NAMES = LONGITUDE | {"x", "easting"}
Y_NAMES = LATITUDE | {"y", "northing"}

_UNITS = re.compile(r"\s*[(\[].*[)\]]$|[ _.](dd|deg|degrees)$")


def bare(name: str) -> str:
    """`Longitude (deg E)` and `longitude_deg` are both `longitude`."""
    return _UNITS.sub("", name.strip(" ,;").casefold())


def described(name: str) -> dict[str, str]:
    """`Rain (mm)` is `Rain`, in `mm`."""
    parts = re.fullmatch(r"(.*\S)\s*[(\[](.+)[)\]]", name)
    return {"long_name": parts[1], "units": parts[2]} if parts else {"long_name": name}


def listing(names: Collection[object], most: int = 40) -> str:
    texts = map(str, islice(names, most))
    shown = ", ".join(text if text.isprintable() else repr(text) for text in texts)
    return shown + f" and {len(names) - most} more" * (len(names) > most)


def matches(name: str, names: Collection[str]) -> list[str]:
    """Those spelt exactly so or, if there are none, those that differ only in letter case."""
    exact = [other for other in names if other == name]
    return exact or [other for other in names if other.casefold() == name.strip().casefold()]


def find(name: str, names: Collection[str], noun: str, flag: str) -> str:
    found = matches(name, names)
    if not found:
        raise InputError(f"there is no {noun} {name!r} for {flag}: the {noun}s are {listing(names)}")
    if len(found) > 1:
        raise InputError(f"{len(found)} {noun}s are called {name!r}: rename all but the one for {flag}")
    return found[0]
