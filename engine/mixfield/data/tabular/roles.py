"""What each column of a table is for, and the points that those columns give."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mixfield.arrays import Floats
from mixfield.data.covariates import Wanted
from mixfield.data.dates import USUAL_CALENDAR, calendar_of
from mixfield.data.description import Attributes, Description
from mixfield.data.names import described, listing
from mixfield.data.observations import TIME_AS_COORDINATE, Observations
from mixfield.data.selection import Selection
from mixfield.data.tabular.axes import system_of
from mixfield.data.tabular.date_columns import numbers_or_dates
from mixfield.data.tabular.line_column import find_line
from mixfield.data.tabular.plane_columns import find_plane
from mixfield.data.tabular.table import Table
from mixfield.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Columns by their names in the table. Until x and y are found, `coordinates` has only any z."""

    coordinates: list[str]
    covariates: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    """Those in terms, factors and a second variable. None is the value, and any may be a coordinate."""
    mask: str | None = None
    time: str | None = None
    error: str | None = None

    @property
    def names(self) -> list[str]:
        return [*self.coordinates, *self.covariates, *filter(None, (self.mask, self.time, self.error))]


def roles_in(table: Table, selection: Selection, coordinates: Sequence[str] = ()) -> Roles:
    """The columns that the flags name, but for x, y and the value."""
    mask, z, time, error = (
        table.column(name, f"--{key}") if (name := getattr(selection, key)) else None
        for key in ("mask", "z", "time", "error")
    )
    wanted = Wanted.of(selection, table.has, coordinates)
    covariates, others = (
        [table.column(name, "--covariates") for name in each] for each in (wanted.plain, wanted.numeric)
    )
    covariates += [table.column(name, "--factors") for name in wanted.categorical]
    return Roles(
        coordinates=[z] if z else [], covariates=covariates, others=others, mask=mask, time=time, error=error
    )


def with_trend(
    points: Observations, table: Table, selection: Selection, like: Description | None
) -> Observations:
    wanted = Wanted.of(selection, table.has, like.names if like else ())
    if like is not None and not points.description.crs:
        points = replace(points, description=replace(points.description, crs=like.crs))
    numbers = table.numbers(wanted.numeric, wanted.numeric)
    for name in wanted.numeric:
        if table[table.column(name, "")].dtype == "category":
            points = points.noting(
                f"warning: {name} holds categories, and is taken as numbers: --factors {name} keeps them "
                "apart"
            )
    return wanted.added_to(
        points,
        numbers.__getitem__,
        lambda name: table[table.column(name, "--factors")],
        like.factors if like else None,
    )


def with_coordinates(
    table: Table,
    roles: Roles,
    selection: Selection,
    values: Sequence[str],
    *,
    spare: bool,
    spare_in_plane: bool = False,
) -> tuple[Table, Roles]:
    """The table, with any warning among its notes, and the roles with all the coordinates.

    `values` are the columns that are known to hold values. With `spare`, one is still to be found. With
    `spare_in_plane`, a third column may follow x and y and go unused, as in a table of sites.
    """
    line = None
    if selection.x is not None and selection.y is None:
        line = table.column(selection.x, "--x")
    elif selection.x is None and not roles.coordinates:
        table, line = find_line(table, [*roles.names, *values], roles.time, spare=spare)
    if line is None:
        taken = roles.names if spare_in_plane else [*roles.names, *values]
        table, plane = find_plane(table, selection.x, selection.y, taken, spare=spare or spare_in_plane)
        return table, replace(roles, coordinates=plane + roles.coordinates)
    if line == roles.time:
        return table.noting(TIME_AS_COORDINATE), replace(roles, coordinates=[line], time=None)
    return table, replace(roles, coordinates=[line])


def points_in(
    table: Table, roles: Roles, values: Sequence[str], like: Description | None
) -> tuple[Observations, dict[str, Floats]]:
    """The points with no values, and the columns as numbers. Dates are read in the calendar of `like`."""
    coordinates, logical = roles.coordinates, [*filter(None, [roles.mask])]
    _check_distinct(roles)
    on_line = len(coordinates) == 1
    plain = [*(() if on_line else coordinates), *values, *logical, *filter(None, [roles.error])]
    columns = table.numbers(plain, logical)
    about = [
        described(axis if name.isdigit() else name) for axis, name in zip("xyz", coordinates, strict=False)
    ]
    taken = [*zip("xyz", coordinates, strict=False), ("time", roles.time), ("error", roles.error)]
    notes = [", ".join(f"{role}: column {name}" for role, name in taken if name)]

    def dated(name: str, of_data: Attributes | None) -> Attributes:
        calendar = calendar_of(of_data) if of_data else USUAL_CALENDAR
        columns[name], known, remarks = numbers_or_dates(table, name, calendar)
        notes.extend(remarks)
        return known

    if on_line:
        notes.append("the points lie in one dimension")
        about[0] |= dated(coordinates[0], like.coordinates[0] if like else None)
    about_time = dated(roles.time, like.time if like else None) if roles.time else {}
    points = Observations(
        locations=np.column_stack([columns[name] for name in coordinates]),
        values=np.empty((0, len(table.cells))),
        covariates=None,
        rows=table.lines,
        geographic=not on_line and system_of(*coordinates[:2]) == "geographic",
        description=Description(
            names=coordinates,
            coordinates=about,
            time_name=roles.time,
            time=about_time,
            error_name=roles.error,
        ),
        notes=(*table.notes, *notes),
        time=columns[roles.time] if roles.time else None,
        error=columns[roles.error] if roles.error else None,
    )
    return points, columns


def _check_distinct(roles: Roles) -> None:
    if len(set(roles.coordinates)) < len(roles.coordinates):
        raise InputError(
            f"the coordinates are columns {listing(roles.coordinates)}: name a different one for each"
        )
    for flag, name in (("--time", roles.time), ("--error", roles.error)):
        if name in roles.coordinates:
            raise InputError(f"column {name} is a coordinate, so it cannot serve for {flag}: choose another")
    if roles.time is not None and roles.time == roles.error:
        raise InputError(f"--time and --error both name column {roles.time}: give each its own")
