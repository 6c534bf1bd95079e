"""How well predictions match held-out values."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erf, ndtri

from mixfield.errors import InputError
from mixfield.inference.checks import as_errors, as_field, as_replicates
from mixfield.inference.results import Prediction

_MISSES = 0.05


@dataclass(frozen=True, kw_only=True)
class Scores:
    """Means over the held-out values, but for one sum.

    Attributes:
        mspe: The squared prediction error.
        uncertainty_sum, uncertainty_mean: Of the field's kriging variances.
        crps: The continuous ranked probability score of the normal forecast of each value.
        interval_score, coverage: Of that forecast's central 95% interval.
    """

    mspe: float
    uncertainty_sum: float
    uncertainty_mean: float
    crps: float
    interval_score: float
    coverage: float


def score(
    prediction: Prediction,
    held_out: ArrayLike,
    *,
    nugget: float | None = None,
    error: ArrayLike | None = None,
) -> Scores:
    """Score the normal forecast of each held-out value.

    Args:
        nugget: A value has this variance beside the field's. By default it is the prediction's.
        error: The known standard deviation of each held-out value's measurement error, which adds to that.
    """
    nugget = prediction.nugget if nugget is None else nugget
    (truth,) = as_replicates(as_field(held_out), len(prediction.mean))
    if not 0 <= nugget < math.inf:
        raise InputError(f"nugget is {nugget}: it must be zero or more")
    known = 0.0 if error is None else as_errors(error, len(truth)) ** 2
    miss, deviation = np.abs(prediction.mean - truth), np.sqrt(prediction.variance + nugget + known)
    # With no deviation the forecast is a point, and its CRPS is the miss.
    z = np.divide(miss, deviation, out=np.full(len(miss), np.inf), where=deviation > 0)
    spread = (math.sqrt(2) * np.exp(-(z**2) / 2) - 1) / math.sqrt(math.pi)
    half_width = ndtri(1 - _MISSES / 2) * deviation
    return Scores(
        mspe=float(np.mean(miss**2)),
        uncertainty_sum=float(prediction.variance.sum()),
        uncertainty_mean=float(prediction.variance.mean()),
        crps=float(np.mean(miss * erf(z / math.sqrt(2)) + deviation * spread)),
        interval_score=float(np.mean(2 * half_width + 2 / _MISSES * np.maximum(miss - half_width, 0))),
        coverage=float(np.mean(miss <= half_width)),
    )
