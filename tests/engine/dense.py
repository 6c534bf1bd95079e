"""The textbook formulas on dense matrices. Nothing here comes from the engine."""

import numpy as np
from scipy import optimize, special
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist


def distances(a, b, distance="euclidean"):
    if distance == "euclidean":
        return cdist(a, b)
    (lon_a, lat_a), (lon_b, lat_b) = np.radians(a).T[:, :, None], np.radians(b).T[:, None, :]
    haversine = (
        np.sin((lat_a - lat_b) / 2) ** 2 + np.cos(lat_a) * np.cos(lat_b) * np.sin((lon_a - lon_b) / 2) ** 2
    )
    return 2 * 6371 * (np.sqrt(haversine) if distance == "chordal" else np.arcsin(np.sqrt(haversine)))


def covariance(a, b, theta, model):
    r, v = distances(a, b, model.distance), theta.get("smoothness")
    if model.kernel == "powered-exponential":
        return theta["variance"] * np.exp(-(r**v) / theta["range"])
    if model.kernel == "exponential":
        return theta["variance"] * np.exp(-r / theta["range"])
    x = np.where(r > 0, r, 1) / theta["range"]
    return theta["variance"] * np.where(r > 0, 2 ** (1 - v) / special.gamma(v) * x**v * special.kv(v, x), 1)


def observed_covariance(locations, theta, model):
    return covariance(locations, locations, theta, model) + theta.get("nugget", 0) * np.eye(len(locations))


def design(locations, model, covariates=None):
    ones = np.ones((len(locations), 1))
    columns = {"none": [ones[:, :0]], "linear": [ones, locations]}.get(model.trend, [ones])
    return np.hstack(columns if covariates is None else [*columns, covariates])


def draw(locations, theta, model, seed=0):
    factor = np.linalg.cholesky(observed_covariance(locations, theta, model))
    return factor @ np.random.default_rng(seed).standard_normal(len(locations))


def loglik(locations, values, theta, model, covariates=None):
    factor = cho_factor(observed_covariance(locations, theta, model))
    x = design(locations, model, covariates)
    gram = x.T @ cho_solve(factor, x)
    residuals = values - x @ np.linalg.solve(gram, x.T @ cho_solve(factor, values))
    total = len(values) * np.log(2 * np.pi) + 2 * np.log(factor[0].diagonal()).sum()
    if model.reml:
        total += np.linalg.slogdet(gram)[1] - np.linalg.slogdet(x.T @ x)[1] - x.shape[1] * np.log(2 * np.pi)
    return -(total + residuals @ cho_solve(factor, residuals)) / 2


def krige(locations, values, targets, theta, model, covariates=None, target_covariates=None):
    """The means and the joint covariance, from the bordered system of universal kriging."""
    x, at_targets = design(locations, model, covariates), design(targets, model, target_covariates)
    system = np.block([[observed_covariance(locations, theta, model), x], [x.T, np.zeros((x.shape[1],) * 2)]])
    right = np.vstack([covariance(locations, targets, theta, model), at_targets.T])
    weights = np.linalg.solve(system, right)
    return weights[: len(values)].T @ values, covariance(targets, targets, theta, model) - weights.T @ right


def maximum(locations, values, start, model, free, bounds=None, covariates=None):
    """The highest log-likelihood that Nelder-Mead finds from `start`."""
    limits = {"smoothness": (0.05, 2 if model.kernel == "powered-exponential" else 20), "nugget": (0, np.inf)}
    limits = np.array([(limits | (bounds or {})).get(name, (1e-9, np.inf)) for name in free])
    scale = np.array([start[name] or 0.01 for name in free])

    def loss(x):
        try:
            return -loglik(
                locations, values, start | dict(zip(free, x * scale, strict=True)), model, covariates
            )
        except np.linalg.LinAlgError:
            return np.inf

    x = np.clip(0.97 * np.array([start[name] for name in free]), *limits.T) / scale
    options = {"xatol": 1e-3, "fatol": 1e-6}
    return -optimize.minimize(
        loss, x, method="Nelder-Mead", bounds=limits / scale[:, None], options=options
    ).fun


def layout(kind, n, seed=0):
    """Points in the unit square, laid out as real surveys are."""
    generator = np.random.default_rng(seed)
    points = generator.random((n, 2))
    if kind == "clustered":
        return points[generator.integers(0, 6, n)] + generator.normal(0, 0.03, (n, 2))
    if kind == "tracks":
        along, track = generator.random(n), generator.integers(0, 5, n)
        return np.column_stack([along, track / 5 + 0.2 * np.sin(3 * along + track)])
    if kind == "near-duplicates":
        points[: n // 5] = points[-(n // 5) :] + generator.normal(0, 1e-4, (n // 5, 2))
    return points
