"""Other ways to the same maximum. Each returns the log-likelihood that it reached."""

import gpboost
import numpy as np
from scipy import linalg, optimize
from scipy.spatial.distance import cdist

from mixfield.arrays import Floats


def plain_scipy(locations: Floats, values: Floats) -> float:
    """The powered exponential with a constant mean, both it and the variance profiled out, by L-BFGS-B."""
    n, distances = len(values), cdist(locations, locations)

    def loss(x: Floats) -> float:
        factor = linalg.cholesky(
            np.exp(-(distances ** x[1]) / np.exp(x[0])).T, True, True, check_finite=False
        )
        columns = np.column_stack([np.ones(n), values])
        ones, white = linalg.solve_triangular(factor, columns, lower=True, check_finite=False).T
        squares = white @ white - (ones @ white) ** 2 / (ones @ ones)
        return float(n * (np.log(2 * np.pi * squares / n) + 1) / 2 + np.log(factor.diagonal()).sum())

    bounds = [(-8.0, 3.0), (0.05, 1.95)]
    return -float(optimize.minimize(loss, np.array([np.log(0.1), 0.5]), method="L-BFGS-B", bounds=bounds).fun)


def exact_gpboost(locations: Floats, values: Floats, smoothness: float | None) -> float:
    """Matérn with a nugget and a constant mean. With no smoothness given, it is estimated."""
    kernel = "matern_estimate_shape" if smoothness is None else "matern"
    # GPBoost misreads strided arrays.
    model = gpboost.GPModel(gp_coords=locations.copy(), cov_function=kernel, cov_fct_shape=smoothness or 1.5)
    model.fit(y=values.copy(), X=np.ones((len(values), 1)))
    return -float(model.get_current_neg_log_likelihood())
