"""The curvature of Vecchia's likelihood, for models whose parameters are not all in the covariance."""

import math
from collections.abc import Sequence

import numpy as np

from mixfield.arrays import Floats
from mixfield.errors import NumericalError
from mixfield.inference.evaluation import Evaluation
from mixfield.inference.problem import Problem
from mixfield.inference.search.newton import STENCIL, Box, interpolate
from mixfield.inference.settings import Theta
from mixfield.model.correlation import Correlation
from mixfield.model.parameters import DEGREES, SQUARED_VALUE
from mixfield.solver.contract import Approximate

# Each stencil is laid along the axes that the one before found.
_STENCILS = 3


class Curvature:
    """Of the likelihood in the parameters `names`, with the trend at its best. Variances move in logarithms.

    Attributes:
        information: For each parameter in units of its `step_unit`. None if the likelihood has no value
            there.
    """

    def __init__(self, vecchia: Approximate, problem: Problem, theta: Theta, names: Sequence[str]) -> None:
        self._vecchia, self._problem, self._theta = vecchia, problem, theta
        declared = problem.model.parameters_in(problem.locations.shape[1])
        self._parameters = [declared[name] for name in names]
        self._logarithmic = np.array(
            [p.units == SQUARED_VALUE or p.scale != "linear" for p in self._parameters]
        )
        self._values = np.array([theta[name] for name in names])
        self._units = np.array([each.step_unit(theta) for each in self._parameters])
        ends = np.array(
            [(-np.inf, np.inf) if p.units == DEGREES else (p.lower, p.upper) for p in self._parameters]
        ).T
        with np.errstate(all="ignore"):
            box = Box(
                *np.where(self._logarithmic, np.log(ends / self._values), (ends - self._values) / self._units)
            )
        centre, axes = np.zeros(len(names)), np.eye(len(names)) / math.sqrt(problem.n)
        self.information: Floats | None = None
        for _ in range(_STENCILS):
            shape = interpolate(self._loglik, centre, self._loglik(centre), 2 * STENCIL * axes, box)
            if shape is None:
                return
            self._shape, axes = shape, shape.axes()
        per_unit = np.where(
            self._logarithmic, self._units / np.where(self._logarithmic, self._values, 1.0), 1.0
        )
        self.information = self._shape.curvature * np.outer(per_unit, per_unit)

    def _evaluation(self, u: Floats) -> tuple[Evaluation, float]:
        values = np.where(self._logarithmic, self._values * np.exp(u), self._values + self._units * u)
        theta = {**self._theta, **{p.name: v for p, v in zip(self._parameters, values.tolist(), strict=True)}}
        correlation = Correlation.of(self._problem.model, theta)
        return self._problem.approximate(self._vecchia, correlation, theta["variance"]), theta["variance"]

    def _loglik(self, u: Floats) -> float:
        try:
            evaluation, variance = self._evaluation(u)
        except NumericalError:
            return -math.inf
        return float(evaluation.logliks(variance)[0])

    def added_to_the_trend(self) -> Floats:
        """What the parameters' uncertainty adds to the covariance of the coefficients, in their basis."""
        curvatures, axes = np.linalg.eigh(self._shape.curvature)
        steps = STENCIL * self._shape.axes()
        here = self._evaluation(np.zeros(len(steps)))[0].coefficients[0]
        changes = np.array([self._evaluation(step)[0].coefficients[0] - here for step in steps.T])
        slopes = axes.T @ np.linalg.solve(steps.T, changes)
        return np.asarray(slopes.T / curvatures @ slopes)
