"""The page's tables of fits."""

import pandas as pd

from mixfield.campaign.tables.summaries import quantities_in
from mixfield.inference.settings import STATUSES
from mixfield.report.cells import labels, spread, text, with_error, without_empty

SCORES = {
    "mspe": "MSPE",
    "uncertainty_sum": "Uncertainty",
    "crps": "CRPS",
    "interval_score": "Interval score",
    "coverage": "Coverage",
    "mloe": "MLOE",
    "mmom": "MMOM",
}
_OF_A_FIT = {
    "loglik": ("Log-likelihood", "{:.4f}"),
    "fp64_error": ("Its error", "{:.1e}"),
    "mspe": ("MSPE", "{:.5g}"),
    "uncertainty_sum": ("Uncertainty, sum", "{:.5g}"),
    "uncertainty_mean": ("Uncertainty, mean", "{:.5g}"),
    "factorizations": ("Evaluations", "{:.0f}"),
}


def dataset_table(fits: pd.DataFrame) -> pd.DataFrame:
    """The paper's Tables 1 and 2."""
    kriging = fits["kriging"].map({"not_positive_definite": "; kriging broke down"}).fillna("")
    heads = {
        name: name.replace("_", " ").capitalize() for name in quantities_in(fits) if name != "microergodic"
    }
    columns = {
        "Variant": fits["variant"],
        "Status": fits["status"].str.replace("_", " ") + kriging,
        **{head: with_error(fits[name], fits[f"{name}_se"], 5) for name, head in heads.items()},
        **{head: text(fits[name], form) for name, (head, form) in _OF_A_FIT.items()},
    }
    return without_empty(pd.DataFrame(columns))


def status_table(statuses: pd.DataFrame) -> pd.DataFrame:
    counted = ["fits", *STATUSES, *["fused"] * bool(statuses["fused"].any()), "kriged"]
    numbers = {name.replace("_", " ").capitalize(): text(statuses[name], "{:,}") for name in counted}
    effort = text(statuses["factorizations"], "{:.1f}")
    return pd.DataFrame({**labels(statuses), **numbers, "Evaluations a fit": effort})


def estimate_table(estimates: pd.DataFrame) -> pd.DataFrame:
    """The variants of one parameter stand together. A parameter that no variant estimated is left out."""
    together = estimates.groupby(["facet", "parameter"], sort=False)
    rows = estimates.assign(group=together.ngroup())[together["count"].transform("sum") > 0]
    rows = rows.sort_values("group", kind="stable")
    columns = {
        "Data": rows["facet"],
        "Parameter": rows["parameter"],
        "Variant": rows["variant"],
        "Estimates": text(rows["count"], "{:,}") + text(rows["fits"], " of {:,}"),
        "Truth": text(rows["truth"], "{:.4g}"),
        "Mean": text(rows["mean"], "{:.4g}"),
        "Bias": with_error(rows["bias"], rows["bias_mcse"], 3),
        "RMSE": with_error(rows["rmse"], rows["rmse_mcse"], 3),
        "Intervals": text(rows["intervals"], "{:,}"),
        "Coverage": with_error(rows["coverage"], rows["coverage_mcse"], 3),
    }
    return without_empty(pd.DataFrame(columns))


def shift_table(shifts: pd.DataFrame) -> pd.DataFrame:
    heads = shifts["quantity"].str.removesuffix("_shift").replace("loglik_lost", "log-likelihood lost")
    cells = with_error(shifts["mean"], shifts["mcse"], 2)
    cells += text(shifts["worst"], "; {:.2g}").replace("0", "; 0").where(shifts["pairs"] > 1, "")
    return without_empty(
        spread(_counted(shifts, "pairs", "Pairs"), heads.str.replace("_", " ").str.capitalize(), cells)
    )


def score_table(scores: pd.DataFrame) -> pd.DataFrame:
    rows = scores[scores["score"].isin(list(SCORES))]
    cells = with_error(rows["mean"], rows["mcse"])
    return without_empty(spread(_counted(rows, "count", "Kriged"), rows["score"].map(SCORES), cells))


def residual_table(residuals: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "Points": text(residuals["count"], "{:,}"),
        "Mean": text(residuals["mean"], "{:.3f}"),
        "Root mean square": text(residuals["rms"], "{:.3f}"),
        "Share within 1.96": text(residuals["coverage"], "{:.3f}"),
        "Largest shift of a prediction": text(residuals["largest_shift"], "{:.1e}"),
    }
    return without_empty(pd.DataFrame(labels(residuals) | columns))


def _counted(rows: pd.DataFrame, column: str, head: str) -> dict[str, pd.Series]:
    """A row's quantities may rest on different numbers of fits. Then it gives their span."""
    some = rows[column].where(rows[column] > 0).groupby([rows["facet"], rows["variant"]])
    fewest, most = (text(some.transform(end).fillna(0), "{:,.0f}") for end in ("min", "max"))
    return {**labels(rows), head: most.where(fewest == most, fewest + " to " + most)}
