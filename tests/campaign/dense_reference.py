"""The powered exponential model in plain SciPy, sharing no code with the engine."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.spatial.distance import cdist


def covariance(a, b, theta):
    return theta["variance"] * np.exp(-(cdist(a, b) ** theta["smoothness"]) / theta["range"])


def loglik(locations, values, theta):
    factor = cho_factor(covariance(locations, locations, theta))
    quadratic = values @ cho_solve(factor, values)
    return -0.5 * (len(values) * np.log(2 * np.pi) + quadratic) - np.log(factor[0].diagonal()).sum()


def krige(locations, values, targets, theta):
    cross = covariance(locations, targets, theta)
    weights = cho_solve(cho_factor(covariance(locations, locations, theta)), cross)
    return values @ weights, theta["variance"] - (cross * weights).sum(axis=0)


def maximise(locations, values):
    """The best of a wide grid, then Nelder-Mead, on the profile likelihood. It needs no start or bounds."""
    distances, n = cdist(locations, locations), len(values)

    def profile(point):
        theta = {"range": np.exp(point[0]), "smoothness": 2 / (1 + np.exp(-point[1]))}
        factor = cho_factor(np.exp(-(distances ** theta["smoothness"]) / theta["range"]))
        theta["variance"] = values @ cho_solve(factor, values) / n
        return n / 2 * np.log(theta["variance"]) + np.log(factor[0].diagonal()).sum(), theta

    grid = [(log_range, logit) for log_range in (-7, -5, -3, -1, 1) for logit in (-2, -0.5, 1, 2.5)]
    start = min(grid, key=lambda point: profile(point)[0])
    found = minimize(
        lambda point: profile(point)[0], start, method="Nelder-Mead", options={"xatol": 1e-4, "fatol": 1e-7}
    )
    assert found.success
    theta = profile(found.x)[1]
    return theta, loglik(locations, values, theta)
