"""The groups of the whitening matrix U: their covariances, their factors, and products with their blocks."""

import numpy as np

from mixfield.arrays import Floats, Indices
from mixfield.devices.kernels.compiling import cholesky, compiled, product, solve_triangle
from mixfield.devices.kernels.contract import Averages, Groups, Table
from mixfield.devices.kernels.lookup import LANES, add_squares, correlate

# Two averages with fewer pairs of points than this are quicker to compute again than to look up.
_REMEMBERED_FROM = 32


@compiled
def _slot(one: int, other: int, slots: int) -> tuple[int, int]:
    return (one * 40_503 + other) & (slots - 1), one << 32 | other


@compiled
def _shared_noise(nuggets: Floats, averages: Averages, one: int, other: int) -> float:
    start = max(averages.starts[one], averages.starts[other])
    stop = min(averages.starts[one] + averages.lengths[one], averages.starts[other] + averages.lengths[other])
    total = 0.0
    for i in range(start, stop):
        total += averages.weights[i] ** 2 * nuggets[i]
    return float(total / (averages.totals[one] * averages.totals[other]))


@compiled
def fill(
    table: Table,
    points: Floats,
    nuggets: Floats,
    averages: Averages,
    members: Indices,
    keys: Indices,
    known: Floats,
    matrix: Floats,
) -> None:
    """Write the upper triangle of K among the members, flat and by rows.

    Neighbouring groups share most of their long averages, so `keys` and `known` remember those pairs.
    """
    size, n = len(members), points.shape[1]
    singles, longs = np.flatnonzero(members < n), np.flatnonzero(members >= n)
    # Each pair is then summed in one way, whichever group meets it first.
    longs = longs[np.argsort(members[longs])]
    width = len(singles) + averages.lengths[members[longs]].sum()
    gathered, work = np.empty((len(points), width)), np.empty((3, width + LANES))
    totals, missing, values = np.empty(width), np.empty(size, np.intp), work[0]
    for axis in range(len(points)):
        for j in range(len(singles)):
            gathered[axis, j] = points[axis, members[singles[j]]]
    for i in range(len(singles)):
        add_squares(table, gathered, i, gathered, i, len(singles) - i, work, 0)
        correlate(table, work, len(singles) - i)
        row, places = matrix[singles[i] * size :], singles[i:]
        values[0] += nuggets[members[singles[i]]]
        if len(longs):
            for j in range(len(places)):
                row[np.uintp(places[j])] = values[j]
        else:
            row = row[i:]
            for j in range(len(places)):
                row[j] = values[j]
    for rank in range(len(longs)):
        i = int(longs[rank])
        one, count, misses = members[i], len(singles), 0
        start, length = averages.starts[one], averages.lengths[one]
        for k in range(rank + 1):
            j = int(longs[k])
            other = members[j]
            slot, key = _slot(one, other, len(keys))
            if length * averages.lengths[other] >= _REMEMBERED_FROM and keys[slot] == key:
                matrix[min(i, j) * size + max(i, j)] = known[slot]
                continue
            for axis in range(len(points)):
                for k in range(averages.lengths[other]):
                    gathered[axis, count + k] = points[axis, averages.starts[other] + k]
            missing[misses], misses, count = j, misses + 1, count + averages.lengths[other]
        totals[:count] = 0.0
        for point in range(start, start + length):
            add_squares(table, points, point, gathered, 0, count, work, 0)
            correlate(table, work, count)
            weight = averages.weights[point] / averages.totals[one]
            for k in range(count):
                totals[k] += weight * values[k]
        for k in range(len(singles)):
            j = int(singles[k])
            if start <= members[j] < start + length:
                totals[k] += _shared_noise(nuggets, averages, one, members[j])
            matrix[min(i, j) * size + max(i, j)] = totals[k]
        count = len(singles)
        for j in missing[:misses]:
            other, value = members[j], 0.0
            for k in range(averages.lengths[other]):
                value += averages.weights[averages.starts[other] + k] * totals[count + k]
            count += averages.lengths[other]
            value = value / averages.totals[other] + _shared_noise(nuggets, averages, one, other)
            matrix[min(i, j) * size + max(i, j)] = value
            if length * averages.lengths[other] >= _REMEMBERED_FROM:
                slot, key = _slot(one, other, len(keys))
                keys[slot], known[slot] = key, value


@compiled
def _gather(values: Floats, members: Indices, out: Floats) -> None:
    columns = values.shape[1]
    for i in range(len(members)):
        source, row = values[members[i]], out[i * columns :]
        for k in range(columns):
            row[k] = source[k]


@compiled
def factor(
    table: Table,
    points: Floats,
    nuggets: Floats,
    averages: Averages,
    groups: Groups,
    first: int,
    stop: int,
    keys: Indices,
    known: Floats,
    matrix: Floats,
    deviations: Floats,
    blocks: Floats,
    values: Floats,
    whitened: Floats,
) -> bool:
    """A block is stored transposed, with a row for each member. With no `blocks`, whiten the `values`."""
    for group in range(first, stop):
        members = groups.members[groups.starts[group] : groups.starts[group + 1]]
        size, row, own = len(members), groups.rows[group], groups.rows[group + 1] - groups.rows[group]
        fill(table, points, nuggets, averages, members, keys, known, matrix)
        if not cholesky(matrix, size):
            return False
        for k in range(own):
            deviations[row + k] = matrix[(size - own + k) * (size + 1)]
        if len(blocks):
            block = blocks[groups.entries[group] : groups.entries[group + 1]]
            block[:] = 0.0
            block[(size - own) * own :: own + 1] = 1.0
            solve_triangle(matrix, size, True, block, own)
        else:
            columns = values.shape[1]
            solved = np.empty(size * columns)
            _gather(values, members, solved)
            solve_triangle(matrix, size, False, solved, columns)
            out = whitened[row : row + own].ravel()
            for k in range(own * columns):
                out[k] = solved[(size - own) * columns + k]
    return True


@compiled
def solve_towards(
    table: Table,
    points: Floats,
    averages: Averages,
    members: Indices,
    matrix: Floats,
    targets: Floats,
    weights: Floats,
    out: Floats,
) -> bool:
    """Add the members' correlations with the targets to the first columns of `out`, and half-solve it all."""
    count = targets.shape[1]
    work = np.empty((3, count + LANES))
    for i in range(len(members)):
        start, row = averages.starts[members[i]], out[i]
        for point in range(start, start + averages.lengths[members[i]]):
            add_squares(table, points, point, targets, 0, count, work, 0)
            correlate(table, work, count)
            weight = averages.weights[point] / averages.totals[members[i]]
            if len(weights) == 1:
                for k in range(count):
                    row[k] += weight * work[0, k]
                continue
            for k in range(count // len(weights)):
                nodes, total = work[0, k * len(weights) :], 0.0
                for node in range(len(weights)):
                    total += weights[node] * nodes[node]
                row[k] += weight * total
    if not cholesky(matrix, len(members)):
        return False
    solve_triangle(matrix, len(members), False, out.ravel(), out.shape[1])
    return True


@compiled
def whiten(groups: Groups, first: int, stop: int, blocks: Floats, values: Floats, out: Floats) -> None:
    columns = values.shape[1]
    for group in range(first, stop):
        members = groups.members[groups.starts[group] : groups.starts[group + 1]]
        gathered, rows = np.empty(len(members) * columns), out[groups.rows[group] : groups.rows[group + 1]]
        _gather(values, members, gathered)
        product(
            blocks[groups.entries[group] :],
            True,
            gathered,
            len(rows),
            len(members),
            columns,
            0.0,
            rows.ravel(),
        )


@compiled
def whiten_transposed(
    groups: Groups, first: int, stop: int, blocks: Floats, rows: Floats, out: Floats
) -> None:
    for group in range(first, stop):
        own = rows[groups.rows[group] : groups.rows[group + 1]]
        size, at = (
            groups.starts[group + 1] - groups.starts[group],
            groups.starts[group] - groups.starts[first],
        )
        block = blocks[groups.entries[group] :]
        product(block, False, own.ravel(), size, len(own), rows.shape[1], 0.0, out[at : at + size].ravel())


@compiled
def add_rows(values: Floats, rows: Indices, out: Floats) -> None:
    for i in range(len(rows)):
        source, row = values[i], out[rows[i]]
        for k in range(len(row)):
            row[k] += source[k]
