"""The field at targets, given the observations.

Each target is first regressed on a few observed neighbours, as a further row of U, and only the residual
e = z_t - b^T z goes through the factor. That is exact for any b. With b = 0 it is plain kriging, whose
variance is the difference of two nearly equal numbers and so magnifies the factor's error.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from mixfield.arrays import Floats, Indices
from mixfield.devices.scratch import strips
from mixfield.solver.cholesky.factored import Factored
from mixfield.solver.groups import correlation_matrices, squared_distances_within

_NEIGHBOURS = 24
_COLUMNS_IN_TASK = 256


@dataclass(frozen=True)
class Conditional:
    """A block of targets.

    Attributes:
        regression: b, a row for each target.
        cross: The covariance of the observations with e, a column for each target.
        half_solved: `cross`, half-solved.
        variance: Of the field at each target, given the observations.
    """

    regression: csr_array
    cross: Floats
    half_solved: Floats
    variance: Floats

    def mean(self, columns: Floats, half_solved: Floats) -> Floats:
        """r^T K^-1 columns, for columns at the observations and the same half-solved."""
        return np.asarray(self.regression @ columns + self.half_solved.T @ half_solved)


class Conditioner:
    def __init__(self, factored: Factored) -> None:
        self._factored = factored
        self._tree = KDTree(factored.points)

    def at(self, targets: Floats) -> Conditional:
        factored, correlation = self._factored, self._factored.correlation
        neighbours, weights, variance, observed = self._regress(targets)
        starts = np.arange(len(targets) + 1) * neighbours.shape[1]
        regression = csr_array(
            (weights.ravel(), neighbours.ravel(), starts), shape=(len(targets), len(factored.points))
        )
        regression.eliminate_zeros()
        touched = np.unique(regression.indices)
        compact, sources = regression[:, touched], factored.points[touched]
        cross = np.empty((len(factored.points), len(targets)))

        def generate(start: int) -> None:
            points = factored.points[start : start + _COLUMNS_IN_TASK]
            out = cross[start : start + _COLUMNS_IN_TASK]
            for rows in strips(*out.shape):
                out[rows] = correlation.strip(points[rows], targets)
            if len(touched):
                out -= (compact @ correlation.between(sources, points)).T

        factored.team.divide(cross, generate, range(0, len(cross), _COLUMNS_IN_TASK), factored.threads)
        entries = regression.tocoo()
        cross[entries.col, entries.row] -= correlation.noise * entries.data
        cross[:, observed] = 0.0
        half_solved = factored.half_solve(cross)
        variance -= np.einsum("it,it->t", half_solved, half_solved)
        return Conditional(regression, cross, half_solved, variance)

    def _regress(self, targets: Floats) -> tuple[Indices, Floats, Floats, Indices]:
        """Each target's neighbours, weights and variance of e, and the targets that were observed exactly."""
        factored, correlation = self._factored, self._factored.correlation
        count = min(_NEIGHBOURS if factored.whitened else 1, len(factored.points))
        distances, found = self._tree.query(targets, list(range(1, count + 1)))
        neighbours = np.asarray(found, np.intp)
        weights, variance = np.zeros(neighbours.shape), np.ones(len(targets))
        if factored.whitened:
            among = correlation_matrices(correlation, squared_distances_within(factored.points[neighbours]))
            towards = correlation.apply(np.square(distances))
            weights[:] = np.linalg.solve(among, towards[..., None])[..., 0]
            variance -= np.vecdot(weights, towards)
        # Without a nugget, the answer at an observed site is the observation.
        observed = np.flatnonzero((np.asarray(distances)[:, 0] == 0) & (correlation.noise == 0))
        weights[observed], variance[observed] = np.eye(1, count), 0.0
        return neighbours, weights, variance, observed

    def covariance(self, targets: Floats, conditional: Conditional) -> Floats:
        """The covariance among the targets of one block, given the observations."""
        correlation, regression = self._factored.correlation, conditional.regression
        touched = np.unique(regression.indices)
        result = correlation.between(targets, targets)
        result -= regression[:, touched] @ correlation.between(self._factored.points[touched], targets)
        result -= (regression @ conditional.cross).T
        result -= conditional.half_solved.T @ conditional.half_solved
        return result
