"""The processors of one job, and what one evaluation costs on them."""

import math
from dataclasses import dataclass

from mixfield.campaign.cluster.site import GpuNodes, Nodes
from mixfield.linalg.grid import squarest

_KEPT_ON_DOUBLING = 0.95
"""The efficiency that is left each time a rank's cores or GPUs double."""


@dataclass(frozen=True)
class Share:
    """Consecutive ranks share a node."""

    nodes: int = 1
    ranks: int = 1
    threads: int = 1
    """Of each rank, like `gpus`."""
    gpus: int = 0

    @property
    def grid(self) -> str:
        return squarest(self.ranks)

    @property
    def ranks_per_node(self) -> int:
        return self.ranks // self.nodes

    def flops_of_a_rank(self, nodes: Nodes) -> float:
        """In FP64, a second."""
        units = self.gpus or self.threads
        return 1e9 * nodes.gflops * units * math.pow(_KEPT_ON_DOUBLING, math.log2(units))


def full_rank(nodes: Nodes) -> Share:
    """One rank of a node that has as many as the site file says."""
    return Share(threads=nodes.threads, gpus=nodes.gpus // nodes.ranks if isinstance(nodes, GpuNodes) else 0)


@dataclass(frozen=True)
class Cost:
    """Attributes:
    parts: The seconds, by what takes them.
    bytes_sent, messages: By all the ranks together.
    """

    parts: dict[str, float]
    bytes_sent: int
    messages: int

    @property
    def seconds(self) -> float:
        return sum(self.parts.values())
