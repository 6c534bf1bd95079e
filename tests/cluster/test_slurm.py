"""The cluster profile on a real Slurm of two nodes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from campaign_runs import finish, output, project, run, start, table
from on_slurm import FITS, PROFILE, SRUN, WIDE, jobs, on_slurm

EVERYTHING = f"""{FITS}\
  batched: {{data: [small, whole], replicates: 3, timed: false}}
  without-a-matrix: {{data: [large], variants: [iterative], replicates: 1, ranks: 2, timed: false}}
datasets:
  whole: {{path: whole.csv}}
scaling:
  overlap:
    {{scenarios: [large], variants: [10D:10S:80H], sizes: [400], ranks: [1, 2], optimisations: true}}
"""


def with_dataset(folder):
    random = np.random.default_rng(2)
    points = random.random((90, 2))
    covariance = np.exp(-np.linalg.norm(points[:, None] - points, axis=2) / 0.2)
    values = np.linalg.cholesky(covariance) @ random.standard_normal(90)
    np.savetxt(folder / "whole.csv", np.column_stack([points, values]), delimiter=",")
    return folder


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = with_dataset(on_slurm(tmp_path_factory.mktemp("slurm"), EVERYTHING, partition="requeued"))
    run(folder, *PROFILE)
    return folder


def test_slurm_is_asked_for_what_the_cost_model_chose(undisturbed):
    asked = jobs(undisturbed).set_index("Comment")
    assert set(asked["State"]) == {"COMPLETED"}
    assert set(asked["Partition"]) == {"requeued"}
    assert len(asked) == 8
    assert list(asked.loc[WIDE, ["NumTasks", "NumCPUs", "NodeList"]]) == ["2", "2", "node[1-2]"]
    for data in ("small", "whole"):
        job = asked.loc[f"rule_fit_batch_wildcards_batched_{data}_100D_from-1"]
        assert list(job[["NumTasks", "NumCPUs"]]) == ["1", "1"]
        assert job["TimeLimit"] != "UNLIMITED"
    assert sorted(asked.filter(like="time_variants", axis=0)["NumCPUs"]) == ["16", "32"]


@pytest.mark.parametrize("job", ["wide/large/100D", "without-a-matrix/large/iterative"])
def test_both_solvers_had_a_rank_on_each_host(undisturbed, job):
    assert (
        "2 ranks, on node1, node2" in (undisturbed / f"results/trial/logs/fits/{job}/from-1.log").read_text()
    )


@pytest.mark.parametrize("ranks", [1, 2])
def test_mpiexec_as_the_launcher_finds_the_nodes(tmp_path, ranks):
    on_slurm(tmp_path, launcher="mpiexec -n {ranks}", cores=ranks, ranks=ranks, gflops=0.0001)
    run(tmp_path, "results/trial/scenarios/large/from-1.nc", *PROFILE, "--retries", "0")
    log = (tmp_path / "results/trial/logs/scenarios/large/from-1.log").read_text()
    assert f"{2 * ranks} ranks, on node1, node2" in log


def test_the_profile_reaches_the_maxima_of_a_local_run(undisturbed, tmp_path):
    run(with_dataset(project(tmp_path, EVERYTHING)), "gather_tables", "--cores", "2")
    there, here = (table(folder / "results/trial", "fits") for folder in (undisturbed, tmp_path))
    assert list(there["grid"]) == ["1x2"] * 2 + ["1x1"] * 4 + ["1x2"]
    assert list(here["grid"]) == ["1x1"] * 6 + ["1x2"]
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


def test_a_cuda_job_is_given_gpus_and_never_falls_back_to_the_cpu(tmp_path):
    """The node's GPUs are dummies, so the job is started and must refuse."""
    config = FITS.replace("tile_size: 96", "device: cuda, ranks: 2")
    gpu = {"cores": 2, "ranks": 2, "gpus": 2, "memory_gb": 12}
    process = start(project(tmp_path, config, launcher=SRUN, gpu=gpu), *PROFILE, "--retries", "0")
    assert finish(process) != 0
    job = jobs(tmp_path).set_index("Comment").loc[WIDE]
    assert list(job[["State", "NumTasks"]]) == ["FAILED", "2"]
    assert job["tres-per-node"].endswith("gpu:2")
    assert "CUDA" in (tmp_path / "results/trial/logs/fits/wide/large/100D/from-1.log").read_text()


def test_a_shell_from_srun_runs_a_command_alone_and_can_start_ranks(tmp_path):
    bench = "mixfield bench --n 100 --precision 100D --baseline none --repeat 1 --json"
    (tmp_path / "typed").write_text(
        f"{bench} >alone\n{SRUN.partition('--nodes')[0]} --overlap -n 2 {bench} >step </dev/null\n"
    )
    shell = ["script", "--quiet", "--command", "srun -N 1 -n 4 --mem 2G --pty bash typed", "/dev/null"]
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with subprocess.Popen(shell, cwd=tmp_path, env=os.environ | path, stdin=subprocess.PIPE) as terminal:
        terminal.wait(120)
    assert [json.loads((tmp_path / name).read_text())["grid"] for name in ("alone", "step")] == ["1x1", "1x2"]
