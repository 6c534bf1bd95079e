"""Coordinates for a search, in which the likelihood is close to quadratic and has no units."""

import copy
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from mixfield.arrays import Floats
from mixfield.covariance.correlation import Correlation
from mixfield.covariance.kernels import KERNELS
from mixfield.covariance.vecchia import Vecchia
from mixfield.inference.constraints import Constraints
from mixfield.inference.newton import Box
from mixfield.inference.objective import Point
from mixfield.inference.problem import Problem
from mixfield.inference.settings import Theta

_LEAST_SMOOTHNESS = 0.05
_LONGEST_RANGE = 1e4
_SHORTEST_RANGE = 0.01
_CLOSEST = 1e-6
_LARGEST_NUGGET = 1e5
_VARIANCE_SPAN = 1e10
# If the furthest sites are this correlated, the variogram is within 5% of a power law over all the data.
_STILL_CORRELATED = 0.9


# Matérn's value takes a whole table to compute, and a search comes back to its last few hundred points.
@lru_cache(maxsize=1024)
def _correlation_at(correlation: Correlation, distance: float) -> float:
    return float(correlation.apply(np.array([distance**2]))[0])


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
        self._closest = max(vecchia.closest, _CLOSEST * vecchia.spacing)
        self._held: dict[str, float] = {}
        self._scale = float(np.mean(problem.columns[:, problem.terms :] ** 2))
        self._limited = limited = {*constraints.lower, *constraints.upper}
        self.profiled = "variance" in constraints.free and not (
            limited & {"variance", "nugget"} or constraints.fixed.get("nugget")
        )
        self.names = tuple(name for name in constraints.free if not (self.profiled and name == "variance"))
        self.box = Box(*np.array([self._bounds(name) for name in self.names]).reshape(-1, 2).T)

    def holding(self, axis: int, coordinate: float) -> "Space":
        """The face of this space on which one coordinate keeps a value."""
        face = copy.copy(self)
        face._held = self._held | {self.names[axis]: coordinate}
        face.names = self.names[:axis] + self.names[axis + 1 :]
        face.box = Box(np.delete(self.box.lower, axis), np.delete(self.box.upper, axis))
        return face

    def at_bound(self, u: Floats) -> tuple[str, ...]:
        bound = {*self._held, *itertools.compress(self.names, self.box.on_face(u))}
        return tuple(name for name in self._constraints.free if name in bound)

    def outreaches_data(self, u: Floats) -> bool:
        """Whether the range is so long that the data see only the first part of the variogram's rise."""
        return _correlation_at(self.point(u).correlation, self._diameter) > _STILL_CORRELATED

    def _range_unit(self, smoothness: float) -> float:
        # The caller's bounds are on the range itself, so then its unit cannot follow the smoothness.
        power = KERNELS[self._model.kernel].range_power(smoothness)
        return 1.0 if "range" in self._limited else float(self._spacing**power)

    def _nugget_unit(self, correlation: Correlation) -> float:
        """Of the noise ratio if the variance is profiled out, and otherwise of the nugget."""
        if not self.profiled:
            return self._scale * self._softness
        return (1 + 1e-9 - _correlation_at(replace(correlation, noise=0.0), self._spacing)) * self._softness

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
            least = _SHORTEST_RANGE * min(self._closest**power, unit)
            most = _LONGEST_RANGE * max(self._diameter**power, unit)
        least, most = min(least, (upper or math.inf) / 100), max(most, (lower or 0.0) * 100)
        return math.log((lower or least) / unit), math.log((upper or most) / unit)

    def point(self, u: Floats) -> Point:
        at = self._held | dict(zip(self.names, u.tolist(), strict=True))
        theta = dict(self._constraints.fixed)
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

    def starts(self, given: Theta) -> Floats:
        """A few points, a row each, that have the given values and spread over the other parameters."""
        lengths = np.geomspace(2 * self._spacing, self._diameter, 4).tolist()
        return self._grid(given, (0.6, 1.4), lengths, (0.02, 0.2)).reshape(-1, len(self.names))

    def survey(self, smoothnesses: Sequence[float], shares: Sequence[float]) -> Floats:
        """Points at all plausible lengths, indexed by smoothness, length and the nugget over the variance."""
        short = np.geomspace(self._closest, self._spacing / 2, 3).tolist()[:2] * (
            self._closest < self._spacing / 4
        )
        lengths = [*short, *np.geomspace(self._spacing / 2, 2 * self._diameter, 8).tolist()]
        return self._grid({}, smoothnesses, lengths, shares)

    def _grid(
        self, given: Theta, smoothnesses: Sequence[float], lengths: Sequence[float], shares: Sequence[float]
    ) -> Floats:
        """A length is the distance at which the correlation is 1 / e; a share is a noise ratio."""
        kernel, given = KERNELS[self._model.kernel], {**self._constraints.fixed, **given}
        variance = given.get("variance", self._scale)
        smoothnesses = [given["smoothness"]] if "smoothness" in given else smoothnesses
        shares = [given["nugget"] / variance] if "nugget" in given else shares
        lengths = lengths[:1] if "range" in given else lengths
        distances, found = np.geomspace(100, 0.01, 50), []
        for smoothness in np.minimum(smoothnesses, self._constraints.max_smoothness).tolist():
            at_unit_range = np.interp(1 / math.e, kernel.correlation(distances, 1.0, smoothness), distances)
            for length, share in itertools.product(lengths, shares):
                range_ = given.get("range", float(length / at_unit_range) ** kernel.range_power(smoothness))
                correlation = Correlation(self._model.kernel, self._model.distance, range_, smoothness, share)
                found.append(self.coordinates(Point(correlation, variance)))
        return np.reshape(found, (len(smoothnesses), len(lengths), len(shares), -1))
