"""What simulations, likelihoods and predictions return."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixfield.arrays import Floats
from mixfield.errors import InputError, caution
from mixfield.inference.tabular import Labels, Tabular
from mixfield.model.links import Link
from mixfield.solver.compute import Arithmetic

__all__ = ["Arithmetic", "Likelihood", "Prediction", "Simulation"]

NEEDS_DRAWS = (
    "the average of transformed values over a block is not the transform of their average, so an answer in "
    "the data's units needs draws: draw at points within each block, back-transform those, and average them"
)


def numbered(name: str, rows: Floats) -> dict[str, Floats]:
    """One replicate keeps the name, and several are `value_0`, `value_1` and so on."""
    return {name: rows[0]} if len(rows) == 1 else {f"{name}_{at}": row for at, row in enumerate(rows)}


@dataclass(frozen=True, kw_only=True, eq=False)
class Simulation(Tabular):
    """Fields on shared locations: `locations` is (n, dimensions) and `values` is (replicates, n).

    Attributes:
        time: Each point's time, for a model of space and time.
        error: The standard deviation of the known error that each value was given, if any.
        cokrige: The second variable, laid out as `values` is, if the model has one.
    """

    locations: Floats
    values: Floats
    time: Floats | None = None
    error: Floats | None = None
    cokrige: Floats | None = None
    _link: Link | None = field(default=None, repr=False)
    _labels: Labels | None = field(default=None, repr=False)

    def back_transformed(self) -> "Simulation":
        """Conditional draws in the data's units. Under a transform they come on the normal scale."""
        return replace(self, values=self._link.to_data(self.values), _link=None) if self._link else self

    def _columns(self) -> Mapping[str, Any]:
        second = {} if self.cokrige is None else numbered("cokrige", self.cokrige)
        return numbered("value", self.values) | second | ({} if self.error is None else {"error": self.error})


@dataclass(frozen=True, kw_only=True)
class Likelihood(Tabular):
    """The log-likelihood of one field.

    Attributes:
        seconds: The wall time of each whole evaluation. Replicates share their evaluations.
        coefficients: The trend's, in the data's units: intercept, coordinates, then covariates.
        fp64_error: `loglik` less its value in FP64, if that was asked for.
    """

    n: int
    loglik: float
    seconds: tuple[float, ...]
    coefficients: tuple[float, ...]
    arithmetic: Arithmetic
    fp64_error: float | None = None

    _row = "evaluation"

    def _columns(self) -> Mapping[str, Any]:
        errors = {"estimated_error": self.arithmetic.estimated_error, "fp64_error": self.fp64_error}
        known = {name: np.nan if error is None else error for name, error in errors.items()}
        return {"n": self.n, "loglik": self.loglik, **known, "seconds": list(self.seconds)}


@dataclass(frozen=True, kw_only=True, eq=False)
class Prediction(Tabular):
    """Kriging means and variances, in the targets' order. Under a transform they are on the normal scale.

    Attributes:
        variance: The field's: with the trend's uncertainty, and without the nugget.
        clipped: How many variances rounding made negative. They are given as zero.
        nugget: The model's. A new observation has this variance beside the field's.
        block: The width of the squares that it is averaged over, if any.

    >>> import mixfield as mf
    >>> model = mf.Model(kernel="exponential", trend="none", transform="box-cox")
    >>> theta = {"variance": 2, "range": 1, "power": 0}
    >>> far = mf.predict([[0, 0], [1, 0]], [1.0, 2.0], [[100, 0]], theta, model=model).back_transformed()
    >>> far.mean.round(3).tolist(), far.quantile(0.5).round(3).tolist(), far.exceedance(1).round(3).tolist()
    ([2.718], [1.0], [0.5])
    """

    mean: Floats
    variance: Floats
    clipped: int
    arithmetic: Arithmetic
    nugget: float = 0.0
    block: float | None = None
    _link: Link | None = field(default=None, repr=False)
    _normal: "Prediction | None" = field(default=None, repr=False)
    _labels: Labels | None = field(default=None, repr=False)

    def with_nugget(self) -> "Prediction":
        """The forecast of a new observation, in place of the field."""
        if self._normal:
            return self._normal.with_nugget().back_transformed()
        if self.block:
            raise InputError("the nugget averages to nothing over a block: leave out one of the two")
        return replace(self, variance=self.variance + self.nugget, nugget=0.0)

    def back_transformed(self) -> "Prediction":
        """The mean and variance in the data's units. One that does not exist is NaN, with a warning."""
        if self._normal or (link := self._to_data()) is None:
            return self
        mean, variance = link.moments(self.mean, self.variance)
        if missing := int(np.isnan(variance).sum()):
            no_mean = int(np.isnan(mean).sum())
            caution(
                f"in the data's units the variance does not exist at {missing} of {len(mean)} points"
                + f", nor the mean at {no_mean}" * bool(no_mean)
                + ": the transform gives too heavy a tail, as a negative Box-Cox power always does. They are "
                "left missing. The median and other quantiles do exist, and so does the mean at power 0"
            )
        return replace(self, mean=mean, variance=variance, _normal=self)

    def quantile(self, probability: float) -> Floats:
        """On the scale of `mean`."""
        from scipy.special import ndtri

        if not 0 < probability < 1:
            raise InputError(f"a quantile's probability is {probability:g}: give one between 0 and 1")
        normal = self._normal or self
        found = np.asarray(normal.mean + ndtri(probability) * np.sqrt(normal.variance))
        return self._link.to_data(found) if self._normal and self._link else found

    def exceedance(self, level: ArrayLike) -> Floats:
        """The probability of a value above `level`, which is always in the data's units."""
        from scipy.special import ndtr

        levels = np.asarray(self._labels.at_points(level, "level") if self._labels else level, float)
        if levels.shape not in ((), (1,), self.mean.shape):
            raise InputError(f"the levels have shape {levels.shape}: give one, or one for each target")
        normal, levels = self._normal or self, np.broadcast_to(levels, self.mean.shape)
        if not np.isfinite(levels).all():
            raise InputError("the level to exceed is not a finite number: give one, in the data's units")
        excess = normal.mean - (link.to_normal(levels) if (link := self._to_data()) else levels)
        certain, deviation = np.where(excess > 0, np.inf, -np.inf), np.sqrt(normal.variance)
        return np.asarray(ndtr(np.divide(excess, deviation, out=certain, where=deviation > 0)))

    def _take(self, rows: slice) -> "Prediction":
        """Of one on the normal scale."""
        link = self._link and self._link.take(rows)
        return replace(self, mean=self.mean[rows], variance=self.variance[rows], _link=link, _labels=None)

    def _to_data(self) -> Link | None:
        if self._link and self.block:
            raise InputError(NEEDS_DRAWS)
        return self._link

    def _columns(self) -> Mapping[str, Any]:
        return {"mean": self.mean, "variance": self.variance}
