"""Proxy points: where in a box the kernel is sampled, and how many samples a box needs.

Far from a box, the kernel is nearly a polynomial across it. The Padua points interpolate one of a given total
degree stably, with half the samples of a square Chebyshev grid.
"""

from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from mixfield.arrays import Floats, Indices
from mixfield.model.correlation import Correlation
from mixfield.model.distance import EARTH_RADIUS
from mixfield.solver.iterative.boxes import Boxes

LEAST_DEGREE, MOST_DEGREE = 4, 26
CLEARANCE = 2.1
"""A box's proxies serve for points that are this many of its radii from its centre."""

_SAMPLES = 40
_SIZES_IN_OCTAVE = 4
# Whence a line across a box is seen, as complex numbers in radii from its centre. A kernel that oscillates
# can be harder to interpolate far off than nearby.
_OBSERVERS = np.outer(CLEARANCE * 2.0 ** np.arange(5), np.exp(1j * np.radians([0, 30, 60, 90]))).ravel()
# Chebyshev coefficients below this are the rounding of the samples.
_ROUNDING = 2e-16


def count_for(degree: Indices) -> Indices:
    return (degree + 1) * (degree + 2) // 2


@cache
def padua(degree: int) -> Floats:
    i, j = np.nonzero(np.add.outer(np.arange(degree + 1), np.arange(degree + 2)) % 2 == 0)
    return np.column_stack([np.cos(i * np.pi / degree), np.cos(j * np.pi / (degree + 1))])


@cache
def cardinals(degree: int) -> Floats:
    """Takes values at the Padua points to the coefficients of T_i(u) T_j(v), by i and then j."""
    u, v = (chebyshev.chebvander(each, degree) for each in padua(degree).T)
    i, j = np.nonzero(np.add.outer(np.arange(degree + 1), np.arange(degree + 1)) <= degree)
    return np.linalg.inv(u[:, i] * v[:, j]).ravel()


def place(boxes: Boxes, nodes: Indices, degree: int) -> Floats:
    """The nodes' proxies, as an array (dimensions, nodes, proxies)."""
    centres, axes = boxes.centres[nodes, None], boxes.axes[nodes]
    proxies = centres + (padua(degree) * boxes.halves[nodes, None, :2]) @ axes[:, :2]
    if axes.shape[1] == 3:
        heights = proxies @ axes[:, 2, :, None]
        lifted = np.sqrt(EARTH_RADIUS**2 - np.sum(proxies**2, axis=2, keepdims=True) + heights**2)
        proxies += (lifted - heights) * axes[:, None, 2]
    return np.asarray(proxies.transpose(2, 0, 1))


def _errors(values: Floats) -> Floats:
    """Of interpolating a function from its values at the Chebyshev points, for each degree in turn."""
    polynomials = chebyshev.chebvander(chebyshev.chebpts1(_SAMPLES), _SAMPLES - 1)
    series = np.abs((values - values.mean(axis=-1, keepdims=True)) @ polynomials) * 2 / _SAMPLES
    series = np.maximum(series - _ROUNDING, 0.0)
    return np.asarray(series[..., 1:-1] + series[..., 2:])


def bend_of(correlation: Correlation) -> float:
    """The range if the kernel is not smooth there, and otherwise 0. Its table allows no bend elsewhere."""
    at = correlation.theta["range"]
    if correlation.kernel.vanishes_smoothly:
        return 0.0
    return at if _errors(correlation.along(at * (1 + chebyshev.chebpts1(_SAMPLES) / 20)))[16] > 1e-13 else 0.0


def degrees_for(correlation: Correlation, radii: Floats, error: float) -> Indices:
    """The least degree at which boxes of these radii interpolate to this error, or one above the most."""
    steps, of_box = np.unique(np.ceil(_SIZES_IN_OCTAVE * np.log2(radii)), return_inverse=True)
    sizes = 2 ** (steps[:, None, None] / _SIZES_IN_OCTAVE)
    across = sizes * chebyshev.chebpts1(_SAMPLES)
    if correlation.distance != "euclidean":
        across = EARTH_RADIUS * np.arcsin(across / EARTH_RADIUS)
    distances = np.abs(sizes * _OBSERVERS[:, None] - across)
    errors, bend = _errors(correlation.along(distances)), bend_of(correlation)
    errors[
        (distances.min(axis=2) - sizes[:, 0] / 10 < bend) & (bend < distances.max(axis=2) + sizes[:, 0] / 10)
    ] = 0.0
    enough = errors.max(axis=1)[:, LEAST_DEGREE : MOST_DEGREE + 1] <= error
    return np.asarray(
        np.where(enough.any(axis=1), LEAST_DEGREE + enough.argmax(axis=1), MOST_DEGREE + 1)[of_box]
    )
