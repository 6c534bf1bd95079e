"""Products with K, which is never formed.

In a plane or on a sphere, a block between nodes that lie well apart goes through their proxies, and a product
costs O(n). Elsewhere every block is generated, in O(n^2) time.
"""

import math
from itertools import pairwise

import numpy as np

from mixfield.arrays import Floats, Indices
from mixfield.devices.kernels.contract import Charts
from mixfield.devices.kernels.cuda_pairs import CudaPairs
from mixfield.devices.scratch import scratch
from mixfield.linalg.tasks import buffers_for, for_each, in_order
from mixfield.model.correlation import Correlation
from mixfield.model.cubic_table import vanishing_octave
from mixfield.model.distance import EARTH_RADIUS
from mixfield.solver.field import Field
from mixfield.solver.iterative import proxies
from mixfield.solver.iterative.boxes import Boxes, boxes_of
from mixfield.solver.iterative.pairs import Distances, Nodes, pairs_of
from mixfield.solver.iterative.workers import Workers

_SMALLEST_NODE = 48
# Nodes that have no proxies are split down to this size, or to the root of n, so that the pairs are O(n).
_DIRECT_NODE = 256
_ENTRIES_IN_BATCH = 1_500_000
_NODES_IN_TASK = 16
# The widest cap of the sphere, in radii, across which a polynomial in the tangent plane converges quickly.
_WIDEST_CAP = 0.4
# Correlations that are dropped all have one sign, so they must be this much smaller than other errors.
_DROPPED = 1e-2


def is_fast(field: Field) -> bool:
    return len(field.places) == 2 + field.on_sphere


def boxes_for(field: Field) -> Boxes:
    depth = max(0, math.ceil(math.log2(field.points.shape[1] / _SMALLEST_NODE)))
    return boxes_of(field.places, depth, field.on_sphere)


class Products:
    """Args:
        error: What each entry of the matrix should be right to.
        added: To the degree that this error asks of each node's polynomials.

    Attributes:
        exact: Whether no proxies are used.
    """

    def __init__(self, field: Field, boxes: Boxes, error: float, workers: Workers, added: int = 0) -> None:
        self._field, self._workers, n = field, workers, field.points.shape[1]
        numbers = np.arange(len(boxes.centres)).clip(1)
        depths = np.frexp(numbers)[1] - 1
        starts, stops = ((numbers - (1 << depths.astype(np.intp)) + side) * n >> depths for side in (0, 1))
        runs, radii = np.column_stack([starts, stops - starts]), np.linalg.norm(boxes.halves, axis=1)
        degrees, final = np.zeros(len(runs), np.intp), runs[:, 1] <= max(_DIRECT_NODE, math.isqrt(n))
        if is_fast(field):
            usable = (boxes.halves[:, 0] > 0) & (
                radii < (_WIDEST_CAP * EARTH_RADIUS if field.on_sphere else np.inf)
            )
            # A node's proxies belong to one variable.
            for labels in field.points[len(field.places) :]:
                seconds = np.append(0, np.cumsum(labels > 0))
                usable &= (seconds[stops] == seconds[starts]) | (
                    seconds[stops] - seconds[starts] == runs[:, 1]
                )
            kinds = field.correlation.kinds
            degrees[usable] = np.max(
                [proxies.degrees_for(kind, radii[usable], error) for kind in kinds], axis=0
            )
            final = runs[:, 1] <= proxies.count_for(np.where(usable, degrees, proxies.MOST_DEGREE))
            degrees[degrees > proxies.MOST_DEGREE] = 0
        final |= 2 * numbers >= len(numbers)
        for depth in range(1, depths[-1] + 1):
            final[1 << depth : 2 << depth] |= final[1 << depth - 1 : 1 << depth].repeat(2)
        degrees[final], degrees[0] = 0, 0
        degrees[degrees > 0] += added
        counts = np.where(degrees, proxies.count_for(degrees), 0)
        own = np.column_stack([n + counts.cumsum() - counts, counts])
        furthest = max(_distances(kind, error) for kind in field.correlation.kinds)
        pairs = pairs_of(boxes, Nodes(runs, own, proxies.CLEARANCE * radii, final), furthest)
        self.exact = bool(pairs[:, ::2].max() < n)
        self._batches = _batches(pairs, workers)
        self._levels = [np.flatnonzero((depths == depth) & (degrees > 0)) for depth in range(depths[-1])]
        self._points = np.hstack([field.points, np.empty((len(field.points), counts.sum()))])
        for degree in np.unique(degrees[degrees > 0]).tolist():
            nodes = np.flatnonzero(degrees == degree)
            columns, axes = own[nodes, :1] + np.arange(counts[nodes[0]]), len(field.places)
            self._points[:axes, columns] = proxies.place(boxes, nodes, degree)
            self._points[axes:, columns] = field.points[axes:, starts[nodes], None]
        self._charts = _charts(boxes, degrees, own, np.where(counts[:, None], own, runs))
        self._on_gpu = None
        if workers.gpu:
            mine = np.vstack([pairs[:0], *self._batches])
            self._on_gpu = CudaPairs(workers.gpu, field.table, self._points, mine, self._charts, self._levels)

    def times(self, vectors: Floats, noisy: bool = True) -> Floats:
        """K vectors, or without `noisy` R vectors. The rows are in the tree's order."""
        if self._on_gpu:
            mine = self._on_gpu.times(vectors)
            self._workers.meter.advance(1)
        else:
            mine = self._on_host(vectors)
        result = self._workers.ranks.sum(mine)
        if noisy and self._field.nuggets.any():
            result += vectors * self._field.nuggets[:, None]
        return result

    def _on_host(self, vectors: Floats) -> Floats:
        """This rank's part of R vectors."""
        workers, (n, columns) = self._workers, vectors.shape
        weights = np.empty((self._points.shape[1], columns))
        weights[:n], total = vectors, np.zeros(weights.shape)
        for nodes in reversed(self._levels):
            self._interpolate(nodes, weights, up=True)
        longest = max((int(batch[:, 1::2].sum()) for batch in self._batches), default=0)
        buffers = scratch("parts of a product", (buffers_for(workers.threads), longest, columns))

        def multiply(batch: Indices, buffer: int) -> None:
            workers.kernels.multiply_pairs(self._field.table, self._points, batch, weights, buffers[buffer])

        def add(batch: Indices, buffer: int) -> None:
            workers.kernels.add_pairs(batch, buffers[buffer], total)
            workers.meter.advance(1 / len(self._batches))

        in_order(multiply, add, self._batches, workers.threads)
        for nodes in self._levels:
            self._interpolate(nodes, total, up=False)
        return total[:n]

    def _interpolate(self, nodes: Indices, vectors: Floats, up: bool) -> None:
        def interpolate(start: int) -> None:
            some = nodes[start : start + _NODES_IN_TASK]
            self._workers.kernels.interpolate(self._charts, some, self._points, vectors, up)

        for_each(interpolate, range(0, len(nodes), _NODES_IN_TASK), self._workers.threads)


def _distances(correlation: Correlation, error: float) -> Distances:
    reach, bend = math.inf, proxies.bend_of(correlation)
    if correlation.kernel.vanishes_smoothly and not correlation.kernel.of_time:
        tried = 2 ** (vanishing_octave(correlation.along) / 2 - np.arange(100) / 8)
        reach = tried[correlation.along(tried) < _DROPPED * error].min(initial=tried[0])
    elif bend and np.abs(correlation.along(bend * (1 + np.logspace(-6, 6, 200)))).max() < _DROPPED * error:
        reach = bend
    if arcs := correlation.distance == "great-circle":
        bend = 2 * EARTH_RADIUS * math.sin(bend / 2 / EARTH_RADIUS) if bend < math.pi * EARTH_RADIUS else 0.0
    return Distances(float(bend), float(reach), arcs and bool(reach > EARTH_RADIUS))


def _batches(pairs: Indices, workers: Workers) -> list[Indices]:
    """This rank's pairs, in runs that are each worth a task."""
    cuts = np.flatnonzero(np.diff((pairs[:, 1] * pairs[:, 3]).cumsum() // _ENTRIES_IN_BATCH, prepend=-1))
    runs = list(pairwise([*cuts, len(pairs)]))
    return [pairs[start:stop] for start, stop in runs[workers.ranks.rank :: workers.ranks.size]]


def _charts(boxes: Boxes, degrees: Indices, own: Indices, runs: Indices) -> Charts:
    used = set(degrees[degrees > 0].tolist())
    matrices = [proxies.cardinals(each) if each in used else np.empty(0) for each in range(degrees.max() + 1)]
    halves = np.where(degrees[:, None], boxes.halves[:, :2], 1.0)
    axes = np.ascontiguousarray(boxes.axes[:, :2] / halves[..., None])
    starts = np.cumsum([0, *map(len, matrices)])
    return Charts(boxes.centres, axes, degrees, own, runs.reshape(-1, 2, 2), np.concatenate(matrices), starts)
