"""Synthetic Gaussian fields."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Number

import numpy as np
from numpy.typing import ArrayLike

from mixfield.errors import InputError
from mixfield.inference.checks import as_locations, check_count, check_distinct
from mixfield.inference.designs import DESIGNS, Seed, jittered_grid
from mixfield.inference.problem import correlation_of
from mixfield.inference.results import Simulation
from mixfield.inference.settings import Compute, Model, Theta, check_choice, check_settings
from mixfield.inference.sizes import check_size
from mixfield.model.distance import embed
from mixfield.solver.cholesky.factored import Factored
from mixfield.solver.remedies import Remedies, advising

__all__ = ["check_simulation", "jittered_grid", "simulate", "simulate_at"]


def simulate(
    n: int | ArrayLike,
    theta: Theta,
    *,
    replicates: int = 1,
    seed: int = 0,
    design: str = "jittered-grid",
    model: Model = Model(),
    compute: Compute | None = None,
) -> Simulation:
    """Zero-mean fields at n locations in the unit square, or at the caller's own sites.

    A design's locations depend on n and the seed alone, and asking for more replicates changes no earlier
    one. The arithmetic is FP64, whatever the precision in `compute`.

    Args:
        n: The number of locations, or the sites themselves, as a row of two or three coordinates for
            each. The values come in the order of the sites, which may repeat if theta has a nugget.
        design: Where the n locations lie: `jittered-grid`, `uniform` or `clustered`.
    """
    check_count("replicates", replicates)
    check_count("seed", seed, least=0)
    check_choice("design", design, DESIGNS)
    if isinstance(n, Number) and not isinstance(n, Integral):
        raise InputError(f"n is {n}: give a whole number of locations, or an array of sites")
    sites = None if _is_count(n) else as_locations(n, "sites")
    if sites is not None and design != "jittered-grid":
        raise InputError(f"design {design!r} chooses locations, and the sites are given: leave it out")
    count = int(np.asarray(n)) if sites is None else len(sites)
    check_count("n", count)
    check_simulation(count, replicates, model, compute or Compute())
    of_locations, *of_fields = np.random.SeedSequence(seed).spawn(replicates + 1)
    locations = DESIGNS[design](count, of_locations) if sites is None else sites
    return simulate_at(locations, theta, of_fields, model=model, compute=compute)


def _is_count(n: object) -> bool:
    return isinstance(n, Integral) or (isinstance(n, np.ndarray) and not n.ndim and n.dtype.kind in "iu")


def check_simulation(n: int, replicates: int, model: Model, compute: Compute) -> None:
    """Refuse a size that cannot work, before the locations and the seeds are drawn."""
    check_settings(model=model, compute=compute)
    with advising(
        Remedies(points="ask for at most {} locations", replicates="ask for at most {} replicates")
    ):
        check_size(n, replace(compute, precision="100D"), replicates)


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
    check_count("the number of seeds", len(seeds))
    locations = as_locations(locations)
    check_simulation(len(locations), len(seeds), model, compute)
    theta = model.complete(theta)
    points = embed(locations, model.distance)
    if not theta["nugget"]:
        check_distinct(points)
    factored = Factored(points, replace(compute, precision="100D", ordering="morton"))
    factored.factor(correlation_of(model, theta))
    white = np.array([np.random.default_rng(seed).standard_normal(len(points)) for seed in seeds])
    return Simulation(locations=locations, values=math.sqrt(theta["variance"]) * factored.colour(white))
