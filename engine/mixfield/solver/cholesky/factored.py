"""A factored correlation matrix. Ordering, whitening, precision and device stay behind it."""

from collections.abc import Mapping
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np
from scipy.sparse.linalg import spsolve_triangular

from mixfield.arrays import Floats
from mixfield.devices.precision import Precision
from mixfield.errors import InputError, NotPositiveDefiniteError
from mixfield.linalg.bands import Bands, default_tile_size
from mixfield.linalg.cholesky import Cholesky
from mixfield.linalg.products import multiply_lower
from mixfield.linalg.rounding_error import Probes
from mixfield.linalg.solves import solve_lower, solve_upper
from mixfield.linalg.tiles import Fill, TileMatrix, Tiling
from mixfield.model.correlation import Correlation
from mixfield.solver.ceilings import check_tiling
from mixfield.solver.cholesky.automatic import Automatic
from mixfield.solver.cholesky.cuda_generation import CudaGeneration
from mixfield.solver.cholesky.quadratic_forms import quadratic_forms
from mixfield.solver.cholesky.whitening import Whitening
from mixfield.solver.compute import AUTO, Arithmetic, Compute
from mixfield.solver.ordering import ORDERINGS
from mixfield.solver.placement import check_memory, gpus_of, team_for, useful_threads

# 16-bit operands need W close to the identity; FP32 does with a cheaper U.
_NEIGHBOURS, _NEIGHBOURS_FOR_FP32 = 32, 16


class Factored:
    """K = U^-1 L L^T U^-T on fixed points, with U = I unless the variant whitens.

    The buffers, the neighbours and the plan of tasks last from one `factor` to the next. Columns come
    and go in the caller's order of points; half-solved columns are in an order of their own. On a
    grid, every rank makes the same calls with whole columns, and gets the same bits.

    Args:
        left_out: Precisions whose GEMMs are skipped, to time a bound. The factor is then meaningless.

    Attributes:
        factorizations: How many have been run, failed ones too.
    """

    def __init__(self, points: Floats, compute: Compute, left_out: str = "") -> None:
        n = len(points)
        self.points = points
        self.factorizations = 0
        self.threads = useful_threads(n, compute)
        self.team = team_for(compute)
        self._compute, self._device, self._left_out = compute, self.team.device, left_out
        check_tiling(n, compute.tile_size)
        self._tiling = Tiling(n, compute.tile_size or default_tile_size(n))
        if not self.team.ranks.agree(crc32(points.tobytes())):
            raise InputError("the ranks were given different locations: give every rank the same data")
        self._automatic = Automatic(n, compute.tolerance, self._device) if compute.precision == AUTO else None
        self._cholesky: Cholesky | None = None
        self._chosen = False
        self._traffic = (0, 0)
        self._probes: Probes | None = None
        self._estimated_error: float | None = None
        self._allocate(self._automatic.bands if self._automatic else Bands.parse(compute.precision))

    def _allocate(self, bands: Bands) -> None:
        check_memory(len(self.points), self._compute, bands, self.team)
        self._bands = bands
        self._order = ORDERINGS[self._compute.ordering](self.points)
        self._precisions = bands.realise(self._tiling.count)
        self._matrix = TileMatrix(self._tiling, self._precisions, self.team)
        self._whitening = None
        if bands.whitened:
            light = self._automatic is not None and not self._automatic.in_16_bits
            self._whitening = Whitening(
                self.points[self._order], _NEIGHBOURS_FOR_FP32 if light else _NEIGHBOURS
            )
        self._on_gpus = None
        if gpus := gpus_of(self.team):
            self._on_gpus = CudaGeneration(self.points[self._order], self._whitening, gpus)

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
            grid=self._compute.grid,
            device=self._compute.device,
            gpus=len(gpus_of(self.team)),
            bytes_sent=self._traffic[0],
            messages_sent=self._traffic[1],
        )

    def state(self) -> dict[str, Any]:
        """What the factorizations so far have left behind for later ones and for `arithmetic`, as JSON."""
        return {
            "automatic": self._automatic.state() if self._automatic else None,
            "map": list(self._precisions) if self._chosen else None,
            "estimated_error": self._estimated_error,
            "traffic": list(self._traffic),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        """Go on as if those factorizations had been run here. There is no factor until the next one."""
        if self._automatic:
            self._automatic.restore(state["automatic"])
            self._follow(self._automatic)
        if state["map"]:
            self._precisions, self._chosen = tuple(state["map"]), True
        self._estimated_error, self._traffic = state["estimated_error"], tuple(state["traffic"])

    def factor(self, correlation: Correlation) -> None:
        """Generate and factor K. Under `auto`, use the factor only once `check` has passed it."""
        if not self.team.ranks.agree(correlation):
            raise InputError(
                "the ranks are at different parameters: give every rank the same data and settings"
            )
        self._estimated_error = None
        while True:
            self.factorizations += 1
            generated = self.generate(correlation)
            if generated and (pivot := self.run_cholesky()) is None:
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
        self._precisions, self._chosen = automatic.bands.realise(self._tiling.count), False
        if automatic.bands != self._bands:
            del self._matrix  # The matrix never exists twice.
            self._allocate(automatic.bands)

    def generate(self, correlation: Correlation) -> bool:
        """The first half of `factor`. Returns whether whitening, if any, found K positive definite."""
        self.correlation = correlation
        fill: Fill
        if self._on_gpus:
            defined, fill = self._on_gpus.update(correlation), self._on_gpus.fill
        elif self._whitening:
            defined, fill = self._whitening.update(correlation, self.team, self.threads), self._whitening.fill
        else:
            defined, fill = True, partial(correlation.fill, self.points[self._order])
        if defined:
            self._matrix.fill(fill, self.threads)
        return defined

    def run_cholesky(self) -> int | None:
        """The second half. Returns the row of the first bad pivot, if any."""
        checked = self._automatic is not None and self.whitened
        if self._cholesky is None:
            if self._automatic and self._automatic.in_16_bits and not self._chosen:
                self._precisions, self._chosen = self._automatic.choose(self._matrix, self.threads), True
            lookahead = self._compute.lookahead
            self._cholesky = Cholesky(self._matrix, self._precisions, lookahead, checked, self._left_out)
        if checked:
            self._probes = Probes(self._matrix, self.threads, self._exact_forms, self._compute.tolerance)
        pivot = self._cholesky.run(self.threads)
        # How far a breakdown got before every rank heard of it is a matter of timing.
        self._traffic = self._cholesky.traffic if pivot is None else (0, 0)
        return pivot

    def _exact_forms(self, columns: Floats) -> Floats:
        """x^T W x = (U^T x)^T K (U^T x), for each column x."""
        assert self._whitening is not None
        weights = self._whitening.matrix().T @ columns
        return quadratic_forms(self.correlation, self.points[self._order], weights, self.team, self.threads)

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
