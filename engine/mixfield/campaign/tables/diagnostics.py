"""The checks of a real dataset's fits: its points, the held-out predictions, and the variograms."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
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
from mixfield.campaign.tables.variograms import empirical_variogram, fitted_variogram
from mixfield.data.output import open_netcdf
from mixfield.inference.settings import PARAMETERS, Model
from mixfield.model.trend import Trend

_COLUMNS = {
    "points": [*FACET, "point", "x", "y", "value", "held_out"],
    "predictions": [*CELL, "point", "mean", "variance", "residual", "shift"],
    "surfaces": [*CELL, "x", "y", "mean", "variance"],
    "variograms": [*CELL, "distance", "semivariance", "pairs"],
}


def diagnose(plan: Plan, fits: pd.DataFrame) -> dict[str, pd.DataFrame]:
    files: dict[Key, dict[str, Path]] = defaultdict(dict)
    models: dict[Key, Model] = {}
    for path, step in plan.fits.items():
        if isinstance(job := step.job, FitJob) and job.data in plan.campaign.datasets:
            key: Key = (job.arm, job.data, job.case)
            models[key] = job.model
            files[key][job.compute.precision] = Path(plan.folder, "fits", f"{path}.nc")
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in _COLUMNS}
    for key, rows in groups(fits[fits["true_kernel"] == ""], FACET):
        sample = read_sample([Path(plan.folder, "datasets", f"{plan.cases[key].data_folder}.nc")], 1, 1)
        # A model without a nugget has an empty cell for it.
        estimated = rows[rows["variance"].notna()].fillna({"nugget": 0.0})
        kriged = {
            variant: open_netcdf(files[key][variant], FITS).isel(row=0)
            for variant in rows["variant"][rows["kriging"] == "done"]
        }
        tables = {
            "points": [_points(sample)],
            "predictions": _predictions(sample, kriged),
            "surfaces": _surface(kriged),
            "variograms": _variograms(sample, models[key], estimated),
        }
        for name, frames in tables.items():
            parts[name] += [frame.assign(**dict(zip(FACET, key, strict=True))) for frame in frames]
    joined = {name: _joined(parts[name], columns) for name, columns in _COLUMNS.items()}
    joined["variograms"] = joined["variograms"].astype({"pairs": "Int64"})
    return joined | {"residuals": _summarise_residuals(joined["predictions"])}


def _joined(parts: Sequence[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return (pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()).reindex(columns=columns)


def _points(sample: Sample) -> pd.DataFrame:
    (values,), (x, y) = sample.values, sample.locations.T[:2]
    point = 1 + np.arange(len(values))
    return pd.DataFrame({"point": point, "x": x, "y": y, "value": values, "held_out": sample.held_out})


def _predictions(sample: Sample, kriged: Mapping[str, xr.Dataset]) -> Iterator[pd.DataFrame]:
    def moments(variant: str) -> Floats:
        return kriged[variant][["kriging_mean", "kriging_variance"]].to_dataarray().to_numpy()

    held_out = np.flatnonzero(sample.held_out)
    values = sample.values[0, held_out]
    exact_mean, exact_variance = moments(REFERENCE) if REFERENCE in kriged else (math.nan, math.nan)
    for variant, fit in kriged.items():
        mean, variance = moments(variant)
        nugget = fit["nugget"].fillna(0).item()
        # A miss where the variance is zero is infinite, and is counted as such.
        with np.errstate(divide="ignore", invalid="ignore"):
            residual = np.where(values == mean, 0, (values - mean) / np.sqrt(variance + nugget))
            shift = np.where(mean == exact_mean, 0, (mean - exact_mean) / np.sqrt(exact_variance))
        columns = {"mean": mean, "variance": variance, "residual": residual, "shift": shift}
        yield pd.DataFrame({"variant": variant, "point": 1 + held_out, **columns})


def _surface(kriged: Mapping[str, xr.Dataset]) -> Iterator[pd.DataFrame]:
    """100D's, or failing that the first variant's."""
    variant = REFERENCE if REFERENCE in kriged else next(iter(kriged), None)
    if variant is not None and "node_location" in (fit := kriged[variant]):
        x, y = fit["node_location"].to_numpy().T
        moments = {name: fit[f"node_{name}"].to_numpy() for name in ("mean", "variance")}
        yield pd.DataFrame({"variant": variant, "x": x, "y": y, **moments})


def _variograms(sample: Sample, model: Model, fits: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """First the empirical one, with no variant: of the fitted points, less their least-squares trend."""
    fitted = sample.part(~sample.held_out)
    (values,) = fitted.values
    covariates = np.empty((len(values), 0)) if fitted.covariates is None else fitted.covariates
    basis = Trend(model.trend or "constant", fitted.locations, covariates, model.distance).basis
    empirical = empirical_variogram(fitted.locations, values - basis @ (basis.T @ values), model.distance)
    if empirical.empty:
        return
    yield empirical.assign(variant="")
    for _, fit in fits.iterrows():
        theta = {name: fit[name] for name in PARAMETERS}
        curve = fitted_variogram(fit["kernel"], theta, empirical["distance"].max())
        yield curve.assign(variant=fit["variant"])


def _summarise_residuals(predictions: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for key, cell in groups(predictions, CELL):
        residuals = numbers(cell["residual"])
        with np.errstate(invalid="ignore"):
            moments = (residuals.mean(), np.sqrt(np.mean(residuals**2)))
        rows.append((*key, len(cell), *moments, np.mean(np.abs(residuals) <= Z), cell["shift"].abs().max()))
    return pd.DataFrame(rows, columns=[*CELL, "count", "mean", "rms", "coverage", "largest_shift"])
