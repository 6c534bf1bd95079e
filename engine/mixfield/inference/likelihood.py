"""The Gaussian log-likelihood at given parameters."""

import time
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mixfield.arrays import Floats
from mixfield.devices.blas import serial_blas
from mixfield.errors import NumericalError
from mixfield.inference.checks import as_field, as_locations, check_distinct
from mixfield.inference.labels import check_same_rows
from mixfield.inference.problem import Problem, correlation_of
from mixfield.inference.results import Likelihood
from mixfield.inference.settings import Compute, Model, Theta, check_settings
from mixfield.inference.sizes import check_repeat, check_size, replicates_in
from mixfield.solver.cholesky.factored import Factored


def loglik(
    locations: ArrayLike,
    values: ArrayLike,
    theta: Theta,
    *,
    model: Model = Model(),
    compute: Compute = Compute(),
    covariates: ArrayLike | None = None,
    repeat: int = 1,
    verify: bool = False,
) -> Likelihood:
    """-(n log 2 pi + log det C + r^T C^-1 r) / 2, with r the values less their best-fitting trend.

    Args:
        locations: A row of two or three coordinates for each point.
        covariates: Further columns of the trend, with a row for each point.
        repeat: How many whole evaluations to time.
        verify: Evaluate once more in FP64, and report the difference.
    """
    check_same_rows(locations, values=values)
    (result,) = loglik_replicates(
        locations,
        as_field(values),
        theta,
        model=model,
        compute=compute,
        covariates=covariates,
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
    repeat: int = 1,
    verify: bool = False,
) -> list[Likelihood]:
    """`loglik` for each row of `values`, from one factorization."""
    check_settings(model=model, compute=compute)
    check_repeat(repeat)
    theta = model.complete(theta)
    check_size(len(as_locations(locations)), compute, replicates_in(values), verify)
    problem = Problem(locations, values, model, covariates)
    factored = Factored(problem.points, compute)
    if not theta["nugget"]:
        check_distinct(problem.points)
    seconds = []
    for _ in range(repeat):
        start = time.perf_counter()
        evaluation = problem.evaluate(factored, correlation_of(model, theta), theta["variance"])
        seconds.append(time.perf_counter() - start)
    logliks, arithmetic = evaluation.logliks(theta["variance"]), factored.arithmetic
    if not np.isfinite(logliks).all():
        raise NumericalError("the log-likelihood overflows: rescale the values, or raise the variance")
    del factored  # The FP64 matrix takes its place.
    errors = (logliks - fp64_logliks(problem, theta, compute)).tolist() if verify else [None] * len(logliks)
    return [
        Likelihood(
            n=problem.n,
            loglik=float(value),
            seconds=tuple(seconds),
            coefficients=problem.trend.coefficients(coefficients),
            arithmetic=arithmetic,
            fp64_error=error,
        )
        for value, coefficients, error in zip(logliks, evaluation.coefficients, errors, strict=True)
    ]


def fp64_logliks(problem: Problem, theta: Theta, compute: Compute) -> Floats:
    factored = Factored(problem.points, replace(compute, precision="100D"))
    evaluation = problem.evaluate(factored, correlation_of(problem.model, theta), theta["variance"])
    return evaluation.logliks(theta["variance"])
