"""From a declared parameter to a coordinate that has no units, in which a search moves it."""

import math
from dataclasses import dataclass

from mixfield.model.parameters import ANGLE, CORRELATION, RATIO, Parameter

# A search goes this many times above and below a parameter's typical value. For one with units that is the
# data's extent, which can be a million times the finest spacing.
_SPAN, _SPAN_WITH_UNITS = 1e4, 1e6
# A thinner field than this is a set of independent transects, at any size that can be fitted.
LEAST_RATIO = 1e-3
# Below this smoothness a field cannot be told from a constant plus noise.
_LEAST_OF_LOGIT = 0.05
# In radians. An angle has no bound, and no search turns this far.
_TURNS = 100.0
# Two variables that are more alike than this are one.
_MOST_CORRELATED = 0.99999


@dataclass(frozen=True)
class Scale:
    """With v the parameter less the lower end of its domain, and w the domain's width, the coordinate is:

    - `log`: log(v / unit)
    - `logit`: log(v / (w + softness - v)). With some softness the upper end can be reached.
    - `linear`: the parameter over its unit.

    The correlation of two variables has Fisher's scale.
    """

    parameter: Parameter
    unit: float
    softness: float

    def coordinate(self, value: float) -> float:
        lower, upper, scale = self.parameter.lower, self.parameter.upper, self.parameter.scale
        if self.parameter is CORRELATION:
            return math.atanh(min(max(value, -_MOST_CORRELATED), _MOST_CORRELATED))
        if scale == "linear":
            return value / self.unit
        above = max(value - lower, 1e-300)
        return math.log(above / (self.unit if scale == "log" else upper + self.softness - min(value, upper)))

    def value(self, coordinate: float) -> float:
        lower, upper, scale = self.parameter.lower, self.parameter.upper, self.parameter.scale
        if self.parameter is CORRELATION:
            return math.tanh(coordinate)
        if self.parameter is ANGLE:
            return half_turn(coordinate * self.unit)
        if scale == "linear":
            return min(max(coordinate * self.unit, lower), upper)
        if scale == "log":
            above = math.exp(coordinate) * self.unit
        else:
            above = (upper - lower + self.softness) / (1 + math.exp(-coordinate))
        return upper if above > (upper - lower) * (1 - 1e-14) else lower + above

    def bounds(self, lower: float | None, upper: float | None) -> tuple[float, float]:
        """The coordinates of the caller's bounds. Where there are none, the search has its own."""
        parameter, unit = self.parameter, self.unit
        if parameter is ANGLE and lower is upper is None:
            return -_TURNS, _TURNS
        if parameter is CORRELATION:
            return self.coordinate(-1 if lower is None else lower), self.coordinate(
                1 if upper is None else upper
            )
        typical = parameter.starts[0] * (unit if parameter.units else 1.0)
        span = _SPAN_WITH_UNITS if parameter.units else _SPAN
        if parameter.scale == "linear":
            reach = span * max(unit, abs(typical), abs(lower or 0.0), abs(upper or 0.0))
            least, most = max(parameter.lower, -reach), min(parameter.upper, reach)
        else:
            typical -= parameter.lower
            most = min(parameter.upper, parameter.lower + max(span * typical, 100 * (lower or 0.0)))
            own = LEAST_RATIO if parameter is RATIO else typical / span
            own = min(_LEAST_OF_LOGIT, typical / 10) if parameter.scale == "logit" else own
            least = parameter.lower + min(own, ((most if upper is None else upper) - parameter.lower) / 2)
        return self.coordinate(least if lower is None else lower), self.coordinate(
            most if upper is None else upper
        )


def half_turn(degrees: float) -> float:
    """In [0, 180). The second remainder is for a tiny negative angle, whose first rounds to 180."""
    return degrees % 180 % 180


def to_plane(angle: float, ratio: float) -> tuple[float, float]:
    """Anisotropy as a point of a plane. The likelihood is smooth at its origin, where there is no angle."""
    twice, length = 2 * math.radians(angle), -math.log(ratio)
    return length * math.cos(twice), length * math.sin(twice)


def from_plane(first: float, second: float) -> tuple[float, float]:
    return half_turn(math.degrees(math.atan2(second, first)) / 2), math.exp(-math.hypot(first, second))
