"""Who does the iterative solver's arithmetic."""

from dataclasses import dataclass, field

from mixfield.devices.kernels.contract import Kernels
from mixfield.devices.kernels.cpu import CpuKernels
from mixfield.linalg.ranks import Ranks
from mixfield.solver.progress import Meter


@dataclass(frozen=True)
class Workers:
    threads: int
    ranks: Ranks = field(default_factory=Ranks)
    kernels: Kernels = field(default_factory=CpuKernels)
    meter: Meter = field(default_factory=Meter)
