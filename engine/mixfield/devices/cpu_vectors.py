"""Products of a block with a few vectors on the CPU, where memory and not arithmetic is the limit."""

import numpy as np

from mixfield.arrays import Stored
from mixfield.devices.device import FEW_VECTORS
from mixfield.devices.scratch import scratch

# Up to this many multiplications, OpenBLAS reads its operands in place and does not first copy them.
_SMALL_PRODUCT = 1_000_000


def widen(a: Stored, slot: int = 0) -> Stored:
    if a.dtype == np.float64:
        return a
    wide = scratch(f"widened {slot}", a.T.shape).T
    np.copyto(wide, a)
    return wide


def products(a: Stored, x: Stored | None, y: Stored | None, rough: bool) -> tuple[Stored, Stored]:
    """A x and A^T y, in one pass over A."""
    height, width = a.shape
    dtype = a.dtype if rough else np.float64
    x, y = (None if vectors is None else vectors.T.astype(dtype, order="C") for vectors in (x, y))
    count = max(len(vectors) for vectors in (x, y) if vectors is not None)
    to_rows = np.zeros((count, 0 if x is None else height), dtype)
    to_columns = np.empty((0 if y is None else width, count))
    step = max(1, _SMALL_PRODUCT // (height * max(count, 4))) if count <= FEW_VECTORS else width
    for start in range(0, width, step):
        cut = slice(start, start + step)
        strip = a[:, cut].T if rough else widen(a[:, cut]).T
        if x is not None:
            to_rows += x[:, cut] @ strip
        if y is not None:
            to_columns[cut] = strip @ y.T
    return to_rows.T, to_columns
