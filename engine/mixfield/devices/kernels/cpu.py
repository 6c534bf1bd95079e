"""The iterative solver's kernels on a CPU. Any number of threads may call them at once."""

import threading

import numpy as np

from mixfield.arrays import Floats, Indices
from mixfield.devices.kernels import groups as of_groups
from mixfield.devices.kernels import lookup
from mixfield.devices.kernels import pairs as of_pairs
from mixfield.devices.kernels.contract import Averages, Charts, Groups, Table
from mixfield.devices.scratch import scratch

# A block of correlations stays in the second-level cache beside the table.
_BLOCK = 16_384 + lookup.LANES
_REMEMBERED_PAIRS = 1 << 18
_NO_BLOCKS, _NO_VALUES = np.empty(0), np.empty((0, 0))


class CpuKernels:
    def __init__(self) -> None:
        self._local = threading.local()

    def _memory(self, table: Table, nuggets: Floats, averages: Averages) -> tuple[Indices, Floats]:
        """This thread's covariances of pairs of averages, which last while these three do."""
        local, subject = self._local, (table, nuggets, averages)
        if any(
            now is not then for now, then in zip(subject, getattr(local, "subject", [None] * 3), strict=True)
        ):
            slots = _REMEMBERED_PAIRS if len(averages.starts) > len(nuggets) else 1
            local.subject, local.memory = subject, (np.zeros(slots, np.intp), np.empty(slots))
        memory: tuple[Indices, Floats] = local.memory
        return memory

    def between(self, table: Table, first: Floats, second: Floats) -> Floats:
        """The correlations of two sets of coordinates."""
        out = np.empty((first.shape[1], second.shape[1]))
        first, second = np.ascontiguousarray(first), np.ascontiguousarray(second)
        lookup.between(table, first, second, scratch("block", (3, _BLOCK)), out)
        return out

    def covariances(
        self, table: Table, points: Floats, nuggets: Floats, averages: Averages, members: Indices
    ) -> Floats:
        """K among some averages."""
        upper = np.zeros((len(members), len(members)))
        keys, known = self._memory(table, nuggets, averages)
        of_groups.fill(table, points, nuggets, averages, members, keys, known, upper.ravel())
        return np.asarray(upper + np.triu(upper, 1).T)

    def factor(
        self,
        table: Table,
        points: Floats,
        nuggets: Floats,
        averages: Averages,
        groups: Groups,
        batch: range,
        deviations: Floats,
        blocks: Floats | None,
        values: Floats | None = None,
        whitened: Floats | None = None,
    ) -> bool:
        """Write each own member's conditional deviation. False if some group is not positive definite.

        Either keep the groups' `blocks` of U, or else apply them at once to the averages' `values`.
        """
        largest = int(np.diff(groups.starts[batch.start : batch.stop + 1]).max())
        return of_groups.factor(
            table,
            points,
            nuggets,
            averages,
            groups,
            batch.start,
            batch.stop,
            *self._memory(table, nuggets, averages),
            scratch("group", (largest**2,)),
            deviations,
            _NO_BLOCKS if blocks is None else blocks,
            _NO_VALUES if values is None else values,
            _NO_VALUES if whitened is None else whitened,
        )

    def condition(
        self,
        table: Table,
        points: Floats,
        nuggets: Floats,
        averages: Averages,
        members: Indices,
        targets: Floats,
        weights: Floats,
        values: Floats,
    ) -> tuple[Floats, Floats] | None:
        """Krige the averages' `values` from the members alone: the means, and the variances explained.

        Each target is the sum of a run of the `targets`, with these `weights`. None if the members' K is not
        positive definite.
        """
        matrix, count = scratch("group", (len(members) ** 2,)), targets.shape[1] // len(weights)
        of_groups.fill(
            table, points, nuggets, averages, members, *self._memory(table, nuggets, averages), matrix
        )
        solved = np.hstack([np.zeros((len(members), count)), values[members]])
        if not of_groups.solve_towards(
            table, points, averages, members, matrix, np.ascontiguousarray(targets), weights, solved
        ):
            return None
        cross = solved[:, :count]
        return cross.T @ solved[:, count:], np.einsum("mt,mt->t", cross, cross)

    def whiten(self, groups: Groups, batch: range, blocks: Floats, values: Floats, out: Floats) -> None:
        """Write the groups' rows of U values."""
        of_groups.whiten(groups, batch.start, batch.stop, blocks, values, out)

    def whiten_transposed(
        self, groups: Groups, batch: range, blocks: Floats, rows: Floats, out: Floats
    ) -> None:
        """Each group's part of U^T rows, with a row of `out` for each member in turn."""
        of_groups.whiten_transposed(groups, batch.start, batch.stop, blocks, rows, out)

    def add_rows(self, values: Floats, rows: Indices, out: Floats) -> None:
        """out[rows] += values, in order. Rows may repeat."""
        of_groups.add_rows(values, rows, out)

    def multiply_pairs(
        self, table: Table, points: Floats, pairs: Indices, vectors: Floats, out: Floats
    ) -> None:
        """Each pair holds the start and length of two runs of points. Multiply each by the other's vectors.

        `out` gets the first run's rows, unless the pair before had the same, and then the second's.
        """
        of_pairs.multiply(table, points, pairs, vectors, scratch("block", (3, _BLOCK)), out)

    def add_pairs(self, pairs: Indices, products: Floats, out: Floats) -> None:
        """Add what `multiply_pairs` wrote to the rows that it belongs to."""
        of_pairs.add(pairs, products, out)

    def interpolate(self, charts: Charts, nodes: Indices, points: Floats, vectors: Floats, up: bool) -> None:
        """Move the weights of the nodes' parts up to their proxies, or add the proxies' values down."""
        of_pairs.interpolate(charts, nodes, points, vectors, up)
