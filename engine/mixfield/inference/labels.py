"""Data frames are matched by the names of their columns, and plain arrays by position."""

import re
from collections.abc import Sequence
from typing import Any

from mixfield.errors import InputError, caution

_AXES = {"x": re.compile(r"x|lon.*|lng|east.*", re.I), "y": re.compile(r"y|lat.*|north.*", re.I)}
# The names that are enough to pick coordinates out of other columns, with any unit after them.
_IN_A_PLANE = (("x", "y"), ("east|easting", "north|northing"))
_ON_A_GLOBE = ("lon|long|lng|longitude", "lat|latitude")
_UNIT = r"([\W_]+(m|km|deg|degrees|dd)\W*)?"


def column_names(given: Any) -> tuple[str, ...]:
    """Those of a data frame, a series or a labelled array. Numbers, or labels that repeat, are no names."""
    if hasattr(given, "columns"):
        labels = list(given.columns)
    elif hasattr(given, "coords") and given.ndim == 2:
        labels = given[given.dims[1]].to_numpy().tolist()
    else:
        labels = [getattr(given, "name", None)]
    named = all(isinstance(label, str) for label in labels) and len(set(labels)) == len(labels)
    return tuple(labels) if named else ()


def column(table: Any, name: str, what: str) -> Any:
    if name not in (names := column_names(table)):
        has = f"the columns are {', '.join(names)}" if names else "give a data frame that has it"
        raise InputError(f"there is no column {name!r} for {what}: {has}")
    return table[name] if hasattr(table, "columns") else table


def _axes(names: Sequence[str]) -> str:
    """Such as `yx`, with `?` for a name that says neither."""
    return "".join(next((axis for axis in _AXES if _AXES[axis].fullmatch(name)), "?") for name in names)


def plane_among(names: Sequence[str], distance: str) -> list[str]:
    """An x and a y, or else nothing. Of several pairs, the one that suits the distance."""
    for pair in (*_IN_A_PLANE, _ON_A_GLOBE) if distance == "euclidean" else (_ON_A_GLOBE, _IN_A_PLANE[0]):
        found = [[name for name in names if re.fullmatch(f"({axis}){_UNIT}", name, re.I)] for axis in pair]
        if all(found):
            return [own[0] for own in found] if all(len(own) == 1 for own in found) else []
    return []


def check_longitude_first(names: Sequence[str], what: str) -> None:
    if _axes(names) == "yx" and names[0].lower().startswith("lat"):
        raise InputError(
            f"the {what} have the columns {', '.join(names)}, and a distance on the sphere takes longitude "
            f"first: give them as {', '.join(reversed(names))}"
        )


def matched_coordinates(targets: Any, names: Sequence[str]) -> Any:
    """The targets' columns in the order of the data's, which are called `names`."""
    own = column_names(targets)
    if {_axes(own[:2]), _axes(names[:2])} == {"xy", "yx"} and not set(names) <= set(own):
        return _columns(targets, own, [own[1], own[0], *own[2:]])
    return _columns(targets, own, _order(own, names)) if own and names else targets


def matched_covariates(covariates: Any, names: Sequence[str]) -> Any:
    """The targets' covariates in the order of the data's, which are called `names`."""
    if not (own := column_names(covariates)) or not names:
        return covariates
    order = _order(own, names)
    if len(order) == len(names):
        for mine, fitted in zip(order, names, strict=True):
            if mine != fitted:
                caution(
                    f"the targets have no covariate {fitted!r}, so their {mine!r} is taken for it: that is "
                    "right only if it is the same quantity in the same units"
                )
    return _columns(covariates, own, order)


def _order(own: Sequence[str], names: Sequence[str]) -> list[str]:
    """Each name's own column, and for a name that has none, the next of the columns that are left."""
    if set(names) <= set(own):
        return list(names)
    if len(own) != len(names):
        raise InputError(
            f"the data have the columns {', '.join(names)}, and the targets {', '.join(own)}: "
            "give the targets each of the data's, under the same name"
        )
    left = (name for name in own if name not in names)
    return [name if name in own else next(left) for name in names]


def _columns(given: Any, own: Sequence[str], order: list[str]) -> Any:
    if order == list(own):
        return given
    return given[order] if hasattr(given, "columns") else given[:, [own.index(name) for name in order]]


def check_same_rows(locations: Any, **others: Any) -> None:
    """Rows are matched by position. Say so where pandas objects hold the same rows in different orders."""
    check_index(_index(locations), **others)


def check_index(first: Any, **others: Any) -> None:
    for what, other in others.items():
        second = _index(other)
        if first is None or second is None or first.equals(second):
            continue
        if len(first) == len(second) and set(first) == set(second):
            caution(
                f"{what} has the locations' index in another order, and rows are matched by position: "
                f"if the index says which row is which, give {what}.loc[locations.index]"
            )


def _index(given: Any) -> Any:
    return given.index if hasattr(given, "iloc") else None


def split_column(table: Any, name: object, given: Any, keyword: str) -> tuple[Any, Any]:
    """The table without the column that the model names for `keyword`, and that column or what was given."""
    if isinstance(name, str) and name in column_names(table) and hasattr(table, "columns"):
        rest = table[[each for each in column_names(table) if each != name]]
        return rest, table[name] if given is None else given
    if name and given is None:
        what = (
            "a second variable, and none is"
            if keyword == "cokrige"
            else f"{keyword.removeprefix('target_')}s, and none are"
        )
        column = f", or a data frame with the column {name!r}" * isinstance(name, str)
        raise InputError(f"the model has {what} given: give {keyword}={column}")
    return table, given
