"""Data frames and labelled arrays become locations, values and the columns of a trend, by their names."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mixfield.arrays import Floats
from mixfield.errors import InputError, caution
from mixfield.inference.checks import as_field, as_numbers
from mixfield.inference.labels import check_same_rows, column_names, plane_among
from mixfield.inference.settings import Model, check_settings
from mixfield.inference.tabular import Labels
from mixfield.model.blocks import Block
from mixfield.model.terms import Design, Factor, Levels, Term, check_levels, indicator_name, indicator_names

_UNNAMED = "value"


def by_name(locations: Any, values: Any, model: Model, covariates: Any) -> tuple[Any, Any, Any]:
    """The same three, with any that is given by name taken from the table or the labelled array."""
    named = values is None or isinstance(values, str)
    if named and hasattr(locations, "coords"):
        locations, values = _observed_cells(locations, values, model)
    elif values is None:
        raise InputError("the values are missing: give an array, or the name of a data frame's column")
    used = [values] if named else []
    values = _column(locations, values, "the values") if named else values
    if (model.covariates or model.factors) and not isinstance(covariates, Design):
        source = locations if covariates is None else covariates
        factors = [Factor.of(name, _column(source, name, "a factor")) for name in model.factors]
        for factor in factors:
            check_levels(factor.name, factor.levels)
        levels = {factor.name: factor.levels for factor in factors}
        if covariates is None:
            used += [*levels, *(name for term in _terms(source, model.covariates) for name in term.columns)]
        covariates = design(source, (*model.covariates, *indicator_names(levels)), levels)
    return _coordinates(locations, used, model) if used else locations, values, covariates


def one_field(
    locations: Any, values: Any, model: Model, covariates: Any, cokrige: Any
) -> tuple[Any, Any, Any]:
    """As `by_name`, with the values as a single replicate."""
    check_settings(model=model)
    locations, values, covariates = by_name(locations, values, model, covariates)
    check_same_rows(locations, values=values)
    return locations, as_field(values, bool(model.cokrige) or cokrige is not None), covariates


def _roles(model: Model) -> list[str]:
    return [name for name in (model.time, model.error, model.cokrige) if isinstance(name, str)]


def _observed_cells(array: Any, value: str | None, model: Model) -> tuple[Any, str]:
    if not hasattr(array, "data_vars"):
        array = array.to_dataset(name=str(array.name or _UNNAMED))
    if value is None and len(array.data_vars) != 1:
        raise InputError(f"name the values, as one of {', '.join(map(str, array.data_vars))}")
    value = value or str(*array.data_vars)
    frame = array.to_dataframe().reset_index()
    missing = _column(frame, value, "the values").isna()
    if isinstance(model.cokrige, str):
        missing &= _column(frame, model.cokrige, "the second variable").isna()
    if missing.any():
        caution(f"{missing.sum()} of {len(frame)} cells have no {value}, and are left out")
    single = [name for name, each in array.coords.items() if each.size == 1 and name not in _roles(model)]
    return frame[~missing].drop(columns=single), value


def _column(table: Any, name: str, what: str) -> Any:
    if name not in (names := column_names(table)):
        has = f"the columns are {', '.join(names)}" if names else "give a data frame that has it"
        raise InputError(f"there is no column {name!r} for {what}: {has}")
    return table[name] if hasattr(table, "columns") else table


def _coordinates(table: Any, used: Sequence[str], model: Model) -> Any:
    """With the columns that the model names for its times, errors and second variable."""
    roles = [name for name in _roles(model) if name in column_names(table)]
    others = [name for name in column_names(table) if name not in roles]
    left = [name for name in others if name not in used]
    if plane := plane_among(others):
        coordinates = plane + ["z"] * (set(left) - set(plane) == {"z"})
    elif not 0 < len(coordinates := left) <= 3:
        raise InputError(
            f"it is not clear which of {', '.join(others)} are the coordinates: call them x and y, or give a "
            "frame of those alone, with the values and the covariates as arguments of their own"
        )
    return table[coordinates + roles]


def _terms(table: Any, names: Sequence[str]) -> list[Term]:
    return [Term.parse(name, column_names(table).__contains__) for name in names]


def design(table: Any, names: Sequence[str], levels: Levels) -> Design:
    """The trend's columns of these `names`, which are terms, and indicators of the factors' levels."""
    columns: dict[str, Floats] = {}
    for name, known in levels.items():
        factor = Factor.of(name, _column(table, name, "a factor"))
        factor.refuse_other_levels(known)
        columns |= zip(
            (indicator_name(name, level) for level in known), factor.indicators(known).T, strict=True
        )
    for term in _terms(table, [name for name in names if name not in columns]):
        columns[term.text] = term.values(lambda name: as_numbers(name, _column(table, name, "a covariate")))
    for name in names:
        if len(bad := np.flatnonzero(~np.isfinite(columns[name]))):
            raise InputError(
                f"{indicator_names(levels).get(name, name)} is missing or not defined at {len(bad)} points, "
                f"the first at index {bad[0]}: leave those points out"
            )
    return Design(np.column_stack([columns[name] for name in names]), tuple(names), levels)


def target_design(targets: Any, covariates: Any, names: Sequence[str], levels: Levels) -> Any:
    """The covariates as given, unless they are to be made from a data frame's columns."""
    source = targets if covariates is None else covariates
    own = column_names(source)
    if not (names and own) or isinstance(source, Design):
        return covariates
    if covariates is not None and (
        set(names) <= set(own) or not (levels or _needed(own, names, {}) <= set(own))
    ):
        return covariates
    return design(source, names, levels)


def averaged_design(table: Any, at_centres: Design, coordinates: Sequence[str], block: Block) -> Design:
    """Terms of the coordinates are averaged over each block. Any other column is taken to be its average."""
    names, levels = at_centres.columns, at_centres.levels
    if not (moving := _needed(column_names(table), names, levels) & set(coordinates)):
        return at_centres
    total = np.zeros(at_centres.array.shape)
    for offset, weight in zip(block.offsets, block.weights, strict=True):
        moved = {name: table[name] + offset[coordinates.index(name)] for name in moving}
        total += weight * design(table.assign(**moved), names, levels).array
    return Design(total, names, levels)


def _needed(own: Sequence[str], names: Sequence[str], levels: Levels) -> set[str]:
    """The columns that the trend is made from. A name that is no term stands for itself."""
    needed = set(levels)
    for name in set(names) - set(indicator_names(levels)):
        try:
            needed.update(Term.parse(name, own.__contains__).columns)
        except InputError:
            needed.add(name)
    return needed


def grid_cells(
    targets: Any, coordinates: Sequence[str], names: Sequence[str], levels: Levels
) -> tuple[Any, Labels | None]:
    """A labelled grid becomes a data frame of the cells that have their covariates. Anything else stays."""
    if not hasattr(targets, "coords"):
        return targets, None
    known = list(map(str, getattr(targets, "variables", targets.coords)))
    plane = list(coordinates) if coordinates and set(coordinates) <= set(known) else plane_among(known)
    if not hasattr(targets, "data_vars"):
        if not plane:
            return targets, None
        targets = targets.to_dataset(name=str(targets.name or _UNNAMED))
    if not plane:
        raise InputError(f"the targets have no coordinates called {' and '.join(coordinates or 'xy')}")
    # A dataset's own order of dimensions need not be that of its arrays.
    order = dict.fromkeys(
        [*(name for each in targets.data_vars.values() for name in each.dims), *targets.sizes]
    )
    sizes = {name: targets.sizes[name] for name in order}
    grid = targets[plane[0]].broadcast_like(targets).transpose(*sizes).assign_coords(targets.coords)
    frame = targets.to_dataframe(list(sizes)).reset_index()
    needed = _needed(column_names(frame), names, levels) & set(frame)
    cells = np.flatnonzero(frame[[*plane, *needed - set(plane)]].notna().all(axis=1))
    if len(cells) < (count := math.prod(sizes.values())):
        caution(
            f"{count - len(cells)} of {count} cells lack a coordinate or a covariate, and are left missing"
        )
    index = frame.set_index(list(sizes)).index[cells]
    return frame.iloc[cells], Labels({}, index, grid, cells)
