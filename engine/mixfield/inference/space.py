"""Coordinates for a search, in which the likelihood is close to quadratic and has no units."""

import itertools
import math
from dataclasses import replace

import numpy as np

from mixfield.arrays import Floats
from mixfield.covariance.correlation import Correlation
from mixfield.covariance.kernels import KERNELS
from mixfield.covariance.vecchia import Vecchia
from mixfield.inference.constraints import Constraints
from mixfield.inference.newton import Box
from mixfield.inference.objective import Point
from mixfield.inference.problem import Problem

_LEAST_SMOOTHNESS = 0.05
_LONGEST_RANGE = 1e4
_SHORTEST_RANGE = 0.01
_LARGEST_NUGGET = 1e5
_VARIANCE_SPAN = 1e10


class Space:
    """Each free parameter is a function of a positive ratio:

    - variance: log of its ratio to the values' own. Unless the caller limits it or the nugget, it is
      profiled out.
    - range: log of its ratio to the spacing of the points, taken to the range's own power of length.
    - smoothness: log(s / (largest s + softness - s)).
    - nugget: log(1 + ratio / softness), where the ratio is to the semivariance between neighbours. The data
      fix that ratio even where they leave the variance and the range uncertain.

    Fields often end on the bounds of the last two. A small `softness` resolves estimates close to those
    bounds; a large one keeps the coordinates linear across the estimates' uncertainty.
    """

    def __init__(self, problem: Problem, constraints: Constraints, vecchia: Vecchia, softness: float) -> None:
        self._model = problem.model
        self._constraints = constraints
        self._softness = softness
        self._spacing, self._diameter = vecchia.spacing, vecchia.diameter
        self._scale = float(np.mean(problem.columns[:, problem.terms :] ** 2))
        self._limited = limited = {*constraints.lower, *constraints.upper}
        self.profiled = "variance" in constraints.free and not (
            limited & {"variance", "nugget"} or constraints.fixed.get("nugget")
        )
        self.names = tuple(name for name in constraints.free if not (self.profiled and name == "variance"))
        self.box = Box(*np.array([self._bounds(name) for name in self.names]).reshape(-1, 2).T)

    def _range_unit(self, smoothness: float) -> float:
        # The caller's bounds are on the range itself, so then its unit cannot follow the smoothness.
        power = KERNELS[self._model.kernel].range_power(smoothness)
        return 1.0 if "range" in self._limited else float(self._spacing**power)

    def _nugget_unit(self, correlation: Correlation) -> float:
        """Of the noise ratio if the variance is profiled out, and otherwise of the nugget."""
        if not self.profiled:
            return self._scale * self._softness
        return (1 + 1e-9 - float(correlation.apply(np.array([self._spacing**2]))[0])) * self._softness

    def _smoothness_coordinate(self, smoothness: float) -> float:
        return math.log(smoothness / (self._constraints.max_smoothness + self._softness - smoothness))

    def _bounds(self, name: str) -> tuple[float, float]:
        constraints = self._constraints
        lower, upper = constraints.lower.get(name), constraints.upper.get(name)
        if name == "smoothness":
            upper = upper or constraints.max_smoothness
            lower = lower or min(_LEAST_SMOOTHNESS, upper / 2)
            return self._smoothness_coordinate(lower), self._smoothness_coordinate(upper)
        if name == "nugget":
            unit = self._softness * (1.0 if self.profiled else self._scale)
            most = upper or max(_LARGEST_NUGGET * unit / self._softness, 100 * (lower or 0.0))
            return math.log1p((lower or 0.0) / unit), math.log1p(most / unit)
        if name == "variance":
            unit, least, most = self._scale, self._scale / _VARIANCE_SPAN, self._scale * _VARIANCE_SPAN
        else:
            smoothness = constraints.fixed.get("smoothness", constraints.max_smoothness)
            power = KERNELS[self._model.kernel].range_power(smoothness)
            unit = self._range_unit(smoothness)
            least = _SHORTEST_RANGE * min(self._spacing**power, unit)
            most = _LONGEST_RANGE * max(self._diameter**power, unit)
        least, most = min(least, (upper or math.inf) / 100), max(most, (lower or 0.0) * 100)
        return math.log((lower or least) / unit), math.log((upper or most) / unit)

    def point(self, u: Floats) -> Point:
        at, theta = dict(zip(self.names, u.tolist(), strict=True)), dict(self._constraints.fixed)
        if "smoothness" in at:
            most = self._constraints.max_smoothness
            smoothness = (most + self._softness) / (1 + math.exp(-at["smoothness"]))
            theta["smoothness"] = most if smoothness > most * (1 - 1e-14) else smoothness
        if "range" in at:
            theta["range"] = math.exp(at["range"]) * self._range_unit(theta["smoothness"])
        if "variance" in at:
            theta["variance"] = math.exp(at["variance"]) * self._scale
        correlation = Correlation(
            self._model.kernel, self._model.distance, theta["range"], theta["smoothness"]
        )
        if "nugget" in at:
            theta["nugget"] = math.expm1(at["nugget"]) * self._nugget_unit(correlation)
        noise = theta["nugget"] / theta.get("variance", 1.0)
        return Point(replace(correlation, noise=noise), theta.get("variance"))

    def coordinates(self, point: Point) -> Floats:
        """Those of the point, or of the nearest one within the bounds."""
        correlation, variance = point.correlation, point.variance or self._scale
        nugget = correlation.noise * (1.0 if self.profiled else variance)
        at = {
            "variance": math.log(variance / self._scale),
            "range": math.log(correlation.range / self._range_unit(correlation.smoothness)),
            "smoothness": self._smoothness_coordinate(correlation.smoothness),
            "nugget": math.log1p(nugget / self._nugget_unit(correlation)),
        }
        return self.box.clip(np.array([at[name] for name in self.names]))

    def starts(self) -> list[Floats]:
        """A coarse grid over the parameters for which the caller gave no start."""
        constraints = self._constraints
        given = {**constraints.fixed, **constraints.start}
        variance = given.get("variance", self._scale)
        lengths = np.geomspace(2 * self._spacing, self._diameter, 4).tolist()
        found = {}
        for length, smoothness, share in itertools.product(lengths, (0.6, 1.4), (0.01, 0.3)):
            smoothness = given.get("smoothness", min(smoothness, constraints.max_smoothness))
            range_ = given.get("range", length ** KERNELS[self._model.kernel].range_power(smoothness))
            noise = given.get("nugget", share * variance) / variance
            correlation = Correlation(self._model.kernel, self._model.distance, range_, smoothness, noise)
            u = self.coordinates(Point(correlation, variance))
            found[u.tobytes()] = u
        return list(found.values())
