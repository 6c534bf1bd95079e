"""The empirical variogram of residuals from a trend: by distance, direction and lag in time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from mixfield.arrays import Floats, Indices
from mixfield.devices.blas import serial_blas
from mixfield.errors import InputError
from mixfield.inference.checks import check_count
from mixfield.inference.problem import Problem, problem_of_one
from mixfield.inference.settings import Compute, Model, Theta
from mixfield.inference.tabular import Tabular
from mixfield.inference.universal import NormalField
from mixfield.model.distance import EARTH_RADIUS, chords_to_arcs
from mixfield.model.sites import Sites

MOST_PAIRS = 10_000_000
_COUNTED_FROM, _PAIRS_AT_ONCE = 20_000, 200_000
_MOST_BINS = 100_000
_USUAL_LAGS, _STEPS_IN_DURATION = 4, 20


@dataclass(frozen=True, kw_only=True, eq=False)
class Variogram(Tabular):
    """A number for each bin that has a pair in it.

    Attributes:
        distance: The mean over the bin's pairs.
        semivariance: Half of their mean squared difference.
        direction, lag: The bin's, if any were asked for. A direction is in degrees clockwise from +y.
        fitted: The model's semivariance, averaged over the same pairs, if parameters were given.
        share: Of all the pairs, those that were used. It is below 1 if they are a random sample.
    """

    distance: Floats
    semivariance: Floats
    pairs: Indices
    direction: Floats | None
    lag: Floats | None
    fitted: Floats | None
    share: float

    _row = "bin"

    def _columns(self) -> Mapping[str, Any]:
        names = "direction", "lag", "distance", "semivariance", "pairs", "fitted"
        return {name: column for name in names if (column := getattr(self, name)) is not None}


@dataclass(frozen=True, kw_only=True)
class Binning:
    cutoff: float | None = None
    bins: int = 15
    directions: Sequence[float] = ()
    lags: Sequence[float] | None = None
    pairs: int = MOST_PAIRS
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in (("bins", 1), ("pairs", 1), ("seed", 0)):
            check_count(name, getattr(self, name), least)
        if self.bins > _MOST_BINS:
            raise InputError(f"bins is {self.bins}, and the most is {_MOST_BINS:,}: ask for fewer")
        if self.cutoff is not None and not 0 < self.cutoff < math.inf:
            raise InputError(f"the cutoff is {self.cutoff:g}: give a distance above zero")
        if not np.isfinite(self.directions).all() or len(set(np.mod(self.directions, 180))) < len(
            self.directions
        ):
            raise InputError("the directions must differ, and 180 degrees is the same as 0: give each once")
        lags = () if self.lags is None else self.lags
        if not all(0 <= lag < math.inf for lag in lags) or len(set(lags)) < len(lags):
            raise InputError("the lags in time must differ, and be zero or more: give some such as 0,1,2")


def variogram(
    locations: ArrayLike,
    values: ArrayLike | str | None = None,
    theta: Theta | None = None,
    *,
    model: Model = Model(),
    covariates: ArrayLike | None = None,
    time: ArrayLike | None = None,
    cutoff: float | None = None,
    bins: int = Binning.bins,
    directions: Sequence[float] = (),
    lags: Sequence[float] | None = None,
    pairs: int = MOST_PAIRS,
    seed: int = 0,
) -> Variogram:
    """Matheron's estimate, from the residuals of the model's trend by ordinary least squares.

    Args:
        theta: Adds the model's semivariance at these parameters.
        cutoff: The longest distance. By default a third of the diagonal of the data's bounding box.
        bins: How many of equal width, up to the cutoff. Each includes its upper end.
        directions: In degrees clockwise from +y. A pair counts for any within 90 degrees over their number.
        lags: In time. A pair counts for the nearest, if that is within half of the least step between them.
        pairs: With more than about this many within the cutoff, a random sample of them is used.

    >>> import mixfield as mf
    >>> found = mf.variogram([0, 1, 2, 3], [0.0, 2.0, 0.0, 2.0], cutoff=2, bins=2)
    >>> found.semivariance.round(3).tolist(), found.pairs.tolist()
    ([2.0, 0.0], [3, 2])
    """
    problem = problem_of_one(locations, values, model, covariates, time, None, None)
    binning = Binning(cutoff=cutoff, bins=bins, directions=directions, lags=lags, pairs=pairs, seed=seed)
    return variogram_of(problem, theta, binning)


@serial_blas()
def variogram_of(
    problem: Problem, theta: Theta | None, binning: Binning, compute: Compute = Compute()
) -> Variogram:
    """Of the first variable, and under a transform on the normal scale."""
    if theta is None and problem.model.transform:
        raise InputError("the variogram of transformed values needs the transform's parameters: give a fit")
    normal = None if theta is None else NormalField.of(problem, theta, compute)
    basis, values = (normal.basis, normal.values) if normal else (problem.trend.basis, problem.values[0])
    first = np.flatnonzero(~problem.sites.second)
    sites, residuals = problem.sites.take(first), (values - basis @ (values @ basis))[first]
    cutoff = binning.cutoff or float(np.linalg.norm(np.ptp(sites.places, axis=0))) / 3
    if not cutoff:
        raise InputError("the data have one location only: a variogram needs points at several places")
    if len(binning.directions) and problem.locations.shape[1] != 2:
        raise InputError("directions are defined in a plane or on the sphere: leave them out")
    lags, half_step = _lags(sites, binning.lags)
    edges = cutoff * np.arange(1, binning.bins + 1) / binning.bins
    sums = np.zeros((4, len(binning.directions) or 1, len(lags) * binning.bins))
    if normal:
        coordinates, noises = normal.correlation.coordinates(sites.points), normal.correlation.nuggets(sites)
    groups = _groups(sites.places, cutoff, binning)
    for a, b in _pairs(sites.places, groups, cutoff):
        squares = np.square(sites.places[a] - sites.places[b]).sum(axis=1)
        if sites.distance == "great-circle":
            chords_to_arcs(squares)
        distances = np.sqrt(squares)
        apart = np.abs(sites.times[a] - sites.times[b]) if sites.timed else np.zeros(len(a))
        lag, bin_ = np.searchsorted((lags[1:] + lags[:-1]) / 2, apart), np.searchsorted(edges, distances)
        kept = (bin_ < binning.bins) & (np.abs(apart - lags[lag]) <= half_step)
        if not kept.any():
            continue
        a, b, distances, cell = a[kept], b[kept], distances[kept], (lag * binning.bins + bin_)[kept]
        numbers = [np.ones(len(a)), distances, (residuals[a] - residuals[b]) ** 2 / 2]
        if normal:
            between = normal.correlation.separations(coordinates[a, None], coordinates[b, None])
            shared = normal.correlation.over(between).ravel()
            numbers.append(normal.variance * (1 - shared + (noises[a] + noises[b]) / 2))
        for direction, within in enumerate(_sectors(sites, a, b, binning.directions)):
            for total, each in zip(sums[:, direction], numbers, strict=False):
                total += np.bincount(cell[within], each[within], len(total))
    if not (full := sums[0] > 0).any():
        raise InputError(f"no pair of points is within {cutoff:g}, at these lags: give a longer cutoff")
    (counts, *totals), (direction_of, cell_of) = sums[:, full], np.nonzero(full)
    return Variogram(
        distance=totals[0] / counts,
        semivariance=totals[1] / counts,
        pairs=counts.astype(np.intp),
        direction=np.asarray(binning.directions, float)[direction_of] if len(binning.directions) else None,
        lag=lags[cell_of // binning.bins] if sites.timed else None,
        fitted=totals[2] / counts if normal else None,
        share=1 / len(groups),
    )


def _lags(sites: Sites, given: Sequence[float] | None) -> tuple[Floats, float]:
    """The lags, and how far from one a pair may be. The usual step is a multiple of the data's own."""
    if not sites.timed:
        if given is not None:
            raise InputError("lags in time need each value's time: give it, or leave them out")
        return np.zeros(1), 0.0
    gaps = np.diff(np.unique(sites.times))
    least = float(np.median(gaps)) if len(gaps) else 1.0
    step = float(f"{np.ptp(sites.times) / _STEPS_IN_DURATION:.1g}")
    step = least * max(1, round(step / least)) if step < 10 * least else step
    lags = (
        np.sort(np.asarray(given, float))
        if given is not None and len(given)
        else step * np.arange(_USUAL_LAGS)
    )
    return lags.astype(np.float64), float(np.diff(lags).min() if len(lags) > 1 else step) / 2


def _groups(places: Floats, cutoff: float, binning: Binning) -> list[Indices]:
    """Pairs are taken within groups that are drawn at random, so each has the same chance of being used."""
    order = np.random.default_rng(binning.seed).permutation(n := len(places))
    tree = KDTree(places[order[:_COUNTED_FROM]])
    within = (tree.count_neighbors(tree, cutoff) - tree.n) / 2 * (n / tree.n) ** 2
    return np.array_split(order, int(np.clip(np.ceil(within / binning.pairs), 1, max(1, n // 2))))


def _pairs(places: Floats, groups: list[Indices], cutoff: float) -> Iterator[Indices]:
    for rows in groups:
        found = KDTree(places[rows]).query_pairs(cutoff * (1 + 1e-9), output_type="ndarray")
        for start in range(0, len(found), _PAIRS_AT_ONCE):
            yield rows[found[start : start + _PAIRS_AT_ONCE].T]


def _sectors(sites: Sites, a: Indices, b: Indices, directions: Sequence[float]) -> list[Any]:
    """For each direction, which pairs lie in it. On the sphere a pair's bearing is that at its middle."""
    if not len(directions):
        return [slice(None)]
    steps = sites.places[a] - sites.places[b]
    east, north = steps[:, 0], steps[:, 1]
    if sites.distance != "euclidean":
        middle = (sites.places[a] + sites.places[b]) / EARTH_RADIUS
        east = (steps[:, 1] * middle[:, 0] - steps[:, 0] * middle[:, 1]) / np.linalg.norm(middle, axis=1)
        north = steps[:, 2]
    bearings, together = np.degrees(np.arctan2(east, north)), ~steps.any(axis=1)
    reach = 90 / max(len(directions), 2) + 1e-9
    return [together | (np.abs((bearings - each + 90) % 180 - 90) <= reach) for each in directions]
