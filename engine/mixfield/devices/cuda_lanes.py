"""CuPy, loaded on request, and its streams as lanes."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from mixfield.devices.device import Call, Mark
from mixfield.errors import InputError

_local = threading.local()


def load_cupy() -> Any:
    try:
        import cupy
    except ImportError as error:
        raise InputError(
            "device cuda needs CuPy, which cannot be imported: install mixfield's extra `cuda12` or "
            "`cuda13`, to match the CUDA version that nvidia-smi shows, or use device cpu"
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


class StreamLane:
    """A stream with its own library handles, which keeps cuBLAS's results repeatable."""

    def __init__(self, index: int, critical: bool) -> None:
        self.index = index
        self._cuda = cuda = load_cupy().cuda
        with cuda.Device(index):
            # The lower number has priority, and CUDA clamps it to the device's range.
            self.stream = cuda.Stream(non_blocking=True, priority=-100 if critical else 0)
            self.cublas, self.cusolver = cuda.cublas.create(), cuda.cusolver.create()

    @contextmanager
    def entered(self) -> Iterator[None]:
        outer, _local.lane = running_lane(), self
        try:
            with self._cuda.Device(self.index), self.stream:
                yield
        finally:
            _local.lane = outer

    def launch(self, calls: Sequence[Call], after: Iterable[Mark]) -> Mark:
        with self.entered():
            for event in after:
                self.stream.wait_event(event)
            for call in calls:
                call()
            mark: Mark = self.stream.record(self._cuda.Event(disable_timing=True))
        return mark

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
