"""A factored tile column, converted once to each precision in which updates use it."""

from mixfield.arrays import Stored
from mixfield.devices.device import Call
from mixfield.devices.precision import Precision
from mixfield.linalg.bands import PrecisionMap
from mixfield.linalg.tiles import Block, TileMatrix, runs


class Workspace:
    """Room for the converted tiles of a few panels, which use it in turn."""

    def __init__(self, matrix: TileMatrix, precisions: PrecisionMap, panels: int) -> None:
        self.matrix = matrix
        self.panels = panels
        self._rooms: dict[tuple[int, Precision], Stored] = {}
        # Tile (i, k) updates row i to the right of column k, and all of column i.
        self.last_use: list[dict[Precision, int]] = [{} for _ in precisions]
        for i, row in enumerate(precisions):
            for j, letter in enumerate(row):
                for steps in (self.last_use[i], self.last_use[j]):
                    steps[Precision(letter)] = max(steps.get(Precision(letter), -1), j - 1)

    def room(self, slot: int, precision: Precision, tiles: range | int) -> Stored:
        """Tiles lie one above the other, so that any run of them is one operand."""
        tiling = self.matrix.tiling
        if (slot, precision) not in self._rooms:
            # An odd multiple of 32 starts each column on a cache line, and not on the same cache sets.
            shape = ((tiling.n // 32 + 1 | 1) * 32, tiling.height(0))
            (self._rooms[slot, precision],) = self.matrix.device.allocate([shape], precision)
        return self._rooms[slot, precision][tiling.span(tiles)]


class Panel:
    """Column `step` of the factor, as operands. A tile is used where it is stored if the precision suits.

    Attributes:
        slot: Its share of the workspace, which tasks declare as they do a block.
    """

    def __init__(self, workspace: Workspace, step: int) -> None:
        matrix = workspace.matrix
        self.slot = step % workspace.panels
        self._workspace = workspace
        self._step = step
        self._blocks = {
            i: block for block in (matrix.diagonal[step], *matrix.below[step]) for i in block.tiles
        }

    def home(self, tile: int, precision: Precision) -> Block | None:
        """The block that holds the tile in this precision, or None if the workspace does."""
        block = self._blocks[tile]
        return block if block.precision is precision else None

    def operand(self, tiles: range | int, precision: Precision) -> Stored:
        """Tiles that have one home."""
        block = self.home(tiles if isinstance(tiles, int) else tiles[0], precision)
        return block.part(tiles) if block else self._workspace.room(self.slot, precision, tiles)

    def sources(self, *tiles: int) -> list[Block]:
        """What a task that uses these tiles reads."""
        return list({self._blocks[tile] for tile in tiles})

    def _needed(self, tile: int, precision: Precision) -> bool:
        if tile == self._step:
            return any(block.precision is precision for block in self._blocks.values())
        return self._step <= self._workspace.last_use[tile].get(precision, -1)

    def convert(self, block: Block) -> list[Call]:
        """The calls that make a factored block ready in each precision that will use it."""
        calls = []
        for precision in reversed(Precision):
            needed = {i: self._needed(i, precision) for i in block.tiles}
            for tiles in runs(block.tiles, needed.get):
                if needed[tiles[0]]:
                    target = self.operand(tiles, precision)
                    calls.append(self._workspace.matrix.device.convert(block.part(tiles), target, precision))
        return calls
