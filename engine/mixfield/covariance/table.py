"""Any correlation function as a table of cubics in the squared distance.

The exponent and leading mantissa bits of a squared distance are its place in the table, and the other
bits are the cubic's argument, so a look-up needs no logarithm or root. The function itself is called
only at a few Chebyshev nodes in each octave.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from mixfield.arrays import Floats
from mixfield.devices.scratch import scratch

_OCTAVES = 56
_NODES = 22
_PIECE_BITS = 10
_SHIFT = 52 - _PIECE_BITS
_NEGLIGIBLE = 1e-20


@cache
def _cubics_from_samples() -> Floats:
    """The linear map (4, nodes, pieces) from an octave's samples to the coefficients of its pieces."""
    pieces = 1 << _PIECE_BITS
    series = np.linalg.inv(chebyshev.chebvander(chebyshev.chebpts1(_NODES), _NODES - 1))
    middles = (2 * np.arange(pieces) + 1) / pieces - 1
    # Taylor coefficients in t, which runs from -1 to 1 across a piece.
    taylor = []
    for order in range(5):
        taylor.append(chebyshev.chebval(middles, series))
        series = chebyshev.chebder(series) / (pieces * (order + 1))
    # The best cubic for t^4 is t^2 - 1/8.
    c0, c1, c2, c3 = taylor[0] - taylor[4] / 8, taylor[1], taylor[2] + taylor[4], taylor[3]
    # Now in the integer f of the low bits, with t = f / half - 1.
    half = 2.0 ** (_SHIFT - 1)
    shifted = [c0 - c1 + c2 - c3, c1 - 2 * c2 + 3 * c3, c2 - 3 * c3, c3]
    return np.stack([coefficient / half**power for power, coefficient in enumerate(shifted)])


class Table:
    """Covers the octaves below the distance at which the correlation vanishes."""

    def __init__(self, correlation: Callable[[Floats], Floats]) -> None:
        self._correlation = correlation
        low, top = -900, 1000
        while top - low > 1:
            middle = (low + top) // 2
            vanished = correlation(np.array([2.0 ** (middle / 2)]))[0] < _NEGLIGIBLE
            low, top = (low, middle) if vanished else (middle, top)
        starts = 2.0 ** np.arange(top - _OCTAVES, top)
        self._smallest = starts[0]
        self._first = int(starts[:1].view(np.int64)[0]) >> _SHIFT
        samples = correlation(np.sqrt(np.outer(starts, 1.5 + chebyshev.chebpts1(_NODES) / 2)))
        # Taking out each octave's level keeps the map's rounding errors in proportion to the change.
        level = samples[:, :1]
        # A last piece of zeros serves every greater distance.
        self._cubics = np.zeros((4, (_OCTAVES << _PIECE_BITS) + 1))
        self._cubics[:, :-1] = ((samples - level) @ _cubics_from_samples()).reshape(4, -1)
        self._cubics[0, :-1] += np.repeat(level, 1 << _PIECE_BITS)

    def __call__(self, squares: Floats) -> None:
        """Turn contiguous squared distances into correlations."""
        flat = squares.reshape(-1)
        close = np.flatnonzero(flat < self._smallest) if flat.min() < self._smallest else None
        if close is not None:
            distances, inverse = np.unique(flat[close], return_inverse=True)
        bits = flat.view(np.int64)
        piece = np.right_shift(bits, _SHIFT, out=scratch("piece", flat.shape, np.int64))
        piece -= self._first
        bits &= (1 << _SHIFT) - 1
        argument, term = scratch("argument", flat.shape), scratch("term", flat.shape)
        np.copyto(argument, bits)
        self._cubics[3].take(piece, out=flat, mode="clip")
        for coefficients in self._cubics[2::-1]:
            flat *= argument
            flat += coefficients.take(piece, out=term, mode="clip")
        if close is not None:
            flat[close] = self._correlation(np.sqrt(distances))[inverse]
