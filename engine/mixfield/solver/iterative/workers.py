"""Who does the iterative solver's arithmetic."""

from dataclasses import dataclass, field

from mixfield.devices.cuda import Cuda
from mixfield.devices.kernels.cpu import CpuKernels
from mixfield.linalg.ranks import Ranks
from mixfield.solver.compute import Compute
from mixfield.solver.placement import gpus_of, team_for, useful_threads
from mixfield.solver.progress import Meter


@dataclass(frozen=True)
class Workers:
    """With a `gpu`, that makes U and takes the products with U and K. The `kernels` do the rest."""

    threads: int
    ranks: Ranks = field(default_factory=Ranks)
    gpu: Cuda | None = None
    kernels: CpuKernels = field(default_factory=CpuKernels)
    meter: Meter = field(default_factory=Meter)


def workers_for(n: int, compute: Compute) -> Workers:
    """A rank uses the first of its GPUs alone."""
    team = team_for(compute)
    return Workers(useful_threads(n, compute), team.ranks, next(iter(gpus_of(team)), None))
