"""Cross-validation at given parameters: leave-one-out from one factorization, or by folds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixfield.arrays import Floats, Indices
from mixfield.devices.blas import serial_blas
from mixfield.errors import InputError
from mixfield.inference.checks import check_count
from mixfield.inference.evaluation import NormalValues
from mixfield.inference.problem import Problem
from mixfield.inference.results import Arithmetic, Prediction
from mixfield.inference.scores import Scores, score
from mixfield.inference.settings import Compute, Theta
from mixfield.inference.sizes import check_size
from mixfield.inference.tabular import Labels, Tabular
from mixfield.inference.universal import Kriging, NormalField
from mixfield.model.links import Link
from mixfield.model.terms import Factor, rows_by_level
from mixfield.solver.making import make_solver

LEAVE_ONE_OUT = "loo"
# With less of a trend's column left than this, its coefficient rests on rounding.
_LEAST_LEFT = 1e-7


class UndeterminedTrendError(InputError):
    """Without the `rows` of one fold, the others do not determine the trend."""

    def __init__(self, rows: Indices) -> None:
        super().__init__(rows)
        self.rows = rows

    def __str__(self) -> str:
        return self.about(f"index {self.rows[0]}" + " and its fold" * (len(self.rows) > 1))

    def about(self, where: str) -> str:
        return (
            f"without {where}, a column of the trend is constant, or a combination of the others: use a "
            "simpler trend"
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class CrossValidation(Tabular):
    """Each value's forecast from the other folds, which includes the nugget and any known error.

    Attributes:
        rows: The data's rows that have a value of the first variable.
        mean, variance: In the data's units. Where a transform gives no mean, it is NaN.
        median: The same, and None unless there is a transform.
        residual: `observed` less the mean, or less the median if some forecast has no mean.
        zscore: The residual over its standard deviation, on the normal scale.
        scores: Over all the rows.
    """

    rows: Indices
    fold: Indices
    observed: Floats
    mean: Floats
    variance: Floats
    median: Floats | None
    residual: Floats
    zscore: Floats
    scores: Scores
    arithmetic: Arithmetic
    _labels: Labels | None = field(default=None, repr=False)

    def _columns(self) -> Mapping[str, Any]:
        names = "observed", "mean", "variance", "median", "residual", "zscore", "fold"
        return {name: column for name in names if (column := getattr(self, name)) is not None}


def fold_numbers(folds: str | int | ArrayLike, rows: Indices, count: int, seed: int) -> Indices | None:
    """For some of `count` rows. None stands for leave-one-out."""
    if isinstance(folds, str):
        if folds.strip().lower() != LEAVE_ONE_OUT:
            raise InputError(f"folds is {folds!r}: give a number of folds, or {LEAVE_ONE_OUT}")
        return None
    if not np.ndim(folds):
        check_count("seed", seed, least=0)
        if not isinstance(folds, int | np.integer) or not 2 <= folds <= len(rows):
            raise InputError(
                f"folds is {folds!r}: give a whole number from 2 to {len(rows)}, or {LEAVE_ONE_OUT}"
            )
        return np.asarray(np.random.default_rng(seed).permutation(len(rows)) % folds)
    if np.shape(folds) != (count,):
        raise InputError(f"the folds have shape {np.shape(folds)}: give one for each of {count} points")
    if len(missing := np.flatnonzero(Factor.missing(folds)[rows])):
        raise InputError(f"the fold is missing at index {rows[missing[0]]}: give each point a fold")
    names, numbers = np.unique(np.asarray(folds)[rows], return_inverse=True)
    if len(names) < 2:
        raise InputError("every point is in one fold, which leaves none to krige from: give at least two")
    return numbers


@serial_blas()
def cross_validate(
    problem: Problem,
    theta: Theta,
    compute: Compute,
    folds: str | int | ArrayLike,
    seed: int = 0,
    link: Link | None = None,
    shift: Floats | None = None,
) -> CrossValidation:
    """A second variable is never left out. The trend is estimated again without each fold.

    Args:
        link, shift: For values that were transformed beforehand: `shift` is added, and `link` undoes the
            rest.
    """
    rows = problem.rows[~problem.sites.second]
    numbers = fold_numbers(folds, rows, len(problem.locations), seed)
    _check_levels(problem, rows, numbers)
    check_size(problem.n, compute)
    normal, basis = NormalField.of(problem, theta, compute), problem.trend.basis[: len(rows)]
    error = None if problem.error is None else problem.error[rows]
    noise = normal.variance * normal.correlation.nuggets(normal.sites)[: len(rows)]
    if numbers is None:
        kriged = _leaving_one_out(normal, compute, noise, rows)
        kriged = replace(kriged, mean=kriged.mean + normal.split(basis)[1])
    else:
        kriged = _by_folds(normal, compute, numbers, basis, rows)
    kriged = replace(kriged, _link=normal.origin.link(basis))
    return replace(
        compared(kriged, problem.given[0, rows], error, link, 0.0 if shift is None else shift[rows]),
        rows=rows,
        fold=np.arange(len(rows)) if numbers is None else numbers,
        _labels=Labels.of(
            None, problem.locations[rows], None if problem.time is None else problem.time[rows]
        ),
    )


def _check_levels(problem: Problem, rows: Indices, numbers: Indices | None) -> None:
    folds = np.arange(len(rows)) if numbers is None else numbers
    of_level = rows_by_level(problem.covariates[rows], problem.covariate_names, problem.factors)
    if lone := [name for name, own in of_level.items() if len(np.unique(folds[own])) == 1]:
        each = "only one point has" if numbers is None else "one fold has every point with"
        raise InputError(
            f"{each} {', '.join(lone)}, so the rest cannot forecast the trend there: merge such levels with "
            "others, or leave their points out"
        )


def compared(
    kriged: Prediction, values: Floats, error: Floats | None, link: Link | None, shift: Floats | float
) -> CrossValidation:
    """Held-out values beside their forecasts, as one fold. `link` and `shift` are as in `cross_validate`."""
    normal = kriged._link.to_normal(values) if kriged._link else values
    variance = kriged.variance + kriged.nugget + (0.0 if error is None else error**2)
    with np.errstate(divide="ignore", invalid="ignore"):
        zscore = np.where(normal == kriged.mean, 0.0, (normal - kriged.mean) / np.sqrt(variance))
    kriged = replace(kriged, mean=kriged.mean + shift, _link=link or kriged._link)
    observed = link.to_data(values + shift) if link else values + shift
    forecast = replace(kriged, variance=variance).back_transformed()
    centre = forecast.quantile(0.5) if np.isnan(forecast.mean).any() else forecast.mean
    return CrossValidation(
        rows=np.arange(len(values)),
        fold=np.zeros(len(values), np.intp),
        observed=observed,
        mean=forecast.mean,
        variance=forecast.variance,
        median=forecast.quantile(0.5) if kriged._link else None,
        residual=observed - centre,
        zscore=zscore,
        scores=score(replace(forecast, _normal=kriged), observed, error=error),
        arithmetic=kriged.arithmetic,
    )


def _leaving_one_out(normal: NormalField, compute: Compute, noise: Floats, rows: Indices) -> Prediction:
    """For P = K^-1 - K^-1 X (X^T K^-1 X)^-1 X^T K^-1, site i has miss (P z)_i / P_ii, variance 1 / P_ii."""
    if len(alone := np.flatnonzero(np.vecdot(normal.basis, normal.basis)[: len(rows)] > 1 - _LEAST_LEFT)):
        raise UndeterminedTrendError(rows[alone[:1]])
    solver = make_solver(normal.sites, compute, normal.correlation)
    evaluation, root = NormalValues(normal.basis, normal.values[None]).evaluate(
        partial(solver.evaluate, normal.correlation), normal.variance
    )
    residuals = normal.values - normal.basis @ evaluation.coefficients[0]
    solved = solver.solve(np.column_stack([normal.basis @ root, residuals]))[: len(rows)]
    precisions = solver.precisions()[: len(rows)] - np.vecdot(solved[:, :-1], solved[:, :-1])
    return Prediction(
        mean=normal.values[: len(rows)] - solved[:, -1] / precisions,
        variance=np.maximum(normal.variance / precisions - noise, 0.0),
        clipped=0,
        arithmetic=solver.arithmetic,
        nugget=normal.nugget,
    )


def _by_folds(
    normal: NormalField, compute: Compute, numbers: Indices, basis: Floats, rows: Indices
) -> Prediction:
    folds = [np.flatnonzero(numbers == number) for number in range(numbers.max() + 1)]
    for held in folds:
        if np.linalg.eigvalsh(normal.basis[held].T @ normal.basis[held]).max(initial=0.0) > 1 - _LEAST_LEFT:
            raise UndeterminedTrendError(rows[held])
    mean, variance = np.empty((2, len(numbers)))
    for held in folds:
        rest = normal.take(np.delete(np.arange(len(normal.sites)), held))
        kriged = Kriging(rest, compute, normal.sites.points[held], basis[held]).predict()
        mean[held], variance[held] = kriged.mean, kriged.variance
    return replace(kriged, mean=mean, variance=variance)
