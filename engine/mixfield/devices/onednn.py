"""Native BF16 GEMM from oneDNN, on CPUs that have AVX-512 BF16 or AMX."""

import ctypes
from functools import cache
from importlib import metadata

from mixfield.arrays import Stored
from mixfield.devices.blas import leading_dimension, pointer
from mixfield.devices.device import Call

_AVX512_CORE_BF16 = 0xE7  # The AMX levels include these bits.


@cache
def library() -> ctypes.CDLL | None:
    """oneDNN, if the `bf16` extra is installed and this CPU multiplies BF16 itself."""
    try:
        files = metadata.files("onednn-cpu-gomp") or []
    except metadata.PackageNotFoundError:
        return None
    loaded = ctypes.CDLL(str(next(file for file in files if file.name == "libdnnl.so.3").locate()))
    return loaded if loaded.dnnl_get_effective_cpu_isa() & _AVX512_CORE_BF16 == _AVX512_CORE_BF16 else None


def gemm(a: Stored, b: Stored, c: Stored, transpose: bool) -> Call:
    """C <- C - A op(B). oneDNN is row-major, so it is given C^T <- C^T - op(B)^T A^T."""
    loaded = library()
    assert loaded is not None
    size = ctypes.c_int64
    arguments = (
        *(ctypes.c_char(b"T" if transpose else b"N"), ctypes.c_char(b"N")),
        *(size(c.shape[1]), size(c.shape[0]), size(a.shape[1]), ctypes.c_float(-1)),
        *(pointer(b), size(leading_dimension(b)), pointer(a), size(leading_dimension(a))),
        *(ctypes.c_float(1), pointer(c), size(leading_dimension(c))),
    )

    def call() -> None:
        loaded.omp_set_num_threads(1)  # OpenMP keeps this setting for each calling thread.
        if status := loaded.dnnl_gemm_bf16bf16f32(*arguments):
            raise RuntimeError(f"oneDNN's BF16 GEMM failed with status {status}")

    return call
