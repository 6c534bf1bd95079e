"""A wide look at Vecchia's likelihood, for other places where the exact one may have its maximum."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mixfield.arrays import Floats
from mixfield.inference.search.approximation import Guide
from mixfield.inference.search.newton import Quadratic, Summit, climb, rises_towards_nearest

# Up to these numbers of points the wider search takes a few seconds. With more, the peaks are so sharp and
# so different in height that the best of the first starts is nearly always on the highest. An estimate on a
# bound is a sign of a wrong model, under which second peaks persist longer.
ALWAYS_SEARCHED, _SEARCHED_AT_BOUND = 1000, 3000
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

    maxima: list[Summit]
    high_points: list[Floats]


def may_have_rivals(guide: Guide, u: Floats) -> bool:
    """Whether a maximum here calls for `find_rivals`, which takes a few hundred more values."""
    limit = _SEARCHED_AT_BOUND if guide.space.at_bound(u) else ALWAYS_SEARCHED
    summits = guide.summits()
    return guide.problem.n <= limit or guide.is_doubtful(summits[0]) or guide.is_weak_at(u, summits)


def find_rivals(guide: Guide) -> Rivals:
    """Profile the approximation in the smoothness, and maximise it from separate peaks."""
    first, box = guide.summits(), guide.space.box
    lowest = first[0].shape.value - REACH - _COARSENESS * guide.problem.n
    shares = (*_SHARES, _FAINT_SHARE) if guide.is_faint(first[0].shape.value) else _SHARES
    survey = np.unique(guide.sharpened().space.survey(_SMOOTHNESSES, shares), axis=0)
    profile = [u for grid in survey for u in _best_at_smoothness(guide, grid, lowest)]
    found, seen = list(first), [summit.shape.centre for summit in first]
    for u in sorted(profile, key=lambda u: -guide(u)):
        if not rises_towards_nearest(guide, u, seen):
            summit = climb(guide, u, box, _TOLERANCE, known=found)
            if not any(summit is other for other in found):
                found.append(summit)
        seen.append(u)
    top = max((summit.shape for summit in found), key=lambda shape: shape.value)
    maxima = [
        summit
        for summit in sorted(found[len(first) :], key=lambda summit: -summit.shape.value)
        if summit.reached
        and summit.shape.value > top.value - REACH
        and (summit.shape is top or summit.is_strict(box))
    ]
    points = [summit.shape.centre for summit in found] + profile * ("smoothness" in guide.space.names)
    points = [u for u in points if guide(u) > top.value - REACH]
    points += _plateau(guide, survey, top)
    return Rivals(maxima, [u for u in points if top.distance(u) > _FAR])


def _from_sharp(guide: Guide, u: Floats) -> Floats:
    return guide.space.coordinates(guide.sharpened().space.point(u))


def _best_at_smoothness(guide: Guide, grid: Floats, lowest: float) -> list[Floats]:
    """From the two highest peaks of a survey at one smoothness. Often one has a nugget and one has none."""
    sharp, names = guide.sharpened(), guide.space.names
    peaks = [u for value, u in sharp.peaks(grid[None])[:2] if value > lowest]
    if "smoothness" in names:
        peaks = [_best_holding(sharp, names.index("smoothness"), u) for u in peaks]
    return [u for u in (_from_sharp(guide, u) for u in peaks) if guide(u) > -math.inf]


def _best_holding(guide: Guide, axis: int, u: Floats) -> Floats:
    face = guide.holding(axis, u[axis])
    best = climb(face, np.delete(u, axis), face.space.box, _PROFILE_TOLERANCE).shape
    return np.insert(best.centre, axis, u[axis])


def with_least_nugget(guide: Guide, top: Floats) -> list[Floats]:
    """The best point with the nugget on its lower bound, where a second peak may lie beside a tiny nugget."""
    if "nugget" not in guide.space.names:
        return []
    axis, u = guide.space.names.index("nugget"), top.copy()
    u[axis] = guide.space.box.lower[axis]
    return [_best_holding(guide, axis, u)] if guide(u) > -math.inf else []


def along_ridge(guide: Guide, top: Floats) -> list[Floats]:
    """The best points at ranges ever further either side of a maximum, while they stay high."""
    space, points = guide.space, []
    if "range" not in space.names:
        return []
    axis = space.names.index("range")
    for direction, bound in ((-1, space.box.lower[axis]), (1, space.box.upper[axis])):
        u = top
        while u[axis] != bound:
            before, value = space.point(u), guide(u)
            step = _LONG_RIDGE_STEP if space.outreaches_data(u) else _RIDGE_STEP
            u = space.box.clip(u + direction * step * np.eye(len(u))[axis])
            # The data may fix the nugget's ratio to the semivariance, or else its share of the variance.
            same_share = replace(space.point(u).correlation, noise=before.correlation.noise)
            other = space.coordinates(replace(before, correlation=same_share))
            other[axis] = u[axis]
            if guide(u := max(u, other, key=guide)) == -math.inf:
                break
            if guide(u := _best_holding(guide, axis, u)) < guide(top) - _RIDGE_DEPTH:
                break
            # Once the range is so short that the field is white noise, a shorter one changes nothing.
            if direction < 0 and u[axis] < 0 and math.isclose(guide(u), value, rel_tol=1e-9):
                break
            points.append(u)
    return points


def _plateau(guide: Guide, survey: Floats, top: Quadratic) -> list[Floats]:
    """The highest points of the survey itself, which are high only if the data are close to white noise."""
    points = survey.reshape(-1, survey.shape[-1])
    values = np.apply_along_axis(guide.sharpened(), -1, points)
    # Every way of writing white noise has the same value, and one of them is enough.
    distinct = np.unique(-values.round(3), return_index=True)[1][:_MOST_OF_PLATEAU]
    return [_from_sharp(guide, points[i]) for i in distinct if values[i] > top.value - _RIDGE_DEPTH]
