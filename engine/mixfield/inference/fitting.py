"""Maximum likelihood: each replicate goes to its method, and comes back as a `Fit`."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from time import perf_counter
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from mixfield.devices.blas import serial_blas
from mixfield.errors import NotPositiveDefiniteError, caution
from mixfield.inference.cautions import RESULT_VERSION
from mixfield.inference.checks import rows_in
from mixfield.inference.fingerprints import Fingerprint, fingerprint
from mixfield.inference.fitted import Fit, caution_about_stored, fit_from_record
from mixfield.inference.frames import by_name, one_field
from mixfield.inference.journal import Journal, Replay, look_up
from mixfield.inference.likelihood import fp64_logliks
from mixfield.inference.problem import Problem
from mixfield.inference.results import Arithmetic
from mixfield.inference.search import fast, paper
from mixfield.inference.search.constraints import Constraints
from mixfield.inference.search.explanations import NOISE, ONLY_ERRORS, is_noise, is_only_errors, on_bounds
from mixfield.inference.search.fused import search_fused
from mixfield.inference.search.objective import (
    Objective,
    Outcome,
    OutOfEvaluationsError,
    PrecisionRaisedError,
)
from mixfield.inference.search.pilot import Pilot
from mixfield.inference.settings import Compute, Model, Search, check_settings
from mixfield.inference.sizes import check_size, replicates_in
from mixfield.inference.uncertainty import Uncertainty, uncertainty
from mixfield.model.correlation import Correlation
from mixfield.model.fixed_tables import NoTableError
from mixfield.model.model import NUGGETS
from mixfield.solver.choice import has_fast_products, solver_for, unless_asked
from mixfield.solver.compute import AUTO, CHOLESKY, ITERATIVE
from mixfield.solver.contract import Approximate, Solver
from mixfield.solver.making import for_search, make_solver

Progress = Callable[[int, int, float | None], None]
"""Told, after each factorization, the fits done, the factorizations of this search and its best value."""

Found = TypeVar("Found")


def fit(
    locations: ArrayLike,
    values: ArrayLike | str | None = None,
    *,
    model: Model = Model(),
    compute: Compute = Compute(),
    search: Search = Search(),
    covariates: ArrayLike | None = None,
    time: ArrayLike | None = None,
    error: ArrayLike | None = None,
    cokrige: ArrayLike | None = None,
    verify: bool = False,
    progress: Progress | None = None,
    journal: Journal | None = None,
) -> Fit:
    """Estimate the covariance parameters and the trend of one field, by maximum likelihood.

    A numerical failure raises no exception: it is reported in the result's `status` and `message`.

    Args:
        locations: A row of one, two or three coordinates for each point. Or a data frame or a labelled
            array that holds the values too, which are then given by name.
        covariates: Further columns of the trend, with a row for each point.
        time: Each value's time, for a model of space and time. Dates are taken in days.
        error: The known standard deviation of each value's measurement error.
        cokrige: A second variable's values, for the bivariate Matérn. Either may be NaN in a row.
        verify: Evaluate once more in FP64 at the estimate, and report the difference.
        journal: Receives each finished evaluation and fit. Given again, it spares that work.

    >>> import mixfield as mf
    >>> model = mf.Model(kernel="exponential")
    >>> field = mf.simulate(200, {"variance": 1.5, "range": 0.1}, model=model, seed=1)
    >>> fit = mf.fit(field.locations, field.values[0], model=model)
    >>> fit.status
    'converged'
    >>> abs(fit.theta["range"] - 0.1) < 2 * fit.standard_errors["range"]
    True
    """
    locations, field, covariates = one_field(locations, values, model, covariates, cokrige)
    (result,) = fit_replicates(
        locations,
        field,
        model=model,
        compute=compute,
        search=search,
        covariates=covariates,
        time=time,
        error=error,
        cokrige=cokrige,
        verify=verify,
        progress=progress,
        journal=journal,
    )
    return result


@serial_blas()
def fit_replicates(
    locations: ArrayLike,
    values: ArrayLike,
    *,
    model: Model = Model(),
    compute: Compute = Compute(),
    search: Search = Search(),
    covariates: ArrayLike | None = None,
    time: ArrayLike | None = None,
    error: ArrayLike | None = None,
    cokrige: ArrayLike | None = None,
    verify: bool = False,
    progress: Progress | None = None,
    journal: Journal | None = None,
) -> list[Fit]:
    """The result of `fit` for each row of `values`.

    Except under the `fused` method, no replicate's fit depends on another replicate.

    >>> import mixfield as mf
    >>> model = mf.Model(kernel="exponential")
    >>> fields = mf.simulate(200, {"variance": 1.5, "range": 0.1}, model=model, replicates=2, seed=1)
    >>> [fit.status for fit in mf.fit_replicates(fields.locations, fields.values, model=model)]
    ['converged', 'converged']
    """
    check_settings(model=model, compute=compute, search=search)
    check_size(rows_in(locations), compute, replicates_in(values), verify, together=search.method == "fused")
    if model.trend is None and search.method == "paper":
        model = replace(model, trend="none")
    locations, values, covariates = by_name(locations, values, model, covariates)
    problem = Problem(locations, values, model, covariates, time, error, cokrige)
    fits = _Fitter(problem, compute, search, progress, journal).run()
    if verify:
        fits = [_verified(each, {} if journal is None else journal) for each in fits]
    caution_about_stored(
        fits, "the checkpoint", "To redo them, fit again with a new checkpoint, or with none"
    )
    return fits


def _verified(result: Fit, journal: Journal) -> Fit:
    if result.theta is None or result.loglik is None:
        return result
    problem = result._problem()
    data = (result.locations, problem.values, problem.model, result.covariates)
    key = fingerprint(*data, result.compute, result.theta, *problem.beside_locations) / "fp64"
    if (exact := look_up(journal, key)[0]) is None:
        try:
            compute = for_search(result.compute, problem.n)
            exact = float(fp64_logliks(problem, problem.complete(result.theta), compute)[0])
        except NotPositiveDefiniteError as error:
            exact = str(error)
        journal[key.current] = exact
    if isinstance(exact, str):
        return replace(result, status="not_positive_definite", message=f"at the estimate, {exact}")
    return replace(result, fp64_error=result.loglik - exact)


def _restarting(search: Callable[[], Found]) -> Found:
    while True:
        try:
            return search()
        except PrecisionRaisedError:
            continue


@dataclass(frozen=True)
class _Searched:
    """An outcome, and what it took."""

    outcome: Outcome
    method: str
    arithmetic: Arithmetic
    factorizations: float
    seconds_replayed: float
    result_version: int
    vecchia: Approximate


def _result_version(objective: Objective) -> int:
    """Of the evaluations that format version 1 saved, only those that `auto` checked are in doubt."""
    checked = objective.solver.arithmetic.estimated_error is not None
    return 1 if checked and objective.replay.used_version_1 else RESULT_VERSION


class _Fitter:
    def __init__(
        self,
        problem: Problem,
        compute: Compute,
        search: Search,
        progress: Progress | None,
        journal: Journal | None,
    ) -> None:
        self._journal = journal
        self._constraints = Constraints(problem.model, search, problem.locations.shape[1])
        problem = problem.within(self._constraints.limits)
        self._problem, self._compute, self._search, self._progress = problem, compute, search, progress
        if search.method == "paper":
            paper.check_model(self._constraints)
        self._constraints.check_data(problem)
        self._tolerance = search.tolerance or (paper if search.method == "paper" else fast).TOLERANCE
        together = len(problem.values) if search.method == "fused" else 1
        self._choose(solver_for(compute, problem.n, together, has_fast_products(problem.sites)))
        if self._chosen != compute.solver == AUTO and self._was_begun_by_the_cholesky():
            self._choose(CHOLESKY)
        self._solver: Solver | None = None
        self._as_new: dict[str, Any] = {}
        self._done = 0

    def _choose(self, solver: str) -> None:
        self._chosen, self._pilot = solver, Pilot(self._problem.sites, self._compute, solver)

    def _was_begun_by_the_cholesky(self) -> bool:
        if not self._journal or self._chosen == CHOLESKY:
            return False
        fused = self._search.method == "fused"
        key = self._key(self._problem if fused else self._problem.replicate(0), CHOLESKY)
        return any(each.startswith((key.current, key.version_1)) for each in self._journal)

    def run(self) -> list[Fit]:
        try:
            return self._run()
        except NoTableError as error:
            if self._compute.solver != AUTO or self._chosen == CHOLESKY:
                raise
            caution(f"the fit uses the Cholesky, because {str(error).partition(': ')[0]}")
        self._choose(CHOLESKY)
        self._solver, self._done = None, 0
        return self._run()

    def _run(self) -> list[Fit]:
        journal = {} if self._journal is None else self._journal
        batch = self._key(self._problem) if self._search.method == "fused" else None
        fits = []
        for index in range(len(self._problem.values)):
            problem = self._problem.replicate(index)
            key = self._key(problem) / (batch or "alone") / f"fit within {self._search.max_evaluations}"
            record, of_version_1 = look_up(journal, key)
            if record is None:
                journal[key.current] = record = self._fit(problem, index)
            elif of_version_1:
                record = record | {"result_version": 1}
            fits.append(fit_from_record(record, problem, self._compute))
            self._done += 1
        self._solver = None
        return fits

    def _key(self, problem: Problem, solver: str = "") -> Fingerprint:
        """A search that is allowed more evaluations goes on from where one with fewer stopped."""
        data = (problem.locations, problem.values, problem.covariates)
        search = replace(self._search, max_evaluations=1)
        # `auto` may go on to the Cholesky, so its steps are not those of either solver.
        unasked = ["iterative first"] * ((solver or self._chosen) == ITERATIVE != self._compute.solver)
        return fingerprint(*data, problem.model, self._compute, search, *problem.beside_locations, *unasked)

    def _fit(self, problem: Problem, index: int) -> dict[str, Any]:
        found, factorizations, seconds = self._fused if self._search.method == "fused" else ([], 0.0, 0.0)
        start, mine = perf_counter(), found[index] if found else ""
        searched = self._search_alone(problem) if isinstance(mine, str) else mine
        note = f"fitted on its own, because {mine}" if mine and isinstance(mine, str) else ""
        return self._describe(problem, searched, note) | {
            "factorizations": factorizations + searched.factorizations if found else searched.factorizations,
            "seconds": seconds + searched.seconds_replayed + perf_counter() - start,
        }

    def _objective(self, problem: Problem, typical: Correlation | None) -> Objective:
        # Buffers and plans serve every replicate, but what `auto` learnt from one must not reach the next.
        if self._solver is None or typical is not None:
            self._solver = None  # The matrix never exists twice.
            compute = self._compute
            if self._chosen == CHOLESKY:
                compute = for_search(unless_asked(compute), problem.n)
            self._solver = make_solver(problem.sites, compute, typical, len(problem.values), searching=True)
            self._as_new = self._solver.state()
        self._solver.restore(self._as_new)
        report = partial(self._progress, self._done) if self._progress else lambda *_: None
        key = self._key(problem)
        # Format version 1 built the trend from the longitudes as they were written: another likelihood.
        replay = Replay(self._journal, replace(key, version_1=key.current) if problem.trend.moved else key)
        return Objective(problem, self._solver, self._search.max_evaluations, report, replay)

    @cached_property
    def _fused(self) -> tuple[list[_Searched | str], float, float]:
        """What each replicate gets, or why nothing; and a replicate's share of factorizations and seconds."""
        count, start = len(self._problem.values), perf_counter()
        if not self._problem.model.is_normal:
            return (
                ["a transform or a second variable leaves the replicates no grid to share"] * count,
                0.0,
                0.0,
            )
        approximation = self._pilot.approximation(self._problem, self._constraints)
        objective = self._objective(self._problem, approximation.vecchia.typical)
        try:
            outcomes = _restarting(lambda: search_fused(objective, approximation, self._tolerance))
        except OutOfEvaluationsError:
            outcomes = ["the shared grid needs more than max_evaluations"] * count
        shared = objective.solver.arithmetic, 0, 0.0, _result_version(objective), approximation.vecchia
        found = [o if isinstance(o, str) else _Searched(o, "fused", *shared) for o in outcomes]
        seconds = objective.seconds_replayed + perf_counter() - start
        return found, objective.factorizations / count, seconds / count

    def _search_alone(self, problem: Problem) -> _Searched:
        approximation = self._pilot.approximation(problem, self._constraints)
        objective = self._objective(problem, approximation.vecchia.typical)
        if self._search.method == "paper":
            method, search = (
                "paper",
                partial(paper.search_as_in_paper, objective, self._constraints, self._pilot),
            )
        else:
            method, search = "fast", partial(fast.search_fast, objective, approximation)
        try:
            outcome = _restarting(lambda: search(self._tolerance))
        except OutOfEvaluationsError:
            message = f"the search used its {self._search.max_evaluations} factorizations: allow it more"
            outcome = Outcome("max_evaluations", message, *(objective.best or ()))
        return _Searched(
            outcome,
            method,
            objective.solver.arithmetic,
            objective.factorizations,
            objective.seconds_replayed,
            _result_version(objective),
            approximation.vecchia,
        )

    def _describe(self, problem: Problem, searched: _Searched, note: str) -> dict[str, Any]:
        outcome, constraints = searched.outcome, self._constraints
        status, message, found_noise = outcome.status, outcome.message, False
        of_bounds = ""
        theta = loglik = None
        errors = Uncertainty(dict.fromkeys(constraints.free), None, None)
        coefficients: tuple[float, ...] = ()
        coefficient_errors: tuple[float, ...] = ()
        if outcome.point is not None and outcome.evaluation is not None:
            correlation, evaluation = outcome.point.correlation, outcome.evaluation
            variance = float(evaluation.variances(outcome.point.variance)[0])
            found = correlation.parameters(problem.model, variance)
            theta = {name: found[name] for name in constraints.parameters} | constraints.fixed
            errors = uncertainty(searched.vecchia, problem, theta, constraints.free, outcome.at_bound)
            loglik = float(evaluation.logliks(variance)[0])
            if status == "converged" and outcome.at_bound:
                far = correlation.at(problem.extent.diameter) > 0.5
                status = "at_bound"
                of_bounds = on_bounds(outcome.at_bound, theta, constraints, searched.method, far)
            found_noise = status != "max_evaluations" and is_noise(problem, correlation, loglik)
            # The paper's bounds, or the caller's, may be all that keeps the fit from the correlation.
            if found_noise and not (constraints.lower or constraints.upper or searched.method == "paper"):
                message = of_bounds = ""
            if "variance" in constraints.free and is_only_errors(problem, variance + found["nugget"]):
                of_bounds, message, found_noise = ONLY_ERRORS, "", False
            theta = {
                name: value
                for name, value in theta.items()
                if constraints.fixed.get(name) != 0 or name not in NUGGETS
            }
            coefficient_errors = errors.of_trend(problem, evaluation, variance)
            coefficients = problem.trend.coefficients(evaluation.coefficients[0])
        return {
            **{
                name: getattr(errors, name)
                for name in ("standard_errors", "microergodic", "microergodic_error")
            },
            "status": status,
            "message": "; ".join(filter(None, (of_bounds, message, NOISE * found_noise, errors.note, note))),
            "method": searched.method,
            "theta": theta,
            "loglik": loglik,
            "at_bound": outcome.at_bound,
            "coefficients": coefficients,
            "coefficient_errors": coefficient_errors,
            "arithmetic": asdict(searched.arithmetic),
            "result_version": searched.result_version,
        }
