"""What the ranks of a site check's job find out about their nodes."""

import socket
import time

import numpy as np
from pydantic import BaseModel

from mixfield.bench.contenders import Contender, Trial
from mixfield.bench.race import time_rounds
from mixfield.campaign.cluster.cholesky_cost import cholesky_cost
from mixfield.campaign.cluster.share import Share
from mixfield.campaign.cluster.site import Nodes
from mixfield.devices.cuda import Cuda
from mixfield.inference.settings import Compute, Model
from mixfield.linalg.ranks import load_mpi
from mixfield.solver.limits import usable_cores
from mixfield.solver.placement import gpus_of, sharers_of_cores, team_for, useful_threads

_THETA = {"variance": 1.5, "range": 0.162, "smoothness": 0.6, "nugget": 0.0}
_N_FOR_A_CORE, _N_FOR_A_GPU = 6000, 8192
_LARGE_MESSAGE, _SECONDS_OF_MESSAGES = 4_000_000, 1.0


class Rank(BaseModel):
    host: str
    cores: int
    gpus: list[str]
    gpu_memory_gb: float | None
    gflops: float


class Findings(BaseModel):
    """The link's figures are None on one node."""

    mpi: str | None
    ranks: list[Rank]
    bandwidth_gb_s: float | None = None
    latency_us: float | None = None


def probe(nodes: Nodes, compute: Compute) -> Findings:
    """Every rank must call this."""
    team = team_for(compute)
    ranks, gpus = team.ranks, gpus_of(team)
    memory = min((gpu.total_memory() / 1e9 for gpu in gpus), default=None)
    cores = usable_cores(sharers_of_cores(ranks))
    # The cores of a node slow each other, so all work at once.
    gflops = _gflops_of_a_gpu(gpus[0]) if gpus else _gflops_of_a_core(nodes, compute.threads or 1)
    names = [gpu.name for gpu in gpus]
    found = ranks.gather(
        Rank(host=socket.gethostname(), cores=cores, gpus=names, gpu_memory_gb=memory, gflops=gflops)
    )
    vendor = load_mpi().get_vendor() if ranks.size > 1 else None
    findings = Findings(mpi=vendor and f"{vendor[0]} {'.'.join(map(str, vendor[1]))}", ranks=found)
    if remote := next((rank for rank, each in enumerate(found) if each.host != found[0].host), 0):
        if ranks.rank in (0, remote):
            short, long = (_seconds_one_way(size, ranks.rank, remote) for size in (8, _LARGE_MESSAGE))
            findings.latency_us, findings.bandwidth_gb_s = 1e6 * short, _LARGE_MESSAGE / long / 1e9
        findings = ranks.gather(findings)[0]
    return findings


def _gflops_of_a_core(nodes: Nodes, threads: int) -> float:
    """The speed at which the cost model gives the time that a likelihood takes here."""
    n, compute = round(_N_FOR_A_CORE * threads ** (1 / 3)), Compute(precision="100D", threads=threads)
    values = np.random.default_rng(0).standard_normal(n)
    timing = time_rounds(Contender("100D", Trial(n, _THETA, Model(), compute), values), 2)
    share, slow = Share(threads=useful_threads(n, compute)), nodes.model_copy(update={"gflops": 1})
    return cholesky_cost(n, compute, share, slow).seconds / min(timing.seconds)


def _gflops_of_a_gpu(gpu: Cuda) -> float:
    """Of one large product. A likelihood on one rank alone would claim the other ranks' GPUs too."""
    n, seconds = _N_FOR_A_GPU, []
    a, c = gpu.upload(np.random.default_rng(0).random((n, n))).T, gpu.zeros((n, n), np.float64).T
    for _ in range(3):
        start = time.perf_counter()
        with gpu.in_turn():
            gpu.gemm(a, a, c)()
        seconds.append(time.perf_counter() - start)
    return 2e-9 * n**3 / min(seconds)


def _seconds_one_way(size: int, rank: int, remote: int) -> float:
    """The median, of a message that goes to the other rank and back. Its first byte says whether to go on."""
    world, message, trips = load_mpi().COMM_WORLD, np.ones(size, np.uint8), list[float]()
    while message[0]:
        start = time.perf_counter()
        if rank:
            world.Recv(message, 0)
            world.Send(message, 0)
        else:
            message[0] = len(trips) < 2 or sum(trips) < _SECONDS_OF_MESSAGES
            world.Send(message, remote)
            world.Recv(message, remote)
        trips.append(time.perf_counter() - start)
    return float(np.median(trips)) / 2
