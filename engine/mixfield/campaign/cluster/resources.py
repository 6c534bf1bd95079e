"""Snakemake's threads and resources for each job, on this machine or on a site's Slurm."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from mixfield.campaign.cluster.allocation import Allocation, allocate
from mixfield.campaign.cluster.cost import work_of
from mixfield.campaign.cluster.share import Share
from mixfield.campaign.cluster.site import GpuNodes, Site
from mixfield.campaign.jobs import TimingJob
from mixfield.campaign.plan import Plan, Step
from mixfield.errors import InputError

Resources = dict[str, str | int | None]
"""By Snakemake's name for each. None leaves it out."""

LAUNCH = ("launcher", "grid", "rank_threads")
"""What a rule's command reads. As resources and not parameters, a new site reruns no finished job."""
SLURM = (
    *("slurm_account", "slurm_partition", "qos", "constraint", "slurm_extra", "mem_mb", "runtime"),
    *("nodes", "mpi", "tasks", "tasks_per_node", "cpus_per_task", "gres", "tasks_per_gpu"),
)

_UNBOUND = "env OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none"
"""The mpiexec of Open MPI 4 and 5 would bind all of a rank's threads to one core."""
_LOCAL_LAUNCHER = (
    f"{_UNBOUND} OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe "
    "mpiexec -n {ranks}"
)
"""It would also refuse more ranks than cores."""

_THREADS_PAY_FROM = 4000
"""Below this n, separate jobs use a machine's cores better than threads do."""


def local_cores(step: Step, cores: int) -> int:
    """How many of `--cores` the job takes. A timing, or a job on the GPUs, keeps every other job away."""
    alone = isinstance(step.job, TimingJob) or step.device == "cuda"
    return cores if alone or step.n is None or step.n > _THREADS_PAY_FROM else min(cores, step.ranks or 1)


def local_resources(step: Step, cores: int) -> Resources:
    """`cores` are those that the job was given."""
    ranks = step.ranks or 1
    threads = max(1, cores // ranks)
    if isinstance(step.job, TimingJob) and step.job.fields:
        # Every point of a scaling curve needs the same threads, whichever ranks are added later.
        threads = step.job.threads or (1 if step.ranks else cores)
    return _launch(_LOCAL_LAUNCHER, Share(ranks=ranks, threads=threads))


def launch_command(launcher: str, share: Share) -> str:
    """What stands before a job's command. One rank needs nothing."""
    if share.ranks == 1:
        return ""
    if Path(shlex.split(launcher)[0]).name.startswith(("mpiexec", "mpirun")):
        launcher = f"{_UNBOUND} {launcher}"
    return launcher.format(
        nodes=share.nodes, ranks=share.ranks, ranks_per_node=share.ranks_per_node, threads=share.threads
    )


def _launch(launcher: str, share: Share) -> Resources:
    return {"launcher": launch_command(launcher, share), "grid": share.grid, "rank_threads": share.threads}


class Cluster:
    """A plan's jobs on a site."""

    def __init__(self, plan: Plan, site: Site) -> None:
        self._plan, self._site = plan, site
        self._allocate = cache(allocate)

    def check(self) -> None:
        """Refuse what the site cannot run, before any job is submitted."""
        for _ in self.allocations():
            pass

    def allocations(self) -> Iterator[tuple[str, Step, Allocation | None]]:
        for stage, steps in self._plan.stages.items():
            for path, step in steps.items():
                try:
                    yield f"{stage}/{path}", step, self.allocation(step)
                except InputError as error:
                    raise InputError(f"{stage}/{path} cannot run on this site: {error}") from None

    def allocation(self, step: Step) -> Allocation | None:
        """None for the fit of a dataset whose size is unknown until it is read."""
        nodes = self._site.gpu if step.device == "cuda" else self._site.cpu
        if nodes is None:
            raise InputError("device is cuda, and the site file has no gpu section: add one")
        if step.n is not None:
            work = work_of(step.job, step.n, round(self._plan.campaign.holdout * step.n))
        elif Path(step.inputs[0]).exists():
            work = work_of(step.job, *_points_in(step.inputs[0]))
        else:
            return None
        if not isinstance(step.job, TimingJob):
            return self._allocate(work, nodes, step.ranks)
        # Slurm would give an exclusive job every GPU of its nodes, whatever it asked for.
        exclusive = step.device == "cpu"
        if step.job.fields is None:
            # Fits are timed on as many processors as they ran on.
            return replace(self._allocate(work, nodes, step.ranks), exclusive=exclusive)
        threads = step.job.threads or (nodes.cores if exclusive and not step.ranks else nodes.threads)
        return replace(self._allocate(work, nodes, step.ranks or 1, threads), exclusive=exclusive)

    def resources(self, step: Step, attempt: int) -> Resources:
        """Snakemake asks again once the job's inputs exist."""
        if (allocation := self.allocation(step)) is None:
            return _launch("", Share())
        nodes, share = allocation.nodes, allocation.share
        resources = _launch(self._site.launcher, share) | {
            "slurm_account": self._site.account,
            "slurm_partition": nodes.partition,
            "qos": nodes.qos,
            "constraint": nodes.constraint,
            "slurm_extra": "--exclusive" if allocation.exclusive else None,
            "mem_mb": allocation.memory_mb(attempt),
            "runtime": allocation.minutes(attempt),
            "nodes": share.nodes,
            "cpus_per_task": share.threads,
        }
        # The executor takes one of these two, and refuses tasks_per_node = 1.
        if share.ranks_per_node > 1:
            resources["tasks_per_node"] = share.ranks_per_node
        else:
            resources["tasks"] = share.ranks
        if share.ranks > 1:
            resources["mpi"] = str(resources["launcher"]).split()[0]
        if isinstance(nodes, GpuNodes):
            resources |= {"gres": f"{nodes.gres}:{share.gpus * share.ranks_per_node}", "tasks_per_gpu": 0}
        return resources


def _points_in(sample: str) -> tuple[int, int]:
    """All of them, and those that are held out."""
    import netCDF4  # Too slow to load for every job that reads the Snakefile.

    with netCDF4.Dataset(sample) as file:
        held_out = file["held_out"][:]
    return len(held_out), int(held_out.sum())
