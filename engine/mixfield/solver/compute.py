"""How a correlation matrix is to be factored, and the record of how it was."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from mixfield.errors import InputError
from mixfield.linalg.bands import Bands, PrecisionMap
from mixfield.linalg.grid import parse_grid
from mixfield.solver.ordering import ORDERINGS

AUTO, CHOLESKY, ITERATIVE = "auto", "cholesky", "iterative"
_OF_THE_CHOLESKY = ("precision", "tile_size", "ordering")
_CHOICES = {
    "device": ("cpu", "cuda"),
    "gpu_mapping": ("nested", "2d"),
    "ordering": tuple(ORDERINGS),
    "solver": (AUTO, CHOLESKY, ITERATIVE),
}


@dataclass(frozen=True, kw_only=True)
class Compute:
    """How to compute. The threads and the lookahead change the speed, and never the result.

    Attributes:
        precision: `auto`, or bands such as `100D`, `10D:30S:60H` or `1D:99B+W`.
        tolerance: How far from the FP64 log-likelihood `auto` and the iterative solver may be.
        tile_size: By default a function of n alone.
        threads: In each rank. By default every usable core, shared out among the ranks of a node.
        lookahead: How many panels may be factored ahead of the trailing update.
        grid: Rows and columns of MPI ranks, such as `2x3`. Every rank must make the same calls.
        device: `cpu` or `cuda`.
        gpu_mapping: How a rank deals tiles to several GPUs: `nested`, by tile row, or `2d`.
        ordering: Of the points in the matrix: `morton`, `hilbert` or `random`.
        solver: `cholesky`, `iterative`, or `auto` for the one that is quicker for the problem. The iterative
            solver needs no matrix, and meets the same tolerance. `auto` on a GPU is the Cholesky.

    >>> import mixfield as mf
    >>> mf.Compute(precision="10d:90s", threads=2).precision
    '10D:90S'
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
    solver: str = AUTO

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
        if self.solver == ITERATIVE and (setting := self.for_the_cholesky):
            raise InputError(
                f"{setting} {getattr(self, setting)} is a setting of the Cholesky, and the solver is "
                "iterative: leave out one of the two"
            )

    @property
    def variant(self) -> str:
        """Its name in a campaign or a benchmark."""
        return ITERATIVE if self.solver == ITERATIVE else self.precision

    def in_variant(self, name: str) -> "Compute":
        """`iterative` leaves the Cholesky's settings behind. Any other name is one of its precisions."""
        if name.strip().lower() != ITERATIVE:
            return replace(self, precision=name, solver=CHOLESKY)
        usual = {setting: getattr(Compute, setting) for setting in _OF_THE_CHOLESKY}
        return replace(self, solver=ITERATIVE, **usual)

    @property
    def for_the_cholesky(self) -> str:
        """The first setting that only the Cholesky has, if any is given."""
        return next((name for name in _OF_THE_CHOLESKY if getattr(self, name) != getattr(Compute, name)), "")


@dataclass(frozen=True, kw_only=True)
class Arithmetic:
    """What an evaluation really did.

    Attributes:
        precision: The variant that was asked for.
        tile_map: Row i holds the precision letters of tiles (i, 0) to (i, i).
        emulated: The letters in the map that ran as FP32 GEMMs on rounded operands, not natively.
        raised: Each time that `auto` raised its precision, or the iterative solver its effort, and why.
        estimated_error: What a check put the log-likelihood's error below. None if there was no check.
        gpus: How many each rank used.
        bytes_sent, messages_sent: By all ranks together, in one factorization.
        solver: `cholesky` or `iterative`. The iterative solver has no tiles, and has these instead:
        neighbours, probes, products: How many it used.
        checked_targets: How many kriging targets it checked by exact solves.
        mean_error, variance_error: The worst among those: in standard deviations, and as a share.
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
    solver: str = CHOLESKY
    neighbours: int = 0
    probes: int = 0
    products: int = 0
    checked_targets: int = 0
    mean_error: float | None = None
    variance_error: float | None = None

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Arithmetic":
        return cls(**{**record, "tile_map": tuple(record["tile_map"]), "raised": tuple(record["raised"])})

    @property
    def in_fp64(self) -> bool:
        """Whether the only error is that of a Cholesky factorization in FP64."""
        return set("".join(self.tile_map)) == {"D"}

    @property
    def realised(self) -> str:
        """The count of tiles in each precision, such as `39D 171S`, with `+W` if whitened."""
        if self.solver == ITERATIVE:
            return ITERATIVE
        letters = "".join(self.tile_map)
        counts = [f"{letters.count(letter)}{letter}" for letter in "DSHB" if letter in letters]
        return " ".join(counts + ["+W"] * self.whitened)
