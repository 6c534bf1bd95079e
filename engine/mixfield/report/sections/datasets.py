"""The maps, checks and estimates of a study's real datasets."""

from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from mixfield.campaign.config import Campaign
from mixfield.campaign.config.sources import Dataset
from mixfield.campaign.plan import REFERENCE
from mixfield.campaign.tables.variograms import MOST_POINTS
from mixfield.report.exhibits import Exhibit, PageTable, Plot, counts, models, reference_notes, words
from mixfield.report.looks import Look
from mixfield.report.plots.fields import draw_checks, draw_field, draw_line
from mixfield.report.plots.precision_maps import arithmetic_notes
from mixfield.report.sections.fit_tables import dataset_table, residual_table
from mixfield.report.tidy import Tables, in_order, only, split


def dataset_exhibits(
    name: str, campaign: Campaign, tables: Tables, looks: Mapping[str, Look]
) -> Iterator[Exhibit]:
    """`tables` hold the study's datasets alone."""
    for data, cases in split(tables["fits"], "data").items():
        dataset = campaign.datasets[data]
        for number, (facet, fits) in enumerate(split(cases, "facet").items(), start=1):
            own, ending = only(tables, "facet", [facet]), data + f".{number}" * (number > 1)
            about = (
                f"{counts(fits['n'])} points of {dataset.title} were fitted, and {counts(fits['held_out'])} "
                f"held out; {models(fits)}, {words(fits['method'])} method."
            )
            yield _maps(f"{name}.field.{ending}", facet, about, own)
            yield Plot(
                f"{name}.checks.{ending}",
                f"Checks: {facet}",
                f"Left, the empirical variogram of the fitted points (at most {MOST_POINTS:,}, less their "
                "least-squares trend) under each variant's fitted one. Right, each held-out value's residual "
                "over its predictive standard deviation: those of a sound model follow the dotted line."
                + _about_curves(fits),
                partial(draw_checks, own["variograms"], own["predictions"], looks),
            )
            messages = [
                f"{', '.join(group['variant'])}: {message}"
                for message, group in split(fits[fits["message"] != ""], "message").items()
            ]
            yield PageTable(
                f"{name}.dataset.{ending}",
                f"Fits of {facet}",
                f"As the paper's Tables 1 and 2. {about} Standard errors are in brackets. Uncertainty is the "
                "kriging variance at the held-out points. A powered exponential's range is a distance "
                "raised to the smoothness." + _about_scaling(dataset, own["points"]),
                dataset_table(fits),
                [*messages, *arithmetic_notes(fits), *reference_notes(fits)],
            )
    if not tables["residuals"].empty:
        caption = (
            "Those of a sound model have mean 0 and root mean square 1, and 0.95 of them lie within 1.96. A "
            "shift is from 100D's prediction, in its kriging standard deviations."
        )
        yield PageTable(
            f"{name}.residuals", "Standardised residuals", caption, residual_table(tables["residuals"])
        )


def _about_scaling(dataset: Dataset, points: pd.DataFrame) -> str:
    if not dataset.scale:
        return ""
    if "x_label" in points and (points["x_label"] != "").all():
        return " The data were scaled for the fit, and these figures are converted back to their own units."
    return " These figures are of the scaled data."


def _maps(name: str, facet: str, about: str, tables: Tables) -> Plot:
    points, surface, predictions = tables["points"], tables["surfaces"], tables["predictions"]
    if not (gridded := len(surface) > 1):
        variants = in_order(predictions, "variant")
        chosen = predictions["variant"].isin([REFERENCE] if REFERENCE in variants else variants[:1])
        surface = pd.merge(predictions[chosen], points[["point", "x", "y"]], on="point")
    on_a_line = bool((points["dimensions"] == 1).all())
    opening = "The values along their one coordinate" if on_a_line else "As the paper's Figure 4"
    known = (points["x_label"] != "").all() if "x_label" in points else False
    units = "the data's own coordinates and units" if known else "the units that were fitted"
    caption = f"{opening}, in {units}. {about}"
    if not surface.empty:
        where = "on a grid" + ", near the data" * (not on_a_line) if gridded else "at the held-out points"
        caption += f" Kriging is {words(surface['variant'])}'s, {where}."
        caption += " Its interval is of the field, without the nugget or any known error." * on_a_line
        if (tables["fits"]["transform"] != "").any():
            caption += " It is in the data's units." if gridded else " It is on the transform's normal scale."
    if points["time"].notna().any():
        first, last = points["time"].min(), points["time"].max()
        caption += f" The data are those of all times, from {first:.10g} to {last:.10g}"
        caption += " (any dates count in days since 1970-01-01)."
        if not tables["fits"]["space_time"].any():
            caption += " The model ignores the times."
        elif gridded:
            caption += f" Kriging is at the median time, {surface['time'].iloc[0]:.10g}."
        elif not surface.empty:
            caption += " Each point is kriged at its own time."
    draw = draw_line if on_a_line else draw_field
    return Plot(name, f"Maps: {facet}", caption, partial(draw, points, surface, gridded))


def _about_curves(fits: pd.DataFrame) -> str:
    """What the variogram's curves are, for one case's model."""
    anisotropy, time, errors = fits[["anisotropy", "space_time", "known_errors"]].iloc[0]
    if fits["transform"].iloc[0]:
        return (
            " A transform's variogram is on another scale, and is not drawn. Its residuals are on that scale."
        )
    about = ""
    if anisotropy:
        about += " The empirical variogram is of all directions together."
        about += " The model's are along its long axis and across it"
        about += ", at no lag in time." if time else "."
    if time:
        about += (
            " The empirical variogram is of pairs at all lags in time. Compare it with the curve for all "
            "lags, which is the model's mean over the same pairs."
        )
    if errors:
        about += " The curves include the mean variance of the known errors, and each residual its own."
    return about
