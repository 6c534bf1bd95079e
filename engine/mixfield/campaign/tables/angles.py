"""Arithmetic for a parameter that is the direction of an axis, for which 179 degrees is 2 from 1."""

import math

import numpy as np
import pandas as pd

from mixfield.model.model import all_parameters
from mixfield.model.parameters import DEGREES

PERIODS = {name: each.upper - each.lower for name, each in all_parameters().items() if each.units == DEGREES}


def difference(name: str, values: pd.Series, other: pd.Series | float) -> pd.Series:
    """`values` less `other`. For an angle, that is the shorter way round."""
    if name not in PERIODS:
        return values - other
    return (values - other + PERIODS[name] / 2) % PERIODS[name] - PERIODS[name] / 2


def unwrapped(name: str, values: pd.Series, truth: float) -> pd.Series:
    """Angles moved by whole periods to lie around the truth, or else around their mean direction."""
    if name not in PERIODS:
        return values
    if math.isnan(centre := truth):
        radians = 2 * math.pi / PERIODS[name]
        centre = float(np.angle(np.exp(1j * radians * values.dropna().to_numpy(float)).sum())) / radians
    return centre + difference(name, values, centre)


def mean_of(name: str, values: pd.Series, truth: float) -> float:
    mean = float(unwrapped(name, values, truth).mean())
    return mean % PERIODS[name] if name in PERIODS else mean
