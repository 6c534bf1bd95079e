"""Where the blocks of the whitening matrix U are made and kept: on the host, or on this rank's GPU."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from mixfield.arrays import Floats
from mixfield.devices.kernels.contract import Table
from mixfield.devices.kernels.cuda_groups import CudaBlocks
from mixfield.devices.scratch import scratch
from mixfield.linalg.tasks import buffers_for, for_each, in_order
from mixfield.solver.iterative.pattern import Pattern
from mixfield.solver.iterative.workers import Workers


class Blocks(Protocol):
    """Those of this rank's groups. Vectors are row-major."""

    def factor(
        self, table: Table, points: Floats, nuggets: Floats, advance: Callable[[float], None]
    ) -> tuple[Floats, float]:
        """Each row's conditional deviation, and the sum of the squared entries.

        That sum is NaN if some group is not positive definite. `advance` is told each share of the work.
        """

    def times(self, values: Floats) -> Floats:
        """This rank's rows of U values, from the values of all the averages."""

    def transposed_times(self, rows: Floats) -> Floats:
        """This rank's part of U^T rows, with a row for each average."""

    def entries(self) -> Floats:
        """On the host: one block after another, each transposed."""


def blocks_for(pattern: Pattern, workers: Workers) -> Blocks:
    if workers.gpu:
        return CudaBlocks(workers.gpu, pattern.hierarchy.averages, pattern.groups)
    return _HostBlocks(pattern, workers)


class _HostBlocks:
    def __init__(self, pattern: Pattern, workers: Workers) -> None:
        self._pattern, self._workers = pattern, workers
        self._blocks = np.empty(pattern.groups.entries[-1])

    def factor(
        self, table: Table, points: Floats, nuggets: Floats, advance: Callable[[float], None]
    ) -> tuple[Floats, float]:
        pattern, workers, groups = self._pattern, self._workers, self._pattern.groups
        deviations, norms = np.ones(len(pattern.places)), np.full(len(pattern.batches), np.nan)
        subject = table, points, nuggets, pattern.hierarchy.averages, groups
        lengths = pattern.hierarchy.averages.lengths
        costs = np.add.reduceat(lengths[groups.members], groups.starts[:-1]) ** 2.0 if len(norms) else norms
        total = costs.sum()

        def factor(index: int) -> None:
            batch = pattern.batches[index]
            if workers.kernels.factor(*subject, batch, deviations, self._blocks):
                blocks = self._blocks[groups.entries[batch.start] : groups.entries[batch.stop]]
                norms[index] = blocks @ blocks
            advance(costs[batch.start : batch.stop].sum() / total)

        for_each(factor, range(len(norms)), workers.threads)
        return deviations, float(norms.sum())

    def times(self, values: Floats) -> Floats:
        pattern, workers = self._pattern, self._workers
        mine = np.empty((len(pattern.places), values.shape[1]))
        for_each(
            lambda batch: workers.kernels.whiten(pattern.groups, batch, self._blocks, values, mine),
            pattern.batches,
            workers.threads,
        )
        return mine

    def transposed_times(self, rows: Floats) -> Floats:
        pattern, workers, groups = self._pattern, self._workers, self._pattern.groups
        total = np.zeros((len(pattern.hierarchy), rows.shape[1]))
        longest = max((groups.starts[b.stop] - groups.starts[b.start] for b in pattern.batches), default=0)
        buffers = scratch("parts of a product", (buffers_for(workers.threads), longest, rows.shape[1]))

        def multiply(batch: range, buffer: int) -> None:
            workers.kernels.whiten_transposed(groups, batch, self._blocks, rows, buffers[buffer])

        def add(batch: range, buffer: int) -> None:
            members = groups.members[groups.starts[batch.start] : groups.starts[batch.stop]]
            workers.kernels.add_rows(buffers[buffer], members, total)

        in_order(multiply, add, pattern.batches, workers.threads)
        return total

    def entries(self) -> Floats:
        return self._blocks
