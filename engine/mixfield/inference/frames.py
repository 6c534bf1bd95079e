"""Data frames become locations, values and the columns of a trend, by their names."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mixfield.arrays import Floats
from mixfield.errors import InputError, caution
from mixfield.inference.checks import as_field, as_numbers
from mixfield.inference.grids import observed_cells, roles_of
from mixfield.inference.labels import check_same_rows, column, column_names, plane_among
from mixfield.inference.settings import Model, check_settings
from mixfield.model.blocks import Block
from mixfield.model.terms import (
    Design,
    Factor,
    Levels,
    Term,
    check_levels,
    indicator_name,
    indicator_names,
    sources,
)


def by_name(locations: Any, values: Any, model: Model, covariates: Any) -> tuple[Any, Any, Any]:
    """The same three, with any that is given by name taken from the table or the labelled array."""
    named, axes = values is None or isinstance(values, str), None
    if named and hasattr(locations, "coords"):
        locations, values, axes = observed_cells(locations, values, model)
    elif values is None:
        raise InputError("the values are missing: give an array, or the name of a data frame's column")
    value, used = [values] * named, []
    values = column(locations, values, "the values") if named else values
    if (model.covariates or model.factors) and not _is_made(covariates, model):
        source, terms = locations if covariates is None else covariates, model.covariates
        check_same_rows(locations, covariates=covariates)
        factors = [Factor.of(name, column(source, name, "a factor")) for name in model.factors]
        for factor in factors:
            check_levels(factor.name, factor.levels)
        levels = {factor.name: factor.levels for factor in factors}
        if covariates is None:
            used = [*levels, *(name for term in _terms(source, terms) for name in term.columns)]
        elif not terms:
            terms = [name for name in column_names(covariates) if name not in levels]
        covariates = design(source, (*terms, *indicator_names(levels)), levels)
    if value or used:
        roles = [name for name in roles_of(model) if name in column_names(locations)]
        others = [name for name in column_names(locations) if name not in roles + value]
        locations = locations[(axes or _coordinates(others, used, model.distance)) + roles]
    return locations, values, covariates


def _is_made(covariates: Any, model: Model) -> bool:
    """Whether these are the trend's own columns, as a fit holds them, and not what to make those from."""
    if isinstance(covariates, Design):
        return True
    if covariates is None or column_names(covariates):
        return False
    count, least = math.prod(np.shape(covariates)[1:]), len(model.covariates) + len(model.factors)
    return count == least or (count > least and bool(model.factors))


def one_field(
    locations: Any, values: Any, model: Model, covariates: Any, cokrige: Any
) -> tuple[Any, Any, Any]:
    """As `by_name`, with the values as a single replicate."""
    check_settings(model=model)
    locations, values, covariates = by_name(locations, values, model, covariates)
    check_same_rows(locations, values=values)
    return locations, as_field(values, bool(model.cokrige) or cokrige is not None), covariates


def _coordinates(names: Sequence[str], used: Sequence[str], distance: str) -> list[str]:
    left = [name for name in names if name not in used]
    if plane := plane_among(names, distance):
        if third := ["z"] * ("z" in left and distance == "euclidean"):
            caution("the column z is taken for a third coordinate: if it is not one, drop it from the frame")
        return plane + third
    if not 0 < len(left) <= 3:
        raise InputError(
            f"it is not clear which of {', '.join(names)} are the coordinates: call them x and y, or give a "
            "frame of those alone, with the values and the covariates as arguments of their own"
        )
    if len(left) > 1:
        caution(f"no columns are called x and y, so the coordinates are taken to be {', '.join(left)}")
    return left


def _terms(table: Any, names: Sequence[str]) -> list[Term]:
    return [Term.parse(name, column_names(table).__contains__) for name in names]


def design(table: Any, names: Sequence[str], levels: Levels) -> Design:
    """The trend's columns of these `names`, which are terms, and indicators of the factors' levels."""
    columns: dict[str, Floats] = {}
    for name, known in levels.items():
        factor = Factor.of(name, column(table, name, "a factor"))
        factor.refuse_other_levels(known)
        columns |= zip(
            (indicator_name(name, level) for level in known), factor.indicators(known).T, strict=True
        )
    for term in _terms(table, [name for name in names if name not in columns]):
        columns[term.text] = term.values(lambda name: as_numbers(name, column(table, name, "a covariate")))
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
        set(names) <= set(own) or not (levels or sources(own, names, {}) <= set(own))
    ):
        return covariates
    return design(source, names, levels)


def averaged_design(table: Any, at_centres: Design, coordinates: Sequence[str], block: Block) -> Design:
    """Terms of the coordinates are averaged over each block. Any other column is taken to be its average."""
    names, levels = at_centres.columns, at_centres.levels
    if not (moving := sources(column_names(table), names, levels) & set(coordinates)):
        return at_centres
    total = np.zeros(at_centres.array.shape)
    for offset, weight in zip(block.offsets, block.weights, strict=True):
        moved = {name: table[name] + offset[coordinates.index(name)] for name in moving}
        total += weight * design(table.assign(**moved), names, levels).array
    return Design(total, names, levels)
