"""Where a campaign's data come from: simulated scenarios and real datasets."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, StrictInt, model_validator

from mixfield.campaign.keys import Number, Positive, Section, Size
from mixfield.data.selection import Selection
from mixfield.inference.settings import Model


class Parameters(Section):
    """Values for any of the covariance parameters."""

    variance: Number | None = None
    range: Number | None = None
    smoothness: Number | None = None
    nugget: Number | None = None

    def given(self) -> dict[str, float]:
        return self.model_dump(exclude_none=True)


class Truth(Parameters):
    """The parameters that fields are simulated from."""

    effective_range: Positive | None = None
    """The distance at which correlation falls to 0.05, in place of `range`."""


class Bounds(Section):
    """What every search on these data is told, in the units in which they are fitted."""

    fix: Parameters = Parameters()
    start: Parameters = Parameters()
    lower: Parameters = Parameters()
    upper: Parameters = Parameters()

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        for below, above in (("lower", "upper"), ("lower", "start"), ("start", "upper")):
            low, high = getattr(self, below).given(), getattr(self, above).given()
            for name in low:
                if name in high and low[name] > high[name]:
                    raise ValueError(f"{below}.{name} is {low[name]:g}, above {above}.{name}, {high[name]:g}")
        return self


class Process(Section):
    """A zero-mean Gaussian process on the unit square."""

    kernel: str = Model.kernel
    theta: Truth

    @model_validator(mode="after")
    def _valid(self) -> Self:
        theta = self.theta.given()
        if ("range" in theta) == ("effective_range" in theta):
            raise ValueError("theta needs either range or effective_range, and not both")
        if "effective_range" in theta:
            theta["range"] = theta.pop("effective_range")
        Model(kernel=self.kernel).complete(theta)
        return self


class Scenario(Process, Bounds):
    """Fields simulated in FP64 on one jittered grid."""

    n: Size
    """The number of locations, held-out ones included."""


def _position_or_label(choice: object) -> object:
    # YAML has made numbers and dates of the labels.
    return choice if type(choice) is int else str(choice)


class Extract(Section):
    """One field, taken from a NetCDF file or a table."""

    # The columns of a table with no header are called 1, 2, 3.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    path: Annotated[str, Field(min_length=1)]
    """Relative to the working directory, or to `package`."""
    package: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] | None = None
    """The installed Python package that holds the file, as it is imported."""
    values: str | None = None
    """A second file that holds the values, in the order of the locations in `path`."""
    x: str | None = None
    y: str | None = None
    z: str | None = None
    value: str | None = None
    speed: tuple[str, str] | None = None
    """Two components, whose speed is the value."""
    covariates: tuple[str, ...] = ()
    select: dict[str, Annotated[StrictInt | str, BeforeValidator(_position_or_label)]] = Field(
        default_factory=dict
    )
    """For each other dimension, a position (a whole number) or a label."""
    mask: str | None = None
    bbox: tuple[Number, Number, Number, Number] | None = None
    """xmin, xmax, ymin, ymax."""
    average_repeats: bool = False
    subset: Size | None = None
    """How many points to draw at random, held-out ones included."""
    detrend: bool = False
    """Subtract the least-squares plane."""
    scale: bool = False
    """Shrink the locations into the unit square, and give the values mean 0 and variance 1."""

    def selection(self, values: Path | None = None, seed: int = 0) -> Selection:
        shared = self.model_dump(include={field.name for field in fields(Selection)})
        return Selection(**{**shared, "values": values, "seed": seed})

    @model_validator(mode="after")
    def _selectable(self) -> Self:
        self.selection()
        return self


class Dataset(Extract, Bounds):
    """A real field."""
