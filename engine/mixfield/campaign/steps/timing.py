"""Time the log-likelihood in each variant, and measure its error against FP64."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import xarray as xr

from mixfield.arrays import Floats
from mixfield.bench.race import Trial, time_evaluations
from mixfield.campaign.config.campaign import is_beyond
from mixfield.campaign.jobs import Fields, TimingJob
from mixfield.campaign.steps.fields import field_seeds, simulate_fields, true_theta
from mixfield.campaign.steps.reference import UNCHECKED
from mixfield.campaign.steps.rows import FITS, TimingRow, to_dataset
from mixfield.campaign.steps.sample import read_sample
from mixfield.data.output import open_netcdf
from mixfield.errors import NotPositiveDefiniteError, NumericalError, OutOfToleranceError, TooLargeError
from mixfield.inference.likelihood import loglik_replicates, tighter_logliks
from mixfield.inference.problem import Problem
from mixfield.inference.results import Arithmetic
from mixfield.inference.settings import Compute, Model, Theta
from mixfield.linalg.bands import default_tile_size
from mixfield.solver.choice import unless_asked
from mixfield.solver.compute import ITERATIVE
from mixfield.solver.limits import allowed_cores, usable_cores
from mixfield.solver.placement import ranks_for

# Seconds. A longer evaluation outlasts a slow spell of the machine.
_SPELL = 60.0


@dataclass(frozen=True)
class _Timed:
    """What is evaluated. `theta` is None if the fit that was to give it has no estimate.

    `points` counts any held-out ones too.
    """

    locations: Floats
    values: Floats
    seeds: Sequence[int]
    theta: Theta | None
    points: int
    covariates: Floats | None = None
    time: Floats | None = None
    error: Floats | None = None
    cokrige: Floats | None = None

    @property
    def n(self) -> int:
        """The order of the matrix."""
        return sum(
            int(np.isfinite(each[0]).sum()) for each in (self.values, self.cokrige) if each is not None
        )


def time_variants(job: TimingJob, threads: int, grid: str = "1x1", inputs: Sequence[Path] = ()) -> xr.Dataset:
    """One row for each variant, schedule and field. The first variant is 100D, though it may not be run."""
    computes = [replace(unless_asked(compute), threads=threads, grid=grid) for compute in job.computes]
    timed = _simulated(job.data, job.fields, computes[0]) if job.fields else _fitted(job.model, *inputs)
    timer = _Timer(job, timed, threads, _cores_of(grid))
    passes = [
        [rows for compute in computes for rows in timer.schedules(compute)]
        for _ in range(_passes(len(timed.locations)))
    ]
    timings = [_fastest(tries) for tries in zip(*passes, strict=True)]
    # A reference that met a slow spell would inflate every speed-up, so it is timed last as well as first.
    if _seconds(timings[0]) < _SPELL:
        timings[0] = _fastest([timings[0], next(timer.schedules(computes[0]))])
    for rows in timings * (not timer.beyond):
        for row, reference in zip(rows, timings[0], strict=False):
            row.fp64_error = row.loglik - reference.loglik
    return to_dataset([row for rows in timings for row in rows])


def _seconds(rows: list[TimingRow]) -> float:
    return rows[0].seconds


def _fastest(tries: Sequence[list[TimingRow]]) -> list[TimingRow]:
    """Its noise is how much longer the next fastest evaluation took, as a share."""
    best, *others = sorted(tries, key=_seconds)
    if others:
        noise = float(np.fmin(best[0].noise, _seconds(others[0]) / _seconds(best) - 1))
        return [replace(row, noise=noise) for row in best]
    return best


def _passes(n: int) -> int:
    """One hiccup of the machine outlasts all of a small problem's repeats, so each variant is revisited."""
    return max(1, min(4, 4000 // n))


def _simulated(name: str, fields: Fields, compute: Compute) -> _Timed:
    seeds = field_seeds(fields.seed, name, 1, fields.replicates)
    simulated = simulate_fields(fields.seed, name, fields.process, fields.n, seeds, compute)
    theta = true_theta(fields.process)
    return _Timed(
        simulated.locations,
        simulated.values,
        seeds,
        theta,
        fields.n,
        None,
        simulated.time,
        simulated.error,
        simulated.cokrige,
    )


def _fitted(model: Model, data: Path, fits: Path | None = None) -> _Timed:
    """The first field, at its estimate in `fits` or else at the truth."""
    sample = read_sample([data], 1, 1)
    theta = sample.true_theta
    if fits is not None:
        row = open_netcdf(fits, FITS).isel(row=0)
        theta = {name: row[name].item() for name in model.parameters if row[name].notnull()}
    seen = sample.as_seen_by(model).to_fit()
    return _Timed(
        seen.locations,
        seen.values,
        seen.seeds,
        theta or None,
        len(sample.locations),
        seen.covariates,
        seen.time,
        seen.error,
        seen.cokrige,
    )


def _cores_of(grid: str) -> int:
    """Those that the ranks have between them."""
    ranks = ranks_for(grid)
    sharers = ranks.sharers(allowed_cores())
    # Slurm grants cores to each rank. Any other limit is on all the ranks that share the cores.
    grants = len(sharers) if "SLURM_CPUS_PER_TASK" in os.environ else 1
    shared = min(len(allowed_cores()), grants * usable_cores())
    return sum(ranks.gather(shared if ranks.rank == sharers[0] else 0))


@dataclass(frozen=True)
class _Timer:
    job: TimingJob
    timed: _Timed
    threads: int
    cores: int

    @property
    def beyond(self) -> bool:
        """Whether the data are too many for the Cholesky."""
        return is_beyond(self.timed.points, self.job.largest_cholesky)

    def schedules(self, compute: Compute) -> Iterator[list[TimingRow]]:
        """The study's own, and then those of the paper's Figure 8 that can differ from it."""
        if self.beyond and compute.solver != ITERATIVE:
            message = "n is above the study's largest_cholesky"
            yield [replace(self._row(compute, 0), status="not_run", message=message)]
            return
        if (theta := self.timed.theta) is None:
            message = "the fit of the first field has no estimate to evaluate at"
            yield [replace(self._row(compute, 0), status="no_estimate", message=message)]
            return
        yield (rows := self._time(compute, theta))
        if not self.job.optimisations or rows[0].status != "done" or not rows[0].map:
            return
        yield self._time(replace(compute, lookahead=0), theta)
        if rows[0].gpus > 1:
            yield self._time(replace(compute, gpu_mapping="2d"), theta)
            yield self._time(replace(compute, gpu_mapping="2d", lookahead=0), theta)
        if set(rows[0].map) & set("HB"):
            yield [self._bound(compute, theta)]

    def _time(self, compute: Compute, theta: Theta) -> list[TimingRow]:
        """The fields share their evaluations."""
        rows = [self._row(compute, index) for index in range(len(self.timed.seeds))]
        try:
            results = loglik_replicates(
                self.timed.locations,
                self.timed.values,
                theta,
                model=self.job.model,
                covariates=self.timed.covariates,
                time=self.timed.time,
                error=self.timed.error,
                cokrige=self.timed.cokrige,
                compute=compute,
                repeat=self.job.repeat,
            )
        except (NotPositiveDefiniteError, OutOfToleranceError) as error:
            return [replace(row, status="not_positive_definite", message=str(error)) for row in rows]
        for row, result in zip(rows, results, strict=True):
            row.loglik = result.loglik
            _record(row, result.seconds, result.arithmetic)
        return self._checked(rows, compute, theta, results[0].arithmetic) if self.beyond else rows

    def _checked(
        self, rows: list[TimingRow], compute: Compute, theta: Theta, used: Arithmetic
    ) -> list[TimingRow]:
        timed = self.timed
        beside = timed.covariates, timed.time, timed.error, timed.cokrige
        problem = Problem(timed.locations, timed.values, self.job.model, *beside)
        try:
            values = tighter_logliks(problem, theta, compute, used.neighbours)
        except (NumericalError, TooLargeError) as error:
            return [replace(row, message=UNCHECKED + str(error)) for row in rows]
        return [replace(row, fp64_error=row.loglik - value) for row, value in zip(rows, values, strict=True)]

    def _bound(self, compute: Compute, theta: Theta) -> TimingRow:
        """Without its 16-bit products the factor is wrong, so this has a time and no log-likelihood."""
        if self.timed.error is not None:
            # A trial makes its own sites, which have no known errors. A nugget of their size costs the same.
            theta = {**theta, "nugget": theta.get("nugget", 0.0) + float((self.timed.error**2).mean())}
        # Nor has it a transform or a second variable, which leave a matrix of that order as costly.
        model = replace(self.job.model, error=False, transform=None, cokrige=False)
        case = Trial(
            self.timed.n, {name: theta[name] for name in theta if name in model.parameters}, model, compute
        )
        timing = time_evaluations(case, self.job.repeat, bound=True)
        row = replace(self._row(compute, 0), bound=True)
        if timing.arithmetic is None:
            return replace(row, status="not_positive_definite", message=timing.breakdown)
        _record(row, timing.seconds, timing.arithmetic)
        return row

    def _row(self, compute: Compute, index: int) -> TimingRow:
        job, n = self.job, self.timed.n
        return TimingRow(
            study=job.study,
            data=job.data,
            case=job.case,
            variant=compute.variant,
            replicate=index + 1,
            seed=self.timed.seeds[index],
            n=n,
            status="done",
            message="",
            threads=self.threads,
            device=compute.device,
            grid=compute.grid,
            tile_size=compute.tile_size or default_tile_size(n),
            ordering=compute.ordering,
            ranks=ranks_for(compute.grid).size,
            cores=float(self.cores),
            lookahead=compute.lookahead,
            gpu_mapping=compute.gpu_mapping,
            reference=ITERATIVE if self.beyond else "100D",
        )


def _record(row: TimingRow, seconds: tuple[float, ...], arithmetic: Arithmetic) -> None:
    row.seconds, *others = sorted(seconds)
    row.noise = others[0] / row.seconds - 1 if others else math.nan
    # A Cholesky factorization's n^3 / 3 operations, over the time of the whole evaluation.
    row.flops = row.n**3 / 3 / row.seconds
    row.record(arithmetic)
