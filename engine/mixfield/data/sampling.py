"""Subsets and splits, in time that grows linearly with the points. Indices come back in ascending order."""

import math

import numpy as np
import pandas as pd

from mixfield.arrays import Floats, Indices
from mixfield.errors import InputError

Seed = int | np.random.SeedSequence

_USUAL_BLOCKS, _BLOCKS_IN_FOLD = 10, 5


def _check_size(n: int, size: int) -> None:
    if not 1 <= size <= n:
        raise InputError(f"a subset of {size} points cannot be drawn from {n}: ask for 1 to {n}")


def random_subset(n: int, size: int, seed: Seed) -> Indices:
    """`size` of the numbers below n. With one seed, a larger subset contains every smaller one."""
    _check_size(n, size)
    return np.sort(np.random.default_rng(seed).permutation(n)[:size])


def region_subset(locations: Floats, size: int, seed: Seed) -> Indices:
    """The `size` points in the smallest square about one drawn at random."""
    _check_size(len(locations), size)
    centre = locations[np.random.default_rng(seed).integers(len(locations)), :2]
    return _lowest(np.abs(locations[:, :2] - centre).max(axis=1), size)


def block_subset(locations: Floats, size: int, seed: Seed, side: float | None = None) -> tuple[Indices, str]:
    """Whole squares of a grid, drawn until they hold `size` points, with the last cut to fit; and a note.

    By default the side is such that about ten squares are needed. In one dimension they are intervals.
    """
    _check_size(n := len(locations), size)
    blocks, across, side = _blocks(locations, size / (n * _USUAL_BLOCKS), side)
    if blocks.max() == 0 and size < n:
        raise InputError(f"one block of side {side:g} holds every point: give a smaller --block-size")
    turns = np.random.default_rng(seed).permutation(blocks.max() + 1)[blocks]
    drawn = _lowest(turns + across / 2, size)
    return drawn, f"in {turns[drawn].max() + 1} of {blocks.max() + 1} blocks of side {side:.4g}"


def _blocks(locations: Floats, share: float, side: float | None) -> tuple[Indices, Floats, float]:
    """Each point's block, and how far across it the point is; and the side, by default for this `share`."""
    plane = locations[:, :2]
    if side is None:
        sides = np.ptp(plane, axis=0)
        square = math.sqrt(sides.prod() * share) if len(sides) == 2 else 0.0
        side = max(square, float(sides.max()) * share) or 1.0
    corners = np.floor(scaled := plane / side)
    blocks = pd.DataFrame(corners).groupby(list(range(plane.shape[1])), sort=False).ngroup().to_numpy()
    return blocks.astype(np.intp), scaled[:, 0] - corners[:, 0], side


def block_folds(locations: Floats, count: int, seed: Seed, side: float | None = None) -> tuple[Indices, str]:
    """Each point's fold, and a note.

    Whole blocks go in random order, each to the fold with the fewest points.
    """
    blocks, _, side = _blocks(locations, 1 / (count * _BLOCKS_IN_FOLD), side)
    sizes = np.bincount(blocks)
    if len(sizes) < count:
        raise InputError(
            f"{len(sizes)} blocks of side {side:g} hold the points, too few for {count} folds: give a "
            "smaller --block-size, or fewer folds"
        )
    folds, totals = np.empty(len(sizes), np.intp), np.zeros(count)
    for block in np.random.default_rng(seed).permutation(len(sizes)):
        folds[block] = totals.argmin()
        totals[folds[block]] += sizes[block]
    return (
        folds[blocks],
        f"the folds have {totals.min():.0f} to {totals.max():.0f} points, in {len(sizes)} blocks of side "
        f"{side:.4g}",
    )


def _lowest(scores: Floats, size: int) -> Indices:
    """Ties go to the earlier point, since the order in which NumPy partitions varies with the processor."""
    last = np.partition(scores, size - 1)[size - 1]
    taken = scores < last
    taken[np.flatnonzero(scores == last)[: size - np.count_nonzero(taken)]] = True
    return np.flatnonzero(taken)


def held_out_size(n: int, fraction: float) -> int:
    if not (0 < fraction < 1 and 0 < round(fraction * n) < n):
        raise InputError(
            f"holding out {fraction:g} of {n} points leaves none to test or none to fit: "
            "change the fraction, or use more points"
        )
    return round(fraction * n)


def holdout(n: int, fraction: float, seed: Seed) -> tuple[Indices, Indices]:
    """Training and test indices, with round(fraction * n) in the test set."""
    test = random_subset(n, held_out_size(n, fraction), seed)
    return np.delete(np.arange(n), test), test
