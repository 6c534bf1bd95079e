"""When a difference in time is more than noise, and from which n a safe variant stays ahead of 100D."""

import math
from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from mixfield.campaign.plan import Plan
from mixfield.campaign.tables.summaries import Key

LEAST_NOISE = 0.1
"""Times that differ by less than this share are a tie, however steady their repeats were."""
BRIEF = 0.1
"""Seconds. Shorter evaluations vary by more than the variants differ."""


def noise(timed: pd.DataFrame) -> float:
    """The share by which two of these times may differ by chance."""
    return max(LEAST_NOISE, float(timed["noise"].astype(float).nlargest(2).sum()))


class Gains:
    """What all of a campaign's timings show at one tolerance. Cases are known by their `timed_as`."""

    def __init__(self, plan: Plan, timings: Mapping[Key, pd.DataFrame], tolerance: float) -> None:
        gained: dict[str, dict[int, bool]] = defaultdict(dict)
        for key, rows in timings.items():
            measured = ~rows["crowded"].astype(bool) & ~rows["extrapolated"].astype(bool)
            for _, job in rows[rows["own"].astype(bool) & measured].groupby(["n", "ranks"]):
                if not math.isnan(job["seconds"].iloc[0]):
                    sizes, n = gained[plan.cases[key].timed_as], int(job["n"].iloc[0])
                    sizes[n] = sizes.get(n, False) or _has_gain(job, tolerance)
        self._largest = {title: max(sizes) for title, sizes in gained.items()}
        self._begins: dict[str, int] = {}
        for title, sizes in gained.items():
            last_without = max((n for n, gains in sizes.items() if not gains), default=0)
            if lasting := [n for n in sizes if n > last_without]:
                self._begins[title] = min(lasting)
        self._earliest = min(((n, title) for title, n in self._begins.items()), default=(math.nan, ""))

    def first(self, title: str, n: int) -> tuple[float, str]:
        """The least n from which a gain lasts. With no timing above n, it may be another case's, by name."""
        if self._largest.get(title, 0) > n or self._earliest[1] == title:
            return self._begins.get(title, math.nan), ""
        return self._earliest


def _has_gain(job: pd.DataFrame, tolerance: float) -> bool:
    """A job's first row is 100D."""
    safe = job[(job["worst"] <= tolerance) & (job["realised"] != job["realised"].iloc[0])]
    return bool(job["seconds"].iloc[0] >= BRIEF) and any(
        point["speedup"] > 1 + noise(job.loc[[job.index[0], index]]) for index, point in safe.iterrows()
    )
