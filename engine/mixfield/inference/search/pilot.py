"""A first, rough fit of the parameters that decide which sites are near each other.

Under anisotropy, or in space and time, the best neighbours depend on the estimate. So Vecchia's likelihood
is maximised with one set of neighbours, which are then chosen again. They stay fixed for the exact search.
The iterative solver also averages noisy sites, and how many depends on the estimate too.
"""

import math
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from mixfield.arrays import Floats
from mixfield.inference.problem import Problem
from mixfield.inference.search.approximation import Approximation
from mixfield.inference.search.constraints import Constraints
from mixfield.inference.search.newton import climb
from mixfield.inference.search.objective import Point
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver.compute import ITERATIVE, Compute
from mixfield.solver.contract import Approximate
from mixfield.solver.making import make_approximate

# Neighbours that were chosen in coordinates stretched by less than this are as good as the right ones.
_SLIGHT_STRETCH = 1.3
# Each round corrects a stretch of tenfold or more, and the estimate then moves by a few percent.
_MOST_ROUNDS = 4
# In log-likelihood. That places each parameter within half a standard error.
_TOLERANCE = 0.1


class Pilot:
    """Makes the approximation for each replicate on one set of sites."""

    def __init__(self, sites: Sites, compute: Compute, solver: str) -> None:
        self._sites, self._make = sites, partial(make_approximate, sites, compute, solver)
        self._averages = solver == ITERATIVE

    @cached_property
    def isotropic(self) -> Approximate:
        """For a model whose neighbours do not depend on its parameters."""
        return self._make(None)

    def approximation(self, problem: Problem, constraints: Constraints) -> Approximation:
        approximation = self._with_neighbours(problem, constraints)
        if not (self._averages and (constraints.has_nugget or problem.model.error)):
            return approximation
        estimate = approximation.pilot or _rough_maximum(approximation, scan=False)
        return Approximation(problem, constraints, self._make(estimate.correlation), estimate)

    def _with_neighbours(self, problem: Problem, constraints: Constraints) -> Approximation:
        if not (problem.model.anisotropy or problem.model.time):
            approximation = Approximation(problem, constraints, self.isotropic)
            if not approximation.space.others:
                return approximation
            return Approximation(
                problem, constraints, self.isotropic, _rough_maximum(approximation, scan=True)
            )
        space = Approximation.space_for(problem, constraints)
        starts = space.starts({})
        typical, estimate = space.point(starts[len(starts) // 2]).correlation, None
        for _ in range(_MOST_ROUNDS):
            vecchia = self._make(typical)
            estimate = _rough_maximum(
                Approximation(problem, constraints, vecchia, estimate), scan=estimate is None
            )
            if self._stretch(typical, estimate.correlation) < _SLIGHT_STRETCH:
                break
            typical = estimate.correlation
        return Approximation(problem, constraints, vecchia, estimate)

    def _stretch(self, first: Correlation, second: Correlation) -> float:
        """How far the map from the one's coordinates to the other's is from keeping shapes."""
        axes = np.eye(self._sites.points.shape[1])
        return float(np.linalg.cond(np.linalg.solve(first.coordinates(axes), second.coordinates(axes))))


def _rough_maximum(approximation: Approximation, scan: bool) -> Point:
    """With `scan`, from the best of each parameter's declared starts, taken one parameter at a time."""
    sharp = approximation.sharpened()
    space = sharp.space
    u = max(space.starts({}), key=sharp)

    def moved(u: Floats, name: str, value: float) -> Floats:
        point = space.point(u)
        return space.coordinates(replace(point, correlation=point.correlation.changed(**{name: value})))

    for name in space.others * scan:
        u = max((u, *(moved(u, name, value) for value in space.typical(name))), key=sharp)
    if sharp(u) > -math.inf:
        u = climb(sharp, u, space.box, _TOLERANCE).shape.centre
    return space.point(u)
