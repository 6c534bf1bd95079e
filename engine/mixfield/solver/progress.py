"""How far a long piece of the solver's work has come, for whoever is watching."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, float | None, float], None]
"""Is told the name of the work, the share of it that is done, and the seconds that remain.

Work whose length cannot be known has no share.
"""

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_SECONDS_APART = 0.25


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """The watcher may be called from any thread."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def announce(name: str) -> None:
    if watcher := _watcher.get():
        watcher(name, None, 0.0)


class Meter:
    """Work is counted in passes over the data, which are taken to last as long as each other."""

    def __init__(self) -> None:
        self.begin("", 1)

    def begin(self, name: str, passes: float) -> None:
        self._name, self._passes, self._done, self._watcher = name, passes, 0.0, _watcher.get()
        self._began = self._told = time.monotonic()

    def advance(self, passes: float) -> None:
        self._done += passes
        if (
            self._watcher
            and self._name
            and self._done
            and (now := time.monotonic()) >= self._told + _SECONDS_APART
        ):
            # Work that outlasts its plan is taken to be nearly done.
            share, self._told = self._done / max(self._passes, self._done + 0.25), now
            self._watcher(self._name, share, (now - self._began) * (1 / share - 1))
