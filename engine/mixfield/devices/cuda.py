"""An NVIDIA GPU as a device."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from mixfield.arrays import Stored
from mixfield.devices import cuda_calls
from mixfield.devices.blas import leading_dimension
from mixfield.devices.cuda_calls import OnGpu, address, data_type
from mixfield.devices.cuda_lanes import StreamLane, load_cupy, running_lane
from mixfield.devices.device import WIDENED_ON_GPU, Call
from mixfield.devices.precision import Precision

_DTYPES = {"D": np.float64, "S": np.float32, "H": np.float16, "B": np.uint16}
_ROUNDINGS = {"D": 1, "S": 0, "H": 2, "B": 14}
_TENSOR_CORES_FROM = {"H": 70, "B": 80}
# Tensor cores want each column to start on a multiple of 16 bytes, and do best on one of 128.
_ALIGNED = 64
_PEER_ACCESS_ALREADY_ENABLED = 704


class Cuda:
    """cuSOLVER and cuBLAS, with tensor cores for H and B. Use `gpu`, which makes each only once."""

    potrf = staticmethod(cuda_calls.potrf)
    syrk = staticmethod(cuda_calls.syrk)
    copy = staticmethod(cuda_calls.copy)

    def __init__(self, index: int) -> None:
        self.index = index
        self._cupy = load_cupy()
        self._lanes = {critical: StreamLane(index, critical) for critical in (False, True)}
        self.capability = int(self._cupy.cuda.Device(index).compute_capability)
        self.name: str = self._cupy.cuda.runtime.getDeviceProperties(index)["name"].decode()
        with self.in_turn():
            cuda_calls.check_compiler(self.capability)

    def lane(self, critical: bool) -> StreamLane:
        return self._lanes[critical]

    @contextmanager
    def in_turn(self) -> Iterator[None]:
        """Inside a lane, work joins its queue. Outside, it has finished when the block ends."""
        if (lane := running_lane()) is not None and lane.index == self.index:
            yield
        else:
            with self._lanes[False].entered():
                yield
            self._lanes[False].drain()

    def free_memory(self) -> int:
        with self.in_turn():
            self._cupy.get_default_memory_pool().free_all_blocks()
            return int(self._cupy.cuda.runtime.memGetInfo()[0])

    def total_memory(self) -> int:
        with self.in_turn():
            return int(self._cupy.cuda.runtime.memGetInfo()[1])

    def reach(self, other: "Cuda") -> None:
        """Let copies from another GPU go directly, where the hardware can."""
        runtime = self._cupy.cuda.runtime
        if runtime.deviceCanAccessPeer(self.index, other.index):
            try:
                with self.in_turn():
                    runtime.deviceEnablePeerAccess(other.index)
            except runtime.CUDARuntimeError as error:
                if error.status != _PEER_ACCESS_ALREADY_ENABLED:
                    raise

    def is_native(self, precision: Precision) -> bool:
        return self.capability >= _TENSOR_CORES_FROM.get(precision, 0)

    def operand_stride(self, precision: Precision, tile_size: int) -> None:
        return None

    def allocate(self, shapes: Sequence[tuple[int, int]], precision: Precision) -> list[OnGpu]:
        dtype = _DTYPES[precision if self.is_native(precision) else Precision.SINGLE]
        with self.in_turn():
            return [
                self._cupy.empty((columns, -(-rows // _ALIGNED) * _ALIGNED), dtype).T[:rows]
                for rows, columns in shapes
            ]

    def empty(self, shape: tuple[int, ...]) -> OnGpu:
        """Row-major, in FP64."""
        with self.in_turn():
            return self._cupy.empty(shape, np.float64)

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> OnGpu:
        with self.in_turn():
            return self._cupy.zeros(shape, dtype)

    def shared_zeros(self, count: int, dtype: DTypeLike) -> Stored:
        with self.in_turn():
            pinned = self._cupy.cuda.alloc_pinned_memory(count * np.dtype(dtype).itemsize)
        array = np.frombuffer(pinned, dtype, count)
        array[:] = 0
        return array

    def mailbox(self, size: int) -> OnGpu:
        if os.environ.get("MIXFIELD_CUDA_AWARE_MPI") == "1":
            return self.zeros((size,), np.uint8)
        return self.shared_zeros(size, np.uint8)

    def upload(self, array: Stored) -> OnGpu:
        with self.in_turn():
            return self._cupy.asarray(np.ascontiguousarray(array))

    def download(self, array: OnGpu) -> Stored:
        with self.in_turn():
            return np.asarray(array.get())

    def convert(self, source: OnGpu, target: OnGpu, precision: Precision) -> Call:
        if address(source) == address(target) and precision is precision.storage:
            return lambda: None
        blocks = [
            each for block in (source, target) for each in (block, data_type(block), leading_dimension(block))
        ]
        return cuda_calls.launch(
            cuda_calls.CONVERSION, "convert", source.shape, *blocks, _ROUNDINGS[precision]
        )

    def trsm(self, factor: OnGpu, b: OnGpu, transpose: bool = True) -> Call:
        return cuda_calls.trsm(factor, b, transpose)

    def trsm_by_inverse(self, factor: OnGpu, b: OnGpu) -> Call:
        return self.trsm(factor, b)

    def gemm(self, a: OnGpu, b: OnGpu, c: OnGpu, transpose: bool = True) -> Call:
        return cuda_calls.gemm(-1.0, a, b, 1.0, c, transpose)

    def products(self, a: OnGpu, x: OnGpu | None, y: OnGpu | None, rough: bool) -> tuple[OnGpu, OnGpu]:
        """Always in FP64. Row-major vectors are column-major rows, so these are x^T A^T and y^T A."""
        height, width = a.shape
        to_rows = None if x is None else self._cupy.empty((height, x.shape[1]), np.float64)
        to_columns = None if y is None else self._cupy.empty((width, y.shape[1]), np.float64)
        step = height if a.dtype == np.float64 else max(1, WIDENED_ON_GPU // width)
        for start in range(0, height, step):
            rows = slice(start, start + step)
            strip = self.widen(a[rows])
            if x is not None and to_rows is not None:
                cuda_calls.gemm(1.0, x.T, strip, 0.0, to_rows[rows].T, True)()
            if y is not None and to_columns is not None:
                cuda_calls.gemm(1.0, y[rows].T, strip, float(start > 0), to_columns.T, False)()
        return to_rows, to_columns

    def widen(self, a: OnGpu, slot: int = 0) -> OnGpu:
        if a.dtype == np.float64:
            return a
        (wide,) = self.allocate([a.shape], Precision.DOUBLE)
        self.convert(a, wide, Precision.DOUBLE)()
        return wide

    def lower_triangle(self, a: OnGpu) -> OnGpu:
        return self._cupy.asfortranarray(self._cupy.tril(a))

    def column_squares(self, a: OnGpu) -> OnGpu:
        return (a * a).sum(axis=0)


@cache
def gpu(index: int) -> Cuda:
    return Cuda(index)
