"""What to say of a campaign's fits that format version 1 computed. The Snakefile loads it, so it is light."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from mixfield.inference.cautions import OF_ANY_SEARCH, doubts, summary

if TYPE_CHECKING:
    from mixfield.campaign.plan import Plan


def caution_about_table(plan: "Plan") -> str:
    """From the table of fits, if it has been gathered. It is empty if no fit is of that version."""
    table = Path(plan.folder, "tables", "fits.csv")
    if not table.is_file():
        return ""
    with table.open(newline="", encoding="utf-8", errors="replace") as file:
        rows = [row for row in csv.DictReader(file) if row.get("result_version", "1") == "1"]
    # A spreadsheet may have saved the table in a form that holds none of these columns.
    rows = [row for row in rows if row.get("study") in plan.campaign.fits]
    with_trend = {(job.arm, job.data, job.case) for job in plan.fit_jobs if job.model.trend == "linear"}
    studies = ", ".join(dict.fromkeys(row["study"] for row in rows))
    remedy = (
        f"To redo a study ({studies}), delete its folders in {plan.folder}/fits and "
        f"{plan.folder}/checkpoints, and run snakemake with `--forcerun gather_tables`"
    )
    found = (_doubts(row, (row["study"], row["data"], row["case"]) in with_trend) for row in rows)
    return summary(plan.folder, found, remedy)


def _doubts(row: Mapping[str, str], linear_trend: bool) -> list[str]:
    return doubts(
        at_bound=row["at_bound"].split(),
        unverified_auto=row["variant"] == "auto" and "+W" in row["realised"] and not row["fp64_error"],
        split_longitudes=linear_trend and row["distance"] != "euclidean",
        stalled_bobyqa=(row["method"], row["status"]) == ("paper", "stalled"),
    ) + [OF_ANY_SEARCH] * (row["status"] in ("converged", "at_bound"))
