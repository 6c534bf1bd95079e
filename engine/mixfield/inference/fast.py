"""The `fast` method: a maximum of the exact likelihood in about a dozen factorizations.

The exact likelihood differs from Vecchia's by a small, smooth function. A stencil of exact values gives a
quadratic for that difference, and the cheap sum of the two is maximised. That repeats until the step is no
longer than the stencil and gains what was foretold.
"""

import math

import numpy as np

from mixfield.arrays import Floats
from mixfield.inference.guide import Guide
from mixfield.inference.newton import Quadratic, climb, interpolate
from mixfield.inference.objective import Objective, Outcome, Point

TOLERANCE = 1e-3

# Lengths are in standard errors. A stencil this wide is not misled by the rounding of low precision.
_STENCIL = 0.3
_FIRST_RADIUS = 4.0
_MOST_ROUNDS = 30
_MOST_SETBACKS = 4
_RETREATS = (0.0, 0.25, 1.0, 3.0)
_ROUNDING_OF_BANDS = 0.005


def rounding_allowance(objective: Objective) -> float:
    """How far rounding may move a log-likelihood without casting doubt on a maximum."""
    if objective.factored.in_fp64:
        return 0.0
    checked = objective.factored.arithmetic.estimated_error
    return _ROUNDING_OF_BANDS if checked is None else checked


def search_fast(objective: Objective, guide: Guide, tolerance: float) -> Outcome:
    space = guide.space
    if not space.names:
        return _finish(objective, space.point(np.empty(0)), "converged", "", ())
    summit = guide.summit()
    if summit is None:
        return Outcome(
            "not_positive_definite",
            "the covariance matrix is not positive definite in FP64 at any start: "
            "add a nugget, or lower the smoothness or the range",
        )
    start = space.coordinates(objective.best[0]) if objective.best else summit.shape.centre
    # A shorter range and a rougher field give a better conditioned matrix.
    away = -np.isin(space.names, ("range", "smoothness")).astype(float)
    for retreat in _RETREATS:
        u = space.box.clip(start + retreat * away)
        if objective.loglik(space.point(u)) > -math.inf:
            return _Ascent(objective, guide, tolerance, u, summit.shape.axes()).run(retreated=retreat > 0)
    return Outcome("not_positive_definite", objective.breakdown)


def _finish(
    objective: Objective, point: Point, status: str, message: str, at_bound: tuple[str, ...]
) -> Outcome:
    evaluation = objective.evaluate(point)
    if evaluation is None:
        return Outcome("not_positive_definite", objective.breakdown)
    return Outcome(status, message, point, evaluation, at_bound)


class _Ascent:
    def __init__(self, objective: Objective, guide: Guide, tolerance: float, u: Floats, axes: Floats) -> None:
        self._objective, self._guide, self._tolerance = objective, guide, tolerance
        self._space = guide.space
        self._u, self._axes = u, axes
        self._radius = _FIRST_RADIUS
        self._setbacks = 0
        self._beside_breakdown = False
        # The bias of a difference costs about the fourth power of the stencil's width.
        narrow = min(_STENCIL, max(0.01, 10 * math.sqrt(tolerance)))
        self._stencil = narrow if objective.factored.in_fp64 else _STENCIL

    def _exact(self, u: Floats) -> float:
        value = self._objective.loglik(self._space.point(u))
        self._beside_breakdown |= value == -math.inf
        return value

    def _difference(self, u: Floats) -> float:
        return -math.inf if self._guide(u) == -math.inf else self._exact(u) - self._guide(u)

    def run(self, retreated: bool) -> Outcome:
        for _ in range(_MOST_ROUNDS):
            steps = self._stencil * self._axes
            difference = interpolate(
                self._difference, self._u, self._difference(self._u), steps, self._space.box
            )
            if difference is None:
                self._beside_breakdown = True
                break
            if (strict := self._step(difference)) is not None:
                if strict or self._at_bound():
                    return self._end("converged", "")
                return self._end(
                    "stalled",
                    "the likelihood is flat here, so the data do not determine every parameter: fix one",
                )
            if self._setbacks >= _MOST_SETBACKS:
                break
        if retreated or self._beside_breakdown:
            cause = self._objective.breakdown or "the covariance matrix is singular in FP64: add a nugget"
            return Outcome("not_positive_definite", f"the likelihood rises towards a breakdown: {cause}")
        remedy = "add a nugget, or fix a parameter" if self._objective.factored.in_fp64 else "use +W, or auto"
        return self._end("stalled", f"the likelihood is too noisy to place its maximum: {remedy}")

    def _step(self, difference: Quadratic) -> bool | None:
        """Move to the model's maximum. Once that is the exact one, returns whether it is strict."""
        value, allowance = self._exact(self._u), rounding_allowance(self._objective)
        while self._setbacks < _MOST_SETBACKS:
            trusted = self._space.box.near(self._u, self._radius * np.linalg.norm(self._axes, axis=1))
            summit = climb(
                lambda u: self._guide(u) + difference(u), self._u, trusted, self._tolerance / 100, self._axes
            )
            there, foretold = summit.shape.centre, summit.shape.value - value
            unhindered = summit.reached and np.array_equal(
                trusted.on_face(there), self._space.box.on_face(there)
            )
            length = float(np.linalg.norm(np.linalg.solve(self._axes, there - self._u)))
            same_faces = np.array_equal(self._space.box.on_face(there), self._space.box.on_face(self._u))
            if unhindered and same_faces and foretold < self._tolerance / 10:
                return summit.is_strict(self._space.box)
            gained = self._exact(there) - value
            if gained <= -allowance:
                self._radius, self._setbacks = min(self._radius, length) / 3, self._setbacks + 1
                if length > 2 * self._stencil:
                    continue
                # So short a step can fail only if the stencil was too wide for the surface, or by noise.
                self._stencil /= 3 if self._objective.factored.in_fp64 else 1
                return None
            self._u, self._axes = there, summit.shape.axes()
            as_foretold = abs(gained - foretold) <= max(self._tolerance / 2, allowance)
            if unhindered and as_foretold and length <= 1.5 * self._stencil:
                return summit.is_strict(self._space.box)
            self._setbacks += gained < max(self._tolerance / 10, allowance)
            if gained > foretold / 2:
                self._radius = max(self._radius, 2 * length)
            break
        return None

    def _at_bound(self) -> tuple[str, ...]:
        faces = self._space.box.on_face(self._u)
        return tuple(name for name, on_face in zip(self._space.names, faces, strict=True) if on_face)

    def _end(self, status: str, message: str) -> Outcome:
        return _finish(self._objective, self._space.point(self._u), status, message, self._at_bound())
