"""The boxplots of a study's simulated fields."""

from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from mixfield.campaign.config import Arm
from mixfield.campaign.plan import REFERENCE
from mixfield.campaign.tables.angles import PERIODS
from mixfield.campaign.tables.summaries import quantities_in
from mixfield.report.exhibits import Plot, counts, models, plural, words
from mixfield.report.looks import PANELS_ACROSS, Look
from mixfield.report.plots.boxplots import Quantity, draw_boxplots
from mixfield.report.tidy import in_parts

_EFFORT = {
    "paper": "With the paper method, they are BOBYQA's evaluations, as in the paper's Figure 6.",
    "fast": "",
    "fused": "A fused replicate has a share of its batch's, and any of its own.",
}
CHANGED_MEANING = (
    "A parameter has no truth if ignoring anisotropy, time, known errors or a transform changes its meaning."
)


def lacks_truths(fits: pd.DataFrame) -> bool:
    """Whether a scenario was fitted by a model that gives some parameter another meaning."""
    simulated = fits[fits["true_kernel"] != ""]
    return bool(simulated[["true_range", "true_nugget"]].isna().any(axis=None))


def monte_carlo_plots(name: str, arm: Arm, fits: pd.DataFrame, looks: Mapping[str, Look]) -> Iterator[Plot]:
    """`fits` have their `shift` and `loglik_lost`."""

    def boxplots(kind: str, title: str, about: str, rows: pd.DataFrame, *shown: Quantity) -> Iterator[Plot]:
        # The first quantity's panel stays, and counts the failures.
        shown = (shown[0], *(each for each in shown[1:] if rows[each.column].notna().any()))
        for part, some in in_parts(rows, "facet", PANELS_ACROSS):
            caption = (
                f"{about} {plural(arm.replicates, 'replicate')}, with {counts(some['n'])} points fitted and "
                f"{counts(some['held_out'])} held out; {models(some)}, "
                f"{words(some['method'])} method. The counts above a box account for every replicate."
            )
            caption += " ▲ and ▼ count values beyond the panel." * (shown[0].scale == "values")
            yield Plot(f"{name}.{kind}{part}", title, caption, partial(draw_boxplots, some, shown, looks))

    if fits.empty:
        return
    about = "As the paper's Figure 5. The dotted line is the truth, where the fitted kernel is the true one."
    about += f" {CHANGED_MEANING}" * lacks_truths(fits)
    for angle, period in PERIODS.items():
        if angle in fits and fits[angle].notna().any():
            about += (
                f" The {angle} wraps at {period:g}°, and is drawn around its truth or its mean direction."
            )
    estimates = (Quantity(each, each.replace("_", " ")) for each in quantities_in(fits))
    about += " A bar shows the single fit's 95% interval." * bool(fits["replicate"].max() == 1)
    yield from boxplots("estimates", "Estimates", about, fits, *estimates)
    effort = [_EFFORT[method] for method in fits["method"].unique()]
    about = " ".join(filter(None, ["The factorizations in each search, failed searches too.", *effort]))
    yield from boxplots(
        "evaluations", "Evaluations", about, fits, Quantity("factorizations", "evaluations", "counts")
    )
    yield from boxplots(
        "predictions",
        "Predictions",
        "As the paper's Figure 7: the mean square error of kriging at the held-out points, and the sum of "
        "their kriging variances. Then the mean loss of efficiency against kriging with the truth (MLOE), "
        "and the mean misstatement of the error (MMOM), if the fits were verified."
        + " A model that ignores the true field's times has neither."
        * bool(fits["true_variance"].isna().any()),
        fits,
        Quantity("mspe", "MSPE"),
        Quantity("uncertainty_sum", "uncertainty"),
        Quantity("mloe", "MLOE", line=0),
        Quantity("mmom", "MMOM", line=0),
    )
    is_reference = fits["variant"] == REFERENCE
    others = fits[~is_reference & fits["facet"].isin(fits["facet"][is_reference])]
    paired = [
        Quantity("loglik_lost", "log-likelihood lost", "decades", arm.tolerance),
        Quantity("shift", "largest shift,\nstandard errors", "decades"),
    ]
    if paired := [each for each in paired if others[each.column].notna().any()]:
        about = (
            "Each fit against the 100D fit of the same field: the FP64 log-likelihood that its estimate "
            "loses, which is negative if it is the better one, and the largest shift of any parameter. The "
            f"dotted line is at {arm.tolerance:g}."
        )
        yield from boxplots("pairs", "Against 100D", about, others, *paired)
