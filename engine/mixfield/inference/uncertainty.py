"""Standard errors, from the expected Fisher information of Vecchia's approximation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mixfield.arrays import Floats
from mixfield.covariance.kernels import KERNELS
from mixfield.covariance.vecchia import Vecchia
from mixfield.inference.problem import correlation_of
from mixfield.inference.settings import Model, Theta

_SINGULAR = 1e-10


@dataclass(frozen=True)
class Uncertainty:
    standard_errors: dict[str, float | None]
    microergodic: float | None
    microergodic_error: float | None


def _inverse(information: Floats | None) -> Floats | None:
    if information is None:
        return None
    scale = np.sqrt(information.diagonal())
    if not np.all(scale > 1e-6) or not np.isfinite(information).all():
        return None
    scaled = information / np.outer(scale, scale)
    if np.linalg.eigvalsh(scaled)[0] < _SINGULAR:
        return None
    return np.asarray(np.linalg.inv(scaled) / np.outer(scale, scale))


def microergodic_of(kernel: str, theta: Theta) -> float | None:
    """None where it is beyond FP64."""
    power = KERNELS[kernel].microergodic_power(theta["smoothness"])
    logarithm = math.log(theta["variance"]) - power * math.log(theta["range"])
    return math.exp(logarithm) if abs(logarithm) < 700 else None


def uncertainty(
    vecchia: Vecchia, model: Model, theta: Theta, free: Sequence[str], at_bound: Sequence[str]
) -> Uncertainty:
    """Parameters on a bound are taken as known, and get no standard error."""
    power = KERNELS[model.kernel].microergodic_power
    log_range, smoothness = math.log(theta["range"]), theta["smoothness"]
    microergodic = microergodic_of(model.kernel, theta)
    errors: dict[str, float | None] = dict.fromkeys(free)
    names = [name for name in free if name not in at_bound]
    covariance = _inverse(vecchia.information(correlation_of(model, theta), names)) if names else None
    if covariance is None:
        return Uncertainty(errors, microergodic, None)
    for name, variance in zip(names, covariance.diagonal(), strict=True):
        errors[name] = math.sqrt(variance) * theta["variance" if name == "nugget" else name]
    # The delta method, on the logarithm of variance / range^power.
    power_slope = (power(smoothness * (1 + 1e-6)) - power(smoothness)) / 1e-6
    slopes = {
        "variance": 1.0,
        "range": -power(smoothness),
        "smoothness": -power_slope * log_range,
        "nugget": 0.0,
    }
    gradient = np.array([slopes[name] for name in names])
    relative = math.sqrt(gradient @ covariance @ gradient)
    return Uncertainty(errors, microergodic, microergodic and microergodic * relative)
