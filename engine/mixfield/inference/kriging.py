"""Kriging and conditional simulation, from a caller's data and targets."""

import math
from dataclasses import replace

from numpy.typing import ArrayLike

from mixfield.devices.blas import serial_blas
from mixfield.errors import InputError, shown
from mixfield.inference.checks import (
    check_count,
    rows_in,
)
from mixfield.inference.draws import DRAWS_AT_ONCE, by_kriging_residuals, from_covariance
from mixfield.inference.problem import Problem, problem_of_one
from mixfield.inference.results import Prediction, Simulation
from mixfield.inference.settings import Compute, Model, Theta, check_settings
from mixfield.inference.sizes import check_size
from mixfield.inference.targets import TargetSites
from mixfield.inference.universal import Kriging, NormalField
from mixfield.linalg.grid import parse_grid
from mixfield.model.blocks import Block
from mixfield.solver.choice import solver_for, unless_asked
from mixfield.solver.compute import ITERATIVE
from mixfield.solver.iterative.efforts import bytes_to_krige
from mixfield.solver.memory import check_room

_MOST_SIMULATED = 20_000
# Its coordinates, trend, place in the order and results, with the copies that writing them makes.
_BYTES_FOR_A_TARGET = 200
_WITHOUT = "use --solver iterative, which draws without that covariance"


def check_targets(n: int, count: int, draws: int = 0, compute: Compute = Compute()) -> None:
    """Refuse, from the numbers alone, to krige or to draw at `count` targets from n observations."""
    what = f"{shown(draws)} draw{'s' * (draws > 1)} at {count:,} targets from {n:,} points"
    with_covariance = draws and compute.solver != ITERATIVE
    if with_covariance and count > _MOST_SIMULATED:
        raise InputError(
            f"conditional simulation holds the targets' joint covariance, so it takes at most "
            f"{_MOST_SIMULATED} of them, not {count}: use a coarser grid or a smaller region, or {_WITHOUT}"
        )
    check_room(count * _BYTES_FOR_A_TARGET, f"{count:,} targets", "use a coarser grid or a smaller region")
    if with_covariance:
        # Three copies each of the targets' covariance, of their covariance with the data, and of the draws.
        needed = 3 * 8 * count * (count + n + draws) + draws * _BYTES_FOR_A_TARGET
        check_room(needed, what, f"ask for fewer draws or fewer targets, or {_WITHOUT}")
        check_size(n, unless_asked(compute))
    elif draws:
        check_room(4 * 8 * draws * (count + n), what, "ask for fewer draws or fewer targets")
        check_size(n + count, compute, min(draws, DRAWS_AT_ONCE))
    elif solver_for(compute, n) == ITERATIVE:
        needed = bytes_to_krige(n, count, compute.tolerance, math.prod(parse_grid(compute.grid)))
        check_room(needed, f"{count:,} targets from {n:,} points", "use a coarser grid, or fewer points")


def block_for(problem: Problem, width: float | None) -> Block | None:
    return None if width is None else Block.of(width, problem.sites, problem.extent.spacing)


@serial_blas()
def predict_from(
    problem: Problem, theta: Theta, compute: Compute, at: TargetSites, refine: bool = False
) -> Prediction:
    if at.block and refine:
        raise InputError("refinement is for points, and not for blocks: use precision 100D instead")
    nodes = len(at.block.weights) if at.block and solver_for(compute, problem.n) == ITERATIVE else 1
    check_targets(problem.n, len(at.points) * nodes, compute=compute)
    kriging = Kriging(NormalField.of(problem, theta, compute), compute, at.points, at.basis, at.block)
    return replace(kriging.predict(refine), block=at.block.width if at.block else None, _labels=at.labels)


@serial_blas()
def draw_from(
    problem: Problem, theta: Theta, compute: Compute, at: TargetSites, draws: int, seed: int
) -> Simulation:
    check_count("draws", draws)
    check_count("seed", seed, least=0)
    check_targets(problem.n, len(at.points), draws, compute)
    compute = unless_asked(compute)
    field = NormalField.of(problem, theta, compute)
    if compute.solver == ITERATIVE:
        drawn = by_kriging_residuals(field, compute, at, draws, seed)
    else:
        mean, of_trend, conditional = Kriging(field, compute, at.points, at.basis).batch(slice(None))
        covariance = conditional.covariance()
        covariance += of_trend @ of_trend.T
        drawn = mean + math.sqrt(field.variance) * from_covariance(covariance, draws, seed, compute.precision)
    link = field.origin.link(at.basis)
    return Simulation(locations=at.locations, values=drawn, time=at.time, _link=link, _labels=at.labels)


def predict(
    locations: ArrayLike,
    values: ArrayLike | str | None,
    targets: ArrayLike,
    theta: Theta,
    *,
    model: Model = Model(),
    compute: Compute = Compute(),
    covariates: ArrayLike | None = None,
    target_covariates: ArrayLike | None = None,
    time: ArrayLike | None = None,
    target_time: ArrayLike | None = None,
    error: ArrayLike | None = None,
    cokrige: ArrayLike | None = None,
    refine: bool = False,
    block: float | None = None,
) -> Prediction:
    """Krige at `targets`, with the parameters `theta` taken as known.

    The targets are taken a batch at a time, so memory does not grow with n times their number.

    Args:
        time, target_time: For a model of space and time: a time for each point, or one for them all.
        error: The known standard deviation of each value's measurement error.
        refine: Bring the means to FP64 accuracy by iterative refinement. The variances stay the factor's.
        cokrige: A second variable's values. Either may be NaN in a row, and the first is predicted.
        block: Predict the average over a square of this width about each target.

    At an observed site the prediction is the observation. Far from the data it is the trend, here zero:

    >>> import mixfield as mf
    >>> model, theta = mf.Model(kernel="exponential", trend="none"), {"variance": 4, "range": 1}
    >>> kriged = mf.predict([[0, 0], [1, 0]], [1.0, 2.0], [[1, 0], [100, 0]], theta, model=model)
    >>> kriged.mean.round(3).tolist(), kriged.variance.round(3).tolist()
    ([2.0, 0.0], [0.0, 4.0])
    """
    check_settings(model=model, compute=compute)
    check_targets(rows_in(locations), rows_in(targets), compute=compute)
    problem = problem_of_one(locations, values, model, covariates, time, error, cokrige)
    at = TargetSites.of(problem, targets, target_covariates, target_time, block_for(problem, block))
    return predict_from(problem, theta, compute, at, refine)


@serial_blas()
def simulate_conditional(
    locations: ArrayLike,
    values: ArrayLike | str | None,
    targets: ArrayLike,
    theta: Theta,
    *,
    model: Model = Model(),
    compute: Compute = Compute(),
    covariates: ArrayLike | None = None,
    target_covariates: ArrayLike | None = None,
    time: ArrayLike | None = None,
    target_time: ArrayLike | None = None,
    error: ArrayLike | None = None,
    cokrige: ArrayLike | None = None,
    draws: int = 1,
    seed: int = 0,
) -> Simulation:
    """Draw the field jointly at `targets`, given the data.

    The draws have the means and variances that `predict` gives, so at an observed site they all agree.
    A seed keeps its draws, so they come from the Cholesky unless `compute` names the iterative solver.

    >>> import mixfield as mf
    >>> data, targets = ([[0, 0], [1, 0]], [1.0, 2.0]), [[1, 0], [5, 0]]
    >>> model = mf.Model(kernel="exponential", trend="none")
    >>> drawn = mf.simulate_conditional(*data, targets, {"variance": 4, "range": 1}, model=model, draws=3)
    >>> drawn.values.shape, drawn.values[:, 0].round(3).tolist()
    ((3, 2), [2.0, 2.0, 2.0])
    """
    check_count("draws", draws)
    check_count("seed", seed, least=0)
    check_settings(model=model, compute=compute)
    check_targets(rows_in(locations), rows_in(targets), draws, compute)
    problem = problem_of_one(locations, values, model, covariates, time, error, cokrige)
    at = TargetSites.of(problem, targets, target_covariates, target_time)
    return draw_from(problem, theta, compute, at, draws, seed)
