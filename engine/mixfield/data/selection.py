"""Which part of a file to read. It imports nothing heavy, since every workflow job loads it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mixfield.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Names are those of columns or variables. A table with no header has columns 1, 2, 3 and so on.

    Attributes:
        z: A third coordinate. A column called z is never taken for one unless it is named here.
        speed: Two components, whose hypotenuse is the value.
        values: A second table that holds the values, matched to the locations by position.
        select: For each NetCDF dimension, a position from 0 (an int) or a label (a str).
        mask: Keep the points where this is above 0.5.
        bbox: Keep the points within (xmin, xmax, ymin, ymax), edges included.
        average_repeats: Replace the rows at one place by their mean.
        subset: Keep this many points, drawn at random with `seed`.
    """

    x: str | None = None
    y: str | None = None
    z: str | None = None
    value: str | None = None
    speed: tuple[str, str] | None = None
    values: Path | None = None
    covariates: tuple[str, ...] = ()
    select: Mapping[str, int | str] = field(default_factory=dict)
    mask: str | None = None
    bbox: tuple[float, float, float, float] | None = None
    average_repeats: bool = False
    subset: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if (self.x is None) != (self.y is None):
            raise InputError("only one of --x and --y is given: give both, or neither")
        if self.value is not None and self.speed is not None:
            raise InputError("--value and --speed both say what the value is: give one of them")
        if self.bbox is not None and not (
            all(map(math.isfinite, self.bbox)) and self.bbox[2] <= self.bbox[3]
        ):
            raise InputError(f"--bbox is {self.bbox}: give finite XMIN,XMAX,YMIN,YMAX with YMIN below YMAX")
        if self.subset is not None and self.subset < 1:
            raise InputError(f"--subset is {self.subset}: it must be at least 1")
        if self.seed < 0:
            raise InputError(f"--seed is {self.seed}: it must be zero or more")
