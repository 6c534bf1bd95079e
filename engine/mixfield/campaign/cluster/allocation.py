"""What a job asks of a cluster: processors, memory and time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from mixfield.campaign.cluster.cost import Work, evaluation_cost
from mixfield.campaign.cluster.share import Share, full_rank
from mixfield.campaign.cluster.site import GpuNodes, Nodes
from mixfield.campaign.config.kinds import MOST_RANKS
from mixfield.errors import InputError
from mixfield.solver.compute import ITERATIVE

_EVALUATION_SECONDS = 30
"""A job grows until one evaluation takes less, since a killed job repeats that much.

For the iterative solver this is a rough field's time: a harder field gets a longer limit, and no more nodes.
"""

_WORTH_DOUBLING = 1.2
"""Nor does it take twice the nodes to become less than this much quicker."""

_FIELDS_IN_A_TYPICAL_BATCH = 100
_SNAKEMAKE_BYTES = 400e6
_BYTES_FOR_FILES = 240e6
"""On each rank, for the libraries that read and write a job's files."""
_MEMORY_MARGIN, _MEMORY_ON_RETRY = 1.2, 1.5
_TIME_MARGIN, _TIME_ON_RETRY = 2, 2
_LEAST_MINUTES = 10
_USABLE_SHARE_OF_A_GPU = 0.9


@dataclass(frozen=True)
class Allocation:
    """`seconds` is the model's own figure, with no margin. `exclusive` keeps other jobs off the nodes."""

    nodes: Nodes
    share: Share
    node_bytes: float
    seconds: float
    exclusive: bool = False

    @property
    def cores(self) -> int:
        """Those that are charged for."""
        share = self.share
        return share.nodes * self.nodes.cores if self.exclusive else share.ranks * share.threads

    def memory_mb(self, attempt: int = 1) -> int:
        """Of each node, in Slurm's megabytes of 2^20 bytes."""
        wanted = self.node_bytes * _MEMORY_ON_RETRY ** (attempt - 1)
        return int(min(wanted, 1e9 * self.nodes.memory_gb) / 2**20)

    def minutes(self, attempt: int = 1) -> int:
        wanted = max(_LEAST_MINUTES, _TIME_MARGIN * self.seconds / 60) * _TIME_ON_RETRY ** (attempt - 1)
        return math.ceil(min(wanted, 60 * self.nodes.max_hours))


def allocate(work: Work, nodes: Nodes, ranks: int | None = None, threads: int | None = None) -> Allocation:
    """The smallest share that is quick enough and leaves a retry room to grow; failing that, the largest.

    The batch has no say in the choice, since the grid decides the last bits of a result.
    """
    if isinstance(nodes, GpuNodes) and work.evaluations[0][0].solver == ITERATIVE:
        # That solver drives one GPU from each rank.
        nodes = nodes.model_copy(update={"ranks": min(nodes.gpus, nodes.cores)})
    shares = list(_ladder(nodes) if ranks is None else _spreads(nodes, ranks, threads))
    typical = replace(work, fields=_FIELDS_IN_A_TYPICAL_BATCH)
    chosen, last_roomy = None, None
    for share in shares:
        if _shortage(typical, share, nodes):
            continue
        roomy = _MEMORY_ON_RETRY * _node_bytes(typical, share) <= 1e9 * nodes.memory_gb
        seconds = evaluation_cost(work.n, work.evaluations[0][0], share, nodes).seconds
        if last_roomy and _WORTH_DOUBLING * seconds > last_roomy:
            break
        chosen, last_roomy = share, seconds if roomy and share.ranks >= nodes.ranks else None
        if roomy and (seconds <= _EVALUATION_SECONDS or ranks is not None):
            break
    chosen = chosen or shares[-1]
    if shortage := _shortage(work, chosen, nodes):
        remedy = "in the site file, raise max_nodes or lower ranks" if ranks is None else "raise ranks"
        raise InputError(
            f"a matrix of order {work.n:,} (ranks: {chosen.ranks}, nodes: {chosen.nodes}) needs "
            f"{shortage}: {remedy}, or lower n"
        )
    return Allocation(nodes, chosen, _node_bytes(work, chosen), work.seconds(chosen, nodes))


def _node_bytes(work: Work, share: Share) -> float:
    return _SNAKEMAKE_BYTES + _MEMORY_MARGIN * share.ranks_per_node * (
        _BYTES_FOR_FILES + work.host_bytes(share)
    )


def _shortage(work: Work, share: Share, nodes: Nodes) -> str:
    if isinstance(nodes, GpuNodes):
        needed = work.matrix_bytes(share) / share.gpus / _USABLE_SHARE_OF_A_GPU / 1e9
        if needed > nodes.gpu_memory_gb:
            return f"{needed:,.1f} GB on each GPU, which has {nodes.gpu_memory_gb:g}"
    needed = _node_bytes(work, share) / 1e9
    return f"{needed:,.1f} GB on each node, which has {nodes.memory_gb:g}" if needed > nodes.memory_gb else ""


def _ladder(nodes: Nodes) -> Iterator[Share]:
    """More threads or GPUs for one rank, then more ranks on one node, then more nodes."""
    full = full_rank(nodes)
    for units in _doubling(full.gpus or full.threads):
        if full.gpus:
            yield Share(threads=max(1, full.threads * units // full.gpus), gpus=units)
        else:
            yield Share(threads=units)
    for ranks in _doubling(nodes.ranks)[1:]:
        yield replace(full, ranks=ranks)
    for count in _doubling(min(nodes.max_nodes, MOST_RANKS // nodes.ranks))[1:]:
        yield replace(full, nodes=count, ranks=count * nodes.ranks)


def _spreads(nodes: Nodes, ranks: int, threads: int | None) -> list[Share]:
    """The ways to give every node the same number of these ranks, fewest nodes first."""
    full = replace(full_rank(nodes), ranks=ranks, threads=threads or nodes.threads)
    most = min(nodes.cores // full.threads, nodes.ranks if full.gpus else ranks)
    counts = [count for count in range(1, min(nodes.max_nodes, ranks) + 1) if ranks % count == 0]
    if shares := [replace(full, nodes=count) for count in counts if ranks // count <= most]:
        return shares
    raise InputError(
        f"{ranks} ranks of {full.threads} threads cannot be shared equally by at most {nodes.max_nodes} "
        f"nodes, each with room for {most}: change ranks, or the site file"
    )


def _doubling(most: int) -> list[int]:
    return [2**power for power in range((most - 1).bit_length())] + [most]
