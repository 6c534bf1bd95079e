"""A correlation matrix in tiles, and its factor. Ordering, whitening and the device stay behind it."""

from functools import partial

import numpy as np
from scipy.sparse import eye_array
from scipy.sparse.linalg import spsolve_triangular

from mixfield.arrays import Floats
from mixfield.linalg.bands import Bands, PrecisionMap, default_tile_size
from mixfield.linalg.cholesky import Cholesky
from mixfield.linalg.products import multiply_lower
from mixfield.linalg.solves import solve_lower, solve_upper
from mixfield.linalg.tiles import Fill, TileMatrix, Tiling
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver.ceilings import check_tiling
from mixfield.solver.cholesky.cuda_generation import CudaGeneration
from mixfield.solver.cholesky.quadratic_forms import quadratic_forms
from mixfield.solver.cholesky.whitening import Whitening
from mixfield.solver.compute import Compute
from mixfield.solver.ordering import ORDERINGS
from mixfield.solver.placement import check_memory, gpus_of, team_for, useful_threads

_NUMBERS_IN_SOLVE = 2**23


class Factored:
    """K = U^-1 L L^T U^-T on fixed sites, with U = I unless the bands are whitened.

    The buffers, the neighbours and the plan of tasks last from one factorization to the next. Columns come
    and go in the sites' order; half-solved columns are in an order of their own.

    Args:
        near: The coordinates by which the sites are ordered, and find the `neighbours` that whiten them.

    Attributes:
        correlation: The one that was last generated.
    """

    def __init__(self, sites: Sites, near: Floats, compute: Compute, bands: Bands, neighbours: int) -> None:
        n = len(sites)
        self.sites, self.bands, self._lookahead = sites, bands, compute.lookahead
        self.team, self.threads = team_for(compute), useful_threads(n, compute)
        check_tiling(n, compute.tile_size)
        check_memory(n, compute, bands, self.team)
        self._order = ORDERINGS[compute.ordering](near)
        self._ordered = sites.take(self._order)
        tiling = Tiling(n, compute.tile_size or default_tile_size(n))
        self.use(bands.realise(tiling.count))
        self.matrix = TileMatrix(tiling, self.precisions, self.team)
        self._whitening = Whitening(self._ordered, near[self._order], neighbours) if bands.whitened else None
        gpus = gpus_of(self.team)
        self._on_gpus = CudaGeneration(self._ordered, self._whitening, gpus) if gpus else None

    def use(self, precisions: PrecisionMap) -> None:
        """Update the tiles in these precisions, which have the storage of the bands."""
        self.precisions = precisions
        self._cholesky: Cholesky | None = None

    def generate(self, correlation: Correlation) -> bool:
        """Fill the matrix. Returns whether whitening, if any, found K positive definite."""
        self.correlation = correlation
        fill: Fill
        if self._on_gpus:
            defined, fill = self._on_gpus.update(correlation), self._on_gpus.fill
        elif self._whitening:
            defined, fill = self._whitening.update(correlation, self.team, self.threads), self._whitening.fill
        else:
            placed = correlation.coordinates(self._ordered.points), correlation.nuggets(self._ordered)
            defined, fill = True, partial(correlation.fill, *placed)
        if defined:
            self.matrix.fill(fill, self.threads)
        return defined

    def run_cholesky(self, checked: bool = False, left_out: str = "") -> tuple[int | None, tuple[int, int]]:
        """Factor it. Returns the row of the first bad pivot, if any, and the bytes and messages sent."""
        if self._cholesky is None:
            self._cholesky = Cholesky(self.matrix, self.precisions, self._lookahead, checked, left_out)
        pivot = self._cholesky.run(self.threads)
        # How far a breakdown got before every rank heard of it is a matter of timing.
        return pivot, self._cholesky.traffic if pivot is None else (0, 0)

    def exact_forms(self, columns: Floats) -> Floats:
        """x^T W x = (U^T x)^T K (U^T x) for each column x, with K generated again in FP64."""
        assert self._whitening is not None
        weights = self._whitening.matrix().T @ columns
        return quadratic_forms(self.correlation, self._ordered, weights, self.team, self.threads)

    def log_determinant(self) -> float:
        """log det K"""
        of_u = self._whitening.log_determinant() if self._whitening else 0.0
        return 2 * (float(np.log(self.matrix.diagonal_entries()).sum()) - of_u)

    def half_solve(self, columns: Floats) -> Floats:
        """L^-1 U columns, whose inner products are those of the columns under K^-1."""
        ordered = columns[self._order]
        whitened = self._whitening.matrix() @ ordered if self._whitening else ordered
        return solve_lower(self.matrix, whitened, self.threads)

    def solve(self, columns: Floats) -> Floats:
        """K^-1 columns"""
        solved = solve_upper(self.matrix, self.half_solve(columns), self.threads)
        result = np.empty_like(solved)
        result[self._order] = self._whitening.matrix().T @ solved if self._whitening else solved
        return result

    def precisions_of_sites(self) -> Floats:
        """The diagonal of K^-1. Column i of L^-1 U starts at row i, so this costs one more factorization."""
        n, size = len(self.sites), self.matrix.tiling.size
        u = (self._whitening.matrix() if self._whitening else eye_array(n)).tocsc()
        result, width = np.empty(n), max(1, _NUMBERS_IN_SOLVE // n // size) * size
        for start in range(0, n, width):
            columns = u[:, start : start + width].toarray(order="C")
            solved = solve_lower(self.matrix, columns, self.threads, first=start // size)[start:]
            result[self._order[start : start + width]] = np.einsum("ic,ic->c", solved, solved)
        return result

    def colour(self, white: Floats) -> Floats:
        """Turn each row of independent standard normals into a field with covariance K."""
        ordered = multiply_lower(self.matrix, white, self.threads)
        if self._whitening:
            ordered = spsolve_triangular(self._whitening.matrix().tocoo().tocsr(), ordered.T).T
        fields = np.empty_like(white)
        fields[:, self._order] = ordered
        return fields
