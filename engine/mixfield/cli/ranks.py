"""A command under mpiexec or srun: every rank runs it, rank 0 prints and writes, and all end together."""

import os
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from mixfield.errors import InputError

# mpiexec inside a Slurm job starts its own agents through srun, so its variables come first.
_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
_SECONDS_FOR_OTHERS = 2.0
_NOTICE = 1


def _in_sruns_shell() -> bool:
    """Whether Slurm's variables describe the step of `srun --pty`, of which this is no rank."""
    try:
        # The fifth field after the name is the task's terminal.
        status = Path("/proc", os.environ["SLURM_TASK_PID"], "stat").read_text().rpartition(")")[2]
    except (KeyError, OSError):
        return False
    is_the_task = os.environ["SLURM_TASK_PID"] == str(os.getpid())
    return "SLURM_PTY_PORT" in os.environ and status.split()[4] != "0" and not is_the_task


def launched() -> int:
    """The number of ranks that a launcher started. Asking MPI would cost every plain command its start-up."""
    # Of the launchers that set PMI_SIZE, only an mpiexec sets MPI_LOCALNRANKS.
    names = _SIZES[: 1 + ("MPI_LOCALNRANKS" in os.environ)] if _in_sruns_shell() else _SIZES
    sizes = (os.environ.get(name, "") for name in names)
    return next((int(size) for size in sizes if size.isdecimal()), 1)


@cache
def _mpi() -> Any:
    from mixfield.linalg.ranks import load_mpi

    return load_mpi()


def is_root() -> bool:
    return launched() == 1 or bool(_mpi().COMM_WORLD.rank == 0)


def hosts() -> list[str]:
    """That of each rank. Every rank must ask."""
    return list(_mpi().COMM_WORLD.allgather(os.uname().nodename)) if launched() > 1 else [os.uname().nodename]


def default_grid() -> str:
    from mixfield.linalg.grid import squarest

    return squarest(launched())


def check_grid(grid: str) -> None:
    from mixfield.linalg.grid import parse_grid

    rows, columns = parse_grid(grid)
    if rows * columns != launched():
        raise InputError(
            f"--grid {grid} needs {rows * columns} ranks, and this job has {launched()}: start it with "
            f"`mpiexec -n {rows * columns}` or srun, or leave --grid out"
        )


def join() -> None:
    """Start MPI if a launcher is at work, and silence the other ranks."""
    if launched() == 1:
        return
    if (size := _mpi().COMM_WORLD.size) != launched():
        raise InputError(
            f"the launcher started {launched()} tasks, but MPI joined {size}: use the mpiexec of the MPI "
            "that mpi4py loads, or give srun the right --mpi (pmi2 for MPICH, pmix for Open MPI)"
        )
    if not is_root():
        sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115, PTH123


def fail(message: str, code: int) -> NoReturn:
    """End the job with one message, whether every rank has failed or only this one."""
    if not _mpi.cache_info().currsize or (world := _mpi().COMM_WORLD).size == 1:
        print(message, file=sys.stderr, flush=True)
        sys.exit(code)
    failed = _others_failing(world) | {world.rank}
    if world.rank != min(failed):
        time.sleep(10 * _SECONDS_FOR_OTHERS)  # The lowest rank ends the job well before this is over.
    sys.stdout.flush()
    where = "" if len(failed) == world.size else f"rank {world.rank}: "
    os.write(2, f"{where}{message}\n".encode(errors="backslashreplace"))
    # The launcher drops output that it has not yet passed on, and MPI would add a line of its own.
    time.sleep(0.1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    world.Abort(code)
    sys.exit(code)


def _others_failing(world: Any) -> set[int]:
    others = [rank for rank in range(world.size) if rank != world.rank]
    notices = [world.Isend(b"", rank, _NOTICE) for rank in others]
    silent, deadline = set(others), time.monotonic() + _SECONDS_FOR_OTHERS
    while silent and time.monotonic() < deadline:
        silent = {rank for rank in silent if not world.Iprobe(rank, _NOTICE)}
        _mpi().Request.Testall(notices)
        time.sleep(0.005)
    return set(others) - silent
