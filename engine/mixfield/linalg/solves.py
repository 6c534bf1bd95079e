"""Products and triangular solves with a tile matrix, on blocks of columns.

The arithmetic is FP64 whatever the tiles' storage, so a result's error is that of the factor alone.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from mixfield.arrays import Floats, Stored
from mixfield.devices.scratch import scratch
from mixfield.linalg.tasks import TaskGraph
from mixfield.linalg.tiles import Block, TileMatrix

_WIDENED_ELEMENTS = 100_000


def _widen(data: Stored) -> Stored:
    """The block in FP64, valid until this thread widens another."""
    if data.dtype == np.float64:
        return data
    wide = scratch("widened", data.T.shape).T
    np.copyto(wide, data)
    return wide


def _strips(block: Block, vectors: int) -> list[tuple[slice, slice]]:
    """Column ranges, in the block and in the matrix, that stay in cache once they are widened."""
    height, width = block.data.shape
    narrow = block.data.dtype != np.float64 and vectors < 32
    step = max(1, _WIDENED_ELEMENTS // height) if narrow else width
    first = block.tiling.span(block.column).start
    cuts = [(start, min(start + step, width)) for start in range(0, width, step)]
    return [(slice(start, stop), slice(first + start, first + stop)) for start, stop in cuts]


def _subtract_product(block: Block, x: Floats, y: Floats) -> None:
    """y_rows <- y_rows - A x_columns"""
    rows = block.tiling.span(block.tiles)
    product = np.zeros((x.shape[1], len(block.data)))
    for local, columns in _strips(block, x.shape[1]):
        product += x[columns].T @ _widen(block.data[:, local]).T
    y[rows] -= product.T


def _subtract_transposed_product(block: Block, x: Floats, y: Floats) -> None:
    """y_columns <- y_columns - A^T x_rows"""
    rows = block.tiling.span(block.tiles)
    for local, columns in _strips(block, x.shape[1]):
        y[columns] -= _widen(block.data[:, local]).T @ x[rows]


def _solve_diagonal(matrix: TileMatrix, k: int, x: Floats, transpose: bool) -> None:
    """x_k <- L_kk^-1 x_k, or L_kk^-T x_k. The device solves from the right, so it is given x^T."""
    matrix.device.trsm(_widen(matrix.diagonal[k].data), x[matrix.tiling.span(k)].T, not transpose)()


def solve_lower(factor: TileMatrix, columns: Floats, threads: int) -> Floats:
    """L^-1 columns"""
    x = np.array(columns, np.float64, order="C")
    graph = TaskGraph()
    for k, below in enumerate(factor.below):
        graph.add([partial(_solve_diagonal, factor, k, x, False)], writes=[k], critical=True)
        for block in below:
            graph.add([partial(_subtract_product, block, x, x)], reads=[k], writes=block.tiles)
    graph.run(threads)
    return x


def solve_upper(factor: TileMatrix, columns: Floats, threads: int) -> Floats:
    """L^-T columns"""
    x = np.array(columns, np.float64, order="C")
    graph = TaskGraph()
    for k in reversed(range(factor.tiling.count)):
        for block in reversed(factor.below[k]):
            graph.add([partial(_subtract_transposed_product, block, x, x)], reads=block.tiles, writes=[k])
        graph.add([partial(_solve_diagonal, factor, k, x, True)], writes=[k], critical=True)
    graph.run(threads)
    return x


def _over_blocks(matrix: TileMatrix, function: Callable[[Block], None], threads: int) -> None:
    """Call a function that writes to the rows of its block."""
    graph = TaskGraph()
    for block in matrix.blocks:
        graph.add([partial(function, block)], writes=block.tiles)
    graph.run(threads)


def multiply_lower(factor: TileMatrix, vectors: Floats, threads: int) -> Floats:
    """L v for each row v of `vectors`, one at a time, so that none depends on the others by a bit."""
    result = np.zeros_like(vectors)
    span = factor.tiling.span

    def add_product(block: Block) -> None:
        for i in block.tiles:
            tile = np.tril(block.data) if i == block.column else np.asfortranarray(block.part(i))
            result[:, span(i)] += (tile @ vectors[:, span(block.column), None])[..., 0]

    _over_blocks(factor, add_product, threads)
    return result


def multiply_symmetric(matrix: TileMatrix, columns: Floats, threads: int) -> Floats:
    """A columns, before A is factored, while its diagonal tiles still hold both triangles."""
    lower = np.zeros_like(columns)
    upper = {block: np.zeros((block.data.shape[1], columns.shape[1])) for block in matrix.blocks}
    span = matrix.tiling.span

    def add_products(block: Block) -> None:
        rows = span(block.tiles)
        product = np.zeros((columns.shape[1], len(block.data)))
        for local, strip in _strips(block, columns.shape[1]):
            wide = _widen(block.data[:, local]).T
            product += columns[strip].T @ wide
            if block.column not in block.tiles:
                upper[block][local] = wide @ columns[rows]
        lower[rows] += product.T

    _over_blocks(matrix, add_products, threads)
    for block, product in upper.items():
        lower[span(block.column)] += product
    return lower
