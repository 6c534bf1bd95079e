"""The error of a low-precision factor: predicted from the norms of tiles, and measured by probes.

The computed factor has L L^T = A + E. With F = L^-1 E L^-T and e the standardised residuals, the
log-likelihood is off by (e^T F e - trace F) / 2 to first order. Where the model holds, that has mean zero
and standard deviation |F| / sqrt(2), in the Frobenius norm.
"""

import math
from collections.abc import Callable

import numpy as np

from mixfield.arrays import Floats, Stored
from mixfield.devices.precision import Precision
from mixfield.linalg.bands import PrecisionMap
from mixfield.linalg.products import multiply_symmetric
from mixfield.linalg.solves import solve_lower, solve_upper
from mixfield.linalg.tiles import Block, TileMatrix

STANDARD_DEVIATIONS = 4.0
_PROBES = 4
_PROBE_SEED = 20_220_401
# The measured error is that of first order. The whole was at most 9% larger in trials with far worse factors.
_FOR_HIGHER_ORDERS = 1.1
# The variance of the relative error of a product of two rounded operands, in squared unit roundoffs.
_PRODUCT_VARIANCE = 0.36


def tile_norms(matrix: TileMatrix, threads: int) -> Floats:
    """For each tile below the diagonal, the 2-norm of its columns' sums of squares."""

    def measure(block: Block, squared_norms: Stored) -> None:
        for i in block.tiles:
            squares = matrix.team.devices[block.place].column_squares(block.part(i)).astype(np.float64)
            squared_norms[i, block.column] = (squares * squares).sum()

    below = [block for column in matrix.below for block in column]
    return np.sqrt(matrix.collect((matrix.tiling.count,) * 2, measure, below, threads))


def cheapest_map(norms: Floats, low: Precision, deviation: float) -> tuple[PrecisionMap, float]:
    """Put as many flops in `low`, and the rest in FP32, as a standard deviation of the error allows.

    For a matrix close to the identity, L_ik is close to A_ik, and rounding the operands of tile (i, j) adds
    at most a constant times the sum over k < j of norm_ik norm_jk to the variance. Its flops grow as j.
    A diagonal tile's updates can be lowered too: its POTRF stays in FP32.

    Returns:
        The map, and the standard deviation that it is expected to give.
    """
    rows, columns = np.tril_indices(len(norms))
    variances = _PRODUCT_VARIANCE * low.roundoff**2 * (norms @ norms.T)[rows, columns]
    order = np.argsort(variances / np.maximum(columns, 1), kind="stable")
    # Column 0 is never updated.
    lowered = order[(np.cumsum(variances[order]) <= deviation**2) & (columns[order] > 0)]
    letters = np.full(norms.shape, str(Precision.SINGLE))
    letters[rows[lowered], columns[lowered]] = str(low)
    return tuple("".join(row[: i + 1]) for i, row in enumerate(letters)), math.sqrt(variances[lowered].sum())


class Probes:
    """Seeded vectors v and the products A v, taken before A is factored. A check costs O(n^2).

    Args:
        exact_forms: x^T A x for each column x, with A generated again in FP64.
        tolerance: Residuals whose error the probes cannot put below this have it measured.
    """

    def __init__(
        self, matrix: TileMatrix, threads: int, exact_forms: Callable[[Floats], Floats], tolerance: float
    ) -> None:
        self._matrix, self._threads = matrix, threads
        self._exact_forms, self._tolerance = exact_forms, tolerance
        self._vectors = np.random.default_rng(_PROBE_SEED).choice([-1.0, 1.0], (matrix.tiling.n, _PROBES))
        self._products = multiply_symmetric(matrix, self._vectors, threads, rough=True)

    def error(self, residuals: Floats) -> float:
        """A likely bound on the log-likelihood's error, for the worst column of standardised residuals.

        v - (L L^T)^-1 A v = (L L^T)^-1 E v. That matrix is similar to F, so it has the same trace and at
        least the same norm. With x = L^-T e, the quadratic form's error is e^T F e = x^T E x. Whatever
        the data, its variance is at most 2 sum(x_i^4 |E_i|^2), where E_i is a row: one outlier counts
        with its fourth power.
        """
        halfway = solve_lower(self._matrix, self._products, self._threads, rough=True)
        solved = solve_upper(self._matrix, np.hstack([halfway, residuals]), self._threads, rough=True)
        misses, squares = self._vectors - solved[:, :_PROBES], solved[:, _PROBES:] ** 2
        by_row, trace = np.mean(misses**2, axis=1), np.sum(self._vectors * misses) / _PROBES
        deviations = np.sqrt(np.maximum(by_row.sum(), by_row @ squares**2) / 2)
        deviations *= self._alignments(residuals, solved[:, _PROBES:])
        biases = np.abs((np.mean(residuals**2, axis=0) - 1) * trace) / 2
        # The probes met A as it is stored, so they cannot see what storing it in FP32 has cost.
        of_storage = Precision.SINGLE.roundoff * squares.sum(axis=0) / 2
        errors = STANDARD_DEVIATIONS * deviations + biases + of_storage
        if (doubted := ~(errors <= self._tolerance)).any():
            # Only the trace is then uncertain: by 2 |F|^2 a probe in variance, and by the rounding of A.
            unseen = Precision.SINGLE.roundoff**2 * len(by_row)
            of_trace = STANDARD_DEVIATIONS * math.sqrt(2 * by_row.sum() / _PROBES + unseen)
            measured = np.abs(self._errors_of_forms(residuals[:, doubted]) - trace)
            errors[doubted] = (_FOR_HIGHER_ORDERS * measured + of_trace) / 2
        return float(errors.max())

    def _alignments(self, residuals: Floats, solved: Floats) -> Floats:
        """How many times more L's off-diagonal moves each column than it moves noise, and at least 1.

        A pattern that the model lacks, such as a wave, lines up with those entries. Their rounding errors
        then add up, most of all on a grid, where the entries repeat. e - x is about (L - I)^T x, and
        |L - I|^2 is about half of |A - I|^2.
        """
        of_noise = np.mean((self._products - self._vectors) ** 2) / 2 * np.sum(residuals**2, axis=0)
        moved = np.sum((residuals - solved) ** 2, axis=0)
        return np.asarray(np.divide(moved, of_noise, out=np.ones_like(moved), where=moved > of_noise))

    def _errors_of_forms(self, residuals: Floats) -> Floats:
        """x^T E x = e^T e - x^T A x, for each column."""
        solved = solve_upper(self._matrix, residuals, self._threads)
        return np.asarray(np.vecdot(residuals.T, residuals.T) - self._exact_forms(solved))
