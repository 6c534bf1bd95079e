"""Whether a table has one coordinate only, as a transect or a time series does, and in which column."""

from collections.abc import Collection

from mixfield.data.names import listing
from mixfield.data.tabular.axes import Certainty, axis_of, named_planes
from mixfield.data.tabular.date_columns import has_dates
from mixfield.data.tabular.plane_columns import is_identifier
from mixfield.data.tabular.table import Table


def find_line(
    table: Table, taken: Collection[str], time: str | None, *, spare: bool
) -> tuple[Table, str | None]:
    """The table, with any warning among its notes, and its only coordinate, or None if it may have two.

    `taken` are the columns that have another use, the time included. With `spare`, one of the others is the
    value.
    """
    if named_planes(table.names) or any(map(table.has_points, table.names)):
        return table, None
    free = [name for name in table.names if name and name not in taken]
    if time is not None or not spare:
        free = [name for name in free if axis_of(name) or not is_identifier(table, name)]
    if time is not None:
        return _beside_time(table, [name for name in free if table.has_numbers(name)], time, spare=spare)
    # With no header, two columns are as likely to be locations whose values are in another file.
    if len(free) != 1 + spare or (len(table.names) > 1 and any(map(str.isdigit, free))):
        return table, None
    if dated := [name for name in free if has_dates(table, name)]:
        return table, dated[0]
    # In `depth,x` and `t,x`, either column could be the coordinate.
    return table, None if spare and _is_named(free[1]) and free[1].casefold() != "y" else free[0]


def _beside_time(table: Table, free: list[str], time: str, *, spare: bool) -> tuple[Table, str | None]:
    """Coordinates that no name marks must stand before the time. With none, the time is the coordinate."""
    if len(free) <= spare:
        return table, time
    named = list(filter(_is_named, free))
    found = named or [name for name in free if table.names.index(name) < table.names.index(time)]
    if len(found) > 1:
        return table, None
    if not named or len(free) > 1 + spare:
        table = table.noting(
            f"warning: column {(found or [time])[0]} was taken as the only coordinate, since no names mark "
            f"a pair among the columns {listing(free)}: if that is wrong, name them with --x and --y"
        )
    return table, (found or [time])[0]


def _is_named(name: str) -> bool:
    return (axis := axis_of(name)) is not None and axis.certainty == Certainty.USUAL
