"""What the tests on a real Slurm share. They run within tests/cluster/with-slurm."""

import os
import subprocess
import time
from pathlib import Path

import pandas as pd
from campaign_runs import project, site_settings
from mpi4py import rc

rc.initialize = False
from mpi4py import MPI  # noqa: E402

LIBRARY = MPI.get_vendor()[0]
assert os.environ.get("MIXFIELD_TEST_MPI", LIBRARY) == LIBRARY, f"mpi4py has loaded {LIBRARY}"
SRUN = site_settings()["launcher"].replace("pmi2", {"MPICH": "pmi2", "Open MPI": "pmix"}[LIBRARY])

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
# Cores this slow make the cost model spread `large` over both nodes, and leave `small` on one core.
NODES = {"cores": 1, "ranks": 1, "max_nodes": 2, "memory_gb": 8, "max_hours": 1000, "gflops": 0.001}
PROFILE = ("--profile", "cluster", "--slurm-init-seconds-before-status-checks", "1")
PROFILE += ("--seconds-between-status-checks", "1")
WIDE = "rule_fit_batch_wildcards_wide_large_100D_from-1"


def on_slurm(folder, config=FITS, launcher=SRUN, **nodes):
    return project(folder, config, launcher=launcher, cpu=NODES | nodes)


def slurm(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=120).stdout.strip()


def node(*arguments):
    slurm(Path(__file__).with_name("node"), *arguments)


def until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, slurm("scontrol", "show", "jobs")
        time.sleep(0.2)


def jobs(folder):
    """What Slurm itself says of the folder's jobs, oldest first."""
    fields = ["JobID", "Comment", "State", "Partition", "WorkDir", "NodeList", "RestartCnt"]
    fields += ["NumTasks", "NumCPUs", "MinMemory", "TimeLimit", "tres-per-node"]
    text = slurm(
        "squeue", "--states=all", "--noheader", "--sort=i", "-O", ",".join(f"{f}:200|" for f in fields)
    )
    cells = [[cell.strip() for cell in line.split("|")[:-1]] for line in text.splitlines()]
    return pd.DataFrame(cells, columns=fields).query("WorkDir == @folder.as_posix()")
