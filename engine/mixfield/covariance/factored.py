"""A factored correlation matrix. Ordering, whitening, precision and device stay behind it."""

from functools import partial

import numpy as np
from scipy.sparse.linalg import spsolve_triangular

from mixfield.arrays import Floats
from mixfield.covariance.automatic import Automatic
from mixfield.covariance.compute import AUTO, Arithmetic, Compute, usable_cores
from mixfield.covariance.correlation import Correlation
from mixfield.covariance.ordering import morton_order
from mixfield.covariance.whitening import Whitening
from mixfield.devices.cpu import Cpu
from mixfield.devices.precision import Precision
from mixfield.errors import NotPositiveDefiniteError
from mixfield.linalg.bands import Bands, default_tile_size
from mixfield.linalg.cholesky import Cholesky
from mixfield.linalg.products import multiply_lower
from mixfield.linalg.rounding_error import Probes
from mixfield.linalg.solves import solve_lower, solve_upper
from mixfield.linalg.team import Team
from mixfield.linalg.tiles import TileMatrix, Tiling

_ROWS_FOR_A_THREAD = 500
# Group size and neighbours. 16-bit operands need W close to the identity; FP32 does with a cheaper U.
_STRONG_WHITENING = (16, 32)
_LIGHT_WHITENING = (8, 16)


def useful_threads(n: int, compute: Compute) -> int:
    """With too few rows for each, threads mostly wait for one another."""
    return min(compute.threads or usable_cores(), max(1, n // _ROWS_FOR_A_THREAD))


class Factored:
    """K = U^-1 L L^T U^-T on fixed points, with U = I unless the variant whitens.

    The buffers, the neighbours and the plan of tasks last from one `factor` to the next. Columns come
    and go in the caller's order of points; half-solved columns are in an order of their own.

    Attributes:
        factorizations: How many have been run, failed ones too.
    """

    def __init__(self, points: Floats, compute: Compute) -> None:
        n = len(points)
        self.points = points
        self.factorizations = 0
        self.threads = useful_threads(n, compute)
        self._compute = compute
        self._device = Cpu()
        self._tiling = Tiling(n, compute.tile_size or default_tile_size(n))
        self._order = morton_order(points)
        self._automatic = Automatic(n, compute.tolerance, self._device) if compute.precision == AUTO else None
        self._cholesky: Cholesky | None = None
        self._probes: Probes | None = None
        self._estimated_error: float | None = None
        self._allocate(self._automatic.bands if self._automatic else Bands.parse(compute.precision))

    def _allocate(self, bands: Bands) -> None:
        self._bands = bands
        self._precisions = bands.realise(self._tiling.count)
        self._matrix = TileMatrix(self._tiling, self._precisions, Team([self._device]))
        self._whitening = None
        if bands.whitened:
            light = self._automatic is not None and not self._automatic.in_16_bits
            shape = _LIGHT_WHITENING if light else _STRONG_WHITENING
            self._whitening = Whitening(self.points[self._order], *shape)

    @property
    def whitened(self) -> bool:
        return self._bands.whitened

    @property
    def rises(self) -> int:
        """How many times `auto` has raised the precision."""
        return len(self._automatic.raised) if self._automatic else 0

    @property
    def is_as_new(self) -> bool:
        """Whether no choice has been made from the matrices that were factored so far."""
        return self._automatic is None or not (self.rises or self._automatic.in_16_bits)

    @property
    def in_fp64(self) -> bool:
        return all(set(row) == {Precision.DOUBLE} for row in self._precisions)

    @property
    def arithmetic(self) -> Arithmetic:
        used = set("".join(self._precisions))
        return Arithmetic(
            precision=self._compute.precision,
            tile_size=self._tiling.size,
            tile_map=self._precisions,
            whitened=self.whitened,
            emulated="".join(p for p in Precision if p in used and not self._device.is_native(p)),
            raised=tuple(self._automatic.raised) if self._automatic else (),
            estimated_error=self._estimated_error,
        )

    def factor(self, correlation: Correlation) -> None:
        """Generate and factor K. Under `auto`, use the factor only once `check` has passed it."""
        self.correlation = correlation
        self._estimated_error = None
        while True:
            self.factorizations += 1
            generated = self._generate()
            if generated and (pivot := self._run_cholesky()) is None:
                return
            if self._automatic is None or not self.whitened:
                raise NotPositiveDefiniteError(self._explain(pivot if generated else None))
            self._automatic.after_breakdown(in_fp64=not generated)
            self._follow(self._automatic)

    def check(self, residuals: Floats) -> bool:
        """Whether the factor is good enough for these half-solved, standardised residuals.

        If it is not, the precision has been raised and the caller must factor again.
        """
        if self._automatic is None or self._probes is None:
            return True
        self._estimated_error = self._probes.error(residuals)
        if self._automatic.accepts(self._estimated_error):
            return True
        self._follow(self._automatic)
        return False

    def _follow(self, automatic: Automatic) -> None:
        self._cholesky = self._probes = None
        if automatic.bands != self._bands:
            del self._matrix  # The matrix never exists twice.
            self._allocate(automatic.bands)

    def _generate(self) -> bool:
        if self._whitening is None:
            self._matrix.fill(partial(self.correlation.fill, self.points[self._order]), self.threads)
        elif self._whitening.update(self.correlation, self.threads):
            self._matrix.fill(self._whitening.fill, self.threads)
        else:
            return False
        return True

    def _run_cholesky(self) -> int | None:
        checked = self._automatic is not None and self.whitened
        if self._cholesky is None:
            if self._automatic:
                self._precisions = self._automatic.choose(self._matrix, self.threads)
            self._cholesky = Cholesky(self._matrix, self._precisions, self._compute.lookahead, checked)
        if checked:
            self._probes = Probes(self._matrix, self.threads)
        return self._cholesky.run(self.threads)

    def _explain(self, pivot: int | None) -> str:
        where = "among neighbouring points" if pivot is None else f"at pivot {pivot + 1} of {self._tiling.n}"
        at = f"range {self.correlation.range:.6g} and smoothness {self.correlation.smoothness:.6g}"
        if pivot is None or self.in_fp64:
            return (
                f"the covariance matrix is not positive definite in FP64 ({where}) at {at}: the field is too "
                "smooth for points this close; add a nugget, or lower the smoothness or the range"
            )
        remedy = "a nugget" if self.whitened else f"{self._bands}+W"
        return (
            f"the covariance matrix is not positive definite in {self._bands} ({where}) at {at}: "
            f"rounding errors outweigh its smallest eigenvalue; use {remedy}, or precision auto or 100D"
        )

    def log_determinant(self) -> float:
        """log det K"""
        of_u = self._whitening.log_determinant() if self._whitening else 0.0
        return 2 * (float(np.log(self._matrix.diagonal_entries()).sum()) - of_u)

    def half_solve(self, columns: Floats) -> Floats:
        """L^-1 U columns, whose inner products are those of the columns under K^-1."""
        ordered = columns[self._order]
        whitened = self._whitening.matrix() @ ordered if self._whitening else ordered
        return solve_lower(self._matrix, whitened, self.threads)

    def solve(self, columns: Floats) -> Floats:
        """K^-1 columns"""
        solved = solve_upper(self._matrix, self.half_solve(columns), self.threads)
        result = np.empty_like(solved)
        result[self._order] = self._whitening.matrix().T @ solved if self._whitening else solved
        return result

    def colour(self, white: Floats) -> Floats:
        """Turn each row of independent standard normals into a field with covariance K."""
        ordered = multiply_lower(self._matrix, white, self.threads)
        if self._whitening:
            ordered = spsolve_triangular(self._whitening.matrix().tocoo().tocsr(), ordered.T).T
        fields = np.empty_like(white)
        fields[:, self._order] = ordered
        return fields
