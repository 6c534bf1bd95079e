"""Tasks that declare what they read and write."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, partial
from typing import TypeVar

from mixfield.devices.blas import serial_blas
from mixfield.devices.device import Call, Lane
from mixfield.linalg.scheduler import Run, Task, Transfer
from mixfield.linalg.timeline import Label

Item = TypeVar("Item")
Keys = Sequence[Hashable]


class TaskGraph:
    """Runs its tasks as if one after another, in the order in which they were added.

    Two tasks overlap only if neither writes what the other touches. The order of the updates to any
    block is therefore fixed, and threads and timing never change a bit. A graph can be run many times.

    Attributes:
        abandoned: Once this is set, the rest of the run passes its messages and skips its calls.
    """

    def __init__(self) -> None:
        self.abandoned = threading.Event()
        self._tasks: list[Task] = []
        self._writer: dict[Hashable, int] = {}
        self._readers: dict[Hashable, list[int]] = defaultdict(list)
        self._lanes: set[Lane] = set()
        self._has_transfers = False

    def add(
        self,
        calls: Sequence[Call],
        *,
        reads: Keys = (),
        writes: Keys = (),
        critical: bool = False,
        lane: Lane | None = None,
        label: Label = ("task",),
    ) -> None:
        """Among the tasks that are ready, critical ones run first, and then the earliest added."""
        if lane:
            self._lanes.add(lane)
        self._link(Task(label, (not critical, len(self._tasks)), calls, lane), reads, writes)

    def add_transfer(self, transfer: Transfer, label: Label, *, reads: Keys = (), writes: Keys = ()) -> None:
        """A transfer holds no worker, so ranks that add theirs in one order cannot deadlock."""
        self._has_transfers = True
        self._link(Task(label, (False, len(self._tasks)), transfer=transfer), reads, writes)

    def _link(self, task: Task, reads: Keys, writes: Keys) -> None:
        number = len(self._tasks)
        earlier = {self._writer[key] for key in (*reads, *writes) if key in self._writer}
        for key in writes:
            earlier.update(self._readers.pop(key, ()))
            self._writer[key] = number
        for key in reads:
            self._readers[key].append(number)
        for other in earlier:
            self._tasks[other].successors.append(number)
        task.waits_for = len(earlier)
        self._tasks.append(task)

    def run(self, threads: int) -> None:
        """`threads` work, or one if they would only queue calls. Messages pass on the caller's thread."""
        self.abandoned.clear()
        run = Run(self._tasks, self.abandoned)
        others = (1 if self._lanes else min(threads, len(self._tasks))) - (not self._has_transfers)
        with serial_blas():
            working = [_pool(os.getpid(), threads).submit(run.work) for _ in range(others)]
            (run.pass_messages if self._has_transfers else run.work)()
            wait([other for other in working if not other.cancel()])
        for lane in self._lanes:
            lane.drain()
        if run.error is not None:
            raise run.error


@cache
def _pool(process: int, size: int) -> ThreadPoolExecutor:
    """Threads outlive a run, so that their scratch arrays do. A forked process needs its own."""
    return ThreadPoolExecutor(size, thread_name_prefix="worker")


def for_each(function: Callable[[Item], object], items: Iterable[Item], threads: int) -> None:
    """Call `function` on independent items, on the host."""
    graph, label = TaskGraph(), (getattr(function, "__name__", "task"),)
    for item in items:
        graph.add([partial(function, item)], label=label)
    graph.run(threads)


def in_order(
    compute: Callable[[Item, int], object],
    combine: Callable[[Item, int], object],
    items: Iterable[Item],
    threads: int,
) -> None:
    """Compute the items in parallel, and combine them one after another, so that sums round alike.

    Both functions are also given the number of the item's own buffer, below `buffers_for(threads)`.
    """
    graph, count = TaskGraph(), buffers_for(threads)
    for index, item in enumerate(items):
        buffer = index % count
        graph.add([partial(compute, item, buffer)], writes=[buffer])
        graph.add([partial(combine, item, buffer)], reads=[buffer], writes=["total"], critical=True)
    graph.run(threads)


def buffers_for(threads: int) -> int:
    return 2 * threads
