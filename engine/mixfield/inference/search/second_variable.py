"""A search's coordinates for the variance and the nugget of a second variable."""

import math
from collections.abc import Callable

from mixfield.inference.problem import Problem
from mixfield.inference.search.constraints import Constraints
from mixfield.model.correlation import Correlation

_VARIANCE_SPAN, _LARGEST_NUGGET = 1e10, 1e5


class SecondVariable:
    """Data fix the semivariance between neighbours, so the coordinates are ratios of those.

    - variance2: log of the second variable's over the first one's, each over its values' own variance.
    - nugget2: as the first nugget's coordinate.

    One that the caller limits is measured against the second variable's values instead.

    Args:
        semivariance: Of a correlation, between neighbours.
    """

    def __init__(
        self,
        problem: Problem,
        constraints: Constraints,
        softness: float,
        semivariance: Callable[[Correlation], float],
    ) -> None:
        self._ratio, self._softness = problem.marginal.typical["variance2"], softness
        self._scale, self._semivariance = problem.marginal.scale * self._ratio, semivariance
        self._lower, self._upper = constraints.lower, constraints.upper

    def _limited(self, name: str) -> bool:
        return name in self._lower or name in self._upper

    def _unit(self, name: str, correlation: Correlation, variance: float) -> float:
        """In multiples of the variance, as the correlation holds it."""
        first, _, second = correlation.kinds
        if self._limited(name):
            unit = self._scale / variance
        elif name == "variance2":
            unit = self._ratio * self._semivariance(first) / self._semivariance(second)
        else:
            unit = correlation.theta["variance2"] * self._semivariance(second)
        return unit if name == "variance2" else unit * self._softness

    def bounds(self, name: str) -> tuple[float, float]:
        lower, upper = self._lower.get(name, 0.0) / self._scale, self._upper.get(name, math.inf) / self._scale
        if name == "variance2":
            least = lower or min(1 / _VARIANCE_SPAN, upper / 100)
            return math.log(least), math.log(upper if upper < math.inf else max(_VARIANCE_SPAN, 100 * lower))
        most = upper if upper < math.inf else max(_LARGEST_NUGGET, 100 * lower)
        return math.log1p(lower / self._softness), math.log1p(most / self._softness)

    def placed(self, correlation: Correlation, variance: float, at: dict[str, float]) -> Correlation:
        """With the values that these coordinates stand for. `variance2` must come first."""
        for name, coordinate in at.items():
            multiple = math.exp(coordinate) if name == "variance2" else math.expm1(coordinate)
            correlation = correlation.changed(**{name: multiple * self._unit(name, correlation, variance)})
        return correlation

    def coordinates(self, correlation: Correlation, variance: float) -> dict[str, float]:
        return {
            name: logarithm(correlation.theta[name] / self._unit(name, correlation, variance))
            for name, logarithm in (("variance2", math.log), ("nugget2", math.log1p))
        }
