"""Rounding of row-major blocks at vector speed.

Adding and then subtracting a constant rounds to the constant's last place. That gives FP16's and BF16's
values exactly, ties to even included, and NumPy's own casts are ten to a hundred times slower.
"""

import numpy as np

from mixfield.arrays import Stored
from mixfield.devices.precision import Precision
from mixfield.devices.scratch import scratch, strips

# Subnormal numbers slow some CPUs a hundredfold. Operands are therefore multiples of 2^-63, whose products
# are normal in FP32. The matrix has a unit diagonal, so no result can tell.
_FLUSH = np.float32(1.5 * 2.0**-40)
_SMALLEST_BINADE = {Precision.HALF: 2.0**-14, Precision.BFLOAT: 2.0**-56}
_EXPONENT_BITS = np.int32(0x7F800000)


def round_to(source: Stored, target: Stored, precision: Precision) -> None:
    """target <- source, rounded to S, H or B. A 16-bit integer target receives the bits of BF16."""
    # NumPy skips a copy of an array onto itself.
    for lines in strips(len(source), 2 * source.shape[1]):
        values = target[lines]
        if values.dtype != np.float32 or not values.flags.c_contiguous:
            values = scratch("rounded", values.shape, np.float32)
        np.copyto(values, source[lines], casting="same_kind")
        constant: Stored | np.float32 = _FLUSH
        if precision is not Precision.SINGLE:
            constant = binades = scratch("binades", values.shape, np.float32)
            np.bitwise_and(values.view(np.int32), _EXPONENT_BITS, out=binades.view(np.int32))
            binades.clip(_SMALLEST_BINADE[precision], np.inf, out=binades)
            binades *= 1.5 * precision.roundoff / Precision.SINGLE.roundoff
        values += constant
        values -= constant
        if target.dtype == np.uint16:
            values = np.right_shift(values.view(np.uint32), 16, out=values.view(np.uint32))
        np.copyto(target[lines], values, casting="same_kind")
