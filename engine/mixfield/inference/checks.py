"""Callers' arrays become checked FP64 arrays."""

import numpy as np
from numpy.typing import ArrayLike

from mixfield.arrays import Floats
from mixfield.errors import InputError, RepeatedLocationsError


def _finite(name: str, given: ArrayLike) -> Floats:
    if np.ma.is_masked(given):
        raise InputError(f"the {name} have masked entries: leave those points out")
    try:
        if np.iscomplexobj(given):
            raise TypeError("they are complex")
        array = np.array(given, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the {name} are not an array of real numbers: {error}") from error
    if len(bad := np.argwhere(~np.isfinite(array))):
        raise InputError(
            f"the {name} hold {len(bad)} numbers that are not finite, the first at index "
            f"{', '.join(map(str, bad[0]))}: leave those points out"
        )
    return array


def as_locations(given: ArrayLike, name: str = "locations") -> Floats:
    locations = _finite(name, given)
    if locations.ndim != 2 or locations.shape[1] not in (2, 3) or not len(locations):
        raise InputError(f"the {name} have shape {locations.shape}: give a row of 2 or 3 coordinates a point")
    return locations


def as_field(given: ArrayLike) -> Floats:
    """One field, as a single replicate."""
    values = _finite("values", given)
    if values.ndim != 1:
        raise InputError(
            f"the values have shape {values.shape}: give one value a point, "
            "or use loglik_replicates or fit_replicates"
        )
    return values[None]


def as_replicates(given: ArrayLike, n: int) -> Floats:
    values = _finite("values", given)
    if values.ndim != 2 or values.shape[1] != n or not len(values):
        raise InputError(
            f"the values have shape {values.shape}: give each replicate one for each of {n} points"
        )
    return values


def as_covariates(given: ArrayLike | None, n: int, name: str = "covariates") -> Floats:
    covariates = np.empty((n, 0)) if given is None else _finite(name, given)
    if covariates.ndim not in (1, 2) or len(covariates) != n:
        raise InputError(f"the {name} have shape {covariates.shape}: give a row for each of {n} points")
    return covariates[:, None] if covariates.ndim == 1 else covariates


def check_count(name: str, value: int, least: int = 1) -> None:
    if value < least:
        raise InputError(f"{name} is {value}: it must be at least {least}")


def check_distinct(points: Floats) -> None:
    _, place, counts = np.unique(points, axis=0, return_inverse=True, return_counts=True)
    groups: dict[int, list[int]] = {}
    for row in np.flatnonzero(counts[place] > 1):
        groups.setdefault(place[row], []).append(int(row))
    if groups:
        raise RepeatedLocationsError(list(groups.values()))
