"""Devices, streams and events."""

import random
import threading
from collections import Counter, deque
from types import SimpleNamespace

import numpy as np

STATE = SimpleNamespace(
    gpus=1,
    capability="90",
    free=80 * 10**9,
    streams=[],
    peers=set(),
    contexts=set(),
    failure=0,
    nvrtc=13,
    headers=True,
    counts=Counter(),
    order=random.Random(0),
)
_LOCK = threading.RLock()


class _Context(threading.local):
    def __init__(self):
        self.device, self.streams = 0, []


CONTEXT = _Context()


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        self.status = status


def current_device():
    return CONTEXT.device


def set_device(index):
    """Since CUDA 12 this makes a context, which takes memory on that GPU."""
    STATE.contexts.add(index)
    CONTEXT.device = index


def current_stream():
    own = [stream for stream in CONTEXT.streams if stream.device == current_device()]
    assert own, "work in the default stream is not ordered against non-blocking streams"
    return own[-1]


def enable_peer_access(peer):
    if (current_device(), peer) in STATE.peers:
        raise CUDARuntimeError(704)
    STATE.peers.add((current_device(), peer))


class Device:
    def __init__(self, index):
        assert 0 <= index < STATE.gpus
        self.id, self.pci_bus_id = index, f"0000:0{index}:00.0"

    @property
    def compute_capability(self):
        with self:
            return STATE.capability

    def __enter__(self):
        self._before = current_device()
        set_device(self.id)

    def __exit__(self, *_):
        set_device(self._before)


def _run_until(finished):
    """Take any stream, and run it for as long as it can go."""
    with _LOCK, np.errstate(all="ignore"):
        while not finished():
            stream = STATE.order.choice([stream for stream in STATE.streams if stream.can_go()])
            while stream.can_go() and not finished():
                if not isinstance(work := stream.queue.popleft(), Event):
                    work()


class Event:
    def __init__(self, block=False, disable_timing=False):
        self.device, self.reached, self.asked, self.ptr = current_device(), False, False, self

    @property
    def done(self):
        return event_query(self.ptr) == 0


def event_query(event):
    """A status, and never an exception. No event is reached at the first time of asking."""
    if event.asked:
        _run_until(lambda: event.reached)
    event.asked = True
    return STATE.failure or (0 if event.reached else 600)


class Stream:
    def __init__(self, null=False, non_blocking=False, ptds=False, priority=0):
        self.device, self.priority, self.queue = current_device(), priority, deque()
        self.ptr = len(STATE.streams)
        STATE.streams.append(self)

    def __enter__(self):
        assert self.device == current_device()
        CONTEXT.streams.append(self)

    def __exit__(self, *_):
        CONTEXT.streams.pop()

    def can_go(self):
        return self.queue and (not isinstance(self.queue[0], Event) or self.queue[0].reached)

    def put(self, name, work):
        STATE.counts[name, self.priority < 0] += 1
        self.queue.append(work)

    def record(self, event):
        assert event.device == self.device
        self.queue.append(lambda: setattr(event, "reached", True))
        return event

    def wait_event(self, event):
        self.queue.append(event)

    def synchronize(self):
        STATE.counts["synchronize"] += 1
        _run_until(lambda: not self.queue)
