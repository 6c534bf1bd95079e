"""The likelihood of Tukey's g-and-h field, in which value = trend + sigma tau(Y / sigma).

The trend lies outside the transform, so least squares does not give it. Newton's method does, and each of its
steps needs only inner products of Y with its own derivatives, which are columns like any others.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import exprel, ndtri

from mixfield.arrays import Floats
from mixfield.errors import NoLikelihoodError, NumericalError
from mixfield.inference.evaluation import Enough, Evaluation, Inner, as_white_noise
from mixfield.inference.marginals import Limits, Marginal, Normalised, clipped
from mixfield.model import links
from mixfield.model.correlation import Correlation

_MOST_PASSES = 60
# A last Newton step that gains G misses by about G^1.5 / sqrt(n), and a search bears errors of this size.
_NOISE = 1e-7
_TAILS = np.array([0.1, 0.05, 0.02])
# With no h the values have one bound. A start that breaks it is moved to leave this share of 1 / g to spare.
_SPARE = 0.05
# In log-likelihood for each value. The trend at a point that is further below the best can be anywhere.
_GOOD = 0.1


class _Shape(NamedTuple):
    g: float
    h: float
    variance: float
    sigma: float

    @classmethod
    def of(cls, correlation: Correlation, variance: float | None) -> "_Shape":
        assert variance is not None
        theta = correlation.theta
        return cls(theta["g"], theta["h"], variance, math.sqrt(variance * (1 + correlation.noise)))


class _Pass(NamedTuple):
    evaluation: Evaluation
    step: Floats
    gain: float


def usual_gain(n: int) -> float:
    return float((_NOISE * math.sqrt(n)) ** (2 / 3))


class Tukey(Marginal):
    """An approximate value of a search starts from the last good one's trend, and an exact one from that."""

    def __init__(self, basis: Floats, values: Floats, limits: Limits) -> None:
        super().__init__(basis, values, reml=False)
        self._limits, self._highest = limits, -math.inf
        self._latest: Floats | None = None
        self._guide: Callable[[Correlation], Inner] | None = None

    @cached_property
    def _from_quantiles(self) -> _Shape:
        """Hoaglin's estimates (1985)."""
        residuals, z = self.as_given.residuals.ravel(), -ndtri(_TAILS)
        middle = np.median(residuals)
        below, above = middle - np.quantile(residuals, _TAILS), np.quantile(residuals, 1 - _TAILS) - middle
        if not (below * above).all():
            g, h = clipped(0.0, "g", self._limits), clipped(0.1, "h", self._limits)
            return _Shape(g, h, float(residuals.var()), float(residuals.std()))
        g = clipped(np.median(np.log(above / below) / z), "g", self._limits)
        logarithms = np.log((above + below) / (z * (exprel(g * z) + exprel(-g * z))))
        h = clipped(np.clip(np.polyfit(z**2 / 2, logarithms, 1)[0], 0.05, 0.5), "h", self._limits)
        sigma = math.exp(np.mean(logarithms - h * z**2 / 2))
        return _Shape(g, h, sigma**2, sigma)

    @cached_property
    def typical(self) -> dict[str, float]:
        return {"g": self._from_quantiles.g, "h": self._from_quantiles.h}

    @cached_property
    def scale(self) -> float:
        return self._from_quantiles.variance

    @cached_property
    def white_noise(self) -> float:
        found = self._maximised(as_white_noise, self._from_quantiles, None, lambda: 1e-3)
        return float(found.logliks(self.scale)[0])

    def approximate(
        self, inner_for: Callable[[Correlation], Inner], correlation: Correlation, variance: float | None
    ) -> Evaluation:
        self._guide = inner_for
        found = self._guided(inner_for, correlation, variance)
        self._highest = max(self._highest, height := float(found.logliks(variance)[0]))
        if height > self._highest - _GOOD * len(self._basis):
            self._latest = found.coefficients[0]
        return found

    def _guided(
        self, inner_for: Callable[[Correlation], Inner], correlation: Correlation, variance: float | None
    ) -> Evaluation:
        shape, inner, gain = (
            _Shape.of(correlation, variance),
            inner_for(correlation),
            usual_gain(len(self._basis)),
        )
        if self._latest is not None:
            with suppress(NoLikelihoodError):
                return self._maximised(inner, shape, self._latest, lambda: gain)
        return self._maximised(inner, shape, None, lambda: gain)

    def evaluate(
        self, inner: Inner, correlation: Correlation, variance: float | None, enough: Enough
    ) -> Evaluation:
        """This changes no later start, so a search replayed from a checkpoint takes the same steps."""
        shape = _Shape.of(correlation, variance)
        try:
            start = self._guided(self._guide, correlation, variance) if self._guide else None
        except NumericalError:
            start = None
        start = start or self._maximised(as_white_noise, shape, None, lambda: 1.0)
        return self._maximised(inner, shape, start.coefficients[0], enough)

    def normalised(
        self, correlation: Correlation, variance: float, evaluate: Callable[[], Evaluation]
    ) -> Normalised:
        (g, h, _, sigma), known = _Shape.of(correlation, variance), evaluate().coefficients[0]

        def link(basis: Floats) -> links.Tukey:
            return links.Tukey(g, h, sigma, basis @ known)

        return Normalised(link(self._basis).to_normal(self._values[0]), known, link)

    def _start(self, shape: _Shape, given: Floats | None) -> Floats:
        ones, values = self._basis.sum(axis=0), self._values[0]
        if given is None:
            given = self.as_given.least_squares[0] + np.median(self.as_given.residuals) * ones
        least = float(np.min(1 + shape.g * (values - self._basis @ given) / shape.sigma))
        return given if shape.h or least > 0 else given + (least - _SPARE) * shape.sigma / shape.g * ones

    def _maximised(self, inner: Inner, shape: _Shape, start: Floats | None, enough: Enough) -> Evaluation:
        beta, passes = self._start(shape, start), 1
        if (here := self._pass(inner, shape, beta)) is None:
            raise NoLikelihoodError(
                f"with g {shape.g:g} and h {shape.h:g}, Tukey's transform cannot give the furthest of these "
                "values: raise h or the variance, or bring g nearer to 0"
            )
        step = here.step
        while here.gain > enough():
            there = self._pass(inner, shape, beta + step)
            if (passes := passes + 1) > _MOST_PASSES:
                raise NoLikelihoodError(
                    f"with g {shape.g:g} and h {shape.h:g}, the trend did not settle: use a simpler trend, "
                    "or parameters nearer to the maximum"
                )
            # A gain this small is no more than the rounding of the values that are compared.
            if there and (here.gain < 1e-3 or _height(there, shape) > _height(here, shape)):
                beta, here, step = beta + step, there, there.step
            else:
                step = step / 3
        assert here.evaluation.jacobians is not None
        jacobians = here.evaluation.jacobians + here.gain
        return replace(
            here.evaluation, coefficients=(beta + here.step)[None], jacobians=jacobians, passes=passes
        )

    def _pass(self, inner: Inner, shape: _Shape, beta: Floats) -> _Pass | None:
        """None if the transform cannot give some value. A prime is a derivative in the trend at a site."""
        (g, h, variance, sigma), basis = shape, self._basis
        (n, terms), pairs = basis.shape, np.triu_indices(basis.shape[1])
        with np.errstate(all="ignore"):
            z = links.inverse_of_tau((self._values[0] - basis @ beta) / sigma, g, h)
            # The first three derivatives of tau, over exp(h z^2 / 2).
            grown, skewed, hz = np.exp(g * z), z * exprel(g * z), h * z
            first, slope = grown + hz * skewed, (g + hz) * grown + h * skewed
            second = slope + hz * first
            third = (g * (g + hz) + 2 * h) * grown + h * first + hz * (slope + second)
            logarithms = np.log(first) + hz * z / 2
            inverse, bend = np.exp(-logarithms), second / first
            # Y, -Y' and -Y'', and the Jacobian's two derivatives.
            products = (bend * inverse**2 / sigma)[:, None] * basis[:, pairs[0]] * basis[:, pairs[1]]
            columns = np.column_stack([sigma * z, inverse[:, None] * basis, products])
            rise, fall = bend * inverse / sigma, (third / first - 2 * bend**2) * (inverse / sigma) ** 2
        if not (np.abs(columns).max() < 1e140 and np.isfinite(fall).all()):
            return None

        def summarise(log_determinant: float, root: Floats) -> tuple[_Pass, Floats]:
            with_y, slopes = root.T @ root[:, 0], root[:, 1 : 1 + terms]
            bends = np.zeros((terms, terms))
            bends[pairs] = bends[pairs[::-1]] = with_y[1 + terms :]
            gradient = with_y[1 : 1 + terms] / variance + rise @ basis
            curvatures, axes = np.linalg.eigh(
                (slopes.T @ slopes - bends) / variance + (basis.T * fall) @ basis
            )
            covariance = axes / np.abs(curvatures) @ axes.T
            jacobians, step = -logarithms.sum(keepdims=True), covariance @ gradient
            found = Evaluation(log_determinant, with_y[:1], beta[None], n, covariance / variance, jacobians)
            return _Pass(found, step, float(gradient @ step) / 2), root[:, :1] / math.sqrt(variance)

        return inner(columns, summarise)


def _height(found: _Pass, shape: _Shape) -> float:
    return float(found.evaluation.logliks(shape.variance)[0])
