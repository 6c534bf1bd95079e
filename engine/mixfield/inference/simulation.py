"""Synthetic Gaussian fields."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Number

import numpy as np
from numpy.typing import ArrayLike

from mixfield.arrays import Floats
from mixfield.errors import InputError
from mixfield.inference.checks import check_count, rows_in
from mixfield.inference.designs import DESIGNS, Seed, jittered_grid, uniform_times
from mixfield.inference.problem import Placed, check_repeats
from mixfield.inference.results import Simulation
from mixfield.inference.settings import Compute, Model, Theta, check_choice, check_settings
from mixfield.inference.sizes import check_size
from mixfield.inference.tabular import Labels
from mixfield.model import links
from mixfield.model.correlation import Correlation
from mixfield.solver.compute import ITERATIVE
from mixfield.solver.making import make_solver
from mixfield.solver.remedies import Remedies, advising

__all__ = ["check_simulation", "jittered_grid", "simulate", "simulate_at"]


def simulate(
    n: int | ArrayLike,
    theta: Theta,
    *,
    replicates: int = 1,
    seed: int = 0,
    design: str = "jittered-grid",
    dimensions: int = 2,
    time: ArrayLike | None = None,
    error: ArrayLike | None = None,
    mean: float = 0.0,
    model: Model = Model(),
    compute: Compute | None = None,
) -> Simulation:
    """Simulate fields at n locations in the unit square or at your own sites.

    A design's locations depend on n and the seed alone, and asking for more replicates changes no earlier
    one. The arithmetic is FP64, whatever the precision in `compute`.

    Args:
        n: The number of locations, or the sites themselves, as a row of one, two or three coordinates for
            each. The values come in the order of the sites, which may repeat if theta has a nugget.
        design: Where the n locations lie: `jittered-grid`, `uniform` or `clustered`.
        dimensions: How many coordinates the n locations have: 1, 2 or 3.
        time: Each location's time. For a model of space and time, they are by default uniform from 0 to 1.
        error: The standard deviation of a measurement error to add to each value.
        mean: The constant trend. Under the Box-Cox transform it is on the normal scale.

    >>> import mixfield as mf
    >>> theta = {"variance": 1.5, "range": 0.1, "smoothness": 1.0}
    >>> field = mf.simulate(100, theta, replicates=3, seed=1)
    >>> field.locations.shape, field.values.shape
    ((100, 2), (3, 100))
    """
    check_count("replicates", replicates)
    check_count("seed", seed, least=0)
    check_choice("design", design, DESIGNS)
    if isinstance(n, Number) and not isinstance(n, Integral):
        raise InputError(f"n is {n}: give a whole number of locations, or an array of sites")
    if not (designed := _is_count(n)) and (design, dimensions) != ("jittered-grid", 2):
        chosen = f"design {design!r}" if dimensions == 2 else "dimensions"
        raise InputError(f"{chosen} chooses locations, and the sites are given: leave it out")
    if dimensions not in (1, 2, 3):
        raise InputError(f"dimensions is {dimensions}: choose 1, 2 or 3")
    count = int(np.asarray(n)) if designed else rows_in(n)
    check_count("n", count)
    check_simulation(count, replicates, model, compute or Compute())
    of_locations, *of_fields = np.random.SeedSequence(seed).spawn(replicates + 1)
    if time is None and (model.time is True or (model.family.of_time and not model.time)):
        time = uniform_times(count, of_locations)
    locations = DESIGNS[design](count, of_locations, dimensions) if designed else n
    return simulate_at(
        locations, theta, of_fields, model=model, compute=compute, time=time, error=error, mean=mean
    )


def _is_count(n: object) -> bool:
    return isinstance(n, Integral) or (isinstance(n, np.ndarray) and not n.ndim and n.dtype.kind in "iu")


def for_draws(compute: Compute) -> Compute:
    """A seed must keep its field, so the solver is the Cholesky in FP64 unless another is asked for."""
    return compute if compute.solver == ITERATIVE else replace(compute, precision="100D", ordering="morton")


def check_simulation(n: int, replicates: int, model: Model, compute: Compute) -> None:
    """Refuse a size that cannot work, before the locations and the seeds are drawn."""
    check_settings(model=model, compute=compute)
    with advising(
        Remedies(points="ask for at most {} locations", replicates="ask for at most {} replicates")
    ):
        check_size(n * (1 + bool(model.cokrige)), for_draws(compute), replicates)


def simulate_at(
    locations: ArrayLike,
    theta: Theta,
    seeds: Sequence[Seed],
    *,
    model: Model = Model(),
    compute: Compute | None = None,
    time: ArrayLike | None = None,
    error: ArrayLike | None = None,
    mean: float = 0.0,
) -> Simulation:
    """One field for each seed, all from one FP64 factor of the points in Morton order."""
    compute = compute or Compute()
    check_count("the number of seeds", len(seeds))
    check_simulation(rows_in(locations), len(seeds), model, compute)
    placed = Placed.of(locations, model, time, error)
    theta, rows = placed.model.complete(theta, placed.locations.shape[1]), np.arange(len(placed.sites))
    if not math.isfinite(mean):
        raise InputError(f"the mean is {mean}: give a finite number")
    sites = placed.sites.pair(rows, rows) if model.cokrige else placed.sites
    check_repeats(sites, theta, np.resize(rows, len(sites)))
    correlation = Correlation.of(placed.model, theta)
    # The Cholesky orders the points as they are, so that one seed gives like fields at like parameters.
    solver = make_solver(sites, for_draws(compute), correlation if compute.solver == ITERATIVE else None)
    white = np.array([np.random.default_rng(seed).standard_normal(len(sites)) for seed in seeds])
    values = math.sqrt(theta["variance"]) * solver.simulate(correlation, white)
    return Simulation(
        locations=placed.locations,
        values=_in_data_units(values[:, : len(rows)], model, theta, mean),
        time=placed.time,
        error=placed.error,
        cokrige=values[:, len(rows) :] * math.sqrt(correlation.theta["variance2"]) if model.cokrige else None,
        _labels=Labels.of(locations, placed.locations, placed.time),
    )


def _in_data_units(fields: Floats, model: Model, theta: Theta, mean: float) -> Floats:
    normal = fields + mean if mean else fields
    if model.transform == "tukey-gh":
        sigma = math.sqrt(theta["variance"] + theta["nugget"])
        values = links.Tukey(theta["g"], theta["h"], sigma, np.array(mean)).to_data(normal)
    elif model.transform:
        if count := np.count_nonzero(theta["power"] * normal <= -1):
            raise InputError(
                f"{count} of the normal values lie beyond {-1 / theta['power']:g}, where the Box-Cox "
                f"transform of power {theta['power']:g} gives no value: move the mean away from that, or "
                "lower the variance"
            )
        values = links.BoxCox(theta["power"]).to_data(normal)
    else:
        return normal
    if not np.isfinite(values).all():
        raise InputError("the transform takes some values beyond FP64's range: lower its parameters")
    return values
