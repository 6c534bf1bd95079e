"""The memory that a factorization takes, known before anything is allocated."""

import math
from bisect import bisect_right
from collections.abc import Callable

from mixfield.covariance.compute import AUTO, Compute
from mixfield.devices.onednn import UNPACKED_WIDTHS
from mixfield.devices.precision import Precision
from mixfield.errors import TooLargeError
from mixfield.linalg.bands import Bands, default_tile_size
from mixfield.linalg.grid import parse_grid

# The search's guide, the whitening matrix, and a few columns to solve.
_BYTES_FOR_A_POINT = 4000


def bytes_needed(n: int, compute: Compute) -> int:
    """What the busiest rank allocates, on its GPUs if it has any. `auto` needs 100D's if it rises to it."""
    bands = Bands.parse("100S+W" if compute.precision == AUTO else compute.precision)
    return bytes_at_place(n, compute, bands, parse_grid(compute.grid))


def bytes_at_place(n: int, compute: Compute, bands: Bands, period: tuple[int, int]) -> int:
    """What one device allocates, in a block-cyclic grid of devices of this shape."""
    size = min(n, compute.tile_size or default_tile_size(n))
    count, (rows, columns) = -(-n // size), period
    letters = bands.by_offset(count)
    # The diagonals that reach a rank are those of one remainder, modulo the grid's common divisor.
    common = math.gcd(rows, columns)
    diagonals = range(0, count, common)
    tiles = sum((count - offset) * Precision(letters[offset]).itemsize for offset in diagonals)
    matrix = tiles * common / (rows * columns) * (n / count) ** 2
    # A panel has a copy for each 16-bit format, and on a grid one of what was received. Alone, it has one
    # in FP64 if some updates need that, and perhaps one in FP32 that is laid out for GEMM.
    halves = len(set(letters) & set("HB")) + (compute.precision == AUTO)
    mixed = set(letters) != {"D"}
    if rows * columns == 1:
        row_bytes = (4 * halves + mixed * (8 * ("D" in letters) + 4 * (size in UNPACKED_WIDTHS))) * float(n)
    else:
        row_bytes = (4 * halves + 8 * letters.count("D") / count + 4 * mixed) * (n / rows + n / columns)
    panels = min(compute.lookahead + 1, count - 1) * size * row_bytes
    return int(matrix + panels + n * _BYTES_FOR_A_POINT)


def _gb(size: int) -> str:
    return f"{size / 1e9:,.0f} GB" if size >= 1e11 else f"{size / 1e9:.3g} GB"


def refuse_beyond(available: int, where: str, n: int, needs: Callable[[int], int], variant: str) -> None:
    if (needed := needs(n)) <= available:
        return
    fitting = bisect_right(range(1, n), 0.9 * available, key=needs)
    fitting = fitting // (step := 10 ** max(0, len(str(fitting)) - 2)) * step
    raise TooLargeError(
        f"{n} points in {variant} need {_gb(needed)} {where}, and {_gb(available)} is free: "
        + f"take fewer, as with --subset {fitting}, or " * (fitting > 0)
        + "spread the matrix over more nodes with --grid",
        needed,
        available,
        fitting,
    )
