"""Every call that takes raw pointers: cuBLAS, cuSOLVER, copies and kernels. Blocks are column-major."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from mixfield.devices.blas import leading_dimension
from mixfield.devices.cuda_lanes import current_lane, load_cupy
from mixfield.devices.device import Call
from mixfield.errors import InputError

OnGpu = Any
"""A CuPy array. BF16 is held as 16-bit integers."""

CONVERSION = ("devices/cuda_convert.cu",)

_DATA_TYPES = {"f": 0, "d": 1, "e": 2, "H": 14}
_COMPUTE_TYPES = {"f": 68, "d": 70}
_PREFIXES = {"f": "s", "d": "d"}
_PLAIN, _TRANSPOSED = 0, 1
_LOWER, _LEFT, _RIGHT, _NON_UNIT = 0, 0, 1, 0
_DEFAULT_ALGORITHM, _ANY_DIRECTION = -1, 4
_LEAST_FOR_CUDA_13 = 75
_THREADS_IN_BLOCK = 128


def data_type(array: OnGpu) -> int:
    return _DATA_TYPES[array.dtype.char]


def address(array: OnGpu) -> int:
    return int(array.ctypes.data if isinstance(array, np.ndarray) else array.data.ptr)


def _matrix(block: OnGpu) -> tuple[int, int]:
    return address(block), leading_dimension(block)


def _typed(block: OnGpu) -> tuple[int, int, int]:
    return address(block), data_type(block), leading_dimension(block)


@cache
def _constant(char: str, value: float) -> Any:
    """cuBLAS takes a scalar by its address on the host, so the cache keeps each one alive."""
    return np.array([value], char)


def _scalar(result: OnGpu, value: float) -> int:
    return address(_constant(result.dtype.char, value))


def _cublas(name: str, arguments: tuple[int, ...], *blocks: OnGpu) -> Call:
    routine = getattr(load_cupy().cuda.cublas, name)

    def call(_alive: object = blocks) -> None:
        routine(current_lane().cublas, *arguments)

    return call


def gemm(alpha: float, a: OnGpu, b: OnGpu, beta: float, c: OnGpu, transpose: bool) -> Call:
    """C <- alpha A op(B) + beta C, accumulated in C's precision. Compute type 32F never means TF32."""
    arguments = (
        *(_PLAIN, _TRANSPOSED if transpose else _PLAIN, *c.shape, a.shape[1]),
        *(_scalar(c, alpha), *_typed(a), *_typed(b), _scalar(c, beta), *_typed(c)),
        *(_COMPUTE_TYPES[c.dtype.char], _DEFAULT_ALGORITHM),
    )
    return _cublas("gemmEx", arguments, a, b, c)


def syrk(a: OnGpu, c: OnGpu) -> Call:
    if a.dtype != c.dtype:
        return gemm(-1.0, a, a, 1.0, c, True)
    arguments = (_LOWER, _PLAIN, *a.shape, _scalar(c, -1.0), *_matrix(a), _scalar(c, 1.0), *_matrix(c))
    return _cublas(_PREFIXES[c.dtype.char] + "syrk", arguments, a, c)


def trsm(factor: OnGpu, b: OnGpu, transpose: bool) -> Call:
    form = (_RIGHT, _LOWER, _TRANSPOSED if transpose else _PLAIN, _NON_UNIT)
    arguments = (*form, *b.shape, _scalar(b, 1.0), *_matrix(factor), *_matrix(b))
    return _cublas(_PREFIXES[b.dtype.char] + "trsm", arguments, factor, b)


def potrf(a: OnGpu, status: OnGpu) -> Call:
    """The status reaches pinned memory behind the factorization, so the host never waits for it."""
    cupy, name = load_cupy(), _PREFIXES[a.dtype.char] + "potrf"

    def call() -> None:
        arguments = (current_lane().cusolver, _LOWER, len(a), *_matrix(a))
        size = getattr(cupy.cuda.cusolver, name + "_bufferSize")(*arguments)
        # CuPy reuses freed memory only within the stream that took it, and so behind this work.
        work, info = cupy.empty(size, a.dtype), cupy.empty((1, 1), np.int32)
        getattr(cupy.cuda.cusolver, name)(*arguments, address(work), size, address(info))
        copy(info, status[:1, None])()

    return call


def _addresses(matrices: OnGpu) -> OnGpu:
    return load_cupy().asarray(
        address(matrices) + matrices.strides[0] * np.arange(len(matrices), dtype=np.int64)
    )


def potrf_of_each(matrices: OnGpu) -> OnGpu:
    """Queue the factorization of a stack of FP64 matrices. Returns LAPACK's status of each."""
    cupy, (count, order, _), addresses = load_cupy(), matrices.shape, _addresses(matrices)
    statuses = cupy.empty((count,), np.int32)
    cupy.cuda.cusolver.dpotrfBatched(
        current_lane().cusolver, _LOWER, order, address(addresses), order, address(statuses), count
    )
    return statuses


def solve_each_transposed(factors: OnGpu, b: OnGpu) -> None:
    """Queue B <- L^-T B for a stack of each. The last axis of a stack runs down a column."""
    (count, columns, order), of_factors, of_b = b.shape, _addresses(factors), _addresses(b)
    form = _LEFT, _LOWER, _TRANSPOSED, _NON_UNIT, order, columns, _scalar(b, 1.0)
    _cublas("dtrsmBatched", (*form, address(of_factors), order, address(of_b), order, count))()


def copy(source: OnGpu, target: OnGpu) -> Call:
    runtime, (rows, columns), size = load_cupy().cuda.runtime, source.shape, source.itemsize
    (to, to_step), (origin, origin_step) = _matrix(target), _matrix(source)
    arguments = (to, to_step * size, origin, origin_step * size, rows * size, columns, _ANY_DIRECTION)

    def call(_alive: object = (source, target)) -> None:
        runtime.memcpy2DAsync(*arguments, current_lane().stream.ptr)

    return call


def kernel_source(paths: tuple[str, ...]) -> str:
    """These files of the package, after what all kernels share."""
    return "".join(
        files("mixfield").joinpath(path).read_text() for path in ("devices/cuda_common.cuh", *paths)
    )


@cache
def _kernel(cupy: Any, paths: tuple[str, ...], name: str) -> Callable[..., None]:
    kernel: Callable[..., None] = cupy.RawKernel(kernel_source(paths), name)
    return kernel


def check_compiler(capability: int) -> None:
    """Compile a kernel for the current GPU. Nothing less shows that NVRTC suits it and finds its headers."""
    cupy = load_cupy()
    try:
        cupy.RawKernel(kernel_source(CONVERSION), "convert").compile()
    except (cupy.cuda.compiler.CompileException, OSError, RuntimeError) as error:
        too_old = capability < _LEAST_FOR_CUDA_13 and cupy.cuda.nvrtc.getVersion()[0] >= 13
        raise InputError(
            f"CUDA 13 cannot compile for a GPU of compute capability {capability / 10}, whatever nvidia-smi "
            "shows: uninstall cupy-cuda13x, and install mixfield's extra `cuda12`"
            if too_old
            else f"NVRTC cannot compile a kernel ({str(error).strip():.300}): install mixfield's extra "
            "`cuda12` or `cuda13`, which brings CUDA's headers, or set CUDA_PATH to your site's toolkit"
        ) from error


def launch(paths: tuple[str, ...], name: str, items: tuple[int, int], *arguments: OnGpu | int) -> Call:
    """One thread for each item. A kernel checks nothing: every number must be an `Index`."""
    kernel = _kernel(load_cupy(), paths, name)
    values = tuple(np.int64(each) if isinstance(each, int) else each for each in (*items, *arguments))
    blocks = -(-items[0] * items[1] // _THREADS_IN_BLOCK)
    # CUDA refuses a launch with no threads.
    return lambda: kernel((blocks,), (_THREADS_IN_BLOCK,), values) if blocks else None
