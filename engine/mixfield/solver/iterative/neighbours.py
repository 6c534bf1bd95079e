"""The neighbours of a group: nodes that cover all the points, and are small near the group and large far off.

The cover starts as the root, and the node that matters most to some member of the group is split in two,
until there are enough. Every member has a say, so a group at a coast or beside a cloud is served as well.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from mixfield.arrays import Floats, Indices
from mixfield.devices.kernels.compiling import compiled
from mixfield.model.correlation import Correlation
from mixfield.model.distance import EARTH_RADIUS
from mixfield.solver.iterative.tree import Tree

# At 1, each level of the tree would get as many neighbours. At 0, the nearest would get them all.
_FOR_LARGE_NODES = 0.25
# A node whose points nearly coincide still has neighbours at the scale of its parent.
_LEAST_SHARE_OF_PARENT = 0.6
# The radius of a few points is erratic, so it is shrunk this far towards the usual share of the parent's.
_SHRINKAGE, _USUAL_SHARE = 0.6, 0.707
# A spacing is taken from this many places around.
_AROUND = 12
_FELT_AT_ANTIPODES = 0.005


def scales_of(tree: Tree) -> Floats:
    """For each node, the distance over which it stands for the field."""
    scales = tree.radii()
    scales[1] = scales[1] or 1.0
    for depth in range(1, tree.depth):
        level, above = scales[1 << depth : 2 << depth], scales[1 << depth - 1 : 1 << depth].repeat(2)
        np.maximum(level, _LEAST_SHARE_OF_PARENT * above, out=level)
        level *= (_USUAL_SHARE * above / level) ** _SHRINKAGE
    return scales


class Budget(NamedTuple):
    """A cover has at least `least` nodes, and grows to `most` while some node is nearer than `far`."""

    least: int
    most: int
    far: float = 0.0


def feels_antipodes(correlation: Correlation | None) -> bool:
    """Along great circles a kernel has a corner at the opposite point too, so sites there are neighbours."""
    if correlation is None or correlation.distance != "great-circle":
        return False
    return abs(correlation.at(2.0 * EARTH_RADIUS)) > _FELT_AT_ANTIPODES


def with_antipodes(centres: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    return np.hstack([centres, -centres]), np.hstack([sizes, sizes])


def covers(
    tree: Tree, scales: Floats, centres: Floats, sizes: Floats, roots: Indices, depth: int, budget: Budget
) -> tuple[Indices, Floats]:
    """A row of nodes for each group, filled up with zeros; and how far off its nearest unsplit node is.

    Args:
        centres, sizes: Of each group's members, of which all groups have as many.
        roots: The node that each group fills. It is split down to `depth`, the nodes before it may be split
            two levels further, and those after it no further. A root of 0 may have any nodes at all.
    """
    found, nearest = np.zeros((len(roots), budget.most), np.intp), np.empty(len(roots))
    weights = sizes ** (_FOR_LARGE_NODES - 1)
    members = np.ascontiguousarray(centres.transpose(0, 2, 1))
    _cover(tree.low, tree.high, scales, members, sizes, weights, roots, depth, tree.n, budget, found, nearest)
    return found, nearest


@compiled
def spacings(places: Floats, widest: Floats, out: Floats) -> None:
    """The usual distance between a group's places around each one of them, up to the group's `widest`."""
    closest = np.empty(_AROUND + 1)
    for group in range(len(places)):
        for i in range(places.shape[1]):
            closest[:] = _AROUND * widest[group] ** 2
            for j in range(places.shape[1]):
                square, at = 0.0, _AROUND
                for axis in range(places.shape[2]):
                    square += (places[group, i, axis] - places[group, j, axis]) ** 2
                while at and 0 < square < closest[at - 1]:
                    closest[at], closest[at - 1], at = closest[at - 1], square, at - 1
            out[group, i] = math.sqrt(closest[_AROUND - 1] / _AROUND)


@compiled
def _cover(
    low: Floats,
    high: Floats,
    scales: Floats,
    centres: Floats,
    sizes: Floats,
    weights: Floats,
    roots: Indices,
    depth: int,
    n: int,
    budget: Budget,
    found: Indices,
    nearest: Floats,
) -> None:
    gaps = np.empty(centres.shape[2])
    for group, root in enumerate(roots):
        root_depth, done = int(math.log2(root + 0.5)), 0
        waiting, out = [(0.0, 1, 0)], found[group]
        while waiting and len(waiting) + done < (budget.most if waiting[0][0] < budget.far else budget.least):
            _, parent, level = heapq.heappop(waiting)
            level += 1
            for node in (2 * parent, 2 * parent + 1):
                i = node - (1 << level)
                count, apart = ((i + 1) * n >> level) - (i * n >> level), level - root_depth
                place = (node >> apart) - root if apart >= 0 else node - (root >> -apart)
                if count == 1 or (root and level >= depth + 2 * (place < 0)):
                    out[done], done = node, done + 1
                elif root and place == 0:
                    heapq.heappush(waiting, (0.0, node, level))
                else:
                    gaps[:] = 0.0
                    for axis in range(low.shape[1]):
                        least, most = low[node, axis], high[node, axis]
                        for k in range(len(gaps)):
                            x = centres[group, axis, k]
                            gaps[k] += max(least - x, x - most, 0.0) ** 2
                    for k in range(len(gaps)):
                        gaps[k] = (math.sqrt(gaps[k]) + sizes[group, k]) * weights[group, k]
                    heapq.heappush(waiting, (gaps.min() / scales[node] ** _FOR_LARGE_NODES, node, level))
        nearest[group] = waiting[0][0] if waiting else math.inf
        for _, node, _ in waiting:
            out[done], done = node, done + 1
