"""Which columns of a table are the coordinates, the values and the rest."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mixfield.arrays import Floats
from mixfield.data.description import Description
from mixfield.data.names import described, listing, matches
from mixfield.data.observations import Observations
from mixfield.data.selection import Selection
from mixfield.data.tabular.axes import named_planes, system_of
from mixfield.data.tabular.plane_columns import find_plane, is_identifier
from mixfield.data.tabular.table import Table, read_table
from mixfield.errors import InputError

_REPLICATE = re.compile(r"value_[0-9]+", re.IGNORECASE)


def table_observations(path: Path, selection: Selection) -> tuple[Observations, Floats | None]:
    """Every row, missing cells included, and the mask column."""
    if selection.select:
        raise InputError("--select chooses along NetCDF dimensions, and this is a table: leave it out")
    given = [selection.x, selection.y, *(() if selection.values else _value_names(selection))]
    table = read_table(path, list(filter(None, given)))
    masks = [table.column(selection.mask, "--mask")] if selection.mask else []
    covariates = [table.column(name, "--covariates") for name in selection.covariates]
    z = [table.column(selection.z, "--z")] if selection.z else []
    taken = [*masks, *covariates, *z]
    if selection.values is None:
        named = _named_values(table, selection)
        table, plane = find_plane(table, selection.x, selection.y, [*taken, *named], spare=not named)
        coordinates = plane + z
        names = named or _only_other(table, [*taken, *coordinates])
        columns = table.numbers([*coordinates, *names, *taken], [*masks, *covariates])
        values, source = [columns[name] for name in names], ""
        if shared := set(names) & set(coordinates):
            raise InputError(f"column {listing(shared)} is both a coordinate and the value: choose another")
    else:
        table, plane = find_plane(table, selection.x, selection.y, taken, spare=False)
        coordinates = plane + z
        columns = table.numbers([*coordinates, *taken], [*masks, *covariates])
        table, names, values = _separate_values(Path(selection.values), selection, table)
        source = f" of {Path(selection.values).name}"
    if selection.speed:
        values, origin = [np.hypot(*values)], f"the speed from columns {listing(names)}"
        u, v = map(described, names)
        quantity = u | {"long_name": f"speed from {u['long_name']} and {v['long_name']}"}
    else:
        origin = f"column {listing(names, 3)}"
        quantity = described(names[0] if len(names) == 1 and not names[0].isdigit() else "value")
    points = _points(table, columns, coordinates, covariates, np.array(values))
    points = replace(points, description=replace(points.description, value=quantity))
    return points.noting(f"value: {origin}{source}"), columns[masks[0]] if masks else None


def table_targets(path: Path, coordinates: Sequence[str], covariates: tuple[str, ...]) -> Observations:
    """Every row. The columns named in `coordinates` are taken if the table has them, else the usual ones."""
    table = read_table(path, coordinates[:2])
    z = [table.column(name, "--z") for name in coordinates[2:]]
    extra = [table.column(name, "--covariates") for name in covariates]
    same = bool(coordinates) and all(matches(name, table.names) for name in coordinates[:2])
    x, y = coordinates[:2] if same else (None, None)
    table, plane = find_plane(table, x, y, [*z, *extra], spare=True)
    if coordinates and {system_of(*plane), system_of(*coordinates[:2])} == {"geographic", "projected"}:
        table = table.noting(
            f"warning: the targets' coordinates are {listing(plane)}, but the data's are "
            f"{listing(coordinates[:2])}: they are not converted, so give both in the same system"
        )
    columns = table.numbers([*plane, *z, *extra], extra)
    return _points(table, columns, plane + z, extra, np.empty((0, len(table.cells))))


def _points(
    table: Table, columns: dict[str, Floats], coordinates: list[str], covariates: list[str], values: Floats
) -> Observations:
    if len(set(coordinates)) < len(coordinates):
        raise InputError(f"the coordinates are columns {listing(coordinates)}: name a different one for each")
    taken = ", ".join(f"{axis}: column {name}" for axis, name in zip("xyz", coordinates, strict=False))
    titles = [axis if name.isdigit() else name for axis, name in zip("xyz", coordinates, strict=False)]
    return Observations(
        locations=np.column_stack([columns[name] for name in coordinates]),
        values=values,
        covariates=np.column_stack([columns[name] for name in covariates]) if covariates else None,
        rows=table.lines,
        geographic=system_of(*coordinates[:2]) == "geographic",
        description=Description(names=coordinates, coordinates=[described(name) for name in titles]),
        notes=(*table.notes, taken),
    )


def _value_names(selection: Selection) -> list[str]:
    return [selection.value] if selection.value else list(selection.speed or ())


def _named_values(table: Table, selection: Selection) -> list[str]:
    if selection.speed:
        return [table.column(name, "--speed") for name in selection.speed]
    if selection.value:
        return [table.column(selection.value, "--value")]
    single, replicates = matches("value", table.names), list(filter(_REPLICATE.fullmatch, table.names))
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
