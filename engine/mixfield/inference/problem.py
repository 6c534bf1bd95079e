"""Data and model together, and the likelihood that any solver gives them."""

import copy
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixfield.arrays import Floats
from mixfield.inference.checks import (
    as_covariates,
    as_errors,
    as_locations,
    as_replicates,
    as_times,
    check_distinct,
)
from mixfield.inference.labels import check_longitude_first, check_same_rows, column_names, split_column
from mixfield.inference.settings import Model, Theta
from mixfield.model.correlation import Correlation
from mixfield.model.extent import Extent
from mixfield.model.sites import Sites
from mixfield.model.trend import Trend
from mixfield.solver.contract import Solver


@dataclass(frozen=True)
class Evaluation:
    """All that one evaluation says, for every replicate and for any variance.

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


@dataclass(frozen=True, eq=False)
class Placed:
    """A caller's locations, times and known errors, checked; and the model, with those two resolved."""

    model: Model
    locations: Floats
    time: Floats | None
    error: Floats | None
    names: tuple[str, ...]
    sites: Sites

    @classmethod
    def of(cls, given: ArrayLike, model: Model, time: ArrayLike | None, error: ArrayLike | None) -> "Placed":
        given, time = split_column(given, model.time, time, "time")
        given, error = split_column(given, model.error, error, "error")
        model = replace(model, time=model.time or time is not None, error=model.error or error is not None)
        if model.distance != "euclidean":
            check_longitude_first(column_names(given), "locations")
        locations = as_locations(given)
        times = None if time is None else as_times(time, len(locations))
        errors = None if error is None else as_errors(error, len(locations))
        return cls(
            model, locations, times, errors, column_names(given), Sites.of(model, locations, times, errors)
        )


def complete(model: Model, theta: Theta, locations: Floats, sites: Sites) -> dict[str, float]:
    theta = model.complete(theta, locations.shape[1])
    if not theta["nugget"]:
        check_distinct(sites)
    return theta


class Problem:
    """Checked replicates on shared sites.

    Attributes:
        model: With its trend, and whether it has times and known errors, resolved.
        coordinate_names, covariate_names: Those of a data frame's columns. Arrays have none.
        columns: The trend's basis, then each replicate less its least-squares trend. Taking that out
            first changes no likelihood, and keeps a large mean from swamping the field.
        least_squares: The coefficients taken out, with a row for each replicate.
    """

    def __init__(
        self,
        locations: ArrayLike,
        values: ArrayLike,
        model: Model,
        covariates: ArrayLike | None = None,
        time: ArrayLike | None = None,
        error: ArrayLike | None = None,
    ) -> None:
        check_same_rows(locations, covariates=covariates, time=time, error=error)
        placed, trend = Placed.of(locations, model, time, error), model.trend or "constant"
        self.model, self.sites = replace(placed.model, trend=trend), placed.sites
        self.locations, self.time, self.error = placed.locations, placed.time, placed.error
        self.coordinate_names, self.covariate_names = placed.names, column_names(covariates)
        self.n = len(self.locations)
        self.covariates = as_covariates(covariates, self.n)
        self.trend = Trend(trend, self.locations, self.covariates, model.distance)
        self.terms = self.trend.basis.shape[1]
        self._hold(as_replicates(values, self.n))

    @cached_property
    def extent(self) -> Extent:
        return Extent.of(self.sites)

    @property
    def beside_locations(self) -> list[Floats | None]:
        """The times and the known errors as parts of a key. Data that have neither add nothing to it."""
        return [] if self.time is None and self.error is None else [self.time, self.error]

    def complete(self, theta: Theta) -> dict[str, float]:
        """Check theta against the model and these sites, and return every parameter."""
        return complete(self.model, theta, self.locations, self.sites)

    def _hold(self, values: Floats) -> None:
        self.values = values
        self.least_squares = values @ self.trend.basis
        self.columns = np.hstack([self.trend.basis, values.T - self.trend.basis @ self.least_squares.T])

    def replicate(self, index: int) -> "Problem":
        return self.with_values(self.values[index : index + 1].copy())

    def with_values(self, values: Floats) -> "Problem":
        other = copy.copy(self)
        other._hold(values)
        return other

    def summarise(self, log_determinant: float, root: Floats) -> tuple[Evaluation, Floats]:
        """Generalised least squares, and its residuals, from a `root` of columns^T K^-1 columns."""
        basis, triangle = np.linalg.qr(root[:, : self.terms])
        projections = basis.T @ root[:, self.terms :]
        residuals = root[:, self.terms :] - basis @ projections
        freedom = self.n
        if self.model.reml:
            log_determinant += 2 * float(np.log(np.abs(triangle.diagonal())).sum())
            freedom -= self.terms
        coefficients = self.least_squares + np.linalg.solve(triangle, projections).T
        squares = np.einsum("ir,ir->r", residuals, residuals)
        return Evaluation(log_determinant, squares, coefficients, freedom), residuals

    def evaluate(self, solver: Solver, correlation: Correlation, variance: float | None) -> Evaluation:
        """With no variance, the solver's tolerance is met at the one that maximises the likelihood."""
        return self.evaluate_with_trend(solver, correlation, variance)[0]

    def evaluate_with_trend(
        self, solver: Solver, correlation: Correlation, variance: float | None
    ) -> tuple[Evaluation, Floats]:
        """Also gives columns whose inner products are those of the trend's basis under K^-1."""

        def summarise(log_determinant: float, root: Floats) -> tuple[tuple[Evaluation, Floats], Floats]:
            evaluation, residuals = self.summarise(log_determinant, root)
            return (evaluation, root[:, : self.terms]), residuals / np.sqrt(evaluation.variances(variance))

        return solver.evaluate(correlation, self.columns, summarise)
