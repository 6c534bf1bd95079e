"""The exact change of variables W = U K U^T, which makes a matrix fit for low precision.

U is a sparse approximation to the inverse Cholesky factor of K: each group of points is regressed on its
nearest earlier points. W then has a unit diagonal and small entries elsewhere. For any lower triangular U,

    log det K = log det W - 2 sum(log U_ii)        z^T K^-1 z = (U z)^T W^-1 (U z)

so the quality of U affects the rounding errors alone. U and each block of W are formed in FP64.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from mixfield.arrays import Floats, Indices, Stored
from mixfield.devices.scratch import scratch, strips
from mixfield.linalg.team import Team
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver.groups import Groups

GROUP = 16
_ROWS_TIMES_NEIGHBOURS = 768 * 32
_GATHERED = 200_000
_GROUPS_IN_TASK = 32


@dataclass(frozen=True, eq=False)
class RowBlock:
    """Consecutive rows of U, as the groups that cover them and the points that those touch."""

    groups: slice
    crop: slice
    touched: Indices
    places: Indices


def _gather(block: Floats, places: Indices) -> Iterator[tuple[slice, Floats]]:
    """The rows of the block that each group uses, a few groups at a time."""
    step = max(1, _GATHERED // (places.shape[1] * block.shape[1]))
    for start in range(0, len(places), step):
        rows = places[start : start + step]
        gathered = scratch("gathered", (*rows.shape, block.shape[1]))
        yield slice(start, start + step), block.take(rows, axis=0, out=gathered, mode="clip")


class Whitening:
    """The neighbours are found once; `update` computes U for each new correlation.

    Attributes:
        weights: For each group, its rows of U at its members.
    """

    def __init__(self, sites: Sites, near: Floats, neighbours: int) -> None:
        self._sites, self.groups = sites, Groups(near, GROUP, neighbours)
        self._tallest = _ROWS_TIMES_NEIGHBOURS // neighbours
        count, width = self.groups.members.shape
        self.weights = np.empty((count, GROUP, width))
        self._spans: dict[tuple[int, int], RowBlock] = {}
        # Empty places have no weight, so any point of the group can stand in them.
        members = self.groups.members
        self._members = np.where(members < 0, members[:, [neighbours]], members)

    def update(self, correlation: Correlation, team: Team, threads: int) -> bool:
        """Returns whether K was positive definite on every group."""
        self._correlation = correlation
        self._coordinates = correlation.coordinates(self._sites.points)
        self._nuggets = correlation.nuggets(self._sites)
        self._noisy = bool(self._nuggets.any())
        count, size, width = self.weights.shape
        own = np.eye(width)[:, -size:]

        def regress(start: int) -> None:
            groups = slice(start, start + _GROUPS_IN_TASK)
            separations = self.groups.separations(correlation, self._coordinates, groups)
            matrices = self.groups.matrices(correlation, self._nuggets, groups, separations)
            # The last rows of the inverse factor. An upper triangle needs no pivoting, so zeros stay exact.
            try:
                self.weights[groups] = np.linalg.solve(np.linalg.cholesky(matrices).mT, own).mT
            except np.linalg.LinAlgError:
                self.weights[groups] = np.nan

        team.divide(self.weights, regress, range(0, count, _GROUPS_IN_TASK), threads)
        return self.is_defined()

    def is_defined(self) -> bool:
        return not np.isnan(self.weights[:, -1, -1]).any()

    def log_determinant(self) -> float:
        """log det U"""
        size = self.groups.size
        return float(np.log(self.weights[:, :, -size:].diagonal(axis1=1, axis2=2)).sum())

    def matrix(self) -> csr_array:
        """U"""
        n, width = len(self.groups.points), self._members.shape[1]
        columns = np.repeat(self._members, self.groups.size, axis=0)[:n]
        weights = self.weights.reshape(-1, width)[:n]
        return csr_array((weights.ravel(), columns.ravel(), np.arange(n + 1) * width), shape=(n, n))

    def fill(self, rows: slice, columns: slice, out: Stored) -> None:
        """Write a block of W, from a slightly larger block of K."""
        right = self.span(columns.start, columns.stop)
        size, height = self.groups.size, len(out)
        step = -(-height // (-(-height // self._tallest) * size)) * size
        for start in range(0, height, step):
            left = self.span(rows.start + start, min(rows.start + start + step, rows.stop))
            self._whiten_columns(self._whiten_rows(left, right), right, out[start : start + step].T)

    def _whiten_rows(self, left: RowBlock, right: RowBlock) -> Floats:
        """(U K)^T, for the rows of `left` and the columns that `right` touches."""
        # BLAS has a quicker path for this product when the weights are laid out transposed.
        weights = np.ascontiguousarray(self.weights[left.groups].mT)
        count, _, size = weights.shape
        result = scratch("half whitened", (len(right.touched), count, size))
        of_rows, of_columns = self._coordinates[left.touched], self._coordinates[right.touched]
        if noisy := self._noisy:
            shared, row, column = np.intersect1d(left.touched, right.touched, True, return_indices=True)
        for lines in strips(len(right.touched), len(left.touched)):
            raw = self._correlation.strip(of_rows, of_columns[lines])
            if noisy:
                here = (lines.start <= column) & (column < lines.stop)
                raw[row[here], column[here] - lines.start] += self._nuggets[shared[here]]
            for part, gathered in _gather(raw, left.places):
                np.matmul(gathered.mT, weights[part], out=result[lines, part].swapaxes(0, 1))
        return result.reshape(len(result), -1)[:, left.crop]

    def _whiten_columns(self, half: Floats, right: RowBlock, out: Stored) -> None:
        """out <- U half, for the rows of `right`."""
        weights, size = self.weights[right.groups], self.groups.size
        for part, gathered in _gather(np.ascontiguousarray(half), right.places):
            whitened = scratch("whitened", (len(gathered), size, half.shape[1]))
            np.matmul(weights[part], gathered, out=whitened)
            first = part.start * size - right.crop.start
            lines = slice(max(first, 0), min(first + len(gathered) * size, len(out)))
            out[lines] = whitened.reshape(-1, half.shape[1])[lines.start - first : lines.stop - first]

    def span(self, start: int, stop: int) -> RowBlock:
        if (start, stop) not in self._spans:
            size = self.groups.size
            groups = slice(start // size, -(-stop // size))
            touched, places = np.unique(self._members[groups], return_inverse=True)
            crop = slice(start % size, start % size + stop - start)
            self._spans[start, stop] = RowBlock(groups, crop, touched, places)
        return self._spans[start, stop]
