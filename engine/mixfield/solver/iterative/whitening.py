"""The sparse matrix U, for which W = U K U^T is close to the identity and has ones on its diagonal."""

from collections.abc import Iterator

import numpy as np

from mixfield.arrays import Floats
from mixfield.solver.field import Field
from mixfield.solver.iterative.blocks import blocks_for
from mixfield.solver.iterative.pattern import Pattern
from mixfield.solver.iterative.workers import Workers


class Whitening:
    """Each rank holds the blocks of its own groups, and so only its own rows of a whitened vector.

    A vector at the sites is whole on every rank.

    Attributes:
        log_determinant: Of (U^T U)^-1, which is Vecchia's approximation to that of K.
        squared_norm: The sum of U's squared entries, by which it magnifies an error in K.
    """

    def __init__(self, pattern: Pattern, workers: Workers) -> None:
        self.pattern, self._workers, self._blocks = pattern, workers, blocks_for(pattern, workers)
        self.log_determinant = self.squared_norm = 0.0

    def factor(self, field: Field, passes: float) -> bool:
        """False if K is not positive definite within some group. The meter advances by `passes`."""
        workers = self._workers
        deviations, squares = self._blocks.factor(
            field.table, field.points, field.nuggets, lambda share: workers.meter.advance(passes * share)
        )
        logs, self.squared_norm = workers.ranks.sum(np.array([np.log(deviations).sum(), squares])).tolist()
        self.log_determinant = 2 * (logs - self.pattern.log_jacobian)
        return bool(np.isfinite(self.squared_norm))

    def blocks(self) -> Iterator[Floats]:
        """Each group's rows of U, transposed."""
        groups, entries = self.pattern.groups, self._blocks.entries()
        for group, size in enumerate(np.diff(groups.starts)):
            yield entries[groups.entries[group] : groups.entries[group + 1]].reshape(size, -1)

    def times(self, vectors: Floats) -> Floats:
        return self._blocks.times(self.pattern.hierarchy.extend(np.ascontiguousarray(vectors)))

    def inner(self, first: Floats, second: Floats) -> Floats:
        """The inner products of each whitened column of the first with each of the second."""
        return self._workers.ranks.sum(first.T @ second)

    def dots(self, first: Floats, second: Floats) -> Floats:
        """Those of each with its own counterpart alone."""
        return self._workers.ranks.sum(np.einsum("ic,ic->c", first, second))

    def transposed_times(self, rows: Floats) -> Floats:
        total = self._blocks.transposed_times(np.ascontiguousarray(rows))
        return self._workers.ranks.sum(self.pattern.hierarchy.fold(total))
