"""Which fits can be ranked by their likelihoods."""

from collections.abc import Mapping

import numpy as np

from mixfield.arrays import Floats
from mixfield.errors import InputError
from mixfield.inference.fitted import Fit

_SAME_SPAN = 1e-6


def check_comparable(fits: Mapping[str, Fit]) -> None:
    """The fits are known by their keys. Their rows may be in any order."""
    (first_name, first), *others = fits.items()
    for name, fit in fits.items():
        if fit.loglik is None:
            raise InputError(f"{name} has no estimate ({fit.message}): leave it out")
    for name, fit in others:
        both = f"{first_name} and {name}"
        if (difference := _difference(first, fit)) is not None:
            raise InputError(
                f"{both} are fits of different data ({difference}), so their likelihoods cannot be compared: "
                "fit both to the same points and values"
            )
        if fit.model.reml != first.model.reml:
            raise InputError(
                f"only one of {both} is by REML, whose likelihood is of other quantities: fit both in one way"
            )
        if fit.model.reml and not _same_span(_basis(first), _basis(fit)):
            raise InputError(
                f"{both} are REML fits with different trends, so their likelihoods are of different "
                "contrasts: fit them without REML to choose a trend"
            )


def _rows(fit: Fit) -> Floats:
    return np.column_stack([fit.locations, fit.values, *([] if fit.cokrige is None else [fit.cokrige])])


def _difference(first: Fit, second: Fit) -> str | None:
    if (first.cokrige is None) != (second.cokrige is None):
        return "only one has a second variable"
    if first.n != second.n:
        return f"{first.n} and {second.n} values"
    a, b = (rows[np.lexsort(rows.T)] for rows in map(_rows, (first, second)))
    if a.shape == b.shape and np.array_equal(a, b, equal_nan=True):
        return None
    same_values = np.array_equal(np.sort(first.values), np.sort(second.values), equal_nan=True)
    return "other locations, or another second variable" if same_values else "other values"


def _basis(fit: Fit) -> Floats:
    problem = fit._problem()
    ranks = np.argsort(np.lexsort(_rows(fit).T))
    return np.asarray(problem.trend.basis[np.lexsort([ranks[problem.rows], problem.sites.second])])


def _same_span(first: Floats, second: Floats) -> bool:
    return first.shape == second.shape and bool(
        np.linalg.norm(second - first @ (first.T @ second)) < _SAME_SPAN
    )
