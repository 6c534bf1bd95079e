"""The Cholesky solver: a factored matrix, and under `auto` the checks that choose and raise its precision."""

from collections.abc import Callable, Mapping
from typing import Any
from zlib import crc32

from mixfield.arrays import Floats, Indices
from mixfield.devices.precision import Precision
from mixfield.errors import InputError, NotPositiveDefiniteError
from mixfield.linalg.bands import Bands
from mixfield.linalg.rounding_error import Probes
from mixfield.model.blocks import Block
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver.cholesky.automatic import Automatic
from mixfield.solver.cholesky.conditioning import Conditioner
from mixfield.solver.cholesky.factored import Factored
from mixfield.solver.cholesky.refinement import refined_solve, regenerated_product
from mixfield.solver.compute import AUTO, Arithmetic, Compute
from mixfield.solver.contract import Conditional, Summarise, Summary
from mixfield.solver.placement import gpus_of, team_for

# 16-bit operands need W close to the identity; FP32 does with a cheaper U.
_NEIGHBOURS, _NEIGHBOURS_FOR_FP32 = 32, 16


class CholeskySolver:
    """Args:
    near: The coordinates by which the sites are ordered and find their neighbours.
    left_out: Precisions whose GEMMs are skipped, to time a bound. The factor is then meaningless.
    """

    def __init__(self, sites: Sites, compute: Compute, near: Floats, left_out: str = "") -> None:
        self._sites, self._compute, self._near, self._left_out = sites, compute, near, left_out
        self._team = team = team_for(compute)
        if not team.ranks.agree(crc32(sites.points.tobytes())):
            raise InputError("the ranks were given different locations: give every rank the same data")
        automatic = compute.precision == AUTO
        self._automatic = Automatic(len(sites), compute.tolerance, team.device) if automatic else None
        self._chosen = False
        self._traffic = (0, 0)
        self._probes: Probes | None = None
        self._estimated_error: float | None = None
        self._allocate(self._automatic.bands if self._automatic else Bands.parse(compute.precision))

    def _allocate(self, bands: Bands) -> None:
        light = self._automatic is not None and not self._automatic.in_16_bits
        neighbours = _NEIGHBOURS_FOR_FP32 if light else _NEIGHBOURS
        self._factored = Factored(self._sites, self._near, self._compute, bands, neighbours)

    @property
    def arithmetic(self) -> Arithmetic:
        factored, device = self._factored, self._team.device
        used = set("".join(factored.precisions))
        return Arithmetic(
            precision=self._compute.precision,
            tile_size=factored.matrix.tiling.size,
            tile_map=factored.precisions,
            whitened=factored.bands.whitened,
            emulated="".join(p for p in Precision if p in used and not device.is_native(p)),
            raised=tuple(self._automatic.raised) if self._automatic else (),
            estimated_error=self._estimated_error,
            grid=self._compute.grid,
            device=self._compute.device,
            gpus=len(gpus_of(self._team)),
            bytes_sent=self._traffic[0],
            messages_sent=self._traffic[1],
        )

    def evaluate(self, correlation: Correlation, columns: Floats, summarise: Summarise[Summary]) -> Summary:
        while True:
            self.factor(correlation)
            half_solved = self._factored.half_solve(columns)
            summary, residuals = summarise(self._factored.log_determinant(), half_solved)
            if self._automatic is None or self._probes is None:
                return summary
            self._estimated_error = self._probes.error(residuals)
            if self._automatic.accepts(self._estimated_error):
                return summary
            self._follow(self._automatic)

    def solve(self, columns: Floats, refine: bool = False) -> Floats:
        if refine:
            return refined_solve(self._factored, columns, self._compute.precision)
        return self._factored.solve(columns)

    def conditioner(
        self, columns: Floats, targets: Floats, deviation: float, block: Block | None = None
    ) -> Callable[[Indices | slice], Conditional]:
        condition = Conditioner(self._factored, columns, block)
        return lambda rows: condition(targets[rows])

    def precisions(self) -> Floats:
        return self._factored.precisions_of_sites()

    def multiply(self, correlation: Correlation, targets: Floats, columns: Floats) -> Floats:
        return regenerated_product(self._factored, correlation, targets, columns)

    def simulate(self, correlation: Correlation, white: Floats) -> Floats:
        self.factor(correlation)
        return self._factored.colour(white)

    def state(self) -> dict[str, Any]:
        return {
            "automatic": self._automatic.state() if self._automatic else None,
            "map": list(self._factored.precisions) if self._chosen else None,
            "estimated_error": self._estimated_error,
            "traffic": list(self._traffic),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        # The plan of tasks is kept unless a decision differs, since it costs as much as a small factor.
        if self._automatic and any(state[key] != self.state()[key] for key in ("automatic", "map")):
            self._automatic.restore(state["automatic"])
            self._follow(self._automatic)
            if state["map"]:
                self._factored.use(tuple(state["map"]))
                self._chosen = True
        self._estimated_error, self._traffic = state["estimated_error"], tuple(state["traffic"])

    def factor(self, correlation: Correlation) -> None:
        """Generate and factor K. Under `auto`, a breakdown raises the precision until that is FP64."""
        if not self._team.ranks.agree(correlation.numbers):
            raise InputError(
                "the ranks are at different parameters: give every rank the same data and settings"
            )
        self._estimated_error = None
        while True:
            generated = self._factored.generate(correlation)
            if generated and (pivot := self._run_cholesky()) is None:
                return
            if self._automatic is None or not self._factored.bands.whitened:
                raise NotPositiveDefiniteError(self._explain(correlation, pivot if generated else None))
            self._automatic.after_breakdown(in_fp64=not generated)
            self._follow(self._automatic)

    def _run_cholesky(self) -> int | None:
        factored, automatic = self._factored, self._automatic
        if automatic and automatic.in_16_bits and not self._chosen:
            factored.use(automatic.choose(factored.matrix, factored.threads))
            self._chosen = True
        if checked := automatic is not None and factored.bands.whitened:
            self._probes = Probes(
                factored.matrix, factored.threads, factored.exact_forms, self._compute.tolerance
            )
        pivot, self._traffic = factored.run_cholesky(checked, self._left_out)
        return pivot

    def _follow(self, automatic: Automatic) -> None:
        self._probes, self._chosen = None, False
        if automatic.bands == self._factored.bands:
            self._factored.use(automatic.bands.realise(self._factored.matrix.tiling.count))
        else:
            del self._factored  # The matrix never exists twice.
            self._allocate(automatic.bands)

    def _explain(self, correlation: Correlation, pivot: int | None) -> str:
        where = (
            "among neighbouring points" if pivot is None else f"at pivot {pivot + 1} of {len(self._sites)}"
        )
        at = " and ".join(f"{name} {value:.6g}" for name, value in correlation.values)
        bands = self._factored.bands
        if pivot is None or self.arithmetic.in_fp64:
            return (
                f"the covariance matrix is not positive definite in FP64 ({where}) at {at}: the field is too "
                "smooth for points this close; add a nugget, or lower the smoothness or the range"
            )
        remedy = "a nugget" if bands.whitened else f"{bands}+W"
        return (
            f"the covariance matrix is not positive definite in {bands} ({where}) at {at}: "
            f"rounding errors outweigh its smallest eigenvalue; use {remedy}, or precision auto or 100D"
        )
