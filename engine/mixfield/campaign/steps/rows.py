"""The columns of the tidy tables. Result files hold the same columns, as variables along `row`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from math import nan

import numpy as np
import xarray as xr

from mixfield.errors import InputError
from mixfield.inference.results import Arithmetic
from mixfield.inference.settings import PARAMETERS

FITS, TIMINGS = "campaign-fits", "campaign-timings"
"""The kinds of result file."""


@dataclass(kw_only=True)
class Row:
    """What fits and timings share. A number that does not exist is NaN."""

    study: str
    data: str
    case: str = ""
    variant: str
    replicate: int
    seed: int
    n: int
    status: str
    message: str
    loglik: float = nan
    fp64_error: float = nan
    seconds: float = nan
    threads: int
    device: str = "cpu"
    grid: str = "1x1"
    gpus: int = 0
    bytes_sent: float = nan
    messages_sent: float = nan
    tile_size: int
    ordering: str = "morton"
    realised: str = ""
    emulated: str = ""
    raised: str = ""
    map: str = ""
    reference: str = "100D"

    def record(self, arithmetic: Arithmetic) -> None:
        self.tile_size = arithmetic.tile_size
        self.gpus = arithmetic.gpus
        self.bytes_sent, self.messages_sent = float(arithmetic.bytes_sent), float(arithmetic.messages_sent)
        self.realised = arithmetic.realised
        self.emulated = arithmetic.emulated
        self.raised = "; ".join(arithmetic.raised)
        self.map = "/".join(arithmetic.tile_map)


@dataclass(kw_only=True)
class TimingRow(Row):
    flops: float = nan
    ranks: int = 1
    cores: float = nan
    lookahead: int = 1
    gpu_mapping: str = "nested"
    bound: bool = False
    noise: float = nan


@dataclass(kw_only=True)
class FitRow(Row):
    """Every table has the default model's parameters. Any others are in `parameter_columns`."""

    method: str
    method_used: str
    factorizations: float
    fp64_loglik: float = nan
    kernel: str
    distance: str = "euclidean"
    variance: float = nan
    range: float = nan
    smoothness: float = nan
    nugget: float = nan
    microergodic: float = nan
    variance_se: float = nan
    range_se: float = nan
    smoothness_se: float = nan
    nugget_se: float = nan
    microergodic_se: float = nan
    at_bound: str
    true_kernel: str
    true_variance: float = nan
    true_range: float = nan
    true_smoothness: float = nan
    true_nugget: float = nan
    true_microergodic: float = nan
    held_out: int
    kriging: str = "no_estimate"
    mspe: float = nan
    uncertainty_sum: float = nan
    uncertainty_mean: float = nan
    crps: float = nan
    interval_score: float = nan
    coverage: float = nan
    mloe: float = nan
    mmom: float = nan
    clipped: float = nan
    result_version: int = 1
    anisotropy: bool = False
    space_time: bool = False
    known_errors: bool = False
    cokriged: bool = False
    transform: str = ""
    own_range_se: float = nan
    trend_terms: float = nan


def columns(kind: type[Row]) -> list[str]:
    return [field.name for field in fields(kind)]


def parameter_columns(parameters: Iterable[str]) -> list[str]:
    """The columns that these parameters need beyond those of `FitRow`."""
    others = [name for name in parameters if name not in PARAMETERS]
    needed = [column for name in others for column in (name, f"{name}_se", f"true_{name}")]
    if taken := [column for column in needed if column in columns(FitRow)]:
        raise InputError(f"the table of fits has another column called {taken[0]}: rename that parameter")
    return needed


def defaults(kind: type[Row]) -> dict[str, object]:
    """What a column holds for a file that was written before it existed."""
    return {field.name: field.default for field in fields(kind)}


def to_dataset(rows: Sequence[Row]) -> xr.Dataset:
    return xr.Dataset(
        {name: ("row", np.array([getattr(row, name) for row in rows])) for name in columns(type(rows[0]))}
    )


def text_columns(kind: type[Row]) -> list[str]:
    return [field.name for field in fields(kind) if field.type is str]


def tally(rows: xr.Dataset) -> str:
    """Such as `18 converged, 2 stalled`."""
    counts = Counter(rows["status"].to_numpy().tolist())
    return ", ".join(f"{count} {status}" for status, count in counts.most_common())
