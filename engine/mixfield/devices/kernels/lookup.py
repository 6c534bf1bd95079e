"""Blocks of correlations, from a table of cubics."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from mixfield.arrays import Floats
from mixfield.devices.kernels.compiling import compiled
from mixfield.devices.kernels.contract import Table

SHIFT = 43
"""The bits of a squared distance that do not choose its row of the table."""
LANES = 4
"""Squares are looked up this many at a time, so a buffer needs as many to spare."""

# (asin(s) / s)^2 as a series in s^2, which is exact to FP64's resolution below the limit.
_ARC_SERIES = tuple(2 * 4**k * math.factorial(k) ** 2 / math.factorial(2 * k + 2) for k in range(7, -1, -1))
_ARC_LIMIT = 0.01


@intrinsic  # type: ignore[untyped-decorator]
def _look_up_four(_: Any, cubics: Any, first: Any, squares: Any, at: Any) -> Any:
    """Loads four whole rows and transposes them, which is twice as fast as gathering their entries."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, values = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2)
        )
        integer, four = ir.IntType(64), ir.VectorType(ir.DoubleType(), LANES)
        last = builder.sub(builder.extract_value(table.shape, 0), integer(1))
        place = builder.gep(values.data, [arguments[3]])
        rows = []
        for lane in range(LANES):
            bits = builder.load(builder.bitcast(builder.gep(place, [integer(lane)]), integer.as_pointer()))
            row = builder.sub(builder.lshr(bits, integer(SHIFT)), arguments[1])
            row = builder.select(builder.icmp_signed("<", row, integer(0)), integer(0), row)
            row = builder.select(builder.icmp_signed(">", row, last), last, row)
            address = builder.gep(builder.bitcast(table.data, four.as_pointer()), [row])
            rows.append(builder.load(address, align=8))

        def mix(one: Any, other: Any, *lanes: int) -> Any:
            return builder.shuffle_vector(one, other, ir.VectorType(ir.IntType(32), LANES)(list(lanes)))

        even, odd = ([mix(*rows[i : i + 2], k, k + 4, k + 2, k + 6) for i in (0, 2)] for k in (0, 1))
        powers = [mix(*pair, *lanes) for lanes in ((0, 1, 4, 5), (2, 3, 6, 7)) for pair in (even, odd)]
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(four, [four] * 3), "llvm.fmuladd.v4f64"
        )
        place = builder.bitcast(place, four.as_pointer())
        x, total = builder.load(place, align=8), powers[3]
        for power in (2, 1, 0):
            total = builder.call(fused, [total, x, powers[power]])
        builder.store(total, place, align=8)
        return context.get_dummy_value()

    return types.void(cubics, types.int64, squares, types.int64), generate


@compiled
def _look_up(cubics: Floats, first: int, squares: Floats, count: int) -> None:
    squares[count : count + LANES] = 0.0
    for at in range(0, count, LANES):
        _look_up_four(cubics, first, squares, at)


@compiled
def _look_up_by_kind(table: Table, squares: Floats, kinds: Floats, count: int) -> None:
    bits, cubics, rows = squares.view(np.int64), table.cubics, table.rows_of_kind
    for i in range(count):
        row, x = min(max((bits[i] >> SHIFT) - table.first, 0), rows - 1) + int(kinds[i]) * rows, squares[i]
        squares[i] = ((cubics[row, 3] * x + cubics[row, 2]) * x + cubics[row, 1]) * x + cubics[row, 0]


@compiled
def _chords_to_arcs(squares: Floats, radius: float) -> None:
    per_diameter, beyond = 0.25 / radius**2, 0
    for i in range(len(squares)):
        x, series = squares[i] * per_diameter, 0.0
        for coefficient in _ARC_SERIES:
            series = series * x + coefficient
        beyond += x >= _ARC_LIMIT
        # Those beyond the series are marked by their sign, so that this loop has no branch.
        squares[i] = squares[i] * series if x < _ARC_LIMIT else -x
    for i in range(len(squares) if beyond else 0):
        if squares[i] < 0:
            squares[i] = (2 * radius * math.asin(min(1.0, math.sqrt(-squares[i])))) ** 2


@compiled
def add_squares(
    table: Table, a: Floats, i: int, b: Floats, start: int, count: int, work: Floats, at: int
) -> None:
    """From point i of a to a run of b: the squares go to the first row of `work`, lags or kinds to the
    second.
    """
    out, space = work[0, at : at + count], len(a) - (table.lag_scale > 0 or table.rows_of_kind > 0)
    x, y, xs, ys = a[0, i], a[1, i], b[0, start : start + count], b[1, start : start + count]
    for j in range(count):
        out[j] = (xs[j] - x) ** 2 + (ys[j] - y) ** 2
    for axis in range(2, len(a)):
        x, xs = a[axis, i], b[axis, start : start + count]
        if axis < space:
            for j in range(count):
                out[j] += (xs[j] - x) ** 2
        elif table.rows_of_kind:
            kinds = work[1, at : at + count]
            for j in range(count):
                kinds[j] = (1.0 if xs[j] > 0 else 0.0) + (1.0 if x > 0 else 0.0)
        else:
            lags = work[1, at : at + count]
            for j in range(count):
                lags[j] = (xs[j] - x) ** 2 * table.lag_scale


@compiled
def correlate(table: Table, work: Floats, count: int) -> None:
    """Turn what `add_squares` wrote into correlations, in the first of the three rows of `work`."""
    squares, lags, factors = work[0], work[1], work[2]
    if table.rows_of_kind:
        _look_up_by_kind(table, squares, work[1], count)
        return
    if table.radius:
        _chords_to_arcs(squares[:count], table.radius)
    if table.lag_scale:
        for i in range(count):
            factors[i] = lags[i]
        _look_up(table.shrinking, table.first_lag, factors, count)
        for i in range(count):
            squares[i] *= factors[i]
    if table.scale != 1:
        for i in range(count):
            squares[i] *= table.scale
    _look_up(table.cubics, table.first, squares, count)
    if table.lag_scale:
        _look_up(table.damping, table.first_lag, lags, count)
        for i in range(count):
            squares[i] *= lags[i]


@compiled
def between(table: Table, first: Floats, second: Floats, work: Floats, out: Floats) -> None:
    room = work.shape[1] - LANES
    for i in range(len(out)):
        for start in range(0, out.shape[1], room):
            count = min(room, out.shape[1] - start)
            add_squares(table, first, i, second, start, count, work, 0)
            correlate(table, work, count)
            row = out[i, start:]
            for j in range(count):
                row[j] = work[0, j]
