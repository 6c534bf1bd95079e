"""A tight box around each of the larger nodes of a tree, turned to suit the node's points."""

import math
from typing import NamedTuple

import numpy as np

from mixfield.arrays import Floats
from mixfield.devices.kernels.compiling import compiled

_TURNS, _SAMPLED = 12, 96
# A box is at least this wide for its length, so that points on a line have two coordinates in it.
_THINNEST = 1e-3


class Boxes(NamedTuple):
    """Node k's points lie within `halves[k]` of `centres[k]`, along the orthonormal rows of `axes[k]`.

    On a sphere the first two axes are tangent to it, and the third points outwards.
    """

    centres: Floats
    axes: Floats
    halves: Floats


def boxes_of(points: Floats, depth: int, on_sphere: bool) -> Boxes:
    """Of the nodes down to this depth. Only in a plane or on a sphere are the boxes turned."""
    count, dimensions = 2 << depth, len(points)
    axes, turned = np.tile(np.eye(dimensions), (count, 1, 1)), dimensions == 2 + on_sphere
    for level in range(depth + 1 if turned and on_sphere else 0):
        starts = np.arange(1 << level) * points.shape[1] >> level
        middles = np.minimum.reduceat(points, starts, axis=1) + np.maximum.reduceat(points, starts, axis=1)
        # The first column of Q lies along the middle, and the other two across it.
        frames = np.linalg.qr(middles.T[..., None], mode="complete").Q.mT
        frames[:, 0] *= np.where(np.vecdot(frames[:, 0], middles.T) < 0, -1.0, 1.0)[:, None]
        axes[1 << level : 2 << level] = frames[:, ::-1]
    boxes = Boxes(np.zeros((count, dimensions)), axes, np.zeros((count, dimensions)))
    _enclose(points, depth, turned, boxes)
    return boxes


@compiled
def _extent(points: Floats, start: int, stop: int, step: int, axis: Floats) -> tuple[float, float]:
    """Along an axis, from the first point."""
    least = most = 0.0
    for i in range(start, stop, step):
        along = 0.0
        for k in range(len(points)):
            along += axis[k] * (points[k, i] - points[k, start])
        least, most = min(least, along), max(most, along)
    return least, most


@compiled
def _turn(points: Floats, start: int, stop: int, axes: Floats) -> None:
    """Turn the first two axes until a sample of the points has the least perimeter."""
    step, plain, trial = max(1, (stop - start) // _SAMPLED) | 1, axes.copy(), axes.copy()
    shortest = math.inf
    for turn in range(_TURNS):
        cosine, sine = math.cos(turn * math.pi / 2 / _TURNS), math.sin(turn * math.pi / 2 / _TURNS)
        for k in range(len(points)):
            trial[0, k] = cosine * plain[0, k] + sine * plain[1, k]
            trial[1, k] = cosine * plain[1, k] - sine * plain[0, k]
        perimeter = 0.0
        for side in range(2):
            least, most = _extent(points, start, stop, step, trial[side])
            perimeter += most - least
        if perimeter < shortest:
            shortest = perimeter
            for k in range(len(points)):
                axes[0, k], axes[1, k] = trial[0, k], trial[1, k]


@compiled
def _enclose(points: Floats, depth: int, turned: bool, boxes: Boxes) -> None:
    dimensions, n = points.shape
    for level in range(depth + 1):
        for i in range(1 << level):
            node, start, stop = (1 << level) + i, i * n >> level, (i + 1) * n >> level
            axes, halves = boxes.axes[node], boxes.halves[node]
            if turned:
                _turn(points, start, stop, axes)
            for side in range(dimensions):
                least, most = _extent(points, start, stop, 1, axes[side])
                halves[side] = (most - least) / 2
                for k in range(dimensions):
                    boxes.centres[node, k] += axes[side, k] * (least + most) / 2
            for k in range(dimensions):
                boxes.centres[node, k] += points[k, start]
            if turned:
                halves[0], halves[1] = (
                    max(halves[0], _THINNEST * halves[1]),
                    max(halves[1], _THINNEST * halves[0]),
                )
