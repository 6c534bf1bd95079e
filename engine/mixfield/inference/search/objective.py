"""The exact likelihood as a search sees it: remembered, counted and limited."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mixfield.errors import NoLikelihoodError, NotPositiveDefiniteError, OutOfToleranceError
from mixfield.inference.evaluation import Evaluation
from mixfield.inference.journal import Replay
from mixfield.inference.problem import Problem
from mixfield.model.correlation import Correlation
from mixfield.solver.contract import Solver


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
    undefined: Whether that was because a transform gives the values no likelihood there.
    out_of_tolerance: Whether that was for want of accuracy, and not at a bad pivot.
    factorizations: Those that were replayed too.
    seconds_replayed: What those took when they were run.
    """

    def __init__(
        self,
        problem: Problem,
        solver: Solver,
        limit: int,
        report: Callable[[int, float | None], None],
        replay: Replay,
    ) -> None:
        self.problem = problem
        self.solver = solver
        self.best: tuple[Point, Evaluation] | None = None
        self.breakdown, self._inaccurate, self._undefined = "", set[str](), set[str]()
        self._highest = -math.inf
        self.factorizations, self.seconds_replayed = 0, 0.0
        self._known: dict[Correlation, Evaluation | str] = {}
        self.replay = replay
        self._limit = limit
        self._report = report

    @property
    def out_of_tolerance(self) -> bool:
        return self.breakdown in self._inaccurate

    @property
    def undefined(self) -> bool:
        return self.breakdown in self._undefined

    def evaluate(self, point: Point) -> Evaluation | None:
        """None if the matrix is not positive definite, or the solver cannot meet its tolerance."""
        fresh = point.correlation not in self._known
        entry = self._compute(point) if fresh else self._known[point.correlation]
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
        rises = self._rises()
        question = point.correlation.numbers
        if answer := self.replay.recall(question):
            self.solver.restore(answer["state"])
            self.seconds_replayed += answer["seconds"]
        else:
            self.replay.save(question, answer := self._factor(point))
        self.factorizations += answer["factorizations"]
        entry: Evaluation | str = answer["breakdown"] or Evaluation.from_json(answer["evaluation"])
        if answer.get("out_of_tolerance"):
            self._inaccurate.add(answer["breakdown"])
        if answer.get("undefined"):
            self._undefined.add(answer["breakdown"])
        stale = bool(self._known) and self._rises() != rises
        if stale:
            self._known.clear()
            self._highest = -math.inf
        self._known[point.correlation] = entry
        if stale:
            raise PrecisionRaisedError
        return entry

    def _rises(self) -> int:
        return len(self.solver.arithmetic.raised)

    def _factor(self, point: Point) -> dict[str, Any]:
        start, before = time.perf_counter(), self._rises()
        evaluation, breakdown, kinds = None, None, {}
        try:
            evaluation = self.problem.evaluate(self.solver, point.correlation, point.variance, searching=True)
        except (NoLikelihoodError, NotPositiveDefiniteError, OutOfToleranceError) as error:
            breakdown = str(error)
            kinds = {"out_of_tolerance": OutOfToleranceError, "undefined": NoLikelihoodError}
            kinds = {name: kind for name, kind in kinds.items() if isinstance(error, kind)}
        return {
            "evaluation": evaluation and evaluation.to_json(),
            "breakdown": breakdown,
            **dict.fromkeys(kinds, True),
            # Each rise in precision took one more.
            "factorizations": (evaluation.passes if evaluation else 1) + self._rises() - before,
            "seconds": time.perf_counter() - start,
            "state": self.solver.state(),
        }
