"""The lower triangle of a symmetric matrix, with each tile stored in its own precision."""

from collections.abc import Callable, Hashable, Iterator, Sequence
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

_BLOCK_ROWS = 2048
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
        self.diagonal = [self._block(range(j, j + 1), j, precisions) for j in range(tiling.count)]
        self.below = [self._blocks_below(j, precisions) for j in range(tiling.count)]

    def _block(self, tiles: range, column: int, precisions: PrecisionMap) -> Block:
        precision = Precision(precisions[tiles[0]][column]).storage
        data = self.device.empty(self.tiling.height(tiles), self.tiling.height(column), precision)
        return Block(tiles, column, precision, data, self.tiling)

    def _blocks_below(self, column: int, precisions: PrecisionMap) -> list[Block]:
        count = self.tiling.count
        most = max(-(-_BLOCK_ROWS // self.tiling.size), -(-count // _BLOCKS_IN_COLUMN))
        cuts = runs(
            range(column + 1, count),
            lambda i: (Precision(precisions[i][column]).storage, (count - 1 - i) // most),
        )
        return [self._block(tiles, column, precisions) for tiles in cuts]

    @property
    def blocks(self) -> Sequence[Block]:
        return [*(block for column in self.below for block in column), *self.diagonal]

    def fill(self, source: Fill, threads: int) -> None:
        span = self.tiling.span
        for_each(
            lambda block: source(span(block.tiles), span(block.column), block.data), self.blocks, threads
        )

    def diagonal_entries(self) -> Floats:
        return np.concatenate([block.data.diagonal() for block in self.diagonal], dtype=np.float64)
