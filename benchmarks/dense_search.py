"""The highest likelihood that SciPy finds from many starts, with dense matrices and none of the engine.

The variance and the trend are profiled out. The bounds are those that the method of fitting documents.
"""

import itertools
import math

import numpy as np
from scipy import ndimage, optimize, sparse, special
from scipy.linalg import lapack
from scipy.spatial.distance import pdist, squareform

import mixfield as mf
from mixfield.arrays import Floats

_NODES, _ORDER = 240, 6
_CLIMBS = 6
_LEAST_RATIO = 1e-4
_UNDEFINED = -1e9


class DenseLikelihood:
    """A function of log(range / spacing^power), log smoothness and log(1 + nugget ratio / _LEAST_RATIO).

    The nugget ratio is the nugget over the field's semivariance at the spacing, which is the median
    distance from a site to its nearest neighbour. In the paper's box the range has no unit.
    """

    def __init__(self, locations: Floats, values: Floats, model: mf.Model, paper: bool) -> None:
        self.model, self.paper, self.n = model, paper, len(values)
        self.distances = pdist(locations)
        nearest = np.sort(squareform(self.distances), axis=1)[:, 1]
        self.spacing, self.closest = float(np.median(nearest)), float(nearest.min())
        self.diameter = float(np.linalg.norm(np.ptp(locations, axis=0)))
        terms = {"none": 0, "linear": 3}.get(model.trend or "", 1)
        basis = np.linalg.qr(np.column_stack([np.ones(self.n), locations - locations.mean(axis=0)]))[0]
        basis = basis[:, :terms]
        self.columns = np.column_stack([basis, values - basis @ (basis.T @ values)])
        self.upper = np.flatnonzero(np.triu(np.ones((self.n, self.n)), 1))
        self.nodes, self.weights = _interpolation(self.distances)

    def power(self, smoothness: float) -> float:
        return smoothness if self.model.family.name == "powered-exponential" else 1.0

    def unit(self, smoothness: float) -> float:
        return 1.0 if self.paper else float(self.spacing ** self.power(smoothness))

    def bounds(self) -> Floats:
        most = 20.0 if self.model.family.name == "matern" else 2.0
        power, closest = self.power(most), max(self.closest / self.spacing, 1e-6)
        ranges = (0.01 * closest**power, 1e4 * (self.diameter / self.spacing) ** power)
        limits = [(0.01, 5.0), (0.01, 2.0)] if self.paper else [ranges, (0.05, most)]
        if self.model.family.name == "exponential":
            limits[1] = (0.5, 0.5)
        return np.log([*limits, (1.0, 1 + self.model.nugget * (1e9 if self.paper else 1e5) / _LEAST_RATIO)])

    def correlation(self, distances: Floats, range_: float, smoothness: float) -> Floats:
        if self.model.family.name != "matern":
            return np.asarray(np.exp(-np.minimum(distances ** self.power(smoothness) / range_, 60)))
        x = np.minimum(distances / range_, 120)
        with np.errstate(all="ignore"):
            values = 2 * (x / 2) ** smoothness * special.kv(smoothness, x) / special.gamma(smoothness)
        return np.where(np.isfinite(values), values, 1.0)

    def __call__(self, u: Floats, interpolated: bool = True) -> float:
        """Interpolating the correlations saves most of the time, and serves until the final value."""
        smoothness = math.exp(u[1])
        shape = (math.exp(u[0]) * self.unit(smoothness), smoothness)
        semivariance = 1 + 1e-9 - self.correlation(np.array([self.spacing]), *shape)[0]
        noise = math.expm1(u[2]) * _LEAST_RATIO * semivariance
        matrix = np.zeros(self.n**2)
        matrix[self.upper] = (
            self.weights @ self.correlation(self.nodes, *shape)
            if interpolated
            else self.correlation(self.distances, *shape)
        )
        matrix[:: self.n + 1] = 1 + noise
        factor, failed = lapack.dpotrf(
            matrix.reshape(self.n, -1).T, lower=True, clean=False, overwrite_a=True
        )
        if failed:
            return _UNDEFINED
        white = lapack.dtrtrs(factor, self.columns, lower=True)[0]
        *trend, residual = np.abs(lapack.dgeqrf(white)[0].diagonal())
        freedom = self.n - self.model.reml * len(trend)
        variance = residual**2 / freedom
        if self.paper:
            if (most := 5 / max(noise, 1.0)) < 0.01:
                return _UNDEFINED
            variance = min(max(variance, 0.01), most)
        determinant = 2 * (np.log(factor.diagonal()).sum() + self.model.reml * np.log(trend).sum())
        return float(-(freedom * math.log(2 * math.pi * variance) + determinant + residual**2 / variance) / 2)

    def grid(self) -> Floats:
        """Starts, indexed by smoothness, length and nugget ratio."""
        smoothnesses = {
            "powered-exponential": (0.15, 0.5, 1.0, 1.6, 2.0),
            "matern": (0.1, 0.35, 1.0, 3.0, 20.0),
            "exponential": (0.5,),
        }[self.model.family.name]
        lengths = self.diameter * np.array([3, 10, 300])
        lengths = np.concatenate([np.geomspace(self.closest / 2, self.diameter, 14), lengths])
        ratios = (0.0, 0.03, 0.3, 2.0, 15.0, 200.0, 5000.0) if self.model.nugget else (0.0,)
        starts = []
        for smoothness, length, ratio in itertools.product(smoothnesses, lengths, ratios):
            range_ = length / math.sqrt(4 * smoothness) if self.model.family.name == "matern" else length
            range_ = range_ ** self.power(smoothness) / self.unit(smoothness)
            starts.append(np.log([range_, smoothness, 1 + ratio / _LEAST_RATIO]))
        return np.clip(starts, *self.bounds().T).reshape(len(smoothnesses), len(lengths), len(ratios), 3)


def _interpolation(distances: Floats) -> tuple[Floats, sparse.csr_array]:
    """Nodes, and the weights of Lagrange's polynomials in the log distance."""
    logs = np.log(distances)
    nodes, step = np.linspace(logs.min(), logs.max(), _NODES, retstep=True)
    places = (logs - nodes[0]) / step
    first = np.clip(places.astype(int) - _ORDER // 2 + 1, 0, _NODES - _ORDER)
    weights = np.ones((_ORDER, len(logs)))
    for i, j in itertools.permutations(range(_ORDER), 2):
        weights[i] *= (places - first - j) / (i - j)
    columns = (first[:, None] + np.arange(_ORDER)).ravel()
    return np.exp(nodes), sparse.csr_array((weights.T.ravel(), columns, _ORDER * np.arange(len(logs) + 1)))


def dense_maximum(locations: Floats, values: Floats, model: mf.Model, paper: bool) -> tuple[float, Floats]:
    """The log-likelihood, and its coordinates in `DenseLikelihood`."""
    loglik = DenseLikelihood(locations, values, model, paper)
    grid, bounds = loglik.grid(), loglik.bounds()
    free = bounds[:, 0] < bounds[:, 1]
    limits = optimize.Bounds(*bounds[free].T)
    heights = np.apply_along_axis(loglik, -1, grid)
    # Each smoothness has its own peaks. Ties are a plateau, which needs one climb.
    peaks = heights >= ndimage.maximum_filter(heights, (1, 3, 3), mode="nearest")
    starts = grid[peaks][np.unique(-heights[peaks].round(3), return_index=True)[1]][:_CLIMBS]

    def whole(x: Floats) -> Floats:
        u = bounds[:, 0].copy()
        u[free] = x
        return u

    def loss(x: Floats) -> float:
        return -loglik(whole(x))

    ends = [
        optimize.minimize(
            loss, start[free], method="L-BFGS-B", bounds=limits, options={"eps": 1e-5, "maxfun": 120}
        )
        for start in starts
    ]
    x = min(ends, key=lambda end: end.fun).x
    inwards = np.where(x > bounds[free].mean(axis=1), -0.3, 0.3)
    x = optimize.minimize(
        loss,
        x,
        method="Nelder-Mead",
        bounds=limits,
        options={
            "initial_simplex": np.vstack([x, x + np.diag(inwards)]),
            "xatol": 0.02,
            "fatol": 2e-5,
            "maxfev": 300,
        },
    ).x
    # Beside a singular matrix a search collects the rounding errors, so the least of a few values counts.
    best = whole(x)
    return min(loglik(best - [nudge, 0, 0], interpolated=False) for nudge in (0, 1e-6, 2e-6)), best
