"""The exact likelihood as a search sees it: remembered, counted and limited."""

import math
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass

from mixfield.covariance.correlation import Correlation
from mixfield.covariance.factored import Factored
from mixfield.errors import NotPositiveDefiniteError
from mixfield.inference.problem import Evaluation, Problem

Journal = MutableMapping[Correlation, Evaluation | str]
"""What each factorization gave: an evaluation, or the message of its breakdown."""


@dataclass(frozen=True)
class Point:
    """Covariance parameters. With no variance, it is the one that maximises the likelihood."""

    correlation: Correlation
    variance: float | None


@dataclass(frozen=True)
class Outcome:
    """Where a search ended. One that failed has no point and no evaluation."""

    status: str
    message: str = ""
    point: Point | None = None
    evaluation: Evaluation | None = None
    at_bound: tuple[str, ...] = ()


class OutOfEvaluationsError(Exception):
    """The search has used the factorizations that it was allowed."""


class PrecisionRaisedError(Exception):
    """`auto` changed its map, so earlier values belong to another surface and the search must restart."""


class Objective:
    """Attributes:
    best: The highest point so far, by the mean over replicates, with its evaluation.
    breakdown: The message of the last factorization that failed.
    """

    def __init__(
        self, problem: Problem, factored: Factored, limit: int, report: Callable[[int, float | None], None]
    ) -> None:
        self.problem = problem
        self.factored = factored
        self.best: tuple[Point, Evaluation] | None = None
        self.breakdown = ""
        self._highest = -math.inf
        self._journal: Journal = {}
        self._before = factored.factorizations
        self._limit = limit
        self._report = report

    @property
    def factorizations(self) -> int:
        return self.factored.factorizations - self._before

    def evaluate(self, point: Point) -> Evaluation | None:
        """None if the matrix is not positive definite."""
        fresh = point.correlation not in self._journal
        entry = self._compute(point) if fresh else self._journal[point.correlation]
        if isinstance(entry, str):
            self.breakdown = entry
        elif (value := float(entry.logliks(point.variance).mean())) > self._highest:
            self.best, self._highest = (point, entry), value
        if fresh:
            self._report(self.factorizations, self._highest if self._highest > -math.inf else None)
        return None if isinstance(entry, str) else entry

    def loglik(self, point: Point) -> float:
        evaluation = self.evaluate(point)
        return -math.inf if evaluation is None else float(evaluation.logliks(point.variance).mean())

    def _compute(self, point: Point) -> Evaluation | str:
        if self.factorizations >= self._limit:
            raise OutOfEvaluationsError
        rises = self.factored.rises
        entry: Evaluation | str
        try:
            entry = self.problem.evaluate(self.factored, point.correlation, point.variance)
        except NotPositiveDefiniteError as error:
            entry = str(error)
        stale = bool(self._journal) and self.factored.rises != rises
        if stale:
            self._journal.clear()
            self._highest = -math.inf
        self._journal[point.correlation] = entry
        if stale:
            raise PrecisionRaisedError
        return entry
