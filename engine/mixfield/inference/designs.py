"""Where synthetic observations lie in the unit interval, square or cube, in Morton order."""

import math

import numpy as np

from mixfield.arrays import Floats
from mixfield.inference.checks import check_count
from mixfield.solver.ordering import morton_order

Seed = int | np.random.SeedSequence


def jittered_grid(n: int, seed: Seed, dimensions: int = 2) -> Floats:
    """One point near the middle of each cell of a grid. Unless n fills it, a random few cells stay empty."""
    check_count("n", n)
    generator, side = np.random.default_rng(seed), round(n ** (1 / dimensions))
    side += side**dimensions < n
    filled = np.sort(generator.permutation(side**dimensions)[:n])
    cells = np.column_stack(np.unravel_index(filled, (side,) * dimensions))
    locations = (cells + 0.5 + generator.uniform(-0.4, 0.4, (n, dimensions))) / side
    return np.asarray(locations[morton_order(locations)])


def uniform(n: int, seed: Seed, dimensions: int = 2) -> Floats:
    check_count("n", n)
    locations = np.random.default_rng(seed).uniform(size=(n, dimensions))
    return np.asarray(locations[morton_order(locations)])


def clustered(n: int, seed: Seed, dimensions: int = 2) -> Floats:
    """Normal clouds around sqrt(n) uniform centres, with a deviation of a tenth of the centres' spacing."""
    check_count("n", n)
    generator, count = np.random.default_rng(seed), math.isqrt(n)
    centres = generator.uniform(size=(count, dimensions))[generator.integers(count, size=n)]
    along_a_side = math.sqrt(count) if dimensions == 2 else count ** (1 / dimensions)
    # A point that falls outside is reflected back in.
    locations = 1 - np.abs(generator.normal(centres, 0.1 / along_a_side) % 2 - 1)
    return np.asarray(locations[morton_order(locations)])


def uniform_times(n: int, seed: Seed) -> Floats:
    """Independent and uniform from 0 to 1, and independent of the locations that the same seed gives."""
    return np.random.default_rng(np.random.default_rng(seed).integers(2**63, size=2)).uniform(size=n)


DESIGNS = {"jittered-grid": jittered_grid, "uniform": uniform, "clustered": clustered}
