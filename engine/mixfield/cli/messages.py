"""Messages and progress, on standard error. Text from files is printed as it is, never as markup."""

import math
import re
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from mixfield.errors import Caution
from mixfield.solver.progress import watching

_FIRST_LINE_SECONDS, _LONGEST_GAP_SECONDS = 5.0, 600.0


def tell(message: str) -> None:
    # A name in a file must not reach the terminal as an escape sequence.
    shown = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda control: f"\\x{ord(control[0]):02x}", message)
    print(shown, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    tell(f"warning: {message}")


def tell_notes(subject: object, notes: Sequence[str]) -> None:
    """A note that starts with `warning:` gets a line of its own."""
    plain, warned = (
        [note for note in notes if note.startswith("warning: ") == kind] for kind in (False, True)
    )
    tell(f"{subject}:" + "".join(f"\n  {note}" for note in plain))
    for note in warned:
        warn(f"{subject}: {note.removeprefix('warning: ')}")


@contextmanager
def warnings_as_lines() -> Iterator[None]:
    """Python's warnings, without the file and the line of code that raised them."""
    with warnings.catch_warnings():
        warnings.simplefilter("default", Caution)
        warnings.showwarning = lambda message, *_, **__: warn(str(message))
        yield


@contextmanager
def progress(task: str) -> Iterator[Callable[[str], None]]:
    """Yield a function that takes the latest state. The solver adds how far its present work has come."""
    latest = ""

    def show(state: str) -> None:
        nonlocal latest
        write(latest := state)

    def watch(work: str, share: float | None, seconds: float) -> None:
        done = work if share is None else f"{work} {share:.0%} done, about {_duration(seconds)} left"
        write(f"{latest}; {done}" if latest else done)

    with _line(task) as write, watching(watch):
        yield show


def _duration(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds < 120 else f"{seconds / 60:.0f} min"


@contextmanager
def _line(task: str) -> Iterator[Callable[[str], None]]:
    """One live line on a terminal, and a few lines in a log."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
        with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as live:
            line = live.add_task(task, total=None)
            yield lambda state: live.update(line, description=f"{task}: {state}")
        return
    tell(task)
    started, due, latest, done = time.monotonic(), _FIRST_LINE_SECONDS, task, threading.Event()

    def log(state: str) -> None:
        nonlocal due, latest
        latest = state
        if (elapsed := time.monotonic() - started) >= due:
            tell(f"  {elapsed:.0f} s: {state}")
            due = elapsed + min(elapsed, _LONGEST_GAP_SECONDS)

    # One factorization can take hours, and reports nothing until it ends.
    def keep_logging() -> None:
        while not done.wait(_FIRST_LINE_SECONDS):
            log(latest)

    threading.Thread(target=keep_logging, daemon=True).start()
    try:
        yield log
    finally:
        done.set()
