"""What MPI is asked for, and which MPI that is. These hold for MPICH and for Open MPI."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from mixfield.campaign.cluster.resources import local_resources
from mixfield.campaign.jobs import Job
from mixfield.campaign.plan import Step

ROOT = Path(__file__).parents[2]
PROGRAM = """
import os
from mixfield.linalg.ranks import load_mpi
mpi = load_mpi()
assert mpi.Query_thread() == mpi.THREAD_SERIALIZED
found = mpi.COMM_WORLD.gather(len(os.sched_getaffinity(0)))
print(*found or (), end="")
"""


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_local_jobs_ranks_may_use_every_core_and_outnumber_them(ranks):
    launcher = shlex.split(local_resources(Step(Job(), ranks=ranks), 2)["launcher"])
    plain = {name: value for name, value in os.environ.items() if "_MCA_rmaps" not in name}
    plain["PATH"] = f"{Path(sys.executable).parent}:{plain['PATH']}"
    found = subprocess.check_output([*launcher, sys.executable, "-c", PROGRAM], env=plain, text=True)
    assert found.split() == [str(len(os.sched_getaffinity(0)))] * ranks


@pytest.mark.parametrize(("program", "extra"), [("mpiexec", ",mpi,"), ("other", ",mpich,")])
def test_make_installs_an_mpi_only_where_the_site_has_none(tmp_path, program, extra):
    (tmp_path / program).touch()
    command = ["make", "-C", ROOT, "--dry-run", "--always-make", f"PATH={ROOT}/.venv/bin:{tmp_path}"]
    assert extra in subprocess.check_output([*command, ".venv/installed"], text=True)
