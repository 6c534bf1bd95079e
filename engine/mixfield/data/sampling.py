"""Random subsets and splits. Indices come back in ascending order."""

import numpy as np

from mixfield.arrays import Indices
from mixfield.errors import InputError

Seed = int | np.random.SeedSequence


def random_subset(n: int, size: int, seed: Seed) -> Indices:
    """`size` of the numbers below n. With one seed, a larger subset contains every smaller one."""
    if not 1 <= size <= n:
        raise InputError(f"a subset of {size} points cannot be drawn from {n}: ask for 1 to {n}")
    return np.sort(np.random.default_rng(seed).permutation(n)[:size])


def holdout(n: int, fraction: float, seed: Seed) -> tuple[Indices, Indices]:
    """Training and test indices, with round(fraction * n) in the test set."""
    if not (0 < fraction < 1 and 0 < round(fraction * n) < n):
        raise InputError(
            f"holding out {fraction:g} of {n} points leaves none to test or none to fit: "
            "change the fraction, or use more points"
        )
    test = random_subset(n, round(fraction * n), seed)
    return np.delete(np.arange(n), test), test
