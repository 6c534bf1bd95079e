"""Generalised least squares for normal values, from the inner products that any solver gives."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from mixfield.arrays import Floats
from mixfield.solver.contract import Summarise, Summary


class Inner(Protocol):
    """Summarises some columns under one K, as a solver's `evaluate` does."""

    def __call__(self, columns: Floats, summarise: Summarise[Summary], /) -> Summary: ...


def as_white_noise(columns: Floats, summarise: Summarise[Summary], /) -> Summary:
    return summarise(0.0, columns)[0]


@dataclass(frozen=True)
class Evaluation:
    """All that one evaluation says, for every replicate and for any variance.

    Attributes:
        log_determinant: Of K; under REML, of the correlation among orthonormal contrasts.
        squares: The residuals' r^T K^-1 r, for each replicate.
        coefficients: The trend's, in its basis, with a row for each replicate.
        freedom: n; under REML, less the number of coefficients.
        spread: The coefficients' covariance, over the variance. Format version 1 did not save it.
        jacobians: For each replicate, the logarithm of that of the map from its values to normal ones.
        passes: How many times K was computed.
    """

    log_determinant: float
    squares: Floats
    coefficients: Floats
    freedom: int
    spread: Floats | None = None
    jacobians: Floats | None = None
    passes: int = 1

    def to_json(self) -> list[Any]:
        parts = self.squares, self.coefficients, self.freedom, self.spread, self.jacobians
        return [self.log_determinant, *(np.asarray(part).tolist() for part in parts)]

    @classmethod
    def from_json(cls, record: list[Any]) -> "Evaluation":
        spread, jacobians = (None if part is None else np.array(part) for part in record[4:] or (None, None))
        return cls(record[0], np.array(record[1]), np.array(record[2]), record[3], spread, jacobians)

    def replicate(self, index: int) -> "Evaluation":
        jacobians = None if self.jacobians is None else self.jacobians[[index]]
        return replace(
            self, squares=self.squares[[index]], coefficients=self.coefficients[[index]], jacobians=jacobians
        )

    def variances(self, given: float | None) -> Floats:
        """The given variance, or else the one that maximises each replicate's likelihood."""
        return self.squares / self.freedom if given is None else np.full(len(self.squares), given)

    def logliks(self, variance: float | None) -> Floats:
        variances = self.variances(variance)
        scale = self.freedom * np.log(2 * math.pi * variances)
        normal = np.asarray(-(scale + self.log_determinant + self.squares / variances) / 2)
        return normal if self.jacobians is None else normal + self.jacobians


Enough = Callable[[], float]
"""A gain in log-likelihood below which an inner maximisation may stop."""


class NormalValues:
    """Replicates with a trend in the columns of `basis`.

    Attributes:
        columns: The basis, then each replicate less its least-squares trend. Taking that out first changes
            no likelihood, and keeps a large mean from swamping the field.
        least_squares: The coefficients taken out, with a row for each replicate.
    """

    def __init__(self, basis: Floats, values: Floats, reml: bool = False) -> None:
        self._terms, self._reml = basis.shape[1], reml
        self.least_squares = values @ basis
        self.columns = np.hstack([basis, values.T - basis @ self.least_squares.T])

    @property
    def residuals(self) -> Floats:
        """From least squares, with a column for each replicate."""
        return self.columns[:, self._terms :]

    def evaluate(self, inner: Inner, variance: float | None) -> tuple[Evaluation, Floats]:
        """Also gives the inverse of a triangular root of the basis's inner products under K^-1.

        With no variance, the solver's tolerance is met at the one that maximises the likelihood.
        """

        def summarise(log_determinant: float, root: Floats) -> tuple[tuple[Evaluation, Floats], Floats]:
            basis, triangle = np.linalg.qr(root[:, : self._terms])
            projections = basis.T @ root[:, self._terms :]
            residuals = root[:, self._terms :] - basis @ projections
            if self._reml:
                log_determinant += 2 * float(np.log(np.abs(triangle.diagonal())).sum())
            inverse = np.linalg.inv(triangle)
            evaluation = Evaluation(
                log_determinant,
                np.einsum("ir,ir->r", residuals, residuals),
                self.least_squares + np.linalg.solve(triangle, projections).T,
                len(self.columns) - self._reml * self._terms,
                inverse @ inverse.T,
            )
            return (evaluation, inverse), residuals / np.sqrt(evaluation.variances(variance))

        return inner(self.columns, summarise)
