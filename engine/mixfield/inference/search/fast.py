"""The `fast` method: a maximum of the exact likelihood in about a dozen factorizations.

The exact likelihood differs from Vecchia's by a small, smooth function. A stencil of exact values gives a
quadratic for that difference, and the cheap sum of the two is maximised. That repeats until the step is no
longer than the stencil and gains what that sum predicted. Each maximum of the approximation that could be the
highest gets such an ascent. Where the approximation proves poor, so does each peak of exact values along its
ridge. Last, a maximum that may have rivals is checked against a wider search.
"""

import math
from dataclasses import replace

import numpy as np

from mixfield.arrays import Floats
from mixfield.inference.search.approximation import Approximation
from mixfield.inference.search.constraints import repeats_are_copies
from mixfield.inference.search.many_peaks import highest_peak
from mixfield.inference.search.newton import Maximum, Quadratic, climb, in_units, interpolate
from mixfield.inference.search.objective import Objective, Outcome, Point
from mixfield.inference.search.profiles import (
    REACH,
    along_ridge,
    find_rivals,
    may_have_rivals,
    with_least_nugget,
)
from mixfield.inference.search.weak_maxima import PROMISING, highest_maximum, rounding_error
from mixfield.solver.compute import ITERATIVE

TOLERANCE = 1e-3

# Lengths are in standard errors. A stencil this wide is not misled by the rounding of low precision.
_STENCIL = 0.3
# The approximation's maximum is seldom further than this from the exact one.
_FIRST_RADIUS = 4.0
# A clear maximum takes one or two rounds. After this many, or this many failed steps, the surface is noise.
_MOST_ROUNDS, _MOST_SETBACKS = 30, 4
# With more coordinates than this, the cross terms are over a third of a stencil.
_MOST_CROSSED = 3
# Steps in the coordinates, from a start that breaks down towards a matrix that is better conditioned.
_RETREATS = (0.0, 0.25, 1.0, 3.0)
# A band's rounding is not checked, and is taken to be half of the error that `auto` allows itself.
_ROUNDING_OF_BANDS = 0.005
# In log-likelihood: more than an exact ascent gains over the approximation's maximum.
_WITHIN_REACH = 1.0
# The approximation is poor if its value is this far off, and its maximum this many standard errors.
_POOR_VALUE, _POOR_PLACE = 20.0, 2.0
# A step whose failure is blamed on its length, and one that is short enough to end on, in stencils.
_LONG_STEP, _LAST_STEP = 2.0, 1.5
# A failed step, or stencil, is cut to a third. A step that gains half of its prediction may double.
_SHRINK = 3.0
# A gain below a tenth of the tolerance, or of its prediction, is as good as none.
_NO_GAIN = 10
_BEYOND_TOLERANCE = "the likelihood rises to where it cannot be computed to the tolerance; "


def is_accurate(objective: Objective) -> bool:
    """Whether the likelihood is in FP64, or in a precision that `auto` has checked."""
    return objective.solver.arithmetic.in_fp64 or objective.solver.arithmetic.estimated_error is not None


def rounding_allowance(objective: Objective) -> float:
    """How far rounding may move a log-likelihood without casting doubt on a maximum."""
    if objective.solver.arithmetic.in_fp64:
        return 0.0
    checked = objective.solver.arithmetic.estimated_error
    return _ROUNDING_OF_BANDS if checked is None else checked


def search_fast(objective: Objective, approximation: Approximation, tolerance: float) -> Outcome:
    space = approximation.space
    if not space.names:
        return _finish(objective, space.point(np.empty(0)), "converged", "", ())
    if not (maxima := approximation.maxima()):
        cause = "the covariance matrix is not positive definite in FP64 at any start"
        return Outcome("not_positive_definite", f"{cause}: {approximation.remedy}")
    starts = [maximum.shape.centre for maximum in maxima]
    if objective.best:
        # The precision has been raised, and the search goes on from where it was.
        resumed = space.coordinates(objective.best[0])
        starts[int(np.argmin([s.shape.distance(resumed) for s in maxima]))] = resumed
    best = Outcome("not_positive_definite")
    for index, (maximum, start) in enumerate(zip(maxima, starts, strict=True)):
        if index and objective.loglik(space.point(start)) <= height(best) - _WITHIN_REACH:
            continue
        # Where rounding stopped the approximation's climb, it also spoilt the curvature.
        axes = maximum.shape.axes() if maximum.reached else _plain_axes(objective, len(start))
        outcome = _ascend(objective, approximation, tolerance, start, axes)
        if not index or height(outcome) > height(best) + tolerance / 2:
            best = outcome
        if best.evaluation is None or best.message.startswith(_BEYOND_TOLERANCE):
            return best
    trusted = is_accurate(objective)
    if "range" in space.names and objective.problem.model.family.has_many_peaks:
        return _among_many_peaks(objective, approximation, tolerance, best)
    if trusted and "range" in space.names:
        best = _despite_the_approximation(objective, approximation, tolerance, maxima[0].shape, best)
    rounding = 0.0
    assert best.point is not None
    if best.status != "converged" or may_have_rivals(approximation, space.coordinates(best.point)):
        best, rounding = _among_rivals(objective, approximation, tolerance, best)
    # On a single hill in unchecked low precision, a higher value is rounding.
    doubted = best.status == "converged" and (trusted or len(maxima) > 1)
    if doubted and (excess := _excess(objective, best, max(tolerance, rounding))):
        message = (
            f"this maximum is a local one: the likelihood is {excess:.2g} higher elsewhere, where the "
            f"search could place none; {approximation.remedy}"
        )
        return replace(best, status="stalled", message=message)
    return best


def _among_many_peaks(
    objective: Objective, approximation: Approximation, tolerance: float, best: Outcome
) -> Outcome:
    """The approximation has peaks of its own, and says little about which of the exact ones is highest."""
    assert best.point is not None
    space = approximation.space
    top = highest_peak(objective, approximation, tolerance, space.coordinates(best.point))
    u = top.shape.centre
    if top.shape.value < height(best) + tolerance / 2 and best.status == "converged":
        return best
    if top.reached:
        return _finish(objective, space.point(u), "converged", "", space.at_bound(u))
    return _ascend(objective, approximation, tolerance, u, _plain_axes(objective, len(u)))


def _among_rivals(
    objective: Objective, approximation: Approximation, tolerance: float, best: Outcome
) -> tuple[Outcome, float]:
    """The highest of this maximum and those that a wider search finds, and the rounding measured there."""
    # Copied rows make the likelihood infinite at nugget zero, and a wider search would only find that.
    if repeats_are_copies(objective.problem):
        return best, 0.0
    space, rivals = approximation.space, find_rivals(approximation)
    for shape in (maximum.shape for maximum in rivals.maxima):
        if objective.loglik(space.point(shape.centre)) > height(best) - _WITHIN_REACH:
            outcome = _ascend(objective, approximation, tolerance, shape.centre, shape.axes())
            if height(outcome) > height(best) + tolerance / 2:
                best = outcome
    if not is_accurate(objective):
        return best, 0.0
    assert best.point is not None
    here = space.coordinates(best.point)
    others = list(rivals.high_points)
    if weak := approximation.is_weak_at(here, [*approximation.maxima(), *rivals.maxima]):
        others += along_ridge(approximation, here)
    # Close pairs of sites whose values differ put the approximation far off, and most of all with no nugget.
    if abs(height(best) - approximation(here)) > REACH:
        others += with_least_nugget(approximation, here)
    others = [u for u in others if objective.loglik(space.point(u)) > height(best) - PROMISING]
    if best.status == "converged" and not (weak or others):
        return best, 0.0
    top = highest_maximum(objective, approximation, tolerance, here, others)
    u, higher = top.shape.centre, top.shape.value > height(best) + tolerance / 2
    noise = rounding_error(objective, approximation, u)
    if higher or best.status != "converged":
        if top.reached and noise <= max(tolerance, _ROUNDING_OF_BANDS):
            best = _finish(objective, space.point(u), "converged", "", space.at_bound(u))
        elif higher:
            best = _ascend(objective, approximation, tolerance, u, _plain_axes(objective, len(u)))
    return best, min(noise, _ROUNDING_OF_BANDS)


def _excess(objective: Objective, outcome: Outcome, tolerance: float) -> float:
    """How much higher a point was seen, if that is more than rounding."""
    excess = objective.loglik(objective.best[0]) - height(outcome) if objective.best else 0.0
    return excess if excess > 2 * max(tolerance, rounding_allowance(objective), TOLERANCE) else 0.0


def _despite_the_approximation(
    objective: Objective, approximation: Approximation, tolerance: float, top: Quadratic, best: Outcome
) -> Outcome:
    """Data that are far from the model can have a peak, at another range, that the approximation lacks."""
    assert best.point is not None
    space = approximation.space
    miss = abs(height(best) - top.value)
    settled = best.status == "converged" and not _excess(objective, best, tolerance)
    if miss < _POOR_VALUE or (settled and top.distance(space.coordinates(best.point)) < _POOR_PLACE):
        return best
    # The approximation's error is a sum of many terms, and varies by about the root of its size.
    ridge = approximation.ridge(top.centre, 3 * math.sqrt(miss))
    values = [-math.inf, *(objective.loglik(space.point(u)) for u in ridge), -math.inf]
    peaks = [(values[i + 1], u) for i, u in enumerate(ridge) if values[i + 1] >= max(values[i : i + 3])]
    axis = space.names.index("range")
    climbed = space.coordinates(best.point)[axis]
    for value, u in sorted(peaks, key=lambda peak: -peak[0]):
        known = abs(u[axis] - climbed) < 1 and value <= height(best)
        if not known and value > height(best) - math.sqrt(miss) / 2:
            outcome = _ascend(objective, approximation, tolerance, u, top.axes())
            if height(outcome) > height(best) + tolerance / 2:
                best = outcome
    return best


def _plain_axes(objective: Objective, count: int) -> Floats:
    return np.eye(count) / math.sqrt(objective.problem.n)


def height(outcome: Outcome) -> float:
    if outcome.point is None or outcome.evaluation is None:
        return -math.inf
    return float(outcome.evaluation.logliks(outcome.point.variance).mean())


def _ascend(
    objective: Objective, approximation: Approximation, tolerance: float, start: Floats, axes: Floats
) -> Outcome:
    space = approximation.space
    if not space.names:
        return _finish(objective, space.point(start), "converged", "", space.at_bound(start))
    # A shorter range and a rougher field give a better conditioned matrix.
    away = -np.isin(space.names, ("range", "smoothness")).astype(float)
    for retreat in _RETREATS:
        u = space.box.clip(start + retreat * away)
        if objective.loglik(space.point(u)) > -math.inf:
            # Axes from beside a breakdown can be so short that a stencil would see nothing but rounding.
            axes = _plain_axes(objective, len(u)) if retreat else axes
            return _Ascent(objective, approximation, tolerance, u, axes).run(retreated=retreat > 0)
        if objective.out_of_tolerance:
            return Outcome("stalled", _BEYOND_TOLERANCE + objective.breakdown)
    return Outcome("not_positive_definite", objective.breakdown)


def _finish(
    objective: Objective, point: Point, status: str, message: str, at_bound: tuple[str, ...]
) -> Outcome:
    evaluation = objective.evaluate(point)
    if evaluation is None:
        return Outcome("not_positive_definite", objective.breakdown)
    return Outcome(status, message, point, evaluation, at_bound)


class _Ascent:
    def __init__(
        self, objective: Objective, approximation: Approximation, tolerance: float, u: Floats, axes: Floats
    ) -> None:
        self._objective, self._approximation, self._tolerance = objective, approximation, tolerance
        self._space = approximation.space
        self._u, self._axes = u, axes
        self._radius = _FIRST_RADIUS
        self._setbacks = 0
        # The difference curves little, so leaving out its cross terms slows a search less than they cost.
        self._crossed = len(u) <= _MOST_CROSSED or not self._space.others
        self._beside_breakdown = False
        # The bias of a difference costs about the fourth power of the stencil's width.
        narrow = min(_STENCIL, max(0.01, 10 * math.sqrt(tolerance)))
        self._stencil = narrow if objective.solver.arithmetic.in_fp64 else _STENCIL

    def _exact(self, u: Floats) -> float:
        value = self._objective.loglik(self._space.point(u))
        self._beside_breakdown |= value == -math.inf
        return value

    def _difference(self, u: Floats) -> float:
        return -math.inf if self._approximation(u) == -math.inf else self._exact(u) - self._approximation(u)

    def run(self, retreated: bool) -> Outcome:
        for _ in range(_MOST_ROUNDS):
            steps = self._stencil * self._axes
            difference = interpolate(
                self._difference, self._u, self._difference(self._u), steps, self._space.box, self._crossed
            )
            if difference is None:
                self._beside_breakdown = True
                break
            if (maximum := self._step(difference)) is not None:
                flat = maximum.flat_direction(self._space.box)
                return self._end("converged", "") if flat is None else self._along_ridge(flat)
            if self._setbacks >= _MOST_SETBACKS:
                break
        in_fp64 = self._objective.solver.arithmetic.in_fp64
        if self._beside_breakdown and self._objective.out_of_tolerance:
            return self._end("stalled", _BEYOND_TOLERANCE + self._objective.breakdown)
        if self._beside_breakdown and self._objective.undefined:
            return self._end(
                "stalled", f"the likelihood rises to where it has no value: {self._objective.breakdown}"
            )
        if retreated or self._beside_breakdown:
            singular = f"the covariance matrix is singular in FP64: {self._approximation.remedy}"
            cause = singular if in_fp64 else self._objective.breakdown or singular
            return Outcome("not_positive_definite", f"the likelihood rises towards a breakdown: {cause}")
        remedy = self._approximation.remedy if in_fp64 else "use +W, or auto"
        if self._objective.solver.arithmetic.solver == ITERATIVE:
            remedy = f"lower --tolerance, {self._approximation.remedy}"
        return self._end("stalled", f"the likelihood is too noisy to place its maximum: {remedy}")

    def _step(self, difference: Quadratic) -> Maximum | None:
        """Move to the model's maximum, and return that once it is the exact one."""
        value, allowance = self._exact(self._u), rounding_allowance(self._objective)
        while self._setbacks < _MOST_SETBACKS:
            trusted = self._space.box.near(self._u, self._radius * np.linalg.norm(self._axes, axis=1))
            maximum = climb(
                lambda u: self._approximation(u) + difference(u),
                self._u,
                trusted,
                self._tolerance / 100,
                self._axes,
            )
            there, predicted = maximum.shape.centre, maximum.shape.value - value
            unhindered = maximum.reached and np.array_equal(
                trusted.on_face(there), self._space.box.on_face(there)
            )
            length = float(np.linalg.norm(in_units(self._axes, there - self._u)))
            same_faces = np.array_equal(self._space.box.on_face(there), self._space.box.on_face(self._u))
            if unhindered and same_faces and predicted < self._tolerance / _NO_GAIN:
                return maximum
            gained = self._exact(there) - value
            if length > _FIRST_RADIUS and -allowance < gained < predicted / _NO_GAIN:
                # So long and poor a step may have crossed the maximum, into noise that hides the way back.
                self._radius = min(self._radius, length) / _SHRINK
                continue
            if gained <= -allowance:
                self._radius = max(min(self._radius, length), self._stencil) / _SHRINK
                self._setbacks += 1
                if length > _LONG_STEP * self._stencil:
                    continue
                # So short a step can fail only if the stencil was too wide for the surface, or by noise.
                self._stencil /= _SHRINK if self._objective.solver.arithmetic.in_fp64 else 1
                return None
            self._u, self._axes = there, maximum.shape.axes()
            as_predicted = abs(gained - predicted) <= max(self._tolerance / 2, allowance)
            if unhindered and as_predicted and length <= _LAST_STEP * self._stencil:
                return maximum
            self._setbacks += gained < max(self._tolerance / _NO_GAIN, allowance)
            if gained > predicted / 2:
                self._radius = max(self._radius, 2 * length)
            break
        return None

    def _along_ridge(self, flat: Floats) -> Outcome:
        """A likelihood that only levels off has its maximum on a bound; one that falls both ways, here."""
        box, value = self._space.box, self._exact(self._u)
        least = value - max(self._tolerance / 2, rounding_allowance(self._objective))
        moving, falls = np.flatnonzero(np.abs(flat) > 0.3 * np.abs(flat).max()), True
        for direction in (flat, -flat):
            faces = np.where(direction > 0, box.upper, box.lower)
            reaches = (faces - self._u)[moving] / direction[moving]
            axis = int(moving[reaches.argmin()])
            face = self._approximation.holding(axis, faces[axis])
            ends = (self._u, box.clip(self._u + reaches.min() * direction))
            start = max((np.delete(end, axis) for end in ends), key=face)
            if face(start) == -math.inf:
                falls = False
                continue
            top = climb(face, start, face.space.box, TOLERANCE).shape
            if top.value > self._approximation(self._u) - _WITHIN_REACH:
                outcome = _ascend(self._objective, face, self._tolerance, top.centre, top.axes())
                if outcome.status == "converged" and height(outcome) >= least:
                    return outcome
                falls &= outcome.status == "converged"
        if falls or self._space.at_bound(self._u):
            return self._end("converged", "")
        name = self._space.names[np.abs(flat).argmax()]
        return self._end(
            "stalled", f"the likelihood is flat here, so the data do not determine the {name}: fix it"
        )

    def _end(self, status: str, message: str) -> Outcome:
        point, at_bound = self._space.point(self._u), self._space.at_bound(self._u)
        return _finish(self._objective, point, status, message, at_bound)
