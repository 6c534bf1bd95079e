"""The `fused` method: replicates on shared locations share every factorization.

One factor gives every replicate's likelihood. A Chebyshev grid of factors around the pooled maximum
therefore gives each replicate an interpolant, which is maximised and then checked against exact values.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from mixfield.arrays import Floats, Indices
from mixfield.inference.evaluation import Evaluation
from mixfield.inference.search.approximation import ALWAYS_SEARCHED, Approximation
from mixfield.inference.search.newton import Box, Quadratic, climb
from mixfield.inference.search.objective import Objective, Outcome
from mixfield.inference.search.profiles import along_ridge, find_rivals
from mixfield.inference.search.space import Space

_NODES_ON_AXIS = {1: 14, 2: 12, 3: 8}
_STANDARD_ERRORS = 4.0
_INNER, _OFF_THE_BOUNDS = 0.97, 0.99
_CHECKS = 12
_COST_OF_OWN_FIT = 8


@dataclass(frozen=True)
class _Region:
    """The image of the cube [-1, 1]^d under t -> centre + axes t."""

    centre: Floats
    axes: Floats

    @classmethod
    def around(cls, shape: Quadratic, box: Box) -> "_Region":
        """Along the pooled likelihood's axes, and cut back to lie within the bounds."""
        # In a triangular root the last coordinate, the one most often at a bound, has an axis to itself.
        root = np.linalg.qr(shape.axes()[::-1].T).R.T[::-1, ::-1]
        axes = _STANDARD_ERRORS * root * np.sign(root.diagonal())
        centre = shape.centre.copy()
        for i in reversed(range(len(centre))):
            room = box.upper[i] - box.lower[i]
            axes[i, i + 1 :] *= min(1.0, room / 4 / max(np.abs(axes[i, i + 1 :]).sum(), 1e-300))
            shear = np.abs(axes[i, i + 1 :]).sum()
            middle = np.clip(centre[i], box.lower[i] + shear, box.upper[i] - shear)
            low = max(middle - axes[i, i], box.lower[i] + shear)
            high = min(middle + axes[i, i], box.upper[i] - shear)
            centre[:i] += axes[:i, i] * ((low + high) / 2 - centre[i]) / axes[i, i]
            axes[:i, i] *= (high - low) / 2 / axes[i, i]
            centre[i], axes[i, i] = (low + high) / 2, (high - low) / 2
        return cls(centre, axes)

    def at(self, t: Floats) -> Floats:
        return np.asarray(self.centre + self.axes @ t)

    def holds(self, u: Floats) -> bool:
        return bool(np.abs(np.linalg.solve(self.axes, u - self.centre)).max() <= 1)

    def image(self, shape: Quadratic) -> Quadratic:
        """A quadratic in t, as a function of the search's coordinates."""
        inverse = np.linalg.inv(self.axes)
        curvature = inverse.T @ shape.curvature @ inverse
        return Quadratic(self.at(shape.centre), shape.value, inverse.T @ shape.slope, curvature)


def _grids(dimensions: int) -> list[tuple[Floats, Indices]]:
    """Points of the cube, a row each, and as many rows of degrees. Each grid holds the one before."""
    count = _NODES_ON_AXIS[dimensions]
    if dimensions != 2:
        degrees = np.array(list(np.ndindex((count,) * dimensions)))
        return [(chebyshev.chebpts1(count)[degrees], degrees)]
    degrees = np.array(list(np.ndindex(count, count + 1)))
    sides = [chebyshev.chebpts2(count + axis)[degrees[:, axis]] for axis in (0, 1)]
    points, total = _OFF_THE_BOUNDS * np.column_stack(sides), degrees.sum(axis=1)
    # Padua points: every other node determines the polynomials of about half of the degrees.
    return [(points[total % 2 == 0], degrees[total < count]), (points, degrees)]


class _Interpolant:
    """The log-determinant, and each replicate's log sum of squares and trend coefficients."""

    def __init__(self, evaluations: list[Evaluation], nodes: Floats, degrees: Indices) -> None:
        self._freedom = evaluations[0].freedom
        samples = [
            np.column_stack([np.full(len(e.squares), e.log_determinant), np.log(e.squares), e.coefficients])
            for e in evaluations
        ]
        self._degrees = degrees
        to_series = np.linalg.inv([self._polynomials(t) for t in nodes])
        self._series = np.stack(samples, axis=-1) @ to_series.T
        spreads = [e.spread for e in evaluations if e.spread is not None]
        self._spreads = np.stack(spreads, axis=-1) @ to_series.T if len(spreads) == len(nodes) else None

    def _polynomials(self, t: Floats) -> Floats:
        return np.asarray(np.cos(self._degrees * np.arccos(t)).prod(axis=1))

    def __call__(self, replicate: int, t: Floats) -> Evaluation:
        values = self._series[replicate] @ (polynomials := self._polynomials(t))
        spread = None if self._spreads is None else self._spreads @ polynomials
        return Evaluation(float(values[0]), np.exp(values[1:2]), values[None, 2:], self._freedom, spread)


def search_fused(objective: Objective, approximation: Approximation, tolerance: float) -> list[Outcome | str]:
    """For each replicate, its outcome, or else the reason why it needs a fit of its own."""
    space, count = approximation.space, len(objective.problem.values)
    dimensions = len(space.names)
    if dimensions not in _NODES_ON_AXIS:
        return [f"fusion searches 1 to 3 parameters besides a free variance, not {dimensions}"] * count
    if objective.problem.model.family.has_many_peaks and "range" in space.names:
        return ["this kernel's likelihood has too many peaks to interpolate"] * count
    grids = _grids(dimensions)
    if (least := len(grids[0][0])) > _COST_OF_OWN_FIT * dimensions * count:
        return [f"{count} replicates are too few to be worth a grid of {least} factorizations"] * count
    if not (pooled := approximation.maxima()):
        return ["the pooled likelihood is defined at no start"] * count
    region = _Region.around(pooled[0].shape, space.box)
    # A miss oscillates about once a node, so it tilts the surface by miss * nodes / (the region's half-width)
    # a standard error, and a tilt g costs g^2 / 2 of the maximum. The checks are a sample, hence the 2.
    places_maximum = math.sqrt(tolerance) * _STANDARD_ERRORS / _NODES_ON_AXIS[dimensions] / 2
    checks: list[Floats] = []
    for grid, degrees in grids:
        if (found := _interpolate(objective, space, region, grid, degrees)) is None:
            return ["the factorization broke down on the shared grid"] * count
        surfaces, starts = found
        maxima = [surfaces.maximum(replicate, start, tolerance) for replicate, start in enumerate(starts)]
        checks = checks or _spread(maxima)
        errors = surfaces.errors(objective, checks, count)
        to_mend = np.sum(errors > tolerance / 2) + _COST_OF_OWN_FIT * np.sum(errors > places_maximum)
        if checks and to_mend < len(grid):
            break
    outcomes: list[Outcome | str] = []
    for replicate, (top, error) in enumerate(zip(maxima, errors, strict=True)):
        if top is None:
            outcomes.append("its maximum is not well inside the shared grid")
        elif not error <= places_maximum:
            outcomes.append(f"its interpolant missed an exact value by {error:.2g}")
        elif _has_rival(approximation, replicate, region, region.image(top)):
            outcomes.append("its likelihood is also high outside the shared grid")
        else:
            point = space.point(region.at(top.centre))
            if error <= tolerance / 2:
                outcomes.append(Outcome("converged", "", point, surfaces.interpolant(replicate, top.centre)))
            elif (exact := objective.evaluate(point)) is not None:
                outcomes.append(Outcome("converged", "", point, exact.replicate(replicate)))
            else:
                outcomes.append("the factorization broke down at its interpolant's maximum")
    return outcomes


def _has_rival(pooled: Approximation, replicate: int, region: _Region, top: Quadratic) -> bool:
    """Whether a replicate's own Vecchia likelihood is nearly as high somewhere that the grid does not reach.

    Looking costs a good part of a fit, and is done only for the kinds of maximum that tend to have rivals.
    """
    own, space = pooled.replicate(replicate), pooled.space
    weak = own.is_weak(top)
    # A nugget can take the place of a short range or of roughness, which gives a second peak.
    if not (
        weak or own.is_faint(top.value) or ("nugget" in space.names and own.problem.n <= ALWAYS_SEARCHED)
    ):
        return False
    if not own.maxima():
        return True
    rivals = find_rivals(own)
    places = [*(maximum.shape.centre for maximum in (*own.maxima(), *rivals.maxima)), *rivals.high_points]
    if weak:
        places += along_ridge(own, own.space.coordinates(space.point(top.centre)))
    return not all(region.holds(space.coordinates(own.space.point(u))) for u in places)


@dataclass(frozen=True)
class _Surfaces:
    """Each replicate's interpolated log-likelihood over the region."""

    space: Space
    region: _Region
    interpolant: _Interpolant

    def loglik(self, replicate: int, t: Floats) -> float:
        variance = None if self.space.profiled else self.space.point(self.region.at(t)).variance
        return float(self.interpolant(replicate, t).logliks(variance)[0])

    def maximum(self, replicate: int, start: Floats, tolerance: float) -> Quadratic | None:
        cube = Box(-np.ones(len(start)), np.ones(len(start)))
        axes = np.eye(len(start)) / _STANDARD_ERRORS
        maximum = climb(lambda t: self.loglik(replicate, t), start, cube, tolerance / 1000, axes)
        inside = np.abs(maximum.shape.centre).max() < _INNER
        return maximum.shape if inside and maximum.reached and maximum.is_strict(cube) else None

    def errors(self, objective: Objective, checks: list[Floats], count: int) -> Floats:
        """Each interpolant's worst miss of the exact values at `checks`."""
        errors = np.zeros(count)
        for t in checks:
            point = self.space.point(self.region.at(t))
            if (exact := objective.evaluate(point)) is None:
                return np.full(count, math.inf)
            interpolated = [self.loglik(replicate, t) for replicate in range(count)]
            errors = np.maximum(errors, np.abs(exact.logliks(point.variance) - interpolated))
        return errors


def _interpolate(
    objective: Objective, space: Space, region: _Region, grid: Floats, degrees: Indices
) -> tuple[_Surfaces, Floats] | None:
    """The surfaces and each replicate's highest node, or None after a breakdown."""
    evaluations, logliks = [], []
    # The smoothest corner is the likeliest to break down or to raise the precision, so it goes first.
    for t in (nodes := grid[::-1]):
        if (evaluation := objective.evaluate(point := space.point(region.at(t)))) is None:
            return None
        evaluations.append(evaluation)
        logliks.append(evaluation.logliks(point.variance))
    return _Surfaces(space, region, _Interpolant(evaluations, nodes, degrees)), nodes[
        np.argmax(logliks, axis=0)
    ]


def _spread(maxima: list[Quadratic | None]) -> list[Floats]:
    """The most central of the maxima, and then each time the one furthest from those taken."""
    if not len(tops := np.array([top.centre for top in maxima if top is not None])):
        return []
    taken = [tops[np.linalg.norm(tops - tops.mean(axis=0), axis=1).argmin()]]
    while len(taken) < min(_CHECKS, len(tops)):
        taken.append(tops[np.linalg.norm(tops[:, None] - taken, axis=2).min(axis=1).argmax()])
    return taken
