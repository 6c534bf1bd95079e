"""A fit on two nodes meets a fault, and its campaign must finish by itself with the same tables."""

import json
import re
import sys
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
from campaign_runs import finish, output, start, table, wait_for_records
from on_slurm import PROFILE, SRUN, WIDE, jobs, node, on_slurm, slurm, until

CHECKPOINT = "results/trial/checkpoints/wide/large/100D/from-1.checkpoint"


def begun(folder):
    """The fit is under way. A link keeps its checkpoint, which the campaign removes when it ends."""
    process = start(folder, "gather_tables", *PROFILE)
    wait_for_records(process, folder / CHECKPOINT, 20)
    (folder / "records").hardlink_to(folder / CHECKPOINT)
    return process


def records(folder):
    return [json.loads(line)[0] for line in (folder / "records").read_text().split("\n")[1:-1]]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = on_slurm(tmp_path_factory.mktemp("undisturbed"))
    assert finish(begun(folder)) == 0, output(folder)
    return folder


@pytest.fixture
def disturbing(undisturbed, tmp_path):
    @contextmanager
    def in_the_middle_of_the_fit(**nodes):
        """Gives the job's id. A slow link keeps the fit from ending before the fault has struck."""
        process = begun(on_slurm(tmp_path, **nodes))
        try:
            node("slow", "node1", "1mbit")
            saved = len(records(tmp_path))
            yield (job := fits(tmp_path)["JobID"].item())
            until(lambda: slurm("squeue", "--noheader", "--states=running", "--format=%i") != job)
            node("fast", "node1")
            assert finish(process) == 0, output(tmp_path)
        finally:
            process.kill()
            node("fast", "node1")
            slurm("scancel", "--me")
        log = (tmp_path / "results/trial/logs/fits/wide/large/100D/from-1.log").read_text()
        assert "2 ranks, on node1, node2" in log
        assert saved <= int(re.search(r"resumed from a checkpoint of (\d+)", log)[1]) < len(records(tmp_path))
        # Every evaluation that finishes adds a record, so none was made twice.
        assert records(tmp_path) == records(undisturbed)
        for name in ("fits", "maps"):
            pd.testing.assert_frame_equal(
                *(table(each / "results/trial", name) for each in (tmp_path, undisturbed))
            )

    return in_the_middle_of_the_fit


def fits(folder):
    return jobs(folder).query(f"Comment == {WIDE!r}")


def preempt():
    slurm("sbatch", "--partition=urgent", "--nodes=2", "--exclusive", "--output=/dev/null", "--wrap=true")


def test_a_job_that_is_preempted_by_cancelling_is_submitted_again(disturbing, tmp_path):
    with disturbing(partition="cancelled"):
        preempt()
    assert list(fits(tmp_path)["State"]) == ["PREEMPTED", "COMPLETED"]


def test_a_job_that_is_preempted_by_requeueing_goes_on_under_its_own_id(disturbing, tmp_path):
    with disturbing(partition="requeued"):
        preempt()
    assert fits(tmp_path)[["State", "RestartCnt"]].to_numpy().tolist() == [["COMPLETED", "1"]]


def test_a_job_that_reaches_its_time_limit_is_submitted_again_with_more(disturbing, tmp_path):
    with disturbing() as job:
        limit = minutes(fits(tmp_path)["TimeLimit"].item())
        slurm("scontrol", "update", f"JobId={job}", "EndTime=now+2")
    first, second = fits(tmp_path).to_dict("records")
    assert (first["State"], second["State"]) == ("TIMEOUT", "COMPLETED")
    assert minutes(second["TimeLimit"]) == pytest.approx(2 * limit, abs=1)
    assert megabytes(second["MinMemory"]) == pytest.approx(1.5 * megabytes(first["MinMemory"]), abs=2)


def test_a_job_whose_node_dies_goes_on_when_there_are_two_again(disturbing):
    with disturbing():
        node("kill", "node2")
        try:
            until(lambda: "down" in slurm("sinfo", "--noheader", "--nodes=node2", "--format=%T"))
        finally:
            node("start", "node2")


def test_a_job_that_is_cancelled_and_then_forgotten_by_slurm_is_submitted_again(disturbing):
    """Snakemake finds its jobs by their name, so one that is renamed has left its list."""
    with disturbing() as job:
        slurm("scontrol", "update", f"JobId={job}", "JobName=forgotten")
        slurm("scancel", job)


def test_ranks_that_were_killed_start_again_on_the_same_node_under_the_same_id(tmp_path):
    """MPICH 5 names the shared memory of a node's ranks after that id."""
    mixfield = Path(sys.executable).with_name("mixfield")
    slurm(
        mixfield, "simulate", "--n=500", "--theta=variance=1,range=0.1,smoothness=1", f"--out={tmp_path}/a.nc"
    )
    launcher = SRUN.format(nodes=1, ranks=2, ranks_per_node=2, threads=1)
    fit = f"{mixfield} fit a.nc --method paper --checkpoint records --out fit.nc"
    script = f'{launcher} {fit} && exit; [ -n "$SLURM_RESTART_COUNT" ] && exit 1; sleep 600'
    flags = "--parsable", "--nodelist=node1", "--ntasks=2", "--mem=2G", f"--chdir={tmp_path}", "--output=log"
    job = slurm("sbatch", *flags, f"--wrap={script}")
    until(lambda: (tmp_path / "records").exists() and records(tmp_path))
    slurm("scancel", "--signal=KILL", f"{job}.0")
    slurm("scontrol", "requeue", job)
    until(lambda: jobs(tmp_path)["State"].item() in ("COMPLETED", "FAILED"))
    ended = jobs(tmp_path)[["State", "RestartCnt"]].to_numpy().tolist()
    assert ended == [["COMPLETED", "1"]], (tmp_path / "log").read_text()


def megabytes(text):
    return float(text[:-1]) * {"M": 1, "G": 1024}[text[-1]]


def minutes(text):
    *longer, _ = map(int, re.split("[-:]", text))
    return sum(count * unit for count, unit in zip(reversed(longer), (1, 60, 1440), strict=False))
