"""Try a site file on its cluster with one short job, before a campaign is spent on it."""

import shlex
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from mixfield.campaign.cluster.resources import launch_command
from mixfield.campaign.cluster.site import GpuNodes, Nodes, Site
from mixfield.campaign.cluster.site_job import SiteError, SiteJob
from mixfield.campaign.cluster.site_probe import Findings
from mixfield.campaign.cluster.slurm_commands import UNLISTED
from mixfield.errors import InputError

_SECONDS_FOR_A_FILE = 60
"""As the profile's latency-wait."""
_ON_EACH_NODE = 'test -r "$1" && f=yes || f=no; test -x "$2" && p=yes || p=no; echo "node $(uname -n) $f $p"'
_ENDED_BY_ITSELF = ("COMPLETED", "FAILED", UNLISTED)
_LAST_LINE = "end of the check"


def check_site(site: Site, section: str, minutes: float, tell: Callable[[str], None]) -> dict[str, float]:
    """Returns the measured speeds by their keys, or raises an error that lists every fault."""
    if (nodes := site.gpu if section == "gpu" else site.cpu) is None:
        raise InputError("the site file has no gpu section: add one, or check --device cpu")
    job = SiteJob(site, section, nodes)
    _refuse(job.refusals())
    with tempfile.TemporaryDirectory(prefix="site-check-", dir=".") as name:
        log, out = Path(Path(name).name, "job.log"), Path(Path(name).name, "findings.json")
        state = job.run(_script(site, job, nodes, log, out), log, minutes, tell)
        lines = _output(log, state)
        if not lines and state not in _ENDED_BY_ITSELF:
            raise SiteError(f"the job wrote nothing, and is {state}. Try again, or", job.key("partition"))
        tell(_folder(lines, job))
        if not out.exists():
            ending = "\n  ".join(line for line in lines[-15:] if not line.startswith(("node ", _LAST_LINE)))
            keys = ["launcher"] * (job.share.ranks > 1) + ["partition", *["gres"] * bool(job.share.gpus)]
            fault = f"the ranks did not finish, and the job is {state}. They said:\n  {ending}\n"
            raise SiteError(fault + "Mend what that names, or", *map(job.key, keys))
        findings = Findings.model_validate_json(out.read_bytes())
    speeds = _speeds(findings)
    tell(_described(findings, speeds, nodes))
    _refuse(list(_faults(findings, job, nodes)))
    return speeds


def _refuse(faults: list[SiteError]) -> None:
    if faults:
        raise InputError("the site check failed:" + "".join(f"\n  {fault}" for fault in faults))


def _script(site: Site, job: SiteJob, nodes: Nodes, log: Path, out: Path) -> str:
    share, device = job.share, "cuda" if job.share.gpus else "cpu"
    on_each = [
        "srun",
        f"--ntasks={share.nodes}",
        "--ntasks-per-node=1",
        "--mpi=none",
        "sh",
        "-c",
        _ON_EACH_NODE,
    ]
    probe = [
        sys.executable,
        "-m",
        "mixfield",
        "campaign",
        "probe",
        nodes.model_dump_json(include=set(Nodes.model_fields)),
    ]
    probe += ["--device", device, "--grid", share.grid, "--threads", str(share.threads), "--out", str(out)]
    return (
        f"#!/bin/bash\n{shlex.join([*on_each, 'sh', str(log.parent.absolute()), sys.executable])}\n"
        f"{launch_command(site.launcher, share)} {shlex.join(probe)}\n"
        f"status=$?\necho {_LAST_LINE}\nexit $status\n"
    )


def _output(log: Path, state: str) -> list[str]:
    """A shared file system may take a while to show what a job wrote."""
    deadline = time.monotonic() + _SECONDS_FOR_A_FILE * (state in _ENDED_BY_ITSELF)
    while True:
        lines = log.read_text(errors="replace").splitlines() if log.exists() else []
        if _LAST_LINE in lines or time.monotonic() > deadline:
            return lines
        time.sleep(1)


def _folder(lines: list[str], job: SiteJob) -> str:
    seen = sorted(line.split()[1:] for line in lines if line.startswith("node ") and len(line.split()) == 4)
    blind = [host for host, folder, _ in seen if folder != "yes"] if lines else ["the job's first node"]
    if blind:
        fault = f"{', '.join(blind)} cannot use {Path.cwd()}. Move the campaign to a shared file system, or"
        raise SiteError(fault, job.key("partition"))
    if lacking := [host for host, _, python in seen if python != "yes"]:
        fault = (
            f"{', '.join(lacking)} cannot run {sys.executable}. Install mixfield on a shared file system, or"
        )
        raise SiteError(fault, job.key("partition"))
    return f"folder: {Path.cwd()} is shared with {', '.join(host for host, *_ in seen) or 'the first node'}"


def _speeds(findings: Findings) -> dict[str, float]:
    gflops = statistics.median(rank.gflops for rank in findings.ranks)
    speeds = {"gflops": gflops, "bandwidth_gb_s": findings.bandwidth_gb_s, "latency_us": findings.latency_us}
    return {key: float(f"{speed:.3g}") for key, speed in speeds.items() if speed}


def _described(findings: Findings, speeds: dict[str, float], nodes: Nodes) -> str:
    lines = [
        f"ranks: {len(findings.ranks)} met, through {findings.mpi}"
        if findings.mpi
        else "ranks: 1, without MPI"
    ]
    for number, rank in enumerate(findings.ranks):
        gpus = "".join(f", {count} x {name}" for name, count in Counter(rank.gpus).items())
        lines.append(
            f"  rank {number}: on {rank.host}, with {rank.cores} core{'s' * (rank.cores != 1)}{gpus}"
        )
    lines += [
        f"{key}: {speed:g} (the site file has {getattr(nodes, key):g})" for key, speed in speeds.items()
    ]
    return "\n".join(
        lines + ["The network was not measured, since the ranks shared one node."] * (len(speeds) == 1)
    )


def _faults(findings: Findings, job: SiteJob, nodes: Nodes) -> Iterator[SiteError]:
    share, hosts = job.share, Counter(rank.host for rank in findings.ranks)
    if sorted(hosts.values()) != [share.ranks_per_node] * share.nodes:
        placed = ", ".join(f"{count} on {host}" for host, count in hosts.items())
        wanted = f"each of {share.nodes} nodes should have {share.ranks_per_node} of the ranks"
        yield SiteError(f"{wanted}, and there are {placed}", "launcher")
    if (cores := min(rank.cores for rank in findings.ranks)) < share.threads:
        fault = f"a rank has {share.threads} threads, and may use only {cores} of its node's cores"
        yield SiteError(fault, "launcher", job.key("cores"))
    if isinstance(nodes, GpuNodes):
        if (gpus := min(len(rank.gpus) for rank in findings.ranks)) < share.gpus:
            yield SiteError(
                f"a rank should have {share.gpus} GPUs, and sees {gpus}", "launcher", job.key("gpus")
            )
        if (memory := min(rank.gpu_memory_gb or 0 for rank in findings.ranks)) < nodes.gpu_memory_gb:
            yield SiteError(f"a GPU has only {int(memory)} GB", job.key("gpu_memory_gb"))
