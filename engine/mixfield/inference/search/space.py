"""Coordinates for a search, in which the likelihood is close to quadratic and has no units."""

import copy
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from mixfield.arrays import Floats
from mixfield.inference.problem import Problem
from mixfield.inference.search.constraints import Constraints
from mixfield.inference.search.newton import Box
from mixfield.inference.search.objective import Point
from mixfield.inference.search.scales import LEAST_RATIO, Scale, from_plane, to_plane
from mixfield.inference.search.second_variable import SecondVariable
from mixfield.model.correlation import RATIOS, Correlation
from mixfield.model.kernel import Theta
from mixfield.model.parameters import DEGREES

# Beyond these multiples of the data's diameter, and of their closest pair, the correlations no longer change.
_LONGEST_RANGE, _SHORTEST_RANGE = 1e4, 0.01
# Sites that are closer than this share of the usual spacing count as one place.
_CLOSEST = 1e-6
# A nugget this many times the semivariance between neighbours leaves nothing of the field to see.
_LARGEST_NUGGET = 1e5
# The variance grows with the range along a ridge, by up to the square of the longest range.
_VARIANCE_SPAN = 1e10
# If the furthest sites are this correlated, the variogram is within 5% of a power law over all the data.
_STILL_CORRELATED = 0.9
_SURVEYED = ("variance", "range", "smoothness", "nugget")


# Matérn's value takes a whole table to compute, and a search comes back to its last few hundred points.
@lru_cache(maxsize=1024)
def _correlation_at(correlation: Correlation, distance: float) -> float:
    return correlation.at(distance)


class Space:
    """A coordinate for each free parameter. Most have the `Scale` that they declare. The exceptions are:

    - variance: log of its ratio to the values' own. It is profiled out, unless the caller limits it or the
      nugget, or the values have known errors or Tukey's transform.
    - range: log of its ratio to the spacing of the points, taken to the range's own power of length.
    - nugget: log(1 + ratio / softness), where the ratio is to the semivariance between neighbours. The data
      fix that ratio even where they leave the variance and the range uncertain.
    - angle and ratio: unless the caller limits them or the range, the two coordinates of `to_plane`. The
      range's coordinate is then that of the geometric mean of the two axes' ranges.

    Fields often end on the bounds of the smoothness or the nugget. A small `softness` resolves estimates
    close to those bounds; a large one keeps the coordinates linear across the estimates' uncertainty.

    Args:
        pilot: A first estimate. Starts and surveys take from it the parameters that they do not vary.

    Attributes:
        others: Those parameters: any beyond the variance, the range, the smoothness and the nugget.
    """

    def __init__(
        self, problem: Problem, constraints: Constraints, softness: float, pilot: Point | None = None
    ) -> None:
        self._model, self._kernel, self._extent = problem.model, problem.model.family, problem.extent
        self._constraints, self._softness, self._pilot = constraints, softness, pilot
        self._closest = max(self._extent.closest, _CLOSEST * self._extent.spacing)
        self._held: dict[str, float] = {}
        self._scale, self._typical = problem.marginal.scale, problem.marginal.typical
        self._limited = limited = {*constraints.lower, *constraints.upper}
        self.profiled = "variance" in constraints.free and not (
            limited & {"variance", "nugget", *RATIOS}
            or any(constraints.fixed.get(name) for name in ("nugget", *RATIOS))
            or self._model.error
            or self._model.transform == "tukey-gh"
        )
        self._second = (
            SecondVariable(problem, constraints, softness, self._semivariance)
            if problem.sites.paired
            else None
        )
        self.names = tuple(name for name in constraints.free if not (self.profiled and name == "variance"))
        self.others = tuple(name for name in self.names if name not in _SURVEYED)
        self._on_plane = {"range", "angle", "ratio"} <= set(self.names) - limited
        self._scales = {
            name: Scale(
                each,
                math.degrees(1) if each.units == DEGREES else self._extent.in_units(each.units),
                softness,
            )
            for name, each in constraints.parameters.items()
        }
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
        if self._on_plane and "angle" in bound:
            bound = bound - {"angle"} | {"ratio"}
        return tuple(name for name in self._constraints.free if name in bound)

    def outreaches_data(self, u: Floats) -> bool:
        """Whether the range is so long that the data see only the first part of the variogram's rise."""
        correlation = self.point(u).correlation
        return (
            _correlation_at(correlation, self._extent.diameter * self._stretch(correlation.theta))
            > _STILL_CORRELATED
        )

    def _stretch(self, theta: Theta) -> float:
        """The long axis's range over the geometric mean of the two."""
        return float(theta["ratio"] ** -0.5) if self._on_plane else 1.0

    def _range_unit(self, theta: Theta) -> float:
        # The caller's bounds are on the range itself, so then its unit cannot follow the smoothness.
        length = self._extent.spacing * self._stretch(theta)
        return 1.0 if "range" in self._limited else float(length ** self._kernel.range_power(theta))

    def _nugget_unit(self, correlation: Correlation) -> float:
        """Of the noise ratio if the variance is profiled out, and otherwise of the nugget."""
        if not self.profiled:
            return self._scale * self._softness
        spacing = self._extent.spacing * self._stretch(correlation.theta)
        return (
            1 + 1e-9 - _correlation_at(replace(correlation.kinds[0], noise=0.0), spacing)
        ) * self._softness

    def _semivariance(self, kind: Correlation) -> float:
        return 1 + 1e-9 - _correlation_at(kind, self._extent.spacing)

    def _bounds(self, name: str) -> tuple[float, float]:
        constraints = self._constraints
        lower, upper = constraints.lower.get(name), constraints.upper.get(name)
        if self._second and name in RATIOS:
            return self._second.bounds(name)
        if name == "nugget":
            unit = self._softness * (1.0 if self.profiled else self._scale)
            most = upper or max(_LARGEST_NUGGET * unit / self._softness, 100 * (lower or 0.0))
            return math.log1p((lower or 0.0) / unit), math.log1p(most / unit)
        if name == "variance":
            unit, least, most = self._scale, self._scale / _VARIANCE_SPAN, self._scale * _VARIANCE_SPAN
        elif name == "range":
            largest = {name: each.upper for name, each in constraints.parameters.items()}
            smoothest = largest | constraints.fixed | {"ratio": 1.0}
            power, unit = self._kernel.range_power(smoothest), self._range_unit(smoothest)
            least = _SHORTEST_RANGE * min(self._closest**power, unit)
            most = _LONGEST_RANGE * max(self._extent.diameter**power, unit)
        elif self._on_plane and name in ("angle", "ratio"):
            return math.log(LEAST_RATIO), -math.log(LEAST_RATIO)
        else:
            return self._scales[name].bounds(lower, upper)
        least, most = min(least, (upper or math.inf) / 100), max(most, (lower or 0.0) * 100)
        return math.log((lower or least) / unit), math.log((upper or most) / unit)

    def point(self, u: Floats) -> Point:
        at = self._held | dict(zip(self.names, u.tolist(), strict=True))
        of_variance, of_range, of_nugget = (at.pop(name, None) for name in ("variance", "range", "nugget"))
        of_second = {name: at.pop(name) for name in RATIOS if self._second and name in at}
        theta = dict.fromkeys(of_second, 1.0) | self._constraints.fixed
        if self._on_plane:
            theta["angle"], theta["ratio"] = from_plane(at.pop("angle"), at.pop("ratio"))
        theta |= {name: self._scales[name].value(coordinate) for name, coordinate in at.items()}
        if of_range is not None:
            theta["range"] = math.exp(of_range) * self._range_unit(theta)
        if of_variance is not None:
            theta["variance"] = math.exp(of_variance) * self._scale
        correlation = Correlation.of(self._model, {"variance": 1.0, "nugget": 0.0} | theta)
        if of_nugget is not None:
            nugget = math.expm1(of_nugget) * self._nugget_unit(correlation)
            correlation = replace(correlation, noise=nugget / theta.get("variance", 1.0))
        if self._second:
            correlation = self._second.placed(correlation, theta.get("variance", 1.0), of_second)
        return Point(correlation, theta.get("variance"))

    def coordinates(self, point: Point) -> Floats:
        """Those of the point, or of the nearest one within the bounds."""
        correlation, variance = point.correlation, point.variance or self._scale
        theta, nugget = correlation.theta, correlation.noise * (1.0 if self.profiled else variance)
        at = {name: self._scales[name].coordinate(value) for name, value in theta.items()} | {
            "variance": math.log(variance / self._scale),
            "range": math.log(theta["range"] / self._range_unit(theta)),
            "nugget": math.log1p(nugget / self._nugget_unit(correlation)),
        }
        if self._second:
            at |= self._second.coordinates(correlation, variance)
        if self._on_plane:
            at["angle"], at["ratio"] = to_plane(theta["angle"], theta["ratio"])
        return self.box.clip(np.array([at[name] for name in self.names]))

    def typical(self, name: str) -> list[float]:
        """The values that a parameter declares as starts, in the data's units."""
        if name in self._typical:
            return [self._typical[name]]
        scale = self._scales[name]
        unit = 1.0 if scale.parameter.units == DEGREES else scale.unit
        return [start * unit for start in scale.parameter.starts]

    def starts(self, given: Theta) -> Floats:
        """A few points, a row each, that have the given values and spread over the surveyed parameters."""
        lengths = np.geomspace(2 * self._extent.spacing, self._extent.diameter, 4).tolist()
        grid = self._grid(given, (0.6, 1.4), lengths, (0.02, 0.2))
        points = grid.reshape(math.prod(grid.shape[:-1]), len(self.names))
        return points if given or self._pilot is None else np.vstack([points, self.coordinates(self._pilot)])

    def survey(self, smoothnesses: Sequence[float], shares: Sequence[float]) -> Floats:
        """Points at all plausible lengths, indexed by smoothness, length and the nugget over the variance."""
        spacing = self._extent.spacing
        short = np.geomspace(self._closest, spacing / 2, 3).tolist()[:2] * (self._closest < spacing / 4)
        lengths = [*short, *np.geomspace(spacing / 2, 2 * self._extent.diameter, 8).tolist()]
        return self._grid({}, smoothnesses, lengths, shares)

    def _grid(
        self, given: Theta, smoothnesses: Sequence[float], lengths: Sequence[float], shares: Sequence[float]
    ) -> Floats:
        """A length is the distance at which the correlation is 1 / e; a share is a noise ratio."""
        usual = self._pilot.correlation.theta if self._pilot else {}
        others = {name: usual.get(name, self.typical(name)[0]) for name in self.others}
        variance = {**self._constraints.fixed, **given}.get("variance", self._scale)
        others |= {name: others[name] * variance for name in RATIOS if self._second and name in others}
        given = {**others, **self._constraints.fixed, **given}
        if "smoothness" in given or "smoothness" not in self._scales:
            shapes = [given]
        else:
            domain = self._scales["smoothness"].parameter
            inside = (each if each > domain.lower else domain.starts[0] for each in smoothnesses)
            most = min(domain.upper, 100 * domain.starts[0])
            shapes = [given | {"smoothness": min(each, most)} for each in inside]
        shares = [given["nugget"] / variance] if "nugget" in given else shares
        lengths = lengths[:1] if "range" in given else lengths
        distances, found = np.geomspace(100, 0.01, 50), []
        for shape in shapes:
            correlations = np.maximum.accumulate(self._kernel.at(distances, shape | {"range": 1.0}))
            at_unit_range = np.interp(1 / math.e, correlations, distances) / self._stretch(shape)
            for length, share in itertools.product(lengths, shares):
                theta = {"range": float(length / at_unit_range) ** self._kernel.range_power(shape)} | shape
                correlation = Correlation.of(self._model, theta | {"variance": variance, "nugget": 0.0})
                found.append(self.coordinates(Point(replace(correlation, noise=share), variance)))
        return np.reshape(found, (len(shapes), len(lengths), len(shares), len(self.names)))
