"""This rank's share of the lower triangle of a symmetric matrix, with each tile in its own precision."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from mixfield.arrays import Floats, Indices, Stored
from mixfield.devices.precision import Precision
from mixfield.linalg.bands import PrecisionMap
from mixfield.linalg.grid import Place
from mixfield.linalg.tasks import TaskGraph
from mixfield.linalg.team import Team

Fill = Callable[[slice, slice, Stored], None]
"""Writes the given rows and columns of a matrix into a column-major block."""

_BLOCK_ROWS = 4096
_BLOCKS_IN_COLUMN = 16


@dataclass(frozen=True)
class Tiling:
    """The cut of n rows into tiles, of which the last may be ragged."""

    n: int
    size: int

    @property
    def count(self) -> int:
        return -(-self.n // self.size)

    def span(self, tiles: range | int) -> slice:
        """The rows of the matrix that consecutive tiles cover."""
        first, last = (tiles, tiles) if isinstance(tiles, int) else (tiles[0], tiles[-1])
        return slice(first * self.size, min((last + 1) * self.size, self.n))

    def rows(self, tiles: range) -> slice | Indices:
        """The rows of the matrix that any tiles cover."""
        if tiles and tiles.step == 1:
            return self.span(tiles)
        starts = np.array(tiles, np.intp)[:, None] * self.size
        return (starts + np.arange(min(self.size, self.n))).ravel()[: self.height(tiles)]

    def height(self, tiles: range | int) -> int:
        if isinstance(tiles, int):
            return min(self.size, self.n - tiles * self.size)
        return (len(tiles) - 1) * self.size + self.height(tiles[-1]) if tiles else 0


def runs(tiles: range, key: Callable[[int], Hashable]) -> Iterator[range]:
    """Cut `tiles` wherever `key` changes."""
    start = 0
    for _, members in groupby(tiles, key):
        length = len(list(members))
        yield tiles[start : start + length]
        start += length


@dataclass(frozen=True, eq=False)
class Stack:
    """Tile rows one above the other in one array, so that one call can work on any run of them."""

    tiles: range
    data: Stored
    tiling: Tiling

    def part(self, tiles: range | int) -> Stored:
        start = self.tiles.index(tiles if isinstance(tiles, int) else tiles[0]) * self.tiling.size
        return self.data[start : start + self.tiling.height(tiles)]


@dataclass(frozen=True, eq=False)
class Block(Stack):
    """Tiles of one column of the matrix."""

    column: int
    precision: Precision
    place: Place


class TileMatrix:
    """At each place, a column is its diagonal tile if that falls there, then blocks of one storage precision.

    The cut into blocks depends on the map and the grid, so it is the same for any number of threads. A
    CPU's blocks are tall enough for GEMM to reach full speed, and short enough to give many threads work.
    A GPU's are as tall as can be.
    """

    def __init__(self, tiling: Tiling, precisions: PrecisionMap, team: Team) -> None:
        self.tiling, self.team = tiling, team
        self._precisions = precisions
        count, down = tiling.count, team.grid.period[0]
        tallest = max(-(-_BLOCK_ROWS // tiling.size) * down, -(-count // _BLOCKS_IN_COLUMN))
        self._tallest = tallest if team.on_host else count
        self.blocks = [block for place in team.devices for block in self._allocate(place)]
        self.blocks.sort(key=lambda block: (block.column, block.tiles[0]))
        self.diagonal = {block.column: block for block in self.blocks if block.column in block.tiles}
        self.below: list[list[Block]] = [[] for _ in range(count)]
        for block in self.blocks:
            if block.column not in block.tiles:
                self.below[block.column].append(block)

    def storage(self, i: int, j: int) -> Precision:
        return Precision(self._precisions[i][j]).storage

    def stripe(self, tile: int) -> int:
        """Blocks never cross from one stripe of tile rows to the next."""
        return (tile - self.tiling.count) // self._tallest

    def _cut(self, rows: range, j: int) -> Iterator[range]:
        lower = rows[len(range(rows.start, j, rows.step)) :]
        return runs(lower, lambda i: (i == j, self.storage(i, j), self.stripe(i)))

    def _allocate(self, place: Place) -> Iterator[Block]:
        tiling = self.tiling
        rows, columns = self.team.grid.tiles_at(place, tiling.count)
        cuts = [(tiles, j) for j in columns for tiles in self._cut(rows, j)]
        for precision in (Precision.DOUBLE, Precision.SINGLE):
            own = [(tiles, j) for tiles, j in cuts if self.storage(tiles[0], j) is precision]
            shapes = [(tiling.height(tiles), tiling.height(j)) for tiles, j in own]
            for (tiles, j), data in zip(
                own, self.team.devices[place].allocate(shapes, precision), strict=True
            ):
                yield Block(tiles, data, tiling, j, precision, place)

    def visit(self, function: Callable[[Block], None], blocks: Iterable[Block], threads: int) -> None:
        """Call `function` on each block, where it lives."""
        graph = TaskGraph()
        for block in blocks:
            label = (function.__name__, block.tiles[0], block.column)
            graph.add([partial(function, block)], lane=self.team.lane(block.place), label=label)
        graph.run(threads)

    def fill(self, source: Fill, threads: int) -> None:
        span = self.tiling.span

        def generate(block: Block) -> None:
            for tiles in [block.tiles] if block.tiles.step == 1 else runs(block.tiles, int):
                source(span(tiles), span(block.column), block.part(tiles))

        self.visit(generate, self.blocks, threads)

    def collect(
        self,
        shape: tuple[int, ...],
        write: Callable[[Block, Stored], None],
        blocks: Iterable[Block],
        threads: int,
    ) -> Floats:
        """An array of which each block writes its own part, whole on every rank."""
        devices = self.team.devices
        parts = {place: device.zeros(shape, np.float64) for place, device in devices.items()}

        def collect(block: Block) -> None:
            write(block, parts[block.place])

        self.visit(collect, blocks, threads)
        return self.team.ranks.sum(np.sum([devices[at].download(part) for at, part in parts.items()], axis=0))

    def diagonal_entries(self) -> Floats:
        def write(block: Block, out: Stored) -> None:
            out[self.tiling.span(block.column)] = block.data.diagonal()

        return self.collect((self.tiling.n,), write, self.diagonal.values(), 1)
