"""Orders of points."""

import numpy as np

from mixfield.arrays import Floats, Indices


def morton_order(points: Floats) -> Indices:
    """The order along a Z curve, which brings strong correlations close to the diagonal."""
    dimensions = points.shape[1]
    bits = 60 // dimensions
    offsets = points - points.min(axis=0)
    # The margin keeps the lines of a regular grid off the cells' edges, where rounding would pick the side.
    cells = ((offsets / (offsets.max() or 1.0) + 1e-7) * (2**bits * (1 - 3e-7))).astype(np.int64)
    code = np.zeros(len(points), np.int64)
    for bit in range(bits):
        for axis in range(dimensions):
            code |= ((cells[:, axis] >> bit) & 1) << (bit * dimensions + axis)
    return np.argsort(code, kind="stable")


def coarse_to_fine_order(points: Floats, coarsest: int) -> Indices:
    """Levels that each double the density of an even sample, with each level in Morton order."""
    order = morton_order(points)
    levels = []
    while len(order) > coarsest:
        # A level holds whole multiples of `coarsest` points before it, so no group straddles two.
        keep = coarsest << ((len(order) - 1) // coarsest).bit_length() - 1
        kept = np.zeros(len(order), bool)
        kept[(2 * np.arange(keep) + 1) * len(order) // (2 * keep)] = True
        levels.append(order[~kept])
        order = order[kept]
    return np.concatenate([order, *reversed(levels)])
