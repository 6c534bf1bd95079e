"""Where each tile lives: a block-cyclic grid of ranks, with a grid of devices nested in each rank."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from mixfield.errors import InputError

Place = tuple[int, int]
"""One device of one rank, named by the first tile row and column that fall to it."""


def squarest(ranks: int) -> str:
    """The grid PxQ that is closest to a square, with P <= Q."""
    rows = max(rows for rows in range(1, math.isqrt(ranks) + 1) if ranks % rows == 0)
    return f"{rows}x{ranks // rows}"


def parse_grid(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*0*([1-9][0-9]{0,5})\s*[xX]\s*0*([1-9][0-9]{0,5})\s*", text)):
        raise InputError(f"grid {text!r} is not understood: write rows x columns of ranks, such as 2x3")
    return int(match[1]), int(match[2])


@dataclass(frozen=True)
class Grid:
    """Tile (i, j) belongs to the rank in row i mod P and column j mod Q.

    A rank deals its own tile rows and columns out to its devices in the same way. With one column of
    devices, the nested distribution, all of them share each panel.
    """

    rows: int = 1
    columns: int = 1
    device_rows: int = 1
    device_columns: int = 1

    @property
    def period(self) -> tuple[int, int]:
        return self.rows * self.device_rows, self.columns * self.device_columns

    def place(self, i: int, j: int) -> Place:
        down, across = self.period
        return i % down, j % across

    def rank(self, place: Place) -> int:
        return place[0] % self.rows * self.columns + place[1] % self.columns

    def tree(self, origin: Place, to: Iterable[Place]) -> list[int]:
        """The ranks that pass a block on, in the order of a binary heap: p sends to 2p + 1 and 2p + 2."""
        root, size = self.rank(origin), self.rows * self.columns
        return sorted({root, *map(self.rank, to)}, key=lambda rank: (rank - root) % size)

    def places(self, rank: int) -> list[Place]:
        """In the order of the rank's devices."""
        (row, column), (down, across) = divmod(rank, self.columns), self.period
        return [(i, j) for i in range(row, down, self.rows) for j in range(column, across, self.columns)]

    def tiles_at(self, place: Place, count: int) -> tuple[range, range]:
        """The tile rows and the tile columns that fall to a place."""
        return range(place[0], count, self.period[0]), range(place[1], count, self.period[1])

    def along_row(self, i: int, columns: range) -> set[Place]:
        return {self.place(i, j) for j in columns[: self.period[1]]}

    def down_column(self, rows: range, j: int) -> set[Place]:
        return {self.place(i, j) for i in rows[: self.period[0]]}

    def users(self, i: int, k: int, count: int) -> set[Place]:
        """Who needs tile (i, k) of the factor: it solves column k, or else updates row i and column i."""
        if i == k:
            return self.down_column(range(k + 1, count), k)
        return self.along_row(i, range(k + 1, i + 1)) | self.down_column(range(i, count), i)
