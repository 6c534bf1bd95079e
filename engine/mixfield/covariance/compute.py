"""How a correlation matrix is to be factored, and the record of how it was."""

import math
import os
from dataclasses import dataclass

from mixfield.errors import InputError
from mixfield.linalg.bands import Bands, PrecisionMap

AUTO = "auto"


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True, kw_only=True)
class Compute:
    """How to compute. Threads and lookahead change the speed and never a bit of the result.

    Attributes:
        precision: `auto`, or bands such as `100D`, `10D:30S:60H` or `1D:99B+W`.
        tolerance: How far from the FP64 log-likelihood `auto` may be.
        tile_size: By default a function of n alone.
        threads: By default every usable core.
        lookahead: How many panels may be factored ahead of the trailing update.
    """

    precision: str = AUTO
    tolerance: float = 0.01
    tile_size: int | None = None
    threads: int | None = None
    lookahead: int = 1

    def __post_init__(self) -> None:
        automatic = self.precision.strip().lower() == AUTO
        object.__setattr__(self, "precision", AUTO if automatic else str(Bands.parse(self.precision)))
        if not 0 < self.tolerance < math.inf:
            raise InputError(f"tolerance is {self.tolerance}: it must be above zero")
        for setting, least in (("tile_size", 1), ("threads", 1), ("lookahead", 0)):
            value = getattr(self, setting)
            if value is not None and value < least:
                raise InputError(f"{setting} is {value}: it must be at least {least}")


@dataclass(frozen=True, kw_only=True)
class Arithmetic:
    """What a factorization really did.

    Attributes:
        precision: The variant that was asked for.
        tile_map: Row i holds the precision letters of tiles (i, 0) to (i, i).
        emulated: The letters in the map that ran as FP32 GEMMs on rounded operands, not natively.
        raised: Each time that `auto` raised its precision, and why.
        estimated_error: What `auto`'s check put the log-likelihood's error below. None if there was no check.
    """

    precision: str
    tile_size: int
    tile_map: PrecisionMap
    whitened: bool
    emulated: str = ""
    raised: tuple[str, ...] = ()
    estimated_error: float | None = None

    @property
    def realised(self) -> str:
        """The count of tiles in each precision, such as `39D 171S`, with `+W` if whitened."""
        letters = "".join(self.tile_map)
        counts = [f"{letters.count(letter)}{letter}" for letter in "DSHB" if letter in letters]
        return " ".join(counts + ["+W"] * self.whitened)
