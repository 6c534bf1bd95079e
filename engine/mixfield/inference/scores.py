"""How well predictions match held-out values."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mixfield.inference.checks import as_field, as_replicates
from mixfield.inference.results import Prediction


@dataclass(frozen=True, kw_only=True)
class Scores:
    """The mean squared prediction error, and the sum and the mean of the kriging variances."""

    mspe: float
    uncertainty_sum: float
    uncertainty_mean: float


def score(prediction: Prediction, held_out: ArrayLike) -> Scores:
    (truth,) = as_replicates(as_field(held_out), len(prediction.mean))
    return Scores(
        mspe=float(np.mean((prediction.mean - truth) ** 2)),
        uncertainty_sum=float(prediction.variance.sum()),
        uncertainty_mean=float(prediction.variance.mean()),
    )
