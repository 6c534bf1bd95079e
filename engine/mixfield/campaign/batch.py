"""Fit a batch of replicates, and krige the held-out points from each estimate."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from mixfield.campaign.jobs import FitJob
from mixfield.campaign.rows import FitRow, to_dataset
from mixfield.campaign.sample import Sample
from mixfield.errors import NotPositiveDefiniteError
from mixfield.inference.fitted import Fit
from mixfield.inference.fitting import fit_replicates
from mixfield.inference.journal import Journal, fingerprint
from mixfield.inference.results import Prediction
from mixfield.inference.scores import score


def fit_batch(
    job: FitJob,
    sample: Sample,
    threads: int,
    progress: Callable[..., None] | None = None,
    grid: str = "1x1",
    journal: Journal | None = None,
) -> xr.Dataset:
    """One row for each replicate, whatever became of it, and its predictions along `target`."""
    observed, held_out = sample.part(~sample.held_out), sample.part(sample.held_out)
    fits = fit_replicates(
        observed.locations,
        observed.values,
        model=job.model,
        compute=replace(job.compute, threads=threads, grid=grid),
        search=job.search,
        covariates=observed.covariates,
        verify=job.verify,
        progress=progress,
        journal=journal,
    )
    rows = []
    means, variances = np.full((2, *held_out.values.shape), np.nan)
    for index, fit in enumerate(fits):
        row = _row(job, sample, index, fit, threads)
        if prediction := _krige(fit, held_out, row, {} if journal is None else journal):
            scores = score(prediction, held_out.values[index])
            row.mspe, row.clipped = scores.mspe, prediction.clipped
            row.uncertainty_sum, row.uncertainty_mean = scores.uncertainty_sum, scores.uncertainty_mean
            means[index], variances[index] = prediction.mean, prediction.variance
        rows.append(row)
    return to_dataset(rows).assign(
        kriging_mean=(("row", "target"), means), kriging_variance=(("row", "target"), variances)
    )


def _krige(fit: Fit, held_out: Sample, row: FitRow, journal: Journal) -> Prediction | None:
    """Predict if that is possible, and note the outcome in the row."""
    if fit.theta is None:
        return None
    data = (fit.locations, fit.values, fit.covariates, held_out.locations, held_out.covariates)
    key = f"{fingerprint(*data, fit.model, fit.compute, fit.theta)}/kriging"
    if (record := journal.get(key)) is None:
        journal[key] = record = _kriging_record(fit, held_out)
    if "breakdown" in record:
        row.kriging = "not_positive_definite"
        row.message = f"{row.message} Kriging: {record['breakdown']}".strip()
        return None
    row.kriging = "done"
    mean, variance = np.array(record["mean"]), np.array(record["variance"])
    return Prediction(mean=mean, variance=variance, clipped=record["clipped"], arithmetic=fit.arithmetic)


def _kriging_record(fit: Fit, held_out: Sample) -> dict[str, Any]:
    try:
        kriged = fit.predict(held_out.locations, covariates=held_out.covariates)
    except NotPositiveDefiniteError as error:
        return {"breakdown": str(error)}
    return {"mean": kriged.mean.tolist(), "variance": kriged.variance.tolist(), "clipped": kriged.clipped}


def _row(job: FitJob, sample: Sample, index: int, fit: Fit, threads: int) -> FitRow:
    numbers: Mapping[str, float | None] = {
        "loglik": fit.loglik,
        "fp64_error": fit.fp64_error,
        "microergodic": fit.microergodic,
        "microergodic_se": fit.microergodic_error,
        **(fit.theta or {}),
        **{f"{name}_se": error for name, error in fit.standard_errors.items()},
        **{f"true_{name}": value for name, value in sample.true_theta.items()},
    }
    row = FitRow(
        study=job.arm,
        data=job.data,
        variant=job.compute.precision,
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
        method=job.search.method,
        method_used=fit.method,
        factorizations=float(fit.factorizations),
        kernel=job.model.kernel,
        at_bound=" ".join(fit.at_bound),
        true_kernel=sample.true_kernel,
        held_out=int(sample.held_out.sum()),
    )
    for name, number in numbers.items():
        if number is not None:
            setattr(row, name, number)
    row.record(fit.arithmetic)
    return row
