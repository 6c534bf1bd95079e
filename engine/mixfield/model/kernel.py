"""What a kernel is: a correlation function, and the parameters that it declares."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from types import MappingProxyType
from typing import ClassVar

import numpy as np

from mixfield.arrays import Floats
from mixfield.errors import InputError
from mixfield.model.parameters import ANGLE, NUGGET, RANGE, RATIO, TIME_SCALE, VARIANCE, Parameter

__all__ = ["Kernel", "Parameter"]

Theta = Mapping[str, float]
"""Covariance parameters by name."""

_TAKEN = {each.name for each in (VARIANCE, RANGE, NUGGET, ANGLE, RATIO, TIME_SCALE)}
_EFFECTIVE = 0.05
"""The correlation that defines the effective range."""


@dataclass(frozen=True, eq=False)
class Kernel:
    """A correlation function of your own, for `Model(kernel=...)`.

    The function is tabulated once for each evaluation, so it runs as fast as the built-in kernels, in every
    precision and on a GPU. It is for you to know that it is positive definite.

    Attributes:
        correlation: Called as `correlation(distances, range, **others)`, with an array of distances above
            zero. It returns their correlations, which tend to 1 at distance 0. The range is a distance.
        parameters: The others, which a fit estimates with the variance and the range.
        dimensions: The most dimensions in which the function is valid. Time counts as one.
        on_sphere: Whether it is valid with great-circle distance too.

    >>> import mixfield as mf
    >>> def cauchy(distances, range, tail):
    ...     return (1 + distances / range) ** -tail
    >>> model = mf.Model(kernel=mf.Kernel("cauchy", cauchy, [mf.Parameter("tail")]))
    >>> list(model.parameters)
    ['variance', 'range', 'tail', 'nugget']
    """

    name: str
    correlation: Callable[..., Floats]
    parameters: Sequence[Parameter] = ()
    _: KW_ONLY
    dimensions: float = math.inf
    on_sphere: bool = False

    # What follows is for the kernels in the package to override.
    fixed: ClassVar[Theta] = MappingProxyType({})
    """Parameters that are reported, and that the kernel does not vary."""
    of_time: ClassVar[tuple[Parameter, ...]] = ()
    """Those of a kernel with its own law in time. `time_range` is one of them."""
    vanishes_smoothly: ClassVar[bool] = False
    """Whether it is known to be analytic beyond distance 0, and to fall steadily to zero."""
    has_many_peaks: ClassVar[bool] = False
    """Whether its likelihood is known to have many local maxima in the range."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", tuple(self.parameters))
        if not all(isinstance(each, Parameter) for each in self.parameters):
            raise InputError(f"declare each parameter of the {self.name} kernel as mixfield.Parameter(name)")
        names = [each.name for each in (*self.parameters, *self.of_time)]
        if clash := [name for name in names if name in _TAKEN or names.count(name) > 1]:
            raise InputError(f"the {self.name} kernel declares {clash[0]}, which is taken: leave it out")
        if type(self) is Kernel:
            self._check_function()

    def _check_function(self) -> None:
        try:
            # A rough kernel needs the first distance, and a smooth one may overflow there.
            with np.errstate(all="ignore"):
                near, values = self._at_start([1e-100, 1e-10]), self.samples()
        except (TypeError, ValueError) as error:
            names = "".join(f", {each.name}" for each in self.parameters)
            raise InputError(
                f"the {self.name} kernel's function must take (distances, range{names}), with an array of "
                f"distances: {error}"
            ) from error
        if len(values) != 3 or not all(abs(value) <= 1 for value in values):
            raise InputError(
                f"the {self.name} kernel gives {values} at 0.3, 0.9 and 2 times its range: it must give a "
                "correlation for each distance, from -1 to 1"
            )
        if not any(abs(value - 1) < 1e-3 for value in near):
            raise InputError(
                f"the {self.name} kernel gives {near[-1]:g} at a distance near 0: it must tend to 1 there, "
                "since the variance and the nugget are parameters of their own"
            )

    def samples(self) -> list[float]:
        """A few of its values, by which a saved fit or a checkpoint knows the function again."""
        return [round(value, 9) for value in self._at_start([0.3, 0.9, 2.0])]

    def _at_start(self, distances: list[float]) -> list[float]:
        theta = {"range": 1.0} | {each.name: each.starts[0] for each in self.parameters}
        return list(np.ravel(self.at(np.array(distances), theta)).tolist())

    def at(self, distances: Floats, theta: Theta) -> Floats:
        """The correlations at distances above zero, and at no lag in time."""
        others = {each.name: theta[each.name] for each in self.parameters}
        return np.asarray(self.correlation(distances, theta["range"], **others), np.float64)

    def in_place(self, squares: Floats, theta: Theta) -> bool:
        """Turn squared distances into correlations, if there is a form that rivals the table."""
        return False

    def at_lags(self, lags: Floats, theta: Theta) -> tuple[Floats, Floats]:
        """For a kernel with its own law in time, the factors (a, b) of C(h, u) = b(u) C(h sqrt(a(u)), 0).

        The lags are in units of `time_range`.
        """
        raise NotImplementedError

    def limit(self, name: str, distance: str, dimensions: int) -> float:
        """An upper limit on a parameter that holds only with this distance, or in these dimensions."""
        return math.inf

    def range_power(self, theta: Theta) -> float:
        """The range is measured in units of length to this power."""
        return 1.0

    def microergodic_power(self, theta: Theta) -> float | None:
        """Dense data determine the variance over the range to this power, if it is known."""
        return None

    def effective_range(self, theta: Theta) -> float:
        """The distance at which the correlation is 0.05: zero or infinity where FP64 cannot hold it."""
        from scipy.optimize import brentq

        def excess(log_distance: float) -> float:
            return self._excess(np.exp(log_distance), theta)

        if excess(-700) < 0:
            return 0.0
        if not self.vanishes_smoothly:
            # The first crossing, since the function may oscillate.
            logarithms = math.log(theta["range"]) + np.arange(-50, 50, 0.1)
            below = np.flatnonzero(self.at(np.exp(logarithms), theta) < _EFFECTIVE)
            return math.exp(brentq(excess, -700, logarithms[below[0]])) if len(below) else math.inf
        return math.inf if excess(700) > 0 else math.exp(brentq(excess, -700, 700))

    def range_for(self, distance: float, theta: Theta) -> float:
        """The range whose effective range is `distance`."""
        from scipy.optimize import brentq

        if not self.vanishes_smoothly:
            return distance / self.effective_range({**theta, "range": 1.0})

        def excess(log_range: float) -> float:
            return self._excess(distance, {**theta, "range": math.exp(log_range)})

        return math.exp(brentq(excess, -200, 200, xtol=1e-15))

    def _excess(self, distance: float, theta: Theta) -> float:
        with np.errstate(over="ignore"):
            return float(self.at(np.array([distance]), theta)[0]) - _EFFECTIVE
