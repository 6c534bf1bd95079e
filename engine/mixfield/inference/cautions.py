"""Warnings about the results that format version 1 stored.

A stored result is never changed. Where a fault that has since been mended may have touched it, we say so.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

RESULT_VERSION = 2
"""The format version under which a fit is computed now. A fit keeps its own when it is saved again."""

OF_ANY_SEARCH = "the search may, rarely, have stopped on a slope or on the lower of two peaks"


def doubts(
    *, at_bound: Sequence[str], unverified_auto: bool, split_longitudes: bool, stalled_bobyqa: bool
) -> list[str]:
    """What may be wrong with a fit of format version 1, given what it shows."""
    of_bound = f"took the {' and '.join(at_bound)} on its bound as known, so may be too small"
    reasons = {
        f"the standard errors {of_bound}": bool(at_bound),
        "an outlier may have put auto's log-likelihood beyond its tolerance": unverified_auto,
        "the linear trend may jump by 360 degrees of longitude inside the region": split_longitudes,
        "a stalled fit may in fact be a maximum at a corner of the bounds": stalled_bobyqa,
    }
    return [reason for reason, holds in reasons.items() if holds]


def summary(source: str, doubts_by_fit: Iterable[list[str]], remedy: str) -> str:
    """One message for all the fits of format version 1 in a source. It is empty if none is in doubt."""
    counts = Counter(reason for reasons in doubts_by_fit for reason in reasons)
    listed = "; ".join(f"in {count} fit{'s' * (count > 1)}, {reason}" for reason, count in counts.items())
    return (
        listed
        and f"{source} holds results of format version 1, which are kept as they are: {listed}. {remedy}"
    )
