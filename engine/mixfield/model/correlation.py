"""A correlation function with its parameters set, which fills blocks of the matrix."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.introspect import opt_func_info
from scipy.spatial.distance import cdist

from mixfield.arrays import Floats, Stored
from mixfield.devices.scratch import scratch, strips
from mixfield.model.cubic_table import CubicTable
from mixfield.model.distance import chords_to_arcs
from mixfield.model.kernels import KERNELS

# NumPy's FP64 exp and log are vectorised for AVX-512 alone. Elsewhere the table is twice as fast as a
# closed form, once there are enough numbers to repay building it.
_EXP_TARGET = opt_func_info("^exp$", "float64").get("exp", {}).get("dd", {}).get("current", "")
FAST_EXP = _EXP_TARGET.startswith(("X86_V4", "AVX512"))
_REPAYS_TABLE = 80_000


@lru_cache(maxsize=8)
def table_of(kernel_name: str, range_: float, smoothness: float) -> CubicTable:
    kernel = KERNELS[kernel_name]
    return CubicTable(lambda distances: kernel.correlation(distances, range_, smoothness))


@dataclass(frozen=True)
class Correlation:
    """The matrix K = R + noise I. The variance stays outside, so no precision meets the data's units.

    Attributes:
        noise: The nugget divided by the variance.
    """

    kernel: str
    distance: str
    range: float
    smoothness: float
    noise: float = 0.0

    def apply(self, squares: Floats) -> Floats:
        """Turn contiguous squared distances between embedded points into correlations, in place."""
        if self.distance == "great-circle":
            chords_to_arcs(squares)
        in_place = KERNELS[self.kernel].in_place
        with np.errstate(divide="ignore", over="ignore"):
            if in_place is not None and (FAST_EXP or squares.size < _REPAYS_TABLE):
                in_place(squares, self.range, self.smoothness)
            else:
                table_of(self.kernel, self.range, self.smoothness)(squares)
        return squares

    def strip(self, first: Floats, second: Floats) -> Floats:
        """R between a few points and many, in an array that this thread's next strip overwrites."""
        return self.apply(
            cdist(first, second, "sqeuclidean", out=scratch("strip", (len(first), len(second))))
        )

    def between(self, first: Floats, second: Floats) -> Floats:
        """R between two sets of points, with no noise."""
        result = np.empty((len(first), len(second)))
        for rows in strips(*result.shape):
            result[rows] = self.strip(first[rows], second)
        return result

    def fill(self, points: Floats, rows: slice, columns: slice, out: Stored) -> None:
        """Write a block of K. One that meets the diagonal must be square."""
        row_points, column_points = points[rows], points[columns]
        for lines in strips(*out.T.shape):
            part = out.T[lines]
            if part.dtype == np.float64 and part.flags.c_contiguous:
                self.apply(cdist(column_points[lines], row_points, "sqeuclidean", out=part))
            else:
                part[:] = self.strip(column_points[lines], row_points)
        if rows == columns:
            np.fill_diagonal(out, 1 + self.noise)
