"""Newton's method within bounds, for a function of a few variables with no derivatives to hand."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import lsq_linear

from mixfield.arrays import Floats

Function = Callable[[Floats], float]
"""Minus infinity where it is not defined."""

FLAT = 0.01
"""A curvature below this leaves a coordinate uncertain by more than ten, a factor of e^10."""

# With less curvature a coordinate is uncertain by a factor of four, over which no likelihood is quadratic.
_WEAK = 0.5

STENCIL = 0.02
"""Differences over this many standard errors have little bias, and bear rounding errors of up to 1e-6."""

_LONGEST_STEP = 2.0
_MOST_STEPS = 60
# Rounding looks like curvature, and the more so the shorter the step: unchecked, steps would shrink to zero.
_SHARPEST = 1e16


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
        if len(vectors):
            vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(vectors))])
        return np.asarray(vectors / np.sqrt(np.abs(eigenvalues).clip(1.0, _SHARPEST)))

    def measure(self, offsets: Floats) -> Floats:
        """Offsets, a row each, in units of `axes`."""
        return in_units(self.axes(), offsets)

    def distance(self, u: Floats) -> float:
        """From the centre, in units of `axes`."""
        return float(np.linalg.norm(self.measure(u - self.centre)))

    def bends(self, box: Box) -> tuple[Floats, Floats]:
        """The curvatures, least first, along the directions that no bound closes; and those, a row each."""
        free = ~box.on_face(self.centre)
        eigenvalues, vectors = np.linalg.eigh(self.curvature[np.ix_(free, free)])
        return eigenvalues, vectors.T @ np.eye(len(free))[free]

    def is_weak(self, box: Box, ignoring: int | None = None) -> bool:
        """Whether the data leave some direction poorly determined, apart from an ignored coordinate's."""
        # A bound closes a direction only if the function falls from it as fast as a weak curvature would.
        loose = ~box.on_face(self.centre) | (np.abs(self.slope) < _WEAK / 2)
        if ignoring is not None:
            loose[ignoring] = False
        return bool(np.any(np.linalg.eigvalsh(self.curvature[np.ix_(loose, loose)]) < _WEAK))

    def best_within(self, box: Box) -> tuple[Floats, float]:
        """The maximum and its gain, once any upward curvature is turned downwards."""
        # A variable that presses on its bound must not lend its curvature to the others.
        pressed = np.where(self.slope < 0, self.centre <= box.lower, self.centre >= box.upper)
        step, free = np.zeros(len(pressed)), ~pressed & (box.lower - self.centre < box.upper - self.centre)
        if not free.any():
            return self.centre, 0.0
        eigenvalues, vectors = np.linalg.eigh(self.curvature[np.ix_(free, free)])
        root = np.sqrt(np.maximum(np.abs(eigenvalues), 1e-8))
        matrix, target = root[:, None] * vectors.T, vectors.T @ self.slope[free] / root
        limits = ((box.lower - self.centre)[free], (box.upper - self.centre)[free])
        step[free] = lsq_linear(matrix, target, limits, method="bvls", tol=1e-14).x
        moved = matrix @ step[free]
        return box.clip(self.centre + step), float(moved @ (target - moved / 2))


def in_units(axes: Floats, offsets: Floats) -> Floats:
    """Offsets, a row each, as multiples of the orthogonal columns of `axes`."""
    return np.asarray(offsets @ axes / np.square(axes).sum(axis=0))


def interpolate(
    function: Function, u: Floats, value: float, steps: Floats, box: Box, crossed: bool = True
) -> Quadratic | None:
    """The quadratic through `u` and a stencil of d (d + 3) / 2 points, sized by the columns of `steps`.

    If the function is not defined on the stencil, it tries smaller ones, and then gives None. Unless it
    is `crossed`, the stencil has 2 d points, and the quadratic has no cross terms between the steps.
    """
    for shrink in (1.0, 0.25, 0.06):
        try:
            stencil = _within(u, shrink * steps, box)
            inverse = np.linalg.inv(stencil)
        except np.linalg.LinAlgError:
            # The box leaves the stencil no room in some direction.
            return None
        if (found := _differences(function, u, value, stencil, box, crossed)) is not None:
            return Quadratic(u, value, inverse.T @ found[0], inverse.T @ found[1] @ inverse)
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


def _differences(
    function: Function, u: Floats, value: float, steps: Floats, box: Box, crossed: bool
) -> tuple[Floats, Floats] | None:
    """The slope and the curvature, in units of the steps."""
    count = len(u)
    pairs = list(itertools.combinations(range(count), 2)) * crossed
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
    return slope, curvature


@dataclass(frozen=True)
class Maximum:
    """Where a climb ended, the shape of the function there, and whether no more could be gained."""

    shape: Quadratic
    reached: bool

    def flat_direction(self, box: Box) -> Floats | None:
        """The direction in which the function falls least, if it hardly falls and no bound closes it."""
        curvatures, directions = self.shape.bends(box)
        if np.all(curvatures > FLAT):
            return None
        direction = directions[0]
        return np.asarray(direction * np.sign(direction[np.abs(direction).argmax()]))

    def is_strict(self, box: Box) -> bool:
        """Whether the function falls in every direction that no bound closes."""
        return self.flat_direction(box) is None


def climb(
    function: Function,
    u: Floats,
    box: Box,
    tolerance: float,
    axes: Floats | None = None,
    known: Sequence[Maximum] = (),
    stencil: float = STENCIL,
) -> Maximum:
    """Maximise a smooth function, from a point at which it is defined.

    A climb that comes close to one of the `known` maxima returns that very object. `stencil` is the length
    of the finite differences, in standard errors.
    """
    value = function(u)
    steps = stencil * (np.eye(len(u)) / 20 if axes is None else axes)
    shape = Quadratic(u, value, np.zeros(len(u)), np.eye(len(u)))
    if not len(u):
        return Maximum(shape, reached=True)
    width = stencil
    for _ in range(_MOST_STEPS):
        for maximum in known:
            if value <= maximum.shape.value + tolerance and maximum.shape.distance(u) < 0.5:
                return maximum
        if (found := interpolate(function, u, value, steps, box)) is None:
            break
        # A stencil that proves far too wide says too little to stop on, and a tiny one sees only rounding.
        lengths = np.linalg.norm(found.measure(steps.T), axis=1)
        tiny = (lengths < width / 4) & (np.linalg.norm(steps, axis=0) < 1e-4)
        resolved = lengths.max() < 1 and not tiny.any()
        shape = found
        target, gain = shape.best_within(box.near(u, _LONGEST_STEP))
        better = None if gain < tolerance else _along(function, u, value, target - u, gain, box)
        if better is not None:
            u, value = better
        elif resolved:
            # The differences have a bias of their own, which may be all that is left to gain.
            bends = shape.bends(box)[0]
            reached = gain < max(tolerance, STENCIL**3) and bool(np.all((bends > -1) & (bends < _SHARPEST)))
            if reached or width < stencil:
                return Maximum(shape, reached)
            # The function may be far from quadratic, as it is in a tiny nugget.
            width /= 10
        steps = width * shape.axes()
    return Maximum(Quadratic(u, value, shape.slope, shape.curvature), reached=False)


def rises_towards_nearest(function: Function, u: Floats, points: Sequence[Floats]) -> bool:
    """Whether `u` seems to share a hill with the nearest point that is no lower: no dip lies midway."""
    if not (higher := [point for point in points if function(point) >= function(u)]):
        return False
    nearest = min(higher, key=lambda point: float(np.linalg.norm(point - u)))
    return function((u + nearest) / 2) >= (function(u) + function(nearest)) / 2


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
