"""Speed-ups over 100D, which are ratios within one timing job."""

import pandas as pd

from mixfield.campaign.tables.summaries import FACET

_JOB = [*FACET, "n", "ranks"]
_KEPT = ["status", "seconds", "flops", "threads", "cores", "grid", "gpus", "bytes_sent"]
_ARITHMETIC = ["tile_size", "realised", "emulated", "raised", "map", "reference", "noise"]
# Seconds. In a shorter evaluation, much of the time does not grow as n^3.
_LEAST_TO_EXTRAPOLATE = 0.3


def summarise_timings(timings: pd.DataFrame) -> pd.DataFrame:
    """A row for each job, variant and schedule. A job's first row is 100D, in the study's own schedule."""
    keys = [*_JOB, "variant", "schedule"]
    timings = _with_extrapolated(timings)
    first = timings.groupby(_JOB)[["seconds", "lookahead"]].transform("first", skipna=False)
    rows = timings.assign(
        schedule=list(map(_schedule, timings["lookahead"], timings["gpu_mapping"], timings["bound"])),
        speedup=first["seconds"] / timings["seconds"],
        extrapolated=(timings["status"] == "not_run")
        .groupby([timings[key] for key in _JOB])
        .transform("first"),
        own=(timings["lookahead"] == first["lookahead"])
        & (timings["gpu_mapping"] != "2d")
        & ~timings["bound"].astype(bool),
        crowded=timings["ranks"] * timings["threads"] > timings["cores"],
        square=timings["fp64_error"] ** 2,
    )
    squares = rows.groupby(keys)["square"]
    rows = rows.assign(error=squares.transform("mean") ** 0.5, worst=squares.transform("max") ** 0.5)
    columns = [*keys, "own", "crowded", "speedup", "error", "worst", *_KEPT, *_ARITHMETIC, "extrapolated"]
    return rows.drop_duplicates(keys)[columns].reset_index(drop=True)


def _with_extrapolated(timings: pd.DataFrame) -> pd.DataFrame:
    """A Cholesky that was not run takes the time of the largest that was, times the cube of their ratio."""
    seconds = timings["seconds"].where(timings["seconds"] >= _LEAST_TO_EXTRAPOLATE)
    rates = timings.assign(rate=seconds / timings["n"].astype(float) ** 3).sort_values("n", kind="stable")
    curve = [*FACET, "ranks", "variant", "lookahead", "gpu_mapping", "bound"]
    largest = rates[rates["status"] != "not_run"].drop_duplicates(curve, keep="last").set_index(curve)
    rate = timings[curve].join(largest["rate"], on=curve)["rate"]
    extrapolated = rate * timings["n"].astype(float) ** 3
    return timings.assign(seconds=timings["seconds"].mask(timings["status"] == "not_run", extrapolated))


def _schedule(lookahead: int, gpu_mapping: str, bound: bool) -> str:
    return (
        "bound" if bound else "2d, " * (gpu_mapping == "2d") + ("lookahead" if lookahead else "no lookahead")
    )
