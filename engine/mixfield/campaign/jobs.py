"""What each kind of job is told: all that its result depends on, and nothing else.

A rule hands its job to `mixfield campaign` as JSON. Snakemake reruns the rule when that text changes, so
the text of a released job never does: a later setting is written only when it is not at its default.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, Self

from pydantic import BaseModel, Field

from mixfield.campaign.config.kinds import Section
from mixfield.campaign.config.sources import Extract, Process
from mixfield.inference.fingerprints import VERSION_1_SETTINGS, chosen, deciding
from mixfield.inference.settings import Compute, Model, Search

_FILE = "path url sha256 member"
_ALWAYS_WRITTEN = VERSION_1_SETTINGS | {
    "SimulateJob": "name seed process n holdout first last device",
    "SubsetJob": "name seed extract holdout",
    "FitJob": "arm data case first last model compute search verify",
    "TimingJob": "study data case fields model repeat computes ranks threads optimisations",
    "Fields": "seed process n replicates",
    "Process": "kernel theta design",
    "Truth": "variance range smoothness nugget effective_range",
    "File": _FILE,
    "Extract": f"{_FILE} package values x y z value speed covariates select mask bbox average_repeats subset "
    "subset_by holdout_by block_size test test_values log detrend scale",
}
"""The settings that format version 1 had, by their class. These lists never change."""


def _left_out(part: object) -> dict[Any, Any]:
    """The later settings that are at their defaults, as pydantic's `exclude` takes them."""
    if isinstance(part, list):
        return {index: _left_out(each) for index, each in enumerate(part)}
    if isinstance(part, BaseModel):
        names, given = list(type(part).model_fields), set(part.model_dump(exclude_defaults=True))
    elif is_dataclass(part):
        names, given = [field.name for field in fields(part)], set(chosen(part))
    else:
        return {}
    written = given | set(_ALWAYS_WRITTEN.get(type(part).__name__, "").split())
    return {name: _left_out(getattr(part, name)) if name in written else True for name in names}


class Job(Section):
    def model_dump_json(self, **options: Any) -> str:
        return super().model_dump_json(**{"exclude": _left_out(self), **options})

    def has_the_result_of(self, other: Self) -> bool:
        """Whether the two differ only in settings that change no bit of the result."""
        return self._deciding() == other._deciding()

    def _deciding(self) -> Mapping[str, object]:
        return dict(self)


class SimulateJob(Job):
    """Replicates `first` to `last` of a scenario, counted from 1."""

    name: str
    seed: int
    process: Process
    n: int
    holdout: float
    first: int
    last: int
    device: str = Compute.device


class SubsetJob(Job):
    name: str
    seed: int
    extract: Extract
    holdout: float
    checksums: dict[str, str] = Field(default_factory=dict)
    """Of the local files, by the key that names each. `earlier_runs` fills them in, and compares them."""

    def _deciding(self) -> Mapping[str, object]:
        return dict(self) | {"checksums": None}


class FitJob(Job):
    arm: str
    data: str
    case: str = ""
    first: int
    last: int
    model: Model
    compute: Compute
    search: Search
    verify: bool
    largest_cholesky: int | None = None

    def _deciding(self) -> Mapping[str, object]:
        return dict(self) | {"compute": deciding(self.compute)}


class Fields(Section):
    seed: int
    process: Process
    n: int
    replicates: int


class TimingJob(Job):
    """Every variant runs in one job, so that a speed-up is a ratio within one process.

    `ranks` and `threads` are None where the config leaves them to the machine. A job with no `fields` of
    its own to simulate times the first field of a study of fits, which is its input.
    """

    study: str
    data: str
    case: str = ""
    fields: Fields | None = None
    model: Model
    repeat: int
    computes: list[Compute]
    ranks: int | None = None
    threads: int | None = None
    optimisations: bool = False
    largest_cholesky: int | None = None
