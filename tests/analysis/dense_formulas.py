"""The models of two variables and of skewed values, written out in dense SciPy from their definitions."""

import numpy as np
from scipy import linalg, optimize, special, stats
from scipy.spatial.distance import cdist


def matern(distances, range_, smoothness):
    x = np.maximum(distances / range_, 1e-300)
    with np.errstate(all="ignore"):
        values = 2 ** (1 - smoothness) / special.gamma(smoothness) * x**smoothness * special.kv(smoothness, x)
    return np.where(distances == 0, 1.0, values)


def field_covariance(a, b, theta):
    return theta["variance"] * matern(cdist(a, b), theta["range"], theta.get("smoothness", 0.5))


def covariance(points, theta):
    return field_covariance(points, points, theta) + theta.get("nugget", 0) * np.eye(len(points))


def gls(matrix, design, values):
    """The coefficients, and their covariance."""
    solved = linalg.solve(matrix, design, assume_a="pos")
    spread = np.linalg.inv(design.T @ solved)
    return spread @ solved.T @ values, spread


def loglik(matrix, design, values, reml=False):
    beta, spread = gls(matrix, design, values)
    found = normal_density(matrix, values - design @ beta)
    if reml:
        logs = np.linalg.slogdet(spread)[1] + np.linalg.slogdet(design.T @ design)[1]
        found += (logs + design.shape[1] * np.log(2 * np.pi)) / 2
    return found


def normal_density(matrix, residuals):
    factor = linalg.cholesky(matrix, lower=True)
    white = linalg.solve_triangular(factor, residuals, lower=True)
    return stats.norm.logpdf(white).sum() - np.log(factor.diagonal()).sum()


def krige(matrix, design, values, cross, target_design, own):
    """From the bordered system. `cross` has a column for each target, and `own` is a target's variance."""
    system = np.block([[matrix, design], [design.T, np.zeros((design.shape[1],) * 2)]])
    right = np.vstack([cross, target_design.T])
    weights = np.linalg.solve(system, right)
    return weights[: len(values)].T @ values, own - np.sum(weights * right, axis=0)


def cross_covariance(a, b, theta):
    def ratio(s):
        return special.gamma(s + a.shape[1] / 2) / special.gamma(s)

    first, second = theta["smoothness"], theta["smoothness2"]
    height = np.sqrt(theta["variance"] * theta["variance2"] * ratio(first) * ratio(second))
    mean = (first + second) / 2
    return theta["correlation"] * height / ratio(mean) * matern(cdist(a, b), theta["range"], mean)


def stacked(points, design, first, second, theta):
    """The covariance, the trend's columns and the values of the two variables, where they are not missing."""
    one, two = ~np.isnan(first), ~np.isnan(second)
    own = {"range": theta["range"]} | {
        name: theta.get(name + "2", 0) for name in ("variance", "smoothness", "nugget")
    }
    cross = cross_covariance(points[one], points[two], theta)
    matrix = np.block([[covariance(points[one], theta), cross], [cross.T, covariance(points[two], own)]])
    return matrix, linalg.block_diag(design[one], design[two]), np.append(first[one], second[two])


def cokrige(points, design, first, second, theta, targets, target_design):
    cross = np.vstack(
        [
            field_covariance(points[~np.isnan(first)], targets, theta),
            cross_covariance(points[~np.isnan(second)], targets, theta),
        ]
    )
    padded = np.hstack([target_design, 0 * target_design])
    return krige(*stacked(points, design, first, second, theta), cross, padded, theta["variance"])


def box_cox_loglik(points, design, values, theta):
    normal = stats.boxcox(values, theta["power"])
    return loglik(covariance(points, theta), design, normal) + (theta["power"] - 1) * np.log(values).sum()


def tau(z, g, h):
    return (np.expm1(g * z) / g if g else z) * np.exp(h * z**2 / 2)


def tukey_field(values, trend, theta):
    """Y, by bisection; and the logarithm of its derivative in the value, by a complex step."""
    sigma, shape = np.sqrt(theta["variance"] + theta.get("nugget", 0)), (theta["g"], theta["h"])
    low, high = np.full((2, len(values)), [[-30.0], [30.0]])
    for _ in range(70):
        above = tau(z := (low + high) / 2, *shape) > (values - trend) / sigma
        low, high = np.where(above, low, z), np.where(above, z, high)
    return sigma * z, -np.log(tau(z + 1e-20j, *shape).imag / 1e-20)


def tukey_loglik(points, design, values, theta):
    """The highest over the trend's coefficients, and those."""
    matrix = covariance(points, theta)

    def at(beta):
        field, logarithms = tukey_field(values, design @ beta, theta)
        return normal_density(matrix, field) + logarithms.sum()

    if not design.shape[1]:
        return at(np.empty(0)), np.empty(0)

    def slope(beta):
        steps = 1e-3 * np.eye(len(beta))
        return [
            (8 * (at(beta + s) - at(beta - s)) - at(beta + 2 * s) + at(beta - 2 * s)) / 12e-3 for s in steps
        ]

    rough = optimize.minimize(lambda beta: -at(beta), np.linalg.lstsq(design, values)[0], method="BFGS").x
    beta = optimize.root(slope, rough, tol=1e-13).x
    return at(beta), beta


def hessian_errors(function, point, steps):
    """Standard errors from the central differences of a log-likelihood."""
    count, moves = len(point), np.diag(steps)
    hessian = np.empty((count, count))
    for i, j in zip(*np.triu_indices(count), strict=True):
        corners = [a * b * function(point + a * moves[i] + b * moves[j]) for a in (1, -1) for b in (1, -1)]
        hessian[i, j] = hessian[j, i] = sum(corners) / (4 * steps[i] * steps[j])
    return np.sqrt(np.linalg.inv(-hessian).diagonal())
