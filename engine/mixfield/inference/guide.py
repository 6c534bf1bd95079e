"""The Vecchia likelihood, which shows a search where the exact maximum is and what shape it has."""

import math
from functools import lru_cache

import numpy as np

from mixfield.arrays import Floats
from mixfield.covariance.vecchia import Vecchia
from mixfield.inference.constraints import Constraints
from mixfield.inference.newton import Box, Summit, climb
from mixfield.inference.objective import Point
from mixfield.inference.problem import Problem
from mixfield.inference.space import Space

_SHARP = 1e-3
_TOLERANCE = 1e-3


class Guide:
    """Attributes:
    space: The coordinates for the exact search.
    """

    def __init__(self, problem: Problem, constraints: Constraints, vecchia: Vecchia) -> None:
        self._problem = problem
        self._vecchia = vecchia
        self._sharp = Space(problem, constraints, vecchia, _SHARP)
        # About three standard errors of the smoothness, or of the nugget's ratio.
        self.space = Space(problem, constraints, vecchia, 10 / math.sqrt(problem.n))
        self._at = lru_cache(maxsize=64)(self._compute)

    def _compute(self, point: Point) -> float:
        solved = self._vecchia.half_solve(point.correlation, self._problem.columns)
        if solved is None or not math.isfinite(solved[0]):
            return -math.inf
        return float(self._problem.summarise(*solved)[0].logliks(point.variance).mean())

    def __call__(self, u: Floats) -> float:
        """The mean over replicates, at these coordinates."""
        return self._at(self.space.point(u))

    def summit(self) -> Summit | None:
        """None if the likelihood is defined at no start."""
        sharp = self._sharp

        def loglik(u: Floats) -> float:
            return self._at(sharp.point(u))

        start = max(sharp.starts(), key=loglik)
        if loglik(start) == -math.inf:
            return None
        u = self.space.coordinates(sharp.point(climb(loglik, start, sharp.box, 10 * _TOLERANCE).shape.centre))
        if self(u) == -math.inf:
            return None
        summit = climb(self, u, self.space.box, _TOLERANCE)
        return summit if summit.is_strict(self.space.box) else self._off_plateau(summit, self.space.box)

    def _off_plateau(self, summit: Summit, box: Box) -> Summit:
        """A likelihood that only levels off has its maximum on a bound."""
        for axis in range(len(box.lower)):
            for face in (box.lower, box.upper):
                u = np.where(np.arange(len(face)) == axis, face, summit.shape.centre)
                if self(u) >= summit.shape.value - _TOLERANCE / 100:
                    return climb(self, u, box, _TOLERANCE)
        return summit
