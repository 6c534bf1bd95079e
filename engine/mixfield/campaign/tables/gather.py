"""Gather a campaign's result files into tidy CSV tables, and summarise them."""

import hashlib
import math
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from mixfield.campaign.config.sweeps import swept_values
from mixfield.campaign.plan import Plan, Step
from mixfield.campaign.steps import sample
from mixfield.campaign.steps.rows import FITS, TIMINGS, FitRow, TimingRow, defaults, parameter_columns
from mixfield.campaign.tables.diagnostics import diagnose
from mixfield.campaign.tables.pairs import pair_fits, summarise_pairs
from mixfield.campaign.tables.remembered_rows import RememberedRows
from mixfield.campaign.tables.result_files import read_results
from mixfield.campaign.tables.speedups import summarise_timings
from mixfield.campaign.tables.summaries import count_statuses, summarise_estimates, summarise_scores
from mixfield.campaign.tables.verdicts import judge
from mixfield.data.output import atomic_path
from mixfield.model.model import all_parameters

FORMAT_VERSION = 1


def gather(plan: Plan, processes: int = 1) -> dict[str, pd.DataFrame]:
    """Rows come in the config's order. Files that an earlier config left behind are not read."""
    provenance: list[dict[str, str]] = []

    def read(stage: str, steps: Mapping[str, Step], kind: str, columns: dict[str, object]) -> pd.DataFrame:
        jobs = {f"{stage}/{name}.nc": step.job for name, step in steps.items()}
        paths = {Path(plan.folder, file): job for file, job in jobs.items()}
        remembered = RememberedRows(Path(plan.folder, ".gathered", f"{stage}.json"))
        rows, stamps = read_results(paths, kind, columns, remembered, processes)
        provenance.extend({"file": file, **stamp} for file, stamp in zip(jobs, stamps, strict=True))
        return rows

    read("scenarios", plan.simulations, sample.KIND, {})
    read("datasets", plan.subsets, sample.KIND, {})
    further = dict.fromkeys(parameter_columns(plan.parameters), math.nan)
    fits = read("fits", plan.fits, FITS, defaults(FitRow) | further)
    timings = read("timings", plan.timings, TIMINGS, defaults(TimingRow))
    # A large matrix's map would overflow a spreadsheet's cell, so rows refer to it by name.
    names = {text: _map_name(text) for text in dict.fromkeys([*fits["map"], *timings["map"]]) if text}
    maps = [
        (name, row, tiles)
        for text, name in names.items()
        for row, tiles in enumerate(text.split("/"), start=1)
    ]
    fits, timings = (
        rows.assign(map=[names.get(text, "") for text in rows["map"]]) for rows in (fits, timings)
    )
    return {
        "fits": fits,
        "timings": timings,
        "maps": pd.DataFrame(maps, columns=["map", "tile_row", "tiles"]),
        "provenance": pd.DataFrame(provenance),
        **summarise(plan, fits, timings),
        **diagnose(plan, fits),
    }


def summarise(plan: Plan, fits: pd.DataFrame, timings: pd.DataFrame) -> dict[str, pd.DataFrame]:
    pairs, speedups = pair_fits(fits), summarise_timings(timings)
    declared = set(all_parameters())
    # A case has no estimates of what it fixes, or of parameters that only other models have.
    fixed: dict[tuple[str, ...], set[str]] = {
        (job.arm, job.data, job.case): {*job.search.fix, *declared - job.model.parameters.keys()}
        for job in plan.fit_jobs
    }
    return {
        "statuses": count_statuses(fits),
        "estimates": summarise_estimates(fits, fixed),
        "pairs": pairs,
        "shifts": summarise_pairs(pairs),
        "scores": summarise_scores(fits),
        "speedups": speedups,
        **judge(plan, fits, speedups),
    }


def write_tables(tables: dict[str, pd.DataFrame], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        with atomic_path(folder / f"{name}.csv") as temporary:
            _with_swept(table).assign(format_version=FORMAT_VERSION).to_csv(temporary, index=False)


def _with_swept(table: pd.DataFrame) -> pd.DataFrame:
    """A column for each swept key, beside the label that joins them."""
    if "case" not in table:
        return table
    swept = pd.DataFrame.from_dict({label: swept_values(label) for label in table["case"].unique()}, "index")
    return table.assign(**{f"sweep.{key}": table["case"].map(swept[key]) for key in swept})


def _map_name(text: str) -> str:
    return f"map-{hashlib.sha256(text.encode()).hexdigest()[:12]}"
