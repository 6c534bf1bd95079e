"""The config of a campaign. `mixfield campaign schema` prints it as a JSON schema."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mixfield.campaign.keys import Count, Device, Distinct, Name, Positive, Section, Size, Variant, Whole
from mixfield.campaign.sources import Dataset, Scenario
from mixfield.inference.settings import Compute, Model, Search


class FittedModel(Section):
    """The model that is fitted, which need not be the true one."""

    kernel: str | None = None
    """By default the scenario's own, or powered-exponential for a dataset."""
    nugget: bool | None = None
    """Whether to estimate a nugget. By default, only for a scenario that has one."""
    trend: str | None = None
    """By default constant, or none with the paper method."""
    distance: str = Model.distance
    reml: bool = False

    def resolve(self, source: Scenario | Dataset) -> Model:
        if isinstance(source, Scenario):
            kernel, nugget, unit_square = source.kernel, bool(source.theta.nugget), True
        else:
            kernel, nugget, unit_square = Model.kernel, False, source.scale
        model = Model(**{"kernel": kernel, "nugget": nugget, **self.model_dump(exclude_none=True)})
        if unit_square and model.distance != "euclidean":
            raise ValueError(f"{model.distance} distance needs degrees, not the unit square")
        for setting in ("fix", "start"):
            for name, value in getattr(source, setting).given().items():
                model.check_parameter(name, value)
        return model


class Study(Section):
    """What fits and timings have in common."""

    variants: Distinct[Variant] | None = None
    """By default the campaign's."""
    replicates: Count = 1
    """How many fields of each scenario. A dataset is one field."""
    tile_size: Count | None = None
    """By default a function of n."""
    tolerance: Positive = Compute.tolerance
    """How far from the FP64 log-likelihood `auto` may be."""
    lookahead: Whole = Compute.lookahead
    """How many panels may be factored ahead of the trailing update."""
    device: Device | None = None
    """By default the campaign's."""


class Arm(Study):
    """Fits of one model by one method, in every variant, each followed by kriging of the held-out points."""

    data: Distinct[Name]
    """Names of scenarios and datasets."""
    method: str = Search.method
    """fast, fused or paper."""
    model: FittedModel = FittedModel()
    max_evaluations: Count = Search.max_evaluations
    verify: bool = False
    """Evaluate the FP64 log-likelihood at each estimate, and record the error."""
    batch_size: Count | None = None
    """Replicates in a job. By default a function of n and the method."""
    ranks: Count | None = None
    """MPI ranks in a job. By default one, or on a cluster as many as the cost model chooses."""

    @model_validator(mode="after")
    def _known(self) -> Self:
        Search(method=self.method)
        return self


class Scaling(Study):
    """Timed log-likelihoods at the true parameters, in every variant and in 100D."""

    scenarios: Distinct[Name]
    sizes: Distinct[Size]
    """Numbers of locations, in place of the scenarios' own."""
    repeat: Count = 3
    """Evaluations of each variant, of which the fastest counts."""
    ranks: Distinct[Count] | None = None
    """Numbers of MPI ranks. By default one rank, with a whole machine's threads."""
    threads: Count | None = None
    """Of each rank. With `ranks`, by default 1, or on a cluster the site's cores for a rank."""
    weak: bool = False
    """Take `sizes` for the fewest ranks, and grow n as the square root of the ranks."""
    optimisations: bool = False
    """Also time without lookahead, without the 16-bit products, and on GPUs in the 2d mapping."""

    def n_at(self, size: int, ranks: int) -> int:
        """Weak scaling holds each rank's share of the matrix constant."""
        return round(size * math.sqrt(ranks / min(self.ranks or [1]))) if self.weak else size

    @model_validator(mode="after")
    def _something_to_compare(self) -> Self:
        if self.weak and len(self.ranks or []) < 2:
            raise ValueError("weak scaling needs at least two numbers in ranks")
        if self.optimisations and not self.lookahead:
            raise ValueError("optimisations compares lookahead with none, so lookahead must be at least 1")
        return self


class Campaign(Section):
    """A mixfield campaign."""

    format_version: Literal[1] = 1
    name: Name
    """Everything is written under results/NAME."""
    seed: Whole
    variants: Distinct[Variant]
    """Precision variants, such as 100D, 10D:30S:60H, 1D:99B+W and auto."""
    holdout: Annotated[float, Field(gt=0, lt=1)] = 0.1
    """The share of each field's points that is kept from the fit, and kriged."""
    device: Device = "cpu"
    """Where fields are simulated, fitted and timed."""
    checkpoints: bool = True
    """Save each evaluation of a fit, so that a job that is stopped can go on."""
    scenarios: dict[Name, Scenario] = Field(default_factory=dict)
    datasets: dict[Name, Dataset] = Field(default_factory=dict)
    fits: dict[Name, Arm] = Field(default_factory=dict)
    scaling: dict[Name, Scaling] = Field(default_factory=dict)

    @property
    def sources(self) -> dict[str, Scenario | Dataset]:
        return {**self.scenarios, **self.datasets}

    def variants_of(self, study: Study) -> list[str]:
        return study.variants or self.variants

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.fits and not self.scaling:
            raise ValueError("fits and scaling are both empty, so there is nothing to run")
        _check_folders("scenarios and datasets", [*self.scenarios, *self.datasets])
        _check_folders("fits", list(self.fits))
        _check_folders("scaling", list(self.scaling))
        for name, scaling in self.scaling.items():
            _check_defined(f"scaling.{name}.scenarios", scaling.scenarios, list(self.scenarios))
        for name, arm in self.fits.items():
            _check_defined(f"fits.{name}.data", arm.data, list(self.sources))
            for data in arm.data:
                try:
                    arm.model.resolve(self.sources[data])
                except ValueError as error:
                    raise ValueError(f"fits.{name}.model, on {data}: {error}") from None
        return self


def _check_defined(key: str, names: list[str], defined: list[str]) -> None:
    for name in names:
        if name not in defined:
            raise ValueError(f"{key}: {name!r} is not defined; the config has {', '.join(defined) or 'none'}")


def _check_folders(key: str, names: list[str]) -> None:
    """Some file systems take two names that differ only in letter case for one folder."""
    folded = [name.lower() for name in names]
    for name in names:
        if folded.count(name.lower()) > 1:
            raise ValueError(f"{key}: the name {name!r} is used twice, letter case aside")
