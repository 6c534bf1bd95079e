"""Limits on settings that hold on every machine. A campaign checks them while it is planned."""

from mixfield.errors import InputError
from mixfield.linalg.bands import default_tile_size

MOST_REPEATS = 1_000_000
"""Of a timed evaluation. The time of each one is kept, and printed."""

_MOST_TILE_ROWS = 1000


def plannable_tile_size(n: int, size: int | None) -> int:
    """The default stands in for a size that `check_tiling` refuses."""
    usual = default_tile_size(n)
    plannable = size and -(-n // size) <= max(_MOST_TILE_ROWS, -(-n // usual))
    return size if size and plannable else usual


def check_tiling(n: int, size: int | None) -> None:
    if size and size != (usual := plannable_tile_size(n, size)):
        raise InputError(
            f"tile size {size} cuts {n} points into {-(-n // size)} tile rows, too many to plan: "
            f"use one near {usual}"
        )
