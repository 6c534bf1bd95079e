"""What a benchmark times: the engine in one variant, or a baseline."""

import math
import os
import resource
import statistics
import sys
import time
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from mixfield.arrays import Floats
from mixfield.devices.blas import serial_blas
from mixfield.errors import InputError, NotPositiveDefiniteError
from mixfield.inference.problem import Problem, correlation_of
from mixfield.inference.settings import Model, Theta
from mixfield.inference.simulation import jittered_grid
from mixfield.linalg.timeline import Span, recording
from mixfield.model.kernels import KERNELS
from mixfield.solver.cholesky.factored import Factored
from mixfield.solver.compute import Arithmetic, Compute
from mixfield.solver.limits import usable_cores
from mixfield.solver.placement import ranks_for

DPOTRF, NUMPY = "dpotrf", "numpy"
BASELINES = (DPOTRF, NUMPY)
"""A bare factorization of a given matrix, by LAPACK or cuSOLVER; and plain NumPy with LAPACK."""


@dataclass(frozen=True)
class Trial:
    n: int
    theta: Theta
    model: Model
    compute: Compute


@dataclass(frozen=True)
class Timing:
    """One contender's rounds. One that broke down has a message and no times.

    Attributes:
        seconds, peak_bytes: Of the slowest rank, and of the largest.
        spans: This rank's tasks in the last round, in seconds from its start.
    """

    name: str
    n: int
    seconds: tuple[float, ...] = ()
    peak_bytes: int = 0
    loglik: float | None = None
    arithmetic: Arithmetic | None = None
    breakdown: str = ""
    spans: list[Span] = field(default_factory=list, repr=False)

    @property
    def flops(self) -> float:
        """Those of a Cholesky factorization, a second, in the median round."""
        return self.n**3 / 3 / statistics.median(self.seconds)

    def relative_to(self, other: "Timing | None") -> float | None:
        """The median over rounds of this time divided by the other's."""
        if other is None or not self.seconds or not other.seconds:
            return None
        return statistics.median(a / b for a, b in zip(self.seconds, other.seconds, strict=True))


def field_for(case: Trial) -> Floats:
    """Values that follow the model, as `auto`'s check expects. Their last digits do not matter."""
    factored = Factored(jittered_grid(case.n, 0), replace(case.compute, precision="auto"))
    factored.factor(correlation_of(case.model, case.theta))
    white = np.random.default_rng(1).standard_normal((1, case.n))
    return np.asarray(math.sqrt(case.theta["variance"]) * factored.colour(white)[0])


class Contender:
    """Args:
    bound: Leave out the 16-bit GEMMs. No scheduling of the whole factorization can beat that time.
    """

    def __init__(self, name: str, case: Trial, values: Floats, bound: bool = False) -> None:
        self._name, self._case, self._bound = name, case, bound
        self._ranks = ranks_for(case.compute.grid)
        self._problem = Problem(
            jittered_grid(case.n, 0), values[None], replace(case.model, trend="none"), None
        )
        self._correlation = correlation_of(case.model, case.theta)
        if bound:
            if name == "auto":
                raise InputError("the bound is for bands such as 1D:99H, since auto would reject its factor")
            # A dominant diagonal keeps the matrix positive definite without those updates.
            self._correlation = replace(self._correlation, noise=float(case.n))
        self._on_gpu = case.compute.device == "cuda"
        if name not in BASELINES:
            self._factored = Factored(
                self._problem.points, replace(case.compute, precision=name), "HB" * bound
            )
        elif name == DPOTRF and self._on_gpu:
            whole = replace(case.compute, precision="100D", tile_size=case.n)
            self._factored = Factored(self._problem.points, whole)
        else:
            threadpool_limits(min(case.compute.threads or usable_cores(), os.cpu_count() or 1))
            self._matrix = np.empty((case.n, case.n) if name == DPOTRF else (0, 0), order="F")

    def once(self) -> Timing:
        if self._name == DPOTRF and self._on_gpu:
            self._factored.generate(self._correlation)
        elif self._name == DPOTRF:
            everything = slice(0, self._case.n)
            self._correlation.fill(self._problem.points, everything, everything, self._matrix)
        evaluate = {DPOTRF: self._dpotrf, NUMPY: self._numpy}.get(self._name, self._engine)
        self._ranks.gather(None)
        with recording() as spans:
            start = time.perf_counter()
            try:
                loglik = evaluate()
            except (NotPositiveDefiniteError, np.linalg.LinAlgError) as error:
                return Timing(self._name, self._case.n, breakdown=str(error))
        seconds = max(self._ranks.gather(time.perf_counter() - start))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        arithmetic = None if self._name in BASELINES else self._factored.arithmetic
        return Timing(
            self._name,
            self._case.n,
            (seconds,),
            max(self._ranks.gather(peak)),
            loglik,
            arithmetic,
            spans=[Span(span.label, span.thread, span.start - start, span.end - start) for span in spans],
        )

    def _dpotrf(self) -> float | None:
        if self._on_gpu:
            failed = self._factored.run_cholesky() is not None
        else:
            failed = lapack.dpotrf(self._matrix, lower=True, overwrite_a=True, clean=False)[1] != 0
        if failed:
            raise NotPositiveDefiniteError("the matrix is not positive definite in FP64")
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
        return None if self._bound else float(evaluation.logliks(variance)[0])
