"""Fit a batch of replicates, and krige the held-out points from each estimate."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import xarray as xr

from mixfield.campaign.config.campaign import is_beyond
from mixfield.campaign.jobs import FitJob
from mixfield.campaign.steps.prediction import Predictor
from mixfield.campaign.steps.reference import checked
from mixfield.campaign.steps.rows import FitRow, parameter_columns, to_dataset
from mixfield.campaign.steps.sample import Sample
from mixfield.campaign.steps.truths import true_values
from mixfield.inference.fitted import Fit
from mixfield.inference.fitting import fit_replicates
from mixfield.inference.journal import Journal
from mixfield.solver.choice import unless_asked
from mixfield.solver.compute import ITERATIVE


def fit_batch(
    job: FitJob,
    sample: Sample,
    threads: int,
    progress: Callable[..., None] | None = None,
    grid: str = "1x1",
    journal: Journal | None = None,
) -> xr.Dataset:
    """One row for each replicate, whatever became of it, and its predictions along `target`."""
    observed = sample.as_seen_by(job.model).to_fit()
    compute, further = (
        replace(unless_asked(job.compute), threads=threads, grid=grid),
        parameter_columns(job.model.parameters),
    )
    beyond = is_beyond(len(sample.locations), job.largest_cholesky)
    fits = fit_replicates(
        observed.locations,
        observed.values,
        model=job.model,
        compute=compute,
        search=job.search,
        covariates=observed.covariates,
        time=observed.time,
        error=observed.error,
        cokrige=observed.cokrige,
        verify=job.verify and not beyond,
        progress=progress,
        journal=journal,
    )
    journal = {} if journal is None else journal
    fits = [checked(fit, journal) for fit in fits] if beyond else fits
    predictor = Predictor(sample, job.model, compute, job.verify, journal)
    rows = [_row(job, sample, index, fit, threads) for index, fit in enumerate(fits)]
    for row in rows:
        row.reference = ITERATIVE if beyond else row.reference * job.verify
    count = int(sample.held_out.sum())
    means, variances = np.full((2, len(fits), count + len(predictor.nodes)), np.nan)
    normal = np.full((len(fits), count), np.nan)
    for index, (fit, row) in enumerate(zip(fits, rows, strict=True)):
        if fit.theta is None:
            continue
        kriged = predictor.krige(fit, fit.theta, index)
        if kriged.breakdown:
            row.kriging = "not_positive_definite"
            row.message = f"{row.message} Kriging: {kriged.breakdown}".strip()
        else:
            vars(row).update(kriged.numbers, kriging="done")
            means[index], variances[index] = kriged.mean, kriged.variance
            normal[index] = kriged.normal or np.nan
    dataset = to_dataset(rows).assign(
        {name: ("row", np.array([getattr(row, name, np.nan) for row in rows])) for name in further}
    )
    dataset = dataset.assign(
        kriging_mean=(("row", "target"), means[:, :count]),
        kriging_variance=(("row", "target"), variances[:, :count]),
    )
    if job.model.transform:
        dataset["kriging_value"] = (("row", "target"), normal)
    if not len(predictor.nodes):
        return dataset
    if predictor.node_time is not None:
        dataset["node_time"] = ("node", predictor.node_time)
    return dataset.assign(
        node_location=(("node", "axis"), predictor.nodes),
        node_mean=(("row", "node"), means[:, count:]),
        node_variance=(("row", "node"), variances[:, count:]),
    )


def _row(job: FitJob, sample: Sample, index: int, fit: Fit, threads: int) -> FitRow:
    numbers: dict[str, float | None] = {
        "loglik": fit.loglik,
        "fp64_error": fit.fp64_error,
        "fp64_loglik": None if fit.loglik is None or fit.fp64_error is None else fit.loglik - fit.fp64_error,
        "trend_terms": float(len(fit.coefficients) // (1 + bool(fit.model.cokrige))),
        "microergodic": fit.microergodic,
        "microergodic_se": fit.microergodic_error,
        "own_range_se": sample.units.range_error(fit) if sample.units.is_scaled else None,
        **(fit.theta or {}),
        **{f"{name}_se": error for name, error in fit.standard_errors.items()},
        **{f"true_{name}": value for name, value in true_values(sample, job.model).items()},
    }
    row = FitRow(
        study=job.arm,
        data=job.data,
        case=job.case,
        variant=job.compute.variant,
        replicate=job.first + index,
        seed=int(sample.seeds[index]),
        n=fit.n,
        status=fit.status,
        message=fit.message,
        seconds=fit.seconds,
        threads=threads,
        device=fit.compute.device,
        grid=fit.compute.grid,
        tile_size=fit.arithmetic.tile_size,
        ordering=fit.compute.ordering,
        distance=fit.model.distance,
        method=job.search.method,
        method_used=fit.method,
        factorizations=float(fit.factorizations),
        kernel=job.model.family.name,
        at_bound=" ".join(fit.at_bound),
        true_kernel=sample.true_kernel,
        held_out=int(sample.held_out.sum()),
        result_version=fit.result_version,
        anisotropy=job.model.anisotropy,
        space_time=bool(job.model.time),
        known_errors=bool(job.model.error),
        cokriged=bool(job.model.cokrige),
        transform=job.model.transform or "",
    )
    for name, number in numbers.items():
        if number is not None:
            setattr(row, name, number)
    row.record(fit.arithmetic)
    return row
