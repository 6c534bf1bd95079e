"""A labelled array or a dataset becomes a data frame with a row for each cell."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mixfield.errors import InputError, caution
from mixfield.inference.labels import column, plane_among
from mixfield.inference.settings import Model
from mixfield.inference.tabular import Labels
from mixfield.model.terms import sources

_UNNAMED = "value"


def roles_of(model: Model) -> list[str]:
    """The columns that a model names for its times, known errors and second variable."""
    return [name for name in (model.time, model.error, model.cokrige) if isinstance(name, str)]


def _as_dataset(array: Any) -> Any:
    return array if hasattr(array, "data_vars") else array.to_dataset(name=str(array.name or _UNNAMED))


def _names(dataset: Any) -> list[str]:
    return list(map(str, dataset.variables))


def _used(dataset: Any, model: Model) -> list[str]:
    names = _names(dataset)
    needed = {*sources(names, model.covariates, {}), *model.factors, *roles_of(model)}
    return [name for name in names if name in needed]


def _spanned(dataset: Any, names: Iterable[str]) -> list[Any]:
    """The dimensions of these variables, in the order of the arrays, which need not be the dataset's."""
    own = {dimension for name in names for dimension in dataset[name].dims}
    order = [*(name for each in dataset.data_vars.values() for name in each.dims), *dataset.sizes]
    return [dimension for dimension in dict.fromkeys(order) if dimension in own]


def _as_frame(dataset: Any, dimensions: Sequence[Any]) -> Any:
    """Indexed by cell, with a column for each variable that varies in no other dimension."""
    kept = dataset.drop_dims(set(dataset.sizes) - set(dimensions))
    stacked = [name for name in dimensions if name in kept.indexes and kept.indexes[name].nlevels > 1]
    kept = kept.reset_index(stacked)
    frame = kept.to_dataframe(dimensions)
    return frame.assign(**{name: frame.index.get_level_values(name) for name in kept.indexes})


def observed_cells(array: Any, value: str | None, model: Model) -> tuple[Any, str, list[str]]:
    """The cells that have a value, the name of that column, and the names of the coordinates."""
    dataset = _as_dataset(array)
    if value is None and len(dataset.data_vars) != 1:
        raise InputError(f"name the values, as one of {', '.join(map(str, dataset.data_vars))}")
    value = value or str(*dataset.data_vars)
    if value not in _names(dataset):
        raise InputError(f"there is no variable {value!r}: the variables are {', '.join(_names(dataset))}")
    dimensions = list(dataset[value].dims)
    frame = _as_frame(dataset, dimensions)
    missing = frame[value].isna()
    if isinstance(model.cokrige, str):
        missing &= column(frame, model.cokrige, "the second variable").isna()
    if missing.any():
        caution(f"{missing.sum()} of {len(frame)} cells have no {value}, and are left out")
    others = [name for name in frame if name not in (value, *roles_of(model))]
    varying = [name for name in others if dataset[name].size > 1]
    axes = plane_among(others, model.distance) or [name for name in varying if name in dimensions]
    axes += ["z"] * ("z" in set(varying) & set(dataset.coords) - {*axes, *_used(dataset, model)})
    placed = _spanned(dataset, [*axes, *_used(dataset.drop_vars(dataset.data_vars), model)])
    if not axes:
        raise InputError(f"{value} has no coordinates: give it an x and a y, or a longitude and a latitude")
    if loose := [str(name) for name in dimensions if name not in placed and dataset.sizes[name] > 1]:
        raise InputError(
            f"{value} varies along {loose[0]} as well as {' and '.join(axes)}: select one {loose[0]}, or "
            "name it in Model(time=...), or rename it z for a third coordinate"
        )
    return frame[~missing], value, axes


def _is_rows(array: Any, plane: Sequence[str], model: Model) -> bool:
    """Whether a labelled array holds a row of coordinates for each point, whatever else labels its rows."""
    return not plane or (
        array.ndim == 2
        and array.shape[1] <= 3
        and array.dims[1] != model.time
        and all(array[name].dims == array.dims[:1] for name in plane)
    )


def grid_cells(targets: Any, coordinates: Sequence[str], model: Model) -> tuple[Any, Labels | None]:
    """A labelled grid becomes a data frame of the cells that have their covariates. Anything else stays."""
    if not hasattr(targets, "coords"):
        return targets, None
    known = list(map(str, getattr(targets, "variables", targets.coords)))
    named = coordinates and set(coordinates) <= set(known)
    axes = list(coordinates) if named else plane_among(known, model.distance)
    if not hasattr(targets, "data_vars") and _is_rows(targets, axes, model):
        return targets, None
    if not axes:
        raise InputError(f"the targets have no coordinates called {' and '.join(coordinates or 'xy')}")
    dataset = _as_dataset(targets)
    unused = {name for name in (model.error, model.cokrige) if isinstance(name, str)}
    needed = list(dict.fromkeys([*axes, *(name for name in _used(dataset, model) if name not in unused)]))
    dimensions = _spanned(dataset, needed)
    dataset = dataset.drop_dims(set(dataset.sizes) - set(dimensions))
    grid = dataset[axes[0]].broadcast_like(dataset).transpose(*dimensions).assign_coords(dataset.coords)
    frame = _as_frame(dataset, dimensions)[needed]
    cells = np.flatnonzero(frame.notna().all(axis=1))
    if len(cells) < (count := math.prod(grid.shape)):
        caution(
            f"{count - len(cells)} of {count} cells lack a coordinate or a covariate, and are left missing"
        )
    return frame.iloc[cells], Labels({}, frame.index[cells], grid, cells)
