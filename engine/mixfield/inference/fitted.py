"""A fitted model, which predicts."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from mixfield.arrays import Floats
from mixfield.errors import NumericalError, caution
from mixfield.inference.cautions import RESULT_VERSION, doubts, summary
from mixfield.inference.kriging import predict, simulate_conditional
from mixfield.inference.labels import matched_coordinates, matched_covariates, split_column
from mixfield.inference.problem import Problem
from mixfield.inference.results import Arithmetic, Prediction, Simulation
from mixfield.inference.settings import Compute, Model
from mixfield.model.meridians import Meridians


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

    def predict(
        self,
        targets: ArrayLike,
        *,
        covariates: ArrayLike | None = None,
        time: ArrayLike | None = None,
        refine: bool = False,
        compute: Compute | None = None,
    ) -> Prediction:
        """Krige at `targets`, where the model's covariates take the values `covariates`.

        A model of space and time needs a `time` for each target, or one for them all.

        >>> import mixfield as mf
        >>> model = mf.Model(kernel="exponential")
        >>> field = mf.simulate(100, {"variance": 1.5, "range": 0.1}, model=model, seed=1)
        >>> fit = mf.fit(field.locations, field.values[0], model=model)
        >>> kriged = fit.predict([[0.5, 0.5], [3.0, 3.0]])
        >>> bool(kriged.variance[0] < fit.theta["variance"] < kriged.variance[1])
        True
        """
        return predict(**self._arguments(targets, covariates, time, compute), refine=refine)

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
        return simulate_conditional(
            **self._arguments(targets, covariates, time, compute), draws=draws, seed=seed
        )

    def _arguments(
        self,
        targets: ArrayLike,
        covariates: ArrayLike | None,
        time: ArrayLike | None,
        compute: Compute | None,
    ) -> dict[str, Any]:
        if self.theta is None:
            raise NumericalError(f"this fit has no estimate to predict from: {self.message}")
        targets, time = split_column(targets, self.model.time, time, "time")
        return {
            **{
                name: getattr(self, name)
                for name in ("locations", "values", "theta", "model", "covariates", "time", "error")
            },
            "targets": matched_coordinates(targets, self.coordinate_names),
            "target_covariates": matched_covariates(covariates, self.covariate_names),
            "target_time": time,
            "compute": compute or self.compute,
        }


def fit_from_record(record: Mapping[str, Any], problem: Problem, compute: Compute) -> Fit:
    """Join a search's findings, as a journal holds them, to the data."""
    found: dict[str, Any] = deepcopy(dict(record))
    found |= {name: tuple(record[name]) for name in ("at_bound", "coefficients")}
    found["arithmetic"] = Arithmetic.from_json(record["arithmetic"])
    return Fit(
        **found,
        n=problem.n,
        fp64_error=None,
        model=problem.model,
        compute=compute,
        locations=problem.locations,
        values=problem.values[0],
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
