"""Solves of FP64 accuracy from a low-precision factor."""

import math

import numpy as np

from mixfield.arrays import Floats
from mixfield.devices.precision import Precision
from mixfield.devices.scratch import strips
from mixfield.errors import NumericalError
from mixfield.model.correlation import Correlation
from mixfield.solver.cholesky.factored import Factored

_MOST_STEPS = 60
_ROWS_IN_TASK = 256


def regenerated_product(
    factored: Factored, correlation: Correlation, targets: Floats, columns: Floats
) -> Floats:
    """R(targets, sites) columns, with R generated in FP64 and never held."""
    result = np.empty((len(targets), columns.shape[1]))
    targets, sources = correlation.coordinates(targets), correlation.coordinates(factored.sites.points)

    def multiply(start: int) -> None:
        points, out = targets[start : start + _ROWS_IN_TASK], result[start : start + _ROWS_IN_TASK]
        for rows in strips(len(points), len(columns)):
            out[rows] = correlation.strip(points[rows], sources) @ columns

    factored.team.divide(result, multiply, range(0, len(targets), _ROWS_IN_TASK), factored.threads)
    return result


def refined_solve(factored: Factored, columns: Floats, variant: str) -> Floats:
    """K^-1 columns, by iterative refinement against blocks of K regenerated in FP64.

    It stops when the residual stops falling, and accepts the answer only if its backward error is one that
    an FP64 factorization could have left.
    """
    correlation, points = factored.correlation, factored.sites.points
    nuggets = correlation.nuggets(factored.sites)[:, None]

    def times(x: Floats) -> Floats:
        return regenerated_product(factored, correlation, points, x) + nuggets * x

    norm = times(np.ones((len(points), 1))).max()
    best, best_error = columns, math.inf
    solution = factored.solve(columns)
    for _ in range(_MOST_STEPS):
        residual = columns - times(solution)
        scale = norm * np.abs(solution).max(axis=0) + np.abs(columns).max(axis=0)
        error = float(np.max(np.abs(residual).max(axis=0) / np.where(scale > 0, scale, 1.0)))
        if not error < 0.9 * best_error:
            break
        best, best_error = solution, error
        if error < Precision.DOUBLE.roundoff / 4:
            break
        solution = solution + factored.solve(residual)
    if best_error > Precision.DOUBLE.roundoff * math.sqrt(len(points)):
        raise NumericalError(
            f"iterative refinement stopped at a backward error of {best_error:.1e}: the factor in "
            f"{variant} is too coarse for this field; use a +W variant, or auto"
        )
    return best
