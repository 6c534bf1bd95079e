"""The processes that share a matrix. One alone needs no MPI."""

import os
import re
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mixfield.arrays import Stored
from mixfield.errors import InputError

if TYPE_CHECKING:
    from mpi4py.MPI import Request

Value = TypeVar("Value")

# MPI's own waits spin, and so starve any rank or thread that shares the core.
PAUSE = 1e-4
_TAGS = 32_767
# MPI makes copies of what it adds, and may count in 32 bits, so it is given this many numbers at a time.
SUMMED_AT_ONCE = 1 << 20


class Ranks:
    """This process alone.

    Attributes:
        neighbours: The ranks on this node, itself included.
    """

    rank = 0
    size = 1
    neighbours: tuple[int, ...] = (0,)

    def gather(self, value: Value) -> list[Value]:
        """Every rank's value, on every rank."""
        return [value]

    def agree(self, value: object) -> bool:
        return all(other == value for other in self.gather(value))

    def sharers(self, resource: object) -> list[int]:
        """The ranks on this node that name the same resource as this one."""
        resources = self.gather(resource)
        return [rank for rank in self.neighbours if resources[rank] == resource]

    def sum(self, array: Stored) -> Stored:
        """Add contiguous arrays in place. Every rank gets the same bits."""
        return array

    def send(self, data: Stored, rank: int, number: int) -> Callable[[], bool]:
        """Start the pair's message of this number. Returns a test of whether it has left."""
        raise ValueError("a rank on its own has nobody to send to")

    def receive(
        self, data: Stored, rank: int, number: int, if_empty: Callable[[], None]
    ) -> Callable[[], bool]:
        """The other end of `send`."""
        raise ValueError("a rank on its own has nobody to receive from")


def load_mpi() -> Any:
    try:
        import mpi4py

        # Asked for calls from several threads at once, Open MPI may give up its fastest transport.
        mpi4py.rc.thread_level = "serialized"
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"several ranks need mpi4py and an MPI library ({str(error).splitlines()[0]}): install "
            "mixfield's extra `mpi` beside your site's MPI, or its extra `mpich`, which brings one"
        ) from error
    _unname_shared_memory(MPI)
    return MPI


@cache
def _unname_shared_memory(mpi: Any) -> None:
    """MPICH 5 names its shared memory after the job, and leaves it behind if it is killed.

    A requeued job has the same name, and would fail on what it found there. Once every rank has the memory
    mapped, nothing needs the name.
    """
    maps = Path("/proc/self/maps")
    _wait(mpi.COMM_WORLD.Ibarrier())
    for name in set(re.findall(rb"(?m) (/dev/shm/mpich_\S+)$", maps.read_bytes() if maps.exists() else b"")):
        Path(os.fsdecode(name)).unlink(missing_ok=True)


def _wait(request: "Request") -> None:
    spin_until = time.perf_counter() + 2 * PAUSE
    while not request.Test():
        if time.perf_counter() < spin_until:
            os.sched_yield()
        else:
            time.sleep(PAUSE)


class World(Ranks):
    """Every rank of the job. Only the thread that calls the engine calls MPI."""

    def __init__(self) -> None:
        self._mpi = mpi = load_mpi()
        self._all, request = mpi.COMM_WORLD.Idup()
        _wait(request)
        self.rank, self.size = self._all.rank, self._all.size
        nodes = self.gather(mpi.Get_processor_name())
        self.neighbours = tuple(rank for rank, node in enumerate(nodes) if node == nodes[self.rank])

    def gather(self, value: Value) -> list[Value]:
        _wait(self._all.Ibarrier())
        return list(self._all.allgather(value))

    def sum(self, array: Stored) -> Stored:
        # An allreduce need not round alike on every rank.
        flat = array.ravel("K")
        parts = [flat[start : start + SUMMED_AT_ONCE] for start in range(0, len(flat), SUMMED_AT_ONCE)]
        for part in parts:
            _wait(self._all.Ireduce(*((part, None) if self.rank else (self._mpi.IN_PLACE, part))))
        for part in parts:
            _wait(self._all.Ibcast(part))
        return array

    def send(self, data: Stored, rank: int, number: int) -> Callable[[], bool]:
        test: Callable[[], bool] = self._all.Isend([data, self._mpi.BYTE], rank, number % _TAGS).Test
        return test

    def receive(
        self, data: Stored, rank: int, number: int, if_empty: Callable[[], None]
    ) -> Callable[[], bool]:
        request, status = self._all.Irecv([data, self._mpi.BYTE], rank, number % _TAGS), self._mpi.Status()

        def arrived() -> bool:
            if (done := bool(request.Test(status))) and not status.Get_count():
                if_empty()
            return done

        return arrived
