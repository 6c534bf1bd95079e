"""Universal kriging and conditional simulation."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from mixfield.arrays import Floats, Indices
from mixfield.devices.blas import serial_blas
from mixfield.errors import InputError, NumericalError, shown
from mixfield.inference.checks import as_covariates, as_field, as_locations, check_count, check_distinct
from mixfield.inference.labels import (
    check_longitude_first,
    check_same_rows,
    column_names,
    matched_coordinates,
    matched_covariates,
)
from mixfield.inference.problem import Problem, correlation_of
from mixfield.inference.results import Prediction, Simulation
from mixfield.inference.settings import Compute, Model, Theta, check_settings
from mixfield.model.distance import embed
from mixfield.solver.cholesky.conditioning import Conditional, Conditioner
from mixfield.solver.cholesky.factored import Factored
from mixfield.solver.cholesky.refinement import refined_solve, regenerated_product
from mixfield.solver.memory import check_room
from mixfield.solver.ordering import morton_order

_TARGETS_IN_BLOCK = (64, 1024)
_NUMBERS_IN_BLOCK = 2**24
_MOST_SIMULATED = 20_000
# Its coordinates, trend, place in the order and results, with the copies that writing them makes.
_BYTES_FOR_A_TARGET = 200


def check_targets(n: int, count: int, draws: int = 0) -> None:
    """Refuse, from the numbers alone, to krige or to draw at `count` targets from n observations."""
    if draws and count > _MOST_SIMULATED:
        raise InputError(
            f"conditional simulation holds the targets' joint covariance, so it takes at most "
            f"{_MOST_SIMULATED} of them, not {count}: use a coarser grid or a smaller region"
        )
    check_room(count * _BYTES_FOR_A_TARGET, f"{count:,} targets", "use a coarser grid or a smaller region")
    if draws:
        # Three copies each of the targets' covariance, of their covariance with the data, and of the draws.
        what = f"{shown(draws)} draw{'s' * (draws > 1)} at {count:,} targets from {n:,} points"
        needed = 3 * 8 * count * (count + n + draws) + draws * _BYTES_FOR_A_TARGET
        check_room(needed, what, "ask for fewer draws or fewer targets")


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
        covariates: ArrayLike | None,
    ) -> None:
        self.problem = problem
        check_same_rows(targets, covariates=covariates)
        targets = matched_coordinates(targets, problem.coordinate_names)
        if problem.model.distance != "euclidean":
            check_longitude_first(column_names(targets), "targets")
        self.targets = as_locations(targets, "targets")
        covariates = matched_covariates(covariates, problem.covariate_names)
        covariates = as_covariates(covariates, len(self.targets), "targets' covariates")
        for what, at_targets, at_data in (
            ("coordinates", self.targets, problem.locations),
            ("covariates", covariates, problem.covariates),
        ):
            if at_targets.shape[1] != at_data.shape[1]:
                raise InputError(
                    f"the targets have {at_targets.shape[1]} {what} and the data {at_data.shape[1]}: "
                    "give both the same"
                )
        self.points = embed(self.targets, problem.model.distance)
        self._basis = problem.trend.basis_at(self.targets, covariates)
        theta = problem.model.complete(theta)
        self.factored = Factored(problem.points, compute)
        if not theta["nugget"]:
            check_distinct(problem.points)
        self.variance, self._nugget = theta["variance"], theta["nugget"]
        evaluation = problem.evaluate(self.factored, correlation_of(problem.model, theta), self.variance)
        self._beta = evaluation.coefficients[0]
        self.conditioner = Conditioner(self.factored)
        residuals = problem.values[0] - problem.trend.basis @ self._beta
        self._columns = np.column_stack([problem.trend.basis, residuals])
        self._half_solved = self.factored.half_solve(self._columns)
        self._trend_root = np.linalg.inv(np.linalg.qr(self._half_solved[:, :-1], mode="r"))

    def block(self, rows: ArrayLike | slice) -> tuple[Floats, Floats, Conditional]:
        """The means; g, with g g^T the trend's share of the covariance; and the field's share."""
        points, basis = self.points[rows], self._basis[rows]  # type: ignore[index]
        conditional = self.conditioner.at(points)
        kriged = conditional.mean(self._columns, self._half_solved)
        h = basis - kriged[:, :-1]
        mean = basis @ self._beta + kriged[:, -1]
        # At an observed site the answer is the observation itself, and not that plus rounding.
        exact = (conditional.variance == 0) & ~conditional.cross.any(axis=0) & (np.abs(h) < 1e-12).all(axis=1)
        h[exact], mean[exact] = 0.0, (conditional.regression @ self.problem.values[0])[exact]
        return mean, h @ self._trend_root, conditional

    def predict(self, refine: bool = False) -> Prediction:
        mean, variance = np.empty((2, len(self.points)))
        # Targets that lie together share their neighbours.
        order = morton_order(self.points)
        block = int(np.clip(_NUMBERS_IN_BLOCK // self.problem.n // 64 * 64, *_TARGETS_IN_BLOCK))
        for start in range(0, len(order), block):
            rows = order[start : start + block]
            mean[rows], of_trend, conditional = self.block(rows)
            variance[rows] = self.variance * (conditional.variance + np.vecdot(of_trend, of_trend))
        return Prediction(
            mean=np.where(variance == 0, mean, self._refined_means()) if refine else mean,
            variance=np.maximum(variance, 0.0),
            clipped=int(np.sum(variance < 0)),
            arithmetic=self.factored.arithmetic,
            nugget=self._nugget,
        )

    def weights(self, rows: Indices) -> tuple[Floats, Floats]:
        """For a few targets: the weights of the observations, a column for each, and the variances."""
        _, of_trend, conditional = self.block(rows)
        towards = conditional.cross + self.problem.trend.basis @ (self._trend_root @ of_trend.T)
        variance = self.variance * (conditional.variance + np.vecdot(of_trend, of_trend))
        return conditional.regression.toarray().T + self.factored.solve(towards), variance

    def _refined_means(self) -> Floats:
        problem, factored = self.problem, self.factored
        solved = refined_solve(factored, self._columns)
        gram = problem.trend.basis.T @ solved
        step = np.linalg.solve(gram[:, :-1], gram[:, -1])
        weights = solved[:, -1] - solved[:, :-1] @ step
        field = regenerated_product(factored, factored.correlation, self.points, weights[:, None])
        return np.asarray(self._basis @ (self._beta + step) + field[:, 0])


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
    refine: bool = False,
) -> Prediction:
    """Krige at `targets`, a block at a time, so that memory does not grow with n times their number.

    Args:
        refine: Bring the means to FP64 accuracy by iterative refinement. The variances stay the factor's.
    """
    check_settings(model=model, compute=compute)
    check_same_rows(locations, values=values)
    problem = Problem(locations, as_field(values), model, covariates)
    return Kriging(problem, theta, compute, targets, target_covariates).predict(refine)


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
    draws: int = 1,
    seed: int = 0,
) -> Simulation:
    """Draw the field jointly at `targets`, given the data. The draws have `predict`'s means and variances."""
    check_count("draws", draws)
    check_count("seed", seed, least=0)
    targets = matched_coordinates(targets, column_names(locations))
    check_targets(len(as_locations(locations)), len(as_locations(targets, "targets")), draws)
    check_settings(model=model, compute=compute)
    check_same_rows(locations, values=values)
    problem = Problem(locations, as_field(values), model, covariates)
    kriging = Kriging(problem, theta, compute, targets, target_covariates)
    mean, of_trend, conditional = kriging.block(slice(None))
    covariance = kriging.conditioner.covariance(kriging.points, conditional)
    covariance += of_trend @ of_trend.T
    variances = covariance.diagonal().copy()
    # Pivoting copes with a singular covariance, as at observed or repeated targets, with no jitter.
    packed, pivots, rank, _ = lapack.dpstrf(covariance.T, tol=1e-14, lower=True, overwrite_a=True)
    root = np.tril(packed[:, :rank])[np.argsort(pivots)]
    if np.any(np.abs(np.vecdot(root, root) - variances) > 1e-3 * np.abs(variances) + 1e-10):
        raise NumericalError(
            f"the conditional covariance is not positive semidefinite in {compute.precision}: "
            "use precision 100D, or targets that lie further apart"
        )
    white = np.random.default_rng(seed).standard_normal((draws, rank))
    return Simulation(locations=kriging.targets, values=mean + math.sqrt(kriging.variance) * white @ root.T)
