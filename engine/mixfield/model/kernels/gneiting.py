"""Gneiting's (2002) non-separable model of space and time, with the Matérn kernel in space.

With psi = 1 + (u / time_range)^(2 time_smoothness) at a lag u, the correlation at a distance h is
Matérn(h / (range psi^(interaction / 2))) / psi.
"""

import math

from mixfield.arrays import Floats
from mixfield.model.kernel import Theta
from mixfield.model.kernels.matern import SMOOTHNESS, Matern, matern
from mixfield.model.parameters import TIME, Parameter


class Gneiting(Matern):
    of_time = (
        Parameter(
            "time_range",
            starts=(0.3, 0.03, 3.0),
            units=TIME,
            meaning="In Gneiting's kernel, the lag at which the correlation at one place has halved.",
        ),
        Parameter(
            "time_smoothness",
            upper=1.0,
            meaning="In Gneiting's kernel, how smooth the field is in time: up to 1.",
        ),
        Parameter(
            "interaction",
            upper=1.0,
            includes_lower=True,
            starts=(0.3,),
            meaning="In Gneiting's kernel, from 0 for a field that is separable in space and time, up to 1.",
        ),
    )

    def at_lags(self, lags: Floats, theta: Theta) -> tuple[Floats, Floats]:
        psi = 1 + lags ** (2 * theta["time_smoothness"])
        return psi ** -theta["interaction"], 1 / psi

    def limit(self, name: str, distance: str, dimensions: int) -> float:
        # Gneiting's theorem needs the power of psi in front, 1, to be at least interaction dimensions / 2.
        return 2 / dimensions if name == "interaction" else math.inf


KERNEL = Gneiting("gneiting", matern, [SMOOTHNESS])
