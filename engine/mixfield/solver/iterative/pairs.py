"""Cut the lower triangle of the matrix into blocks, each between the points or the proxies of two nodes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixfield.arrays import Floats, Indices
from mixfield.devices.kernels.compiling import compiled
from mixfield.solver.iterative.boxes import Boxes


class Nodes(NamedTuple):
    """Attributes:
    points, proxies: The start and length of each node's. The length of its proxies may be 0.
    clearances: How far from a node's centre other points must be for its proxies to serve.
    final: Whether a node is too small to split.
    """

    points: Indices
    proxies: Indices
    clearances: Floats
    final: NDArray[np.bool_]


class Distances(NamedTuple):
    """Attributes:
    bend: Where the kernel is not smooth, or 0.
    reach: Beyond this the correlation is negligible.
    antipodal: Whether it is also not smooth at the opposite point of the sphere.
    """

    bend: float
    reach: float
    antipodal: bool


def pairs_of(boxes: Boxes, nodes: Nodes, distances: Distances) -> Indices:
    """A row for each block: the start and length of its rows, and of its columns. Sorted by the rows."""
    radii = np.linalg.norm(boxes.halves, axis=1)
    pairs = np.empty((_traverse(boxes, radii, nodes, distances, np.empty((0, 4), np.intp)), 4), np.intp)
    _traverse(boxes, radii, nodes, distances, pairs)
    return pairs[np.lexsort(pairs.T[::-1])]


@compiled
def _gap(boxes: Boxes, node: int, side: float, other: int) -> float:
    """From a node's centre, or with side -1 from its antipode, to the other's box."""
    total = 0.0
    for axis in range(boxes.axes.shape[1]):
        along = 0.0
        for k in range(boxes.axes.shape[2]):
            along += boxes.axes[other, axis, k] * (side * boxes.centres[node, k] - boxes.centres[other, k])
        total += max(abs(along) - boxes.halves[other, axis], 0.0) ** 2
    return math.sqrt(total)


@compiled
def _traverse(boxes: Boxes, radii: Floats, nodes: Nodes, distances: Distances, out: Indices) -> int:
    waiting, count = [(1, 1)], 0
    while waiting:
        a, b = waiting.pop()
        of_a, of_b = _gap(boxes, a, 1.0, b), _gap(boxes, b, 1.0, a)
        nearest = max(of_a - radii[a], of_b - radii[b])
        if nearest > distances.reach:
            continue
        if nearest < distances.bend < min(of_a + radii[b], of_b + radii[a]) + radii[a] + radii[b]:
            of_a = of_b = 0.0
        if distances.antipodal:
            of_a, of_b = min(of_a, _gap(boxes, a, -1.0, b)), min(of_b, _gap(boxes, b, -1.0, a))
        far_a = nodes.proxies[a, 1] > 0 and of_a > nodes.clearances[a]
        far_b = nodes.proxies[b, 1] > 0 and of_b > nodes.clearances[b]
        split_a, split_b = not (far_a or nodes.final[a]), not (far_b or nodes.final[b])
        if a == b and split_a:
            waiting.append((2 * a, 2 * a))
            waiting.append((2 * a + 1, 2 * a))
            waiting.append((2 * a + 1, 2 * a + 1))
        elif split_a and not (split_b and radii[b] > radii[a]):
            waiting.append((2 * a, b))
            waiting.append((2 * a + 1, b))
        elif split_b:
            waiting.append((a, 2 * b))
            waiting.append((a, 2 * b + 1))
        else:
            for k in range(2 if len(out) else 0):
                out[count, k] = nodes.proxies[a, k] if far_a else nodes.points[a, k]
                out[count, 2 + k] = nodes.proxies[b, k] if far_b else nodes.points[b, k]
            count += 1
    return count
