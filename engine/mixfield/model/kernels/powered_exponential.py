"""exp(-r^smoothness / range), with the range outside the power."""

import math

import numpy as np

from mixfield.arrays import Floats
from mixfield.model import parameters
from mixfield.model.kernel import Kernel, Theta


def powered_exponential(r: Floats, range_: float, smoothness: float) -> Floats:
    return np.exp(-(r**smoothness) / range_)


def from_squares(squares: Floats, range_: float, smoothness: float) -> None:
    """The same, in place, from squared distances."""
    # NumPy's power costs as much as three of its exp or log.
    np.log(squares, out=squares)
    squares *= smoothness / 2
    np.exp(squares, out=squares)
    squares *= -1 / range_
    # Subnormal numbers are slow, in FP32 too, and exp(-60) is as good as zero.
    if squares.min(initial=0.0) < -60:
        squares.clip(-60.0, 0.0, out=squares)
    np.exp(squares, out=squares)


class PoweredExponential(Kernel):
    vanishes_smoothly = True

    def in_place(self, squares: Floats, theta: Theta) -> bool:
        from_squares(squares, theta["range"], theta["smoothness"])
        return True

    def limit(self, name: str, distance: str, dimensions: int) -> float:
        return 1.0 if distance == "great-circle" else math.inf

    def range_power(self, theta: Theta) -> float:
        return theta["smoothness"]

    def microergodic_power(self, theta: Theta) -> float:
        return 1.0


KERNEL = PoweredExponential(
    "powered-exponential", powered_exponential, [parameters.smoothness(most=2.0)], on_sphere=True
)
