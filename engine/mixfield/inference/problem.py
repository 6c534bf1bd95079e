"""Data and model together, and the likelihood that any solver gives them."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from mixfield.arrays import Floats, Indices
from mixfield.errors import NotPositiveDefiniteError
from mixfield.inference import marginals
from mixfield.inference.checks import (
    as_covariates,
    as_errors,
    as_locations,
    as_replicates,
    as_second_variable,
    as_times,
    check_distinct,
    rows_with_values,
)
from mixfield.inference.evaluation import Evaluation, Inner
from mixfield.inference.frames import one_field
from mixfield.inference.labels import check_longitude_first, check_same_rows, column_names, split_column
from mixfield.inference.settings import Model, Theta
from mixfield.inference.tukey import Tukey
from mixfield.model.correlation import Correlation
from mixfield.model.extent import Extent
from mixfield.model.sites import Sites
from mixfield.model.terms import Design, Levels, check_intercept, terms_and_factors
from mixfield.model.trend import PairedTrend, Trend
from mixfield.solver.contract import Approximate, Solver, Summarise, Summary

# What the last of Newton's steps in a trend may gain, which is added to the value and leaves far less error.
_LAST_GAIN_IN_FP64, _LAST_GAIN_IN_A_SEARCH, _LAST_GAIN = 1e-10, 1e-3, 1e-2
# With fewer points than this, single values bend the likelihood sharply, and further steps cost little.
_MANY = 10_000


@dataclass(frozen=True, eq=False)
class Placed:
    """A caller's locations, times and known errors, checked; and the model, with those two resolved."""

    model: Model
    locations: Floats
    time: Floats | None
    error: Floats | None
    names: tuple[str, ...]
    sites: Sites

    @classmethod
    def of(cls, given: ArrayLike, model: Model, time: ArrayLike | None, error: ArrayLike | None) -> "Placed":
        given, time = split_column(given, model.time, time, "time")
        given, error = split_column(given, model.error, error, "error")
        model = replace(model, time=model.time or time is not None, error=model.error or error is not None)
        if model.distance != "euclidean":
            check_longitude_first(column_names(given), "locations")
        locations = as_locations(given)
        times = None if time is None else as_times(time, len(locations))
        errors = None if error is None else as_errors(error, len(locations))
        return cls(
            model, locations, times, errors, column_names(given), Sites.of(model, locations, times, errors)
        )


def check_repeats(sites: Sites, nuggets: Theta, rows: Indices) -> None:
    """Refuse repeats of a variable whose nugget is zero.

    `rows` has each site's place in the caller's data.
    """
    for name, own in (("nugget", ~sites.second), ("nugget2", sites.second)):
        if nuggets.get(name) == 0:
            check_distinct(sites.take(np.flatnonzero(own)), rows[own])


class Problem:
    """Checked replicates on shared sites.

    Attributes:
        model: With its trend, and whether it has times, known errors and a second variable, resolved.
        whole_model: The same, with the terms and factors that the covariates were made from, if they were.
        coordinate_names, covariate_names: Those of a data frame's columns. Arrays have none.
        index: That of the locations' data frame, if any.
        factors: The levels of those among the covariates.
        given, cokrige: Each variable's values, with a column for each row of the `locations`.
        values: With a column for each of the n `sites`: those that the first variable has, then the second.
        rows: Each site's row of the `locations`.
        marginal: How the values become normal.
    """

    def __init__(
        self,
        locations: ArrayLike,
        values: ArrayLike,
        model: Model,
        covariates: ArrayLike | None = None,
        time: ArrayLike | None = None,
        error: ArrayLike | None = None,
        cokrige: ArrayLike | None = None,
    ) -> None:
        check_same_rows(locations, covariates=covariates, time=time, error=error, cokrige=cokrige)
        locations, cokrige = split_column(locations, model.cokrige, cokrige, "cokrige")
        model = replace(model, cokrige=model.cokrige or cokrige is not None, covariates=(), factors=())
        placed, trend = Placed.of(locations, model, time, error), model.trend or "constant"
        self.model, self.sites = replace(placed.model, trend=trend), placed.sites
        self.locations, self.time, self.error = placed.locations, placed.time, placed.error
        self.coordinate_names, self.covariate_names = placed.names, column_names(covariates)
        self.index = getattr(locations, "index", None) if hasattr(locations, "iloc") else None
        self.factors: Levels = covariates.levels if isinstance(covariates, Design) else {}
        made = self.covariate_names if isinstance(covariates, Design) else ()
        terms, factors = terms_and_factors(made, self.factors)
        self.whole_model = replace(self.model, covariates=terms, factors=factors)
        self._limits: marginals.Limits = {}
        check_intercept(trend, self.factors)
        count = len(self.locations)
        self.covariates, self.rows = as_covariates(covariates, count), np.arange(count)
        given = as_replicates(values, count, missing=cokrige is not None)
        if cokrige is None:
            self.trend = self._trend_at(slice(None))
            self._hold(given, None)
        else:
            second = as_second_variable(cokrige, given.shape)
            parts = rows_with_values(given, "values"), rows_with_values(second, "second variable's values")
            self.sites, self.rows = self.sites.pair(*parts), np.concatenate(parts)
            self.trend = PairedTrend(*map(self._trend_at, parts))
            self._hold(given, second)
        self.n, self.terms = self.trend.basis.shape

    def _trend_at(self, rows: Indices | slice) -> Trend:
        kind, distance = str(self.model.trend), self.model.distance
        return Trend(kind, self.locations[rows], self.covariates[rows], distance, self.covariate_names)

    def _hold(self, given: Floats, cokrige: Floats | None) -> None:
        self.given, self.cokrige, self.values = given, cokrige, given
        model, basis = self.model, self.trend.basis
        self.marginal: marginals.Marginal
        if cokrige is not None:
            second = self.sites.second
            self.values = np.hstack([given[:, self.rows[~second]], cokrige[:, self.rows[second]]])
            self.marginal = marginals.TwoVariables(basis, self.values, model.reml, int(np.sum(~second)))
        elif model.transform == "box-cox":
            self.marginal = marginals.BoxCox(basis, given, model.trend != "none", self._limits)
        elif model.transform:
            self.marginal = Tukey(basis, given, self._limits)
        else:
            self.marginal = marginals.Marginal(basis, given, model.reml)

    @cached_property
    def extent(self) -> Extent:
        return Extent.of(self.sites)

    @property
    def beside_locations(self) -> list[Floats | Indices | None]:
        """What else a key must hold.

        Data with no times, known errors or second variable add nothing to it.
        """
        if self.cokrige is not None:
            return [self.time, self.error, self.rows, self.sites.points[:, -1]]
        return [] if self.time is None and self.error is None else [self.time, self.error]

    def complete(self, theta: Theta) -> dict[str, float]:
        """Check theta against the model and these sites, and return every parameter."""
        theta = self.model.complete(theta, self.locations.shape[1])
        check_repeats(self.sites, theta, self.rows)
        return theta

    def within(self, limits: marginals.Limits) -> "Problem":
        """The same, for a search that keeps a transform's parameters within these limits."""
        other = copy.copy(self)
        if self.model.transform:
            other._limits = limits
            other._hold(self.given, self.cokrige)
        return other

    def replicate(self, index: int) -> "Problem":
        other, rows = copy.copy(self), slice(index, index + 1)
        other._hold(self.given[rows].copy(), None if self.cokrige is None else self.cokrige[rows].copy())
        return other

    def batches(self) -> list["Problem"]:
        """The replicates that can share an evaluation: all, unless each must find its own trend."""
        alone = isinstance(self.marginal, Tukey)
        return [self.replicate(index) for index in range(len(self.values))] if alone else [self]

    def evaluate(
        self, solver: Solver, correlation: Correlation, variance: float | None, searching: bool = False
    ) -> Evaluation:
        """With no variance, the solver's tolerance is met at the one that maximises the likelihood."""

        def enough() -> float:
            in_fp64 = (
                _LAST_GAIN_IN_A_SEARCH * min(1, self.n / _MANY) ** 2 if searching else _LAST_GAIN_IN_FP64
            )
            return in_fp64 if solver.arithmetic.in_fp64 else _LAST_GAIN

        return self.marginal.evaluate(partial(solver.evaluate, correlation), correlation, variance, enough)

    def approximate(
        self, vecchia: Approximate, correlation: Correlation, variance: float | None
    ) -> Evaluation:
        """Raises a NumericalError where there is no value."""
        return self.marginal.approximate(partial(_inner, vecchia), correlation, variance)


def problem_of_one(
    locations: ArrayLike,
    values: ArrayLike | str | None,
    model: Model,
    covariates: ArrayLike | None,
    time: ArrayLike | None,
    error: ArrayLike | None,
    cokrige: ArrayLike | None,
) -> Problem:
    """From one field, whose parts may be given by name."""
    locations, values, covariates = one_field(locations, values, model, covariates, cokrige)
    return Problem(locations, values, model, covariates, time, error, cokrige)


def _inner(vecchia: Approximate, correlation: Correlation) -> Inner:
    def inner(columns: Floats, summarise: Summarise[Summary], /) -> Summary:
        solved = vecchia.half_solve(correlation, columns)
        if solved is None or not (np.isfinite(solved[0]) and np.isfinite(solved[1]).all()):
            raise NotPositiveDefiniteError("the covariance matrix is not positive definite among neighbours")
        return summarise(*solved)[0]

    return inner
