"""Tasks that declare what they read and write, and the threads that run them."""

import heapq
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TypeVar

import numpy as np

from mixfield.devices.blas import serial_blas
from mixfield.devices.device import Call

Item = TypeVar("Item")


@dataclass(slots=True)
class _Task:
    calls: Sequence[Call]
    rank: tuple[bool, int]
    waits_for: int
    successors: list[int] = field(default_factory=list)


class TaskGraph:
    """Runs its tasks as if one after another, in the order in which they were added.

    Two tasks overlap only if neither writes what the other touches. The order of the updates to any
    block is therefore fixed, and threads and timing never change a bit. A graph can be run many times.
    """

    def __init__(self) -> None:
        self._tasks: list[_Task] = []
        self._writer: dict[Hashable, int] = {}
        self._readers: dict[Hashable, list[int]] = defaultdict(list)

    def add(
        self,
        calls: Sequence[Call],
        *,
        reads: Sequence[Hashable] = (),
        writes: Sequence[Hashable] = (),
        critical: bool = False,
    ) -> None:
        """Among the tasks that are ready, critical ones run first, and then the earliest added."""
        number = len(self._tasks)
        earlier = {self._writer[key] for key in (*reads, *writes) if key in self._writer}
        for key in writes:
            earlier.update(self._readers.pop(key, ()))
            self._writer[key] = number
        for key in reads:
            self._readers[key].append(number)
        for other in earlier:
            self._tasks[other].successors.append(number)
        self._tasks.append(_Task(calls, (not critical, number), len(earlier)))

    def run(self, threads: int) -> None:
        if threads == 1:
            with serial_blas(), np.errstate(all="ignore"):
                for task in self._tasks:
                    for call in task.calls:
                        call()
            return
        run = _Run(self._tasks)
        with serial_blas():
            count = min(threads, len(self._tasks)) - 1
            others = [_pool(os.getpid(), threads - 1).submit(run.work) for _ in range(count)]
            run.work()
            wait([other for other in others if not other.cancel()])
        if run.error is not None:
            raise run.error


class _Run:
    """One pass through a graph, shared by its threads."""

    def __init__(self, tasks: list[_Task]) -> None:
        self._tasks = tasks
        self._waits_for = [task.waits_for for task in tasks]
        self._ready = sorted(task.rank for task in tasks if not task.waits_for)
        self._unstarted = len(tasks)
        self._changed = threading.Condition(threading.Lock())
        self.error: BaseException | None = None

    def work(self) -> None:
        task = None
        try:
            # After a bad pivot the remaining tasks run on rubbish, and the pivot is what gets reported.
            with np.errstate(all="ignore"):
                while task := self._next(task):
                    for call in task.calls:
                        call()
        except BaseException as error:
            with self._changed:
                self.error = self.error or error
                self._unstarted = 0
                self._changed.notify_all()

    def _next(self, finished: _Task | None) -> _Task | None:
        with self._changed:
            for number in finished.successors if finished else ():
                self._waits_for[number] -= 1
                if not self._waits_for[number]:
                    heapq.heappush(self._ready, self._tasks[number].rank)
            while self._unstarted and not self._ready:
                self._changed.wait()
            if not self._unstarted:
                return None
            self._unstarted -= 1
            task = self._tasks[heapq.heappop(self._ready)[1]]
            if not self._unstarted:
                self._changed.notify_all()
            elif self._ready:
                self._changed.notify(len(self._ready))
            return task


@cache
def _pool(process: int, size: int) -> ThreadPoolExecutor:
    """Threads outlive a run, so that their scratch arrays do. A forked process needs its own."""
    return ThreadPoolExecutor(size, thread_name_prefix="mixfield")


def for_each(function: Callable[[Item], object], items: Iterable[Item], threads: int) -> None:
    """Call `function` on independent items."""
    graph = TaskGraph()
    for item in items:
        graph.add([partial(function, item)])
    graph.run(threads)
