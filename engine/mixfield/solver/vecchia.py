"""Vecchia's approximation to K, at O(n) cost. It gives a search its start, and the Fisher information."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg.blas import dtrsm

from mixfield.arrays import Floats, Stored
from mixfield.linalg.tasks import for_each
from mixfield.model.correlation import Correlation, Separations
from mixfield.model.parameters import NUGGET, Parameter
from mixfield.model.sites import Sites
from mixfield.solver.groups import Groups, solve_lower_stack
from mixfield.solver.ordering import coarse_to_fine_order

_GROUP = 16
_NEIGHBOURS = 40
# Under a kernel with its own law in time, near sites screen off far ones poorly. With 40 neighbours a
# standard error can then be 30% too large.
_NEIGHBOURS_FOR_INFORMATION_IN_TIME = 144
_GROUPS_IN_TASK = 64
STEP = 1e-4
"""Of the differences that give K's derivatives."""
LEAST_NOISE = 1e-13
"""With less, rounding decides whether repeated locations seem to give a positive definite matrix."""


def _solve(factors: Stored, columns: Floats) -> Floats:
    """L^-1 columns for each group. Python loops over the groups or over their rows, whichever are fewer."""
    if len(factors) >= factors.shape[1]:
        return solve_lower_stack(factors, columns)
    return np.array(
        [dtrsm(1.0, factor.T, part, trans_a=1) for factor, part in zip(factors, columns, strict=True)]
    )


class Vecchia:
    """Each group of points depends only on its nearest earlier ones.

    The order runs from coarse to fine, so that long distances inform the range.

    Args:
        typical: Says which sites are near each other, for a model in which that depends on the parameters.
    """

    def __init__(
        self, sites: Sites, threads: int, typical: Correlation | None = None, neighbours: int = _NEIGHBOURS
    ) -> None:
        near = typical.coordinates(sites.points) if typical else sites.points
        neighbours *= 1 + sites.paired  # As many places then, if both variables are observed at each.
        self._threads, self.typical, self._neighbours = threads, typical, neighbours
        self._order = coarse_to_fine_order(near, _GROUP)
        self._sites = sites.take(self._order)
        self._groups = Groups(near[self._order], _GROUP, neighbours)
        starts = range(0, len(self._groups.members), _GROUPS_IN_TASK)
        self._parts = [slice(start, start + _GROUPS_IN_TASK) for start in starts]
        self._separations: dict[int, tuple[object, Separations]] = {}
        self._repeats = sites.repeats

    def _matrices(self, correlation: Correlation) -> Callable[[int], Floats]:
        """A function that gives K on the groups of one part. Separations last while the geometry does."""
        coordinates, nuggets = correlation.coordinates(self._sites.points), correlation.nuggets(self._sites)

        def matrices(part: int) -> Floats:
            groups, known = self._parts[part], self._separations.get(part)
            if known is None or known[0] != correlation.geometry:
                known = correlation.geometry, self._groups.separations(correlation, coordinates, groups)
                self._separations[part] = known
            return self._groups.matrices(correlation, nuggets, groups, known[1])

        return matrices

    def half_solve(self, correlation: Correlation, columns: Floats) -> tuple[float, Floats] | None:
        if (correlation.nuggets(self._repeats) < LEAST_NOISE).any():
            return None
        matrices = self._matrices(correlation)
        members = self._groups.members
        # Empty places, numbered -1, read a last row of zeros.
        ordered = np.vstack([columns[self._order], np.zeros(columns.shape[1])])
        pivots, solved = np.empty((len(members), _GROUP)), np.empty((len(members), _GROUP, columns.shape[1]))

        def solve(part: int) -> None:
            groups = self._parts[part]
            factors = np.linalg.cholesky(matrices(part))
            pivots[groups] = factors.diagonal(axis1=1, axis2=2)[:, -_GROUP:]
            solved[groups] = _solve(factors, ordered[members[groups]])[:, -_GROUP:]

        try:
            for_each(solve, range(len(self._parts)), self._threads)
        except np.linalg.LinAlgError:
            return None
        return 2 * float(np.log(pivots).sum()), solved.reshape(-1, columns.shape[1])[: len(columns)]

    def information(self, correlation: Correlation, parameters: Sequence[Parameter]) -> Floats | None:
        if correlation.kernel.of_time and self._neighbours < (more := _NEIGHBOURS_FOR_INFORMATION_IN_TIME):
            return Vecchia(self._sites, self._threads, correlation, more).information(correlation, parameters)
        shares = np.empty((len(self._parts), len(parameters), len(parameters)))
        width, of_part = _GROUP + self._neighbours, self._matrices(correlation)
        derivatives = [self._derivative(correlation, each) for each in parameters]
        # Only a group's own rows belong to its conditional; by symmetry its neighbours' columns count twice.
        weights = np.sqrt(np.where(np.arange(width) < self._neighbours, 1.0, 0.5))

        def add(part: int) -> None:
            matrices = of_part(part)
            inverse = solve_lower_stack(np.linalg.cholesky(matrices), np.eye(width))
            changes = (derivative(part, matrices) for derivative in derivatives)
            rows = [(inverse[:, -_GROUP:] @ change @ inverse.mT * weights).ravel() for change in changes]
            shares[part] = np.inner(rows, rows)

        try:
            for_each(add, range(len(self._parts)), self._threads)
        except np.linalg.LinAlgError:
            return None
        return np.asarray(shares.sum(axis=0))

    def _derivative(self, correlation: Correlation, parameter: Parameter) -> Callable[[int, Floats], Floats]:
        """A function of a part and its matrices."""
        if (value := correlation.theta.get(parameter.name)) is not None:
            up, down = (
                self._matrices(correlation.changed(**{parameter.name: parameter.stepped(value, step)}))
                for step in (STEP, -STEP)
            )
            return lambda part, _: (up(part) - down(part)) / (2 * STEP)
        nuggets = correlation.nuggets(self._sites)

        def of_variances(part: int, matrices: Floats) -> Floats:
            members, identity = self._groups.members[self._parts[part]], np.eye(matrices.shape[1])
            change = identity if parameter is NUGGET else matrices - nuggets[members][:, :, None] * identity
            return np.asarray((members >= 0)[:, :, None] * change)

        return of_variances
