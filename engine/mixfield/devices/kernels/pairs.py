"""Products with blocks of the correlation matrix, which are generated, used twice and dropped."""

import numpy as np

from mixfield.arrays import Floats, Indices
from mixfield.devices.kernels.compiling import compiled, product
from mixfield.devices.kernels.contract import Charts, Table
from mixfield.devices.kernels.lookup import LANES, add_squares, correlate

_WIDEST = 256


@compiled
def _begins(pairs: Indices, index: int) -> bool:
    return index == 0 or pairs[index, 0] != pairs[index - 1, 0] or pairs[index, 1] != pairs[index - 1, 1]


@compiled
def multiply(
    table: Table, points: Floats, pairs: Indices, vectors: Floats, work: Floats, out: Floats
) -> None:
    columns, weights, flat = vectors.shape[1], vectors.ravel(), out.ravel()
    at = of_first = 0
    for index in range(len(pairs)):
        a, rows, b, length = pairs[index]
        if _begins(pairs, index):
            of_first, at = at, at + rows
            flat[of_first * columns : at * columns] = 0.0
        step = -(-length // -(-length // _WIDEST))
        height = -(-rows // -(-rows // ((work.shape[1] - LANES) // step)))
        for left in range(0, length, step):
            width = min(step, length - left)
            for top in range(0, rows, height):
                count = min(height, rows - top)
                for i in range(count):
                    add_squares(table, points, a + top + i, points, b + left, width, work, i * width)
                correlate(table, work, count * width)
                source, target = weights[(b + left) * columns :], flat[(of_first + top) * columns :]
                product(work[0], False, source, count, width, columns, 1.0, target)
                if a != b:
                    source, target = weights[(a + top) * columns :], flat[(at + left) * columns :]
                    product(work[0], True, source, width, count, columns, 1.0 if top else 0.0, target)
        at += length if a != b else 0


@compiled
def _add(source: Floats, target: Floats) -> None:
    for k in range(len(target)):
        target[k] += source[k]


@compiled
def add(pairs: Indices, products: Floats, out: Floats) -> None:
    at = 0
    for index in range(len(pairs)):
        a, rows, b, length = pairs[index]
        if _begins(pairs, index):
            _add(products[at:].ravel(), out[a : a + rows].ravel())
            at += rows
        if a != b:
            _add(products[at:].ravel(), out[b : b + length].ravel())
            at += length


@compiled
def _basis(charts: Charts, node: int, points: Floats, start: int, count: int, out: Floats) -> None:
    """Chebyshev products T_i(u) T_j(v), a row for each i + j up to the degree, by i and then j."""
    degree = charts.degrees[node]
    series = np.ones((2, degree + 1, count))
    for side in range(2):
        u = series[side, 1]
        u[:] = 0.0
        for axis in range(charts.centres.shape[1]):
            xs, centre = points[axis, start : start + count], charts.centres[node, axis]
            slope = charts.axes[node, side, axis]
            for k in range(count):
                u[k] += slope * (xs[k] - centre)
        for order in range(2, degree + 1):
            now, last, before = series[side, order], series[side, order - 1], series[side, order - 2]
            for k in range(count):
                now[k] = 2 * u[k] * last[k] - before[k]
    at = 0
    for i in range(degree + 1):
        for j in range(degree + 1 - i):
            row, along, across = out[at:], series[0, i], series[1, j]
            for k in range(count):
                row[k] = along[k] * across[k]
            at += count


@compiled
def interpolate(charts: Charts, nodes: Indices, points: Floats, vectors: Floats, up: bool) -> None:
    columns, flat = vectors.shape[1], vectors.ravel()
    for node in nodes:
        own, size = flat[charts.own[node, 0] * columns :], charts.own[node, 1]
        cardinals = charts.cardinals[charts.cardinal_starts[charts.degrees[node]] :]
        moments, basis = np.zeros(size * columns), np.empty(size * _WIDEST)
        if not up:
            product(cardinals, False, own, size, size, columns, 0.0, moments)
        for side in range(2):
            first, length = charts.parts[node, side]
            for start in range(first, first + length, _WIDEST):
                count, part = min(_WIDEST, first + length - start), flat[start * columns :]
                _basis(charts, node, points, start, count, basis)
                if up:
                    product(basis, False, part, size, count, columns, 1.0, moments)
                else:
                    product(basis, True, moments, count, size, columns, 1.0, part)
        if up:
            product(cardinals, True, moments, size, size, columns, 0.0, own)
