"""What each kind of job is told: all that its result depends on, and nothing else.

A rule hands its job to `mixfield campaign` as JSON. Snakemake reruns the rule when that text changes.
"""

from mixfield.campaign.keys import Section
from mixfield.campaign.sources import Extract, Process
from mixfield.inference.settings import Compute, Model, Search


class SimulateJob(Section):
    """Replicates `first` to `last` of a scenario, counted from 1."""

    name: str
    seed: int
    process: Process
    n: int
    holdout: float
    first: int
    last: int
    device: str = Compute.device


class SubsetJob(Section):
    name: str
    seed: int
    extract: Extract
    holdout: float


class FitJob(Section):
    arm: str
    data: str
    case: str = ""
    first: int
    last: int
    model: Model
    compute: Compute
    search: Search
    verify: bool


class Fields(Section):
    seed: int
    process: Process
    n: int
    replicates: int


class TimingJob(Section):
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
