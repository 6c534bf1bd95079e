"""The cluster profile on a real Slurm. Opt in, as root: tests/cluster/with-slurm pytest tests/cluster"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from campaign_runs import finish, output, project, run, start, table, wait_for_records

pytestmark = pytest.mark.skipif(
    not os.environ.get("MIXFIELD_TEST_SLURM"), reason="needs the Slurm that tests/cluster/with-slurm starts"
)

FITS = """\
name: trial
seed: 5
variants: [100D]
scenarios:
  small: {n: 100, theta: {variance: 1.5, effective_range: 0.5, smoothness: 1}}
  large: {n: 500, theta: {variance: 1.5, effective_range: 0.3, smoothness: 0.6}}
fits:
  wide: {data: [large], method: paper, replicates: 2, tile_size: 96, timed: false}
"""
EVERYTHING = f"""{FITS}\
  batched: {{data: [small, whole], replicates: 3, timed: false}}
datasets:
  whole: {{path: whole.csv}}
scaling:
  overlap:
    {{scenarios: [large], variants: [10D:10S:80H], sizes: [400], ranks: [1, 2], optimisations: true}}
"""
# Cores this slow make the cost model spread `large` over a node, and leave `small` on one core.
SITE = {"cores": 2, "ranks": 2, "max_nodes": 1, "memory_gb": 8, "max_hours": 1000, "gflops": 0.001}
PROFILE = ("--profile", "cluster", "--slurm-init-seconds-before-status-checks", "1")
QUICKLY = ("--seconds-between-status-checks", "1")
WIDE = "rule_fit_batch_wildcards_wide_large_100D_from-1"


def on_slurm(folder, config):
    return project(folder, config, cpu=SITE | {"partition": "other"})


def with_dataset(folder):
    random = np.random.default_rng(2)
    points = random.random((90, 2))
    covariance = np.exp(-np.linalg.norm(points[:, None] - points, axis=2) / 0.2)
    values = np.linalg.cholesky(covariance) @ random.standard_normal(90)
    np.savetxt(folder / "whole.csv", np.column_stack([points, values]), delimiter=",")
    return folder


def jobs(folder):
    """What Slurm itself says of the folder's jobs, oldest first."""
    fields = ["JobID", "Comment", "State", "Partition", "WorkDir"]
    fields += ["NumTasks", "NumCPUs", "MinMemory", "TimeLimit", "tres-per-node"]
    command = [
        "squeue",
        "--states=all",
        "--noheader",
        "--sort=i",
        "-O",
        ",".join(f"{f}:200|" for f in fields),
    ]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    rows = pd.DataFrame([[cell.strip() for cell in line.split("|")[:-1]] for line in lines], columns=fields)
    return rows[rows["WorkDir"] == str(folder)]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = with_dataset(on_slurm(tmp_path_factory.mktemp("slurm"), EVERYTHING))
    run(folder, *PROFILE, *QUICKLY)
    return folder


def test_slurm_is_asked_for_what_the_cost_model_chose(undisturbed):
    asked = jobs(undisturbed).set_index("Comment")
    assert set(asked["State"]) == {"COMPLETED"}
    assert set(asked["Partition"]) == {"other"}
    assert len(asked) == 7
    assert list(asked.loc[WIDE, ["NumTasks", "NumCPUs"]]) == ["2", "2"]
    for data in ("small", "whole"):
        job = asked.loc[f"rule_fit_batch_wildcards_batched_{data}_100D_from-1"]
        assert list(job[["NumTasks", "NumCPUs"]]) == ["1", "1"]
        assert job["TimeLimit"] != "UNLIMITED"
    assert list(asked.filter(like="time_variants", axis=0)["NumCPUs"]) == ["16", "16"]


def test_the_profile_reaches_the_maxima_of_a_local_run(undisturbed, tmp_path):
    run(with_dataset(project(tmp_path, EVERYTHING)), "gather_tables", "--cores", "2")
    there, here = (table(folder / "results/trial", "fits") for folder in (undisturbed, tmp_path))
    assert list(there["grid"]) == ["1x2"] * 2 + ["1x1"] * 4
    assert list(here["grid"]) == ["1x1"] * 6
    assert set(there["status"]) == set(here["status"]) == {"converged"}
    np.testing.assert_allclose(there["loglik"].astype(float), here["loglik"].astype(float), rtol=0, atol=1e-3)
    np.testing.assert_allclose(there["mspe"].astype(float), here["mspe"].astype(float), rtol=1e-3)
    # The ranks of a timing are the config's, under srun and under mpiexec alike.
    there, here = (table(folder / "results/trial", "timings") for folder in (undisturbed, tmp_path))
    same = ["variant", "grid", "lookahead", "bound", "status", "bytes_sent"]
    pd.testing.assert_frame_equal(there[same], here[same])


def test_the_scaling_figures_come_from_the_ranks_that_ran(undisturbed):
    results = undisturbed / "results/trial"
    timings = pd.read_csv(results / "tables/timings.csv").query("lookahead == 1 and not bound")
    sent = timings.set_index(["ranks", "variant"])["bytes_sent"]
    assert sent[1, "100D"] == 0 < sent[2, "10D:10S:80H"] < sent[2, "100D"]
    drawn = {file.stem for file in results.glob("figures/overlap.*")}
    assert drawn == {"overlap.ranks", "overlap.optimisations", "overlap.bytes"}


def test_results_from_the_cluster_are_not_computed_again_elsewhere(undisturbed):
    run(undisturbed, "--cores", "1", "--dry-run")
    assert "Nothing to be done" in output(undisturbed)


def test_a_cancelled_job_resumes_on_the_same_grid_with_more_memory_and_time(undisturbed, tmp_path):
    process = start(on_slurm(tmp_path, FITS), "gather_tables", *PROFILE, *QUICKLY)
    results = tmp_path / "results/trial"
    wait_for_records(process, results / "checkpoints/wide/large/100D/from-1.checkpoint", 20)
    subprocess.run(["scancel", jobs(tmp_path).query("Comment == @WIDE")["JobID"].item()], check=True)
    assert finish(process) == 0, output(tmp_path)

    first, second = jobs(tmp_path).query("Comment == @WIDE").to_dict("records")
    assert (first["State"], second["State"]) == ("CANCELLED", "COMPLETED")
    assert first["NumTasks"] == second["NumTasks"] == "2"
    assert megabytes(second) == pytest.approx(1.5 * megabytes(first), abs=2)
    assert minutes(second) == pytest.approx(2 * minutes(first), abs=1)
    log = (results / "logs/fits/wide/large/100D/from-1.log").read_text()
    assert int(re.search(r"resumed from a checkpoint of (\d+)", log)[1]) >= 20
    expected = table(undisturbed / "results/trial", "fits").query("study == 'wide'")
    pd.testing.assert_frame_equal(table(results, "fits"), expected)


def test_a_cuda_job_is_given_gpus_and_never_falls_back_to_the_cpu(tmp_path):
    """The node's GPUs are dummies, so the job is started and must refuse."""
    config = FITS.replace("tile_size: 96", "device: cuda, ranks: 2")
    gpu = {"cores": 2, "ranks": 2, "gpus": 2, "memory_gb": 12}
    process = start(project(tmp_path, config, gpu=gpu), *PROFILE, *QUICKLY, "--retries", "0")
    assert finish(process) != 0
    job = jobs(tmp_path).set_index("Comment").loc[WIDE]
    assert list(job[["State", "NumTasks"]]) == ["FAILED", "2"]
    assert job["tres-per-node"].endswith("gpu:2")
    assert "CUDA" in (tmp_path / "results/trial/logs/fits/wide/large/100D/from-1.log").read_text()


def megabytes(job):
    return float(job["MinMemory"][:-1]) * {"M": 1, "G": 1024}[job["MinMemory"][-1]]


def minutes(job):
    *longer, _ = map(int, re.split("[-:]", job["TimeLimit"]))
    return sum(count * unit for count, unit in zip(reversed(longer), (1, 60, 1440), strict=False))


def test_a_shell_from_srun_runs_a_command_alone_and_can_start_ranks(tmp_path):
    bench = "mixfield bench --n 100 --precision 100D --baseline none --repeat 1 --json"
    (tmp_path / "typed").write_text(
        f"{bench} >alone\nsrun --overlap --mpi=pmi2 -n 2 {bench} >step </dev/null\n"
    )
    shell = ["script", "--quiet", "--command", "srun -n 4 --mem 2G --pty bash typed", "/dev/null"]
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with subprocess.Popen(shell, cwd=tmp_path, env=os.environ | path, stdin=subprocess.PIPE) as terminal:
        terminal.wait(120)
    assert [json.loads((tmp_path / name).read_text())["grid"] for name in ("alone", "step")] == ["1x1", "1x2"]
