"""What a job costs in time and memory. A job that outgrows this model is retried with more."""

import math
from dataclasses import dataclass, replace

from mixfield.campaign.cluster.cholesky_cost import cholesky_cost
from mixfield.campaign.cluster.iterative_cost import iterative_cost
from mixfield.campaign.cluster.share import Cost, Share
from mixfield.campaign.cluster.site import Nodes
from mixfield.campaign.config.campaign import is_beyond
from mixfield.campaign.config.fitted_model import estimated
from mixfield.campaign.config.kinds import Section
from mixfield.campaign.config.sources import Process
from mixfield.campaign.jobs import FitJob, SimulateJob, TimingJob
from mixfield.inference.settings import PARAMETERS, Compute
from mixfield.linalg.grid import parse_grid
from mixfield.solver.choice import in_fp64, tighter
from mixfield.solver.compute import AUTO, ITERATIVE
from mixfield.solver.iterative import efforts
from mixfield.solver.memory import bytes_needed

_FOR_A_HARDER_FIELD = 8
"""A smooth field, or one with a nugget, can take the iterative solver this many times a rough one's time."""
_FIELDS_TO_DOUBLE = 30
"""This many fields double the time of an iterative evaluation."""
_EVALUATIONS_TO_KRIGE = _EVALUATIONS_FOR_MLOE = _EVALUATIONS_IN_A_REFERENCE = 3

_FACTORIZATIONS = {"fast": 15, "paper": 250, "fused": 3}
_FACTORIZATIONS_WITH_MORE_PARAMETERS = 30
_FACTORIZATIONS_WITH_MANY_PEAKS = 120
"""The search then scans the likelihood along the range."""
_FACTORIZATIONS_OF_A_FUSED_GRID = 200
_VECCHIA_SECONDS_FOR_A_POINT = 3e-4
_START_SECONDS = 10

_PROCESS_BYTES = {"cpu": 60e6, "cuda": 2e9}
_BYTES_FOR_NUMBA = 110_000_000
# Every rank holds these vectors of length n.
_COLUMNS_FOR_A_FIELD, _COLUMNS_FOR_A_TARGET = 6, 10
# Kriging takes its targets in blocks of about this many numbers, within these limits.
_NUMBERS_AT_ONCE, _FEWEST_TARGETS, _MOST_TARGETS = 2**24, 64, 1024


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

    @property
    def is_iterative(self) -> bool:
        return any(compute.solver == ITERATIVE for compute, _ in self.evaluations)

    def evaluation_seconds(self, compute: Compute, share: Share, nodes: Nodes) -> float:
        harder = _FOR_A_HARDER_FIELD if compute.solver == ITERATIVE else 1
        return harder * evaluation_cost(self.n, compute, share, nodes).seconds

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
        """Of one rank's engine."""
        # The iterative solver asks for as much on a GPU's host as on the GPU.
        matrix = 0 if share.gpus and not self.is_iterative else self.matrix_bytes(share)
        matrix += _BYTES_FOR_NUMBA * self.is_iterative
        block = min(self.targets, _MOST_TARGETS, max(_FEWEST_TARGETS, _NUMBERS_AT_ONCE // self.n))
        kriging = _COLUMNS_FOR_A_TARGET * block
        return (
            _PROCESS_BYTES[self.device] + 8 * self.n * (_COLUMNS_FOR_A_FIELD * self.fields + kriging) + matrix
        )


def evaluation_cost(n: int, compute: Compute, share: Share, nodes: Nodes) -> Cost:
    """For the iterative solver, that of a rough field in the plane, which its first effort serves."""
    if compute.solver == ITERATIVE:
        return iterative_cost(n, efforts.first_plan(n, compute.tolerance), share, nodes)
    return cholesky_cost(n, compute, share, nodes)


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
        return Compute(solver=ITERATIVE), math.ceil(fields / efforts.FIELDS_AT_ONCE)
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
