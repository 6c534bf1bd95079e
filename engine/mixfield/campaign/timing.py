"""Time the log-likelihood in each variant, and measure its error against FP64."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

import xarray as xr

from mixfield.campaign.fields import field_seeds, simulate_fields, true_theta
from mixfield.campaign.jobs import TimingJob
from mixfield.campaign.rows import TimingRow, to_dataset
from mixfield.covariance.limits import allowed_cores, usable_cores
from mixfield.covariance.teams import ranks_for
from mixfield.errors import NotPositiveDefiniteError
from mixfield.inference.benchmark import Case, time_evaluations
from mixfield.inference.likelihood import loglik_replicates
from mixfield.inference.results import Arithmetic, Simulation
from mixfield.inference.settings import Compute, Model
from mixfield.linalg.bands import default_tile_size


def time_variants(job: TimingJob, threads: int, grid: str = "1x1") -> xr.Dataset:
    """One row for each variant, schedule and field. The first variant is the FP64 reference."""
    computes = [replace(compute, threads=threads, grid=grid) for compute in job.computes]
    seeds = field_seeds(job.seed, job.scenario, 1, job.replicates)
    fields = simulate_fields(job.seed, job.scenario, job.process, job.n, seeds, computes[0])
    timer = _Timer(job, fields, seeds, threads, _cores_of(grid))
    timings = [rows for compute in computes for rows in timer.schedules(compute)]
    for rows in timings:
        for row, reference in zip(rows, timings[0], strict=False):
            row.fp64_error = row.loglik - reference.loglik
    return to_dataset([row for rows in timings for row in rows])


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
    fields: Simulation
    seeds: list[int]
    threads: int
    cores: int

    @property
    def _model(self) -> Model:
        return Model(kernel=self.job.process.kernel, trend="none")

    def schedules(self, compute: Compute) -> Iterator[list[TimingRow]]:
        """The study's own, and then those of the paper's Figure 8 that can differ from it."""
        yield (rows := self._time(compute))
        if not self.job.optimisations or rows[0].status != "done":
            return
        yield self._time(replace(compute, lookahead=0))
        if rows[0].gpus > 1:
            yield self._time(replace(compute, gpu_mapping="2d"))
            yield self._time(replace(compute, gpu_mapping="2d", lookahead=0))
        if set(rows[0].map) & set("HB"):
            yield [self._bound(compute)]

    def _time(self, compute: Compute) -> list[TimingRow]:
        """The fields share their evaluations."""
        rows = [self._row(compute, index) for index in range(len(self.seeds))]
        try:
            results = loglik_replicates(
                self.fields.locations,
                self.fields.values,
                true_theta(self.job.process),
                model=self._model,
                compute=compute,
                repeat=self.job.repeat,
            )
        except NotPositiveDefiniteError as error:
            return [replace(row, status="not_positive_definite", message=str(error)) for row in rows]
        for row, result in zip(rows, results, strict=True):
            row.loglik = result.loglik
            _record(row, result.seconds, result.arithmetic)
        return rows

    def _bound(self, compute: Compute) -> TimingRow:
        """Without its 16-bit products the factor is wrong, so this has a time and no log-likelihood."""
        case = Case(self.job.n, true_theta(self.job.process), self._model, compute)
        timing = time_evaluations(case, self.job.repeat, bound=True)
        row = replace(self._row(compute, 0), bound=True)
        if timing.arithmetic is None:
            return replace(row, status="not_positive_definite", message=timing.breakdown)
        _record(row, timing.seconds, timing.arithmetic)
        return row

    def _row(self, compute: Compute, index: int) -> TimingRow:
        job = self.job
        return TimingRow(
            study=job.study,
            data=job.scenario,
            variant=compute.precision,
            replicate=index + 1,
            seed=self.seeds[index],
            n=job.n,
            status="done",
            message="",
            threads=self.threads,
            device=compute.device,
            grid=compute.grid,
            tile_size=compute.tile_size or default_tile_size(job.n),
            ranks=ranks_for(compute.grid).size,
            cores=float(self.cores),
            lookahead=compute.lookahead,
            gpu_mapping=compute.gpu_mapping,
        )


def _record(row: TimingRow, seconds: tuple[float, ...], arithmetic: Arithmetic) -> None:
    row.seconds = min(seconds)
    # A Cholesky factorization's n^3 / 3 operations, over the time of the whole evaluation.
    row.flops = row.n**3 / 3 / row.seconds
    row.record(arithmetic)
