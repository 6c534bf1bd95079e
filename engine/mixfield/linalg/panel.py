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
        self._rooms: dict[tuple[int, Precision, range], Stored] = {}
        self.strides = {each: self.device.operand_stride(each, matrix.tiling.size) for each in Precision}
        self.keeps_fp64 = matrix.team.grid.period == (1, 1)
        # Tiles stored in FP64 lie within this many rows of a panel's top.
        stored = max(len(row) - row.index("D") if "D" in row else 0 for row in precisions)
        self._fp64_rows = len(precisions) if self.keeps_fp64 else stored
        # Tile (i, k) updates row i to the right of column k, and all of column i.
        self.last_use: list[dict[str, int]] = [{} for _ in precisions]
        for i in self._rows:
            for j in range(self._columns.start, i + 1, self._columns.step):
                for steps in (self.last_use[i], self.last_use[j]):
                    steps[precisions[i][j]] = max(steps.get(precisions[i][j], -1), j - 1)

    def room(self, step: int, precision: Precision, tiles: range | int) -> Stored:
        tiling = self.matrix.tiling
        side = self._rows if (tiles if isinstance(tiles, int) else tiles[0]) in self._rows else self._columns
        if (key := (step % self.panels, precision, side)) not in self._rooms:
            most = -(-self._fp64_rows // side.step) if precision is Precision.DOUBLE else len(side)
            height, stride = tiling.height(side[:most]), self.strides[precision]
            # An odd multiple of 32 starts each column on a cache line, and not on the same cache sets.
            rows = -(-height // stride) * stride if stride else (height // 32 + 1 | 1) * 32
            (self._rooms[key],) = self.device.allocate([(rows, tiling.height(0))], precision)
        return Stack(side[len(range(side.start, step, side.step)) :], self._rooms[key], tiling).part(tiles)


class Panel:
    """Column `step` of the factor, as operands at one place. A tile is used where it is stored if it can be.

    On a grid, the few FP64 updates widen FP32 tiles as they go. That is a little slower than FP64 copies of
    whole panels, which are a seventh of the memory of one process, and would be far more of a rank's.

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

    def stored_as(self, tile: int, precision: Precision) -> tuple[Precision, Block | None]:
        """The form in which a tile serves this precision, and its block, or None for the workspace."""
        workspace, block = self._workspace, self.blocks.get(tile)
        widened = precision is Precision.DOUBLE and not workspace.keeps_fp64
        form = workspace.matrix.storage(tile, self._step) if widened else precision
        moved = workspace.strides[form] and tile != self._step
        return form, block if block and block.precision is form and not moved else None

    def operand(self, tiles: range | int, precision: Precision) -> Stored:
        """For tiles that are all stored in one form, and in one block."""
        form, block = self.stored_as(tiles if isinstance(tiles, int) else tiles[0], precision)
        return block.part(tiles) if block else self._workspace.room(self._step, form, tiles)

    def sources(self, *tiles: int) -> list[Hashable]:
        """What a task that uses these tiles reads."""
        return [self.slot, *{self.blocks.get(tile) or (self.slot, tile) for tile in tiles}]

    def _forms(self, tile: int) -> set[Precision]:
        if tile == self._step:
            uses = {block.precision for block in self.blocks.values()}
        else:
            uses = {Precision(p) for p, last in self._workspace.last_use[tile].items() if self._step <= last}
        return {self.stored_as(tile, precision)[0] for precision in uses}

    def convert(self, factored: Stack) -> list[Call]:
        """The calls that make factored tiles ready in each precision that will use them here."""
        calls, forms = [], {i: self._forms(i) for i in factored.tiles}
        for precision in reversed(Precision):
            needed = {i: precision in forms[i] for i in factored.tiles}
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
