"""Which two columns of a table are x and y: those that the user or their names say, or else the first two."""

import re
from collections.abc import Collection

import numpy as np

from mixfield.data.names import listing
from mixfield.data.tabular.axes import Certainty, axis_of, certainty, named_planes, system_of
from mixfield.data.tabular.table import Table
from mixfield.errors import InputError

# What pandas, R, MATLAB and GIS programs call the column in which they number the rows.
_IDENTIFIER = re.compile(
    r"|unnamed: 0(\.[0-9])?|\.\.\.1|x(\.1)?|index|row|(ogc_|[fog]|object|point)?id_?", re.I
)
_REMEDY = "name them with --x and --y, or call them x and y"


def find_plane(
    table: Table, x: str | None, y: str | None, taken: Collection[str], *, spare: bool
) -> tuple[Table, list[str]]:
    """The table, with any warning among its notes, and the names of its x and y columns.

    `taken` are the columns that have another use. With `spare`, one more may follow x and y, as the value.
    """
    if x is not None and y is not None:
        plane = [table.column(x, "--x"), table.column(y, "--y")]
        if system_of(*reversed(plane)) == "geographic":
            table = table.noting(
                f"warning: x is column {plane[0]} and y is column {plane[1]}, but a spherical distance "
                "takes x as the longitude: swap --x and --y if that was not meant"
            )
        return table, plane
    # Columns called `east` and `north` that give a speed are no coordinates.
    unused = named_planes(name for name in table.names if name not in taken)
    planes = named_planes(table.names)
    if planes and certainty(planes[0]) < Certainty.USUAL:
        planes = unused or [plane for plane in planes if not all(axis.name in taken for axis in plane)]
    points = [name for name in table.names if not planes and table.has_points(name)]
    if len(points) == 1:
        return table.with_points_split(points[0]), [f"{points[0]}.x", f"{points[0]}.y"]
    if len(planes) == 1:
        plane = [axis.name for axis in planes[0]]
        sure = certainty(planes[0]) > Certainty.POSSIBLE
        return table if sure else _warning(table, plane, "since their names differ as x and y do"), plane
    free = _free_columns(table, taken)
    if planes or not all(free) or not 2 <= len(free) <= 2 + spare or _against_names(free):
        raise InputError(
            f"it is not clear which of the columns {listing(table.names)} are the coordinates: {_REMEDY}. "
            "For one dimension, give --x alone"
        )
    if not all(map(str.isdigit, free[:2])):
        table = _warning(table, free, "by their position, since no names say which are the coordinates")
    elif len(free) == 3 and _counts_rows(table, free[0]):
        table = _warning(table, free, "by their position, although the first only counts the rows")
    return table, free[:2]


def is_identifier(table: Table, name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(name)) and not table.has_fractions(name)


def _free_columns(table: Table, taken: Collection[str]) -> list[str]:
    free = [name for name in table.names if name not in taken]
    while free and is_identifier(table, free[0]) and (not axis_of(free[0]) or _counts_rows(table, free[0])):
        free.pop(0)
    return [name for name in free if not table.is_empty(name)] if len(free) > 3 else free


def _against_names(free: list[str]) -> bool:
    """Whether a name says that the first two free columns are not x and y."""
    for at, axis in enumerate(map(axis_of, free)):
        if axis is None or axis.certainty == Certainty.POSSIBLE:
            continue
        # `N` alone may be nitrogen or a count, and a last column called `east` may be a wind.
        misplaced = axis.number != at and len(axis.name) > 1 and (at < 2 or axis.system == "geographic")
        if misplaced or axis.certainty == Certainty.USUAL:
            return True
    return False


def _counts_rows(table: Table, name: str) -> bool:
    cells = table[name].to_numpy()
    return (
        len(cells) > 2
        and cells.dtype.kind in "fiu"
        and cells[0] in (0, 1)
        and bool(np.all(np.diff(cells) == 1))
    )


def _warning(table: Table, plane: list[str], reason: str) -> Table:
    return table.noting(
        f"warning: columns {plane[0]} and {plane[1]} were taken as x and y, {reason}: "
        f"if that is wrong, {_REMEDY}"
    )
