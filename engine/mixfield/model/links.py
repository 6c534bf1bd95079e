"""Rising functions from a model's normal scale to the data's units, and the moments of what they give."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.special import boxcox, exprel, inv_boxcox, logsumexp

from mixfield.arrays import Floats
from mixfield.devices.scratch import strips

# The trapezoid rule in asinh of the distance from an integrand's peak, which is measured in the peak's width.
_STEP = 0.06
_NODES = _STEP * np.arange(-100, 61)
_MOST_STEPS = 100


class Link(Protocol):
    def to_data(self, normal: Floats) -> Floats: ...

    def to_normal(self, data: Floats) -> Floats:
        """A value below or above all that `to_data` gives becomes infinite."""

    def moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of `to_data` of normal variables. NaN where one does not exist."""

    def take(self, rows: slice) -> "Link":
        """For some of the points."""


@dataclass(frozen=True)
class BoxCox:
    """(value^power - 1) / power is normal, and at power 0 that is the logarithm.

    The normal variable can pass -1 / power, where no value corresponds. The value is then taken to be zero
    for a positive power, and infinite for a negative one, which therefore gives no mean.
    """

    power: float

    def take(self, rows: slice) -> "BoxCox":
        return self

    def to_data(self, normal: Floats) -> Floats:
        beyond = 0.0 if self.power > 0 else np.inf
        return np.where(self.power * normal <= -1, beyond, inv_boxcox(normal, self.power))

    def to_normal(self, data: Floats) -> Floats:
        return np.where(data < 0, -np.inf, boxcox(data, self.power))

    def moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        with np.errstate(over="ignore"):
            if not self.power:
                first = np.exp(mean + variance / 2)
                return first, first**2 * np.expm1(variance)
            firsts, seconds = np.where(variance > 0, np.nan, [self.to_data(mean), np.zeros(len(mean))])
            spread = np.flatnonzero((variance > 0) & (self.power > 0))
            for part in strips(len(spread), len(_NODES)):
                at = mean[spread[part], None], np.sqrt(variance[spread[part], None])
                one, two = (self._log_moment(order / self.power, *at) for order in (1, 2))
                firsts[spread[part]] = np.exp(one)
                seconds[spread[part]] = np.exp(two) * -np.expm1(np.minimum(2 * one - two, 0.0))
        return firsts, seconds

    def _log_moment(self, p: float, mean: Floats, deviation: Floats) -> Floats:
        """log E max(b w, 0)^p, for w normal about x with variance 1. In log w the integrand has one peak."""
        b = self.power * deviation
        x = (1 + self.power * mean) / b
        larger = (np.abs(x) + np.sqrt(x**2 + 4 * (p + 1))) / 2
        peak, z = np.where(x > 0, [larger, (p + 1) / larger], [(p + 1) / larger, larger])
        width = 1 / np.sqrt(peak**2 + p + 1)
        offsets = width * np.sinh(_NODES)
        at_peak = np.where(x > 0, np.log1p(np.where(x > 0, self.power * mean + b * z, 0.0)), np.log(b * peak))
        logs = (p + 1) * offsets - (z + peak * np.expm1(offsets)) ** 2 / 2 + np.log(np.cosh(_NODES))
        factor = p * at_peak + np.log(peak * width * _STEP / math.sqrt(2 * math.pi))
        return np.asarray(factor[:, 0] + logsumexp(logs, axis=1))


@dataclass(frozen=True, eq=False)
class Tukey:
    """value = trend + sigma tau((normal - trend) / sigma), for tau(z) = (exp(g z) - 1) / g exp(h z^2 / 2)."""

    g: float
    h: float
    sigma: float
    trend: Floats

    def take(self, rows: slice) -> "Tukey":
        return replace(self, trend=self.trend[rows])

    def to_data(self, normal: Floats) -> Floats:
        z = (normal - self.trend) / self.sigma
        with np.errstate(over="ignore"):
            return np.asarray(self.trend + self.sigma * z * exprel(self.g * z) * np.exp(self.h * z**2 / 2))

    def to_normal(self, data: Floats) -> Floats:
        return self.trend + self.sigma * inverse_of_tau((data - self.trend) / self.sigma, self.g, self.h)

    def moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """From E exp(g Z + h Z^2 / 2) = exp((h m^2 + 2 g m + g^2 v) / (2 q)) / sqrt(q), with q = 1 - h v."""
        g, m, v = self.g, (mean - self.trend) / self.sigma, variance / self.sigma**2

        def parts(h: float) -> tuple[Floats, Floats, Floats]:
            q = np.where(h * v < 1, 1 - h * v, np.nan)
            return np.exp(h * m**2 / (2 * q)) / np.sqrt(q), (m + g * v / 2) / q, v / q

        with np.errstate(over="ignore", invalid="ignore"):
            factor, shift, _ = parts(self.h)
            first = factor * shift * exprel(g * shift)
            factor, shift, spread = parts(2 * self.h)
            skewed = (shift * exprel(g * shift)) ** 2 + np.exp(2 * g * shift) * spread * exprel(g**2 * spread)
            second = np.where(v > 0, np.maximum(factor * skewed - first**2, 0.0), 0.0)
        return self.trend + self.sigma * first, self.sigma**2 * second


def inverse_of_tau(u: Floats, g: float, h: float) -> Floats:
    """By Newton's method on log |tau|, kept within a bracket. With no h, tau stays on one side of -1 / g."""
    size, skew = np.abs(u), g * np.sign(u)
    with np.errstate(all="ignore"):
        # h only adds to |tau|, so the inverse without it is an upper bound.
        high = np.where(skew * size <= -1, np.inf, np.where(skew == 0, size, np.log1p(skew * size) / skew))
        if not h:
            return np.asarray(np.sign(u) * high)
        high = np.minimum(high, np.sqrt(np.maximum(2 * np.log(size / exprel(skew)) / h, 1.0)))
        z, low, rows = high.copy(), np.zeros(u.shape), np.flatnonzero(size > 0)
        for _ in range(_MOST_STEPS):
            if not len(rows):
                break
            at, bend = z[rows], skew[rows] * z[rows]
            excess = np.log(at * exprel(bend) / size[rows]) + h * at**2 / 2
            low[rows], high[rows] = np.where(excess > 0, [low[rows], at], [at, high[rows]])
            step = excess / (1 / exprel(-bend) + h * at**2)
            further = at * np.exp(-step)
            done = np.abs(step) < 1e-9
            inside = done | ((low[rows] < further) & (further < high[rows]))
            z[rows] = np.where(inside, further, (low[rows] + high[rows]) / 2)
            rows = rows[~done]
    return np.asarray(np.sign(u) * z)
