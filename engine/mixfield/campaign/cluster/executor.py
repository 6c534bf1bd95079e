"""Snakemake's Slurm executor, changed so that a job keeps its allocation and no job is waited for in vain."""

import asyncio
import re
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as slurm
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

from mixfield.campaign.cluster.slurm_commands import UNLISTED, ask
from mixfield.campaign.file_states import state_of

_ENDED = {UNLISTED, "COMPLETED", "PREEMPTED", "CANCELLED", "FAILED", "TIMEOUT", "NODE_FAIL", "OUT_OF_MEMORY"}
_ENDED |= {"BOOT_FAIL", "DEADLINE", "SPECIAL_EXIT"}
# Slurm holds such a job after a fault, until somebody releases it.
_HELD = ("launch failed requeued held", "JobHoldMaxRequeue")
# These can pass, as when a node returns, so the job stays in the queue.
_KEY_FOR_REASON = {
    r"PartitionTimeLimit|MaxWallDuration": "max_hours",
    r"PartitionNodeLimit|MaxNodePerJob": "max_nodes",
    r"PartitionConfig|Max(Cpu|Mem|GRES)\w*Per(Job|Node)": "cores, memory_gb or max_nodes",
    r"PartitionInactive": "partition",
    r"BadConstraints": "constraint",
    r"InvalidAccount|AccountNotAllowed": "account",
    r"InvalidQOS|QOSNotAllowed": "qos",
}
_LONGEST_PAUSE = 4.5
"""Between checks, as a multiple of the first pause."""


class Executor(slurm.Executor):  # type: ignore[misc]
    """The plugin waits for a job that was preempted or has left the queue's list, and forgets every job if
    its query fails. Here a job stays active until it is reported, and is reported once it has ended.
    """

    def __init__(self, workflow: Any, logger: Any) -> None:
        self._reported: set[str] = set()
        self._seen_ended: set[str] = set()
        self._reasons_told: set[str] = set()
        self._outputs_before: dict[int, list[object]] = {}
        super().__init__(workflow, logger)

    def run_job_pre(self, job: Any) -> None:
        self._outputs_before[job.jobid] = _outputs(job)
        super().run_job_pre(job)

    def additional_general_args(self) -> str:
        """The plugin's own job step strips Slurm's variables, without which mpiexec cannot find the nodes."""
        return str(super().additional_general_args()) if self.array_jobs else ""

    def report_job_success(self, job_info: SubmittedJobInfo) -> None:
        self._reported.add(str(job_info.external_jobid))
        super().report_job_success(job_info)

    def report_job_error(self, job_info: SubmittedJobInfo, msg: str | None = None, **more: Any) -> None:
        if job_info.external_jobid and _is_on_this_cluster(job_info):
            # Slurm may have requeued it, and it must not run beside its retry.
            ask("scancel", "--quiet", job_info.external_jobid)
        self._reported.add(str(job_info.external_jobid))
        super().report_job_error(job_info, msg, **more)

    async def check_active_jobs(self, active_jobs: list[SubmittedJobInfo]) -> AsyncIterator[SubmittedJobInfo]:
        self._reported.difference_update(job.external_jobid for job in active_jobs)
        excluded = set(self._failed_nodes)
        async for _ in super().check_active_jobs(active_jobs):
            pass
        # When one node fails, the plugin would shun all of that job's nodes for good.
        self._failed_nodes: set[str] = excluded
        waiting = [job for job in active_jobs if job.external_jobid not in self._reported]
        listed = await asyncio.to_thread(self._listed) if waiting else None
        before, self._seen_ended = self._seen_ended, set()
        for job in waiting:
            number = str(job.external_jobid)
            if listed is not None and _is_on_this_cluster(job):
                state, reason = listed.get(number, (UNLISTED, ""))
                self._tell_once(number, reason)
                # A job that is being requeued passes through such a state, so it must be seen twice.
                if state in _ENDED or reason in _HELD:
                    self._seen_ended.add(number)
                    if number in before:
                        self._report(job, state if state in _ENDED else reason)
                        continue
            yield job
        first = self.workflow.executor_settings.init_seconds_before_status_checks
        longest = first if self._seen_ended else _LONGEST_PAUSE * first
        self.next_seconds_between_status_checks: float = min(self.next_seconds_between_status_checks, longest)

    def _listed(self) -> dict[str, tuple[str, str]] | None:
        """The state of each of this run's jobs, and why it waits. None if Slurm does not answer."""
        flags = "--all", "--array", "--states=all", "--noheader", "--format=%i|%T|%r"
        if (done := ask("squeue", *flags, f"--name={self.run_uuid}")).returncode:
            return None
        rows = (line.split("|", 2) for line in done.stdout.splitlines() if line.count("|") >= 2)
        return {number: (state, reason) for number, state, reason in rows}

    def _report(self, job: SubmittedJobInfo, state: str) -> None:
        # mixfield's own rules write their file whole, and last. An earlier run's file may still be there.
        ours = state == UNLISTED and job.job.resources.get("rank_threads")
        outputs = zip(_outputs(job.job), self._outputs_before[job.job.jobid], strict=True)
        if state == "COMPLETED" or (ours and all(now not in (None, before) for now, before in outputs)):
            self.report_job_success(job)
        else:
            self.report_job_error(job, f"Slurm's job {job.external_jobid} did not finish: {state}. ")

    def _tell_once(self, number: str, reason: str) -> None:
        for pattern, key in _KEY_FOR_REASON.items():
            if re.search(pattern, reason) and reason not in self._reasons_told:
                self._reasons_told.add(reason)
                self.logger.warning(
                    f"Slurm will not start job {number} as things are ({reason}). If that lasts, interrupt "
                    f"Snakemake and change {key} in the site file."
                )


def _is_on_this_cluster(job: SubmittedJobInfo) -> bool:
    """A user's own rule may name another."""
    return not any(job.job.resources.get(key) for key in ("cluster", "clusters", "slurm_cluster"))


def _outputs(job: Any) -> list[object]:
    return [state_of(path) if path.exists() else None for path in map(Path, job.output)]
