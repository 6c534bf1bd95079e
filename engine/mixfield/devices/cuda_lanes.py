"""CuPy, loaded on request, and its streams as lanes."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mixfield.devices.device import Call, Mark
from mixfield.errors import InputError

_NOT_READY = 600

_local = threading.local()
_in_use: set[int] = set()


def load_cupy() -> Any:
    try:
        import cupy
    except ImportError as error:
        raise InputError(
            "device cuda needs CuPy, which cannot be imported: install mixfield's extra `cuda12` or "
            "`cuda13`, or use device cpu. CUDA 13 needs a driver from 580, and a GPU newer than the V100"
        ) from error
    return cupy


def visible_gpus() -> list[str]:
    """Their PCI addresses. CuPy imports without a driver or NVIDIA's libraries, so each is tried here."""
    cuda = load_cupy().cuda
    try:
        if not (count := cuda.runtime.getDeviceCount()):
            raise RuntimeError("none is visible")
        _ = cuda.cublas, cuda.cusolver, cuda.nvrtc.getVersion()
    except (ImportError, OSError, RuntimeError) as error:
        raise InputError(
            f"device cuda needs an NVIDIA GPU, its driver, cuBLAS, cuSOLVER and NVRTC ({error}): "
            "run on a GPU node with CUDA loaded, or use device cpu"
        ) from error
    return [cuda.Device(index).pci_bus_id for index in range(count)]


@contextmanager
def _on_device(index: int) -> Iterator[None]:
    """CuPy's own context always returns to the device before, at first 0, and that takes memory there.

    This returns only to one that the process uses. So a thread ends on one of its rank's own GPUs.
    """
    runtime = load_cupy().cuda.runtime
    before = runtime.getDevice()
    _in_use.add(index)
    runtime.setDevice(index)
    try:
        yield
    finally:
        if before in _in_use:
            runtime.setDevice(before)


@dataclass(frozen=True)
class _Recorded:
    event: Any

    @property
    def done(self) -> bool:
        """The event's own `done` stays false after the GPU has failed, and a rank would wait for ever."""
        runtime = load_cupy().cuda.runtime
        if (status := runtime.eventQuery(self.event.ptr)) not in (0, _NOT_READY):
            raise runtime.CUDARuntimeError(status)
        return not status


class StreamLane:
    """A stream with its own library handles, which keeps cuBLAS's results repeatable."""

    def __init__(self, index: int, critical: bool) -> None:
        self.index = index
        self._cuda = cuda = load_cupy().cuda
        with _on_device(index):
            # The lower number has priority, and CUDA clamps it to the device's range.
            self.stream = cuda.Stream(non_blocking=True, priority=-100 if critical else 0)
            self.cublas, self.cusolver = cuda.cublas.create(), cuda.cusolver.create()

    @contextmanager
    def entered(self) -> Iterator[None]:
        outer, _local.lane = running_lane(), self
        try:
            with _on_device(self.index), self.stream:
                yield
        finally:
            _local.lane = outer

    def launch(self, calls: Sequence[Call], after: Iterable[Mark]) -> Mark:
        with self.entered():
            for mark in after:
                assert isinstance(mark, _Recorded)
                self.stream.wait_event(mark.event)
            for call in calls:
                call()
            return _Recorded(self.stream.record(self._cuda.Event(disable_timing=True)))

    def drain(self) -> None:
        with self.entered():
            self.stream.synchronize()


def running_lane() -> StreamLane | None:
    """The lane that this thread is in."""
    return getattr(_local, "lane", None)


def current_lane() -> StreamLane:
    if (lane := running_lane()) is None:
        raise RuntimeError("a GPU's call must run in one of its lanes")
    return lane
