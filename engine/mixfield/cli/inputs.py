"""The INPUT flags, which say what to take from a file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from mixfield.cli.options import flag
from mixfield.cli.parsing import parse_box, parse_list, parse_select
from mixfield.data.selection import Selection


@dataclass(frozen=True, kw_only=True)
class InputFlags:
    x: Annotated[
        str | None,
        flag("--x", "NAME", "A column (1, 2, ... with no header) or variable. Alone, for one dimension."),
    ] = None
    y: Annotated[str | None, flag("--y", "NAME", "Likewise. Default: x and y, or lon and lat.")] = None
    z: Annotated[str | None, flag("--z", "NAME", "A third coordinate.")] = None
    time: Annotated[
        str | None, flag("--time", "COLUMN", "Each point's time: numbers, or dates, taken in days.")
    ] = None
    error: Annotated[str | None, flag("--error", "COLUMN", "Each value's known standard deviation.")] = None
    value: Annotated[str | None, flag("--value", "NAME", "The column or variable to model.")] = None
    speed: Annotated[str | None, flag("--speed", "U,V", "Model the speed from two components.")] = None
    values: Annotated[Path | None, flag("--values", "FILE", "The values, in the order of DATA.")] = None
    covariates: Annotated[
        str | None,
        flag("--covariates", "A,B", "Terms of the trend: a, sqrt(a), log(a), a^2, a*b. a may be a GeoTIFF."),
    ] = None
    factors: Annotated[str | None, flag("--factors", "A,B", "Columns of categories, for the trend.")] = None
    cokrige: Annotated[
        str | None, flag("--cokrige", "COLUMN", "A second variable, under the bivariate Matérn.")
    ] = None
    select: Annotated[
        list[str] | None, flag("--select", "DIM=AT,...", "Positions from 0, or labels: time=0,level=850.0.")
    ] = None
    mask: Annotated[str | None, flag("--mask", "NAME", "Keep the points where this is above 0.5.")] = None
    bbox: Annotated[str | None, flag("--bbox", "BOX", "Keep the points in XMIN,XMAX[,YMIN,YMAX].")] = None
    average_repeats: Annotated[
        bool, flag("--average-repeats", None, "Average the rows that are at one place and time.")
    ] = False
    subset: Annotated[int | None, flag("--subset", "N", "Keep N points.")] = None
    subset_by: Annotated[
        str, flag("--subset-by", "WAY", "random (default), region (one square) or blocks.")
    ] = "random"
    block_size: Annotated[
        float | None, flag("--block-size", "SIDE", "In the coordinates' units. Default: about ten are drawn.")
    ] = None
    seed: Annotated[int, flag("--seed", "S", "For whatever is drawn at random. Default: 0.")] = 0
    log: Annotated[bool, flag("--log", None, "Model the natural logarithm of the values.")] = False
    detrend: Annotated[bool, flag("--detrend", None, "Subtract the least-squares plane first.")] = False

    def settings(self) -> Selection:
        parsed: dict[str, Any] = {
            "speed": parse_list(self.speed, "--speed", "two names, as in U10,V10", 2) or None,
            "covariates": parse_list(self.covariates, "--covariates", "names, as in elev,dist"),
            "factors": parse_list(self.factors, "--factors", "names, as in soil,use"),
            "select": parse_select(self.select),
            "bbox": parse_box(self.bbox),
        }
        return Selection(**asdict(self) | parsed)
