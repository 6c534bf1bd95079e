"""The iterative solver: it raises its effort until its estimated error is within the tolerance."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar
from zlib import crc32

import numpy as np

from mixfield.arrays import Floats, Indices
from mixfield.devices.blas import serial_blas
from mixfield.errors import (
    BeyondFp64Error,
    InputError,
    NotPositiveDefiniteError,
    OutOfToleranceError,
    TooLargeError,
)
from mixfield.model.blocks import Block
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver.choice import has_fast_products
from mixfield.solver.compute import ITERATIVE, Arithmetic, Compute
from mixfield.solver.contract import Conditional, Summarise, Summary
from mixfield.solver.field import Layout
from mixfield.solver.iterative import efforts
from mixfield.solver.iterative.beyond import joint_product
from mixfield.solver.iterative.boxes import Boxes
from mixfield.solver.iterative.conditioning import Check, Kriged, krige
from mixfield.solver.iterative.efforts import FIELDS_AT_ONCE
from mixfield.solver.iterative.evaluation import FOR_PRODUCTS, Errors, evaluate
from mixfield.solver.iterative.krylov import IndefiniteError, squares_of
from mixfield.solver.iterative.pattern import Pattern
from mixfield.solver.iterative.precisions import ALLOWED, checked_precisions
from mixfield.solver.iterative.products import boxes_for
from mixfield.solver.iterative.simulation import colour
from mixfield.solver.iterative.system import SlowConvergenceError, System
from mixfield.solver.iterative.tree import Tree
from mixfield.solver.iterative.whitening import Whitening
from mixfield.solver.iterative.workers import workers_for

Result = TypeVar("Result")

# Degrees that are added to the products' polynomials, in turn, while their check fails.
_ADDED = (0, 2, 5, 8)
# For a solve and a product that no likelihood sets the accuracy of: relative, and in K's entries.
_SOLVED, _REFINED, _ENTRIES = 1e-7, 1e-11, 1e-14
# An advised range leaves rounding this share of the tolerance, since a fit then moves the other parameters.
_ADVISED = 0.02
_TOO_SMOOTH = (
    "the field is too smooth for points this close; add a nugget, or lower the smoothness or the range"
)


class IterativeSolver:
    """The neighbours and the probes stay as they are from one evaluation to the next, so a search sees a
    smooth surface. They suit the first correlation, or the one at which the effort was last raised.

    Args:
        near: The coordinates by which the sites find their neighbours.
        beyond: Start with more neighbours than this, so that U is not that of another evaluation.
    """

    def __init__(self, sites: Sites, compute: Compute, near: Floats, beyond: int = 0) -> None:
        self._compute, self._workers = compute, workers_for(len(sites), compute)
        if not self._workers.ranks.agree(crc32(sites.points.tobytes())):
            raise InputError("the ranks were given different locations: give every rank the same data")
        self._tree = Tree(near, sites.paired)
        self._layout = Layout(sites.take(self._tree.order))
        self._plan = efforts.first_plan(len(sites), compute.tolerance, has_fast_products(sites), beyond)
        efforts.check_memory(len(sites), self._plan, compute)
        self._suits: list[float] | None = None
        self._raised: list[str] = []
        self._estimated_error: float | None = None
        self._added, self._products, self._check = 0, 0, Check(0, 0.0, 0.0)
        self._whitening: tuple[object, Whitening] | None = None
        self._boxes: tuple[object, Boxes] | None = None
        self._system: System | None = None

    @property
    def arithmetic(self) -> Arithmetic:
        check = self._check
        return Arithmetic(
            precision=self._compute.precision,
            tile_size=0,
            tile_map=(),
            whitened=True,
            raised=tuple(self._raised),
            estimated_error=self._estimated_error,
            grid=self._compute.grid,
            device=self._compute.device,
            gpus=int(self._workers.gpu is not None),
            solver=ITERATIVE,
            neighbours=self._plan.neighbours,
            probes=self._plan.probes,
            products=self._products,
            checked_targets=check.targets,
            mean_error=check.mean_error if check.targets else None,
            variance_error=check.variance_error if check.targets else None,
        )

    def evaluate(self, correlation: Correlation, columns: Floats, summarise: Summarise[Summary]) -> Summary:
        tolerance, ordered = self._compute.tolerance, columns[self._tree.order]
        self._estimated_error, system = None, self._set(correlation)
        while True:
            try:
                found = evaluate(system, ordered, summarise, self._plan.probes, tolerance, self._added)
                errors, self._products = found.errors, found.products
            except IndefiniteError:
                errors = Errors(rounding=0.0, products=math.inf)
            if errors.total <= tolerance:
                self._estimated_error = errors.total
                return found.summary
            if not math.isfinite(errors.rounding):
                return found.summary  # The values overflow, which the caller reports.
            if errors.rounding > efforts.FOR_ROUNDING * tolerance:
                raise _rounding_error(correlation, errors.rounding, tolerance)
            if finer := errors.products > FOR_PRODUCTS * tolerance and self._added < _ADDED[-1]:
                self._added = _ADDED[_ADDED.index(self._added) + 1]
            elif errors.products > efforts.FOR_ROUNDING * tolerance:
                raise _rounding_error(correlation, errors.products, tolerance)
            if not finer or errors.probes > tolerance:
                del system
                self._raise(correlation, errors, columns.shape[1])
                system = self._set(correlation)

    def solve(self, columns: Floats, refine: bool = False) -> Floats:
        assert self._system is not None
        system, share = self._system, _REFINED if refine else _SOLVED
        products = system.products(_ENTRIES if refine else system.entry_error(self._compute.tolerance / 100))
        krylov = self._converging(lambda: system.solved(products, columns[self._tree.order], share))
        return self._in_sites_order(system.whitening.transposed_times(krylov.solutions))

    def conditioner(
        self, columns: Floats, targets: Floats, deviation: float, block: Block | None = None
    ) -> Callable[[Indices | slice], Conditional]:
        assert self._system is not None
        system, order = self._system, self._tree.order
        ordered, correlation = columns[order], system.field.correlation
        solved = system.whitening.transposed_times(system.whitening.times(ordered[:, -1:] / deviation))
        error = system.entry_error(
            min(self._compute.tolerance, Compute.tolerance), float(squares_of(solved)[0])
        )
        means, variances, observed, self._check = self._converging(
            lambda: krige(system, self._layout.sites, ordered, targets, deviation, error, block)
        )

        def weigh(points: Floats, added: Floats) -> Floats:
            cross = correlation.between(*map(correlation.coordinates, (self._layout.sites.points, points)))
            return self.solve(self._in_sites_order(cross) + added, refine=True)

        return Kriged(means, variances, np.where(observed < 0, -1, order[observed]), targets, weigh).take

    def precisions(self) -> Floats:
        while True:
            assert self._system is not None
            found, self._check = self._converging(partial(checked_precisions, self._system))
            if self._check.variance_error <= ALLOWED:
                return self._in_sites_order(found)
            correlation, error = self._system.field.correlation, self._check.variance_error
            if (plan := efforts.with_more_neighbours(self._plan)) is None:
                raise OutOfToleranceError(
                    f"exact solves put the variances of leave-one-out {error:.1%} off, with {self._plan}: "
                    "use folds, or --solver cholesky on fewer points"
                )
            self._system = self._whitening = None
            efforts.check_memory(self._tree.n, plan, self._compute)
            self._raised.append(f"to {plan}, because a variance of leave-one-out was {error:.1%} off")
            self._plan = plan
            self._set(correlation)

    def multiply(self, correlation: Correlation, targets: Floats, columns: Floats) -> Floats:
        sites, ordered = self._layout.sites, columns[self._tree.order]
        return joint_product(sites, targets, correlation, ordered, _ENTRIES, self._workers)[len(sites) :]

    @serial_blas()
    def simulate(self, correlation: Correlation, white: Floats) -> Floats:
        tolerance, fields = self._compute.tolerance, np.empty(white.shape)
        system = self._set(correlation, "simulating", 3 * math.ceil(len(white) / FIELDS_AT_ONCE))
        if (rounding := float(np.finfo(float).eps) * system.whitening.squared_norm) > tolerance:
            raise _rounding_error(correlation, rounding, tolerance)
        products = system.products(system.entry_error(tolerance))
        for start in range(0, len(white), FIELDS_AT_ONCE):
            some = white[start : start + FIELDS_AT_ONCE].T
            coloured = self._converging(partial(colour, system, products, some, tolerance))
            fields[start : start + FIELDS_AT_ONCE, self._tree.order] = coloured.T
        return fields

    def state(self) -> dict[str, Any]:
        return {
            "plan": [self._plan.neighbours, self._plan.probes],
            "suits": self._suits,
            "raised": list(self._raised),
            "estimated_error": self._estimated_error,
            "products": self._products,
            "added": self._added,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._plan, self._suits, self._raised = (
            efforts.Plan(*state["plan"]),
            state["suits"],
            list(state["raised"]),
        )
        self._estimated_error, self._products, self._system = (
            state["estimated_error"],
            state["products"],
            None,
        )
        self._added = state["added"]

    def _in_sites_order(self, rows: Floats) -> Floats:
        result = np.empty(rows.shape)
        result[self._tree.order] = rows
        return result

    def _set(self, correlation: Correlation, work: str = "likelihood", products: int = 2) -> System:
        workers, self._system = self._workers, None
        if not workers.ranks.agree(correlation.numbers):
            raise InputError(
                "the ranks are at different parameters: give every rank the same data and settings"
            )
        workers.meter.begin(work, self._plan.passes + products)
        field = self._layout.field(correlation)
        self._suits = self._suits or [
            *correlation.theta.values(),
            correlation.noise,
            correlation.error_weight,
        ]
        if self._whitening is None or self._whitening[0] != (self._plan.neighbours, self._suits):
            self._whitening = None  # U never exists twice.
            *values, noise, weight = self._suits
            named = tuple(zip(correlation.theta, values, strict=True))
            suited = replace(correlation, values=named, noise=noise, error_weight=weight)
            nuggets = suited.nuggets(self._layout.sites)
            pattern = Pattern(self._tree, suited, nuggets, self._plan.effort, workers.ranks, workers.threads)
            self._whitening = (self._plan.neighbours, self._suits), Whitening(pattern, workers)
        if not self._whitening[1].factor(field, self._plan.passes):
            raise NotPositiveDefiniteError(
                "the covariance matrix is not positive definite in FP64 (among neighbouring points) at "
                f"{_named(correlation)}: {_TOO_SMOOTH}"
            )
        if self._boxes is None or self._boxes[0] != correlation.geometry:
            self._boxes = correlation.geometry, boxes_for(field)
        self._system = System(field, self._boxes[1], self._whitening[1], workers)
        return self._system

    def _raise(self, correlation: Correlation, errors: Errors, columns: int) -> None:
        tolerance, n = self._compute.tolerance, self._tree.n
        cause = f"the estimated error is {errors.total:.2g} with {self._plan}"
        remedy = f"raise --tolerance above {errors.total:.2g}, or use --solver cholesky on fewer points"
        if (plan := efforts.next_plan(self._plan, errors, tolerance)) is None:
            raise OutOfToleranceError(
                f"at {_named(correlation)}, {cause}, the most that it can use: {remedy}"
            )
        self._system = self._whitening = None
        try:
            efforts.check_memory(n, plan, self._compute, columns)
        except TooLargeError as error:
            raise OutOfToleranceError(
                f"at {_named(correlation)}, {cause}, and more would not fit in memory: {remedy}"
            ) from error
        self._raised.append(f"to {plan}, because {cause.replace(' is ', ' was ')}")
        self._plan, self._suits = plan, None

    def _converging(self, work: Callable[[], Result]) -> Result:
        try:
            return work()
        except (IndefiniteError, SlowConvergenceError):
            raise OutOfToleranceError(
                f"the iterative solver's conjugate gradients did not converge: {_TOO_SMOOTH}"
            ) from None


def _named(correlation: Correlation) -> str:
    return " and ".join(f"{name} {value:.6g}" for name, value in correlation.values)


def _rounding_error(correlation: Correlation, error: float, tolerance: float) -> OutOfToleranceError:
    size, remedy = f"by about {error:.2g}" if math.isfinite(error) else "without bound", _TOO_SMOOTH
    # Rounding is magnified as the inverse of the variance between neighbours, which is a power of the range.
    if math.isfinite(error) and (power := correlation.kernel.microergodic_power(correlation.theta)):
        most = f"{correlation.theta['range'] * (_ADVISED * tolerance / error) ** (1 / power):.1g}"
        remedy = f"keep the range to {float(most):g} or less, as with --upper range={float(most):g} in a fit"
    return BeyondFp64Error(
        f"at {_named(correlation)}, FP64's own rounding could move the log-likelihood {size}, and the "
        f"tolerance is {tolerance:g}: {remedy}"
    )
