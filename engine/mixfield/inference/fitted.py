"""A fitted model, which predicts."""

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from importlib import import_module
from itertools import repeat
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mixfield.arrays import Floats
from mixfield.errors import InputError, NumericalError, caution
from mixfield.inference.cautions import RESULT_VERSION, doubts, summary
from mixfield.inference.cross_validation import CrossValidation, cross_validate
from mixfield.inference.kriging import block_for, draw_from, predict_from
from mixfield.inference.labels import check_index
from mixfield.inference.problem import Problem
from mixfield.inference.results import Arithmetic, Prediction, Simulation
from mixfield.inference.settings import Compute, Model
from mixfield.inference.summaries import as_text, estimate_lines
from mixfield.inference.tabular import Labels, as_frame
from mixfield.inference.targets import TargetSites
from mixfield.model.kernel import Kernel
from mixfield.model.meridians import Meridians
from mixfield.model.terms import Design, Levels

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


class Coefficient(NamedTuple):
    name: str
    estimate: float
    standard_error: float | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Fit:
    """The estimate for one field. A fit that failed has a status and a message, and no theta.

    Attributes:
        status: `converged`, `at_bound`, `not_positive_definite`, `max_evaluations` or `stalled`.
        message: The cause and the remedy, for any status but `converged`; or why a replicate was not fused.
        method: The method that gave this estimate: `fast` if `fused` gave the replicate a fit of its own.
        theta: The model's parameters, with the nugget only if it has one.
        standard_errors: For each estimated parameter; None for one that is not identified, and for one
            at a bound, unless its domain includes both ends, as that of `interaction` does.
        microergodic: The combination of parameters that dense data determine, and its standard error.
        at_bound: The parameters whose estimates lie on a bound.
        coefficients: The trend's, in the data's units: intercept, coordinates, then covariates.
        factorizations: Those of the full matrix in the search. A fused fit has its share, as of `seconds`.
        fp64_error: `loglik` less its value in FP64 at the estimate, if that was asked for.
        model: With its trend resolved.
        coordinate_names, covariate_names: Of the columns that were fitted, if they had names. Targets in a
            data frame are matched to these.
        result_version: The format version under which it was computed, which is older for a stored fit.
        coefficient_errors: The coefficients' standard errors. A fit of format version 1 has none.
        cokrige: The second variable's values, if there is one. `n` then counts the values of both.
        factors: Each factor's levels. `covariates` has a column for each level but the first.
    """

    n: int
    status: str
    message: str
    method: str
    theta: dict[str, float] | None
    loglik: float | None
    standard_errors: dict[str, float | None]
    microergodic: float | None
    microergodic_error: float | None
    at_bound: tuple[str, ...]
    coefficients: tuple[float, ...]
    factorizations: float
    seconds: float
    fp64_error: float | None
    arithmetic: Arithmetic = field(repr=False)
    model: Model = field(repr=False)
    compute: Compute = field(repr=False)
    locations: Floats = field(repr=False)
    values: Floats = field(repr=False)
    covariates: Floats | None = field(repr=False)
    time: Floats | None = field(default=None, repr=False)
    error: Floats | None = field(default=None, repr=False)
    coordinate_names: tuple[str, ...] = field(default=(), repr=False)
    covariate_names: tuple[str, ...] = field(default=(), repr=False)
    result_version: int = field(default=RESULT_VERSION, repr=False)
    coefficient_errors: tuple[float, ...] = field(default=(), repr=False)
    cokrige: Floats | None = field(default=None, repr=False)
    factors: Levels = field(default_factory=dict, repr=False)
    _index: Any = field(default=None, repr=False)

    def predict(
        self,
        targets: ArrayLike,
        *,
        covariates: ArrayLike | None = None,
        time: ArrayLike | None = None,
        refine: bool = False,
        block: float | None = None,
        compute: Compute | None = None,
    ) -> Prediction:
        """Krige at `targets`, where the model's covariates take the values `covariates`.

        A model of space and time needs a `time` for each target, or one for them all. A data frame or a
        labelled grid brings its covariates by name. With `block`, each target is the average over a square
        of that width.

        >>> import mixfield as mf
        >>> model = mf.Model(kernel="exponential")
        >>> field = mf.simulate(100, {"variance": 1.5, "range": 0.1}, model=model, seed=1)
        >>> fit = mf.fit(field.locations, field.values[0], model=model)
        >>> kriged = fit.predict([[0.5, 0.5], [3.0, 3.0]])
        >>> bool(kriged.variance[0] < fit.theta["variance"] < kriged.variance[1])
        True
        """
        problem, theta = self._problem(), self._estimate()
        at = TargetSites.of(problem, targets, covariates, time, block_for(problem, block))
        return predict_from(problem, theta, compute or self.compute, at, refine)

    def simulate(
        self,
        targets: ArrayLike,
        *,
        covariates: ArrayLike | None = None,
        time: ArrayLike | None = None,
        draws: int = 1,
        seed: int = 0,
        compute: Compute | None = None,
    ) -> Simulation:
        """Draw the field at `targets`, given the data.

        >>> import mixfield as mf
        >>> model = mf.Model(kernel="exponential")
        >>> field = mf.simulate(100, {"variance": 1.5, "range": 0.1}, model=model, seed=1)
        >>> fit = mf.fit(field.locations, field.values[0], model=model)
        >>> fit.simulate([[0.5, 0.5], [3.0, 3.0]], draws=10).values.shape
        (10, 2)
        """
        problem, theta = self._problem(), self._estimate()
        at = TargetSites.of(problem, targets, covariates, time)
        return draw_from(problem, theta, compute or self.compute, at, draws, seed)

    def cross_validate(
        self, folds: str | int | ArrayLike = "loo", *, seed: int = 0, compute: Compute | None = None
    ) -> CrossValidation:
        """Forecast each value from the others, at these parameters.

        Args:
            folds: `loo` to leave out one at a time; a number of folds, drawn with `seed`; or each row's fold.

        >>> import mixfield as mf
        >>> model = mf.Model(kernel="exponential")
        >>> field = mf.simulate(100, {"variance": 1.5, "range": 0.1}, model=model, seed=1)
        >>> checked = mf.fit(field.locations, field.values[0], model=model).cross_validate()
        >>> checked.scores.coverage > 0.9
        True
        """
        check_index(self._index, folds=folds)
        found = cross_validate(self._problem(), self._estimate(), compute or self.compute, folds, seed)
        return found if self._index is None else replace(found, _labels=Labels({}, self._index[found.rows]))

    @property
    def trend(self) -> tuple[Coefficient, ...]:
        """The coefficients by name. A factor's are differences from its first level."""
        covariates = 0 if self.covariates is None else self.covariates.shape[1]
        coordinates = self.coordinate_names or "xyz"[: self.locations.shape[1]]
        names = {"none": [], "constant": ["intercept"]}.get(
            str(self.model.trend), ["intercept", *coordinates]
        )
        names += list(self.covariate_names) or [f"covariate {number + 1}" for number in range(covariates)]
        second = self.model.cokrige if isinstance(self.model.cokrige, str) else "the second variable"
        names += [f"{name} of {second}" for name in names if self.model.cokrige]
        return tuple(map(Coefficient, names, self.coefficients, self.coefficient_errors or repeat(None)))

    @property
    def aic(self) -> float | None:
        """Akaike's criterion, which counts the estimated parameters and the trend's coefficients."""
        return self._penalised(2.0)

    @property
    def bic(self) -> float | None:
        """Schwarz's criterion. Under REML its n is the number of contrasts."""
        return self._penalised(math.log(self.n - self.model.reml * len(self.coefficients)))

    def _penalised(self, cost: float) -> float | None:
        count = len(self.standard_errors) + len(self.coefficients)
        return None if self.loglik is None else cost * count - 2 * self.loglik

    def summary(self) -> str:
        """The model and its estimates, as `print` shows them."""
        lines = {"coordinates": ", ".join(self.coordinate_names)} if self.coordinate_names else {}
        lines |= estimate_lines(self)
        return as_text(lines | ({"note": self.message} if self.message else {}))

    def __str__(self) -> str:
        return self.summary()

    def save(self, path: Path | str) -> None:
        """Write it, with its data, as `mixfield fit --out` does."""
        _public().save_fits([self], path)

    @staticmethod
    def load(path: Path | str, *, kernels: Sequence[Kernel] = ()) -> "Fit":
        """Read a file that holds one fit. `kernels` is as in `load_fits`."""
        fits: list[Fit] = _public().load_fits(path, kernels=kernels)
        if len(fits) > 1:
            raise InputError(f"{path} holds {len(fits)} fits: read them with mixfield.load_fits")
        return fits[0]

    def to_pandas(self) -> "pd.DataFrame":
        """The estimate and the standard error of each parameter, and then of each coefficient."""
        rows = [(name, value, self.standard_errors.get(name)) for name, value in self._estimate().items()]
        names, *numbers = zip(*rows, *((f"trend: {name}", *rest) for name, *rest in self.trend), strict=True)
        estimates, errors = np.array(numbers, float)
        return as_frame({"parameter": names, "estimate": estimates, "standard_error": errors}).set_index(
            "parameter"
        )

    def to_xarray(self) -> "xr.Dataset":
        """The same, along the dimension `parameter`."""
        return self.to_pandas().to_xarray()

    def _estimate(self) -> dict[str, float]:
        if self.theta is None:
            raise NumericalError(f"this fit has no estimate to predict from: {self.message}")
        return self.theta

    def _problem(self) -> Problem:
        covariates: ArrayLike | None = self.covariates
        if self.covariates is not None and (self.model.covariates or self.model.factors):
            covariates = Design(self.covariates, self.covariate_names, self.factors)
        data = self.locations, self.values[None], self.model, covariates
        problem = Problem(*data, self.time, self.error, self.cokrige)
        problem.coordinate_names, problem.covariate_names = self.coordinate_names, self.covariate_names
        return problem


def _public() -> ModuleType:
    """Files are a later layer's work, so a fit reaches them as any caller does."""
    return import_module("mixfield")


def fit_from_record(record: Mapping[str, Any], problem: Problem, compute: Compute) -> Fit:
    """Join a search's findings, as a journal holds them, to the data."""
    found: dict[str, Any] = deepcopy(dict(record))
    found |= {
        name: tuple(record[name])
        for name in ("at_bound", "coefficients", "coefficient_errors")
        if name in record
    }
    found["arithmetic"] = Arithmetic.from_json(record["arithmetic"])
    return Fit(
        **found,
        n=problem.n,
        fp64_error=None,
        model=problem.whole_model,
        compute=compute,
        locations=problem.locations,
        values=problem.given[0],
        cokrige=None if problem.cokrige is None else problem.cokrige[0],
        factors=problem.factors,
        _index=problem.index,
        covariates=problem.covariates if problem.covariates.size else None,
        time=problem.time,
        error=problem.error,
        coordinate_names=problem.coordinate_names,
        covariate_names=problem.covariate_names,
    )


def caution_about_stored(fits: Iterable[Fit], source: str, remedy: str) -> None:
    """Warn of the fits of format version 1 that a fault may have touched."""
    if message := summary(source, (_doubts(fit) for fit in fits if fit.result_version == 1), remedy):
        caution(message)


def _doubts(fit: Fit) -> list[str]:
    trend_on_sphere, locations = (
        fit.model.trend == "linear" and fit.model.distance != "euclidean",
        fit.locations,
    )
    return doubts(
        at_bound=fit.at_bound,
        unverified_auto=fit.arithmetic.estimated_error is not None and fit.fp64_error is None,
        split_longitudes=trend_on_sphere
        and bool((Meridians.around(locations).place(locations) != locations).any()),
        stalled_bobyqa=(fit.method, fit.status) == ("paper", "stalled"),
    )
