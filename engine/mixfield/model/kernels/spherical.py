"""1 - 1.5 x + 0.5 x^3 for x = r / range below 1, and then 0."""

import numpy as np

from mixfield.arrays import Floats
from mixfield.model.kernel import Kernel, Theta


def spherical(r: Floats, range_: float) -> Floats:
    x = np.minimum(r / range_, 1.0)
    return np.asarray((1 - x) ** 2 * (1 + x / 2))


class Spherical(Kernel):
    # Each pair of sites adds a bend to the likelihood where the range passes their distance.
    has_many_peaks = True

    def microergodic_power(self, theta: Theta) -> float:
        return 1.0


KERNEL = Spherical("spherical", spherical, dimensions=3, on_sphere=True)
