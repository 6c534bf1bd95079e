"""The config of a campaign. `mixfield campaign schema` prints it as a JSON schema."""

import math
from abc import abstractmethod
from collections import Counter
from typing import Annotated, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from mixfield.campaign.config.fitted_model import FittedModel, check_search
from mixfield.campaign.config.kinds import (
    MOST_JOBS,
    Count,
    Device,
    Distinct,
    Name,
    Positive,
    Section,
    Size,
    Variant,
    Whole,
)
from mixfield.campaign.config.sources import Dataset, Scenario
from mixfield.campaign.config.sweeps import MOST_CASES, Case, Sweep, spread
from mixfield.inference.settings import Compute, Search
from mixfield.solver.choice import LARGEST_FP64_REFERENCE
from mixfield.solver.compute import ITERATIVE


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


_Names = Annotated[Distinct[Name], BeforeValidator(_listed, json_schema_input_type=Name | Distinct[Name])]


class Study(Section):
    """What fits and timings have in common."""

    variants: Distinct[Variant] | None = None
    """By default the campaign's. Timings always include 100D, as their reference."""
    replicates: Count = 1
    """How many fields of each scenario. A dataset is one field."""
    tile_size: Count | None = None
    """By default a function of n. It is part of a result, since bands are counted in tiles."""
    ordering: Literal["morton", "hilbert", "random"] = "morton"
    """Of the points in the matrix."""
    tolerance: Positive = Compute.tolerance
    """How far from the FP64 log-likelihood `auto`, `iterative` and any variant that is passed may be."""
    lookahead: Whole = Compute.lookahead
    """How many panels may be factored ahead of the trailing update. `mixfield tune` suggests it."""
    device: Device | None = None
    """By default the campaign's, where scenarios' fields are simulated all the same."""
    repeat: Count = 3
    """Timed evaluations of each variant, of which the fastest counts."""
    largest_cholesky: Size | None = None
    """Above this n only `iterative` runs, and a tighter run of it is the reference in place of 100D.

    By default there is no limit, or 20,000 if `iterative` is the only variant.
    """
    sweep: Sweep = Field(default_factory=dict)
    """Lists of values, by the key that they replace. The study runs every combination."""

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """Of its scenarios and datasets."""


_Study = TypeVar("_Study", bound=Study)


class Arm(Study):
    """Fits of one model by one method, in every variant, each followed by kriging of the held-out points."""

    data: Distinct[Name]
    """Names of scenarios and datasets."""
    method: str = Search.method
    """`fast`, `fused` or `paper`."""
    model: FittedModel = FittedModel()
    """The model that is fitted."""
    max_evaluations: Count = Search.max_evaluations
    """The most factorizations that one fit may use."""
    verify: bool = True
    """Check each fit in FP64: its log-likelihood, and MLOE and MMOM. `false` spares FP64's memory."""
    timed: bool = True
    """Time each variant on the fitted points, in a job that has the machine to itself, for the verdict."""
    batch_size: Count | None = None
    """Replicates in a job. By default 100 if fused; else 25, or 5 above n = 2,000, or 1 above 8,000."""
    ranks: Count | None = None
    """MPI ranks in a job. By default one, or on a cluster as many as the cost model chooses."""

    @property
    def names(self) -> list[str]:
        return self.data

    @model_validator(mode="after")
    def _known(self) -> Self:
        Search(method=self.method)
        return self


class Scaling(Study):
    """Timed log-likelihoods at the true parameters, in every variant and in 100D."""

    scenarios: Distinct[Name]
    """Names of scenarios."""
    sizes: Distinct[Size]
    """Numbers of locations, in place of the scenarios' own."""
    ranks: Distinct[Count] | None = None
    """Numbers of MPI ranks, each on its squarest grid. By default one, with a whole machine's threads."""
    threads: Count | None = None
    """Of each rank. With `ranks`, by default 1, or on a cluster the site's cores for a rank."""
    weak: bool = False
    """Take `sizes` for the fewest ranks, and grow n as the square root of the ranks."""
    optimisations: bool = False
    """Also time without lookahead, without the 16-bit products, and on GPUs in the 2d mapping."""

    @property
    def names(self) -> list[str]:
        return self.scenarios

    @property
    def is_plain(self) -> bool:
        """Whether it compares variants alone, and neither counts of ranks nor schedules."""
        return len(self.ranks or []) < 2 and not self.optimisations

    def n_at(self, size: int, ranks: int) -> int:
        """Weak scaling holds each rank's share of the matrix constant."""
        return round(size * math.sqrt(ranks / min(self.ranks or [1]))) if self.weak else size

    @model_validator(mode="after")
    def _something_to_compare(self) -> Self:
        if "n" in self.sweep:
            raise ValueError("a scaling study takes its values of n from sizes, not from sweep")
        if self.weak and len(self.ranks or []) < 2:
            raise ValueError("weak scaling needs at least two numbers in ranks")
        if self.optimisations and not self.lookahead:
            raise ValueError("optimisations compares lookahead with none, so lookahead must be at least 1")
        return self


class Campaign(Section):
    """A mixfield campaign."""

    format_version: Literal[1] = 1
    """Of the config."""
    name: Name
    """Everything is written under results/NAME."""
    seed: Whole
    """Every field, subset and split follows from this and from its names."""
    variants: Distinct[Variant]
    """Precisions of the Cholesky, such as 100D, 10D:30S:60H, 1D:99B+W and auto; or iterative."""
    holdout: Annotated[float, Field(gt=0, lt=1)] = 0.1
    """The share of each field's points that is kept from the fit, and kriged."""
    device: Device = "cpu"
    """Where fields are simulated, fitted and timed."""
    checkpoints: bool = True
    """Save each evaluation of a fit, so that it is never repeated. `false` spares short jobs the disk."""
    scenarios: dict[Name, Scenario] = Field(default_factory=dict)
    """Simulated data, by name."""
    datasets: dict[Name, Dataset] = Field(default_factory=dict)
    """Real data, by name."""
    fits: dict[Name, Arm] = Field(default_factory=dict)
    """Studies of estimation and prediction, by name."""
    scaling: dict[Name, Scaling] = Field(default_factory=dict)
    """Studies of speed, by name. A campaign needs a study of one kind or the other."""
    only: _Names | None = None
    """Run and report these studies alone, as with `--config only=real`. Other results are kept."""

    @property
    def sources(self) -> dict[str, Scenario | Dataset]:
        return {**self.scenarios, **self.datasets}

    def variants_of(self, study: Study) -> list[str]:
        return study.variants or self.variants

    def largest_cholesky_of(self, study: Study) -> int | None:
        alone = self.variants_of(study) == [ITERATIVE]
        return study.largest_cholesky or (LARGEST_FP64_REFERENCE if alone else None)

    def variants_at(self, study: Study, n: int | None) -> list[str]:
        """Those that run at this n, which is None for a dataset that must be read to count its points."""
        return [ITERATIVE] if is_beyond(n, self.largest_cholesky_of(study)) else self.variants_of(study)

    def chosen(self) -> Self:
        """Without the studies that `only` leaves out, or the data that those alone use."""
        if self.only is None:
            return self
        studies = set(self.only)
        data = {each for name in studies for each in (self.fits | self.scaling)[name].names}
        wanted = {"scenarios": data, "datasets": data, "fits": studies, "scaling": studies}
        kept = {
            key: {name: each for name, each in getattr(self, key).items() if name in names}
            for key, names in wanted.items()
        }
        return self.model_copy(update=kept)

    def cases_of(self, study: _Study) -> list[Case[_Study]]:
        return list(spread(study, study.sweep, {name: self.sources[name] for name in study.names}))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.fits and not self.scaling:
            raise ValueError("fits and scaling are both empty, so there is nothing to run")
        _check_folders("scenarios and datasets", [*self.scenarios, *self.datasets])
        _check_folders("fits and scaling", [*self.fits, *self.scaling])
        studies = self.fits | self.scaling
        _check_defined("only", self.only or [], list(studies))
        for name, study in studies.items():
            if study.largest_cholesky and ITERATIVE not in self.variants_of(study):
                raise ValueError(
                    f"{name} has largest_cholesky, above which only iterative runs: add that variant"
                )
        self._check_sweeps()
        for name, scaling in self.scaling.items():
            _check_defined(f"scaling.{name}.scenarios", scaling.scenarios, list(self.scenarios))
            self._checked_cases(f"scaling.{name}", scaling)
        for name, arm in self.fits.items():
            _check_defined(f"fits.{name}.data", arm.data, list(self.sources))
            for case in self._checked_cases(f"fits.{name}", arm):
                try:
                    check_search(case.study.model.resolve(case.source), case.study.method, case.source)
                    if arm.largest_cholesky and self.variants_of(arm)[1:] and case.source.points is None:
                        raise ValueError(
                            "largest_cholesky needs the size of the data: give the dataset a subset"
                        )
                except ValueError as error:
                    where = case.data + f" with {case.label}" * bool(case.label)
                    raise ValueError(f"fits.{name}.model, on {where}: {error}") from None
        return self

    def _check_sweeps(self) -> None:
        """Checking every case of sweeps that are far too large would itself take minutes."""
        cases = jobs = 0
        for study in [*self.fits.values(), *self.scaling.values()]:
            count = len(study.names) * math.prod(map(len, study.sweep.values()))
            cases += count
            if isinstance(study, Scaling):
                jobs += count * len(study.sizes) * len(study.ranks or [1])
            elif isinstance(study, Arm):
                jobs += count * (len(self.variants_of(study)) + study.timed)
        if cases > MOST_CASES and jobs > MOST_JOBS:
            raise ValueError(
                f"the campaign has at least {jobs:,} jobs, and the most is {MOST_JOBS:,}: "
                "sweep fewer values, or split it into several campaigns"
            )

    def _checked_cases(self, key: str, study: _Study) -> list[Case[_Study]]:
        try:
            return self.cases_of(study)
        except ValueError as error:
            raise ValueError(f"{key}.sweep.{error}") from None


def is_beyond(n: int | None, largest_cholesky: int | None) -> bool:
    return n is not None and largest_cholesky is not None and n > largest_cholesky


def _check_defined(key: str, names: list[str], defined: list[str]) -> None:
    for name in names:
        if name not in defined:
            raise ValueError(f"{key}: {name!r} is not defined; the config has {', '.join(defined) or 'none'}")


def _check_folders(key: str, names: list[str]) -> None:
    """Some file systems take two names that differ only in letter case for one folder."""
    folded = Counter(name.lower() for name in names)
    for name in names:
        if folded[name.lower()] > 1:
            raise ValueError(f"{key}: the name {name!r} is used twice, letter case aside")
