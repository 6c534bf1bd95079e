"""Where a campaign's data come from: simulated scenarios and real datasets."""

import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    create_model,
    model_validator,
)

from mixfield.campaign.config.kinds import Count, Number, Positive, Section, Size
from mixfield.data.selection import Holdout, Selection
from mixfield.errors import InputError
from mixfield.inference.settings import Model, Theta
from mixfield.model.kernels import DEFAULT, KERNELS
from mixfield.model.model import all_parameters
from mixfield.model.parameters import ANGLE, OF_THE_SECOND, RATIO, TIME_SCALE, TRANSFORMS

KERNEL_NAMES = "One of " + ", ".join(f"`{name}`" for name in KERNELS)

if TYPE_CHECKING:
    _Declared = Section
else:
    _Declared = create_model(
        "Declared",
        __base__=Section,
        **{
            name: (Number | None, Field(None, description=each.meaning or "A kernel's own parameter."))
            for name, each in all_parameters().items()
        },
    )


class Parameters(_Declared):
    """Values for any of the covariance parameters."""

    def given(self) -> dict[str, float]:
        return self.model_dump(exclude_none=True)


class Truth(Parameters):
    """The parameters that fields are simulated from."""

    effective_range: Positive | None = None
    """The distance at which correlation falls to 0.05, in place of `range`."""


class Bounds(Section):
    """What every search on these data is told, in the units in which they are fitted."""

    fix: Parameters = Parameters()
    """Parameters that are not estimated. Like the next three, in the units in which the data are fitted."""
    start: Parameters = Parameters()
    """Where each search starts. By default the method chooses."""
    lower: Parameters = Parameters()
    """Lower bounds. By default the method's."""
    upper: Parameters = Parameters()
    """Upper bounds. By default the method's."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        for below, above in (("lower", "upper"), ("lower", "start"), ("start", "upper")):
            low, high = getattr(self, below).given(), getattr(self, above).given()
            for name in low:
                if name in high and low[name] > high[name]:
                    raise ValueError(f"{below}.{name} is {low[name]:g}, above {above}.{name}, {high[name]:g}")
        return self


def implied_model(kernel: str, theta: Theta, error: bool) -> Model:
    """The zero-mean model that has these parameters."""
    named = set(theta) - set(Model(kernel=kernel).parameters)
    transforms = (name for name, own in TRANSFORMS.items() if named & {each.name for each in own})
    return Model(
        kernel=kernel,
        trend="none",
        anisotropy=ANGLE.name in theta or RATIO.name in theta,
        time=TIME_SCALE.name in theta or bool(Model(kernel=kernel).family.of_time),
        error=error,
        cokrige=bool(named & {each.name for each in OF_THE_SECOND}),
        transform=next(transforms, None),
    )


class Process(Section):
    """A zero-mean Gaussian process on the unit square, and where it is observed."""

    kernel: str = Field(default=DEFAULT, description=f"{KERNEL_NAMES}.")
    theta: Truth
    """The true parameters, with either `range` or `effective_range`."""
    design: Literal["jittered-grid", "uniform", "clustered"] = "jittered-grid"
    """Where the locations lie."""
    dimensions: Annotated[Count, Field(le=3)] = 2
    """1 for the unit interval, 2 for the unit square, or 3 for the unit cube."""
    error: Positive | None = None
    """The known standard deviation of a measurement error that is added to each value, the same for all."""
    mean: Number = 0.0
    """With a Box-Cox `power`, the mean on the normal scale. It keeps the field away from -1 / power."""
    solver: Literal["cholesky", "iterative"] = "cholesky"
    """How fields are simulated. `iterative` needs no matrix, and gives other fields of the same law."""

    @property
    def true_model(self) -> Model:
        return implied_model(self.kernel, self.theta.given(), self.error is not None)

    @model_validator(mode="after")
    def _valid(self) -> Self:
        theta = self.theta.given()
        if ("range" in theta) == ("effective_range" in theta):
            raise ValueError("theta needs either range or effective_range, and not both")
        if "effective_range" in theta:
            theta["range"] = theta.pop("effective_range")
        if self.mean and self.true_model.transform != "box-cox":
            raise ValueError("mean is for a Box-Cox field: give theta a power, or leave mean out")
        self.true_model.check_sites(self.dimensions)
        self.true_model.complete(theta, self.dimensions)
        return self


class Scenario(Process, Bounds):
    """Zero-mean fields in the unit square, simulated at one set of locations.

    They are anisotropic if `theta` has an `angle` and a `ratio`. They vary in time if it has a `time_scale`,
    or if the kernel is one of space and time. Each location then has one time, uniform from 0 to 1.
    They are skewed if it has a `power`, or `g` and `h`, and have a second variable if it has a `correlation`.
    """

    n: Size
    """The number of locations, held-out ones included."""

    @property
    def points(self) -> int:
        return self.n


def _position_or_label(choice: object) -> object:
    # YAML has made numbers and dates of the labels.
    return choice if type(choice) is int else str(choice)


def _number_or_date(edge: object) -> object:
    if isinstance(edge, bool):
        raise ValueError("give a number, not yes or no")
    try:
        return float(str(edge))
    except ValueError:
        return str(edge)


class File(Section):
    """A file on this machine or at a URL, or a member of such a zip archive."""

    # The columns of a table with no header are called 1, 2, 3.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    path: Annotated[str, Field(min_length=1)] | None = None
    """Relative to the working directory, or to `package`. With `url`, a copy that is used if it is there."""
    url: Annotated[str, Field(pattern=r"^https?://[^\s/]\S*$")] | None = None
    """Fetched once, into results/_downloads."""
    sha256: Annotated[str, Field(pattern=r"^[0-9A-Fa-f]{64}$"), AfterValidator(str.lower)] | None = None
    """The checksum of the file at `path` or `url`."""
    member: Annotated[str, Field(min_length=1)] | None = None
    """The file to read, if that is a zip archive."""

    @property
    def title(self) -> str:
        return f"{self.member} in " * bool(self.member) + str(self.url or self.path)

    @model_validator(mode="after")
    def _findable(self) -> Self:
        if self.path is None and self.url is None:
            raise ValueError("path or url is required")
        if self.url is not None and self.sha256 is None:
            raise ValueError("url needs sha256, the checksum that `sha256sum FILE` prints")
        return self


def _path_alone(file: object) -> object:
    return file if isinstance(file, Mapping | File) else {"path": file}


OtherFile = Annotated[File, BeforeValidator(_path_alone, json_schema_input_type=File | str)]


class Extract(File):
    """One field, taken from a NetCDF file or a table."""

    package: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] | None = None
    """The installed Python package that holds the file, as it is imported."""
    values: OtherFile | None = None
    """A second file that holds the values, in the order of the locations in `path`."""
    x: str | None = None
    """The column or variable of the first coordinate. By default it is found by its name."""
    y: str | None = None
    """That of the second. `x` without `y` gives one dimension, as along a transect or in a time series."""
    z: str | None = None
    """That of a third."""
    time: str | None = None
    """That of each point's time, for a model of space and time: numbers, or dates, taken in days."""
    error: str | None = None
    """That of each value's known standard deviation."""
    value: str | None = None
    """That of the values."""
    speed: tuple[str, str] | None = None
    """Two components, whose speed is the value."""
    covariates: tuple[str, ...] = ()
    """Terms of the trend: columns, or `sqrt(a)`, `log(a)`, `a^2` and `a*b`."""
    factors: tuple[str, ...] = ()
    """Columns of categories, for the trend."""
    cokrige: str | None = None
    """The column or variable of a second variable, for co-kriging. It is never held out."""
    select: dict[str, Annotated[StrictInt | str, BeforeValidator(_position_or_label)]] = Field(
        default_factory=dict
    )
    """For each other dimension, a position (a whole number) or a label."""
    mask: str | None = None
    """A column or variable that says which points to keep."""
    bbox: tuple[Annotated[float | str, BeforeValidator(_number_or_date)], ...] | None = None
    """xmin, xmax, ymin, ymax. In one dimension, xmin and xmax, which may be dates."""
    average_repeats: bool = False
    """Take the mean of the values at a repeated location and time."""
    subset: Size | None = None
    """How many points to draw, held-out ones included, unless those come from `test`."""
    subset_by: Literal["random", "region", "blocks"] = "random"
    """Draw them one by one, as one square, or as squares of a grid."""
    holdout_by: Literal["random", "blocks"] = "random"
    """Hold points out one by one, or as squares of a grid."""
    block_size: Positive | None = None
    """The side of a block, in the file's units. By default such that about ten are drawn."""
    test: OtherFile | None = None
    """A file whose points are held out, in place of a share of those in `path`."""
    test_values: OtherFile | None = None
    """The values of `test`, as `values` are of `path`."""
    log: bool = False
    """Take the natural logarithm of the values."""
    detrend: bool = False
    """Subtract the least-squares plane."""
    scale: bool = False
    """Shrink the locations into the unit square, and give the values mean 0 and variance 1.

    Known errors are scaled with the values, and times stay as they are.
    """

    @property
    def dimensions(self) -> int:
        """As far as the keys say. Coordinates that are found by name are taken to be two."""
        return 3 if self.z else 1 if self.x and not self.y else 2

    def files(self) -> dict[str, File]:
        """By the key that names each."""
        named = {"path": self, "values": self.values, "test": self.test, "test_values": self.test_values}
        return {key: file for key, file in named.items() if file is not None}

    def selection(self, paths: Mapping[str, Path] = MappingProxyType({}), seed: int = 0) -> Selection:
        """`paths` are where the `files` were found."""
        shared = self.model_dump(include={field.name for field in fields(Selection)})
        side = None if self.holdout_by == "blocks" != self.subset_by else self.block_size
        return Selection(**{**shared, "values": paths.get("values"), "block_size": side, "seed": seed})

    def holdout(self, paths: Mapping[str, Path], fraction: float, seed: int) -> Holdout:
        return Holdout(
            fraction=fraction,
            by=self.holdout_by,
            block_size=self.block_size if self.holdout_by == "blocks" else None,
            seed=seed,
            test=paths.get("test"),
            test_values=paths.get("test_values"),
        )

    @model_validator(mode="after")
    def _selectable(self) -> Self:
        paths = dict.fromkeys(self.files(), Path())
        try:
            if rasters := self.selection(paths, 0).rasters:
                raise InputError(
                    f"a campaign would not notice a change to the raster {rasters[0]}: put its cells in the "
                    "dataset's own file"
                )
            self.holdout(paths, Holdout.fraction, 0)
        except InputError as error:
            raise ValueError(in_config_words(str(error))) from None
        return self


def in_config_words(message: str) -> str:
    """The reader names flags, such as --subset-by. A config has keys, such as `subset_by`."""
    message = re.sub(
        r"--select (\S+=0)\b",
        lambda found: f"`select: {{{found[1].replace('=', ': ').replace(',', ', ')}}}`",
        message,
    )
    return re.sub(r"(?<!\S)--([a-z][a-z-]*)", lambda flag: f"`{flag[1].replace('-', '_')}`", message)


class Dataset(Extract, Bounds):
    """One real field. The steps are: read, log, subset, detrend, split, scale."""

    @property
    def points(self) -> int | None:
        """Held-out ones included. None if the files must be read to count them."""
        return None if self.test else self.subset
