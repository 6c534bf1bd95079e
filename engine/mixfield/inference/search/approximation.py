"""The Vecchia likelihood, which shows a search where the exact maximum is and what shape it has."""

import copy
import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mixfield.arrays import Floats
from mixfield.errors import NumericalError
from mixfield.inference.problem import Problem
from mixfield.inference.search.constraints import Constraints, repeats_are_copies
from mixfield.inference.search.newton import STENCIL, Maximum, Quadratic, climb, interpolate
from mixfield.inference.search.objective import Point
from mixfield.inference.search.space import Space
from mixfield.solver.contract import Approximate

# This softness resolves a nugget, or a distance from the largest smoothness, of a thousandth.
_SHARP = 1e-3
# The exact search corrects the rest, so it need be no finer than that search is by default.
_TOLERANCE = 1e-3
# With so few points, second peaks are common and a survey costs little.
_ALWAYS_SURVEYED = 250
# Two peaks at each of the three smoothnesses that are surveyed.
_MOST_CLIMBS = 6
# In log-likelihood: how far below the best maximum a start may lie and be climbed, or a maximum and be kept.
_PROMISING = 4.0
# A maximum this little above white noise may have rivals.
_FAINT = 15.0
# Steps in the log range: up to a thousand times shorter or longer.
_ALONG_RIDGE = (1, 2, 3, 4, 5, 7)
# The first survey: a rough, a middling and the smoothest field, and nuggets from none to most of the sill.
_SMOOTHNESSES, _SHARES = (0.4, 1.2, math.inf), (0.0, 0.05, 0.5, 4.0)
# Enough values that a second survey finds those of the first, and of the climbs between them.
_REMEMBERED = 4096

ALWAYS_SEARCHED = 1000
"""Up to this many points, every fit looks for other peaks."""


class Approximation:
    """Attributes:
    problem: The data and the model.
    space: The coordinates for the exact search.
    pilot: A first estimate, if one was needed.
    """

    def __init__(
        self, problem: Problem, constraints: Constraints, vecchia: Approximate, pilot: Point | None = None
    ) -> None:
        self.problem, self.vecchia, self.pilot = problem, vecchia, pilot
        self._constraints = constraints
        self._maxima: list[Maximum] | None = None
        self._sharp = Space(problem, constraints, _SHARP, pilot)
        self.space = self.space_for(problem, constraints, pilot)
        self._at = lru_cache(maxsize=_REMEMBERED)(self._compute)

    @staticmethod
    def space_for(problem: Problem, constraints: Constraints, pilot: Point | None = None) -> Space:
        # About three standard errors of the smoothness, or of the nugget's ratio.
        return Space(problem, constraints, 10 / math.sqrt(problem.n), pilot)

    def _compute(self, point: Point) -> float:
        try:
            evaluation = self.problem.approximate(self.vecchia, point.correlation, point.variance)
        except NumericalError:
            return -math.inf
        return float(evaluation.logliks(point.variance).mean())

    def __call__(self, u: Floats) -> float:
        """The mean over replicates, at these coordinates."""
        return self._at(self.space.point(u))

    @property
    def remedy(self) -> str:
        return self._constraints.remedy_for_singularity(self.problem)

    def holding(self, axis: int, coordinate: float) -> "Approximation":
        """The same likelihood, to be evaluated on a face of the space."""
        face = copy.copy(self)
        face.space = self.space.holding(axis, coordinate)
        return face

    def replicate(self, index: int) -> "Approximation":
        return Approximation(self.problem.replicate(index), self._constraints, self.vecchia, self.pilot)

    def sharpened(self) -> "Approximation":
        """The same likelihood, in coordinates that resolve a tiny nugget and a nearly largest smoothness."""
        sharp = copy.copy(self)
        sharp.space = self._sharp
        return sharp

    def maxima(self) -> list[Maximum]:
        """The maxima that might be the exact likelihood's highest, best first. Empty if it has no value.

        Plentiful data with a clear peak get one climb. Others get a survey, and climbs from its peaks.
        """
        if self._maxima is None:
            self._maxima = self._search()
        return self._maxima

    def ridge(self, top: Floats, depth: float) -> list[Floats]:
        """The best points for a series of ranges either side of a maximum, down to `depth` below it."""
        axis, box = self.space.names.index("range"), self.space.box
        sides: list[list[Floats]] = [[], []]
        for side, direction in zip(sides, (-1, 1), strict=True):
            u = top
            for offset in _ALONG_RIDGE:
                if not box.lower[axis] <= (coordinate := top[axis] + direction * offset) <= box.upper[axis]:
                    break
                face, start = self.holding(axis, coordinate), np.delete(u, axis)
                if face(start) == -math.inf:
                    break
                best = climb(face, start, face.space.box, 100 * _TOLERANCE).shape
                if best.value < self(top) - depth:
                    break
                side.append(u := np.insert(best.centre, axis, coordinate))
        return [*reversed(sides[0]), top, *sides[1]]

    def _in_sharp(self, u: Floats) -> float:
        return self._at(self._sharp.point(u))

    def _search(self) -> list[Maximum]:
        sharp, box = self._sharp, self.space.box
        rough: list[Maximum] = []
        found: list[Maximum] = []

        def climb_from(start: Floats) -> None:
            if self._in_sharp(start) == -math.inf:
                return
            top = climb(self._in_sharp, start, sharp.box, 10 * _TOLERANCE, known=rough)
            if any(top is other for other in rough):
                return
            rough.append(top)
            # Beside a singular matrix, even the rounding of a change of coordinates can lose the value.
            way_back = (top.shape.centre + share * (start - top.shape.centre) for share in (0, 0.01, 0.1, 1))
            for u in (self.space.coordinates(sharp.point(each)) for each in way_back):
                if self(u) > -math.inf:
                    break
            else:
                return
            maximum = climb(self, u, box, _TOLERANCE, known=found)
            if not any(maximum is other for other in found):
                found.append(maximum)

        climb_from(max(sharp.starts({}), key=self._in_sharp))
        if not found or self.problem.n <= _ALWAYS_SURVEYED or self.is_doubtful(found[0]):
            for value, start in self._peaks()[:_MOST_CLIMBS]:
                if all(value > maximum.shape.value - _PROMISING for maximum in found if maximum.reached):
                    climb_from(start)
        # Last, so that the caller's start can only add to what is found without it.
        if given := self._constraints.start:
            climb_from(max(sharp.starts(given), key=self._in_sharp))
        if not all(maximum.reached for maximum in found) and repeats_are_copies(self.problem):
            # The spike at nugget zero says nothing about the field.
            found = [maximum for maximum in found if maximum.reached] or found
        found.sort(key=lambda maximum: -maximum.shape.value)
        # A plateau has any number of maxima, and its highest stands for them all.
        plateau = next((maximum for maximum in found if maximum.reached and not maximum.is_strict(box)), None)
        level = max((maximum.shape.value for maximum in found if maximum.reached), default=-math.inf)
        return [
            maximum
            for maximum in found
            if maximum.shape.value > level - _PROMISING
            and (maximum is plateau or maximum is found[0] or self._is_peak(maximum))
        ]

    def is_weak_at(self, u: Floats, known: Sequence[Maximum]) -> bool:
        """Whether the data would determine a maximum here poorly. The `known` maxima may spare the work."""
        # At such ranges rounding can pass for curvature.
        if ("range" in self.space.names and self.space.outreaches_data(u)) or self(u) == -math.inf:
            return True
        shape: Quadratic | None = min((maximum.shape for maximum in known), key=lambda s: s.distance(u))
        if shape and shape.distance(u) > 1:
            shape = interpolate(self, u, self(u), STENCIL * shape.axes(), self.space.box)
        return shape is None or self.is_weak(shape)

    def is_weak(self, shape: Quadratic) -> bool:
        """A small nugget is always uncertain by a large factor. With many points, that alone is no ridge."""
        names = self.space.names
        ignoring = names.index("nugget") if "nugget" in names and self.problem.n > ALWAYS_SEARCHED else None
        return shape.is_weak(self.space.box, ignoring)

    def is_faint(self, value: float) -> bool:
        """Whether this log-likelihood is little above that of white noise."""
        return value < self.problem.marginal.white_noise + _FAINT

    def _is_peak(self, maximum: Maximum) -> bool:
        return maximum.reached and maximum.is_strict(self.space.box)

    def is_doubtful(self, maximum: Maximum) -> bool:
        """Whether a maximum is flat, on a bound of the range, or close to white noise."""
        return (
            not self._is_peak(maximum)
            or "range" in self.space.at_bound(maximum.shape.centre)
            or self.is_faint(maximum.shape.value)
        )

    def _peaks(self) -> list[tuple[float, Floats]]:
        return self.sharpened().peaks(self._sharp.survey(_SMOOTHNESSES, _SHARES))

    def peaks(self, grid: Floats) -> list[tuple[float, Floats]]:
        """The points of a survey that no neighbour of the same smoothness beats, highest first."""
        values = np.apply_along_axis(self, -1, grid)
        around = np.pad(values, ((0, 0), (1, 1), (1, 1)), constant_values=-math.inf)
        sides = (around[:, :-2, 1:-1], around[:, 2:, 1:-1], around[:, 1:-1, :-2], around[:, 1:-1, 2:])
        peak = values >= np.max(sides, axis=0)
        # Points of a plateau tie, and would use up the climbs.
        _, firsts = np.unique(-values[peak].round(4), return_index=True)
        return list(zip(values[peak][firsts].tolist(), grid[peak][firsts], strict=True))
