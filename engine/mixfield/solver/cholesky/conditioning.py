"""The field at targets, given the observations.

Each target is first regressed on a few observed neighbours, as a further row of U, and only the residual
e = z_t - b^T z goes through the factor. That is exact for any b. With b = 0 it is plain kriging, whose
variance is the difference of two nearly equal numbers and so magnifies the factor's error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from mixfield.arrays import Floats, Indices
from mixfield.devices.scratch import strips
from mixfield.model.blocks import Block
from mixfield.solver.cholesky.factored import Factored

_NEIGHBOURS = 24
_COLUMNS_IN_TASK = 256


@dataclass(frozen=True)
class TargetBlock:
    """The solver's `Conditional`.

    Attributes:
        targets, sources: The coordinates of the targets, and of the sites.
        regression: b, a row for each target.
        cross: The covariance of the observations with e, a column for each target.
        half_solved: `cross`, half-solved.
    """

    means: Floats
    variances: Floats
    sites: Indices
    factored: Factored
    targets: Floats
    sources: Floats
    regression: csr_array
    cross: Floats
    half_solved: Floats

    def covariance(self) -> Floats:
        correlation, touched = self.factored.correlation, np.unique(self.regression.indices)
        result = correlation.between(self.targets, self.targets)
        result -= self.regression[:, touched] @ correlation.between(self.sources[touched], self.targets)
        result -= (self.regression @ self.cross).T
        result -= self.half_solved.T @ self.half_solved
        return result

    def weights(self, added: Floats) -> Floats:
        return np.asarray(self.regression.toarray().T + self.factored.solve(self.cross + added))


class Conditioner:
    """Kriges `columns`, which are given at the sites, at one block of targets after another."""

    def __init__(self, factored: Factored, columns: Floats, block: Block | None = None) -> None:
        self._factored, self._correlation = factored, factored.correlation
        self._columns, self._half_solved = columns, factored.half_solve(columns)
        self._sources = self._correlation.coordinates(factored.sites.points)
        self._nuggets = self._correlation.nuggets(factored.sites)
        self._tree, self._block = KDTree(self._sources), block
        self._variance = block.variance(self._correlation) if block else 1.0

    def _averaged(self, function: Callable[[Floats], Floats], targets: Floats) -> Floats:
        if self._block is None:
            return function(targets)
        nodes = zip(self._correlation.coordinates(self._block.offsets), self._block.weights, strict=True)
        return np.asarray(sum(weight * function(targets + offset) for offset, weight in nodes))

    def __call__(self, points: Floats) -> TargetBlock:
        factored, correlation, sources = self._factored, self._correlation, self._sources
        targets = correlation.coordinates(points)
        neighbours, weights, variances, observed = self._regress(targets)
        starts = np.arange(len(targets) + 1) * neighbours.shape[1]
        regression = csr_array(
            (weights.ravel(), neighbours.flatten(), starts), shape=(len(targets), len(sources))
        )
        regression.eliminate_zeros()
        touched = np.unique(regression.indices)
        compact, regressors = regression[:, touched], sources[touched]
        cross = np.empty((len(sources), len(targets)))

        def generate(start: int) -> None:
            some, out = (each[start : start + _COLUMNS_IN_TASK] for each in (sources, cross))
            for rows in strips(*out.shape):
                out[rows] = self._averaged(partial(correlation.strip, some[rows]), targets)
            if len(touched):
                out -= (compact @ correlation.between(regressors, some)).T

        factored.team.divide(cross, generate, range(0, len(cross), _COLUMNS_IN_TASK), factored.threads)
        entries = regression.tocoo()
        cross[entries.col, entries.row] -= self._nuggets[entries.col] * entries.data
        cross[:, observed] = 0.0
        half_solved = factored.half_solve(cross)
        variances -= np.einsum("it,it->t", half_solved, half_solved)
        means = np.asarray(regression @ self._columns + half_solved.T @ self._half_solved)
        sites = np.where(observed, neighbours[:, 0], -1)
        return TargetBlock(
            means, variances, sites, factored, targets, sources, regression, cross, half_solved
        )

    def _regress(self, targets: Floats) -> tuple[Indices, Floats, Floats, NDArray[np.bool_]]:
        """Each target's neighbours, weights and variance of e, and whether it was observed exactly."""
        correlation, whitened = self._correlation, self._factored.bands.whitened
        count = min(_NEIGHBOURS if whitened else 1, len(self._sources))
        distances, found = self._tree.query(targets, list(range(1, count + 1)))
        distances, neighbours = np.asarray(distances), np.asarray(found, np.intp)
        weights, variances = np.zeros(neighbours.shape), np.full(len(targets), self._variance)
        if whitened:
            sets = self._sources[neighbours]
            among = correlation.within(correlation.separations(sets, sets), self._nuggets[neighbours])
            if correlation.kernel.of_time or self._factored.sites.paired or self._block:
                towards = self._averaged(
                    lambda at: correlation.over(correlation.separations(at[:, None], sets))[:, 0], targets
                )
            else:
                towards = correlation.apply(np.square(distances))
            weights[:] = np.linalg.solve(among, towards[..., None])[..., 0]
            variances -= np.vecdot(weights, towards)
        # With no nugget and no known error, the answer at an observed site is the observation.
        observed = (distances[:, 0] == 0) & (self._nuggets[neighbours[:, 0]] == 0) & (self._block is None)
        weights[observed], variances[observed] = np.eye(1, count), 0.0
        return neighbours, weights, variances, observed
