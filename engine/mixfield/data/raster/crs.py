"""Coordinate reference systems, which are held as well-known text."""

from typing import Any

import numpy as np

from mixfield.data.extras import require
from mixfield.data.observations import Observations
from mixfield.errors import InputError

LONGITUDE_AND_LATITUDE = "EPSG:4326"


def parse(text: str) -> Any:
    pyproj = require("pyproj")
    try:
        return pyproj.CRS.from_user_input(text)
    except pyproj.exceptions.CRSError:
        raise InputError(
            f"{text[:60]!r} is not a coordinate reference system that is known: write one such as EPSG:28992"
        ) from None


def differ(first: str, second: str) -> bool:
    """Whether both are known, and are not the same. A file may spell one in any way."""
    if not (first and second) or first == second:
        return False
    one, other = parse(first), parse(second)
    return not (one.equals(other, ignore_axis_order=True) or (one.to_epsg() or 0) == other.to_epsg())


def for_output(given: str | None, targets: Observations, data: Observations) -> str:
    """`--crs` names the system that the coordinates are in, and converts nothing. Empty if none is known."""
    known = targets.description.crs or data.description.crs
    if given is None:
        return known or LONGITUDE_AND_LATITUDE * data.geographic
    crs, in_degrees = parse(given), bool((np.abs(targets.locations[:, :2]) <= (720, 90)).all())
    if differ(given, known):
        has = f"are in {parse(known).name}"
    elif crs.is_geographic and not in_degrees:
        has = "are too large for degrees"
    elif not crs.is_geographic and data.geographic and in_degrees:
        has = "are longitude and latitude"
    else:
        return given
    raise InputError(
        f"--crs {given} is {crs.name}, and the coordinates {has}. The flag converts nothing: give the system "
        "that they are in, and reproject the result in a GIS"
    )
