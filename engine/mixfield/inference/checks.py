"""Callers' arrays become checked FP64 arrays."""

from datetime import UTC, date
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixfield.arrays import Floats, Indices
from mixfield.errors import InputError, RepeatedLocationsError
from mixfield.model.sites import Sites, repeated


def _dates_in_days(given: Any) -> Any:
    """Since 1970 in UTC, and durations in days too. As plain numbers they would be in their own ticks."""
    array = np.asarray(given)
    if array.dtype.kind == "O" and all(isinstance(each, date) for each in array.flat):
        naive = [
            each.astimezone(UTC).replace(tzinfo=None) if getattr(each, "tzinfo", None) else each
            for each in array.flat
        ]
        array = np.array(naive, "datetime64[us]").reshape(array.shape)
    if array.dtype.kind == "M":
        array = array.astype("datetime64[us]") - np.datetime64("1970-01-01")
    return array / np.timedelta64(1, "D") if array.dtype.kind == "m" else given


def as_numbers(name: str, given: ArrayLike) -> Floats:
    """A column that may have missing values."""
    return _finite(f"values of {name}", given, missing=True)


def _finite(name: str, given: ArrayLike, missing: bool = False) -> Floats:
    if np.ma.is_masked(given):
        raise InputError(f"the {name} have masked entries: leave those points out")
    try:
        if np.iscomplexobj(given):
            raise TypeError("they are complex")
        array = np.array(_dates_in_days(given), np.float64)
    except (TypeError, ValueError) as error:
        of_dates = ". Convert any dates in text with pandas.to_datetime" * name.endswith("times")
        of_dates += ". Name any column of categories in Model(factors=...)" * name.endswith("covariates")
        raise InputError(f"the {name} are not an array of real numbers: {error}{of_dates}") from error
    if len(bad := np.argwhere(np.isinf(array) if missing else ~np.isfinite(array))):
        raise InputError(
            f"the {name} hold {len(bad)} numbers that are not finite, the first at index "
            f"{', '.join(map(str, bad[0]))}: leave those points out"
        )
    return array


def as_locations(given: ArrayLike, name: str = "locations") -> Floats:
    """A plain list of numbers is a line of points."""
    locations = _finite(name, given)
    locations = locations[:, None] if locations.ndim == 1 else locations
    if locations.ndim != 2 or locations.shape[1] not in (1, 2, 3) or not len(locations):
        raise InputError(
            f"the {name} have shape {locations.shape}: give a row of 1, 2 or 3 coordinates a point"
        )
    return locations


def rows_in(given: Any) -> int:
    """Counted without a copy. It is 1 for what is no array at all, which a later check refuses."""
    try:
        return max(1, len(given))
    except TypeError:
        return 1


def _one_each(name: str, numbers: Floats, n: int) -> Floats:
    if numbers.shape not in ((), (n,)):
        raise InputError(
            f"the {name} have shape {numbers.shape}: give one for each of {n} points, or one for all"
        )
    return np.full(n, numbers)


def as_times(given: Any, n: int, name: str = "times") -> Floats:
    return _one_each(name, _finite(name, given), n)


def as_errors(given: ArrayLike, n: int) -> Floats:
    errors = _one_each("errors", _finite("errors", given), n)
    if len(negative := np.flatnonzero(errors < 0)):
        raise InputError(
            f"the error at index {negative[0]} is {errors[negative[0]]:g}: give standard deviations"
        )
    return errors


def as_field(given: Any, missing: bool = False) -> Floats:
    """One field, as a single replicate. With `missing`, NaN is allowed."""
    values = _finite("values", given, missing)
    if values.ndim != 1:
        raise InputError(
            f"the values have shape {values.shape}: give one value a point, "
            "or use loglik_replicates or fit_replicates"
        )
    return values[None]


def as_replicates(given: ArrayLike, n: int, missing: bool = False) -> Floats:
    values = _finite("values", given, missing)
    if values.ndim != 2 or values.shape[1] != n or not len(values):
        raise InputError(
            f"the values have shape {values.shape}: give each replicate one for each of {n} points"
        )
    return values


def as_second_variable(given: ArrayLike, shape: tuple[int, ...]) -> Floats:
    values = _finite("second variable's values", given, missing=True)
    if values.shape not in (shape, shape[1:]):
        raise InputError(
            f"the second variable has shape {values.shape}: give a value for each of {shape[1]} points, "
            "with NaN where it is missing"
        )
    return np.broadcast_to(values, shape)


def rows_with_values(values: Floats, name: str) -> Indices:
    present = ~np.isnan(values)
    if (present != present[0]).any():
        raise InputError(f"the {name} are missing at other points in each replicate: take them one by one")
    if not present.any():
        raise InputError(f"the {name} are all missing: co-kriging needs some of each variable")
    return np.flatnonzero(present[0])


def as_covariates(given: ArrayLike | None, n: int, name: str = "covariates") -> Floats:
    covariates = np.empty((n, 0)) if given is None else _finite(name, given)
    if covariates.ndim not in (1, 2) or len(covariates) != n:
        raise InputError(f"the {name} have shape {covariates.shape}: give a row for each of {n} points")
    return covariates[:, None] if covariates.ndim == 1 else covariates


def check_count(name: str, value: int, least: int = 1) -> None:
    if value < least:
        raise InputError(f"{name} is {value}: it must be at least {least}")


def check_distinct(sites: Sites, numbers: Indices) -> None:
    """For a model with no nugget. A known error keeps a site apart from its repeats. `numbers` name them."""
    if not len(repeated(sites.points[rows := sites.exact])):
        return
    _, place, counts = np.unique(sites.points[rows], axis=0, return_inverse=True, return_counts=True)
    groups: dict[int, list[int]] = {}
    for row in np.flatnonzero(counts[place] > 1):
        groups.setdefault(place[row], []).append(int(numbers[rows[row]]))
    raise RepeatedLocationsError(list(groups.values()))
