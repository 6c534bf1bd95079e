"""The error of a low-precision factor: foreseen from the norms of tiles, and measured by probes.

The computed factor has L L^T = A + E. With F = L^-1 E L^-T and e the standardised residuals, the
log-likelihood is off by (e^T F e - trace F) / 2 to first order. Where the model holds, that has mean zero
and standard deviation |F| / sqrt(2), in the Frobenius norm.
"""

import math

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
    """Seeded vectors v and the products A v, taken before A is factored. A check costs O(n^2)."""

    def __init__(self, matrix: TileMatrix, threads: int) -> None:
        self._matrix = matrix
        self._threads = threads
        self._vectors = np.random.default_rng(_PROBE_SEED).choice([-1.0, 1.0], (matrix.tiling.n, _PROBES))
        self._products = multiply_symmetric(matrix, self._vectors, threads, rough=True)

    def error(self, residuals: Floats) -> float:
        """A likely bound on the log-likelihood's error, for the worst column of standardised residuals.

        v - (L L^T)^-1 A v = (L L^T)^-1 E v. That matrix is similar to F, so it has the same trace and at
        least the same norm. Its rows are weighted by the data, which need not follow the model.
        """
        halfway = solve_lower(self._matrix, self._products, self._threads, rough=True)
        solved = solve_upper(self._matrix, np.hstack([halfway, residuals]), self._threads, rough=True)
        misses, weights = self._vectors - solved[:, :_PROBES], solved[:, _PROBES:]
        by_row = np.mean(misses**2, axis=1)
        norm = math.sqrt(by_row.sum())
        if norm == 0:
            return 0.0
        deviations = np.maximum(norm, by_row @ weights**2 / norm) / math.sqrt(2)
        trace = np.sum(self._vectors * misses) / _PROBES
        biases = np.abs((np.mean(residuals**2, axis=0) - 1) * trace) / 2
        return float(np.max(STANDARD_DEVIATIONS * deviations + biases))
