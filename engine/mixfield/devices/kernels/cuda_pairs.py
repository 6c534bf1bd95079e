"""Products with the correlation matrix on a GPU, from the same pairs and charts as on a CPU."""

from functools import partial

import numpy as np

from mixfield.arrays import Floats, Indices
from mixfield.devices.cuda import Cuda
from mixfield.devices.kernels import cuda_field
from mixfield.devices.kernels.contract import Charts, Table

SOURCE = "devices/kernels/cuda_pairs.cu"
_WARP = 32
_launch = partial(cuda_field.launch, SOURCE)


class CudaPairs:
    """Each block is generated twice, once for either side, so that no two threads add to one row.

    Args:
        points: The sites, and then the proxies.
        pairs: The start and length of two runs of points. Any two runs are the same, or do not overlap.
        levels: The nodes that have proxies, from the root downwards.
    """

    def __init__(
        self, gpu: Cuda, table: Table, points: Floats, pairs: Indices, charts: Charts, levels: list[Indices]
    ) -> None:
        self._gpu, self._count = gpu, points.shape[1]
        sides = np.vstack([pairs, pairs[pairs[:, 0] != pairs[:, 2]][:, [2, 3, 0, 1]]])
        sides = sides[np.argsort(sides[:, 0], kind="stable")]
        firsts = np.flatnonzero(np.diff(sides[:, 0], prepend=-1))
        runs = sides[firsts, :2], np.append(firsts, len(sides)), sides[:, 2:]
        self._items = _warps(sides[:, 1]), len(firsts)
        with gpu.in_turn():
            self._runs = [gpu.upload(each) for each in (points, cuda_field.packed(table, points), *runs)]
            centres, axes, degrees, own, parts, *cardinals = (gpu.upload(each) for each in charts)
            boxes = self._runs[0], self._count, charts.centres.shape[1], centres, axes
            self._boxes, self._cardinals = (degrees, own, parts, *boxes), (degrees, own, *cardinals)
            self._levels = [
                (
                    gpu.upload(nodes),
                    _warps(charts.own[nodes, 1]),
                    _warps(charts.parts[nodes, :, 1].sum(axis=1)),
                )
                for nodes in levels
                if len(nodes)
            ]

    def times(self, vectors: Floats) -> Floats:
        gpu, (n, columns) = self._gpu, vectors.shape
        with gpu.in_turn():
            weights, spare = gpu.empty((self._count, columns)), gpu.empty((self._count, columns))
            weights[:n], total = gpu.upload(vectors), gpu.zeros((self._count, columns), np.float64)
            for nodes, terms, _ in reversed(self._levels):
                items = terms, len(nodes)
                _launch("take_moments", items, nodes, *self._boxes, columns, weights, spare)
                _launch("apply_cardinals", items, nodes, *self._cardinals, 1, columns, spare, weights)
            _launch("multiply_runs", self._items, *self._runs, columns, weights, total)
            for nodes, terms, rows in self._levels:
                count = len(nodes)
                _launch("apply_cardinals", (terms, count), nodes, *self._cardinals, 0, columns, total, spare)
                _launch("add_series", (rows, count), nodes, *self._boxes, columns, spare, total)
            return gpu.download(total[:n])


def _warps(lengths: Indices) -> int:
    """Threads enough for the longest, in whole warps, so that a warp's threads run the same loops."""
    return -(-int(lengths.max(initial=0)) // _WARP) * _WARP
