"""Newton's method within bounds, for a function of a few variables with no derivatives to hand."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import lsq_linear

from mixfield.arrays import Floats

Function = Callable[[Floats], float]
"""Minus infinity where it is not defined."""

FLAT = 0.01
"""A curvature below this leaves a coordinate uncertain by more than ten, a factor of e^10."""

_STENCIL = 0.02
_LONGEST_STEP = 2.0
_MOST_STEPS = 60


@dataclass(frozen=True)
class Box:
    lower: Floats
    upper: Floats

    def clip(self, u: Floats) -> Floats:
        """Into the box, and onto a face that only rounding keeps it from."""
        u = np.where(u < self.lower + 1e-11, self.lower, u)
        return np.where(u > self.upper - 1e-11, self.upper, u)

    def near(self, u: Floats, reach: Floats | float) -> "Box":
        return Box(np.maximum(self.lower, u - reach), np.minimum(self.upper, u + reach))

    def on_face(self, u: Floats) -> NDArray[np.bool]:
        return np.asarray((u <= self.lower) | (u >= self.upper))


@dataclass(frozen=True)
class Quadratic:
    """value + slope^T d - d^T curvature d / 2, where d = u - centre."""

    centre: Floats
    value: float
    slope: Floats
    curvature: Floats

    def __call__(self, u: Floats) -> float:
        d = u - self.centre
        return float(self.value + self.slope @ d - d @ self.curvature @ d / 2)

    def axes(self) -> Floats:
        """Columns that are each one standard error long, or one unit if that is shorter."""
        eigenvalues, vectors = np.linalg.eigh(self.curvature)
        # The sign of an eigenvector is arbitrary, and must not follow the rounding.
        vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(vectors))])
        return np.asarray(vectors / np.sqrt(np.maximum(np.abs(eigenvalues), 1.0)))

    def best_within(self, box: Box) -> tuple[Floats, float]:
        """The maximum and its gain, once any upward curvature is turned downwards."""
        # A variable that presses on its bound must not lend its curvature to the others.
        pressed = np.where(self.slope < 0, self.centre <= box.lower, self.centre >= box.upper)
        step, free = np.zeros(len(pressed)), ~pressed
        if not free.any():
            return self.centre, 0.0
        eigenvalues, vectors = np.linalg.eigh(self.curvature[np.ix_(free, free)])
        root = np.sqrt(np.maximum(np.abs(eigenvalues), 1e-8))
        matrix, target = root[:, None] * vectors.T, vectors.T @ self.slope[free] / root
        limits = ((box.lower - self.centre)[free], (box.upper - self.centre)[free])
        step[free] = lsq_linear(matrix, target, limits, method="bvls", tol=1e-14).x
        moved = matrix @ step[free]
        return box.clip(self.centre + step), float(moved @ (target - moved / 2))


def interpolate(function: Function, u: Floats, value: float, steps: Floats, box: Box) -> Quadratic | None:
    """The quadratic through `u` and a stencil of d (d + 3) / 2 points, sized by the columns of `steps`.

    If the function is not defined on the stencil, it tries smaller ones, and then gives None.
    """
    for shrink in (1.0, 0.25, 0.06):
        if (found := _differences(function, u, value, _within(u, shrink * steps, box), box)) is not None:
            return found
    return None


def _within(u: Floats, steps: Floats, box: Box) -> Floats:
    """Steps of the same metric, in which each variable that is near a bound moves alone, and inwards."""
    below, above = u - box.lower, box.upper - u
    near = np.minimum(below, above) < 2 * np.linalg.norm(steps, axis=1)
    if not near.any():
        return steps
    root = np.linalg.inv(steps)
    # Orthonormal in the metric for the free variables; the others' steps take the free ones along.
    basis, triangle = np.linalg.qr(root[:, ~near])
    inverse = np.linalg.inv(triangle)
    result = np.zeros_like(steps)
    result[np.ix_(~near, ~near)] = inverse
    for j in np.flatnonzero(near):
        result[j, j], result[~near, j] = 1.0, -inverse @ basis.T @ root[:, j]
        length = min(1 / np.linalg.norm(root @ result[:, j]), max(below[j], above[j]) / 2)
        result[:, j] *= length if above[j] >= below[j] else -length
    return result


def _differences(function: Function, u: Floats, value: float, steps: Floats, box: Box) -> Quadratic | None:
    count = len(u)
    pairs = list(itertools.combinations(range(count), 2))
    # The second point on an axis is a step back, or two forwards where a bound is in the way.
    back = u - steps.T
    second = np.where(((box.lower <= back) & (back <= box.upper)).all(axis=1), -1.0, 2.0)
    rises = []
    for offset in (*steps.T, *(second * steps).T, *(steps[:, i] + steps[:, j] for i, j in pairs)):
        rises.append(function(box.clip(u + offset)) - value)
        if not math.isfinite(rises[-1]):
            return None
    first, other, across = np.split(np.array(rises), [count, 2 * count])
    curvature = np.diag(second * first - other)
    slope = first + curvature.diagonal() / 2
    for (i, j), both in zip(pairs, across, strict=True):
        curvature[i, j] = curvature[j, i] = first[i] + first[j] - both
    inverse = np.linalg.inv(steps)
    return Quadratic(u, value, inverse.T @ slope, inverse.T @ curvature @ inverse)


@dataclass(frozen=True)
class Summit:
    """Where a climb ended, the shape of the function there, and whether no more could be gained."""

    shape: Quadratic
    reached: bool

    def is_strict(self, box: Box) -> bool:
        """Whether the function falls in every direction that no bound closes."""
        free = ~box.on_face(self.shape.centre)
        return bool(np.all(np.linalg.eigvalsh(self.shape.curvature[np.ix_(free, free)]) > FLAT))


def climb(function: Function, u: Floats, box: Box, tolerance: float, axes: Floats | None = None) -> Summit:
    """Maximise a cheap, smooth function, from a point at which it is defined."""
    value = function(u)
    steps = _STENCIL * (np.eye(len(u)) / 20 if axes is None else axes)
    shape = Quadratic(u, value, np.zeros(len(u)), np.eye(len(u)))
    for _ in range(_MOST_STEPS):
        if (found := interpolate(function, u, value, steps, box)) is None:
            break
        shape, steps = found, _STENCIL * found.axes()
        target, gain = shape.best_within(box.near(u, _LONGEST_STEP))
        if gain < tolerance:
            return Summit(shape, reached=True)
        better = _along(function, u, value, target - u, gain, box)
        if better is None:
            # The differences have a bias of their own, which may be all that is left to gain.
            return Summit(shape, reached=gain < max(tolerance, _STENCIL**3))
        u, value = better
    return Summit(Quadratic(u, value, shape.slope, shape.curvature), reached=False)


def _along(
    function: Function, u: Floats, value: float, step: Floats, gain: float, box: Box
) -> tuple[Floats, float] | None:
    """A higher point in the direction of `step`: nearer if need be, and further while that pays."""
    for length in 0.4 ** np.arange(12):
        there = box.clip(u + length * step)
        if (higher := function(there)) > value:
            break
    else:
        return None
    while length >= 1 and higher - value > 1.1 * gain and np.abs(length * step).max() < _LONGEST_STEP:
        length *= 2
        if (further := function(beyond := box.clip(u + length * step))) <= higher:
            break
        there, higher = beyond, further
    return there, higher
