"""A covariance parameter: its name, its domain, its units, and the scale on which a search moves it."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass

import numpy as np

from mixfield.errors import InputError

SQUARED_VALUE, LENGTH, TIME, SPEED, DEGREES = "value^2", "length", "time", "length / time", "degrees"


@dataclass(frozen=True)
class Parameter:
    """A parameter that a kernel of your own declares.

    Attributes:
        lower, upper: The ends of its domain. `upper` is itself a valid value, unless it is infinite.
        includes_lower: Whether `lower` is a valid value too.
        starts: Typical values, from the best of which a search starts. By default, one inside the domain.
            For a parameter with units they are multiples of the data's extent in those units.
        units: `length`, `time` or `length / time`, or empty for a pure number.
        scale: How a search moves it: `log`, `logit` or `linear`. By default `linear` if the lower end is
            valid or infinite, and otherwise `log`, or `logit` if the upper end is finite.
        meaning: A sentence for help texts and the config's reference.

    >>> import mixfield as mf
    >>> mf.Parameter("tail", upper=10, starts=[0.5, 2]).scale
    'logit'
    """

    name: str
    _: KW_ONLY
    lower: float = 0.0
    upper: float = math.inf
    includes_lower: bool = False
    starts: tuple[float, ...] = ()
    units: str = ""
    scale: str = ""
    meaning: str = ""

    def __post_init__(self) -> None:
        if not (self.name.isidentifier() and self.name.isascii() and self.name == self.name.lower()):
            raise InputError(f"{self.name!r} cannot name a parameter: use small letters, digits and _")
        if not self.lower < self.upper:
            raise InputError(
                f"{self.name} has the domain {self.lower:g} to {self.upper:g}: put the lower first"
            )
        if self.units not in ("", SQUARED_VALUE, LENGTH, TIME, SPEED, DEGREES):
            raise InputError(f"{self.name} has the units {self.units!r}: choose {LENGTH}, {TIME} or {SPEED}")
        closed_below, bounded = self.includes_lower or self.lower == -math.inf, self.upper < math.inf
        scale = self.scale or ("linear" if closed_below else "logit" if bounded else "log")
        fitting = {"linear": True, "log": self.lower > -math.inf, "logit": self.lower > -math.inf and bounded}
        if not fitting.get(scale):
            choices = " or ".join(name for name, fits in fitting.items() if fits)
            raise InputError(f"{self.name} cannot be searched on the scale {scale!r}: choose {choices}")
        object.__setattr__(self, "scale", scale)
        object.__setattr__(self, "starts", tuple(self.starts) or (self._inside(),))
        for start in self.starts * (not self.units):
            self.check(start)

    def _inside(self) -> float:
        if self.lower == -math.inf:
            return min(0.0, self.upper - 1)
        return (self.lower + self.upper) / 2 if self.upper < math.inf else self.lower + 1

    @property
    def includes_both_ends(self) -> bool:
        """Whether it moves between two valid models. Estimates then often lie on an end."""
        return self.includes_lower and self.upper < math.inf and self.units != DEGREES

    def step_unit(self, theta: Mapping[str, float]) -> float:
        """The change at these parameters that counts as one unit in a derivative."""
        if self.units == SQUARED_VALUE:
            return theta["variance2" if self in OF_THE_SECOND else "variance"]
        return self._linear_unit if self.scale == "linear" else theta[self.name] - self.lower

    def stepped(self, value: float, step: float) -> float:
        """A value that is a small `step` further, in those units."""
        if self.scale == "linear":
            return value + step * self._linear_unit
        return self.lower + (value - self.lower) * float(np.exp(step))

    @property
    def _linear_unit(self) -> float:
        return math.degrees(1) if self.units == DEGREES else 1.0

    def check(self, value: float) -> None:
        """Refuse a value outside the domain."""
        if not math.isfinite(value):
            raise InputError(f"{self.name} is {value}: give a finite number")
        if value < self.lower or (value == self.lower and not self.includes_lower):
            end = f"{self.lower:g}" if self.lower else "zero"
            least = f"{end} or more" if self.includes_lower else f"above {end}"
            raise InputError(f"{self.name} is {value:g}: it must be {least}")
        if value > self.upper:
            raise InputError(f"{self.name} is {value:g}: it must be at most {self.upper:g}")


class _BelowUpper(Parameter):
    """One whose upper end is not a valid value."""

    def check(self, value: float) -> None:
        if self.upper <= value < math.inf:
            raise InputError(f"{self.name} is {value:g}: it must be below {self.upper:g}")
        super().check(value)


VARIANCE = Parameter("variance", units=SQUARED_VALUE, meaning="Of the field, without the nugget.")
RANGE = Parameter(
    "range",
    units=LENGTH,
    meaning="As the kernel defines it. The powered exponential's is outside the power.",
)
NUGGET = Parameter(
    "nugget", includes_lower=True, units=SQUARED_VALUE, meaning="The variance of independent noise."
)
ANGLE = Parameter(
    "angle",
    upper=180.0,
    includes_lower=True,
    starts=(0.0, 45.0, 90.0, 135.0),
    units=DEGREES,
    meaning="Of the long axis of an anisotropic field, in degrees clockwise from +y.",
)
RATIO = Parameter(
    "ratio",
    upper=1.0,
    scale="log",
    starts=(0.7, 0.3, 0.1),
    meaning="Of an anisotropic field: the range across the long axis, over the range along it.",
)
TIME_SCALE = Parameter(
    "time_scale",
    starts=(1.0, 0.01, 0.1, 10.0),
    units=SPEED,
    meaning="In the metric space-time model, the distance that counts as much as one unit of time.",
)

POWER = Parameter("power", lower=-math.inf, meaning="Of the Box-Cox transform. 0 is the logarithm.")
TRANSFORMS = {
    "box-cox": (POWER,),
    "tukey-gh": (
        Parameter("g", lower=-math.inf, meaning="The skewness of Tukey's g-and-h transform."),
        Parameter("h", includes_lower=True, meaning="The weight of the tails of Tukey's g-and-h transform."),
    ),
}
CORRELATION = _BelowUpper(
    "correlation",
    lower=-1.0,
    upper=1.0,
    starts=(0.0, -0.6, 0.6),
    scale="linear",
    meaning="Between two variables at one place, if they are equally smooth.",
)
OF_THE_SECOND = (
    Parameter("variance2", units=SQUARED_VALUE, meaning="The variance of a second variable."),
    Parameter("smoothness2", upper=20.0, starts=(0.6, 1.4), meaning="The smoothness of a second variable."),
    Parameter(
        "nugget2", includes_lower=True, units=SQUARED_VALUE, meaning="The nugget of a second variable."
    ),
    CORRELATION,
)


def smoothness(most: float) -> Parameter:
    return Parameter("smoothness", upper=most, meaning="The exponential and spherical kernels have none.")
