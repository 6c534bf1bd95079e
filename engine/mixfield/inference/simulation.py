"""Synthetic Gaussian fields."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mixfield.covariance.distance import embed
from mixfield.covariance.factored import Factored
from mixfield.inference.checks import as_locations, check_count, check_distinct
from mixfield.inference.designs import DESIGNS, Seed, jittered_grid
from mixfield.inference.problem import correlation_of
from mixfield.inference.results import Simulation
from mixfield.inference.settings import Compute, Model, Theta, check_choice, check_settings

__all__ = ["jittered_grid", "simulate", "simulate_at"]


def simulate(
    n: int,
    theta: Theta,
    *,
    replicates: int = 1,
    seed: int = 0,
    design: str = "jittered-grid",
    model: Model = Model(),
    compute: Compute | None = None,
) -> Simulation:
    """Zero-mean fields in the unit square, at a `jittered-grid`, `uniform` or `clustered` design.

    A design's locations depend on n and the seed alone, and asking for more replicates changes no earlier
    one. The arithmetic is FP64, whatever the precision in `compute`.
    """
    check_count("replicates", replicates)
    check_count("seed", seed, least=0)
    check_choice("design", design, DESIGNS)
    of_locations, *of_fields = np.random.SeedSequence(seed).spawn(replicates + 1)
    return simulate_at(DESIGNS[design](n, of_locations), theta, of_fields, model=model, compute=compute)


def simulate_at(
    locations: ArrayLike,
    theta: Theta,
    seeds: Sequence[Seed],
    *,
    model: Model = Model(),
    compute: Compute | None = None,
) -> Simulation:
    """One zero-mean field for each seed, all from one FP64 factor of the points in Morton order."""
    compute = compute or Compute()
    check_settings(model=model, compute=compute)
    check_count("the number of seeds", len(seeds))
    theta = model.complete(theta)
    locations = as_locations(locations)
    points = embed(locations, model.distance)
    if not theta["nugget"]:
        check_distinct(points)
    factored = Factored(points, replace(compute, precision="100D", ordering="morton"))
    factored.factor(correlation_of(model, theta))
    white = np.array([np.random.default_rng(seed).standard_normal(len(points)) for seed in seeds])
    return Simulation(locations=locations, values=math.sqrt(theta["variance"]) * factored.colour(white))
