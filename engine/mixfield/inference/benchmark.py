"""Whole evaluations timed side by side, each contender in a process of its own.

Rounds are interleaved and ratios are taken within a round, so that a machine whose speed drifts still
gives fair ratios. Separate processes give each contender its own peak memory.
"""

import math
import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from mixfield.arrays import Floats
from mixfield.covariance.compute import Arithmetic, Compute, usable_cores
from mixfield.covariance.factored import Factored
from mixfield.covariance.kernels import KERNELS
from mixfield.devices.blas import serial_blas
from mixfield.errors import NotPositiveDefiniteError
from mixfield.inference.problem import Problem, correlation_of
from mixfield.inference.settings import Model, Theta
from mixfield.inference.simulation import jittered_grid

DPOTRF, NUMPY = "dpotrf", "numpy"
BASELINES = (DPOTRF, NUMPY)
"""A bare LAPACK factorization of a given matrix; and plain NumPy generation, LAPACK and a solve."""


@dataclass(frozen=True)
class Case:
    n: int
    theta: Theta
    model: Model
    compute: Compute


@dataclass(frozen=True)
class Timing:
    """One contender's rounds. One that broke down has a message and no times."""

    name: str
    n: int
    seconds: tuple[float, ...] = ()
    peak_bytes: int = 0
    loglik: float | None = None
    arithmetic: Arithmetic | None = None
    breakdown: str = ""

    @property
    def flops(self) -> float:
        """Those of a Cholesky factorization, a second, in the median round."""
        return self.n**3 / 3 / statistics.median(self.seconds)

    def relative_to(self, other: "Timing | None") -> float | None:
        """The median over rounds of this time divided by the other's."""
        if other is None or not self.seconds or not other.seconds:
            return None
        return statistics.median(a / b for a, b in zip(self.seconds, other.seconds, strict=True))


def _field(case: Case) -> Floats:
    """Values that follow the model, as `auto`'s check expects. Their last digits do not matter."""
    factored = Factored(jittered_grid(case.n, 0), replace(case.compute, precision="auto"))
    factored.factor(correlation_of(case.model, case.theta))
    white = np.random.default_rng(1).standard_normal((1, case.n))
    return np.asarray(math.sqrt(case.theta["variance"]) * factored.colour(white)[0])


class _Contender:
    """Lives in the worker process."""

    def __init__(self, name: str, case: Case, values: Floats) -> None:
        self._name, self._case = name, case
        self._problem = Problem(
            jittered_grid(case.n, 0), values[None], replace(case.model, trend="none"), None
        )
        self._correlation = correlation_of(case.model, case.theta)
        if name in BASELINES:
            threadpool_limits(case.compute.threads or usable_cores())
            self._matrix = np.empty((case.n, case.n) if name == DPOTRF else (0, 0), order="F")
        else:
            self._factored = Factored(self._problem.points, replace(case.compute, precision=name))

    def once(self) -> Timing:
        if self._name == DPOTRF:
            everything = slice(0, self._case.n)
            self._correlation.fill(self._problem.points, everything, everything, self._matrix)
        evaluate = {DPOTRF: self._dpotrf, NUMPY: self._numpy}.get(self._name, self._engine)
        start = time.perf_counter()
        try:
            loglik = evaluate()
        except (NotPositiveDefiniteError, np.linalg.LinAlgError) as error:
            return Timing(self._name, self._case.n, breakdown=str(error))
        seconds = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        arithmetic = None if self._name in BASELINES else self._factored.arithmetic
        return Timing(self._name, self._case.n, (seconds,), peak, loglik, arithmetic)

    def _dpotrf(self) -> float | None:
        _, pivot = lapack.dpotrf(self._matrix, lower=True, overwrite_a=True, clean=False)
        if pivot:
            raise NotPositiveDefiniteError(f"the matrix is not positive definite at pivot {pivot}")
        return None

    def _numpy(self) -> float | None:
        theta, points = self._case.theta, self._problem.points
        kernel = KERNELS[self._case.model.kernel].correlation
        matrix = theta["variance"] * kernel(cdist(points, points), theta["range"], theta["smoothness"])
        matrix[np.diag_indices_from(matrix)] += theta["nugget"]
        factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        white = solve_triangular(factor, self._problem.values[0], lower=True, check_finite=False)
        return float(
            -np.log(factor.diagonal()).sum() - (len(white) * math.log(2 * math.pi) + white @ white) / 2
        )

    def _engine(self) -> float | None:
        variance = self._case.theta["variance"]
        with serial_blas():
            evaluation = self._problem.evaluate(self._factored, self._correlation, variance)
        return float(evaluation.logliks(variance)[0])


@cache
def _contenders() -> dict[str, _Contender]:
    return {}


def _round(name: str, case: Case, values: Floats) -> Timing:
    if name not in _contenders():
        _contenders()[name] = _Contender(name, case, values)
    timing = _contenders()[name].once()
    if name in BASELINES:
        time.sleep(0.2)  # OpenBLAS's threads spin for a while, and would slow the next contender.
    return timing


def race(
    case: Case, names: Sequence[str], rounds: int, warm_up: bool, tell: Callable[[str], None]
) -> list[Timing]:
    """Time each variant or baseline in `names`.

    Args:
        warm_up: Run one untimed round first. It takes the first touch of memory and the planning of
            tasks, which a fit pays once. With neither this nor a second round, contenders never coexist.
    """
    context = multiprocessing.get_context("spawn")
    tell(f"n = {case.n}: simulating")
    with ProcessPoolExecutor(1, context) as worker:
        values = worker.submit(_field, case).result()
    timings = {name: Timing(name, case.n) for name in names}
    with ExitStack() as stack:
        workers = {name: stack.enter_context(ProcessPoolExecutor(1, context)) for name in timings}
        for number in range(0 if warm_up else 1, rounds + 1):
            for name, worker in workers.items():
                if not timings[name].breakdown:
                    tell(
                        f"n = {case.n}: {name}, "
                        + (f"round {number} of {rounds}" if number else "warming up")
                    )
                    latest = worker.submit(_round, name, case, values).result()
                    timings[name] = replace(
                        latest, seconds=timings[name].seconds + latest.seconds * (number > 0)
                    )
                if number == rounds:
                    worker.shutdown()
    return list(timings.values())
