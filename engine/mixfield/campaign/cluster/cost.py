"""What a job costs in time and memory. A rough model: a job that outgrows it is retried with more."""

import math
from dataclasses import dataclass, replace

from mixfield.campaign.cluster.site import Nodes
from mixfield.campaign.config.campaign import is_beyond
from mixfield.campaign.config.fitted_model import estimated
from mixfield.campaign.config.kinds import Section
from mixfield.campaign.config.sources import Process
from mixfield.campaign.jobs import FitJob, SimulateJob, TimingJob
from mixfield.inference.settings import PARAMETERS, Compute
from mixfield.linalg.bands import Bands, default_tile_size
from mixfield.linalg.grid import parse_grid, squarest
from mixfield.solver.choice import in_fp64, tighter
from mixfield.solver.compute import AUTO, ITERATIVE
from mixfield.solver.iterative import efforts
from mixfield.solver.memory import bytes_needed

# Against FP64. A CPU may emulate 16 bits in FP32, and a recent GPU runs FP64 as fast as FP32.
_SPEEDS = {"cpu": {"D": 1, "S": 2, "H": 2, "B": 2}, "cuda": {"D": 1, "S": 1, "H": 4, "B": 4}}
_FLOPS_TO_GENERATE_AN_ENTRY = 500
_ITERATIVE_FLOPS_FOR_A_POINT = 2e7
"""As many as the Cholesky would do in that time, for a smooth field or one with a nugget."""
_FIELDS_TO_DOUBLE = 30
"""This many fields double the time of an iterative evaluation."""
_FIELDS_IN_A_SIMULATION, _EVALUATIONS_TO_KRIGE, _EVALUATIONS_FOR_MLOE, _EVALUATIONS_IN_A_REFERENCE = (
    4,
    3,
    3,
    3,
)
_SECONDS_FOR_A_TILE = 2e-5
_KEPT_ON_DOUBLING = 0.95
"""The efficiency that is left each time the cores or GPUs double."""

_FACTORIZATIONS = {"fast": 15, "paper": 250, "fused": 3}
_FACTORIZATIONS_WITH_MORE_PARAMETERS = 30
_FACTORIZATIONS_WITH_MANY_PEAKS = 120
"""The search then scans the likelihood along the range."""
_FACTORIZATIONS_OF_A_FUSED_GRID = 200
_VECCHIA_SECONDS_FOR_A_POINT = 3e-4
_START_SECONDS = 10

_PROCESS_BYTES = {"cpu": 300e6, "cuda": 2e9}
# Every rank holds these vectors of length n.
_COLUMNS_FOR_A_FIELD, _COLUMNS_FOR_A_TARGET = 6, 10
# Kriging takes its targets in blocks of about this many numbers, within these limits.
_NUMBERS_AT_ONCE, _FEWEST_TARGETS, _MOST_TARGETS = 2**24, 64, 1024


@dataclass(frozen=True)
class Share:
    """The processors of one job."""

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


@dataclass(frozen=True)
class Work:
    """A job, as the model sees it.

    Attributes:
        n: The order of the matrix.
        evaluations: How many in each arithmetic.
        fields, targets: How many are held at once, and how many points are kriged.
        searches: How many times Vecchia's approximation is maximised.
    """

    n: int
    evaluations: tuple[tuple[Compute, float], ...]
    fields: int
    targets: int = 0
    searches: int = 0

    @property
    def device(self) -> str:
        return self.evaluations[0][0].device

    def evaluation_seconds(self, compute: Compute, share: Share, nodes: Nodes) -> float:
        flops = self.n**3 / 3 * _time_against_fp64(compute) + _FLOPS_TO_GENERATE_AN_ENTRY * self.n**2 / 2
        units = share.ranks * (share.gpus or share.threads)
        tiles = (self.n / (compute.tile_size or default_tile_size(self.n))) ** 2 / 2
        if compute.solver == ITERATIVE:
            flops, tiles = _ITERATIVE_FLOPS_FOR_A_POINT * self.n, 0
        rate = 1e9 * nodes.gflops * units * math.pow(_KEPT_ON_DOUBLING, math.log2(units))
        return flops / rate + _SECONDS_FOR_A_TILE * tiles

    def seconds(self, share: Share, nodes: Nodes) -> float:
        exact = sum(count * self.evaluation_seconds(each, share, nodes) for each, count in self.evaluations)
        return _START_SECONDS + exact + self.searches * self.n * _VECCHIA_SECONDS_FOR_A_POINT

    def matrix_bytes(self, share: Share) -> int:
        """On the fullest rank. `auto` may end in FP64, and a retry cannot change the grid."""
        computes = {in_fp64(each) if each.variant == AUTO else each for each, _ in self.evaluations}
        return max(
            bytes_for(self.n, replace(each, grid=share.grid, threads=share.threads)) for each in computes
        )

    def host_bytes(self, share: Share) -> float:
        """Of one rank."""
        matrix = 0 if share.gpus else self.matrix_bytes(share)
        block = min(self.targets, _MOST_TARGETS, max(_FEWEST_TARGETS, _NUMBERS_AT_ONCE // self.n))
        kriging = _COLUMNS_FOR_A_TARGET * block
        return (
            _PROCESS_BYTES[self.device] + 8 * self.n * (_COLUMNS_FOR_A_FIELD * self.fields + kriging) + matrix
        )


def work_of(job: Section, n: int, targets: int) -> Work:
    """`n` counts a fit's held-out `targets` too. The first arithmetic is the one that sizes the job."""
    model = job.process.true_model if isinstance(job, SimulateJob) else getattr(job, "model", None)
    beyond = is_beyond(n, getattr(job, "largest_cholesky", None))
    n *= 2 if model and model.cokrige else 1
    if isinstance(job, SimulateJob):
        fields, fp64 = job.last - job.first + 1, Compute(precision="100D", device=job.device)
        return Work(n, (_simulation(job.process, fields, fp64),), fields)
    if isinstance(job, TimingJob):
        # With `optimisations`: also no lookahead, the bound, and on GPUs the other mapping, twice.
        runs = 1 if not job.optimisations else 5 if job.computes[0].device == "cuda" else 3
        fields = job.fields.replicates if job.fields else 1
        timed = [
            (compute, runs * job.repeat * _for_fields(compute, fields))
            for compute in (*job.computes, job.computes[0])
            if compute.solver == ITERATIVE or not beyond
        ]
        timed += [
            (tighter(compute), _EVALUATIONS_IN_A_REFERENCE * count) for compute, count in timed * beyond
        ]
        if job.fields is None:
            return Work(max(1, n - targets), tuple(timed), 1)
        return Work(n, (*timed, _simulation(job.fields.process, fields, job.computes[0])), fields)
    if not isinstance(job, FitJob):
        raise TypeError(f"a {type(job).__name__} factors no matrix")
    fits, method = job.last - job.first + 1, job.search.method
    n = max(1, n - targets)
    # Kriging factors once more, and solves for each target in n^2 operations.
    kriging = 1 + 3 * targets / n
    if job.compute.solver == ITERATIVE:
        kriging = _EVALUATIONS_TO_KRIGE + _EVALUATIONS_FOR_MLOE * job.verify
    count = fits * (min(_factorizations(job), job.search.max_evaluations) + kriging)
    count += _FACTORIZATIONS_OF_A_FUSED_GRID * _for_fields(job.compute, fits) * (method == "fused")
    check = (
        (tighter(job.compute), _EVALUATIONS_IN_A_REFERENCE * fits)
        if beyond
        else (in_fp64(job.compute), fits + 1)
    )
    return Work(n, ((job.compute, count), *[check] * job.verify), fits, targets, searches=fits)


def _for_fields(compute: Compute, fields: int) -> float:
    """An evaluation that these fields share, against that of one."""
    return 1 + (fields - 1) / _FIELDS_TO_DOUBLE if compute.solver == ITERATIVE else 1


def _simulation(process: Process, fields: int, fp64: Compute) -> tuple[Compute, float]:
    if process.solver == ITERATIVE:
        return Compute(solver=ITERATIVE), math.ceil(fields / _FIELDS_IN_A_SIMULATION)
    return fp64, 1


def _factorizations(job: FitJob) -> int:
    """In the search for one replicate."""
    further = set(estimated(job.model, dict(job.search.fix))) - set(PARAMETERS)
    # Fusion leaves many such searches to fits of their own, so they count in full.
    return max(
        _FACTORIZATIONS[job.search.method],
        _FACTORIZATIONS_WITH_MORE_PARAMETERS * bool(further),
        _FACTORIZATIONS_WITH_MANY_PEAKS * job.model.family.has_many_peaks,
    )


def bytes_for(n: int, compute: Compute) -> int:
    """What either solver takes on the fullest rank."""
    if compute.solver != ITERATIVE:
        return bytes_needed(n, compute)
    return efforts.bytes_needed(
        n, efforts.first_plan(n, compute.tolerance), math.prod(parse_grid(compute.grid))
    )


def _time_against_fp64(compute: Compute) -> float:
    """Tiles further than a share x of the side from the diagonal take (1 - x)^3 of the operations."""
    bands = Bands.parse("100S" if compute.precision == AUTO else compute.precision)
    time, beyond = 0.0, 1.0
    for percent, precision in bands.shares:
        rest = beyond - float(percent) / 100
        time += (beyond**3 - rest**3) / _SPEEDS[compute.device][precision]
        beyond = rest
    return time
