"""The maps, checks and estimates of a study's real datasets."""

from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from mixfield.campaign.config import Campaign
from mixfield.campaign.plan import REFERENCE
from mixfield.campaign.tables.variograms import MOST_POINTS
from mixfield.report.exhibits import Exhibit, PageTable, Plot, counts, words
from mixfield.report.looks import Look
from mixfield.report.plots.fields import draw_checks, draw_field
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
                f"held out; {words(fits['kernel'])} kernel, {words(fits['method'])} method."
            )
            yield _maps(f"{name}.field.{ending}", facet, about, own)
            yield Plot(
                f"{name}.checks.{ending}",
                f"Checks: {facet}",
                f"Left, the empirical variogram of the fitted points (at most {MOST_POINTS:,}, less their "
                "least-squares trend) under each variant's fitted one. Right, each held-out value's residual "
                "over its predictive standard deviation: those of a sound model follow the dotted line.",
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
                "raised to the smoothness.",
                dataset_table(fits),
                [*messages, *arithmetic_notes(fits)],
            )
    if not tables["residuals"].empty:
        caption = (
            "Those of a sound model have mean 0 and root mean square 1, and 0.95 of them lie within 1.96. A "
            "shift is from 100D's prediction, in its kriging standard deviations."
        )
        yield PageTable(
            f"{name}.residuals", "Standardised residuals", caption, residual_table(tables["residuals"])
        )


def _maps(name: str, facet: str, about: str, tables: Tables) -> Plot:
    points, surface, predictions = tables["points"], tables["surfaces"], tables["predictions"]
    if not (gridded := len(surface) > 1):
        variants = in_order(predictions, "variant")
        chosen = predictions["variant"].isin([REFERENCE] if REFERENCE in variants else variants[:1])
        surface = pd.merge(predictions[chosen], points[["point", "x", "y"]], on="point")
    caption = f"As the paper's Figure 4, in the units that were fitted. {about}"
    if not surface.empty:
        where = "on a grid, near the data" if gridded else "at the held-out points"
        caption += f" Kriging is {words(surface['variant'])}'s, {where}."
    return Plot(name, f"Maps: {facet}", caption, partial(draw_field, points, surface, gridded))
