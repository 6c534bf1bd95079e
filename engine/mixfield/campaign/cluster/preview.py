"""A campaign's jobs, core-hours and peak memory on a site, before anything is submitted."""

from collections import defaultdict

import pandas as pd

from mixfield.campaign.cluster.allocation import Allocation
from mixfield.campaign.cluster.resources import Cluster
from mixfield.campaign.cluster.site import Site
from mixfield.campaign.jobs import TimingJob
from mixfield.campaign.plan import Plan


def preview_text(plan: Plan, site: Site) -> str:
    """A row for each set of like jobs, and sentences on the whole."""
    groups: dict[str, list[Allocation]] = defaultdict(list)
    unread = 0
    for path, step, allocation in Cluster(plan, site).allocations():
        if allocation is None:
            unread += 1
        else:
            groups[path if isinstance(step.job, TimingJob) else path.rpartition("/")[0]].append(allocation)
    jobs = [job for group in groups.values() for job in group]
    notes = [_total(jobs)] if jobs else []
    if late := sum(job.seconds > 3600 * job.nodes.max_hours for job in jobs):
        notes.append(
            f"Jobs modelled to outlast max_hours: {late:,}. A fit goes on from its checkpoint as long as "
            "retries last, and any other job starts again: lower batch_size or raise ranks."
        )
    if unread:
        notes.append(
            f"Jobs not counted: {unread:,}. They fit a dataset whose size is unknown until it is read. "
            "Add `--until subset_field` to the snakemake command to read it and submit nothing."
        )
    table = pd.DataFrame([_row(group) for group in groups.values()], index=list(groups))
    return "\n\n".join([table.to_string()] * bool(jobs) + notes)


def _core_hours(jobs: list[Allocation]) -> float:
    return sum(job.seconds * job.cores for job in jobs) / 3600


def _gpu_hours(jobs: list[Allocation]) -> float:
    return sum(job.seconds * job.share.ranks * job.share.gpus for job in jobs) / 3600


def _row(jobs: list[Allocation]) -> dict[str, str]:
    share, minutes = jobs[0].share, max(job.minutes() for job in jobs)
    return {
        "jobs": f"{len(jobs):,}",
        "nodes": str(share.nodes),
        "grid": share.grid,
        "threads": str(share.threads),
        "GPUs": str(share.ranks * share.gpus),
        "GB a node": f"{max(job.node_bytes for job in jobs) / 1e9:,.1f}",
        "time limit": f"{minutes // 60}:{minutes % 60:02}",
        "core-hours": f"{_core_hours(jobs):,.2f}",
    }


def _total(jobs: list[Allocation]) -> str:
    on_gpus = f" and {hours:,.2f} GPU-hours" if (hours := _gpu_hours(jobs)) else ""
    node = max(job.node_bytes for job in jobs) / 1e9
    whole = max(job.node_bytes * job.share.nodes for job in jobs) / 1e9
    return (
        f"Modelled, for the whole campaign: {len(jobs):,} Slurm jobs, {_core_hours(jobs):,.2f} core-hours"
        f"{on_gpus}. Peak memory: {node:,.1f} GB on a node, {whole:,.1f} GB in a job."
    )
