"""Which columns of a table are the coordinates, the values and the rest."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mixfield.arrays import Floats
from mixfield.data.description import Description
from mixfield.data.names import LATITUDE, LONGITUDE, X_NAMES, Y_NAMES, bare, described, listing, matches
from mixfield.data.observations import Observations
from mixfield.data.selection import Selection
from mixfield.data.table import Table, read_table
from mixfield.errors import InputError

_REPLICATE = re.compile(r"value_[0-9]+", re.IGNORECASE)


def table_observations(path: Path, selection: Selection) -> tuple[Observations, Floats | None]:
    """Every row, missing cells included, and the mask column."""
    if selection.select:
        raise InputError("--select chooses along NetCDF dimensions, and this is a table: leave it out")
    table = read_table(path, [name for name in (selection.x, selection.y) if name])
    masks = [table.column(selection.mask, "--mask")] if selection.mask else []
    covariates = [table.column(name, "--covariates") for name in selection.covariates]
    z = [table.column(selection.z, "--z")] if selection.z else []
    taken = [*masks, *covariates, *z]
    if selection.values is None:
        named = _named_values(table, selection)
        coordinates = _plane(table, selection.x, selection.y, [*taken, *named], spare=not named) + z
        names = named or _only_other(table, [*taken, *coordinates])
        columns = table.numbers([*coordinates, *names, *taken])
        values, source = [columns[name] for name in names], ""
        if shared := set(names) & set(coordinates):
            raise InputError(f"column {listing(shared)} is both a coordinate and the value: choose another")
    else:
        coordinates = _plane(table, selection.x, selection.y, taken, spare=False) + z
        columns = table.numbers([*coordinates, *taken])
        names, values = _separate_values(Path(selection.values), selection, len(table.cells))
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
    names = _plane(table, x, y, [*z, *extra], spare=True) + z
    return _points(table, table.numbers([*names, *extra]), names, extra, np.empty((0, len(table.cells))))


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
        geographic=bare(coordinates[0]) in LONGITUDE and bare(coordinates[1]) in LATITUDE,
        description=Description(names=coordinates, coordinates=[described(name) for name in titles]),
        notes=(*table.notes, taken),
    )


def _plane(table: Table, x: str | None, y: str | None, taken: Collection[str], *, spare: bool) -> list[str]:
    """The x and y columns. With `spare`, a third unnamed column may follow them, as the value."""
    if x is not None and y is not None:
        return [table.column(x, "--x"), table.column(y, "--y")]
    xs, ys = ([name for name in table.names if bare(name) in usual] for usual in (X_NAMES, Y_NAMES))
    if len(xs) == len(ys) == 1:
        return xs + ys
    free = [name for name in table.names if name not in taken]
    if len(free) > 3:
        free = [name for name in free if not table.is_empty(name)]
    if not xs and not ys and all(free) and 2 <= len(free) <= 2 + spare:
        return free[:2]
    raise InputError(
        f"it is not clear which of the columns {listing(table.names)} are the coordinates: "
        "name them with --x and --y"
    )


def _named_values(table: Table, selection: Selection) -> list[str]:
    if selection.speed:
        return [table.column(name, "--speed") for name in selection.speed]
    if selection.value:
        return [table.column(selection.value, "--value")]
    single, replicates = matches("value", table.names), list(filter(_REPLICATE.fullmatch, table.names))
    return [] if single and replicates else [table.column(name, "--value") for name in single or replicates]


def _only_other(table: Table, taken: Collection[str]) -> list[str]:
    """A column with an empty header is the row index that R and pandas write."""
    others = [name for name in table.names if name and name not in taken]
    numeric = [name for name in others if table.has_numbers(name)] or others
    if not numeric:
        raise InputError("no column is left for the values: add one, or give their file with --values")
    if len(numeric) > 1:
        raise InputError(f"the value could be any of the columns {listing(numeric)}: choose with --value")
    return numeric


def _separate_values(path: Path, selection: Selection, count: int) -> tuple[list[str], list[Floats]]:
    try:
        table = read_table(path)
        names = _named_values(table, selection) or _only_other(table, ())
        columns = table.numbers(names)
    except InputError as error:
        raise InputError(f"in its values file {path}: {error}") from error
    if len(table.cells) != count:
        raise InputError(
            f"there are {count} locations, but {path} has {len(table.cells)} values: they are matched by "
            "position, so give one for each, with NA for any that is missing"
        )
    return names, [columns[name] for name in names]
