"""The CPU as a device."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

import numpy as np
from numpy.typing import DTypeLike

from mixfield.arrays import Stored
from mixfield.devices import cpu_vectors, onednn
from mixfield.devices.blas import bind
from mixfield.devices.device import Call
from mixfield.devices.precision import Precision
from mixfield.devices.rounding import round_to
from mixfield.devices.scratch import scratch

_TRSM_LEAF = 96
_SYRK_LEAF = 160
_LINE = 64
_LARGE_PRODUCT = 10_000_000


def in_turn(*calls: Call) -> Call:
    def call_each() -> None:
        for call in calls:
            call()

    return call_each


def _substitute(factor: Stored, b: Stored, transpose: bool = True) -> Call:
    return bind("trsm", "R", "L", "T" if transpose else "N", "N", *b.shape, 1.0, factor, b)


def _multiply_by_inverse(factor: Stored, b: Stored) -> Call:
    def invert_and_multiply() -> None:
        inverse = scratch("inverse", factor.shape, factor.dtype).T
        np.copyto(inverse, factor)
        bind("trtri", "L", "N", len(factor), inverse, np.zeros(1, np.int32))()
        bind("trmm", "R", "L", "T", "N", *b.shape, 1.0, inverse, b)()

    return invert_and_multiply


class Cpu:
    """BLAS for D and S, oneDNN for B where the CPU has it, and SGEMM on rounded operands otherwise."""

    products = staticmethod(cpu_vectors.products)
    widen = staticmethod(cpu_vectors.widen)

    def lane(self, critical: bool) -> None:
        return None

    def is_native(self, precision: Precision) -> bool:
        if precision is Precision.BFLOAT:
            return onednn.has(onednn.AVX512_BF16)
        return precision is not Precision.HALF

    def operand_stride(self, precision: Precision, tile_size: int) -> int | None:
        in_fp32 = precision is Precision.SINGLE or not self.is_native(precision)
        is_faster = tile_size in onednn.UNPACKED_WIDTHS and onednn.gains_by_packing()
        return onednn.PACKING_STRIDE if in_fp32 and is_faster else None

    def allocate(self, shapes: Sequence[tuple[int, int]], precision: Precision) -> list[Stored]:
        dtype = np.dtype(np.float64 if precision is Precision.DOUBLE else np.float32)
        if precision is Precision.BFLOAT and self.is_native(precision):
            dtype = np.dtype(np.uint16)
        # One large array gets huge pages, and each block in it starts on a cache line.
        sizes = [-(-rows * columns * dtype.itemsize // _LINE) * _LINE for rows, columns in shapes]
        memory = np.empty(sum(sizes) + _LINE, np.uint8)
        starts = accumulate(sizes, initial=-memory.ctypes.data % _LINE)
        return [
            np.ndarray(shape, dtype, memory, at, order="F") for shape, at in zip(shapes, starts, strict=False)
        ]

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> Stored:
        return np.zeros(shape, dtype)

    def shared_zeros(self, count: int, dtype: DTypeLike) -> Stored:
        return np.zeros(count, dtype)

    def mailbox(self, size: int) -> Stored:
        return np.empty(size, np.uint8)

    def upload(self, array: Stored) -> Stored:
        return np.ascontiguousarray(array)

    def download(self, array: Stored) -> Stored:
        return array

    def copy(self, source: Stored, target: Stored) -> Call:
        return partial(np.copyto, target, source)

    def convert(self, source: Stored, target: Stored, precision: Precision) -> Call:
        if precision is Precision.DOUBLE:
            return partial(np.copyto, target, source)  # NumPy skips a copy onto itself.
        return partial(round_to, source.T, target.T, precision)

    def potrf(self, a: Stored, status: Stored) -> Call:
        return bind("potrf", "L", len(a), a, status)

    def trsm(self, factor: Stored, b: Stored, transpose: bool = True) -> Call:
        if len(b) <= _TRSM_LEAF or not transpose:
            return _substitute(factor, b, transpose)
        return self._in_halves(_substitute, factor, b)

    def trsm_by_inverse(self, factor: Stored, b: Stored) -> Call:
        return (
            self.trsm(factor, b) if len(b) <= _TRSM_LEAF else self._in_halves(_multiply_by_inverse, factor, b)
        )

    def _in_halves(self, solve: Callable[[Stored, Stored], Call], factor: Stored, b: Stored) -> Call:
        """OpenBLAS's TRSM runs at 60% of its GEMM, so halve the triangle until most of the work is GEMM."""
        if len(factor) <= _TRSM_LEAF:
            return solve(factor, b)
        half = len(factor) // 32 * 16
        return in_turn(
            self._in_halves(solve, factor[:half, :half], b[:, :half]),
            self.gemm(b[:, :half], factor[half:, :half], b[:, half:]),
            self._in_halves(solve, factor[half:, half:], b[:, half:]),
        )

    def syrk(self, a: Stored, c: Stored) -> Call:
        if a.dtype != np.uint16:
            return bind("syrk", "L", "N", *a.shape, -1.0, a, 1.0, c)
        if len(c) <= _SYRK_LEAF:
            return self.gemm(a, a, c)
        half = len(c) // 32 * 16
        return in_turn(
            self.syrk(a[:half], c[:half, :half]),
            self.gemm(a[half:], a[:half], c[half:, :half]),
            self.syrk(a[half:], c[half:, half:]),
        )

    def gemm(self, a: Stored, b: Stored, c: Stored, transpose: bool = True) -> Call:
        large = c.size * a.shape[1] >= _LARGE_PRODUCT
        if a.dtype == np.uint16 or (a.dtype == np.float32 and large and onednn.has(onednn.AVX512)):
            return onednn.gemm(a, b, c, transpose)
        return bind("gemm", "N", "T" if transpose else "N", *c.shape, a.shape[1], -1.0, a, b, 1.0, c)

    def lower_triangle(self, a: Stored) -> Stored:
        return np.asfortranarray(np.tril(a))

    def column_squares(self, a: Stored) -> Stored:
        return np.asarray(np.vecdot(a.T, a.T))
