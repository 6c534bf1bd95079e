"""A record of when each task ran."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

Label = tuple[str, *tuple[int, ...]]
"""The kind of task, and then the tile row, tile column and step, as far as it has them."""


@dataclass(frozen=True)
class Span:
    """Times are `time.perf_counter`'s. Messages overlap one another, and so belong to no thread."""

    label: Label
    thread: str | None
    start: float
    end: float


_recordings: list[list[Span]] = []


@contextmanager
def recording() -> Iterator[list[Span]]:
    _recordings.append([])
    try:
        yield _recordings[-1]
    finally:
        _recordings.pop()


def note(label: Label, start: float, is_message: bool = False) -> None:
    for spans in _recordings:
        thread = None if is_message else threading.current_thread().name
        spans.append(Span(label, thread, start, time.perf_counter()))
