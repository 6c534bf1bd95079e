"""The two ways to draw a field at some targets, given the data."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import lapack

from mixfield.arrays import Floats
from mixfield.errors import NumericalError
from mixfield.inference.evaluation import NormalValues
from mixfield.inference.settings import Compute
from mixfield.inference.targets import TargetSites
from mixfield.inference.universal import NormalField
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver.making import make_solver

DRAWS_AT_ONCE = 16


def from_covariance(covariance: Floats, draws: int, seed: int, precision: str) -> Floats:
    """Draws of mean zero. The covariance is overwritten."""
    variances = covariance.diagonal().copy()
    # Pivoting copes with a singular covariance, as at observed or repeated targets, with no jitter.
    packed, pivots, rank, _ = lapack.dpstrf(covariance.T, tol=1e-14, lower=True, overwrite_a=True)
    root = np.tril(packed[:, :rank])[np.argsort(pivots)]
    if np.any(np.abs(np.vecdot(root, root) - variances) > 1e-3 * np.abs(variances) + 1e-10):
        raise NumericalError(
            f"the conditional covariance is not positive semidefinite in {precision}: "
            "use precision 100D, or targets that lie further apart"
        )
    return np.asarray(np.random.default_rng(seed).standard_normal((draws, rank)) @ root.T)


def by_kriging_residuals(
    field: NormalField, compute: Compute, targets: TargetSites, draws: int, seed: int
) -> Floats:
    """Each is a free draw at the sites and the targets, plus the kriging of what it leaves of the data."""
    deviation, (basis, known) = math.sqrt(field.variance), field.split(targets.basis)
    at_sites, drawn = _free_draws(field.sites, field.correlation, compute, targets.points, draws, seed)
    at_sites *= deviation
    drawn *= deviation
    solver = make_solver(field.sites, compute, field.correlation)
    for start in range(0, draws, DRAWS_AT_ONCE):
        some = slice(start, start + DRAWS_AT_ONCE)
        left, inner = field.values - at_sites[some], partial(solver.evaluate, field.correlation)
        beta = NormalValues(field.basis, left).evaluate(inner, field.variance)[0].coefficients.T
        condition = solver.conditioner(left.T - field.basis @ beta, targets.points, deviation)
        drawn[some] += (basis @ beta + condition(slice(None)).means).T + known
    return drawn


def _free_draws(
    sites: Sites, correlation: Correlation, compute: Compute, targets: Floats, draws: int, seed: int
) -> tuple[Floats, Floats]:
    """With noise at the sites, and none at the targets. Places that have no noise are drawn only once."""
    nuggets = correlation.nuggets(sites)
    noises = np.concatenate([nuggets, np.zeros(len(targets))])
    points = np.vstack([sites.points, targets])
    labels = np.where(noises > 0, np.arange(len(points)), -1)
    _, kept, rows = np.unique(np.column_stack([points, labels]), True, True, axis=0)
    joint = replace(sites, points=points[kept], error_variances=noises[kept])
    seeds = np.random.SeedSequence(seed).spawn(draws)
    white = np.array([np.random.default_rng(each).standard_normal(len(kept)) for each in seeds])
    known = correlation.with_known_noise()
    fields = make_solver(joint, compute, known).simulate(known, white)
    return fields[:, rows[: len(sites)]], fields[:, rows[len(sites) :]]
