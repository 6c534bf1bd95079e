"""Vecchia's approximation to K, at O(n) cost. It guides a search and gives the Fisher information."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.spatial import KDTree

from mixfield.arrays import Floats, Stored
from mixfield.linalg.tasks import for_each
from mixfield.model.correlation import Correlation
from mixfield.solver.groups import Groups, solve_lower_stack
from mixfield.solver.ordering import coarse_to_fine_order

_GROUP = 16
_NEIGHBOURS = 40
_GROUPS_IN_TASK = 64
_STEP = 1e-4
# With less noise, rounding decides whether repeated locations seem to give a positive definite matrix.
_LEAST_NOISE = 1e-13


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

    Attributes:
        spacing: The median distance from a location to the nearest other.
        closest: The least such distance.
        diameter: The diagonal of the locations' bounding box.
    """

    def __init__(self, points: Floats, threads: int) -> None:
        self._threads = threads
        self._order = coarse_to_fine_order(points, _GROUP)
        self._groups = Groups(points[self._order], _GROUP, _NEIGHBOURS)
        starts = range(0, len(self._groups.members), _GROUPS_IN_TASK)
        self._parts = [slice(start, start + _GROUPS_IN_TASK) for start in starts]
        self._squares = [self._groups.squared_distances(part) for part in self._parts]
        sites = np.unique(points, axis=0)
        self._repeats = len(sites) < len(points)
        nearest = KDTree(sites).query(sites, [2])[0]
        self.spacing, self.closest = float(np.median(nearest)), float(np.min(nearest))
        self.diameter = float(np.linalg.norm(np.ptp(sites, axis=0)))

    def _matrices(self, correlation: Correlation, part: int) -> Floats:
        return self._groups.matrices(correlation, self._parts[part], self._squares[part])

    def half_solve(self, correlation: Correlation, columns: Floats) -> tuple[float, Floats] | None:
        """The approximate log det K and half-solved columns, or None if K is not positive definite."""
        if self._repeats and correlation.noise < _LEAST_NOISE:
            return None
        members = self._groups.members
        # Empty places, numbered -1, read a last row of zeros.
        ordered = np.vstack([columns[self._order], np.zeros(columns.shape[1])])
        pivots, solved = np.empty((len(members), _GROUP)), np.empty((len(members), _GROUP, columns.shape[1]))

        def solve(part: int) -> None:
            groups = self._parts[part]
            factors = np.linalg.cholesky(self._matrices(correlation, part))
            pivots[groups] = factors.diagonal(axis1=1, axis2=2)[:, -_GROUP:]
            solved[groups] = _solve(factors, ordered[members[groups]])[:, -_GROUP:]

        try:
            for_each(solve, range(len(self._parts)), self._threads)
        except np.linalg.LinAlgError:
            return None
        return 2 * float(np.log(pivots).sum()), solved.reshape(-1, columns.shape[1])[: len(columns)]

    def information(self, correlation: Correlation, parameters: Sequence[str]) -> Floats | None:
        """The expected information, trace(K^-1 K_a K^-1 K_b) / 2, summed over the groups' conditionals.

        It is for the logarithms of variance, range and smoothness, and for the nugget in units of variance.
        None if K is not positive definite.
        """
        shares = np.empty((len(self._parts), len(parameters), len(parameters)))
        width = _GROUP + _NEIGHBOURS
        # Only a group's own rows belong to its conditional; by symmetry its neighbours' columns count twice.
        weights = np.sqrt(np.where(np.arange(width) < _NEIGHBOURS, 1.0, 0.5))

        def add(part: int) -> None:
            matrices = self._matrices(correlation, part)
            inverse = solve_lower_stack(np.linalg.cholesky(matrices), np.eye(width))
            derivatives = (self._derivative(correlation, name, part, matrices) for name in parameters)
            rows = [(inverse[:, -_GROUP:] @ change @ inverse.mT * weights).ravel() for change in derivatives]
            shares[part] = np.inner(rows, rows)

        try:
            for_each(add, range(len(self._parts)), self._threads)
        except np.linalg.LinAlgError:
            return None
        return np.asarray(shares.sum(axis=0))

    def _derivative(self, correlation: Correlation, name: str, part: int, matrices: Floats) -> Floats:
        if name in ("range", "smoothness"):
            up, down = (
                self._matrices(
                    replace(correlation, **{name: getattr(correlation, name) * np.exp(step)}), part
                )
                for step in (_STEP, -_STEP)
            )
            return (up - down) / (2 * _STEP)
        identity = np.eye(matrices.shape[1])
        filled = (self._groups.members[self._parts[part]] >= 0)[:, :, None]
        return np.asarray(
            filled * (identity if name == "nugget" else matrices - correlation.noise * identity)
        )
