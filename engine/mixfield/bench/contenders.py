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
from mixfield.errors import InputError, NotPositiveDefiniteError, NumericalError, TooLargeError, caution
from mixfield.inference.designs import uniform_times
from mixfield.inference.likelihood import tighter_logliks
from mixfield.inference.problem import Problem
from mixfield.inference.settings import Model, Theta
from mixfield.inference.simulation import jittered_grid
from mixfield.linalg.bands import Bands
from mixfield.linalg.timeline import Span, recording
from mixfield.model.correlation import Correlation
from mixfield.solver.cholesky.factored import Factored
from mixfield.solver.cholesky.solver import CholeskySolver
from mixfield.solver.compute import AUTO, Arithmetic, Compute
from mixfield.solver.contract import Solver
from mixfield.solver.limits import usable_cores
from mixfield.solver.making import make_solver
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
        reference: The log-likelihood by the tighter iterative solver, where 100D is too large to give it.
        spans: This rank's tasks in the last round, in seconds from its start.
    """

    name: str
    n: int
    seconds: tuple[float, ...] = ()
    peak_bytes: int = 0
    loglik: float | None = None
    arithmetic: Arithmetic | None = None
    breakdown: str = ""
    reference: float | None = None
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


def _problem(trial: Trial, values: Floats) -> Problem:
    """On the jittered grid, with uniform times if the model has time."""
    time = uniform_times(trial.n, 0) if trial.model.time else None
    return Problem(jittered_grid(trial.n, 0), values[None], replace(trial.model, trend="none"), time=time)


def field_for(trial: Trial, variant: str = AUTO) -> Floats:
    """Values that follow the model, as `auto`'s check expects. Their last digits do not matter."""
    sites, correlation = _problem(trial, np.zeros(trial.n)).sites, Correlation.of(trial.model, trial.theta)
    solver = make_solver(sites, trial.compute.in_variant(variant), correlation)
    white = np.random.default_rng(1).standard_normal((1, trial.n))
    return np.asarray(math.sqrt(trial.theta["variance"]) * solver.simulate(correlation, white)[0])


def with_reference(timing: Timing, trial: Trial, values: Floats) -> Timing:
    if timing.arithmetic is None:
        return timing
    problem, neighbours = _problem(trial, values), timing.arithmetic.neighbours
    try:
        return replace(
            timing, reference=float(tighter_logliks(problem, trial.theta, trial.compute, neighbours)[0])
        )
    except (NumericalError, TooLargeError) as error:
        caution(f"iterative at n = {trial.n} is not checked, because its reference failed: {error}")
        return timing


class Contender:
    """Args:
    bound: Leave out the 16-bit GEMMs. No scheduling of the whole factorization can beat that time.
    """

    def __init__(self, name: str, trial: Trial, values: Floats, bound: bool = False) -> None:
        self._name, self._trial, self._bound = name, trial, bound
        self._ranks = ranks_for(trial.compute.grid)
        self._problem, self._correlation = _problem(trial, values), Correlation.of(trial.model, trial.theta)
        sites = self._problem.sites
        self._coordinates = self._correlation.coordinates(sites.points)
        if bound:
            if name == "auto":
                raise InputError(
                    "skipping 16-bit products needs bands such as 1D:99H, since auto rejects that factor"
                )
            # A dominant diagonal keeps the matrix positive definite without those updates.
            self._correlation = replace(self._correlation, noise=float(trial.n))
        self._on_gpu = trial.compute.device == "cuda"
        self._solver: Solver
        if bound:
            self._solver = CholeskySolver(
                sites, replace(trial.compute, precision=name), self._coordinates, "HB"
            )
        elif name not in BASELINES:
            self._solver = make_solver(sites, trial.compute.in_variant(name), self._correlation)
        elif name == DPOTRF and self._on_gpu:
            whole = replace(trial.compute, precision="100D", tile_size=trial.n)
            self._one_tile = Factored(sites, self._coordinates, whole, Bands.parse("100D"), neighbours=0)
        else:
            threadpool_limits(min(trial.compute.threads or usable_cores(), os.cpu_count() or 1))
            self._matrix = np.empty((trial.n, trial.n) if name == DPOTRF else (0, 0), order="F")

    def once(self) -> Timing:
        if self._name == DPOTRF and self._on_gpu:
            self._one_tile.generate(self._correlation)
        elif self._name == DPOTRF:
            everything = slice(0, self._trial.n)
            nuggets = self._correlation.nuggets(self._problem.sites)
            self._correlation.fill(self._coordinates, nuggets, everything, everything, self._matrix)
        evaluate = {DPOTRF: self._dpotrf, NUMPY: self._numpy}.get(self._name, self._engine)
        self._ranks.gather(None)
        with recording() as spans:
            start = time.perf_counter()
            try:
                loglik = evaluate()
            except (NumericalError, np.linalg.LinAlgError) as error:
                return Timing(self._name, self._trial.n, breakdown=str(error))
        seconds = max(self._ranks.gather(time.perf_counter() - start))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        arithmetic = None if self._name in BASELINES else self._solver.arithmetic
        return Timing(
            self._name,
            self._trial.n,
            (seconds,),
            max(self._ranks.gather(peak)),
            loglik,
            arithmetic,
            spans=[Span(span.label, span.thread, span.start - start, span.end - start) for span in spans],
        )

    def _dpotrf(self) -> float | None:
        if self._on_gpu:
            failed = self._one_tile.run_cholesky()[0] is not None
        else:
            failed = lapack.dpotrf(self._matrix, lower=True, overwrite_a=True, clean=False)[1] != 0
        if failed:
            raise NotPositiveDefiniteError("the matrix is not positive definite in FP64")
        return None

    def _numpy(self) -> float | None:
        theta, kernel, points = self._trial.theta, self._trial.model.family, self._coordinates
        if kernel.of_time:
            shrinking, height = kernel.at_lags(cdist(points[:, -1:], points[:, -1:]) / theta["range"], theta)
            matrix = height * kernel.at(cdist(points[:, :-1], points[:, :-1]) * np.sqrt(shrinking), theta)
        else:
            matrix = kernel.at(cdist(points, points), theta)
        matrix *= theta["variance"]
        matrix[np.diag_indices_from(matrix)] += theta["nugget"]
        factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        white = solve_triangular(factor, self._problem.values[0], lower=True, check_finite=False)
        return float(
            -np.log(factor.diagonal()).sum() - (len(white) * math.log(2 * math.pi) + white @ white) / 2
        )

    def _engine(self) -> float | None:
        variance = self._trial.theta["variance"]
        with serial_blas():
            evaluation = self._problem.evaluate(self._solver, self._correlation, variance)
        return None if self._bound else float(evaluation.logliks(variance)[0])
