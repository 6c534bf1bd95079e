"""Which columns of a table are the coordinates, the values and the rest."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from mixfield.arrays import Floats
from mixfield.data.covariates import with_second_variable
from mixfield.data.description import Description, time_names
from mixfield.data.names import described, listing, matches
from mixfield.data.observations import Observations
from mixfield.data.selection import Selection
from mixfield.data.tabular.axes import named_planes, system_of
from mixfield.data.tabular.plane_columns import find_plane, is_identifier
from mixfield.data.tabular.roles import Roles, points_in, roles_in, with_coordinates, with_trend
from mixfield.data.tabular.table import Table, read_table
from mixfield.errors import InputError
from mixfield.model.terms import Term

_REPLICATE = re.compile(r"value_[0-9]+", re.IGNORECASE)


def table_observations(
    path: Path, selection: Selection, like: Description | None = None
) -> tuple[Observations, Floats | None]:
    """Every row, missing cells included, and the mask column. `like` describes the data of a test file."""
    if selection.select:
        raise InputError("--select chooses along NetCDF dimensions, and this is a table: leave it out")
    given = [selection.x, selection.y, *(() if selection.values else _value_names(selection))]
    table = read_table(path, list(filter(None, [*given, selection.time, selection.error])))
    if like is not None:
        selection = _with_names_of(like, table, selection)
    roles = roles_in(table, selection)
    seconds = _second_variable(table, selection.cokrige)
    of_second = [table.column(name, "--cokrige") for term in seconds for name in term.columns]
    named = [] if selection.values else _named_values(table, selection, (roles.time, roles.error))
    spare = not named and selection.values is None
    table, roles = with_coordinates(table, roles, selection, [*named, *of_second], spare=spare)
    if selection.values is None:
        names = named or _only_other(table, [*roles.names, *roles.others, *of_second])
        if shared := set(names) & set(roles.coordinates):
            raise InputError(f"column {listing(shared)} is both a coordinate and the value: choose another")
        if shared := set(names) & set(of_second):
            raise InputError(
                f"column {listing(shared)} is both the value and the second variable: choose another"
            )
        if shared := set(names) & {roles.time, roles.error}:
            raise InputError(
                f"column {listing(shared)} is the value, and the time or error too: choose another"
            )
        points, columns = points_in(table, roles, names, like)
        values, source = [columns[name] for name in names], ""
    else:
        table, names, values = _separate_values(Path(selection.values), selection, table)
        points, columns = points_in(table, roles, [], like)
        source = f" of {Path(selection.values).name}"
    if selection.speed:
        values, origin = [np.hypot(*values)], f"the speed from columns {listing(names)}"
        u, v = map(described, names)
        quantity = u | {"long_name": f"speed from {u['long_name']} and {v['long_name']}"}
    else:
        origin = f"column {listing(names, 3)}"
        quantity = described(names[0] if len(names) == 1 and not names[0].isdigit() else "value")
    points = replace(points, values=np.array(values), description=replace(points.description, value=quantity))
    points = with_trend(points, table, selection, like)
    if seconds:
        numbers = [term.values(table.numbers(term.columns).__getitem__) for term in seconds]
        points = with_second_variable(points, np.array(numbers), str(selection.cokrige))
    return points.noting(f"value: {origin}{source}"), columns[roles.mask] if roles.mask else None


def _second_variable(table: Table, name: str | None) -> list[Term]:
    """One term, or the columns NAME_0, NAME_1 and so on of several replicates."""
    if name is None:
        return []
    replicates = [each for each in table.names if re.fullmatch(f"{re.escape(name)}_[0-9]+", each)]
    return [
        Term.parse(each, table.has) for each in (replicates if replicates and not table.has(name) else [name])
    ]


def table_sites(path: Path, selection: Selection) -> tuple[Observations, Floats | None]:
    """Every row, with no values, and the mask column."""
    if selection.select:
        raise InputError("--select chooses along NetCDF dimensions, and this is a table: leave it out")
    plane = [name for name in (selection.x, selection.y) if name]
    table = read_table(path, [*plane, *filter(None, (selection.time, selection.error))])
    if len(plane) == 2 and not all(matches(name, table.names) for name in plane):
        raise InputError(f"it does not have both of the columns {listing(plane)}: check --x and --y")
    if not plane and all(matches(name, table.names) for name in "xy") and selection.z:
        selection = replace(selection, x="x", y="y")
    roles = roles_in(table, selection)
    values = [name for name in table.names if name.casefold() == "value" or _REPLICATE.fullmatch(name)]
    table, roles = with_coordinates(table, roles, selection, values, spare=False, spare_in_plane=True)
    points, columns = points_in(table, roles, [], None)
    return points, columns[roles.mask] if roles.mask else None


def table_targets(path: Path, data: Description, selection: Selection, *, timed: bool) -> Observations:
    """Every row. Columns with the data's names are taken if the table has them, and else the usual ones.

    With `timed`, the times are read too, if there are any.
    """
    names = data.names
    table = read_table(path, [*names[:2], *filter(None, [data.time_name])], maybe_one_column=len(names) == 1)
    z = [table.column(name, "--z") for name in names[2:]]
    of_trend = roles_in(table, Selection(covariates=selection.covariates, factors=selection.factors), names)
    extra = [name for name in of_trend.covariates if not matches(name, names)]
    times = [table.column(name, "--time") for name in time_names(data) if table.has(name)][:1]
    if len(names) == 1:
        coordinates = [_target_line(table, names[0], [*extra, *times])]
    else:
        same = bool(names) and all(matches(name, table.names) for name in names[:2])
        x, y = names[:2] if same else (None, None)
        table, plane = find_plane(table, x, y, [*z, *extra, *times], spare=True)
        if names and {system_of(*plane), system_of(*names[:2])} == {"geographic", "projected"}:
            table = table.noting(
                f"warning: the targets' coordinates are {listing(plane)}, but the data's are "
                f"{listing(names[:2])}: they are not converted, so give both in the same system"
            )
        coordinates = plane + z
    if times and not timed:
        table = table.noting(f"column {times[0]} is not used, since --at-time gives the time")
    roles = Roles(coordinates=coordinates, covariates=extra, time=times[0] if times and timed else None)
    return with_trend(points_in(table, roles, [], data)[0], table, selection, data)


def _target_line(table: Table, name: str, taken: Collection[str]) -> str:
    free = [each for each in table.names if each and each not in taken]
    if found := matches(name, free) or matches("x", free) or free * (len(free) == 1):
        return table.column(found[0], "--at")
    raise InputError(
        f"the data have one coordinate, and it is not clear which of the columns {listing(table.names)} "
        f"holds it: call that column {'x' if name.isdigit() else name}"
    )


def _with_names_of(data: Description, table: Table, selection: Selection) -> Selection:
    """Where no flag names a test file's columns, those that have the data's names are taken."""
    names = data.names[:2]
    if selection.x is None and all(matches(name, table.names) and not name.isdigit() for name in names):
        selection = replace(selection, **dict(zip("xy", names, strict=False)))  # type: ignore[arg-type]
    value = data.value.get("long_name", "value")
    if not (selection.value or selection.speed or selection.values) and value != "value" and table.has(value):
        selection = replace(selection, value=value)
    return selection


def _value_names(selection: Selection) -> list[str]:
    return [selection.value] if selection.value else list(selection.speed or ())


def _named_values(table: Table, selection: Selection, taken: Collection[str | None] = ()) -> list[str]:
    if selection.speed:
        return [table.column(name, "--speed") for name in selection.speed]
    if selection.value:
        return [table.column(selection.value, "--value")]
    free = [name for name in table.names if name not in taken]
    single, replicates = matches("value", free), list(filter(_REPLICATE.fullmatch, free))
    return [] if single and replicates else [table.column(name, "--value") for name in single or replicates]


def _only_other(table: Table, taken: Collection[str]) -> list[str]:
    """A column that numbers the rows is the value only if there is no other, and never if it has no name."""
    others = [name for name in table.names if name and name not in taken]
    numeric = [name for name in others if table.has_numbers(name)] or others
    numeric = [name for name in numeric if not is_identifier(table, name)] or numeric
    if not numeric:
        raise InputError("no column is left for the values: add one, or give their file with --values")
    if len(numeric) > 1:
        raise InputError(f"the value could be any of the columns {listing(numeric)}: choose with --value")
    return numeric


def _separate_values(
    path: Path, selection: Selection, places: Table
) -> tuple[Table, list[str], list[Floats]]:
    """The table of locations, with the notes of the values file added; and the values' names and numbers."""
    given = _value_names(selection)
    try:
        table = read_table(path, given, maybe_one_column=not any(map(str.isdigit, given)))
        coordinates = [axis.name for plane in named_planes(table.names) for axis in plane]
        names = _named_values(table, selection) or _only_other(table, coordinates)
        columns = table.numbers(names)
    except InputError as error:
        raise InputError(f"in its values file {path}: {error}") from error
    if len(table.cells) != len(places.cells):
        raise InputError(
            f"there are {len(places.cells)} locations, but {path} has {len(table.cells)} values: they are "
            "matched by position, so give one for each, with NA for any that is missing"
        )
    for note in table.notes:
        places = places.noting(re.sub("^(warning: )?", lambda start: f"{start[0]}in {path.name}, ", note))
    shared = [name for name in table.names if name and not name.isdigit() and name not in names]
    if differing := [name for name in shared if _differs(name, table, places)]:
        places = places.noting(
            f"warning: column {listing(differing)} is not the same in {path.name} as beside the locations. "
            "Values are matched by position, so check that both files list the points in the same order"
        )
    return places, names, [columns[name] for name in names]


def _differs(name: str, values: Table, places: Table) -> bool:
    """Whether both tables have this column, with other cells. Rounding is no difference."""
    if not (found := matches(name, places.names)):
        return False
    ours, theirs = values[name].to_numpy(), places[found[0]].to_numpy()
    if ours.dtype.kind not in "fiu" or theirs.dtype.kind not in "fiu":
        return bool((ours.astype(str) != theirs.astype(str)).any())
    known = theirs[np.isfinite(theirs)].astype(np.float64)
    return len(known) > 0 and bool((np.abs(ours - theirs) > 0.01 * np.ptp(known)).any())
