"""Triangular solves with a tile matrix, on blocks of columns that every rank holds whole.

The arithmetic is FP64 whatever the tiles' storage, so a result's error is that of the factor alone.
With `rough`, products with the blocks below the diagonal are taken in the blocks' own precision. That
halves the time, and is accurate enough for columns of moderate size and a matrix close to the identity.
"""

from dataclasses import replace
from functools import partial
from operator import iadd

import numpy as np

from mixfield.arrays import Floats, Stored
from mixfield.devices.device import FEW_VECTORS, WIDENED_ON_GPU, Call, Device
from mixfield.devices.precision import Precision
from mixfield.linalg.exchange import Delivery, Exchange, Parcel
from mixfield.linalg.grid import Place
from mixfield.linalg.tasks import Keys, TaskGraph
from mixfield.linalg.tiles import Block, Stack, TileMatrix

_MULTIPLICATIONS_IN_TASK = 2**27


def solve_lower(
    factor: TileMatrix, columns: Floats, threads: int, rough: bool = False, first: int = 0
) -> Floats:
    """L^-1 columns, which are zero above the tile row `first`."""
    grid, count = factor.team.grid, factor.tiling.count
    solve = _Substitution(factor, columns, rough, transpose=False)
    for k in range(first, count):
        solve.row(k, grid.along_row(k, range(first, k)), grid.down_column(range(k + 1, count), k))
        for block in solve.below(k):
            solve.eliminate(block, range(k, k + 1), block.tiles)
    return solve.run(threads)


def solve_upper(factor: TileMatrix, columns: Floats, threads: int, rough: bool = False) -> Floats:
    """L^-T columns"""
    grid, count = factor.team.grid, factor.tiling.count
    solve = _Substitution(factor, columns, rough, transpose=True)
    for k in reversed(range(count)):
        for block in reversed(solve.below(k)):
            solve.eliminate(block, block.tiles, range(k, k + 1))
        solve.row(k, grid.down_column(range(k + 1, count), k), grid.along_row(k, range(k)))
    return solve.run(threads)


class _Substitution:
    """The tiles stay where they are. Each place sums its own products, and the sums meet at the diagonal."""

    def __init__(self, factor: TileMatrix, columns: Floats, rough: bool, transpose: bool) -> None:
        self._factor, self._width, self._rough, self._transpose = factor, columns.shape[1], rough, transpose
        self._graph, self._many = TaskGraph(), self._width > FEW_VECTORS and not rough
        tiling, team = factor.tiling, factor.team
        self._exchange = Exchange(self._graph, team, 8 * tiling.height(0) * self._width)
        self._sums: dict[Place, Stack] = {}
        self._solved: dict[Place, Stack] = {}
        for place, device in team.devices.items():
            summed, solved = team.grid.tiles_at(place, tiling.count)[:: -1 if transpose else 1]
            sums = Stack(summed, np.zeros((tiling.height(summed), self._width)), tiling)
            for k in filter(solved.__contains__, summed):
                sums.part(k)[:] = columns[tiling.span(k)]
            self._sums[place] = self._solved[place] = Stack(summed, device.upload(sums.data), tiling)
            if solved != summed:
                room = device.zeros((tiling.height(solved), self._width), np.float64)
                self._solved[place] = Stack(solved, room, tiling)

    def _add(self, call: Call, block: Block, reads: Keys, writes: Keys) -> None:
        critical, label = block.column in block.tiles, ("solve", block.tiles[0], block.column)
        lane = self._factor.team.lane(block.place, critical)
        self._graph.add([call], reads=reads, writes=writes, critical=critical, lane=lane, label=label)

    def _parcel(self, stacks: dict[Place, Stack], place: Place, k: int) -> Parcel:
        shape, stack = (self._width, self._factor.tiling.height(k)), stacks.get(place)
        return Parcel(place, shape, Precision.DOUBLE, (k,), stack.part(k).T if stack else None, [(stack, k)])

    def below(self, k: int) -> list[Block]:
        """Column k's blocks. For many columns they are cut shorter, or all threads but one would wait."""
        factor = self._factor
        if not self._many:
            return factor.below[k]
        entries = _MULTIPLICATIONS_IN_TASK // self._width if factor.team.on_host else WIDENED_ON_GPU
        step = max(1, entries // factor.tiling.size**2)
        return [
            replace(block, tiles=tiles, data=block.part(tiles))
            for block in factor.below[k]
            for tiles in (block.tiles[start : start + step] for start in range(0, len(block.tiles), step))
        ]

    def row(self, k: int, contributors: set[Place], users: set[Place]) -> None:
        """x_k = L_kk^-1 (the sum of the contributors' rows k), and then x_k goes to its users."""
        team = self._factor.team
        owner = team.grid.place(k, k)

        def add(place: Place, data: Stored) -> Delivery:
            return Delivery([partial(iadd, self._sums[place].part(k), data.T)], [(self._sums[place], k)])

        def keep(place: Place, data: Stored) -> Delivery:
            solved = self._solved[place]
            return Delivery([team.devices[place].copy(data, solved.part(k).T)], [(solved, k)])

        for place in sorted(contributors - {owner}):
            self._exchange.send(self._parcel(self._sums, place, k), [owner], add)
        if block := self._factor.diagonal.get(k):
            sums, solved = self._sums[owner], self._solved[owner]
            call = partial(_divide, team.devices[owner], block, sums.part(k), solved.part(k), self._transpose)
            self._add(call, block, [], list({(sums, k), (solved, k)}))
        if users - {owner}:
            self._exchange.send(self._parcel(self._solved, owner, k), users, keep)

    def eliminate(self, block: Block, known: range, unknown: range) -> None:
        sums, solved = self._sums[block.place], self._solved[block.place]
        device, x = self._factor.team.devices[block.place], solved.part(known)
        subtract = _subtract_in_place if self._many else partial(_subtract, rough=self._rough)
        call = partial(subtract, device, block, x, sums.part(unknown), self._transpose)
        self._add(call, block, [(solved, i) for i in known], [(sums, i) for i in unknown])

    def run(self, threads: int) -> Floats:
        self._graph.run(threads)
        tiling, team = self._factor.tiling, self._factor.team
        x = np.zeros((tiling.n, self._width))
        for place, solved in self._solved.items():
            on_host = Stack(solved.tiles, team.devices[place].download(solved.data), tiling)
            for k in filter(self._sums[place].tiles.__contains__, solved.tiles):
                x[tiling.span(k)] = on_host.part(k)
        return team.ranks.sum(x)


def _divide(device: Device, diagonal: Block, sums: Stored, x: Stored, transpose: bool) -> None:
    """The device solves from the right, so it is given x^T."""
    x[...] = sums
    device.trsm(device.widen(diagonal.data), x.T, not transpose)()


def _subtract_in_place(device: Device, block: Block, x: Stored, sums: Stored, transpose: bool) -> None:
    device.gemm(x.T, device.widen(block.data), sums.T, not transpose)()


def _subtract(device: Device, block: Block, x: Stored, sums: Stored, transpose: bool, rough: bool) -> None:
    if transpose:
        sums -= device.products(block.data, None, x, rough)[1]
    else:
        sums -= device.products(block.data, x, None, rough)[0]
