"""The checks of a real dataset's fits: its points, the held-out predictions, and the variograms."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from mixfield.arrays import Floats
from mixfield.campaign.jobs import FitJob
from mixfield.campaign.plan import REFERENCE, Plan
from mixfield.campaign.steps.rows import FITS
from mixfield.campaign.steps.sample import Sample, read_sample
from mixfield.campaign.tables.summaries import CELL, FACET, Key, Z, groups, numbers
from mixfield.campaign.tables.variograms import empirical_variogram, fitted_variogram, variogram_over_pairs
from mixfield.data.output import open_netcdf
from mixfield.inference.settings import Model
from mixfield.model.trend import Trend

_COLUMNS = {
    "points": [*FACET, "point", "x", "y", "value", "held_out", "dimensions", "time", "error"],
    "predictions": [*CELL, "point", "mean", "variance", "residual", "shift"],
    "surfaces": [*CELL, "x", "y", "mean", "variance", "time"],
    "variograms": [*CELL, "distance", "semivariance", "pairs", "curve"],
}


def diagnose(plan: Plan, fits: pd.DataFrame) -> dict[str, pd.DataFrame]:
    files: dict[Key, dict[str, Path]] = defaultdict(dict)
    models: dict[Key, Model] = {}
    for path, step in plan.fits.items():
        if isinstance(job := step.job, FitJob) and job.data in plan.campaign.datasets:
            key: Key = (job.arm, job.data, job.case)
            models[key] = job.model
            files[key][job.compute.variant] = Path(plan.folder, "fits", f"{path}.nc")
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in _COLUMNS}
    for key, rows in groups(fits[fits["true_kernel"] == ""], FACET):
        sample = read_sample(
            [Path(plan.folder, "datasets", f"{plan.cases[key].data_folder}.nc")], 1, 1
        ).with_values()
        # A model without a nugget has an empty cell for it.
        estimated = rows[rows["variance"].notna()].fillna({"nugget": 0.0})
        kriged = {
            variant: open_netcdf(files[key][variant], FITS).isel(row=0)
            for variant in rows["variant"][rows["kriging"] == "done"]
        }
        seen = sample.as_seen_by(models[key])
        tables = {
            "points": [_points(sample)],
            "predictions": _predictions(seen, kriged),
            "surfaces": _surface(kriged),
            "variograms": _variograms(seen, models[key], estimated),
        }
        for name, frames in tables.items():
            parts[name] += [frame.assign(**dict(zip(FACET, key, strict=True))) for frame in frames]
    joined = {name: _joined(parts[name], columns) for name, columns in _COLUMNS.items()}
    joined["variograms"] = joined["variograms"].astype({"pairs": "Int64"})
    return joined | {"residuals": _summarise_residuals(joined["predictions"])}


def _joined(parts: Sequence[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return (pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()).reindex(columns=columns)


def _on_a_plane(locations: Floats) -> dict[str, Floats]:
    """Points in one dimension lie on the line y = 0."""
    return {
        "x": locations[:, 0],
        "y": locations[:, 1] if locations.shape[1] > 1 else np.zeros(len(locations)),
    }


def _points(sample: Sample) -> pd.DataFrame:
    (values,), (n, dimensions) = sample.values, sample.locations.shape
    known = {name: each for name in ("time", "error") if (each := getattr(sample, name)) is not None}
    columns = {"value": values, "held_out": sample.held_out, "dimensions": dimensions, **known}
    return pd.DataFrame({"point": 1 + np.arange(n), **_on_a_plane(sample.locations), **columns})


def _predictions(sample: Sample, kriged: Mapping[str, xr.Dataset]) -> Iterator[pd.DataFrame]:
    def moments(variant: str) -> Floats:
        return kriged[variant][["kriging_mean", "kriging_variance"]].to_dataarray().to_numpy()

    held_out = np.flatnonzero(sample.held_out)
    known = 0.0 if sample.error is None else sample.error[held_out] ** 2
    exact_mean, exact_variance = moments(REFERENCE) if REFERENCE in kriged else (math.nan, math.nan)
    for variant, fit in kriged.items():
        mean, variance = moments(variant)
        values = fit["kriging_value"].to_numpy() if "kriging_value" in fit else sample.values[0, held_out]
        nugget = fit["nugget"].fillna(0).item()
        # A miss where the variance is zero is infinite, and is counted as such.
        with np.errstate(divide="ignore", invalid="ignore"):
            residual = np.where(values == mean, 0, (values - mean) / np.sqrt(variance + nugget + known))
            shift = np.where(mean == exact_mean, 0, (mean - exact_mean) / np.sqrt(exact_variance))
        columns = {"mean": mean, "variance": variance, "residual": residual, "shift": shift}
        yield pd.DataFrame({"variant": variant, "point": 1 + held_out, **columns})


def _surface(kriged: Mapping[str, xr.Dataset]) -> Iterator[pd.DataFrame]:
    """100D's, or failing that the first variant's."""
    variant = REFERENCE if REFERENCE in kriged else next(iter(kriged), None)
    if (
        variant is not None
        and "node_location" in (fit := kriged[variant])
        and fit["node_variance"].notnull().all()
    ):
        names = [name for name in ("mean", "variance", "time") if f"node_{name}" in fit]
        columns = {name: fit[f"node_{name}"].to_numpy() for name in names}
        yield pd.DataFrame({"variant": variant, **_on_a_plane(fit["node_location"].to_numpy()), **columns})


def _variograms(sample: Sample, model: Model, fits: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """First the empirical one, with no variant: of the fitted points, less their least-squares trend."""
    fitted, model = sample.part(~sample.held_out), replace(model, cokrige=False)
    (values,) = fitted.values
    covariates = np.empty((len(values), 0)) if fitted.covariates is None else fitted.covariates
    basis = Trend(model.trend or "constant", fitted.locations, covariates, model.distance).basis
    empirical = empirical_variogram(fitted.locations, values - basis @ (basis.T @ values), model.distance)
    if empirical.empty:
        return
    yield empirical.assign(variant="")
    if model.transform:
        return  # Its variogram is on another scale than the values'.
    # On average, known errors raise the empirical variogram as a nugget of their mean variance would.
    known = 0.0 if fitted.error is None else float(np.mean(fitted.error**2))
    for _, fit in fits.iterrows():
        theta = {name: fit[name] for name in model.parameters} | {"nugget": fit["nugget"] + known}
        yield fitted_variogram(model, theta, empirical["distance"].max()).assign(variant=fit["variant"])
        if fitted.time is not None:
            over_pairs = variogram_over_pairs(model, theta, fitted.locations, fitted.time)
            yield over_pairs.assign(variant=fit["variant"])


def _summarise_residuals(predictions: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for key, cell in groups(predictions, CELL):
        residuals = numbers(cell["residual"])
        with np.errstate(invalid="ignore"):
            moments = (residuals.mean(), np.sqrt(np.mean(residuals**2)))
        rows.append((*key, len(cell), *moments, np.mean(np.abs(residuals) <= Z), cell["shift"].abs().max()))
    return pd.DataFrame(rows, columns=[*CELL, "count", "mean", "rms", "coverage", "largest_shift"])
