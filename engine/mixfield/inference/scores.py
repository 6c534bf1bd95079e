"""How well predictions match held-out values."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erf, ndtr, ndtri

from mixfield.arrays import Floats
from mixfield.errors import InputError
from mixfield.inference.checks import as_errors, as_field, as_replicates
from mixfield.inference.results import Prediction
from mixfield.inference.tabular import Tabular
from mixfield.model.links import Link

_MISSES = 0.05
# The CRPS of a skewed forecast is integrated over this many standard deviations of the normal scale.
_REACH, _NODES = 6.0, 48


@dataclass(frozen=True, kw_only=True)
class Scores(Tabular):
    """Means over the held-out values, but for one sum.

    Attributes:
        mspe: The squared error of the forecast's mean, or of its median if some forecast has no mean.
        mae: The absolute error of its median.
        uncertainty_sum, uncertainty_mean: Of the field's kriging variances, on the normal scale.
        crps: The continuous ranked probability score of the forecast of each value.
        interval_score, coverage: Of that forecast's central 95% interval.
    """

    mspe: float
    uncertainty_sum: float
    uncertainty_mean: float
    crps: float
    interval_score: float
    coverage: float
    mae: float = math.nan

    _row = "score"

    @property
    def rmse(self) -> float:
        return math.sqrt(self.mspe)

    def _columns(self) -> Mapping[str, Any]:
        return {name: [value] for name, value in ({"rmse": self.rmse} | asdict(self)).items()}


def score(
    prediction: Prediction,
    held_out: ArrayLike,
    *,
    nugget: float | None = None,
    error: ArrayLike | None = None,
) -> Scores:
    """Compare a prediction with held-out values, on its own scale. One that is back-transformed is not
    normal.

    Args:
        nugget: A value has this variance beside the field's. By default it is the prediction's.
        error: The known standard deviation of each held-out value's measurement error, which adds to that.

    Far from the data the forecasts have mean 0 and standard deviation 2, so one of these two is covered:

    >>> import mixfield as mf
    >>> model, theta = mf.Model(kernel="exponential", trend="none"), {"variance": 4, "range": 1}
    >>> kriged = mf.predict([[0, 0], [1, 0]], [1.0, 2.0], [[100, 0], [200, 0]], theta, model=model)
    >>> scores = mf.score(kriged, [1.0, 5.0])
    >>> round(scores.mspe, 3), scores.coverage
    (13.0, 0.5)
    """
    nugget = prediction.nugget if nugget is None else nugget
    if labels := prediction._labels:
        held_out = labels.at_points(held_out, "held_out")
    (truth,) = as_replicates(as_field(held_out), len(prediction.mean))
    if not 0 <= nugget < math.inf:
        raise InputError(f"nugget is {nugget}: it must be zero or more")
    known = 0.0 if error is None else as_errors(error, len(truth)) ** 2
    normal, link = prediction._normal or prediction, prediction._link if prediction._normal else None
    mean, deviation = normal.mean, np.sqrt(normal.variance + nugget + known)
    ends = mean + ndtri([[_MISSES / 2], [0.5], [1 - _MISSES / 2]]) * deviation
    (low, median, high), miss = link.to_data(ends) if link else ends, np.abs(mean - truth)
    if link:
        means = link.moments(mean, deviation**2)[0]
        miss, crps = (
            np.abs((median if np.isnan(means).any() else means) - truth),
            _crps(link, mean, deviation, truth),
        )
    else:
        # With no deviation the forecast is a point, and its CRPS is the miss.
        z = np.divide(miss, deviation, out=np.full(len(miss), np.inf), where=deviation > 0)
        spread = (math.sqrt(2) * np.exp(-(z**2) / 2) - 1) / math.sqrt(math.pi)
        crps = miss * erf(z / math.sqrt(2)) + deviation * spread
    outside = np.maximum(np.maximum(low - truth, truth - high), 0)
    return Scores(
        mspe=float(np.mean(miss**2)),
        uncertainty_sum=float(normal.variance.sum()),
        uncertainty_mean=float(normal.variance.mean()),
        crps=float(np.mean(crps)),
        interval_score=float(np.mean(high - low + 2 / _MISSES * outside)),
        coverage=float(np.mean(outside == 0)),
        mae=float(np.mean(np.abs(median - truth))),
    )


def _crps(link: Link, mean: Floats, deviation: Floats, truth: Floats) -> Floats:
    """Twice the quantile loss, integrated over the probabilities on either side of the truth's own."""
    own = np.divide(link.to_normal(truth) - mean, deviation, out=np.zeros(len(mean)), where=deviation > 0)
    own, total = own.clip(-_REACH, _REACH), np.zeros(len(mean))
    for node, weight in zip(*np.polynomial.legendre.leggauss(_NODES), strict=True):
        for end in (-_REACH, _REACH):
            z = (own + end) / 2 + node * (end - own) / 2
            excess = link.to_data(mean + deviation * z) - truth
            density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
            total += weight * np.abs(end - own) * density * np.abs(excess) * ndtr(np.where(excess > 0, -z, z))
    return total
