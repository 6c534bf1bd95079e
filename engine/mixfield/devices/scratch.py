"""Temporary arrays that each thread reuses, since the first touch of fresh memory is slow."""

import math
import threading

import numpy as np
from numpy.typing import DTypeLike

from mixfield.arrays import Stored

CACHED_ELEMENTS = 130_000
"""Elementwise passes take about this many numbers at a time: few enough to stay in cache, and enough
that threads seldom queue for the GIL between passes."""

_local = threading.local()


def scratch(name: str, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Stored:
    """A row-major array of any content, valid until this thread next asks for `name`."""
    buffers = vars(_local)
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if name not in buffers or buffers[name].size < size:
        buffers[name] = np.empty(size, np.uint8)
    return np.ndarray(shape, dtype, buffers[name])


def strips(count: int, width: int) -> list[slice]:
    """Cut `count` lines of `width` numbers into even strips that fit the cache."""
    pieces = max(1, round(count * width / CACHED_ELEMENTS))
    step = max(1, -(-count // pieces))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]
