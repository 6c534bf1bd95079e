"""Products of a tile matrix with vectors that every rank holds whole."""

from functools import partial

import numpy as np

from mixfield.arrays import Floats, Stored
from mixfield.linalg.grid import Place
from mixfield.linalg.tasks import TaskGraph
from mixfield.linalg.tiles import Block, Stack, TileMatrix


def _spread(matrix: TileMatrix, columns: Floats, side: int) -> dict[Place, Stack]:
    """For each place, the rows that match its tile rows (side 0) or its tile columns (side 1)."""
    tiling, team = matrix.tiling, matrix.team
    tiles = {place: team.grid.tiles_at(place, tiling.count)[side] for place in team.devices}
    return {
        place: Stack(tiles[place], device.upload(columns[tiling.rows(tiles[place])].copy()), tiling)
        for place, device in team.devices.items()
    }


def _total(matrix: TileMatrix, shape: tuple[int, ...], *sums: dict[Place, Stack]) -> Floats:
    total = np.zeros(shape)
    for by_place in sums:
        for place, stack in by_place.items():
            total[matrix.tiling.rows(stack.tiles)] += matrix.team.devices[place].download(stack.data)
    return matrix.team.ranks.sum(total)


def multiply_lower(factor: TileMatrix, vectors: Floats, threads: int) -> Floats:
    """L v for each row v of `vectors`, one at a time, so that none depends on the others by a bit."""
    given, sums = _spread(factor, vectors.T, 1), _spread(factor, np.zeros(vectors.T.shape), 0)

    def multiply(block: Block) -> None:
        device = factor.team.devices[block.place]
        a = device.lower_triangle(block.data) if block.column in block.tiles else block.data
        x, total = given[block.place].part(block.column), sums[block.place].part(block.tiles)
        for at in range(len(vectors)):
            total[:, at : at + 1] += device.products(a, x[:, at : at + 1], None, False)[0]

    graph = TaskGraph()
    for block in factor.blocks:
        writes = [(block.place, i) for i in block.tiles]
        graph.add([partial(multiply, block)], writes=writes, lane=factor.team.lane(block.place))
    graph.run(threads)
    return np.ascontiguousarray(_total(factor, vectors.T.shape, sums).T)


def multiply_symmetric(matrix: TileMatrix, columns: Floats, threads: int, rough: bool = False) -> Floats:
    """A columns, before A is factored, while its diagonal tiles still hold both triangles."""
    at_rows, at_columns = (_spread(matrix, columns, side) for side in (0, 1))
    row_sums, column_sums = (_spread(matrix, np.zeros(columns.shape), side) for side in (0, 1))
    products: dict[Block, tuple[Stored, Stored]] = {}

    def multiply(block: Block) -> None:
        place, below = block.place, block.column not in block.tiles
        x, y = at_columns[place].part(block.column), at_rows[place].part(block.tiles) if below else None
        products[block] = matrix.team.devices[place].products(block.data, x, y, rough and below)

    def add(block: Block) -> None:
        to_rows, to_columns = products.pop(block)
        row_sums[block.place].part(block.tiles)[...] += to_rows
        if block.column not in block.tiles:
            column_sums[block.place].part(block.column)[...] += to_columns

    graph = TaskGraph()
    for block in matrix.blocks:
        lane, label = matrix.team.lane(block.place), ("probe", block.tiles[0], block.column)
        graph.add([partial(multiply, block)], writes=[block], lane=lane, label=label)
        graph.add(
            [partial(add, block)], reads=[block], writes=[block.place], critical=True, lane=lane, label=label
        )
    graph.run(threads)
    return _total(matrix, columns.shape, row_sums, column_sums)
