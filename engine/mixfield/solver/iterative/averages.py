"""What stands for each node of the tree: the mean of its points, or else what stands for its first child.

A few neighbours screen off the rest of a field only if they are observed without noise. So where the noise
would hide the field's variation across a node, the node is the mean of all its points.
"""

import numpy as np

from mixfield.arrays import Floats, Indices
from mixfield.devices.kernels.compiling import compiled
from mixfield.devices.kernels.contract import Averages
from mixfield.model.correlation import Correlation
from mixfield.solver.iterative.tree import Tree

# The weights are the points' precisions, within these multiples of the usual one. More uneven weights would
# make a mean nearly equal to one of its points.
_WEIGHTS = (1e-3, 20.0)


class Hierarchy:
    """Args:
        nuggets: In the tree's order.
        longest: The most points in a mean.
        tolerated: A node is not averaged once its noise is below this share of the field's variation.

    Attributes:
        of_node: The number of each node's average, and -1 for an empty node.
    """

    def __init__(
        self, tree: Tree, correlation: Correlation | None, nuggets: Floats, longest: int, tolerated: float
    ) -> None:
        n, noisy = tree.n, correlation is not None and bool(nuggets.any())
        weights = np.ones(n)
        if noisy:
            usual = np.median(nuggets[nuggets > 0])
            weights = 1 / np.clip(nuggets / usual, 1 / _WEIGHTS[1], 1 / _WEIGHTS[0])
        bounds, radii = tree.bounds(tree.depth), tree.radii() if noisy else np.empty(0)
        self.of_node = np.full(2 << tree.depth, -1)
        below = self.of_node[1 << tree.depth :] = np.where(np.diff(bounds), bounds[:-1], -1)
        starts, lengths, totals, noises = np.arange(n), np.ones(n, np.intp), weights, nuggets
        parts = [np.empty((0, 2), np.intp)]
        for depth in reversed(range(tree.depth)):
            nodes, (left, right) = slice(1 << depth, 2 << depth), below.reshape(-1, 2).T
            below = np.where(left < 0, right, left)
            counts = np.diff(tree.bounds(depth))
            if correlation is not None and noisy and counts.min() <= longest:
                whole = (left >= 0) & (right >= 0) & (lengths[left] + lengths[right] == counts)
                hidden = np.maximum(noises[left], noises[right]) > tolerated * variation(
                    correlation, radii[nodes]
                )
                left, right = (each[mean := whole & hidden & (counts <= longest)] for each in (left, right))
                below[mean] = len(starts) + np.arange(len(left))
                total = totals[left] + totals[right]
                noise = (totals[left] ** 2 * noises[left] + totals[right] ** 2 * noises[right]) / total**2
                starts, lengths = np.append(starts, starts[left]), np.append(lengths, counts[mean])
                totals, noises = np.append(totals, total), np.append(noises, noise)
                parts.append(np.column_stack([left, right]))
            self.of_node[nodes] = below
        self.averages, self._parts = Averages(starts, lengths, weights, totals), np.vstack(parts)

    def __len__(self) -> int:
        return len(self.averages.starts)

    def extend(self, values: Floats) -> Floats:
        """From the points' values to those of all the averages."""
        if not len(self._parts):
            return values
        extended = np.empty((len(self), values.shape[1]))
        extended[: len(values)] = values
        _average(self._parts, self.averages.totals, extended)
        return extended

    def fold(self, extended: Floats) -> Floats:
        """The transpose of `extend`, in place."""
        _share_out(self._parts, self.averages.totals, extended)
        return extended[: len(self.averages.weights)]


def variation(correlation: Correlation, radii: Floats) -> Floats:
    """The variance of the field at a point, less the mean of its values this far to either side."""
    smoothest = max(correlation.kinds, key=lambda kind: kind.theta.get("smoothness", 0.0))
    near, far = (smoothest.apply(np.square(times * radii)) for times in (1, 2))
    return np.asarray(1.5 - 2 * near + 0.5 * far)


@compiled
def _average(parts: Indices, totals: Floats, values: Floats) -> None:
    for i in range(len(parts)):
        left, right, row = parts[i, 0], parts[i, 1], len(values) - len(parts) + i
        one, other = totals[left] / totals[row], totals[right] / totals[row]
        for k in range(values.shape[1]):
            values[row, k] = one * values[left, k] + other * values[right, k]


@compiled
def _share_out(parts: Indices, totals: Floats, values: Floats) -> None:
    for i in range(len(parts) - 1, -1, -1):
        left, right, row = parts[i, 0], parts[i, 1], len(values) - len(parts) + i
        one, other = totals[left] / totals[row], totals[right] / totals[row]
        for k in range(values.shape[1]):
            values[left, k] += one * values[row, k]
            values[right, k] += other * values[row, k]
