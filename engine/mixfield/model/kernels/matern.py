"""2^(1 - v) / Gamma(v) x^v K_v(x), where v is the smoothness and x = r / range, with no factor sqrt(2 v)."""

import math

import numpy as np

from mixfield.arrays import Floats
from mixfield.model import parameters
from mixfield.model.kernel import Kernel, Theta

SMOOTHNESS = parameters.smoothness(most=20.0)


def matern(r: Floats, range_: float, smoothness: float) -> Floats:
    from scipy.special import kv  # Reading a config must not cost the import of SciPy.

    x = np.minimum(r / range_, 700.0)
    with np.errstate(invalid="ignore", over="ignore"):
        values = 2 ** (1 - smoothness) / math.gamma(smoothness) * x**smoothness * kv(smoothness, x)
    # K_v overflows only where the correlation is one to the last bit.
    return np.where(np.isfinite(values), values, 1.0)


class Matern(Kernel):
    vanishes_smoothly = True

    def limit(self, name: str, distance: str, dimensions: int) -> float:
        return 0.5 if distance == "great-circle" else math.inf

    def microergodic_power(self, theta: Theta) -> float:
        return 2 * theta["smoothness"]


KERNEL = Matern("matern", matern, [SMOOTHNESS], on_sphere=True)
