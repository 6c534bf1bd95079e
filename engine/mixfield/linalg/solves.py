"""Products and triangular solves with a tile matrix, on blocks of columns.

The arithmetic is FP64 whatever the tiles' storage, so a result's error is that of the factor alone.
With `rough`, products with the blocks below the diagonal are taken in the blocks' own precision. That
halves the time, and is accurate enough for columns of moderate size and a matrix close to the identity.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from mixfield.arrays import Floats, Stored
from mixfield.devices.scratch import scratch
from mixfield.linalg.tasks import TaskGraph
from mixfield.linalg.tiles import Block, TileMatrix

# Up to this many multiplications, OpenBLAS reads its operands in place and does not first copy them.
_SMALL_PRODUCT = 1_000_000
_FEW_COLUMNS = 16


def _widen(data: Stored) -> Stored:
    """The block in FP64, valid until this thread widens another."""
    if data.dtype == np.float64:
        return data
    wide = scratch("widened", data.T.shape).T
    np.copyto(wide, data)
    return wide


def _transposed_strips(block: Block, columns: int, rough: bool) -> Iterator[tuple[slice, Stored]]:
    """Ranges of the block's columns, each with its entries transposed and ready to multiply."""
    height, width = block.data.shape
    cuts = [slice(0, width)]
    if columns <= _FEW_COLUMNS:
        step = max(1, _SMALL_PRODUCT // (height * max(columns, 4)))
        cuts = [slice(start, start + step) for start in range(0, width, step)]
    for cut in cuts:
        yield cut, block.data[:, cut].T if rough else _widen(block.data[:, cut]).T


def _products(block: Block, x: Floats, rough: bool, plain: bool, transposed: bool) -> tuple[Floats, Floats]:
    """A x_columns and A^T x_rows, as far as they are wanted, in one pass over the block A."""
    dtype = block.data.dtype if rough else np.float64
    at_columns = x[block.tiling.span(block.column)].T.astype(dtype, order="C") if plain else x[:0].T
    at_rows = x[block.tiling.span(block.tiles)].T.astype(dtype, order="C") if transposed else x[:0].T
    to_rows = np.zeros((x.shape[1], len(block.data) * plain), dtype)
    to_columns = np.empty((block.data.shape[1] * transposed, x.shape[1]))
    for cut, strip in _transposed_strips(block, x.shape[1], rough):
        if plain:
            to_rows += at_columns[:, cut] @ strip
        if transposed:
            to_columns[cut] = strip @ at_rows.T
    return to_rows.T, to_columns


def _solve_diagonal(matrix: TileMatrix, k: int, x: Floats, transpose: bool) -> None:
    """x_k <- L_kk^-1 x_k, or L_kk^-T x_k. The device solves from the right, so it is given x^T."""
    matrix.device.trsm(_widen(matrix.diagonal[k].data), x[matrix.tiling.span(k)].T, not transpose)()


def solve_lower(factor: TileMatrix, columns: Floats, threads: int, rough: bool = False) -> Floats:
    """L^-1 columns"""
    x = np.array(columns, np.float64, order="C")

    def eliminate(block: Block) -> None:
        x[factor.tiling.span(block.tiles)] -= _products(block, x, rough, True, False)[0]

    graph = TaskGraph()
    for k, below in enumerate(factor.below):
        graph.add([partial(_solve_diagonal, factor, k, x, False)], writes=[k], critical=True)
        for block in below:
            graph.add([partial(eliminate, block)], reads=[k], writes=block.tiles)
    graph.run(threads)
    return x


def solve_upper(factor: TileMatrix, columns: Floats, threads: int, rough: bool = False) -> Floats:
    """L^-T columns"""
    x = np.array(columns, np.float64, order="C")

    def eliminate(block: Block) -> None:
        x[factor.tiling.span(block.column)] -= _products(block, x, rough, False, True)[1]

    graph = TaskGraph()
    for k in reversed(range(factor.tiling.count)):
        for block in reversed(factor.below[k]):
            graph.add([partial(eliminate, block)], reads=block.tiles, writes=[k])
        graph.add([partial(_solve_diagonal, factor, k, x, True)], writes=[k], critical=True)
    graph.run(threads)
    return x


def multiply_lower(factor: TileMatrix, vectors: Floats, threads: int) -> Floats:
    """L v for each row v of `vectors`, one at a time, so that none depends on the others by a bit."""
    result = np.zeros_like(vectors)
    span = factor.tiling.span

    def add_product(block: Block) -> None:
        for i in block.tiles:
            tile = np.tril(block.data) if i == block.column else block.part(i)
            tile = np.asfortranarray(tile, np.float64)
            result[:, span(i)] += (tile @ vectors[:, span(block.column), None])[..., 0]

    graph = TaskGraph()
    for block in factor.blocks:
        graph.add([partial(add_product, block)], writes=block.tiles)
    graph.run(threads)
    return result


def multiply_symmetric(matrix: TileMatrix, columns: Floats, threads: int, rough: bool = False) -> Floats:
    """A columns, before A is factored, while its diagonal tiles still hold both triangles."""
    result = np.zeros_like(columns)
    span = matrix.tiling.span
    products: dict[Block, tuple[Floats, Floats]] = {}

    def multiply(block: Block) -> None:
        below = block.column not in block.tiles
        products[block] = _products(block, columns, rough and below, True, below)

    def add(block: Block) -> None:
        to_rows, to_columns = products.pop(block)
        result[span(block.tiles)] += to_rows
        if len(to_columns):
            result[span(block.column)] += to_columns

    graph = TaskGraph()
    for block in matrix.blocks:
        graph.add([partial(multiply, block)], writes=[block])
        graph.add([partial(add, block)], reads=[block], writes=["result"], critical=True)
    graph.run(threads)
    return result
