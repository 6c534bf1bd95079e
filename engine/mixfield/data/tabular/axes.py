"""Which of a table's names are those of its coordinates."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import product

from mixfield.data.names import LATITUDE, LONGITUDE, X_NAMES, Y_NAMES, bare

_SYSTEMS = {
    "geographic": (LONGITUDE | {"longitud", "longitudes"}, LATITUDE | {"latitud", "latitudes"}),
    "projected": (
        {"easting", "eastings", "east", "e", "rechtswert"},
        {"northing", "northings", "north", "n", "hochwert"},
    ),
    "plain": ({"x"}, {"y"}),
}
_WORDS = {word: (system, axis) for system, pair in _SYSTEMS.items() for axis in (0, 1) for word in pair[axis]}
# Words that say that a column is a coordinate, or in which units or reference system it is.
_PLACE = "coords?|coordinates?|loc|location|pos|position|point|utm|gps|proj"
_QUALIFIER = re.compile(
    f"{_PLACE}|site|station|stn|centroid|cent(er|re)|grid|map|geo|geom|geometry|wkt|dec|decimal|dd|deg|degrees?"
    "|k?m|met(er|re)s|ft|feet|wgs|nad|etrs|epsg|osgb|bng|rd|zone|[0-9]{2,}"
)
# For each axis, so that a table with thousands of columns such as `x_2019` does not give millions of pairs.
_MOST_CANDIDATES = 20
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z]{2})(?=[0-9])")
_RUN_TOGETHER = re.compile(f"({_PLACE})?([xyen]|east|north|lon|lat)({_PLACE})?")


class Certainty(IntEnum):
    """How surely a name is a coordinate's: `lon` is usual, `X_COORD` likely, and `wind_x` possible."""

    POSSIBLE = 1
    LIKELY = 2
    USUAL = 3


@dataclass(frozen=True)
class Axis:
    """What a name says. `number` is 0 for x and 1 for y, and `rest` holds the words that are not known."""

    name: str
    system: str
    number: int
    certainty: Certainty
    rest: tuple[str, ...] = ()


@lru_cache(maxsize=1 << 14)
def axis_of(name: str) -> Axis | None:
    if bare(name) in X_NAMES | Y_NAMES:
        return Axis(name, *_WORDS[bare(name)], Certainty.USUAL)
    # R's spatial packages number the coordinates.
    if numbered := re.fullmatch(r"coords[._]x([12])", bare(name)):
        return Axis(name, "plain", int(numbered[1]) - 1, Certainty.LIKELY)
    words = _words(name)
    meanings = {_WORDS[word] for word in words if word in _WORDS}
    if len({number for _, number in meanings}) != 1:
        return None
    # `Lon_E` is a longitude, and `x_east` an easting.
    system, number = min(meanings, key=lambda meaning: list(_SYSTEMS).index(meaning[0]))
    rest = tuple(word for word in words if word not in _WORDS and not _QUALIFIER.fullmatch(word))
    return Axis(name, system, number, Certainty.POSSIBLE if rest else Certainty.LIKELY, rest)


def named_planes(names: Iterable[str]) -> list[tuple[Axis, Axis]]:
    """The pairs of names that are most surely x and y. Two of one system come before `lon` with `y`."""
    axes = sorted(filter(None, map(axis_of, names)), key=lambda axis: -axis.certainty)
    ranked: dict[tuple[Certainty, bool, bool], list[tuple[Axis, Axis]]] = {}
    for x, y in product(
        *([axis for axis in axes if axis.number == number][:_MOST_CANDIDATES] for number in (0, 1))
    ):
        alike, sure = (x.system, x.rest) == (y.system, y.rest), certainty((x, y))
        if alike or sure == Certainty.USUAL:
            # R adds row numbers called `X`, which may stand beside `x` and `y`.
            same_case = x.name.islower() == y.name.islower()
            ranked.setdefault((sure, alike, same_case), []).append((x, y))
    return ranked[max(ranked)] if ranked else []


def certainty(plane: tuple[Axis, Axis]) -> Certainty:
    return min(axis.certainty for axis in plane)


def system_of(x: str, y: str) -> str | None:
    """`geographic`, `projected` or `plain`, if the two names are surely those of x and y, in this order."""
    for first, second in named_planes([x, y]):
        if first.name == x and first.system == second.system and not first.rest:
            return first.system
    return None


def _words(name: str) -> list[str]:
    """`UTMx (m)`, `utm_x` and `UtmX` all have the words `utm` and `x`."""
    words: list[str] = []
    for word in _BETWEEN_WORDS.split(re.sub(r"[(\[].*", "", name).replace("\u00ba", " ")):
        parts = _RUN_TOGETHER.fullmatch(word.casefold())
        words += filter(None, parts.groups() if parts else [word.casefold()])
    return words
