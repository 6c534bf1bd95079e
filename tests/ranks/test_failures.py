"""Commands under mpiexec: one voice, and one quick end when anything goes wrong."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from launch import MIXFIELD, on_ranks, run

from mixfield.cli.main import main

THETA = "variance=1.5,range=0.1,smoothness=0.6"
ONE_RANK_FAILS = """
from mixfield.cli import main, ranks
from mixfield.devices.cpu import Cpu
def syrk(*_):
    def fail():
        raise OSError("this rank's hardware failed")
    return fail
if not ranks.is_root():
    Cpu.syrk = syrk
main.main()
"""


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    path = tmp_path_factory.mktemp("field") / "field.csv"
    with pytest.raises(SystemExit, match="0"):
        main(["simulate", "--n", "400", "--theta", THETA, "--replicates", "2", "--out", str(path)])
    return path


def errors(done):
    assert "Traceback" not in done.stderr
    return [line for line in done.stderr.splitlines() if "error" in line]


def test_a_grid_must_match_the_world(field):
    for count, grid in ((2, "2x2"), (2, "1x1"), (1, "1x2")):
        done = run(count, *MIXFIELD, "loglik", field, "--theta", THETA, "--grid", grid)
        (message,) = errors(done)
        assert (done.returncode, f"this job has {count}" in message) == (2, True)


def test_copies_that_mpi_did_not_join_are_refused(field):
    done = run(
        1, *MIXFIELD, "loglik", field, "--theta", THETA, env=os.environ | {"SLURM_STEP_NUM_TASKS": "3"}
    )
    assert done.returncode == 2
    assert "started 3 tasks, but MPI joined 1" in done.stderr


def test_a_bad_pivot_gives_one_message(field):
    done = run(
        2, *MIXFIELD, "loglik", field, "--theta", "variance=1,range=1,smoothness=2", "--precision", "100S"
    )
    (message,) = (line for line in errors(done) if line.startswith("error"))
    assert (done.returncode, done.stdout, "not positive definite" in message) == (3, "", True)


def test_an_error_on_one_rank_ends_all(field):
    done = run(2, sys.executable, "-c", ONE_RANK_FAILS, "loglik", field, "--theta", THETA)
    assert (done.returncode, errors(done)) == (1, ["rank 1: error: this rank's hardware failed"])


def records(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def fits(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) | {"seconds": None} for line in done.stdout.splitlines()]


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.study
def test_a_fit_outlives_kills_and_signals(field, tmp_path, count):
    """SIGKILL goes to the last rank alone, and the other signals to every rank, as Slurm sends them."""
    command = [
        *MIXFIELD,
        "fit",
        field,
        "--method",
        "paper",
        "--tile-size",
        140,
        "--search-tolerance",
        "1e-4",
        "--json",
        "--checkpoint",
    ]
    undisturbed = fits(run(count, *command, tmp_path / "whole"))
    assert len(undisturbed) == 2
    checkpoint = tmp_path / "interrupted"
    for number in (signal.SIGKILL, signal.SIGTERM if count == 1 else signal.SIGUSR1):
        enough = records(checkpoint) + 6
        job = subprocess.Popen(
            on_ranks(count, *command, checkpoint), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        while records(checkpoint) < enough and job.poll() is None:
            time.sleep(0.002)
        family = [psutil.Process(job.pid), *psutil.Process(job.pid).children(recursive=True)]
        ranks = [process for process in family if process.cmdline()[1:3] == MIXFIELD[1:]]
        assert len(ranks) == count
        for rank in ranks[-1:] if number == signal.SIGKILL else ranks:
            rank.send_signal(number)
        messages = job.communicate(timeout=30)[1]
        assert job.returncode != 0
        assert messages.count(f"stopped by {number.name}") == (number != signal.SIGKILL)
        assert "Traceback" not in messages
    assert fits(run(count, *command, checkpoint)) == undisturbed
    assert records(checkpoint) == records(tmp_path / "whole")


def test_bench_counts_messages_and_traces_every_rank(tmp_path):
    trace = tmp_path / "trace.json"
    done = run(2, *MIXFIELD, "bench", "--n", 400, "--precision", "100D,100S", "--json", "--trace", trace)
    double, single = map(json.loads, done.stdout.splitlines())
    assert (double["grid"], double["bytes_sent"]) == ("1x2", 2 * single["bytes_sent"])
    events = json.loads(trace.read_text())["traceEvents"]
    names = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    assert sorted(names.values())[:2] == ["100D, n = 400, rank 0", "100D, n = 400, rank 1"]
    tasks = [event for event in events if names[event["pid"]].startswith("100D")]
    assert sorted(event["args"]["step"] for event in tasks if event["name"] == "potrf") == list(range(25))
    assert (
        sum((event["name"], event["ph"]) == ("send", "b") for event in tasks) >= double["messages_sent"] > 0
    )
