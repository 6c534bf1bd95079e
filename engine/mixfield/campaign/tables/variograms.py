"""The empirical variogram of a field, and that of a fitted model."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from mixfield.arrays import Floats, Indices
from mixfield.inference.settings import Model, Theta
from mixfield.model.correlation import Correlation
from mixfield.model.distance import chords_to_arcs, embed
from mixfield.model.parameters import RATIO
from mixfield.model.sites import Sites

BINS = 20
MOST_POINTS = 3000
"""Every pair of this many points takes a quarter of a second."""


def empirical_variogram(locations: Floats, values: Floats, distance: str) -> pd.DataFrame:
    """Matheron's: half the mean squared difference, in equal bins up to a third of the largest distance.

    A larger field is thinned at random, with a fixed seed. A bin stands at its pairs' mean distance.
    """
    kept = _thinned(len(values))
    return _binned(locations[kept], pdist(values[kept, None], "sqeuclidean") / 2, distance)


def fitted_variogram(model: Model, theta: Theta, farthest: float) -> pd.DataFrame:
    """nugget + variance (1 - correlation) at no lag in time, at distances that crowd towards zero.

    An anisotropic model has one `curve` along its long axis and one across it.
    """
    lags = farthest * np.linspace(0, 1, 41)[1:] ** 2

    def curve(name: str, lags: Floats, ratio: float = 1.0) -> pd.DataFrame:
        semivariance = theta["nugget"] + theta["variance"] * (1 - model.family.at(lags / ratio, theta))
        return pd.DataFrame({"distance": lags, "semivariance": semivariance, "curve": name})

    if not model.anisotropy:
        return curve("one time" if model.time else "", lags)
    # In this order, a script that joins all of a variant's rows still draws both curves.
    return pd.concat([curve("along", lags[::-1]), curve("across", lags, theta[RATIO.name])])


def variogram_over_pairs(model: Model, theta: Theta, locations: Floats, time: Floats) -> pd.DataFrame:
    """The model's mean semivariance over the pairs of each empirical bin, each at its own lag in time."""
    kept, correlation = _thinned(len(locations)), Correlation.of(model, theta)
    coordinates = correlation.coordinates(Sites.of(model, locations[kept], time[kept], None).points)
    correlations = squareform(correlation.between(coordinates, coordinates), checks=False)
    halves = theta["nugget"] + theta["variance"] * (1 - correlations)
    return _binned(locations[kept], halves, model.distance).drop(columns="pairs").assign(curve="all lags")


def _thinned(n: int) -> Indices:
    return np.sort(np.random.default_rng(0).permutation(n)[:MOST_POINTS])


def _binned(locations: Floats, halves: Floats, distance: str) -> pd.DataFrame:
    """`halves` has a number for each pair of the locations."""
    squares = pdist(embed(locations, distance), "sqeuclidean")
    if distance == "great-circle":
        chords_to_arcs(squares)
    lags = np.sqrt(squares)
    span = (0.0, float(lags.max(initial=0)) / 3)
    pairs, lag, half = (np.histogram(lags, BINS, span, weights=each)[0] for each in (None, lags, halves))
    full = pairs > 0
    return pd.DataFrame(
        {"distance": lag[full] / pairs[full], "semivariance": half[full] / pairs[full], "pairs": pairs[full]}
    )
