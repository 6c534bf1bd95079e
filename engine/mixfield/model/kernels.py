"""The correlation functions. A new kernel is one function and one entry in `KERNELS`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from mixfield.arrays import Floats
from mixfield.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """A family of correlation functions that fall from one to zero.

    Attributes:
        correlation: A function of (distances, range, smoothness).
        max_smoothness: The largest that is valid with Euclidean or chordal distance.
        max_on_sphere: The largest that is valid with great-circle distance.
        range_power: The range is measured in units of length to this power, given the smoothness.
        microergodic_power: The microergodic parameter is variance / range to this power.
        fixed: Parameters that the family does not vary.
        in_place: Optionally a faster form, which turns squared distances into correlations. Without
            one the kernel is tabulated.
    """

    name: str
    correlation: Callable[[Floats, float, float], Floats]
    max_smoothness: float
    max_on_sphere: float
    range_power: Callable[[float], float] = lambda smoothness: 1.0
    microergodic_power: Callable[[float], float] = lambda smoothness: 1.0
    fixed: Mapping[str, float] = field(default_factory=dict)
    in_place: Callable[[Floats, float, float], None] | None = None

    def smoothness_limit(self, distance: str) -> float:
        return self.max_on_sphere if distance == "great-circle" else self.max_smoothness

    def effective_range(self, range_: float, smoothness: float) -> float:
        """The distance at which the correlation is 0.05: zero or infinity where FP64 cannot hold it."""
        from scipy.optimize import brentq

        def excess(log_distance: float) -> float:
            return self._excess(np.exp(log_distance), range_, smoothness)

        if excess(-700) < 0:
            return 0.0
        return math.inf if excess(700) > 0 else math.exp(brentq(excess, -700, 700))

    def range_for(self, distance: float, smoothness: float) -> float:
        """The range whose effective range is `distance`."""
        from scipy.optimize import brentq

        def excess(log_range: float) -> float:
            return self._excess(distance, math.exp(log_range), smoothness)

        return math.exp(brentq(excess, -200, 200, xtol=1e-15))

    def _excess(self, distance: float, range_: float, smoothness: float) -> float:
        """The correlation, less that which defines the effective range."""
        with np.errstate(over="ignore"):
            return float(self.correlation(np.array([distance]), range_, smoothness)[0]) - 0.05

    def check_smoothness(self, value: float, distance: str) -> None:
        if value != self.fixed.get("smoothness", value):
            raise InputError(f"the {self.name} kernel has no smoothness to set: leave it out, or use matern")
        if value > self.max_smoothness:
            raise InputError(
                f"smoothness is {value:g}: the {self.name} kernel takes at most {self.max_smoothness:g}"
            )
        if value > self.smoothness_limit(distance):
            raise InputError(
                f"the {self.name} kernel with smoothness {value:g} is not valid with great-circle distance: "
                f"use chordal distance, or a smoothness of at most {self.max_on_sphere:g}"
            )


def powered_exponential(r: Floats, range_: float, smoothness: float) -> Floats:
    """exp(-r^smoothness / range), with the range outside the power."""
    return np.exp(-(r**smoothness) / range_)


def _powered_exponential_in_place(squares: Floats, range_: float, smoothness: float) -> None:
    # NumPy's power costs as much as three of its exp or log.
    np.log(squares, out=squares)
    squares *= smoothness / 2
    np.exp(squares, out=squares)
    squares *= -1 / range_
    # Subnormal numbers are slow, in FP32 too, and exp(-60) is as good as zero.
    if squares.min(initial=0.0) < -60:
        squares.clip(-60.0, 0.0, out=squares)
    np.exp(squares, out=squares)


def matern(r: Floats, range_: float, smoothness: float) -> Floats:
    """2^(1 - v) / Gamma(v) x^v K_v(x), where x = r / range, with no factor sqrt(2 v)."""
    from scipy.special import kv  # Reading a config must not cost the import of SciPy.

    x = np.minimum(r / range_, 700.0)
    with np.errstate(invalid="ignore", over="ignore"):
        values = 2 ** (1 - smoothness) / math.gamma(smoothness) * x**smoothness * kv(smoothness, x)
    # K_v overflows only where the correlation is one to the last bit.
    return np.where(np.isfinite(values), values, 1.0)


KERNELS = {
    kernel.name: kernel
    for kernel in (
        Kernel(
            name="powered-exponential",
            correlation=powered_exponential,
            max_smoothness=2.0,
            max_on_sphere=1.0,
            range_power=lambda smoothness: smoothness,
            in_place=_powered_exponential_in_place,
        ),
        Kernel(
            name="matern",
            correlation=matern,
            max_smoothness=20.0,
            max_on_sphere=0.5,
            microergodic_power=lambda smoothness: 2 * smoothness,
        ),
        Kernel(
            name="exponential",
            correlation=lambda r, range_, _: np.exp(-r / range_),
            max_smoothness=0.5,
            max_on_sphere=0.5,
            fixed={"smoothness": 0.5},
            in_place=lambda squares, range_, _: _powered_exponential_in_place(squares, range_, 1.0),
        ),
    )
}
