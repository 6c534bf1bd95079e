"""How a correlation matrix is to be factored, and the record of how it was."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mixfield.errors import InputError
from mixfield.linalg.bands import Bands, PrecisionMap
from mixfield.linalg.grid import parse_grid
from mixfield.solver.ordering import ORDERINGS

AUTO = "auto"
_CHOICES = {"device": ("cpu", "cuda"), "gpu_mapping": ("nested", "2d"), "ordering": tuple(ORDERINGS)}


@dataclass(frozen=True, kw_only=True)
class Compute:
    """How to compute. Threads and lookahead change the speed and never a bit of the result.

    Attributes:
        precision: `auto`, or bands such as `100D`, `10D:30S:60H` or `1D:99B+W`.
        tolerance: How far from the FP64 log-likelihood `auto` may be.
        tile_size: By default a function of n alone.
        threads: In each rank. By default every usable core, shared out among the ranks of a node.
        lookahead: How many panels may be factored ahead of the trailing update.
        grid: Rows and columns of MPI ranks, such as `2x3`. Every rank must make the same calls.
        device: `cpu` or `cuda`.
        gpu_mapping: How a rank deals tiles to several GPUs: `nested`, by tile row, or `2d`.
        ordering: Of the points in the matrix: `morton`, `hilbert` or `random`.
    """

    precision: str = AUTO
    tolerance: float = 0.01
    tile_size: int | None = None
    threads: int | None = None
    lookahead: int = 1
    grid: str = "1x1"
    device: str = "cpu"
    gpu_mapping: str = "nested"
    ordering: str = "morton"

    def __post_init__(self) -> None:
        automatic = self.precision.strip().lower() == AUTO
        object.__setattr__(self, "precision", AUTO if automatic else str(Bands.parse(self.precision)))
        object.__setattr__(self, "grid", "{}x{}".format(*parse_grid(self.grid)))
        for setting, choices in _CHOICES.items():
            if (choice := getattr(self, setting).strip().lower()) not in choices:
                raise InputError(f"{setting} {choice!r} is not known: choose {' or '.join(choices)}")
            object.__setattr__(self, setting, choice)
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
        gpus: How many each rank used.
        bytes_sent, messages_sent: By all ranks together, in one factorization.
    """

    precision: str
    tile_size: int
    tile_map: PrecisionMap
    whitened: bool
    emulated: str = ""
    raised: tuple[str, ...] = ()
    estimated_error: float | None = None
    grid: str = "1x1"
    device: str = "cpu"
    gpus: int = 0
    bytes_sent: int = 0
    messages_sent: int = 0

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Arithmetic":
        return cls(**{**record, "tile_map": tuple(record["tile_map"]), "raised": tuple(record["raised"])})

    @property
    def in_fp64(self) -> bool:
        """Whether nothing was computed in a lower precision."""
        return set("".join(self.tile_map)) == {"D"}

    @property
    def realised(self) -> str:
        """The count of tiles in each precision, such as `39D 171S`, with `+W` if whitened."""
        letters = "".join(self.tile_map)
        counts = [f"{letters.count(letter)}{letter}" for letter in "DSHB" if letter in letters]
        return " ".join(counts + ["+W"] * self.whitened)
