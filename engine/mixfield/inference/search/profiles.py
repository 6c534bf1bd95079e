"""A wide look at Vecchia's likelihood, for other places where the exact one may have its maximum."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mixfield.arrays import Floats
from mixfield.inference.search.approximation import ALWAYS_SEARCHED, Approximation
from mixfield.inference.search.newton import Maximum, Quadratic, climb, rises_towards_nearest

# Up to these numbers of points the wider search takes a few seconds. With more, the peaks are so sharp and
# so different in height that the best of the first starts is nearly always on the highest. An estimate on a
# bound is a sign of a wrong model, under which second peaks persist longer.
_SEARCHED_AT_BOUND = 3000
# Both bounds, where a likelihood often has a maximum of its own, and values about threefold apart between.
_SMOOTHNESSES = (0.05, 0.4, 1.2, 3.5, math.inf)
# Nuggets over the variance, about tenfold apart. Close pairs of sites can make a peak at a tiny one.
_SHARES = (0.0, 0.005, 0.05, 0.5, 4.0)
# Data that are close to white noise can have a peak at which the field has a fortieth of the variance.
_FAINT_SHARE = 40.0
# A profile only chooses starts, and so needs a tenth of the accuracy of a maximum.
_TOLERANCE, _PROFILE_TOLERANCE = 1e-3, 1e-2
# Under a wrong model the approximation's error can differ by a few log-likelihood units between two places.
REACH = 4.0
# Along the range the error varies less. A ridge is followed until it has fallen this far.
_RIDGE_DEPTH = 1.0
# Steps in the log range. Peaks lie two or more apart, and a ridge has none far beyond the size of the data.
_RIDGE_STEP, _LONG_RIDGE_STEP = 1.0, 2.5
# A point of the survey can lie below the peak beside it by about this much for each observation, plus REACH.
_COARSENESS = 0.1
# Within two standard errors of a maximum, the search that found it has already accounted for the surface.
_FAR = 2.0
# Each point of a plateau costs a factorization, and this many cover it at about every other length.
_MOST_OF_PLATEAU = 40


@dataclass(frozen=True)
class Rivals:
    """Attributes:
    maxima: Local maxima of the approximation that its first search did not find, highest first.
    high_points: Other points that are far from its maximum and yet nearly as high.
    """

    maxima: list[Maximum]
    high_points: list[Floats]


def may_have_rivals(approximation: Approximation, u: Floats) -> bool:
    """Whether a maximum here calls for `find_rivals`, which takes a few hundred more values."""
    limit = _SEARCHED_AT_BOUND if approximation.space.at_bound(u) else ALWAYS_SEARCHED
    maxima = approximation.maxima()
    return (
        approximation.problem.n <= limit
        or approximation.is_doubtful(maxima[0])
        or approximation.is_weak_at(u, maxima)
    )


def find_rivals(approximation: Approximation) -> Rivals:
    """Profile the approximation in the smoothness, and maximise it from separate peaks."""
    first, box = approximation.maxima(), approximation.space.box
    lowest = first[0].shape.value - REACH - _COARSENESS * approximation.problem.n
    shares = (*_SHARES, _FAINT_SHARE) if approximation.is_faint(first[0].shape.value) else _SHARES
    survey = np.unique(approximation.sharpened().space.survey(_SMOOTHNESSES, shares), axis=0)
    profile = [u for grid in survey for u in _best_at_smoothness(approximation, grid, lowest)]
    found, seen = list(first), [maximum.shape.centre for maximum in first]
    for u in sorted(profile, key=lambda u: -approximation(u)):
        if not rises_towards_nearest(approximation, u, seen):
            maximum = climb(approximation, u, box, _TOLERANCE, known=found)
            if not any(maximum is other for other in found):
                found.append(maximum)
        seen.append(u)
    top = max((maximum.shape for maximum in found), key=lambda shape: shape.value)
    maxima = [
        maximum
        for maximum in sorted(found[len(first) :], key=lambda maximum: -maximum.shape.value)
        if maximum.reached
        and maximum.shape.value > top.value - REACH
        and (maximum.shape is top or maximum.is_strict(box))
    ]
    points = [maximum.shape.centre for maximum in found] + profile * (
        "smoothness" in approximation.space.names
    )
    points = [u for u in points if approximation(u) > top.value - REACH]
    points += _plateau(approximation, survey, top)
    return Rivals(maxima, [u for u in points if top.distance(u) > _FAR])


def _from_sharp(approximation: Approximation, u: Floats) -> Floats:
    return approximation.space.coordinates(approximation.sharpened().space.point(u))


def _best_at_smoothness(approximation: Approximation, grid: Floats, lowest: float) -> list[Floats]:
    """From the two highest peaks of a survey at one smoothness. Often one has a nugget and one has none."""
    sharp, names = approximation.sharpened(), approximation.space.names
    peaks = [u for value, u in sharp.peaks(grid[None])[:2] if value > lowest]
    if "smoothness" in names:
        peaks = [_best_holding(sharp, names.index("smoothness"), u) for u in peaks]
    return [u for u in (_from_sharp(approximation, u) for u in peaks) if approximation(u) > -math.inf]


def _best_holding(approximation: Approximation, axis: int, u: Floats) -> Floats:
    face = approximation.holding(axis, u[axis])
    best = climb(face, np.delete(u, axis), face.space.box, _PROFILE_TOLERANCE).shape
    return np.insert(best.centre, axis, u[axis])


def with_least_nugget(approximation: Approximation, top: Floats) -> list[Floats]:
    """The best point with the nugget on its lower bound, where a second peak may lie beside a tiny nugget."""
    if "nugget" not in approximation.space.names:
        return []
    axis, u = approximation.space.names.index("nugget"), top.copy()
    u[axis] = approximation.space.box.lower[axis]
    return [_best_holding(approximation, axis, u)] if approximation(u) > -math.inf else []


def along_ridge(approximation: Approximation, top: Floats) -> list[Floats]:
    """The best points at ranges ever further either side of a maximum, while they stay high."""
    space, points = approximation.space, []
    if "range" not in space.names:
        return []
    axis = space.names.index("range")
    for direction, bound in ((-1, space.box.lower[axis]), (1, space.box.upper[axis])):
        u = top
        while u[axis] != bound:
            before, value = space.point(u), approximation(u)
            step = _LONG_RIDGE_STEP if space.outreaches_data(u) else _RIDGE_STEP
            u = space.box.clip(u + direction * step * np.eye(len(u))[axis])
            # The data may fix the nugget's ratio to the semivariance, or else its share of the variance.
            same_share = replace(space.point(u).correlation, noise=before.correlation.noise)
            other = space.coordinates(replace(before, correlation=same_share))
            other[axis] = u[axis]
            if approximation(u := max(u, other, key=approximation)) == -math.inf:
                break
            if approximation(u := _best_holding(approximation, axis, u)) < approximation(top) - _RIDGE_DEPTH:
                break
            # Once the range is so short that the field is white noise, a shorter one changes nothing.
            if direction < 0 and u[axis] < 0 and math.isclose(approximation(u), value, rel_tol=1e-9):
                break
            points.append(u)
    return points


def _plateau(approximation: Approximation, survey: Floats, top: Quadratic) -> list[Floats]:
    """The highest points of the survey itself, which are high only if the data are close to white noise."""
    points = survey.reshape(-1, survey.shape[-1])
    values = np.apply_along_axis(approximation.sharpened(), -1, points)
    # Every way of writing white noise has the same value, and one of them is enough.
    distinct = np.unique(-values.round(3), return_index=True)[1][:_MOST_OF_PLATEAU]
    return [_from_sharp(approximation, points[i]) for i in distinct if values[i] > top.value - _RIDGE_DEPTH]
