"""Exact log-likelihoods at any size, from the structure of special designs. Nothing here uses the engine.

Each design can `draw` a field, and gives the `loglik` of any values, with a constant mean that is estimated.
"""

import math
from collections.abc import Callable, Iterator, Mapping

import numpy as np
from scipy import fft, linalg

from mixfield.arrays import Floats

EARTH_RADIUS = 6371.0

Theta = Mapping[str, float]


def correlation(kernel: str, theta: Theta) -> Callable[[Floats], Floats]:
    """Matérn's smoothness must be 0.5, 1.5 or 2.5."""
    if kernel == "powered-exponential":
        return lambda r: np.exp(-(r ** theta["smoothness"]) / theta["range"])
    series = {0.5: [1.0], 1.5: [1.0, 1.0], 2.5: [1 / 3, 1.0, 1.0]}[theta.get("smoothness", 0.5)]
    return lambda r: np.polyval(series, r / theta["range"]) * np.exp(-r / theta["range"])


def _loglik(log_determinant: float, whitened: Floats, n: int, with_mean: bool = True) -> float:
    """`whitened` has the inner products, under the inverse covariance, of a column of ones and the values."""
    ones, values = whitened.T
    residuals = values - with_mean * ones * (ones @ values) / (ones @ ones)
    return -float(n * math.log(2 * math.pi) + log_determinant + residuals @ residuals) / 2


class Rings:
    """Rings about one axis, each with the same even number of points, in a plane or as parallels of a globe.

    The covariance is block circulant, so a Fourier transform around the rings leaves a small matrix for
    each frequency.
    """

    def __init__(
        self, levels: Floats, points: int, kernel: str, theta: Theta, distance: str = "euclidean"
    ) -> None:
        """`levels` are radii in a plane, and otherwise latitudes."""
        angles, self._shape = 2 * np.pi * np.arange(points) / points, (len(levels), points)
        sides: tuple[Floats, Floats]
        if distance == "euclidean":
            radii, heights = levels, np.zeros(len(levels))
            sides = np.outer(levels, np.cos(angles)), np.outer(levels, np.sin(angles))
        else:
            radii, heights = (EARTH_RADIUS * each(np.radians(levels)) for each in (np.cos, np.sin))
            sides = np.tile(360 * np.arange(points) / points, len(levels)), np.repeat(levels, points)
        self.locations = np.column_stack([side.ravel() for side in sides])
        turns, at = 4 * np.sin(angles[: points // 2 + 1] / 2) ** 2, correlation(kernel, theta)
        self._blocks = np.zeros((len(turns), len(levels), len(levels)))
        for a in range(len(levels)):
            apart = (radii[a] - radii[: a + 1]) ** 2 + (heights[a] - heights[: a + 1]) ** 2
            r = np.sqrt(apart + np.outer(turns, radii[a] * radii[: a + 1]))
            if distance == "great-circle":
                r = 2 * EARTH_RADIUS * np.arcsin(np.minimum(r / 2 / EARTH_RADIUS, 1))
            self._blocks[:, a, : a + 1] = theta["variance"] * fft.dct(at(r), 1, axis=0)
            self._blocks[:, a, a] += theta.get("nugget", 0.0)
        for block in self._blocks:
            block[:] = linalg.cholesky(block, lower=True, check_finite=False)

    def _spectra(self, values: Floats) -> Iterator[tuple[Floats, Floats]]:
        yield from zip(self._blocks, fft.rfft(values.reshape(self._shape), norm="ortho").T, strict=True)

    def draw(self, rng: np.random.Generator) -> Floats:
        spectra = [factor @ white for factor, white in self._spectra(rng.standard_normal(self._shape))]
        return np.asarray(fft.irfft(np.transpose(spectra), norm="ortho").ravel())

    def loglik(self, values: Floats, with_mean: bool = True) -> float:
        # Every frequency but the first and the last also stands for its negative.
        counts = np.array([1, *[2] * (len(self._blocks) - 2), 1])
        columns = [
            np.sqrt(counts)[:, None]
            * [linalg.solve_triangular(*pair, lower=True) for pair in self._spectra(column)]
            for column in (np.ones(len(values)), values)
        ]
        whitened = np.column_stack([np.ascontiguousarray(column).view(float).ravel() for column in columns])
        logs = np.log(self._blocks.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return _loglik(2 * float(counts @ logs), whitened, len(values), with_mean)


class Line:
    """The exponential kernel with no nugget, at rising places on a line, is a Markov chain."""

    def __init__(self, places: Floats, theta: Theta) -> None:
        steps = np.diff(places, prepend=-np.inf) / theta["range"]
        self.locations, self._kept = places[:, None], np.exp(-steps)
        self._deviations = np.sqrt(-theta["variance"] * np.expm1(-2 * steps))

    def draw(self, rng: np.random.Generator) -> Floats:
        bands = np.array([np.ones(len(self._kept)), -np.roll(self._kept, -1)])
        return np.asarray(linalg.solve_banded((1, 0), bands, rng.normal(0, self._deviations)))

    def loglik(self, values: Floats) -> float:
        columns = np.column_stack([np.ones(len(values)), values])
        whitened = (columns - self._kept[:, None] * np.roll(columns, 1, axis=0)) / self._deviations[:, None]
        return _loglik(2 * float(np.log(self._deviations).sum()), whitened, len(values))


class Grid:
    """The powered exponential of smoothness 2, on the crossings of two axes, is a Kronecker product."""

    def __init__(self, xs: Floats, ys: Floats, theta: Theta) -> None:
        self.locations = np.column_stack([each.ravel() for each in np.meshgrid(xs, ys, indexing="ij")])
        (of_x, self._along_x), (of_y, self._along_y) = (
            np.linalg.eigh(np.exp(-(np.subtract.outer(axis, axis) ** 2) / theta["range"]))
            for axis in (xs, ys)
        )
        self._deviations = np.sqrt(theta["variance"] * np.outer(of_x, of_y) + theta["nugget"])

    def draw(self, rng: np.random.Generator) -> Floats:
        return np.asarray((self._along_x @ rng.normal(0, self._deviations) @ self._along_y.T).ravel())

    def loglik(self, values: Floats) -> float:
        columns = np.array([np.ones(len(values)), values]).reshape(2, *self._deviations.shape)
        whitened = (self._along_x.T @ columns @ self._along_y / self._deviations).reshape(2, -1).T
        return _loglik(2 * float(np.log(self._deviations).sum()), whitened, len(values))
