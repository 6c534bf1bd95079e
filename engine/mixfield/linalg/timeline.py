"""A record of when each task ran."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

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


def trace_events(processes: Mapping[str, Sequence[Span]]) -> Iterator[dict[str, Any]]:
    """The spans in Chrome's trace format, which Perfetto opens."""
    for pid, (process, spans) in enumerate(processes.items(), start=1):
        yield {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": process}}
        threads = sorted({span.thread for span in spans if span.thread})
        for tid, thread in enumerate(threads, start=1):
            yield {"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": thread}}
        for number, span in enumerate(spans):
            kind, *indices = span.label
            where = dict(zip(("row", "column", "step"), indices, strict=False))
            start, end = round(span.start * 1e6), round(span.end * 1e6)
            event = {"name": kind, "pid": pid, "ts": start, "args": where}
            if span.thread:
                yield event | {"ph": "X", "tid": threads.index(span.thread) + 1, "dur": end - start}
            else:
                event |= {"cat": "message", "id2": {"local": hex(number)}, "tid": 0}
                yield from (event | {"ph": "b"}, event | {"ph": "e", "ts": end})
