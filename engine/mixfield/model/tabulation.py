"""Which table serves a kernel: one of the distance, and for some kernels one of the lag in time."""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from mixfield.arrays import Floats
from mixfield.devices.scratch import scratch
from mixfield.errors import InputError, caution
from mixfield.model.cubic_table import NEGLIGIBLE, OCTAVES, SHIFT, CubicTable
from mixfield.model.kernel import Kernel, Theta

Values = tuple[tuple[str, float], ...]
"""Parameters by name, in a form that can be a key."""

# Tables end at multiples of this many octaves, so that nearly all the blocks of a matrix share one.
_OCTAVES_APART = 26
# A table of lags reaches down past FP64's resolution of the longest lag that it serves: 2 * 52 octaves.
_OCTAVES_OF_LAGS = 104 + _OCTAVES_APART
# Below this many lags, the formula is quicker than building its table.
_REPAYS_LAG_TABLE = 50_000
_LOOKUPS = 30_000


def _top(largest: float) -> int:
    return _OCTAVES_APART * math.ceil(math.frexp(largest)[1] / _OCTAVES_APART)


@lru_cache(maxsize=8)
def tabulated(kernel: Kernel, values: Values) -> Callable[[Floats], None]:
    """A function that turns contiguous squared distances into correlations."""
    if kernel.vanishes_smoothly:
        return CubicTable(partial(kernel.at, theta=dict(values)))
    return _InRanges(kernel, dict(values))


def in_ranges(kernel: Kernel, theta: Theta) -> Callable[[Floats], Floats]:
    """The kernel as a function of distance over range. A bend at the range then falls between two octaves."""

    def correlation(scaled: Floats) -> Floats:
        with np.errstate(all="ignore"):
            values = kernel.at(scaled * theta["range"], theta)
        if not np.isfinite(values).all():
            distance = scaled[~np.isfinite(values)][0] * theta["range"]
            at = ", ".join(f"{name} {value:g}" for name, value in theta.items())
            raise InputError(
                f"the {kernel.name} kernel is not finite at distance {distance:g}, with {at}: mend the "
                "function, or narrow its parameters' domains"
            )
        # Exact zeros would fill in with slow subnormal numbers.
        return values + NEGLIGIBLE

    return correlation


class _InRanges:
    """For a kernel of which nothing is known. It may have a heavy tail, or bend, or oscillate."""

    def __init__(self, kernel: Kernel, theta: Theta) -> None:
        self._name, self._scale, self._function = kernel.name, theta["range"] ** -2, in_ranges(kernel, theta)
        self._tables: dict[int, tuple[CubicTable, float]] = {}

    def __call__(self, squares: Floats) -> None:
        squares *= self._scale
        if (top := _top(largest := float(squares.max(initial=0.0)))) not in self._tables:
            table = CubicTable(self._function, range(top - OCTAVES, top))
            self._tables[top] = table, table.accurate_below()
        table, limit = self._tables[top]
        if largest < limit:
            table(squares)
            return
        caution(
            f"the {self._name} kernel bends or oscillates too sharply to be tabulated, so it is called for "
            "every pair of sites. That gives the same numbers more slowly"
        )
        apart = squares > 0
        squares[apart], squares[~apart] = self._function(np.sqrt(squares[apart])), 1.0


def lag_tables(kernel: Kernel, theta: Theta, octaves: range) -> list[CubicTable]:
    """Of the two factors that `Kernel.at_lags` gives, by the squared lag in units of `time_range`."""
    return [
        CubicTable(lambda lags, which=which: kernel.at_lags(lags, theta)[which], octaves)  # type: ignore[misc]
        for which in (0, 1)
    ]


@lru_cache(maxsize=8)
def _paired_cubics(kernel: Kernel, values: Values, top: int) -> tuple[int, Floats]:
    """Both factors' cubics side by side, after a row for lag zero; and that row's place."""
    first, second = lag_tables(kernel, dict(values), range(top - _OCTAVES_OF_LAGS, top))
    cubics = np.zeros((len(first.cubics) + 1, 4, 2))
    cubics[0, 0], cubics[1:, :, 0], cubics[1:, :, 1] = 1.0, first.cubics, second.cubics
    return first.first - 1, cubics.reshape(-1, 8)


def apply_lags(kernel: Kernel, values: Values, squares: Floats, lags: Floats) -> None:
    """Multiply the squared distances by their lags' first factor, and turn the lags into the second."""
    if lags.size < _REPAYS_LAG_TABLE:
        shrinking, lags[...] = kernel.at_lags(np.sqrt(lags), dict(values))
        squares *= shrinking
        return
    first, cubics = _paired_cubics(kernel, values, _top(float(lags.max())))
    for start in range(0, lags.size, _LOOKUPS):
        distances, part = (each.reshape(-1)[start : start + _LOOKUPS] for each in (squares, lags))
        piece = np.right_shift(part.view(np.int64), SHIFT, out=scratch("piece", part.shape, np.int64))
        piece -= first
        rows = cubics.take(piece, axis=0, out=scratch("cubics", (len(part), 8)), mode="clip")
        for which in (0, 1):
            total = np.multiply(rows[:, 6 + which], part, out=piece.view(np.float64))
            for power in (2, 1):
                total += rows[:, 2 * power + which]
                total *= part
            np.add(total, rows[:, which], out=part if which else total)
            if not which:
                distances *= total
