"""The empirical variogram of a field, and that of a fitted model."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from mixfield.arrays import Floats
from mixfield.inference.settings import Theta
from mixfield.model.distance import chords_to_arcs, embed
from mixfield.model.kernels import KERNELS

BINS = 20
MOST_POINTS = 3000
"""Every pair of this many points takes a quarter of a second."""


def empirical_variogram(locations: Floats, values: Floats, distance: str) -> pd.DataFrame:
    """Matheron's: half the mean squared difference, in equal bins up to a third of the largest distance.

    A larger field is thinned at random, with a fixed seed. A bin stands at its pairs' mean distance.
    """
    kept = np.sort(np.random.default_rng(0).permutation(len(values))[:MOST_POINTS])
    squares = pdist(embed(locations[kept], distance), "sqeuclidean")
    if distance == "great-circle":
        chords_to_arcs(squares)
    lags, halves = np.sqrt(squares), pdist(values[kept, None], "sqeuclidean") / 2
    span = (0.0, float(lags.max(initial=0)) / 3)
    pairs, lag, half = (np.histogram(lags, BINS, span, weights=each)[0] for each in (None, lags, halves))
    full = pairs > 0
    return pd.DataFrame(
        {"distance": lag[full] / pairs[full], "semivariance": half[full] / pairs[full], "pairs": pairs[full]}
    )


def fitted_variogram(kernel: str, theta: Theta, farthest: float) -> pd.DataFrame:
    """nugget + variance (1 - correlation), at distances that crowd towards zero, where it bends."""
    lags = farthest * np.linspace(0, 1, 41)[1:] ** 2
    correlation = KERNELS[kernel].at(lags, theta)
    semivariance = theta["nugget"] + theta["variance"] * (1 - correlation)
    return pd.DataFrame({"distance": lags, "semivariance": semivariance})
