"""A factored tile column, sent to the places that use it and converted once at each."""

from collections.abc import Hashable
from functools import partial

from mixfield.arrays import Stored
from mixfield.devices.device import Call
from mixfield.devices.precision import Precision
from mixfield.linalg.bands import PrecisionMap
from mixfield.linalg.exchange import Delivery, Exchange, Parcel
from mixfield.linalg.grid import Place
from mixfield.linalg.tiles import Block, Stack, TileMatrix, runs


class Workspace:
    """Room at one place for the received and converted tiles of a few panels, which use it in turn."""

    def __init__(self, matrix: TileMatrix, place: Place, precisions: PrecisionMap, panels: int) -> None:
        self.matrix, self.place, self.panels = matrix, place, panels
        self.device = matrix.team.devices[place]
        self._rows, self._columns = matrix.team.grid.tiles_at(place, matrix.tiling.count)
        self._rooms: dict[tuple[int, Precision, range], Stack] = {}
        # Tile (i, k) updates row i to the right of column k, and all of column i.
        self.last_use: list[dict[str, int]] = [{} for _ in precisions]
        for i in self._rows:
            for j in range(self._columns.start, i + 1, self._columns.step):
                for steps in (self.last_use[i], self.last_use[j]):
                    steps[precisions[i][j]] = max(steps.get(precisions[i][j], -1), j - 1)

    def room(self, slot: int, precision: Precision, tiles: range | int) -> Stored:
        tiling = self.matrix.tiling
        side = self._rows if (tiles if isinstance(tiles, int) else tiles[0]) in self._rows else self._columns
        if (slot, precision, side) not in self._rooms:
            # An odd multiple of 32 starts each column on a cache line, and not on the same cache sets.
            shape = ((tiling.height(side) // 32 + 1 | 1) * 32, tiling.height(0))
            self._rooms[slot, precision, side] = Stack(
                side, self.device.allocate([shape], precision)[0], tiling
            )
        return self._rooms[slot, precision, side].part(tiles)


class Panel:
    """Column `step` of the factor, as operands at one place. A tile is used where it is stored if it can be.

    Attributes:
        slot: Its share of the workspace, which tasks declare as they do a block.
        blocks: The block of each tile that is stored here.
    """

    def __init__(self, workspace: Workspace, step: int) -> None:
        matrix = workspace.matrix
        self.slot = (workspace.place, step % workspace.panels)
        self._workspace, self._step = workspace, step
        column = filter(None, (matrix.diagonal.get(step), *matrix.below[step]))
        self.blocks = {i: block for block in column if block.place == workspace.place for i in block.tiles}

    def home(self, tile: int, precision: Precision) -> Block | None:
        """The block that holds the tile in this precision, or None if the workspace does."""
        block = self.blocks.get(tile)
        return block if block and block.precision is precision else None

    def operand(self, tiles: range | int, precision: Precision) -> Stored:
        """Tiles that have one home."""
        block = self.home(tiles if isinstance(tiles, int) else tiles[0], precision)
        return block.part(tiles) if block else self._workspace.room(self.slot[1], precision, tiles)

    def sources(self, *tiles: int) -> list[Hashable]:
        """What a task that uses these tiles reads."""
        return [self.slot, *{self.blocks.get(tile) or (self.slot, tile) for tile in tiles}]

    def _needed(self, tile: int, precision: Precision) -> bool:
        if tile == self._step:
            return any(block.precision is precision for block in self.blocks.values())
        return self._step <= self._workspace.last_use[tile].get(precision, -1)

    def convert(self, factored: Stack) -> list[Call]:
        """The calls that make factored tiles ready in each precision that will use them here."""
        calls = []
        for precision in reversed(Precision):
            needed = {i: self._needed(i, precision) for i in factored.tiles}
            for tiles in runs(factored.tiles, needed.get):
                if needed[tiles[0]]:
                    target = self.operand(tiles, precision)
                    calls.append(self._workspace.device.convert(factored.part(tiles), target, precision))
        return calls

    def receive(self, tile: int, data: Stored) -> Delivery:
        calls = self.convert(Stack(range(tile, tile + 1), data, self._workspace.matrix.tiling))
        return Delivery(calls, writes=[(self.slot, tile)], reads=[self.slot])


def share(matrix: TileMatrix, exchange: Exchange, panels: dict[Place, Panel], tiles: range, k: int) -> None:
    """Send factored tiles of column k, in their stored precision, to the other places that use them."""
    grid, tiling = matrix.team.grid, matrix.tiling

    def deliver(tile: int, place: Place, data: Stored) -> Delivery:
        return panels[place].receive(tile, data)

    for i in tiles:
        origin = grid.place(i, k)
        if users := grid.users(i, k, tiling.count) - {origin}:
            block = panels[origin].blocks[i] if origin in panels else None
            shape, data = (tiling.height(i), tiling.height(k)), block.part(i) if block else None
            parcel = Parcel(origin, shape, matrix.storage(i, k), (i, k), data, [block])
            exchange.send(parcel, users, partial(deliver, i))
