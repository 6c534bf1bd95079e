"""Universal kriging and conditional simulation."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mixfield.arrays import Floats, Indices
from mixfield.devices.blas import serial_blas
from mixfield.errors import InputError, shown
from mixfield.inference.checks import (
    as_field,
    check_count,
    rows_in,
)
from mixfield.inference.draws import DRAWS_AT_ONCE, by_kriging_residuals, from_covariance
from mixfield.inference.labels import (
    check_same_rows,
)
from mixfield.inference.problem import Problem
from mixfield.inference.results import Prediction, Simulation
from mixfield.inference.settings import Compute, Model, Theta, check_settings
from mixfield.inference.sizes import check_size
from mixfield.inference.targets import TargetSites
from mixfield.linalg.grid import parse_grid
from mixfield.model.correlation import Correlation
from mixfield.solver.choice import solver_for, unless_asked
from mixfield.solver.compute import ITERATIVE
from mixfield.solver.contract import Conditional
from mixfield.solver.iterative.efforts import bytes_to_krige
from mixfield.solver.making import make_solver
from mixfield.solver.memory import check_room
from mixfield.solver.ordering import morton_order

_TARGETS_IN_BLOCK = (64, 1024)
_NUMBERS_IN_BLOCK = 2**24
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


class Kriging:
    """With r the correlations to a target, x its trend columns and h = x - X^T K^-1 r:

    mean = r^T K^-1 z + h^T beta        variance / sigma^2 = 1 - r^T K^-1 r + h^T (X^T K^-1 X)^-1 h
    """

    def __init__(
        self,
        problem: Problem,
        theta: Theta,
        compute: Compute,
        targets: ArrayLike,
        covariates: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> None:
        self.problem, self.targets = problem, TargetSites.of(problem, targets, covariates, time)
        theta = problem.complete(theta)
        self.correlation = Correlation.of(problem.model, theta)
        self.solver = make_solver(problem.sites, compute, self.correlation)
        self.variance, self._nugget = theta["variance"], theta["nugget"]
        evaluation, of_trend = problem.evaluate_with_trend(self.solver, self.correlation, self.variance)
        self._beta = evaluation.coefficients[0]
        residuals = problem.values[0] - problem.trend.basis @ self._beta
        self._columns = np.column_stack([problem.trend.basis, residuals])
        self._condition = self.solver.conditioner(
            self._columns, self.targets.points, math.sqrt(self.variance)
        )
        self._trend_root = np.linalg.inv(np.linalg.qr(of_trend, mode="r"))

    def block(self, rows: Indices | slice) -> tuple[Floats, Floats, Conditional]:
        """The means; g, with g g^T the trend's share of the covariance; and the field's share."""
        basis, conditional = self.targets.basis[rows], self._condition(rows)
        h = basis - conditional.means[:, :-1]
        mean = basis @ self._beta + conditional.means[:, -1]
        # At an observed site the answer is the observation itself, and not that plus rounding.
        exact = (conditional.sites >= 0) & (np.abs(h) < 1e-12).all(axis=1)
        h[exact], mean[exact] = 0.0, self.problem.values[0][conditional.sites[exact]]
        return mean, h @ self._trend_root, conditional

    def predict(self, refine: bool = False) -> Prediction:
        mean, variance = np.empty((2, len(self.targets.points)))
        # Targets that lie together share their neighbours.
        order = morton_order(self.correlation.coordinates(self.targets.points))
        block = int(np.clip(_NUMBERS_IN_BLOCK // self.problem.n // 64 * 64, *_TARGETS_IN_BLOCK))
        for start in range(0, len(order), block):
            rows = order[start : start + block]
            mean[rows], of_trend, conditional = self.block(rows)
            variance[rows] = self.variance * (conditional.variances + np.vecdot(of_trend, of_trend))
        return Prediction(
            mean=np.where(variance == 0, mean, self._refined_means()) if refine else mean,
            variance=np.maximum(variance, 0.0),
            clipped=int(np.sum(variance < 0)),
            arithmetic=self.solver.arithmetic,
            nugget=self._nugget,
        )

    def weights(self, rows: Indices) -> tuple[Floats, Floats]:
        """For a few targets: the weights of the observations, a column for each, and the variances."""
        _, of_trend, conditional = self.block(rows)
        variance = self.variance * (conditional.variances + np.vecdot(of_trend, of_trend))
        return conditional.weights(self.problem.trend.basis @ (self._trend_root @ of_trend.T)), variance

    def _refined_means(self) -> Floats:
        solved = self.solver.solve(self._columns, refine=True)
        gram = self.problem.trend.basis.T @ solved
        step = np.linalg.solve(gram[:, :-1], gram[:, -1])
        weights = solved[:, -1] - solved[:, :-1] @ step
        field = self.solver.multiply(self.correlation, self.targets.points, weights[:, None])
        return np.asarray(self.targets.basis @ (self._beta + step) + field[:, 0])


@serial_blas()
def predict(
    locations: ArrayLike,
    values: ArrayLike,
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
    refine: bool = False,
) -> Prediction:
    """Krige at `targets`, with the parameters `theta` taken as known.

    The targets are taken a block at a time, so memory does not grow with n times their number.

    Args:
        time, target_time: For a model of space and time: a time for each point, or one for them all.
        error: The known standard deviation of each value's measurement error.
        refine: Bring the means to FP64 accuracy by iterative refinement. The variances stay the factor's.

    At an observed site the prediction is the observation. Far from the data it is the trend, here zero:

    >>> import mixfield as mf
    >>> model, theta = mf.Model(kernel="exponential", trend="none"), {"variance": 4, "range": 1}
    >>> kriged = mf.predict([[0, 0], [1, 0]], [1.0, 2.0], [[1, 0], [100, 0]], theta, model=model)
    >>> kriged.mean.round(3).tolist(), kriged.variance.round(3).tolist()
    ([2.0, 0.0], [0.0, 4.0])
    """
    check_settings(model=model, compute=compute)
    check_targets(rows_in(locations), rows_in(targets), compute=compute)
    check_same_rows(locations, values=values)
    problem = Problem(locations, as_field(values), model, covariates, time, error)
    return Kriging(problem, theta, compute, targets, target_covariates, target_time).predict(refine)


@serial_blas()
def simulate_conditional(
    locations: ArrayLike,
    values: ArrayLike,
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
    check_same_rows(locations, values=values)
    problem = Problem(locations, as_field(values), model, covariates, time, error)
    if compute.solver == ITERATIVE:
        at = TargetSites.of(problem, targets, target_covariates, target_time)
        drawn = by_kriging_residuals(problem, problem.complete(theta), compute, at, draws, seed)
        return Simulation(locations=at.locations, values=drawn, time=at.time)
    kriging = Kriging(problem, theta, unless_asked(compute), targets, target_covariates, target_time)
    mean, of_trend, conditional = kriging.block(slice(None))
    covariance = conditional.covariance()
    covariance += of_trend @ of_trend.T
    drawn = mean + math.sqrt(kriging.variance) * from_covariance(covariance, draws, seed, compute.precision)
    return Simulation(locations=kriging.targets.locations, values=drawn, time=kriging.targets.time)
