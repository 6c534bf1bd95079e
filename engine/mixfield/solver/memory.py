"""The memory that a factorization takes, known before anything is allocated."""

import math
from bisect import bisect_right
from collections.abc import Callable

from mixfield.devices.onednn import UNPACKED_WIDTHS
from mixfield.devices.precision import Precision
from mixfield.errors import InputError, TooLargeError, shown
from mixfield.linalg.bands import Bands
from mixfield.linalg.grid import parse_grid
from mixfield.solver.ceilings import plannable_tile_size
from mixfield.solver.compute import AUTO, Compute
from mixfield.solver.limits import usable_memory
from mixfield.solver.remedies import Remedies

# The search's approximation, the whitening matrix, and a few columns to solve.
_BYTES_FOR_A_POINT = 4000
_BYTES_FOR_A_PAIR_OF_TILE_ROWS = 3500
# A replicate has its own seed or result, whatever its length.
_COPIES_OF_A_FIELD, _BYTES_FOR_A_REPLICATE = 6, 500
# Advice leaves room for the libraries and threads that are loaded once the work begins.
_SHARE_TO_ADVISE, _BYTES_TO_SPARE = 0.9, 150e6
_LARGEST_COUNTED = 20_000_000
"""Beyond this n, counting the tiles would be slow, and the bytes are taken to grow as its square."""


def bytes_needed(n: int, compute: Compute) -> int:
    """What the busiest rank allocates, on its GPUs if it has any. `auto` needs 100D's if it rises to it."""
    bands = Bands.parse("100S+W" if compute.precision == AUTO else compute.precision)
    return bytes_at_place(n, compute, bands, parse_grid(compute.grid))


def bytes_at_place(n: int, compute: Compute, bands: Bands, period: tuple[int, int]) -> int:
    """What one device allocates, in a block-cyclic grid of devices of this shape."""
    if n > _LARGEST_COUNTED:
        return bytes_at_place(_LARGEST_COUNTED, compute, bands, period) * n**2 // _LARGEST_COUNTED**2
    size = min(n, plannable_tile_size(n, compute.tile_size))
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


def bytes_for_tasks(n: int, compute: Compute) -> int:
    """What one rank's plan of the factorization takes at the least. It matters when tiles are very small."""
    tile_rows = -(-n // plannable_tile_size(n, compute.tile_size))
    return _BYTES_FOR_A_PAIR_OF_TILE_ROWS * tile_rows**2 // math.prod(parse_grid(compute.grid))


def bytes_for_replicates(n: int, replicates: int) -> int:
    """What every rank allocates for the fields after the first, while they are simulated or solved."""
    return (replicates - 1) * (8 * n * _COPIES_OF_A_FIELD + _BYTES_FOR_A_REPLICATE)


def _gb(size: int) -> str:
    return f"{shown((size + 10**9 // 2) // 10**9)} GB" if size >= 10**11 else f"{size / 1e9:.3g} GB"


def check_room(needed_bytes: int, what: str, remedy: str) -> None:
    """Refuse work that would not fit in this machine's memory. `what` is a noun, such as `40 draws`."""
    if needed_bytes > (available := usable_memory()):
        raise InputError(
            f"{what} would need {_gb(int(needed_bytes))} of memory, and {_gb(available)} is free: {remedy}"
        )


def _largest(below: int, needs: Callable[[int], int], available: int) -> int:
    """A count of two significant digits that leaves a margin, or 0."""
    room = max(_SHARE_TO_ADVISE * available - _BYTES_TO_SPARE, available / 2)
    count = bisect_right(range(1, min(below, 10**12)), room, key=needs)
    step: int = 10 ** max(0, len(str(count)) - 2)
    return count // step * step


def refuse_beyond(
    available: int,
    where: str,
    n: int,
    needs: Callable[[int, int], int],
    variant: str,
    replicates: int = 1,
    instead: str = "",
) -> None:
    """`needs` gives the bytes for a number of points and a number of replicates."""
    if (needed := needs(n, replicates)) <= available:
        return
    fitting_n = _largest(min(n, _LARGEST_COUNTED), lambda fewer: needs(fewer, replicates), available)
    fitting_replicates = _largest(replicates, lambda fewer: needs(n, fewer), available)
    subject = f"{shown(replicates)} replicates of " * (replicates > 1) + f"{shown(n)} points in {variant}"
    raise TooLargeError(
        f"{subject} need {_gb(needed)} {where}, and {_gb(available)} is free: "
        + Remedies().advice(fitting_n, fitting_replicates, instead),
        needed,
        available,
        fitting_n,
        fitting_replicates,
        instead,
    )
