"""A binary tree that halves the points again and again, each time across their widest extent.

Node 1 holds every point, and node k has the children 2k and 2k + 1. A node's points are consecutive.
"""

import numpy as np

from mixfield.arrays import Floats, Indices
from mixfield.devices.kernels.compiling import compiled


class Tree:
    """Attributes:
    order: The points' rows, in the tree's order.
    points: In that order.
    depth: That of the nodes that hold one point or none.
    low, high: The corners of the box around each node above that depth.
    """

    def __init__(self, points: Floats) -> None:
        self.n, self.depth = len(points), max(1, (len(points) - 1).bit_length())
        self.points, self.order = np.array(points, np.float64, order="C"), np.arange(self.n)
        self.low, self.high = np.zeros((2, 1 << self.depth, points.shape[1]))
        _halve(self.points, self.order, self.depth, self.low, self.high)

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
def _halve(points: Floats, order: Indices, depth: int, low: Floats, high: Floats) -> None:
    n, dimensions = points.shape
    pivot, random = np.empty(dimensions), 1
    for level in range(depth):
        for i in range(1 << level):
            node, start, last = (1 << level) + i, i * n >> level, ((i + 1) * n >> level) - 1
            axis, middle = 0, (2 * i + 1) * n >> (level + 1)
            for k in range(dimensions):
                least = most = points[start, k]
                for row in range(start + 1, last + 1):
                    least, most = min(least, points[row, k]), max(most, points[row, k])
                low[node, k], high[node, k] = least, most
                if most - least > high[node, axis] - low[node, axis]:
                    axis = k
            # Hoare's selection of the median.
            while start < last:
                random = (random * 48_271) % 2_147_483_647
                for k in range(dimensions):
                    pivot[k] = points[start + random % (last - start + 1), k]
                left, right = start, last
                while left <= right:
                    while _before(points, left, pivot, axis) > 0:
                        left += 1
                    while _before(points, right, pivot, axis) < 0:
                        right -= 1
                    if left <= right:
                        order[left], order[right] = order[right], order[left]
                        for k in range(dimensions):
                            points[left, k], points[right, k] = points[right, k], points[left, k]
                        left, right = left + 1, right - 1
                if right < middle:
                    start = left
                if middle < left:
                    last = right
