"""A factored tile column, converted once to each precision in which updates use it."""

from collections.abc import Hashable

from mixfield.arrays import Stored
from mixfield.devices.device import Call
from mixfield.devices.precision import Precision
from mixfield.linalg.bands import PrecisionMap
from mixfield.linalg.tiles import Block, TileMatrix, runs


class Operands:
    """Which precisions each tile of each panel is needed in."""

    def __init__(self, matrix: TileMatrix, precisions: PrecisionMap) -> None:
        self._matrix = matrix
        # Tile (i, k) updates row i to the right of column k, and all of column i.
        self._last_step: list[dict[Precision, int]] = [{} for _ in precisions]
        for i, row in enumerate(precisions):
            for j, letter in enumerate(row):
                for tile in (i, j):
                    steps = self._last_step[tile]
                    steps[Precision(letter)] = max(steps.get(Precision(letter), -1), j - 1)
        self.precisions = [p for p in Precision if any(p in steps for steps in self._last_step)]

    def needed(self, tile: int, step: int, precision: Precision) -> bool:
        if tile == step:
            return any(block.precision is precision for block in self._matrix.below[step])
        return step <= self._last_step[tile].get(precision, -1)


class Panel:
    """Room for one panel. Tiles lie one above the other, so that any run of them is one operand."""

    def __init__(self, matrix: TileMatrix, operands: Operands) -> None:
        self._tiling = matrix.tiling
        self._device = matrix.device
        self._operands = operands
        # An odd multiple of 16 keeps the columns from falling on the same cache sets.
        height = (self._tiling.n // 16 + 1 | 1) * 16
        stored = {precision.storage for precision in operands.precisions}
        self._copies = {
            precision: self._device.empty(height, self._tiling.height(0), precision)
            for precision in {*operands.precisions, *stored}
        }

    def operand(self, tiles: range | int, precision: Precision) -> Stored:
        return self._copies[precision][self._tiling.span(tiles)]

    def keys(self, *tiles: int) -> list[Hashable]:
        """What a task that reads or writes these tiles declares."""
        return [(self, tile) for tile in tiles]

    def take(self, block: Block) -> list[Call]:
        """The calls that copy a factored block into the panel, in the precisions that will be used."""
        calls = []
        for precision in self._copies:
            needed = {i: self._operands.needed(i, block.column, precision) for i in block.tiles}
            for tiles in runs(block.tiles, needed.get):
                if needed[tiles[0]]:
                    target = self.operand(tiles, precision)
                    calls.append(self._device.convert(block.part(tiles), target, precision))
        return calls
