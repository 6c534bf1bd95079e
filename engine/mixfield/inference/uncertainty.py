"""Standard errors, from the expected Fisher information of Vecchia's approximation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mixfield.arrays import Floats
from mixfield.inference.problem import correlation_of
from mixfield.inference.settings import Model, Theta
from mixfield.model.kernels import KERNELS
from mixfield.solver.vecchia import Vecchia

# Derivatives come from differences, which leave a scaled information matrix with errors of about this size.
_SINGULAR = 1e-10
# An information below the square of this would give a standard error of a million times the estimate.
_LEAST_ROOT = 1e-6


@dataclass(frozen=True)
class Uncertainty:
    standard_errors: dict[str, float | None]
    microergodic: float | None
    microergodic_error: float | None


def _inverse(information: Floats) -> Floats | None:
    scale = np.sqrt(information.diagonal())
    if not np.all(scale > _LEAST_ROOT) or not np.isfinite(information).all():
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
    """A parameter on a bound gets no standard error. It was estimated all the same, so it widens the rest."""
    power = KERNELS[model.kernel].microergodic_power
    log_range, smoothness = math.log(theta["range"]), theta["smoothness"]
    microergodic = microergodic_of(model.kernel, theta)
    errors: dict[str, float | None] = dict.fromkeys(free)
    information = vecchia.information(correlation_of(model, theta), free) if free else None
    if information is None:
        return Uncertainty(errors, microergodic, None)
    # On some bounds, as at a range far below the spacing, a parameter no longer changes the covariance.
    felt = np.sqrt(information.diagonal()) > _LEAST_ROOT
    kept = [index for index, name in enumerate(free) if felt[index] or name not in at_bound]
    names = [free[index] for index in kept]
    if not names or (covariance := _inverse(information[np.ix_(kept, kept)])) is None:
        return Uncertainty(errors, microergodic, None)
    for name, variance in zip(names, covariance.diagonal(), strict=True):
        if name not in at_bound:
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
