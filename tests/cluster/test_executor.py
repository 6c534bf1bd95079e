"""The Slurm executor's verdict on a job, given what a scripted squeue answers at each check."""

import asyncio
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import snakemake_executor_plugin_slurm as plugin
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

from mixfield.campaign.cluster import executor


@pytest.fixture
def watch(monkeypatch, tmp_path):
    async def forgetting_every_job(self, jobs):
        """As the plugin does when its query fails."""
        for job in ():
            yield job

    monkeypatch.setattr(plugin.Executor, "__init__", lambda *_: None)
    monkeypatch.setattr(plugin.Executor, "check_active_jobs", forgetting_every_job)
    monkeypatch.setattr(plugin.Executor, "print_job_error", lambda *_, **__: None)

    def checks(*answers, writes=False, **resources):
        """Returns the verdict, after how many checks, what else Slurm was asked, and the warnings."""
        asked, answered, made = [], iter(answers), executor.Executor(None, None)

        def ask(*words):
            text = next(answered) if words[0] == "squeue" else asked.append(words)
            return SimpleNamespace(returncode=text is None, stdout=text)

        monkeypatch.setattr(executor, "ask", ask)
        made.workflow, made.logger, made.run_uuid, made._failed_nodes = Mock(), Mock(), "run", set()
        made.workflow.executor_settings.init_seconds_before_status_checks = 40
        made.next_seconds_between_status_checks = 180
        job = Mock(resources={"rank_threads": 1} | resources, output=[out := tmp_path / "out.nc"])
        out.write_text("an earlier run's")
        made.run_job_pre(job)
        if writes:
            out.write_text("this job's")

        async def count():
            active, done = [SubmittedJobInfo(job, "7")], 0
            while active and done < len(answers):
                active, done = [each async for each in made.check_active_jobs(active)], done + 1
            return done

        done = asyncio.run(count())
        verdicts = [call[0].removesuffix("_callback") for call in made.workflow.scheduler.method_calls]
        return verdicts, done, asked, [call.args[0] for call in made.logger.warning.call_args_list]

    return checks


@pytest.mark.parametrize(
    "answer", ["7|PREEMPTED|None", "8|RUNNING|None", "7|PENDING|launch failed requeued held"]
)
def test_a_job_that_has_ended_or_is_held_by_a_fault_is_cancelled_and_reported(watch, answer):
    assert watch("7|RUNNING|None", answer, answer, answer)[:3] == (
        ["error"],
        3,
        [("scancel", "--quiet", "7")],
    )


def test_a_job_is_kept_while_it_is_requeued_or_slurm_does_not_answer(watch):
    answers = (
        "7|PREEMPTED|None",
        "7|PENDING|BeginTime",
        None,
        None,
        "7|PENDING|JobHeldUser",
        *["7|COMPLETED|None"] * 2,
    )
    assert watch(*answers)[:3] == (["finish"], 7, [])


def test_a_job_that_has_left_the_list_is_finished_only_if_it_is_ours_and_wrote_its_file(watch):
    assert watch("", "", writes=True)[0] == ["finish"]
    assert watch("", "")[0] == watch("", "", writes=True, rank_threads=None)[0] == ["error"]
    assert watch("", "", cluster="another")[0] == []


@pytest.mark.parametrize("reason", ["PartitionTimeLimit", "QOSMaxWallDurationPerJobLimit"])
def test_a_job_that_is_too_long_to_start_names_its_key_once(watch, reason):
    verdicts, _, _, (warning,) = watch(*[f"7|PENDING|{reason}"] * 3)
    assert (verdicts, "change max_hours" in warning) == ([], True)
