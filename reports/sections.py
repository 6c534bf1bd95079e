"""The sections of the page, each figure and table with its caption filled from the run."""

from collections.abc import Iterator, Mapping

import pandas as pd

from boxplots import draw_boxplots
from exhibits import Exhibit, Section, counts
from looks import PANELS_ACROSS, Look
from map_plots import arithmetic_notes
from mixfield.campaign.config import Campaign
from mixfield.inference.settings import PARAMETERS
from page_tables import dataset_table, status_table
from scaling_section import scaling_exhibits
from tidy import Tables, in_order, split


def sections(campaign: Campaign, tables: Tables, looks: Mapping[str, Look]) -> Iterator[Section]:
    for name, fits in split(tables.fits, "study").items():
        simulated = fits["data"].isin(list(campaign.scenarios))
        exhibits = [
            *_monte_carlo(name, fits[simulated], looks),
            *_real_data(name, fits[~simulated], campaign, tables.provenance),
        ]
        yield Section(f"fits.{name}", f"Fits: {name} ({campaign.fits[name].method} method)", exhibits)
    for name, timings in split(tables.timings, "study").items():
        exhibits = list(scaling_exhibits(name, timings, campaign.scaling[name], tables.maps, looks))
        yield Section(f"scaling.{name}", f"Scaling: {name}", exhibits)


def _monte_carlo(arm: str, fits: pd.DataFrame, looks: Mapping[str, Look]) -> Iterator[Exhibit]:
    if fits.empty:
        return
    scenarios = in_order(fits, "data")
    yield Exhibit(
        f"{arm}.statuses",
        "What became of each fit",
        f"{fits['replicate'].max()} replicates of each of {', '.join(scenarios)}. Every variant has the same "
        f"fields and the same split: {counts(fits['n'])} points fitted, {counts(fits['held_out'])} held out.",
        table=status_table(fits),
        notes=[*_method_notes(fits), *arithmetic_notes(fits)],
    )
    estimated = {name: name for name in PARAMETERS if name != "nugget" or fits[name].notna().any()}
    scores = {"mspe": "MSPE", "uncertainty_sum": "prediction uncertainty"}
    boxes = "The counts above a box account for every replicate. ▲ and ▼ count values beyond the panel."
    effort = {
        "paper": "The paper's Figure 6: evaluations of the likelihood by its optimiser, BOBYQA.",
        "fast": "Factorizations in each search.",
        "fused": "Each replicate's share of its batch's factorizations, and any of its own.",
    }[fits["method"].iloc[0]]
    figures = {
        "estimates": (estimated, "As the paper's Figure 5. The dotted line is the truth."),
        "evaluations": ({"factorizations": "evaluations"}, f"{effort} Searches that failed are included."),
        "predictions": (
            scores,
            "As the paper's Figure 7: the mean square error of kriging at the held-out points, and the sum "
            "of their kriging variances.",
        ),
    }
    for kind, (quantities, caption) in figures.items():
        for part, first in enumerate(range(0, len(scenarios), PANELS_ACROSS), start=1):
            rows = fits[fits["data"].isin(scenarios[first : first + PANELS_ACROSS])]
            name = f"{arm}.{kind}" + (f".{part}" if part > 1 else "")
            figure = draw_boxplots(rows, quantities, looks)
            yield Exhibit(name, kind.capitalize(), f"{caption} {boxes}", figure=figure)


def _real_data(arm: str, fits: pd.DataFrame, campaign: Campaign, files: pd.DataFrame) -> Iterator[Exhibit]:
    for name, rows in split(fits, "data").items():
        dataset = campaign.datasets[name]
        caption = (
            f"As the paper's Tables 1 and 2, on {dataset.title}: {counts(rows['n'])} points fitted and "
            f"{counts(rows['held_out'])} held out, {rows['kernel'].iloc[0]} kernel. "
            + "Values are natural logarithms. " * dataset.log
            + "The least-squares plane is removed. " * dataset.detrend
            + "Locations are scaled into the unit square, and values to variance 1. " * dataset.scale
            + "Uncertainty is the kriging variance at the held-out points."
        )
        reading = files[files["file"] == f"datasets/{name}.nc"]["notes"]
        messages = [
            f"{', '.join(group['variant'])}: {message}"
            for message, group in split(rows[rows["message"] != ""], "message").items()
        ]
        notes = [*filter(None, reading), *messages, *_method_notes(rows), *arithmetic_notes(rows)]
        yield Exhibit(f"{arm}.dataset.{name}", name, caption, table=dataset_table(rows), notes=notes)


def _method_notes(fits: pd.DataFrame) -> list[str]:
    return {
        "paper": [
            "With the paper method, converged means that BOBYQA stopped. On the noisy likelihood of a "
            "low-precision variant, that can be far from the maximum."
        ],
        "fused": ["A replicate that was not fused had a fit of its own; the message column says why."],
    }.get(fits["method"].iloc[0], [])
