"""Data and model together, and the likelihood that any half-solve gives them."""

import copy
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixfield.arrays import Floats
from mixfield.inference.checks import as_covariates, as_locations, as_replicates
from mixfield.inference.labels import check_longitude_first, check_same_rows, column_names
from mixfield.inference.settings import Model, Theta
from mixfield.model.correlation import Correlation
from mixfield.model.distance import embed
from mixfield.model.trend import Trend
from mixfield.solver.cholesky.factored import Factored


def correlation_of(model: Model, theta: Theta) -> Correlation:
    noise = theta["nugget"] / theta["variance"]
    return Correlation(model.kernel, model.distance, theta["range"], theta["smoothness"], noise)


@dataclass(frozen=True)
class Evaluation:
    """All that one factorization says, for every replicate and for any variance.

    Attributes:
        log_determinant: Of K; under REML, of the correlation among orthonormal contrasts.
        squares: The residuals' r^T K^-1 r, for each replicate.
        coefficients: The trend's, in its basis, with a row for each replicate.
        freedom: n; under REML, less the number of coefficients.
    """

    log_determinant: float
    squares: Floats
    coefficients: Floats
    freedom: int

    def to_json(self) -> list[Any]:
        return [self.log_determinant, self.squares.tolist(), self.coefficients.tolist(), self.freedom]

    @classmethod
    def from_json(cls, record: list[Any]) -> "Evaluation":
        return cls(record[0], np.array(record[1]), np.array(record[2]), record[3])

    def replicate(self, index: int) -> "Evaluation":
        return replace(self, squares=self.squares[[index]], coefficients=self.coefficients[[index]])

    def variances(self, given: float | None) -> Floats:
        """The given variance, or else the one that maximises each replicate's likelihood."""
        return self.squares / self.freedom if given is None else np.full(len(self.squares), given)

    def logliks(self, variance: float | None) -> Floats:
        variances = self.variances(variance)
        scale = self.freedom * np.log(2 * math.pi * variances)
        return np.asarray(-(scale + self.log_determinant + self.squares / variances) / 2)


class Problem:
    """Checked replicates on shared locations.

    Attributes:
        points: The locations, embedded.
        coordinate_names, covariate_names: Those of a data frame's columns. Arrays have none.
        columns: The trend's basis, then each replicate less its least-squares trend. Taking that out
            first changes no likelihood, and keeps a large mean from swamping the field.
        least_squares: The coefficients taken out, with a row for each replicate.
    """

    def __init__(
        self, locations: ArrayLike, values: ArrayLike, model: Model, covariates: ArrayLike | None
    ) -> None:
        trend = model.trend or "constant"
        self.model = replace(model, trend=trend)
        self.coordinate_names, self.covariate_names = column_names(locations), column_names(covariates)
        if model.distance != "euclidean":
            check_longitude_first(self.coordinate_names, "locations")
        check_same_rows(locations, covariates=covariates)
        self.locations = as_locations(locations)
        self.n = len(self.locations)
        self.covariates = as_covariates(covariates, self.n)
        self.points = embed(self.locations, model.distance)
        self.trend = Trend(trend, self.locations, self.covariates, model.distance)
        self.terms = self.trend.basis.shape[1]
        self._hold(as_replicates(values, self.n))

    def _hold(self, values: Floats) -> None:
        self.values = values
        self.least_squares = values @ self.trend.basis
        self.columns = np.hstack([self.trend.basis, values.T - self.trend.basis @ self.least_squares.T])

    def replicate(self, index: int) -> "Problem":
        single = copy.copy(self)
        single._hold(self.values[index : index + 1].copy())
        return single

    def summarise(self, log_determinant: float, half_solved: Floats) -> tuple[Evaluation, Floats]:
        """Generalised least squares on the half-solved `columns`. Also returns the half-solved residuals."""
        basis, triangle = np.linalg.qr(half_solved[:, : self.terms])
        projections = basis.T @ half_solved[:, self.terms :]
        residuals = half_solved[:, self.terms :] - basis @ projections
        freedom = self.n
        if self.model.reml:
            log_determinant += 2 * float(np.log(np.abs(triangle.diagonal())).sum())
            freedom -= self.terms
        coefficients = self.least_squares + np.linalg.solve(triangle, projections).T
        squares = np.einsum("ir,ir->r", residuals, residuals)
        return Evaluation(log_determinant, squares, coefficients, freedom), residuals

    def evaluate(self, factored: Factored, correlation: Correlation, variance: float | None) -> Evaluation:
        """Generate, factor and solve, until the factor passes its check."""
        while True:
            factored.factor(correlation)
            half_solved = factored.half_solve(self.columns)
            evaluation, residuals = self.summarise(factored.log_determinant(), half_solved)
            if factored.check(residuals / np.sqrt(evaluation.variances(variance))):
                return evaluation
