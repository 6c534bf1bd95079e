"""Vecchia's approximation with a few neighbours, which guides a search on many points.

It is the whitening matrix U with a small effort, and a CPU keeps nothing of it but U times the data.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack
from scipy.linalg.blas import dtrmm

from mixfield.arrays import Floats, Indices
from mixfield.linalg.tasks import for_each
from mixfield.model.correlation import Correlation
from mixfield.model.parameters import NUGGET, Parameter
from mixfield.model.sites import Sites
from mixfield.solver.field import Field, Layout
from mixfield.solver.iterative.blocks import blocks_for
from mixfield.solver.iterative.efforts import Effort
from mixfield.solver.iterative.pattern import Pattern
from mixfield.solver.iterative.tree import Tree
from mixfield.solver.iterative.workers import Workers
from mixfield.solver.progress import announce
from mixfield.solver.vecchia import LEAST_NOISE, STEP

_IN_SPACE = Effort(span=4, neighbours=128, longest=8, tolerated=2.0)
# In three dimensions, in space and time, or with two variables, near sites screen off far ones less well.
_IN_MORE_DIMENSIONS = Effort(span=4, neighbours=200, longest=8, tolerated=2.0)
_GROUPS_AT_ONCE = 24


class Surrogate:
    """Args:
    typical: Says which sites are near each other, and how many must be averaged to hide their noise.
    """

    def __init__(self, sites: Sites, workers: Workers, typical: Correlation | None = None) -> None:
        self.typical, self._workers = typical, workers
        tree = Tree(typical.coordinates(sites.points) if typical else sites.points, sites.paired)
        self._order, self._layout = tree.order, Layout(sites.take(tree.order))
        nuggets = typical.nuggets(self._layout.sites) if typical else np.zeros(len(sites))
        effort = _IN_SPACE if sites.dimensions + sites.paired < 3 else _IN_MORE_DIMENSIONS
        self._pattern = Pattern(tree, typical, nuggets, effort, workers.ranks, workers.threads)
        self._on_gpu = blocks_for(self._pattern, workers) if workers.gpu else None
        self._repeats = sites.repeats
        self._extended: tuple[Floats, Floats] | None = None
        self._values = 0

    def half_solve(self, correlation: Correlation, columns: Floats) -> tuple[float, Floats] | None:
        if (correlation.nuggets(self._repeats) < LEAST_NOISE).any():
            return None
        self._values += 1
        announce(f"climbing the approximate likelihood, value {self._values}")
        pattern, workers, field = self._pattern, self._workers, self._layout.field(correlation)
        if self._extended is None or self._extended[0] is not columns:
            self._extended = columns, pattern.hierarchy.extend(columns[self._order])
        deviations, mine = self._whitened(field, self._extended[1])
        (logs,) = workers.ranks.sum(np.array([np.log(deviations).sum()]))
        if not np.isfinite(logs):
            return None
        return 2 * (float(logs) - pattern.log_jacobian), pattern.whole(mine, workers.ranks)

    def _whitened(self, field: Field, values: Floats) -> tuple[Floats, Floats]:
        """This rank's conditional deviations, which are NaN after a breakdown, and its rows of U values."""
        if self._on_gpu:
            deviations, squares = self._on_gpu.factor(
                field.table, field.points, field.nuggets, lambda _: None
            )
            return np.where(np.isfinite(squares), deviations, np.nan), self._on_gpu.times(values)
        pattern, workers, rows = self._pattern, self._workers, len(self._pattern.places)
        subject = field.table, field.points, field.nuggets, pattern.hierarchy.averages, pattern.groups
        deviations, mine = np.ones(rows), np.empty((rows, values.shape[1]))
        failed: list[range] = []

        def solve(batch: range) -> None:
            if not (failed or workers.kernels.factor(*subject, batch, deviations, None, values, mine)):
                failed.append(batch)

        for_each(solve, pattern.batches, workers.threads)
        return np.where(bool(failed), np.nan, deviations), mine

    def information(self, correlation: Correlation, parameters: Sequence[Parameter]) -> Floats | None:
        groups, workers = self._pattern.groups, self._workers
        starts = range(0, len(groups.starts) - 1, _GROUPS_AT_ONCE)
        shares = np.zeros((len(starts), len(parameters), len(parameters)))
        field = self._layout.field(correlation)
        derivatives = [self._derivative(field, each) for each in parameters]

        def add(part: int) -> None:
            some = range(starts[part], min(starts[part] + _GROUPS_AT_ONCE, starts.stop))
            members = [groups.members[groups.starts[group] : groups.starts[group + 1]] for group in some]
            changes = [derivative(members) for derivative in derivatives]
            for group, matrix, *slopes in zip(some, self._matrices(field, members), *changes, strict=True):
                shares[part] += _information(matrix, slopes, groups.rows[group + 1] - groups.rows[group])
            workers.meter.advance(1)

        workers.meter.begin("standard errors", len(starts))
        for_each(add, range(len(starts)), workers.threads)
        total = workers.ranks.sum(shares.sum(axis=0))
        return total if np.isfinite(total).all() else None

    def _matrices(self, field: Field, members: list[Indices]) -> list[Floats]:
        subject = field.table, field.points, field.nuggets, self._pattern.hierarchy.averages
        return [self._workers.kernels.covariances(*subject, each) for each in members]

    def _derivative(self, field: Field, parameter: Parameter) -> Callable[[list[Indices]], list[Floats]]:
        """A function that gives K's derivative among each of some sets of members."""
        correlation, noiseless = field.correlation, replace(field, nuggets=np.zeros(len(field.nuggets)))
        if (value := correlation.theta.get(parameter.name)) is not None:
            up, down = (
                self._layout.field(correlation.changed(**{parameter.name: parameter.stepped(value, step)}))
                for step in (STEP, -STEP)
            )
        elif parameter is NUGGET:
            up, down = replace(field, nuggets=noiseless.nuggets + 2 * STEP), noiseless
        else:
            return lambda members: self._matrices(noiseless, members)
        return lambda members: [
            (above - below) / (2 * STEP)
            for above, below in zip(self._matrices(up, members), self._matrices(down, members), strict=True)
        ]


def _information(matrix: Floats, slopes: list[Floats], own: int) -> Floats | float:
    """That of the last `own` members given the others, or NaN if the matrix is not positive definite."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        return np.nan
    inverse, given = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0], len(matrix) - own
    # By symmetry the neighbours' columns count twice.
    weights = np.sqrt(np.where(np.arange(len(matrix)) < given, 1.0, 0.5))[:, None]
    rows = [
        (dtrmm(1.0, inverse, slope @ inverse[given:].T, lower=True) * weights).ravel() for slope in slopes
    ]
    return np.asarray(np.inner(rows, rows))
