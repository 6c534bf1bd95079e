"""What a table's rows of data look like, by which they are told from titles, headers, units and comments."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from mixfield.data.tabular.cells import COMMENT_MARKS, NUMBER, POINT, TextRow
from mixfield.errors import InputError

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "<null>", "none"})
_FAILED_NUMBER = re.compile(r"[-+]?inf(inity)?|#[A-Z/0]+[!?]|#NV", re.IGNORECASE)
_SAMPLE_ROWS = 50


@dataclass(frozen=True)
class Shape:
    """What most rows of data share.

    Attributes:
        width: Their number of cells.
        filled_width: The same, without the columns at the end that are always empty.
        numeric: The positions of the columns that hold numbers, or nothing at all.
        fewest_numbers: Two, or one in a table of values alone.
        marked: Whether they all start as comments do, with labels such as `#1`.
    """

    width: int
    filled_width: int
    numeric: frozenset[int]
    fewest_numbers: int
    marked: bool

    def words(self, row: TextRow) -> int:
        """How many of the row's cells are words where the data have numbers."""
        return sum(is_word(cell) for at, cell in enumerate(row.cells) if at in self.numeric)

    def spans(self, row: TextRow) -> bool:
        """Whether the row has a cell for each column."""
        return row.filled_width <= self.width and self.filled_width <= len(row.cells)

    def fits(self, row: TextRow) -> bool:
        return self.spans(row) and not self.words(row) and row.numbers >= self.fewest_numbers

    def is_comment(self, row: TextRow) -> bool:
        """In a column of labels, `#12` is one of them, and `# 12` starts a comment."""
        return is_marked(row) and not (self.fits(row) and (self.marked or row.cells[0][1:2].strip()))


def shape_of(rows: list[TextRow]) -> Shape:
    """From the later of the rows that hold numbers, since titles come first."""
    plain = [row for row in rows if not is_marked(row) and any(map(_is_number, row.cells))]
    marked = [row for row in rows if is_marked(row) and row.numbers >= 2]
    labelled = len(plain) < 2 and bool(marked) and marked[-1] is rows[-1] and len(marked) > len(plain)
    if not (found := marked if labelled else plain):
        raise InputError("no rows of numbers were found: give a table with coordinates, or a NetCDF file")
    sample = found[max(len(found) // 3, len(found) - _SAMPLE_ROWS) :]
    width = _most_usual(len(row.cells) for row in sample)
    sample = [row for row in sample if len(row.cells) == width]
    columns = zip(*(row.cells for row in sample), strict=True)
    numeric = [
        at for at, cells in enumerate(columns) if sum(map(_is_number, cells)) >= sum(map(is_word, cells))
    ]
    filled = max(row.filled_width for row in sample)
    return Shape(
        width, filled, frozenset(numeric), min(2, _most_usual(row.numbers for row in sample)), labelled
    )


def is_word(cell: str) -> bool:
    """Whether the cell is not a number, nor what a program writes in place of one."""
    return not (_is_number(cell) or cell.casefold() in MISSING or _FAILED_NUMBER.fullmatch(cell))


def is_marked(row: TextRow) -> bool:
    """Whether the row starts with `#` or `%`, and not with a spreadsheet's `#N/A` or `#REF!`."""
    return row.cells[0].startswith(COMMENT_MARKS) and is_word(row.cells[0])


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or POINT.fullmatch(cell))


def _most_usual(counts: Iterable[int]) -> int:
    """In a tie, the one that comes last."""
    return Counter(reversed(list(counts))).most_common(1)[0][0]
