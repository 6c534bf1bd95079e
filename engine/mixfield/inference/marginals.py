"""How the values as given become normal ones with one variance: as they are, by Box-Cox, or by rescaling."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import boxcox

from mixfield.arrays import Floats
from mixfield.errors import InputError, NoLikelihoodError
from mixfield.inference.evaluation import Enough, Evaluation, Inner, NormalValues, as_white_noise
from mixfield.model import links
from mixfield.model.correlation import Correlation

_POWERS = np.linspace(-2, 2, 17).tolist()

Limits = Mapping[str, tuple[float, float]]


def clipped(value: float, name: str, limits: Limits) -> float:
    return float(np.clip(value, *limits.get(name, (-math.inf, math.inf))))


@dataclass(frozen=True, eq=False)
class Normalised:
    """One field on the normal scale, ready for kriging.

    Attributes:
        known: The trend's coefficients, if kriging is to take them as known.
        link: From the trend's basis at some targets, the way back to the data's units there.
    """

    values: Floats
    known: Floats | None = None
    link: Callable[[Floats], links.Link | None] = lambda _: None


class Marginal:
    """Values that are normal as they are. The other kinds override this."""

    def __init__(self, basis: Floats, values: Floats, reml: bool) -> None:
        self._basis, self._values, self._reml = basis, values, reml

    @cached_property
    def as_given(self) -> NormalValues:
        return NormalValues(self._basis, self._values, self._reml)

    @cached_property
    def typical(self) -> dict[str, float]:
        """Starts for its own parameters, as a correlation holds them, taking the values as independent."""
        return {}

    @cached_property
    def scale(self) -> float:
        """The normal values' variance about the trend, at those starts."""
        return float(np.mean(self.as_given.residuals**2))

    @cached_property
    def white_noise(self) -> float:
        """About the highest log-likelihood of independent values."""
        return float(self.as_given.evaluate(as_white_noise, None)[0].logliks(None).mean())

    def evaluate(
        self, inner: Inner, correlation: Correlation, variance: float | None, enough: Enough
    ) -> Evaluation:
        return self.as_given.evaluate(inner, variance)[0]

    def approximate(
        self, inner_for: Callable[[Correlation], Inner], correlation: Correlation, variance: float | None
    ) -> Evaluation:
        """As `evaluate`, for one of the many cheap values of a search."""
        return self.evaluate(inner_for(correlation), correlation, variance, lambda: 0.0)

    def normalised(
        self, correlation: Correlation, variance: float, evaluate: Callable[[], Evaluation]
    ) -> Normalised:
        return Normalised(self._values[0])


class BoxCox(Marginal):
    def __init__(self, basis: Floats, values: Floats, constant: bool, limits: Limits) -> None:
        """With a `constant` in the trend, powers are taken about the geometric mean, to lose no digits."""
        super().__init__(basis, values, reml=False)
        if len(bad := np.flatnonzero((values <= 0).any(axis=0))):
            raise InputError(
                f"the Box-Cox transform needs values above zero, and {len(bad)} are not, such as "
                f"{values[:, bad[0]].min():g}: use the transform tukey-gh, or add a constant to the values"
            )
        self._powers = dict.fromkeys(clipped(power, "power", limits) for power in _POWERS)
        self._logarithms = np.log(values).sum(axis=1)
        self._centre = math.exp(self._logarithms.mean() / values.shape[1]) if constant else 1.0

    def _at(self, inner: Inner, power: float, variance: float | None) -> Evaluation:
        with np.errstate(all="ignore"):
            values = np.power(self._centre, power) * boxcox(self._values / self._centre, power)
        if not 1e-140 < np.abs(values).max() < 1e140:
            raise NoLikelihoodError(
                f"the values to the power {power:g} are beyond FP64's range: bound the power"
            )
        found = NormalValues(self._basis, values).evaluate(inner, variance)[0]
        constant = boxcox(self._centre, power) * self._basis.sum(axis=0)
        return replace(
            found, coefficients=found.coefficients + constant, jacobians=(power - 1) * self._logarithms
        )

    @cached_property
    def _independent(self) -> tuple[float, Evaluation]:
        tried = {power: self._at(as_white_noise, power, None) for power in self._powers}
        return max(tried.items(), key=lambda each: each[1].logliks(None).mean())

    @cached_property
    def typical(self) -> dict[str, float]:
        return {"power": self._independent[0]}

    @cached_property
    def scale(self) -> float:
        return float(self._independent[1].variances(None).mean())

    @cached_property
    def white_noise(self) -> float:
        return float(self._independent[1].logliks(None).mean())

    def evaluate(
        self, inner: Inner, correlation: Correlation, variance: float | None, enough: Enough
    ) -> Evaluation:
        return self._at(inner, correlation.theta["power"], variance)

    def normalised(
        self, correlation: Correlation, variance: float, evaluate: Callable[[], Evaluation]
    ) -> Normalised:
        link = links.BoxCox(correlation.theta["power"])
        return Normalised(link.to_normal(self._values[0]), link=lambda _: link)


class TwoVariables(Marginal):
    """The second variable's values, which follow the `first` count, are scaled to the first's variance."""

    def __init__(self, basis: Floats, values: Floats, reml: bool, first: int) -> None:
        super().__init__(basis, values, reml)
        self._first = first

    def _scaled(self, ratio: float) -> Floats:
        return np.hstack([self._values[:, : self._first], self._values[:, self._first :] / math.sqrt(ratio)])

    def _at(self, inner: Inner, ratio: float, variance: float | None) -> Evaluation:
        (n, terms), replicates = self._basis.shape, len(self._values)
        found = NormalValues(self._basis, self._scaled(ratio), self._reml).evaluate(inner, variance)[0]
        assert found.spread is not None
        units, freedom = (
            np.repeat([1.0, math.sqrt(ratio)], terms // 2),
            n - self._first - self._reml * terms // 2,
        )
        return replace(
            found,
            coefficients=found.coefficients * units,
            spread=found.spread * np.outer(units, units),
            jacobians=np.full(replicates, -freedom * math.log(ratio) / 2),
        )

    @cached_property
    def scale(self) -> float:
        return float(np.mean(self.as_given.residuals[: self._first] ** 2))

    @cached_property
    def typical(self) -> dict[str, float]:
        ratio = float(np.mean(self.as_given.residuals[self._first :] ** 2)) / self.scale
        return {"variance2": ratio, "nugget2": ratio / 20}

    @cached_property
    def white_noise(self) -> float:
        return float(self._at(as_white_noise, self.typical["variance2"], None).logliks(None).mean())

    def evaluate(
        self, inner: Inner, correlation: Correlation, variance: float | None, enough: Enough
    ) -> Evaluation:
        return self._at(inner, correlation.theta["variance2"], variance)

    def normalised(
        self, correlation: Correlation, variance: float, evaluate: Callable[[], Evaluation]
    ) -> Normalised:
        return Normalised(self._scaled(correlation.theta["variance2"])[0])
