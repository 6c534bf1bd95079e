"""The Gaussian log-likelihood at given parameters."""

from time import perf_counter

import numpy as np
from numpy.typing import ArrayLike

from mixfield.arrays import Floats
from mixfield.devices.blas import serial_blas
from mixfield.errors import NumericalError
from mixfield.inference.checks import rows_in
from mixfield.inference.frames import by_name, one_field
from mixfield.inference.problem import Problem
from mixfield.inference.results import Likelihood
from mixfield.inference.settings import Compute, Model, Theta, check_settings
from mixfield.inference.sizes import check_repeat, check_size, replicates_in
from mixfield.model.correlation import Correlation
from mixfield.solver.choice import in_fp64
from mixfield.solver.contract import Solver
from mixfield.solver.making import make_reference, make_solver


def loglik(
    locations: ArrayLike,
    values: ArrayLike | str | None,
    theta: Theta,
    *,
    model: Model = Model(),
    compute: Compute = Compute(),
    covariates: ArrayLike | None = None,
    time: ArrayLike | None = None,
    error: ArrayLike | None = None,
    cokrige: ArrayLike | None = None,
    repeat: int = 1,
    verify: bool = False,
) -> Likelihood:
    """The Gaussian log-likelihood of one field at the parameters `theta`.

    It is -(n log 2 pi + log det C + r^T C^-1 r) / 2, where r is the values less their best-fitting trend.

    Args:
        locations: A row of one, two or three coordinates for each point. Or a data frame or a labelled
            array that holds the values too, which are then given by name.
        covariates: Further columns of the trend, with a row for each point.
        time: Each value's time, for a model of space and time. Dates are taken in days.
        error: The known standard deviation of each value's measurement error.
        cokrige: A second variable's values, for the bivariate Matérn. Either may be NaN in a row.
        repeat: How many whole evaluations to time.
        verify: Evaluate once more in FP64, and report the difference.

    Two sites this far apart are independent, so the result is -(2 log 2 pi + 1 + 4) / 2:

    >>> import mixfield as mf
    >>> model = mf.Model(kernel="exponential", trend="none")
    >>> result = mf.loglik([[0, 0], [100, 0]], [1.0, 2.0], {"variance": 1, "range": 1}, model=model)
    >>> round(result.loglik, 4)
    -4.3379
    """
    locations, field, covariates = one_field(locations, values, model, covariates, cokrige)
    (result,) = loglik_replicates(
        locations,
        field,
        theta,
        model=model,
        compute=compute,
        covariates=covariates,
        time=time,
        error=error,
        cokrige=cokrige,
        repeat=repeat,
        verify=verify,
    )
    return result


@serial_blas()
def loglik_replicates(
    locations: ArrayLike,
    values: ArrayLike,
    theta: Theta,
    *,
    model: Model = Model(),
    compute: Compute = Compute(),
    covariates: ArrayLike | None = None,
    time: ArrayLike | None = None,
    error: ArrayLike | None = None,
    cokrige: ArrayLike | None = None,
    repeat: int = 1,
    verify: bool = False,
) -> list[Likelihood]:
    """The result of `loglik` for each row of `values`, all from one factorization.

    >>> import mixfield as mf
    >>> model = mf.Model(kernel="exponential", trend="none")
    >>> values = [[1.0, 2.0], [0.0, 0.0]]
    >>> results = mf.loglik_replicates([[0, 0], [100, 0]], values, {"variance": 1, "range": 1}, model=model)
    >>> [round(each.loglik, 4) for each in results]
    [-4.3379, -1.8379]
    """
    check_settings(model=model, compute=compute)
    check_repeat(repeat)
    check_size(rows_in(locations), compute, replicates_in(values), verify)
    locations, values, covariates = by_name(locations, values, model, covariates)
    problem = Problem(locations, values, model, covariates, time, error, cokrige)
    theta = problem.complete(theta)
    correlation = Correlation.of(problem.model, theta)
    solver = make_solver(problem.sites, compute, correlation, len(problem.values))
    seconds = []
    for _ in range(repeat):
        start = perf_counter()
        found = [batch.evaluate(solver, correlation, theta["variance"]) for batch in problem.batches()]
        seconds.append(perf_counter() - start)
    logliks = np.concatenate([each.logliks(theta["variance"]) for each in found])
    in_basis, arithmetic = np.vstack([each.coefficients for each in found]), solver.arithmetic
    if not np.isfinite(logliks).all():
        raise NumericalError("the log-likelihood overflows: rescale the values, or raise the variance")
    del solver  # The FP64 matrix takes its place.
    errors = (logliks - fp64_logliks(problem, theta, compute)).tolist() if verify else [None] * len(logliks)
    return [
        Likelihood(
            n=problem.n,
            loglik=float(value),
            seconds=tuple(seconds),
            coefficients=problem.trend.coefficients(coefficients),
            arithmetic=arithmetic,
            fp64_error=miss,
        )
        for value, coefficients, miss in zip(logliks, in_basis, errors, strict=True)
    ]


def fp64_logliks(problem: Problem, theta: Theta, compute: Compute) -> Floats:
    correlation = Correlation.of(problem.model, theta)
    return _logliks(problem, make_solver(problem.sites, in_fp64(compute), correlation), theta)


@serial_blas()
def tighter_logliks(problem: Problem, theta: Theta, compute: Compute, neighbours: int) -> Floats:
    """The reference for an iterative evaluation with these settings and `neighbours`."""
    correlation = Correlation.of(problem.model, theta := problem.complete(theta))
    return _logliks(problem, make_reference(problem.sites, compute, correlation, neighbours), theta)


def _logliks(problem: Problem, solver: Solver, theta: Theta) -> Floats:
    correlation = Correlation.of(problem.model, theta)
    found = (batch.evaluate(solver, correlation, theta["variance"]) for batch in problem.batches())
    return np.concatenate([each.logliks(theta["variance"]) for each in found])
