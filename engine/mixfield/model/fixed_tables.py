"""Tables that cover every separation of some sites at once, for compiled code that cannot call the kernel."""

import math
from functools import partial

import numpy as np

from mixfield.errors import InputError
from mixfield.model.correlation import Correlation
from mixfield.model.cubic_table import LOWEST_OCTAVE, CubicTable, vanishing_octave
from mixfield.model.tabulation import in_ranges, lag_tables

Limits = tuple[float, float]
"""No separation but zero is below the first, and none is above the second."""


class NoTableError(InputError):
    """No table would give the kernel to FP64's accuracy."""


def fixed_tables(
    correlation: Correlation, distances: Limits, lags: Limits, reader: str, remedy: str
) -> tuple[CubicTable, float, list[CubicTable]]:
    """The table of the distance, the factor by which its squares are scaled, and any tables of the lag."""

    def octaves(closest: float, farthest: float) -> range:
        """Those of every squared distance but zero, along chords or arcs."""
        if closest < 2.0 ** (LOWEST_OCTAVE / 2 + 1):
            raise NoTableError(
                f"two locations are {closest:g} apart, too little for {reader}'s table: "
                "merge them, or rescale"
            )
        return range(math.floor(2 * math.log2(closest)) - 1, math.ceil(2 * math.log2(farthest)) + 2)

    kernel, theta, (closest, farthest) = correlation.kernel, correlation.theta, distances
    of_lags, per_range = [], 1 / theta["range"]
    if kernel.of_time:
        shortest, longest = (lag / correlation.lag_unit for lag in lags)
        of_lags = lag_tables(kernel, theta, octaves(shortest, longest))
        closest *= math.sqrt(kernel.at_lags(np.array([longest]), theta)[0][0])
    if kernel.vanishes_smoothly:
        function, needed = partial(kernel.at, theta=theta), octaves(closest, farthest)
        top = min(needed.stop, vanishing_octave(function))
        return CubicTable(function, range(min(needed.start, top - 1), top)), 1.0, of_lags
    table = CubicTable(in_ranges(kernel, theta), octaves(closest * per_range, farthest * per_range))
    longest = farthest * (math.pi / 2 if correlation.distance == "great-circle" else 1)
    if table.accurate_below() <= (longest * per_range) ** 2:
        raise NoTableError(
            f"the {kernel.name} kernel bends or oscillates too sharply to be tabulated, and {reader} "
            f"has it only as a table: {remedy}"
        )
    return table, per_range**2, of_lags
