"""The mixed-precision tile Cholesky factorization: Algorithm 1 of Abdulah et al. (2022)."""

import numpy as np

from mixfield.devices.device import Call
from mixfield.devices.precision import Precision
from mixfield.linalg.bands import PrecisionMap
from mixfield.linalg.panel import Panel, Workspace
from mixfield.linalg.tasks import TaskGraph
from mixfield.linalg.tiles import Block, TileMatrix, runs


class Cholesky:
    """A = L L^T in place, right-looking. The tasks are planned once and run for each new A.

    The workspace holds `lookahead + 1` panels, so panel k waits for trailing update
    k - lookahead - 1 and overlaps the later ones. The panel and the `lookahead` columns next to it are
    the critical path, and run first. `near_identity` lets the device invert diagonal tiles.
    """

    def __init__(
        self, matrix: TileMatrix, precisions: PrecisionMap, lookahead: int, near_identity: bool = False
    ) -> None:
        self.precisions = precisions
        self._matrix = matrix
        self._graph = graph = TaskGraph()
        count, device = matrix.tiling.count, matrix.device
        self._status = np.zeros(count, np.int32)
        trsm = device.trsm_by_inverse if near_identity else device.trsm
        workspace = Workspace(matrix, precisions, lookahead + 1)
        # Updating a stripe at a time keeps its part of the panel in cache.
        by_stripe = sorted(matrix.blocks, key=lambda block: matrix.stripe(block.tiles[0]))

        for k in range(count):
            panel = Panel(workspace, k)

            # L_kk = chol(A_kk)
            block = matrix.diagonal[k]
            calls = [device.potrf(block.data, self._status[k:]), *panel.convert(block)]
            graph.add(calls, writes=[block, panel.slot], critical=True)

            # L_ik = A_ik L_kk^-T
            for block in matrix.below[k]:
                calls = [trsm(panel.operand(k, block.precision), block.data), *panel.convert(block)]
                graph.add(calls, reads=[panel.slot], writes=[block], critical=True)

            # A_ij = A_ij - L_ik L_jk^T
            for block in by_stripe:
                if (j := block.column) > k:
                    reads = [panel.slot, *panel.sources(j, *block.tiles)]
                    calls = self._update(block, panel)
                    graph.add(calls, reads=reads, writes=[block], critical=j <= k + lookahead)

    def _update(self, block: Block, panel: Panel) -> list[Call]:
        """SYRK for a diagonal tile; otherwise one GEMM for each run of tiles of one precision."""
        device, j = self._matrix.device, block.column
        if j in block.tiles:
            return [device.syrk(panel.operand(j, block.precision), block.data)]
        calls = []
        of_tile = {i: Precision(self.precisions[i][j]) for i in block.tiles}
        for tiles in runs(block.tiles, lambda i: (of_tile[i], panel.home(i, of_tile[i]))):
            precision = of_tile[tiles[0]]
            left, right = panel.operand(tiles, precision), panel.operand(j, precision)
            calls.append(device.gemm(left, right, block.part(tiles)))
        return calls

    def run(self, threads: int) -> int | None:
        """Factor what the matrix now holds. Returns the row of the first bad pivot, if there is one."""
        self._graph.run(threads)
        # Not every LAPACK reports a NaN as a bad pivot.
        bad = [*np.flatnonzero(~np.isfinite(self._matrix.diagonal_entries()))[:1]]
        bad += [k * self._matrix.tiling.size + self._status[k] - 1 for k in np.flatnonzero(self._status)]
        return int(min(bad)) if bad else None
