"""Synthetic Gaussian fields."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mixfield.arrays import Floats
from mixfield.covariance.distance import embed
from mixfield.covariance.factored import Factored
from mixfield.covariance.ordering import morton_order
from mixfield.inference.checks import as_locations, check_count, check_distinct
from mixfield.inference.problem import correlation_of
from mixfield.inference.results import Simulation
from mixfield.inference.settings import Compute, Model, Theta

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


def simulate(
    n: int,
    theta: Theta,
    *,
    replicates: int = 1,
    seed: int = 0,
    model: Model = Model(),
    compute: Compute | None = None,
) -> Simulation:
    """Zero-mean fields on a jittered grid.

    The locations depend on n and the seed alone, and asking for more replicates changes no earlier one.
    The arithmetic is FP64, whatever the precision in `compute`.
    """
    check_count("replicates", replicates)
    check_count("seed", seed, least=0)
    of_locations, *of_fields = np.random.SeedSequence(seed).spawn(replicates + 1)
    return simulate_at(jittered_grid(n, of_locations), theta, of_fields, model=model, compute=compute)


def simulate_at(
    locations: ArrayLike,
    theta: Theta,
    seeds: Sequence[Seed],
    *,
    model: Model = Model(),
    compute: Compute | None = None,
) -> Simulation:
    """One zero-mean field for each seed, all from one FP64 factor."""
    check_count("the number of seeds", len(seeds))
    theta = model.complete(theta)
    locations = as_locations(locations)
    points = embed(locations, model.distance)
    if not theta["nugget"]:
        check_distinct(points)
    factored = Factored(points, replace(compute or Compute(), precision="100D"))
    factored.factor(correlation_of(model, theta))
    white = np.array([np.random.default_rng(seed).standard_normal(len(points)) for seed in seeds])
    return Simulation(locations=locations, values=math.sqrt(theta["variance"]) * factored.colour(white))
