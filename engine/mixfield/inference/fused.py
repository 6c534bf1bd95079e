"""The `fused` method: replicates on shared locations share every factorization.

One factor gives every replicate's likelihood. A Chebyshev grid of factors around the pooled maximum
therefore gives each replicate an interpolant, which is maximised and then checked against exact values.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from mixfield.arrays import Floats
from mixfield.inference.guide import Guide
from mixfield.inference.newton import Box, Quadratic, climb
from mixfield.inference.objective import Objective, Outcome
from mixfield.inference.problem import Evaluation
from mixfield.inference.space import Space

_NODES_ON_AXIS = {1: 14, 2: 11, 3: 8}
_STANDARD_ERRORS = 4.0
_INNER = 0.97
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


class _Interpolant:
    """The log-determinant, and each replicate's log sum of squares and trend coefficients."""

    def __init__(self, evaluations: list[Evaluation], nodes: Floats, dimensions: int) -> None:
        self._freedom = evaluations[0].freedom
        samples = [
            np.column_stack([np.full(len(e.squares), e.log_determinant), np.log(e.squares), e.coefficients])
            for e in evaluations
        ]
        self._degrees = np.arange(len(nodes))
        to_series = np.linalg.inv(chebyshev.chebvander(nodes, len(nodes) - 1))
        series = np.reshape(samples, (len(nodes),) * dimensions + samples[0].shape)
        for axis in range(dimensions):
            series = np.moveaxis(np.tensordot(to_series, series, (1, axis)), 0, axis)
        self._series = np.ascontiguousarray(np.moveaxis(series, (-2, -1), (0, 1)))

    def __call__(self, replicate: int, t: Floats) -> Evaluation:
        values = self._series[replicate]
        for polynomials in np.cos(np.outer(np.arccos(t[::-1]), self._degrees)):
            values = values @ polynomials
        return Evaluation(float(values[0]), np.exp(values[1:2]), values[None, 2:], self._freedom)


def search_fused(objective: Objective, guide: Guide, tolerance: float) -> list[Outcome | str]:
    """For each replicate, its outcome, or else the reason why it needs a fit of its own."""
    space, count = guide.space, len(objective.problem.values)
    dimensions = len(space.names)
    if dimensions not in _NODES_ON_AXIS:
        return [f"fusion searches 1 to 3 parameters besides a free variance, not {dimensions}"] * count
    nodes = chebyshev.chebpts1(_NODES_ON_AXIS[dimensions])
    if len(nodes) ** dimensions > _COST_OF_OWN_FIT * dimensions * count:
        return [
            f"{count} replicates are too few to repay a grid of {len(nodes) ** dimensions} factors"
        ] * count
    if not (pooled := guide.summits()):
        return ["the pooled likelihood is defined at no start"] * count
    region = _Region.around(pooled[0].shape, space.box)
    grid = np.array(list(itertools.product(nodes, repeat=dimensions)))
    evaluations = []
    # The smoothest corner is the likeliest to break down or to raise the precision, so it goes first.
    for t in grid[::-1]:
        if (evaluation := objective.evaluate(space.point(region.at(t)))) is None:
            return ["the factorization broke down on the shared grid"] * count
        evaluations.append(evaluation)
    evaluations.reverse()
    on_grid = [e.logliks(space.point(region.at(t)).variance) for e, t in zip(evaluations, grid, strict=True)]
    surfaces = _Surfaces(space, region, _Interpolant(evaluations, nodes, dimensions))
    maxima = [surfaces.maximum(r, grid[best], tolerance) for r, best in enumerate(np.argmax(on_grid, axis=0))]
    errors = surfaces.errors(objective, maxima)
    # A miss oscillates about once a node, so it tilts the surface by miss * nodes / (the region's half-width)
    # a standard error, and a tilt g costs g^2 / 2 of the maximum. The checks are a sample, hence the 2.
    places_maximum = math.sqrt(tolerance) * _STANDARD_ERRORS / len(nodes) / 2
    outcomes: list[Outcome | str] = []
    for replicate, (top, error) in enumerate(zip(maxima, errors, strict=True)):
        if top is None:
            outcomes.append("its maximum is not well inside the shared grid")
        elif not error <= places_maximum:
            outcomes.append(f"its interpolant missed an exact value by {error:.2g}")
        else:
            point = space.point(region.at(top))
            if error <= tolerance / 2:
                outcomes.append(Outcome("converged", "", point, surfaces.interpolant(replicate, top)))
            elif (exact := objective.evaluate(point)) is not None:
                outcomes.append(Outcome("converged", "", point, exact.replicate(replicate)))
            else:
                outcomes.append("the factorization broke down at its interpolant's maximum")
    return outcomes


@dataclass(frozen=True)
class _Surfaces:
    """Each replicate's interpolated log-likelihood over the region."""

    space: Space
    region: _Region
    interpolant: _Interpolant

    def loglik(self, replicate: int, t: Floats) -> float:
        variance = None if self.space.profiled else self.space.point(self.region.at(t)).variance
        return float(self.interpolant(replicate, t).logliks(variance)[0])

    def maximum(self, replicate: int, start: Floats, tolerance: float) -> Floats | None:
        cube = Box(-np.ones(len(start)), np.ones(len(start)))
        axes = np.eye(len(start)) / _STANDARD_ERRORS
        summit = climb(lambda t: self.loglik(replicate, t), start, cube, tolerance / 1000, axes)
        inside = np.abs(summit.shape.centre).max() < _INNER
        return summit.shape.centre if inside and summit.reached and summit.is_strict(cube) else None

    def errors(self, objective: Objective, maxima: list[Floats | None]) -> Floats:
        """Each interpolant's worst miss of exact values, taken at maxima that are spread over the rest."""
        errors = np.zeros(len(maxima))
        tops = np.array([top for top in maxima if top is not None]).reshape(-1, len(self.region.centre))
        if not len(tops):
            return errors
        gaps = 1 / (1e-9 + np.linalg.norm(tops - tops.mean(axis=0), axis=1))
        for check in range(min(_CHECKS, len(tops))):
            t = tops[gaps.argmax()]
            distances = np.linalg.norm(tops - t, axis=1)
            gaps = np.minimum(gaps, distances) if check else distances
            point = self.space.point(self.region.at(t))
            if (exact := objective.evaluate(point)) is None:
                return np.full(len(maxima), math.inf)
            interpolated = [self.loglik(replicate, t) for replicate in range(len(maxima))]
            errors = np.maximum(errors, np.abs(exact.logliks(point.variance) - interpolated))
        return errors
