"""Where synthetic observations lie in the unit square. Each design comes in Morton order."""

import math

import numpy as np

from mixfield.arrays import Floats
from mixfield.inference.checks import check_count
from mixfield.solver.ordering import morton_order

Seed = int | np.random.SeedSequence


def jittered_grid(n: int, seed: Seed) -> Floats:
    """One point near the middle of each cell of the unit square, in Morton order.

    Unless n is a square, a random few cells of the next larger grid stay empty.
    """
    check_count("n", n)
    generator = np.random.default_rng(seed)
    side = math.isqrt(n - 1) + 1
    cells = np.column_stack(np.divmod(np.sort(generator.permutation(side * side)[:n]), side))
    locations = (cells + 0.5 + generator.uniform(-0.4, 0.4, (n, 2))) / side
    return np.asarray(locations[morton_order(locations)])


def uniform(n: int, seed: Seed) -> Floats:
    check_count("n", n)
    locations = np.random.default_rng(seed).uniform(size=(n, 2))
    return np.asarray(locations[morton_order(locations)])


def clustered(n: int, seed: Seed) -> Floats:
    """Normal clouds around sqrt(n) uniform centres, with a deviation of a tenth of the centres' spacing."""
    check_count("n", n)
    generator, count = np.random.default_rng(seed), math.isqrt(n)
    centres = generator.uniform(size=(count, 2))[generator.integers(count, size=n)]
    # A point that falls outside is reflected back in.
    locations = 1 - np.abs(generator.normal(centres, 0.1 / math.sqrt(count)) % 2 - 1)
    return np.asarray(locations[morton_order(locations)])


DESIGNS = {"jittered-grid": jittered_grid, "uniform": uniform, "clustered": clustered}
