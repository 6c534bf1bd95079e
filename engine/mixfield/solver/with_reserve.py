"""`--solver auto` on a large problem: the iterative solver, and the Cholesky where that fails."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from mixfield.arrays import Floats, Indices
from mixfield.errors import BeyondFp64Error, OutOfToleranceError, TooLargeError
from mixfield.model.blocks import Block
from mixfield.model.correlation import Correlation
from mixfield.model.fixed_tables import NoTableError
from mixfield.solver.compute import Arithmetic
from mixfield.solver.contract import Conditional, Solver, Summarise, Summary


class WithReserve:
    """The change is for good, and `arithmetic.raised` records it.

    Args:
        reserve: Makes the Cholesky's solver, or raises TooLargeError.
        despite_rounding: Go on to the Cholesky even where FP64's rounding, which it shares, is the cause.
    """

    def __init__(
        self, first: Callable[[], Solver], reserve: Callable[[], Solver], despite_rounding: bool
    ) -> None:
        self._first, self._reserve, self._despite_rounding = first, reserve, despite_rounding
        self._solver = first()
        self._reasons: tuple[str, ...] = ()
        self._repeat: Callable[[Solver], object] = lambda _: None

    @property
    def arithmetic(self) -> Arithmetic:
        arithmetic = self._solver.arithmetic
        return replace(arithmetic, raised=self._reasons + arithmetic.raised)

    def _change(self, error: Exception) -> None:
        if isinstance(error, BeyondFp64Error) and not self._despite_rounding:
            raise error
        reasons = *self._solver.arithmetic.raised, f"to the Cholesky, because {str(error).partition(': ')[0]}"
        try:
            self._solver, self._reasons = self._reserve(), reasons
        except TooLargeError:
            raise error from None

    def evaluate(self, correlation: Correlation, columns: Floats, summarise: Summarise[Summary]) -> Summary:
        self._repeat = lambda solver: solver.evaluate(correlation, columns, summarise)
        try:
            return self._solver.evaluate(correlation, columns, summarise)
        except (OutOfToleranceError, NoTableError) as error:
            self._change(error)
        return self._solver.evaluate(correlation, columns, summarise)

    def solve(self, columns: Floats, refine: bool = False) -> Floats:
        return self._solver.solve(columns, refine)

    def conditioner(
        self, columns: Floats, targets: Floats, deviation: float, block: Block | None = None
    ) -> Callable[[Indices | slice], Conditional]:
        return self._after_evaluation(lambda solver: solver.conditioner(columns, targets, deviation, block))

    def precisions(self) -> Floats:
        return self._after_evaluation(lambda solver: solver.precisions())

    def _after_evaluation(self, work: Callable[[Solver], Summary]) -> Summary:
        try:
            return work(self._solver)
        except (OutOfToleranceError, NoTableError) as error:
            self._change(error)
        self._repeat(self._solver)
        return work(self._solver)

    def multiply(self, correlation: Correlation, targets: Floats, columns: Floats) -> Floats:
        return self._solver.multiply(correlation, targets, columns)

    def simulate(self, correlation: Correlation, white: Floats) -> Floats:
        return self._solver.simulate(correlation, white)

    def state(self) -> dict[str, Any]:
        return self._solver.state() | {"reasons": list(self._reasons)}

    def restore(self, state: Mapping[str, Any]) -> None:
        if bool(state["reasons"]) != bool(self._reasons):
            self._solver = (self._reserve if state["reasons"] else self._first)()
        self._reasons = tuple(state["reasons"])
        self._solver.restore(state)
