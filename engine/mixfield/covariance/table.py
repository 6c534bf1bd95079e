"""Any correlation function as a table of cubics in the squared distance.

The exponent and leading mantissa bits of a squared distance are its place in the table, so a look-up
needs no logarithm or root. The function itself is called only at a few Chebyshev nodes in each octave.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from mixfield.arrays import Floats
from mixfield.devices.scratch import scratch

_OCTAVES = 52
_NODES = 22
_PIECE_BITS = 9
_SHIFT = 52 - _PIECE_BITS
_NEGLIGIBLE = 1e-24
_LOOKUPS = 90_000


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


class Table:
    """Covers the octaves below the distance at which the correlation vanishes."""

    def __init__(self, correlation: Callable[[Floats], Floats]) -> None:
        self._correlation = correlation
        low, top = -250, 300
        while top - low > 1:
            middle = (low + top) // 2
            vanished = correlation(np.array([2.0 ** (middle / 2)]))[0] < _NEGLIGIBLE
            low, top = (low, middle) if vanished else (middle, top)
        starts = 2.0 ** np.arange(top - _OCTAVES, top)
        self._smallest = starts[0]
        self._first = int(starts[:1].view(np.int64)[0]) >> _SHIFT
        samples = correlation(np.sqrt(np.outer(starts, 1.5 + chebyshev.chebpts1(_NODES) / 2)))
        series = samples @ _series_from_samples().T
        # A last piece serves every greater distance. Exact zeros would fill in with slow subnormal numbers.
        self._cubics = np.zeros(((_OCTAVES << _PIECE_BITS) + 1, 4))
        self._cubics[-1, 0] = _NEGLIGIBLE
        for power, to_pieces in enumerate(_cubics_from_series()):
            self._cubics[:-1, power] = (series / starts[:, None] ** power @ to_pieces).ravel()

    def __call__(self, squares: Floats) -> None:
        """Turn contiguous squared distances into correlations."""
        flat = squares.reshape(-1)
        for start in range(0, len(flat), _LOOKUPS):
            self._look_up(flat[start : start + _LOOKUPS])

    def _look_up(self, squares: Floats) -> None:
        close = np.flatnonzero(squares < self._smallest) if squares.min() < self._smallest else None
        if close is not None:
            distances, inverse = np.unique(squares[close], return_inverse=True)
        piece = np.right_shift(squares.view(np.int64), _SHIFT, out=scratch("piece", squares.shape, np.int64))
        piece -= self._first
        cubics = self._cubics.take(piece, axis=0, out=scratch("cubics", (len(squares), 4)), mode="clip")
        total = np.multiply(cubics[:, 3], squares, out=piece.view(np.float64))
        for power in (2, 1):
            total += cubics[:, power]
            total *= squares
        np.add(total, cubics[:, 0], out=squares)
        if close is not None:
            squares[close] = self._correlation(np.sqrt(distances))[inverse]
