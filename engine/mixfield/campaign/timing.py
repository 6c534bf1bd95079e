"""Time the log-likelihood in each variant, and measure its error against FP64."""

from dataclasses import replace

import xarray as xr

from mixfield.campaign.fields import field_seeds, simulate_fields, true_theta
from mixfield.campaign.jobs import TimingJob
from mixfield.campaign.plan import REFERENCE
from mixfield.campaign.rows import TimingRow, to_dataset
from mixfield.errors import NotPositiveDefiniteError
from mixfield.inference.likelihood import loglik_replicates
from mixfield.inference.results import Simulation
from mixfield.inference.settings import Compute, Model
from mixfield.linalg.bands import default_tile_size


def time_variants(job: TimingJob, threads: int) -> xr.Dataset:
    """One row for each variant and field. The fields of a variant share its evaluations."""
    seeds = field_seeds(job.seed, job.scenario, 1, job.replicates)
    fields = simulate_fields(job.seed, job.scenario, job.process, job.n, seeds, threads)
    by_variant = {
        compute.precision: _time(job, fields, seeds, replace(compute, threads=threads), threads)
        for compute in job.computes
    }
    for rows in by_variant.values():
        for row, reference in zip(rows, by_variant[REFERENCE], strict=True):
            row.fp64_error = row.loglik - reference.loglik
    return to_dataset([row for rows in by_variant.values() for row in rows])


def _time(
    job: TimingJob, fields: Simulation, seeds: list[int], compute: Compute, threads: int
) -> list[TimingRow]:
    rows = [
        TimingRow(
            study=job.study,
            data=job.scenario,
            variant=compute.precision,
            replicate=replicate,
            seed=seed,
            n=job.n,
            status="done",
            message="",
            threads=threads,
            tile_size=compute.tile_size or default_tile_size(job.n),
        )
        for replicate, seed in enumerate(seeds, start=1)
    ]
    try:
        results = loglik_replicates(
            fields.locations,
            fields.values,
            true_theta(job.process),
            model=Model(kernel=job.process.kernel, trend="none"),
            compute=compute,
            repeat=job.repeat,
        )
    except NotPositiveDefiniteError as error:
        return [replace(row, status="not_positive_definite", message=str(error)) for row in rows]
    for row, result in zip(rows, results, strict=True):
        row.loglik, row.seconds = result.loglik, min(result.seconds)
        # A Cholesky factorization's n^3 / 3 operations, over the time of the whole evaluation.
        row.flops = job.n**3 / 3 / row.seconds
        row.record(result.arithmetic)
    return rows
