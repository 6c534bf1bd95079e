"""Speed-ups over 100D, which are ratios within one timing job."""

import pandas as pd

from mixfield.campaign.tables.summaries import FACET

_JOB = [*FACET, "n", "ranks"]
_KEPT = ["status", "seconds", "flops", "threads", "cores", "grid", "gpus", "bytes_sent"]
_ARITHMETIC = ["tile_size", "realised", "emulated", "raised", "map"]


def summarise_timings(timings: pd.DataFrame) -> pd.DataFrame:
    """A row for each job, variant and schedule. A job's first row is 100D, in the study's own schedule."""
    keys = [*_JOB, "variant", "schedule"]
    first = timings.groupby(_JOB)[["seconds", "lookahead"]].transform("first", skipna=False)
    rows = timings.assign(
        schedule=list(map(_schedule, timings["lookahead"], timings["gpu_mapping"], timings["bound"])),
        speedup=first["seconds"] / timings["seconds"],
        own=(timings["lookahead"] == first["lookahead"])
        & (timings["gpu_mapping"] != "2d")
        & ~timings["bound"].astype(bool),
        crowded=timings["ranks"] * timings["threads"] > timings["cores"],
        square=timings["fp64_error"] ** 2,
    )
    squares = rows.groupby(keys)["square"]
    rows = rows.assign(error=squares.transform("mean") ** 0.5, worst=squares.transform("max") ** 0.5)
    columns = [*keys, "own", "crowded", "speedup", "error", "worst", *_KEPT, *_ARITHMETIC]
    return rows.drop_duplicates(keys)[columns].reset_index(drop=True)


def _schedule(lookahead: int, gpu_mapping: str, bound: bool) -> str:
    return (
        "bound" if bound else "2d, " * (gpu_mapping == "2d") + ("lookahead" if lookahead else "no lookahead")
    )
