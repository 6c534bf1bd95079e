"""A binary tree that halves the points again and again, each time across their widest extent.

Node 1 holds every point, and node k has the children 2k and 2k + 1. A node's points are consecutive.

The first child is the lower one, unless the node faces open space on its higher side. First children stand
for their parents, so the edges of the data are then sampled early. That matters because the field at an edge
depends on sites far along it: on a rough field it divides the probes' error by ten.
"""

import numpy as np

from mixfield.arrays import Floats, Indices
from mixfield.devices.kernels.compiling import compiled
from mixfield.model.sites import SECOND

# A gap of this many times a node's width is open space.
_EXPOSED = 2.0


class Tree:
    """Attributes:
    order: The points' rows, in the tree's order.
    points: In that order.
    depth: That of the nodes that hold one point or none.
    low, high: The corners of the box around each node above that depth.
    """

    def __init__(self, points: Floats, paired: bool = False) -> None:
        """Sites that are `paired` are first split by their variable, so that few nodes hold both."""
        self.n, self.depth = len(points), max(1, (len(points) - 1).bit_length())
        self.points, self.order = np.array(points, np.float64, order="C"), np.arange(self.n)
        self.low, self.high = np.zeros((2, 1 << self.depth, points.shape[1]))
        self.points[:, -1] *= (apart := SECOND**-2 if paired else 1.0)
        _halve(self.points, self.order, self.depth, self.low, self.high)
        for corners in (self.points, self.low, self.high):
            corners[:, -1] /= apart

    def bounds(self, depth: int) -> Indices:
        """Where the points of each node at a depth begin, and where the last one's end."""
        return np.arange((1 << depth) + 1) * self.n >> depth

    def radii(self) -> Floats:
        return np.asarray(np.linalg.norm(self.high - self.low, axis=1) / 2)


@compiled
def _before(points: Floats, row: int, pivot: Floats, axis: int) -> int:
    """The sign of a comparison. The other coordinates break ties, so that a grid is cut along one line."""
    for k in range(len(pivot)):
        at = axis + k - len(pivot) * (axis + k >= len(pivot))
        if points[row, at] != pivot[at]:
            return 1 if points[row, at] < pivot[at] else -1
    return 0


@compiled
def _split(points: Floats, order: Indices, start: int, middle: int, stop: int, axis: int, sign: int) -> None:
    """Hoare's selection of the median. With sign -1, the higher points come first."""
    pivot, random, last = np.empty(points.shape[1]), 1 + start, stop - 1
    while start < last:
        random = (random * 48_271) % 2_147_483_647
        for k in range(len(pivot)):
            pivot[k] = points[start + random % (last - start + 1), k]
        left, right = start, last
        while left <= right:
            while sign * _before(points, left, pivot, axis) > 0:
                left += 1
            while sign * _before(points, right, pivot, axis) < 0:
                right -= 1
            if left <= right:
                order[left], order[right] = order[right], order[left]
                for k in range(len(pivot)):
                    points[left, k], points[right, k] = points[right, k], points[left, k]
                left, right = left + 1, right - 1
        if right < middle:
            start = left
        if middle < left:
            last = right


@compiled
def _halve(points: Floats, order: Indices, depth: int, low: Floats, high: Floats) -> None:
    n, dimensions = points.shape
    # Along each axis, where the nearest other nodes are known to begin.
    below, above = np.full(low.shape, -np.inf), np.full(low.shape, np.inf)
    axes, signs = np.zeros(len(low), np.intp), np.ones(len(low), np.intp)
    for level in range(depth):
        for i in range(1 << level):
            node, start, stop = (1 << level) + i, i * n >> level, (i + 1) * n >> level
            for k in range(dimensions):
                least = most = points[start, k]
                for row in range(start + 1, stop):
                    least, most = min(least, points[row, k]), max(most, points[row, k])
                low[node, k], high[node, k] = least, most
                if most - least > high[node, axes[node]] - low[node, axes[node]]:
                    axes[node] = k
        for i in range(1 << level):
            node, axis = (1 << level) + i, axes[(1 << level) + i]
            for k in range(dimensions if level else 0):
                below[node, k], above[node, k] = below[node // 2, k], above[node // 2, k]
                if k == axes[node // 2] and (signs[node // 2] > 0) == (node % 2 == 0):
                    above[node, k] = low[node ^ 1, k]
                elif k == axes[node // 2]:
                    below[node, k] = high[node ^ 1, k]
            room = max(low[node, axis] - below[node, axis], _EXPOSED * (high[node, axis] - low[node, axis]))
            signs[node] = -1 if above[node, axis] - high[node, axis] > room else 1
            middle = (2 * i + 1) * n >> (level + 1)
            _split(points, order, i * n >> level, middle, (i + 1) * n >> level, axis, signs[node])
