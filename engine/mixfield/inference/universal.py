"""Universal kriging of one field on the normal scale."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from mixfield.arrays import Floats, Indices
from mixfield.inference.evaluation import NormalValues
from mixfield.inference.marginals import Normalised
from mixfield.inference.problem import Problem
from mixfield.inference.results import Prediction
from mixfield.inference.settings import Compute, Theta
from mixfield.inference.targets import TargetSites
from mixfield.model.blocks import Block
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver.contract import Conditional
from mixfield.solver.making import make_solver
from mixfield.solver.ordering import morton_order

_TARGETS_IN_BATCH = (64, 1024)
_NUMBERS_IN_BATCH = 2**24


@dataclass(frozen=True, eq=False)
class NormalField:
    """Data and parameters as kriging sees them.

    Attributes:
        basis: The columns of the trend that kriging estimates.
        values: Less any trend that is taken as known.
    """

    sites: Sites
    basis: Floats
    values: Floats
    correlation: Correlation
    variance: float
    nugget: float
    origin: Normalised

    @classmethod
    def of(cls, problem: Problem, theta: Theta, compute: Compute) -> "NormalField":
        theta = problem.complete(theta)
        correlation, variance = Correlation.of(problem.model, theta), theta["variance"]
        origin = problem.marginal.normalised(
            correlation,
            variance,
            lambda: problem.evaluate(make_solver(problem.sites, compute, correlation), correlation, variance),
        )
        field = cls(
            problem.sites, problem.trend.basis, origin.values, correlation, variance, theta["nugget"], origin
        )
        basis, known = field.split(problem.trend.basis)
        return replace(field, basis=basis, values=origin.values - known)

    def split(self, basis: Floats) -> tuple[Floats, Floats]:
        """From the whole trend's basis at some points: the columns to estimate, and the known trend."""
        known = self.origin.known
        return (basis, np.zeros(len(basis))) if known is None else (basis[:, :0], basis @ known)

    def take(self, rows: Indices) -> "NormalField":
        return replace(self, sites=self.sites.take(rows), basis=self.basis[rows], values=self.values[rows])


class Kriging:
    """With r the correlations to a target, x its trend columns and h = x - X^T K^-1 r:

    mean = r^T K^-1 z + h^T beta        variance / sigma^2 = 1 - r^T K^-1 r + h^T (X^T K^-1 X)^-1 h

    Args:
        points, basis: The targets, as the field's sites are, and the whole trend's basis there.
    """

    def __init__(
        self, field: NormalField, compute: Compute, points: Floats, basis: Floats, block: Block | None = None
    ) -> None:
        self.field, self._points, self._link = field, points, field.origin.link(basis)
        self._basis, self._known = field.split(basis)
        self.solver = make_solver(field.sites, compute, field.correlation)
        evaluation, self._trend_root = NormalValues(field.basis, field.values[None]).evaluate(
            partial(self.solver.evaluate, field.correlation), field.variance
        )
        self._beta = evaluation.coefficients[0]
        self._columns = np.column_stack([field.basis, field.values - field.basis @ self._beta])
        self._condition = self.solver.conditioner(self._columns, points, math.sqrt(field.variance), block)

    @classmethod
    def of(
        cls,
        problem: Problem,
        theta: Theta,
        compute: Compute,
        targets: ArrayLike,
        covariates: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> "Kriging":
        at = TargetSites.of(problem, targets, covariates, time)
        return cls(NormalField.of(problem, theta, compute), compute, at.points, at.basis)

    def batch(self, rows: Indices | slice) -> tuple[Floats, Floats, Conditional]:
        """The means; g, with g g^T the trend's share of the covariance; and the field's share."""
        basis, conditional = self._basis[rows], self._condition(rows)
        h = basis - conditional.means[:, :-1]
        mean = basis @ self._beta + conditional.means[:, -1]
        # At an observed site the answer is the observation itself, and not that plus rounding.
        exact = (conditional.sites >= 0) & (np.abs(h) < 1e-12).all(axis=1)
        h[exact], mean[exact] = 0.0, self.field.values[conditional.sites[exact]]
        return mean + self._known[rows], h @ self._trend_root, conditional

    def predict(self, refine: bool = False) -> Prediction:
        field, (mean, variance) = self.field, np.empty((2, len(self._points)))
        # Targets that lie together share their neighbours.
        order = morton_order(field.correlation.coordinates(self._points))
        size = int(np.clip(_NUMBERS_IN_BATCH // len(field.sites) // 64 * 64, *_TARGETS_IN_BATCH))
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            mean[rows], of_trend, conditional = self.batch(rows)
            variance[rows] = field.variance * (conditional.variances + np.vecdot(of_trend, of_trend))
        return Prediction(
            mean=np.where(variance == 0, mean, self._refined_means()) if refine else mean,
            variance=np.maximum(variance, 0.0),
            clipped=int(np.sum(variance < 0)),
            arithmetic=self.solver.arithmetic,
            nugget=field.nugget,
            _link=self._link,
        )

    def weights(self, rows: Indices) -> tuple[Floats, Floats]:
        """For a few targets: the weights of the observations, a column for each, and the variances."""
        _, of_trend, conditional = self.batch(rows)
        variance = self.field.variance * (conditional.variances + np.vecdot(of_trend, of_trend))
        return conditional.weights(self.field.basis @ (self._trend_root @ of_trend.T)), variance

    def _refined_means(self) -> Floats:
        solved = self.solver.solve(self._columns, refine=True)
        gram = self.field.basis.T @ solved
        step = np.linalg.solve(gram[:, :-1], gram[:, -1])
        weights = solved[:, -1] - solved[:, :-1] @ step
        field = self.solver.multiply(self.field.correlation, self._points, weights[:, None])
        return np.asarray(self._basis @ (self._beta + step) + field[:, 0] + self._known)
