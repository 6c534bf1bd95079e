"""Which part of a file to read. It imports nothing heavy, since every workflow job loads it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mixfield.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Names are those of columns or variables. A table with no header has columns 1, 2, 3 and so on.

    Attributes:
        x: Without `y`, the only coordinate, as along a transect or in a time series. It may hold dates.
        z: A third coordinate. A column called z is never taken for one unless it is named here.
        time: Each point's time: numbers, or dates, which are taken in days since 1970-01-01.
        error: Each value's known standard deviation, in the values' units.
        speed: Two components, whose hypotenuse is the value.
        values: A second table that holds the values, matched to the locations by position.
        covariates: Terms of the trend: a name, sqrt(a), log(a), a^2 or a*b. A name may be that of a GeoTIFF.
        factors: Columns of categories.
        cokrige: A second variable, which may be a term too. Either variable may then be missing in a row.
        select: For each NetCDF dimension, a position from 0 (an int) or a label (a str).
        mask: Keep the points where this is above 0.5.
        bbox: Keep the points within (xmin, xmax, ymin, ymax), edges included, or (xmin, xmax) in
            one dimension, where an edge that is text is a date.
        average_repeats: Replace the rows at one place and time by their mean.
        subset: Keep this many points, drawn with `seed`.
        subset_by: One by one (`random`), as one square (`region`), or as squares of `block_size` (`blocks`).
        log, detrend: Take the values' natural logarithms; then subtract their least-squares plane.
    """

    x: str | None = None
    y: str | None = None
    z: str | None = None
    time: str | None = None
    error: str | None = None
    value: str | None = None
    speed: tuple[str, str] | None = None
    values: Path | None = None
    covariates: tuple[str, ...] = ()
    select: Mapping[str, int | str] = field(default_factory=dict)
    mask: str | None = None
    bbox: tuple[float | str, ...] | None = None
    average_repeats: bool = False
    subset: int | None = None
    subset_by: str = "random"
    block_size: float | None = None
    seed: int = 0
    log: bool = False
    detrend: bool = False
    factors: tuple[str, ...] = ()
    cokrige: str | None = None

    @property
    def rasters(self) -> list[Path]:
        """The files that the trend may be read from."""
        texts = (*self.covariates, *self.factors)
        return [Path(name.strip()) for text in texts for name in re.findall(r"(?i)[^(*]+\.tiff?", text)]

    def __post_init__(self) -> None:
        if self.cokrige is not None and self.detrend:
            raise InputError("--detrend is for one variable: with --cokrige, use --trend linear")
        if both := [name for name in self.factors if name in self.covariates or self.factors.count(name) > 1]:
            raise InputError(f"{both[0]} is given twice among the covariates and the factors: give it once")
        if self.x is None and self.y is not None:
            raise InputError("only one of --x and --y is given: give both, or --x alone for one dimension")
        if self.x is not None and self.y is None and self.z is not None:
            raise InputError("--z is a third coordinate, and --x alone gives one: give --y too")
        if self.error is not None and self.log:
            raise InputError(
                "--error gives standard deviations in the values' units, which do not hold for their "
                "logarithms: leave out --log, or put the logarithms and their errors in the file"
            )
        if self.value is not None and self.speed is not None:
            raise InputError("--value and --speed both say what the value is: give one of them")
        if self.bbox is not None:
            _check_box(self.bbox)
        if self.subset is not None and self.subset < 1:
            raise InputError(f"--subset is {self.subset}: it must be at least 1")
        if self.subset_by not in ("random", "region", "blocks"):
            raise InputError(f"--subset-by {self.subset_by!r} is not known: choose random, region or blocks")
        if self.subset_by != "random" and self.subset is None:
            raise InputError(f"--subset-by {self.subset_by} needs a number of points: give --subset")
        _check_block_size(self.block_size, self.subset_by)
        if self.seed < 0:
            raise InputError(f"--seed is {self.seed}: it must be zero or more")


@dataclass(frozen=True, kw_only=True)
class Holdout:
    """Which points to keep from a fit, and test it on.

    Attributes:
        by: Draw `fraction` of them one by one (`random`), or as squares of `block_size` (`blocks`).
        test: A file whose points are held out instead, with their values in `test_values` if that is given.
    """

    fraction: float = 0.1
    by: str = "random"
    block_size: float | None = None
    seed: int = 0
    test: Path | None = None
    test_values: Path | None = None

    def __post_init__(self) -> None:
        if self.by not in ("random", "blocks"):
            raise InputError(f"--holdout-by {self.by!r} is not known: choose random or blocks")
        _check_block_size(self.block_size, self.by)
        if self.test is not None and self.by != "random":
            raise InputError("--test and --holdout-by both say what is held out: give one of them")
        if self.test is None and self.test_values is not None:
            raise InputError("--test-values holds the values of a test file: give its locations with --test")


def _check_box(box: tuple[float | str, ...]) -> None:
    edges = [edge for edge in box if not isinstance(edge, str)]
    finite = all(map(math.isfinite, edges))
    if len(box) == 2 and not finite:
        raise InputError(f"--bbox is {box}: give finite XMIN,XMAX")
    if len(box) != 2 and not (finite and len(box) == len(edges) == 4 and edges[2] <= edges[3]):
        raise InputError(f"--bbox is {box}: give finite XMIN,XMAX,YMIN,YMAX with YMIN below YMAX")


def _check_block_size(side: float | None, by: str) -> None:
    if side is not None and by != "blocks":
        raise InputError("--block-size changes nothing unless points are drawn by blocks: leave it out")
    if side is not None and not 0 < side < math.inf:
        raise InputError(f"--block-size is {side:g}: give a side above zero, in the units of the coordinates")
