"""The mixed-precision tile Cholesky factorization: Algorithm 1 of Abdulah et al. (2022)."""

from collections.abc import Callable, Sequence
from functools import partial
from threading import Event

import numpy as np

from mixfield.arrays import Stored
from mixfield.devices.device import Call, Device
from mixfield.devices.precision import Precision
from mixfield.linalg.bands import PrecisionMap
from mixfield.linalg.exchange import Exchange
from mixfield.linalg.panel import Panel, Workspace, share
from mixfield.linalg.tasks import Keys, TaskGraph
from mixfield.linalg.tiles import Block, TileMatrix, runs


class Cholesky:
    """A = L L^T in place, right-looking. The tasks are planned once and run for each new A.

    Every rank walks the same loop, and plans the tasks of its own blocks. A workspace holds
    `lookahead + 1` panels, so panel k waits for trailing update k - lookahead - 1 and overlaps the later
    ones. The panel, its messages and the `lookahead` columns next to it are the critical path, and run first.

    Args:
        near_identity: Lets the device invert diagonal tiles.
        left_out: Precisions whose GEMMs are skipped. That gives a bound on the speed, and no factor.

    Attributes:
        traffic: The bytes and the messages that all ranks sent in the last run.
    """

    def __init__(
        self,
        matrix: TileMatrix,
        precisions: PrecisionMap,
        lookahead: int,
        near_identity: bool = False,
        left_out: str = "",
    ) -> None:
        self.precisions, self.traffic = precisions, (0, 0)
        self._matrix, self._left_out = matrix, left_out
        self._graph = graph = TaskGraph()
        team, count = matrix.team, matrix.tiling.count
        self._exchange = exchange = Exchange(graph, team, 8 * matrix.tiling.height(0) ** 2)
        self._status = team.device.shared_zeros(count, np.int32)
        watch = partial(_watch, self._status, graph.abandoned)
        workspaces = [Workspace(matrix, place, precisions, lookahead + 1) for place in team.devices]
        # Updating a stripe at a time keeps its part of the panel in cache.
        by_stripe = sorted(matrix.blocks, key=lambda block: matrix.stripe(block.tiles[0]))

        for k in range(count):
            panels = {workspace.place: Panel(workspace, k) for workspace in workspaces}
            for place, panel in panels.items():
                graph.add(
                    [], writes=[panel.slot], critical=True, lane=team.lane(place, True), label=("open", k)
                )

            # L_kk = chol(A_kk)
            if block := matrix.diagonal.get(k):
                panel, potrf = (
                    panels[block.place],
                    team.devices[block.place].potrf(block.data, self._status[k:]),
                )
                self._add("potrf", block, k, [potrf, watch, *panel.convert(block)], [panel.slot])
            share(matrix, exchange, panels, range(k, k + 1), k)

            # L_ik = A_ik L_kk^-T
            for block in matrix.below[k]:
                panel, device = panels[block.place], team.devices[block.place]
                trsm = device.trsm_by_inverse if near_identity else device.trsm
                calls = [
                    _bind(device, trsm, block.data, panel.operand(k, block.precision)),
                    *panel.convert(block),
                ]
                self._add("trsm", block, k, calls, panel.sources(k))
            share(matrix, exchange, panels, range(k + 1, count), k)

            # A_ij = A_ij - L_ik L_jk^T
            for block in by_stripe:
                if (j := block.column) > k:
                    panel, kind = panels[block.place], "syrk" if j in block.tiles else "gemm"
                    reads = panel.sources(j, *block.tiles)
                    self._add(kind, block, k, self._update(block, panel), reads, j <= k + lookahead)

    def _add(
        self, kind: str, block: Block, k: int, calls: Sequence[Call], reads: Keys, critical: bool = True
    ) -> None:
        lane, label = self._matrix.team.lane(block.place, critical), (kind, block.tiles[0], block.column, k)
        self._graph.add(calls, reads=reads, writes=[block], critical=critical, lane=lane, label=label)

    def _update(self, block: Block, panel: Panel) -> list[Call]:
        """SYRK for a diagonal tile; otherwise one GEMM for each run of tiles of one precision."""
        device, j = self._matrix.team.devices[block.place], block.column
        if j in block.tiles:
            operand = panel.operand(j, Precision(self.precisions[j][j]))
            return [_bind(device, device.syrk, block.data, operand)]
        calls = []
        of_tile = {i: Precision(self.precisions[i][j]) for i in block.tiles}
        for tiles in runs(block.tiles, lambda i: (of_tile[i], panel.stored_as(i, of_tile[i]))):
            if (precision := of_tile[tiles[0]]) not in self._left_out:
                left, right = panel.operand(tiles, precision), panel.operand(j, precision)
                calls.append(_bind(device, device.gemm, block.part(tiles), left, right))
        return calls

    def run(self, threads: int) -> int | None:
        """Factor what the matrix now holds. Every rank learns the row of the first bad pivot, if any."""
        self._status[:] = self._exchange.traffic[:] = 0
        self._graph.run(threads)
        sent, messages, *status = self._matrix.team.ranks.sum(np.append(self._exchange.traffic, self._status))
        self.traffic = int(sent), int(messages)
        # Not every LAPACK reports a NaN as a bad pivot.
        bad = [*np.flatnonzero(~np.isfinite(self._matrix.diagonal_entries()))[:1]]
        bad += [k * self._matrix.tiling.size + status[k] - 1 for k in np.flatnonzero(status)]
        return int(min(bad)) if bad else None


def _bind(device: Device, operation: Callable[..., Call], out: Stored, *operands: Stored) -> Call:
    if out.itemsize < 8 or all(operand.itemsize == 8 for operand in operands):
        return operation(*operands, out)
    return lambda: operation(*(device.widen(each, slot) for slot, each in enumerate(operands)), out)()


def _watch(status: Stored, abandoned: Event) -> None:
    if status.any():
        abandoned.set()
