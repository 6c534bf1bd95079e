"""The figures and tables of a study of fits."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from mixfield.campaign.config import Arm, Campaign
from mixfield.campaign.tables.angles import PERIODS
from mixfield.campaign.tables.pairs import shifts_in
from mixfield.campaign.tables.summaries import CELL
from mixfield.report.exhibits import Exhibit, PageTable, Plot, reference_name, reference_notes
from mixfield.report.looks import Look
from mixfield.report.plots.precision_maps import arithmetic_notes
from mixfield.report.plots.speed import with_places
from mixfield.report.plots.sweeps import against, draw_accuracy, draw_trends
from mixfield.report.sections.datasets import dataset_exhibits
from mixfield.report.sections.fit_tables import estimate_table, score_table, shift_table, status_table
from mixfield.report.sections.monte_carlo import CHANGED_MEANING, lacks_truths, monte_carlo_plots
from mixfield.report.sections.scaling import accuracy_plots, timing_method
from mixfield.report.sections.speed_tables import speed_table
from mixfield.report.sections.verdict import evidence_table
from mixfield.report.tidy import Tables, in_parts, only

_METHODS = {
    "paper": "With the paper method, converged means that BOBYQA stopped. On the noisy likelihood of a "
    "low-precision variant, that can be far from the maximum.",
    "fused": "A replicate that was not fused had a fit of its own; the message column of fits.csv says why.",
}
_MCSE = "Monte Carlo standard errors are in brackets."


def fit_exhibits(
    name: str, campaign: Campaign, tables: Tables, looks: Mapping[str, Look]
) -> Iterator[Exhibit]:
    """`tables` hold this study alone."""
    arm, fits = campaign.fits[name], _with_pairs(tables["fits"], tables["pairs"])
    yield evidence_table(name, tables["candidates"])
    yield PageTable(
        f"{name}.statuses",
        "What became of each fit",
        "Every replicate is counted under one status. Every fit that has an estimate is in the figures and "
        "the other tables, whatever its status.",
        status_table(tables["statuses"]),
        [
            *filter(None, map(_METHODS.get, fits["method"].unique())),
            *arithmetic_notes(fits),
            *reference_notes(fits),
        ],
    )
    yield from _trends(name, arm, fits, looks)
    yield from _accuracy(name, arm, tables["estimates"], looks)
    yield from monte_carlo_plots(name, arm, fits[fits["data"].isin(list(campaign.scenarios))], looks)
    yield from dataset_exhibits(name, campaign, only(tables, "data", list(campaign.datasets)), looks)
    yield from _summaries(name, tables)
    if not tables["speedups"].empty:
        points = with_places(tables["speedups"])
        timing = timing_method(arm, points, "the truth if the model holds it, and else at the estimate")
        if points["variant"].nunique() > 1:
            yield from accuracy_plots(name, arm, points, tables["maps"], looks, f"the first field. {timing}")
        caption = f"On the first field. {timing} Errors are against {reference_name(points)}."
        yield PageTable(f"{name}.timings", "Timings", caption, speed_table(points), reference_notes(points))


def _with_pairs(fits: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    keys = [*CELL, "replicate"]
    shift = pairs[shifts_in(pairs)].astype(float).abs().max(axis=1)
    paired = pairs[keys].assign(shift=shift, loglik_lost=pairs["loglik_lost"].astype(float))
    return fits.merge(paired.astype(fits[keys].dtypes), how="left", on=keys)


def _about_truths(tables: Tables) -> list[str]:
    notes = [
        f"The {angle}'s error is taken the shorter way round {period:g}°. An {angle} that is undetermined, "
        "because the ratio is near 1, has no interval. An isotropic field has no true one."
        for angle, period in PERIODS.items()
        if (tables["estimates"]["parameter"] == angle).any()
    ]
    return notes + [CHANGED_MEANING] * lacks_truths(tables["fits"])


def _summaries(name: str, tables: Tables) -> Iterator[PageTable]:
    if tables["estimates"]["count"].any():
        caption = (
            "Coverage is the share of the 95% intervals, 1.96 standard errors either side of an estimate, "
            f"that hold the truth. A parameter of a kernel other than the true one has no truth. {_MCSE}"
        )
        cells = estimate_table(tables["estimates"])
        notes = _about_truths(tables)
        yield PageTable(f"{name}.accuracy", "Bias, RMSE and coverage", caption, cells, notes, labels=3)
    if tables["shifts"]["pairs"].any():
        caption = (
            "Each fit against the 100D fit of the same field: the shift of each estimate in 100D's standard "
            "errors, and the FP64 log-likelihood lost. With several pairs, a cell has the mean, its Monte "
            "Carlo standard error in brackets, and the worst."
        )
        yield PageTable(f"{name}.shifts", "Against 100D", caption, shift_table(tables["shifts"]))
    if tables["scores"]["count"].any():
        caption = (
            "Of kriging at the held-out points, as means over the replicates. Uncertainty is the sum of the "
            f"kriging variances. The interval score and the coverage are of 95% intervals. {_MCSE}"
        )
        yield PageTable(f"{name}.scores", "Prediction scores", caption, score_table(tables["scores"]))


def _trends(name: str, arm: Arm, fits: pd.DataFrame, looks: Mapping[str, Look]) -> Iterator[Plot]:
    fits = fits.assign(error=fits["fp64_error"].abs(), broken=fits["kriging"] != "done")
    cells = fits.groupby(CELL, sort=False).agg(
        {"error": "max", "shift": "max", "mspe": "mean", "broken": "any", "emulated": "max"}
    )
    cells = cells.assign(status=np.where(cells["broken"], "not_positive_definite", "done")).reset_index()
    quantities: dict[str, tuple[str, float | None]] = {
        "error": ("error of the\nlog-likelihood", arm.tolerance),
        "shift": ("largest shift,\nstandard errors", np.nan),
        "mspe": ("MSPE", None),
    }
    quantities = {key: each for key, each in quantities.items() if key == "mspe" or cells[key].notna().any()}
    caption = (
        f"The worst error against {reference_name(fits)} at an estimate, the worst shift of any parameter "
        f"from 100D's, and the mean MSPE, over the fits that have them. The dotted line is at "
        f"{arm.tolerance:g}. Hollow markers are emulated."
    )
    for key in _swept_numbers(arm):
        for part, rows in in_parts(against(cells, key), "facet", 3):
            draw = partial(draw_trends, rows, key, quantities, looks)
            yield Plot(f"{name}.against.{key}{part}", f"Against {key}", caption, draw, reference_notes(fits))


def _swept_numbers(arm: Arm) -> list[str]:
    return [
        key
        for key, values in arm.sweep.items()
        if len(values) > 1 and all(type(value) in (int, float) for value in values)
    ]


def _accuracy(name: str, arm: Arm, estimates: pd.DataFrame, looks: Mapping[str, Look]) -> Iterator[Plot]:
    caption = (
        "Each bar reaches 1.96 Monte Carlo standard errors either way, and variants stand side by side. "
        "Coverage is that of the 95% intervals, and its bar is Wilson's interval. The microergodic "
        "parameter's bias and RMSE are shares of its true value."
    )
    for key in _swept_numbers(arm):
        for part, rows in in_parts(against(estimates[estimates["rmse"] > 0], key), "facet", 1):
            title = f"Bias, RMSE and coverage against {key}: {rows['facet'].iloc[0]}"
            yield Plot(
                f"{name}.accuracy.{key}{part}", title, caption, partial(draw_accuracy, rows, key, looks)
            )
