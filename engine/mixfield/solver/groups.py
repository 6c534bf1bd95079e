"""Groups of consecutive points, each with its nearest earlier points: the pattern of a Vecchia factor."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from mixfield.arrays import Floats, Indices, Stored
from mixfield.model.correlation import Correlation, Separations

_SEARCH_BATCH = 512
_DENSITY_NEIGHBOUR = 8


class Groups:
    """Regressing a group on shared neighbours makes the work dense and small, which suits BLAS.

    Attributes:
        members: For each group, its neighbours and then its own points. Places that it cannot fill,
            at either end of the order, hold -1 and behave as independent points of no weight.
    """

    def __init__(self, points: Floats, size: int, neighbours: int) -> None:
        self.points = points
        self.size = size
        n = len(points)
        own = np.arange(-(-n // size) * size).reshape(-1, size)
        batch = max(_SEARCH_BATCH // size, 1) * size
        found = [self._nearest(start, min(start + batch, n), neighbours) for start in range(0, n, batch)]
        self.members: Indices = np.hstack([np.vstack(found), np.where(own < n, own, -1)])

    def _nearest(self, start: int, stop: int, count: int) -> Indices:
        """The neighbours of each group of the points from `start` to `stop`."""
        points, candidates = self.points[start:stop], np.arange(start, stop)
        if start:
            tree = KDTree(self.points[:start], balanced_tree=False, compact_nodes=False)
            candidates = np.concatenate([np.unique(tree.query(points, min(count, start))[1]), candidates])
        distances = cdist(points, self.points[candidates], "sqeuclidean")
        # Each member measures in its own local spacing, or a dense cluster would take every place.
        rank = min(_DENSITY_NEIGHBOUR, len(candidates) - 1)
        spacing = np.partition(distances, rank, axis=1)[:, rank]
        distances /= np.maximum(spacing, 1e-12 * distances.max() or 1.0)[:, None]
        firsts = np.arange(0, len(points), self.size)
        scores = np.minimum.reduceat(distances, firsts)
        scores[candidates >= start + firsts[:, None]] = np.inf
        best = np.argsort(scores, axis=1, kind="stable")[:, :count]
        chosen = np.where(np.take_along_axis(scores, best, axis=1) < np.inf, candidates[best], -1)
        return np.sort(np.pad(chosen, ((0, 0), (0, count - chosen.shape[1])), constant_values=-1), axis=1)

    def separations(self, correlation: Correlation, coordinates: Floats, groups: slice) -> Separations:
        """Among the members of each group, at the correlation's own coordinates."""
        sets = coordinates[self.members[groups]]
        return correlation.separations(sets, sets)

    def matrices(
        self, correlation: Correlation, nuggets: Floats, groups: slice, separations: Separations
    ) -> Floats:
        """K among the members of each group."""
        result = correlation.within(separations, nuggets[self.members[groups]])
        group, place = np.nonzero(self.members[groups] < 0)
        result[group, place, :] = result[group, :, place] = 0.0
        result[group, place, place] = 1.0
        return result


def solve_lower_stack(factors: Stored, columns: Floats) -> Floats:
    """L^-1 columns for a stack of small lower triangles, by substitution across the whole stack."""
    result = np.empty((len(factors), *columns.shape[-2:]))
    for i in range(factors.shape[1]):
        known = (factors[:, i : i + 1, :i] @ result[:, :i])[:, 0]
        result[:, i] = (columns[..., i, :] - known) / factors[:, i, i, None]
    return result
