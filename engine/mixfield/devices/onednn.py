"""GEMM from oneDNN: native in BF16 where the CPU has it, and a little quicker than OpenBLAS's in FP32."""

import ctypes
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np

from mixfield.arrays import Stored
from mixfield.devices.blas import leading_dimension, pointer
from mixfield.devices.device import Call
from mixfield.errors import caution

# Each of oneDNN's instruction sets includes the bits of those below it, so AMX counts as both.
AVX512, AVX512_BF16 = 0x27, 0xE7

# SGEMM does not pack the operands of a product narrower than about 600, unless the left one's leading
# dimension is a multiple of 1,024. From a width of 256, packing is a fifth quicker on Intel's CPUs.
# On AMD's it gains nothing, and the copies in that layout cost a few percent.
UNPACKED_WIDTHS, PACKING_STRIDE = range(256, 600), 1024


@cache
def _library() -> ctypes.CDLL | None:
    try:
        files = metadata.files("onednn-cpu-gomp") or []
    except metadata.PackageNotFoundError:
        return None
    try:
        return ctypes.CDLL(str(next(file for file in files if file.name == "libdnnl.so.3").locate()))
    except OSError as error:
        caution(
            f"oneDNN cannot be loaded ({error}), so BF16 is emulated, at FP32's speed: install your system's "
            "libgomp, or uninstall onednn-cpu-gomp"
        )
        return None


def has(instructions: int) -> bool:
    """Whether the `bf16` extra is installed, and may use these instructions on this CPU."""
    library = _library()
    return library is not None and library.dnnl_get_effective_cpu_isa() & instructions == instructions


@cache
def gains_by_packing() -> bool:
    return has(AVX512) and "GenuineIntel" in Path("/proc/cpuinfo").read_text()


def gemm(a: Stored, b: Stored, c: Stored, transpose: bool) -> Call:
    """C <- C - A op(B). oneDNN is row-major, so it is given C^T <- C^T - op(B)^T A^T."""
    library = _library()
    assert library is not None
    routine = library.dnnl_sgemm if a.dtype == np.float32 else library.dnnl_gemm_bf16bf16f32
    size = ctypes.c_int64
    arguments = (
        *(ctypes.c_char(b"T" if transpose else b"N"), ctypes.c_char(b"N")),
        *(size(c.shape[1]), size(c.shape[0]), size(a.shape[1]), ctypes.c_float(-1)),
        *(pointer(b), size(leading_dimension(b)), pointer(a), size(leading_dimension(a))),
        *(ctypes.c_float(1), pointer(c), size(leading_dimension(c))),
    )

    def call() -> None:
        library.omp_set_num_threads(1)  # OpenMP keeps this setting for each calling thread.
        if status := routine(*arguments):
            raise RuntimeError(f"oneDNN's GEMM failed with status {status}")

    return call
