"""The sparse matrix U, for which W = U K U^T is close to the identity and has ones on its diagonal."""

import numpy as np

from mixfield.arrays import Floats
from mixfield.devices.scratch import scratch
from mixfield.linalg.tasks import buffers_for, for_each, in_order
from mixfield.solver.iterative.field import Field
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
        self.pattern, self._workers = pattern, workers
        self._blocks = np.empty(pattern.groups.entries[-1])
        self.log_determinant = self.squared_norm = 0.0

    def factor(self, field: Field, passes: float) -> bool:
        """False if K is not positive definite within some group. The meter advances by `passes`."""
        pattern, workers, groups = self.pattern, self._workers, self.pattern.groups
        deviations, norms = np.ones(len(pattern.places)), np.full(len(pattern.batches), np.nan)
        subject = field.table, field.points, field.nuggets, pattern.hierarchy.averages, groups
        lengths = pattern.hierarchy.averages.lengths
        costs = np.add.reduceat(lengths[groups.members], groups.starts[:-1]) ** 2.0 if len(norms) else norms
        total = costs.sum()

        def factor(index: int) -> None:
            batch = pattern.batches[index]
            if workers.kernels.factor(*subject, batch, deviations, self._blocks):
                blocks = self._blocks[groups.entries[batch.start] : groups.entries[batch.stop]]
                norms[index] = blocks @ blocks
            workers.meter.advance(passes * costs[batch.start : batch.stop].sum() / total)

        for_each(factor, range(len(norms)), workers.threads)
        logs, self.squared_norm = workers.ranks.sum(
            np.array([np.log(deviations).sum(), norms.sum()])
        ).tolist()
        self.log_determinant = 2 * (logs - pattern.log_jacobian)
        return bool(np.isfinite(self.squared_norm))

    def block(self, group: int) -> Floats:
        """A group's rows of U, transposed."""
        groups = self.pattern.groups
        shape = groups.starts[group + 1] - groups.starts[group], groups.rows[group + 1] - groups.rows[group]
        return self._blocks[groups.entries[group] : groups.entries[group + 1]].reshape(shape)

    def times(self, vectors: Floats) -> Floats:
        pattern, workers = self.pattern, self._workers
        values = pattern.hierarchy.extend(np.ascontiguousarray(vectors))
        mine = np.empty((len(pattern.places), vectors.shape[1]))
        for_each(
            lambda batch: workers.kernels.whiten(pattern.groups, batch, self._blocks, values, mine),
            pattern.batches,
            workers.threads,
        )
        return mine

    def inner(self, first: Floats, second: Floats) -> Floats:
        """The inner products of each whitened column of the first with each of the second."""
        return self._workers.ranks.sum(first.T @ second)

    def dots(self, first: Floats, second: Floats) -> Floats:
        """Those of each with its own counterpart alone."""
        return self._workers.ranks.sum(np.einsum("ic,ic->c", first, second))

    def transposed_times(self, rows: Floats) -> Floats:
        pattern, workers, groups = self.pattern, self._workers, self.pattern.groups
        mine = np.ascontiguousarray(rows)
        total = np.zeros((len(pattern.hierarchy), rows.shape[1]))
        longest = max((groups.starts[b.stop] - groups.starts[b.start] for b in pattern.batches), default=0)
        buffers = scratch("parts of a product", (buffers_for(workers.threads), longest, rows.shape[1]))

        def multiply(batch: range, buffer: int) -> None:
            workers.kernels.whiten_transposed(groups, batch, self._blocks, mine, buffers[buffer])

        def add(batch: range, buffer: int) -> None:
            members = groups.members[groups.starts[batch.start] : groups.starts[batch.stop]]
            workers.kernels.add_rows(buffers[buffer], members, total)

        in_order(multiply, add, pattern.batches, workers.threads)
        return workers.ranks.sum(pattern.hierarchy.fold(total))
