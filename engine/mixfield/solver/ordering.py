"""Orders of points."""

import numpy as np

from mixfield.arrays import Floats, Indices

_SHUFFLE_SEED = 20_220_402


def _cells(points: Floats) -> tuple[Indices, int]:
    """Whole coordinates, a row for each axis, and the bits in each."""
    bits = 60 // points.shape[1]
    offsets = points - points.min(axis=0)
    # The margin keeps the lines of a regular grid off the cells' edges, where rounding would pick the side.
    scaled = (offsets / (offsets.max() or 1.0) + 1e-7) * (2**bits * (1 - 3e-7))
    return scaled.T.astype(np.int64, order="C"), bits


def _by_interleaved_bits(cells: Indices, bits: int) -> Indices:
    code = np.zeros(cells.shape[1], np.int64)
    for bit in range(bits):
        for axis, along in enumerate(cells):
            code |= ((along >> bit) & 1) << (bit * len(cells) + axis)
    return np.argsort(code, kind="stable")


def morton_order(points: Floats) -> Indices:
    """The order along a Z curve, which brings strong correlations close to the diagonal."""
    return _by_interleaved_bits(*_cells(points))


def hilbert_order(points: Floats) -> Indices:
    """The order along a Hilbert curve, which never jumps, by Skilling's transform (2004)."""
    cells, bits = _cells(points)
    # From the top down, reflect or exchange axes within each quadrant.
    for bit in range(bits - 1, 0, -1):
        below = (1 << bit) - 1
        for along in cells:
            upper = (along >> bit) & 1
            exchanged = (cells[0] ^ along) & below * (1 - upper)
            cells[0] ^= exchanged | below * upper
            along ^= exchanged
    # The bits are now the Gray code of the position.
    cells = np.bitwise_xor.accumulate(cells)
    parity = np.bitwise_xor.reduce([cells[-1] >> shift for shift in range(1, bits)])
    return _by_interleaved_bits((cells ^ parity)[::-1], bits)


def random_order(points: Floats) -> Indices:
    """The same for the same locations, in whatever order they come."""
    return np.random.default_rng(_SHUFFLE_SEED).permutation(morton_order(points))


ORDERINGS = {"morton": morton_order, "hilbert": hilbert_order, "random": random_order}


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
