"""The units of coordinates, so that two files in different ones are never mixed unnoticed."""

import re
from dataclasses import replace

import numpy as np

from mixfield.arrays import Floats
from mixfield.data.dates import calendar_of
from mixfield.data.description import Attributes, holds_dates
from mixfield.data.observations import Observations
from mixfield.data.raster import crs
from mixfield.errors import InputError

_METRES = {
    r"m|met(er|re)s?": 1.0,
    r"km|kilomet(er|re)s?": 1000.0,
    r"cm|centimet(er|re)s?": 0.01,
    r"ft|f(oo|ee)t|international[ _]f(oo|ee)t": 0.3048,
    r"us[ _-](survey[ _])?(ft|f(oo|ee)t)": 1200 / 3937,
}
_DEGREES = "degrees of longitude and latitude"
_ROTATED = re.compile(r"r(otated_)?(lon|lat)\w*|grid_(longitude|latitude)")


def metres_in(units: str) -> float | None:
    """The length of one unit, or None if it is not a known unit of length."""
    return next((size for name, size in _METRES.items() if re.fullmatch(name, units.strip().lower())), None)


def is_radians(units: str) -> bool:
    return bool(re.fullmatch(r"rad(ian)?s?([ _]?(east|north))?", units.lower()))


def to_degrees(radians: Floats) -> Floats:
    degrees = np.degrees(radians)
    # In single precision, a quarter of a turn is a little over 90 degrees, which no latitude is.
    return np.where(np.abs(np.abs(degrees) - 90.00001) < 1e-5, np.copysign(90, degrees), degrees)


def is_rotated(name: str, standard_name: str) -> bool:
    """Whether a coordinate is a longitude or a latitude about a displaced pole."""
    return bool(_ROTATED.fullmatch(standard_name or name.lower()))


def system(name: str, about: Attributes, *, geographic: bool) -> str | None:
    """What kind of coordinate an x is, in words, or None if its file does not say."""
    standard_name, units = about.get("standard_name", ""), about.get("units", "")
    if is_rotated(name, standard_name):
        return "degrees about a rotated pole"
    if geographic:
        return _DEGREES
    if is_radians(units):
        return "radians"
    return "projected lengths" if metres_in(units) or standard_name == "projection_x_coordinate" else None


def system_of(points: Observations) -> str | None:
    description = points.description
    if not description.names or not description.coordinates:
        return None
    geographic = points.geographic and _could_be_degrees(points)  # A column called `lon` may hold metres.
    return system(description.names[0], description.coordinates[0], geographic=geographic)


def _could_be_degrees(points: Observations) -> bool:
    sample = points.locations[:: len(points.locations) // 1000 + 1, :2]
    return bool(np.mean((np.abs(sample) <= (720, 90.01)).all(axis=1)) > 0.5)


def _check_same_clock(own: Attributes, of_data: Attributes, name: str | None) -> None:
    if holds_dates(own) != holds_dates(of_data):
        here, there = ("dates", "plain numbers") if holds_dates(own) else ("plain numbers", "dates")
        raise InputError(f"its {name} holds {here}, and the data have {there}: give {there} in both files")
    if calendar_of(own) != calendar_of(of_data):
        raise InputError(
            f"its {name} is in the {calendar_of(own)} calendar, and the data's dates are in the "
            f"{calendar_of(of_data)} calendar: give both files the same calendar"
        )


def in_units_of(points: Observations, data: Observations) -> Observations:
    """`points`, with their lengths in the data's units. Coordinates of another kind are refused."""
    if points.time is not None:
        _check_same_clock(points.description.time, data.description.time, points.description.time_name)
        units, usual = (each.description.time.get("units", "").lower() for each in (points, data))
        if units and usual and units != usual:
            raise InputError(
                f"its times are in {units}, and the data's are in {usual}: give both the same units"
            )
    if points.locations.shape[1] == 1:
        _check_same_clock(
            points.description.coordinates[0], data.description.coordinates[0], points.description.names[0]
        )
    if crs.differ(points.description.crs, data.description.crs):
        raise InputError(
            f"it is in {crs.parse(points.description.crs).name}, and the data are in "
            f"{crs.parse(data.description.crs).name}: reproject one of them, as with gdalwarp"
        )
    own, wanted = system_of(points), system_of(data)
    if own and wanted and own != wanted:
        raise InputError(
            f"its coordinates {' and '.join(points.description.names[:2])} are {own}, and the data's are "
            f"{wanted}: give a file with the data's kind of coordinates, or, if the data have both kinds, "
            "choose the other with --x and --y"
        )
    if _DEGREES in (own, wanted) and not (_could_be_degrees(points) and _could_be_degrees(data)):
        points = points.noting(
            f"warning: {'this file has' if own else 'the data have'} {_DEGREES}, and the other file's "
            "coordinates are too large for degrees: check that both have the same kind of coordinates"
        )
    coordinates, factors = list(points.description.coordinates), np.ones(points.locations.shape[1])
    for at, (about, of_data) in enumerate(zip(coordinates, data.description.coordinates, strict=False)):
        name, units, target = points.description.names[at], about.get("units", ""), of_data.get("units", "")
        size, target_size = metres_in(units), metres_in(target)
        if size and target_size and size != target_size:
            factors[at], coordinates[at] = size / target_size, about | {"units": target}
            points = points.noting(f"converted {name} from {units} to the data's {target}")
        elif (
            (at == 2 or len(coordinates) == 1)
            and units
            and target
            and units.lower() != target.lower()
            and not (size and target_size)
        ):
            points = points.noting(
                f"warning: {name} is in {units}, and the data's {'third ' * (at == 2)}coordinate is in "
                f"{target}: if these differ, convert one of them"
            )
    if (factors == 1).all():
        return points
    return replace(
        points,
        # Dividing 1,100 m by 1,000 gives the number that 1.1 stands for, and multiplying by 0.001 may not.
        locations=points.locations * np.maximum(factors, 1) / np.maximum(1 / factors, 1),
        rounding=tuple(error * factor for error, factor in zip(points.rounding, factors, strict=False)),
        description=replace(points.description, coordinates=coordinates),
    )
