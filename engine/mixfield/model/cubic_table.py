"""Any correlation function as a table of cubics in the squared distance.

The exponent and leading mantissa bits of a squared distance are its place in the table, so a look-up
needs no logarithm or root. The function itself is called only at a few Chebyshev nodes in each octave.
"""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import chebyshev

from mixfield.arrays import Floats
from mixfield.devices.scratch import scratch

OCTAVES = 52
_OVERLAP = 26
LOWEST_OCTAVE = -310
"""Below this the cubics' coefficients would overflow."""
_NODES = 22
_PIECE_BITS = 9
SHIFT = 52 - _PIECE_BITS
NEGLIGIBLE = 1e-24
_LOOKUPS = 90_000
# A smooth kernel is tabulated to 1e-12. Ten times that leaves room for the rounding of the function itself.
_ACCURATE = 1e-11


@cache
def _series_from_samples() -> Floats:
    return np.asarray(np.linalg.inv(chebyshev.chebvander(chebyshev.chebpts1(_NODES), _NODES - 1)))


@cache
def _cubics_from_series() -> Floats:
    """The linear map (4, nodes, pieces) from an octave's Chebyshev series to its pieces' coefficients."""
    pieces = 1 << _PIECE_BITS
    series = np.eye(_NODES)
    middles = (2 * np.arange(pieces) + 1) / pieces - 1
    # Taylor coefficients in t, which runs from -1 to 1 across a piece.
    taylor = []
    for order in range(5):
        taylor.append(chebyshev.chebval(middles, series))
        series = chebyshev.chebder(series) / (pieces * (order + 1))
    # The best cubic for t^4 is t^2 - 1/8.
    c0, c1, c2, c3 = taylor[0] - taylor[4] / 8, taylor[1], taylor[2] + taylor[4], taylor[3]
    # Now in the mantissa m, which runs from 1 to 2 across the octave: t = a m + b.
    a, b = 2.0 * pieces, -(middles + 3) * pieces
    in_mantissa = [c0 + b * (c1 + b * (c2 + b * c3)), c1 + b * (2 * c2 + 3 * b * c3), c2 + 3 * b * c3, c3]
    return np.stack([coefficient * a**power for power, coefficient in enumerate(in_mantissa)])


def vanishing_octave(correlation: Callable[[Floats], Floats]) -> int:
    """The correlation is negligible at squared distances from 2 to this power."""
    low, top = -250, 300
    while top - low > 1:
        middle = (low + top) // 2
        vanished = correlation(np.array([2.0 ** (middle / 2)]))[0] < NEGLIGIBLE
        low, top = (low, middle) if vanished else (middle, top)
    return top


class CubicTable:
    """Covers some octaves of the squared distance: by default, those below where the correlation vanishes.

    Attributes:
        cubics: A row of coefficients for each piece.
        first: The first piece's bits.
    """

    def __init__(self, correlation: Callable[[Floats], Floats], octaves: range | None = None) -> None:
        self._correlation = correlation
        self._octaves = octaves or range((top := vanishing_octave(correlation)) - OCTAVES, top)
        starts = 2.0 ** np.array(self._octaves)
        self._smallest = starts[0]
        self.first = int(starts[:1].view(np.int64)[0]) >> SHIFT
        samples = correlation(np.sqrt(np.outer(starts, 1.5 + chebyshev.chebpts1(_NODES) / 2)))
        series = samples @ _series_from_samples().T
        # A last piece serves every greater distance. Exact zeros would fill in with slow subnormal numbers.
        self.cubics = np.zeros(((len(starts) << _PIECE_BITS) + 1, 4))
        self.cubics[-1, 0] = NEGLIGIBLE
        for power, to_pieces in enumerate(_cubics_from_series()):
            self.cubics[:-1, power] = (series / starts[:, None] ** power @ to_pieces).ravel()

    def accurate_below(self) -> float:
        """The least squared distance at which the table may miss its function. A bend spoils its octave."""
        starts = 2.0 ** np.array(self._octaves)
        squares = np.outer(starts, [1.0371, 1.3183, 1.6947, 1.9772])
        exact = self._correlation(np.sqrt(squares))
        self(squares)
        missed = (np.abs(squares - exact) > _ACCURATE).any(axis=1)
        return float(starts[missed].min(initial=np.inf))

    @cached_property
    def _closer(self) -> "CubicTable | None":
        """For near-duplicates, and for a heavy tail, which vanishes far beyond the data."""
        top = self._octaves.start + _OVERLAP
        return (
            CubicTable(self._correlation, range(top - OCTAVES, top))
            if top - OCTAVES >= LOWEST_OCTAVE
            else None
        )

    def __call__(self, squares: Floats) -> None:
        """Turn contiguous squared distances into correlations."""
        flat = squares.reshape(-1)
        for start in range(0, len(flat), _LOOKUPS):
            self._look_up(flat[start : start + _LOOKUPS])

    def _look_up(self, squares: Floats) -> None:
        if squares.min() >= self._smallest:
            self._evaluate(squares)
        elif 0 < squares.max() < self._smallest * 2.0**_OVERLAP and self._closer:
            self._closer._look_up(squares)
        else:
            close = np.flatnonzero(squares < self._smallest)
            values = squares[close]
            apart = values[values > 0]
            if len(apart) and self._closer:
                self._closer._look_up(apart)
            elif len(apart):
                apart = self._correlation(np.sqrt(apart))
            self._evaluate(squares)
            squares[close] = 1.0
            squares[close[values > 0]] = apart

    def _evaluate(self, squares: Floats) -> None:
        piece = np.right_shift(squares.view(np.int64), SHIFT, out=scratch("piece", squares.shape, np.int64))
        piece -= self.first
        cubics = self.cubics.take(piece, axis=0, out=scratch("cubics", (len(squares), 4)), mode="clip")
        total = np.multiply(cubics[:, 3], squares, out=piece.view(np.float64))
        for power in (2, 1):
            total += cubics[:, power]
            total *= squares
        np.add(total, cubics[:, 0], out=squares)
