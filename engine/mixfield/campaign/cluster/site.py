"""A cluster's settings, as cluster/site.yaml gives them."""

import shlex
import string
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from mixfield.campaign.config.kinds import MOST_RANKS, Count, Positive, Section
from mixfield.campaign.config.validation import read_settings

_BLANKS = ("nodes", "ranks", "ranks_per_node", "threads")


def _check_launcher(launcher: str) -> str:
    shlex.split(launcher)
    blanks = {name for _, name, _, _ in string.Formatter().parse(launcher) if name is not None}
    if unknown := blanks - set(_BLANKS):
        raise ValueError(f"{{{min(unknown)}}} cannot be filled in: use {', '.join(_BLANKS)}")
    if "ranks" not in blanks:
        raise ValueError("it must say how many ranks to start, as in: mpiexec -n {ranks}")
    return launcher


def _check_name(name: object) -> object:
    # YAML has read 0123 as 83, and its spelling is lost.
    if isinstance(name, int | float):
        raise ValueError("put it in quotes, since YAML takes it for a number")
    return name


def _check_hours(hours: float) -> float:
    # YAML reads 1:00:00, Slurm's way to write an hour, as 3600.
    if hours >= 3600:
        raise ValueError("give hours as a number below 3600, such as 24 or 0.5")
    return hours


InANode = Annotated[Count, Field(le=MOST_RANKS)]
SlurmName = Annotated[str, BeforeValidator(_check_name)]


class Nodes(Section):
    """One kind of node, and the limits on a job there."""

    partition: SlurmName | None = None
    qos: SlurmName | None = None
    constraint: SlurmName | None = None
    cores: InANode
    memory_gb: Positive
    ranks: Count
    max_nodes: Count
    max_hours: Annotated[Positive, AfterValidator(_check_hours)]
    gflops: Positive
    bandwidth_gb_s: Positive = 10
    latency_us: Positive = 2

    @property
    def threads(self) -> int:
        """Of each rank on a full node."""
        return self.cores // self.ranks

    @model_validator(mode="after")
    def _a_core_for_each_rank(self) -> Self:
        if self.ranks > self.cores:
            raise ValueError(f"{self.ranks} ranks do not fit on {self.cores} cores: lower ranks")
        return self


class GpuNodes(Nodes):
    gpus: InANode
    gpu_memory_gb: Positive
    gres: Annotated[str, Field(pattern=r"^gpu(:[A-Za-z][A-Za-z0-9_.]*)?$")] = "gpu"

    @model_validator(mode="after")
    def _equal_shares(self) -> Self:
        if self.gpus % self.ranks:
            raise ValueError(f"{self.gpus} GPUs cannot be shared equally by {self.ranks} ranks: change ranks")
        return self


class Site(Section):
    """A Slurm cluster."""

    format_version: Literal[1] = 1
    account: SlurmName | None = None
    launcher: Annotated[str, AfterValidator(_check_launcher)]
    cpu: Nodes
    gpu: GpuNodes | None = None


def read_site(path: str | Path) -> Site:
    return read_settings(Site, Path(path))
