"""exp(-r / range), which is the Matérn kernel of smoothness 0.5."""

from types import MappingProxyType

import numpy as np

from mixfield.arrays import Floats
from mixfield.model import parameters
from mixfield.model.kernel import Kernel, Theta
from mixfield.model.kernels.powered_exponential import from_squares


def exponential(r: Floats, range_: float, smoothness: float) -> Floats:
    return np.exp(-r / range_)


class Exponential(Kernel):
    fixed = MappingProxyType({"smoothness": 0.5})
    vanishes_smoothly = True

    def in_place(self, squares: Floats, theta: Theta) -> bool:
        from_squares(squares, theta["range"], 1.0)
        return True

    def microergodic_power(self, theta: Theta) -> float:
        return 1.0


KERNEL = Exponential("exponential", exponential, [parameters.smoothness(most=0.5)], on_sphere=True)
