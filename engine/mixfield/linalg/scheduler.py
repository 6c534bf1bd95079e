"""One pass through a graph of tasks, shared by worker threads and the thread that passes messages."""

import heapq
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from mixfield.devices.device import Call, Lane, Mark
from mixfield.linalg import timeline
from mixfield.linalg.ranks import PAUSE

Transfer = Callable[[], Callable[[], bool]]
"""Starts a message, and returns a test of whether it is through."""

# While every worker has work, a message can wait a little, and testing it would only take their core.
_BUSY_PAUSE = 10 * PAUSE


@dataclass(slots=True)
class Task:
    label: timeline.Label
    rank: tuple[bool, int]
    calls: Sequence[Call] = ()
    lane: Lane | None = None
    transfer: Transfer | None = None
    waits_for: int = 0
    successors: list[int] = field(default_factory=list)


class Run:
    """A task in a lane counts as finished once it is queued. Its successors then wait on its mark."""

    def __init__(self, tasks: list[Task], abandoned: threading.Event) -> None:
        self._tasks, self._abandoned = tasks, abandoned
        self._waits_for = [task.waits_for for task in tasks]
        first = [task for task in tasks if not task.waits_for]
        self._ready = sorted(task.rank for task in first if task.transfer is None)
        self._transfers = [task for task in first if task.transfer is not None]
        self._marks: dict[int, dict[Lane, Mark]] = defaultdict(dict)
        self._unfinished = len(tasks)
        self._idle = 0
        self._lock = threading.Lock()
        self._for_workers, self._for_messages = (threading.Condition(self._lock) for _ in range(2))
        self.error: BaseException | None = None

    @property
    def _over(self) -> bool:
        return not self._unfinished or self.error is not None

    @contextmanager
    def _stopping_all(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            with self._lock:
                self.error = self.error or error
                self._for_workers.notify_all()
                self._for_messages.notify()

    def work(self) -> None:
        task = mark = None
        # A task that follows a bad pivot may run on rubbish, and the pivot is what gets reported.
        with self._stopping_all(), np.errstate(all="ignore"):
            while task := self._next(task, mark):
                start, calls = time.perf_counter(), () if self._abandoned.is_set() else task.calls
                if task.lane:
                    mark = task.lane.launch(calls, self._marks.pop(task.rank[1], {}).values())
                else:
                    for call in calls:
                        call()
                timeline.note(task.label, start)

    def _next(self, finished: Task | None, mark: Mark | None) -> Task | None:
        with self._lock:
            if finished:
                self._finish(finished, mark)
            while not (self._over or self._ready):
                self._idle += 1
                self._for_messages.notify()
                self._for_workers.wait()
                self._idle -= 1
            if self._over:
                return None
            task = self._tasks[heapq.heappop(self._ready)[1]]
            if self._idle:
                self._for_workers.notify(len(self._ready))
            return task

    def _finish(self, task: Task, mark: Mark | None) -> None:
        for number in task.successors:
            successor = self._tasks[number]
            if task.lane and mark and successor.lane is not task.lane:
                self._marks[number][task.lane] = mark
            self._waits_for[number] -= 1
            if self._waits_for[number]:
                continue
            if successor.transfer is None:
                heapq.heappush(self._ready, successor.rank)
            else:
                self._transfers.append(successor)
                self._for_messages.notify()
        self._unfinished -= 1
        if not self._unfinished:
            self._for_workers.notify_all()
            self._for_messages.notify()

    def pass_messages(self) -> None:
        """Start each transfer when it is ready, and test it until it is through. None blocks another."""
        pending: list[tuple[Task, Iterator[bool]]] = []
        through: list[Task] = []
        with self._stopping_all():
            while True:
                with self._lock:
                    for task in through:
                        self._finish(task, None)
                    self._for_workers.notify(len(self._ready))
                    if not (self._over or self._transfers or through):
                        self._for_messages.wait((PAUSE if self._idle else _BUSY_PAUSE) if pending else None)
                    if self._over:
                        return
                    pending += [(task, self._progress(task)) for task in self._transfers]
                    self._transfers.clear()
                done = [next(progress) for _, progress in pending]
                through = [task for (task, _), is_done in zip(pending, done, strict=True) if is_done]
                pending = [each for each, is_done in zip(pending, done, strict=True) if not is_done]

    def _progress(self, task: Task) -> Iterator[bool]:
        assert task.transfer is not None
        for mark in self._marks.pop(task.rank[1], {}).values():
            while not mark.done:
                yield False
        start, is_through = time.perf_counter(), task.transfer()
        while not is_through():
            yield False
        timeline.note(task.label, start, is_message=True)
        yield True
