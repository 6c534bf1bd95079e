"""The lower triangle of a symmetric matrix, with each tile stored in its own precision."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from mixfield.arrays import Floats, Stored
from mixfield.devices.device import Device
from mixfield.devices.precision import Precision
from mixfield.linalg.bands import PrecisionMap
from mixfield.linalg.tasks import for_each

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

    def height(self, tiles: range | int) -> int:
        span = self.span(tiles)
        return int(span.stop - span.start)


def runs(tiles: range, key: Callable[[int], Hashable]) -> Iterator[range]:
    """Cut `tiles` wherever `key` changes."""
    start = 0
    for _, members in groupby(tiles, key):
        length = len(list(members))
        yield tiles[start : start + length]
        start += length


@dataclass(frozen=True, eq=False)
class Block:
    """Neighbouring tiles of one column, in one array, so that one call can work on them all."""

    tiles: range
    column: int
    precision: Precision
    data: Stored
    tiling: Tiling

    def part(self, tiles: range | int) -> Stored:
        start = self.tiles.index(tiles if isinstance(tiles, int) else tiles[0]) * self.tiling.size
        return self.data[start : start + self.tiling.height(tiles)]


class TileMatrix:
    """Each column is its diagonal tile, then blocks of one storage precision.

    The cut into blocks depends on the map alone, so it is the same for any number of threads. Blocks are
    tall enough for GEMM to reach full speed, and short enough to give many threads work.
    """

    def __init__(self, tiling: Tiling, precisions: PrecisionMap, device: Device) -> None:
        self.tiling = tiling
        self.device = device
        count = tiling.count
        self._tallest = max(-(-_BLOCK_ROWS // tiling.size), -(-count // _BLOCKS_IN_COLUMN))
        cuts = [(tiles, j) for j in range(count) for tiles in self._cut(j, precisions)]
        self.blocks: list[Block] = []
        for precision in (Precision.DOUBLE, Precision.SINGLE):
            own = [(tiles, j) for tiles, j in cuts if Precision(precisions[tiles[0]][j]).storage is precision]
            arrays = device.allocate(
                [(tiling.height(tiles), tiling.height(j)) for tiles, j in own], precision
            )
            self.blocks += [
                Block(*cut, precision, data, tiling) for cut, data in zip(own, arrays, strict=True)
            ]
        self.blocks.sort(key=lambda block: (block.column, block.tiles[0]))
        columns = [list(blocks) for _, blocks in groupby(self.blocks, lambda block: block.column)]
        self.diagonal = [column[0] for column in columns]
        self.below = [column[1:] for column in columns]

    def stripe(self, tile: int) -> int:
        """Blocks never cross from one stripe of tile rows to the next."""
        return (tile - self.tiling.count) // self._tallest

    def _cut(self, column: int, precisions: PrecisionMap) -> Iterator[range]:
        return runs(
            range(column, self.tiling.count),
            lambda i: (i == column, Precision(precisions[i][column]).storage, self.stripe(i)),
        )

    def fill(self, source: Fill, threads: int) -> None:
        span = self.tiling.span
        for_each(
            lambda block: source(span(block.tiles), span(block.column), block.data), self.blocks, threads
        )

    def diagonal_entries(self) -> Floats:
        return np.concatenate([block.data.diagonal() for block in self.diagonal], dtype=np.float64)
