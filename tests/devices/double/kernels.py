"""The engine's own CUDA source, compiled for the host and run one thread after another."""

import ctypes
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from .arrays import Array
from .streams import STATE, current_device, current_stream

_BEFORE = """
#include <math.h>
#include <string>
#include <type_traits>
#include <utility>
#define __global__
#define __device__ static inline
static thread_local struct { unsigned x; } blockIdx, blockDim, threadIdx;
"""
# A kernel's signature has a letter for each parameter, as `_letter` gives them for arguments.
_AFTER = """
template <class T> char letter() {
    using Item = std::remove_cv_t<std::remove_pointer_t<T>>;
    if (std::is_same_v<T, long long>) return 'i';
    if (!std::is_pointer_v<T>) return '?';
    if (std::is_void_v<Item>) return '.';
    return std::is_same_v<Item, double> ? 'D' : std::is_same_v<Item, long long> ? 'I' : '?';
}
template <class... A> const char* signature(void (*)(A...)) {
    static const std::string letters{letter<A>()...};
    return letters.c_str();
}
template <class... A, size_t... I>
void run(void (*kernel)(A...), unsigned blocks, unsigned threads, long long* values,
         std::index_sequence<I...>) {
    blockDim.x = threads;
    for (blockIdx.x = blocks; blockIdx.x--;)
        for (threadIdx.x = threads; threadIdx.x--;) kernel((A)values[I]...);
}
template <class... A> void run(void (*kernel)(A...), unsigned blocks, unsigned threads, long long* values) {
    run(kernel, blocks, threads, values, std::index_sequence_for<A...>());
}
"""
_ENTRY = """
extern "C" const char* signature_NAME() { return signature(NAME); }
extern "C" void run_NAME(unsigned blocks, unsigned threads, long long* values) {
    run(NAME, blocks, threads, values);
}
"""


@cache
def _compiled(source):
    entries = "".join(_ENTRY.replace("NAME", name) for name in re.findall(r"__global__ void (\w+)", source))
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernels.so")
        command = [
            "c++",
            "-std=c++17",
            "-O1",
            "-Wall",
            "-Werror",
            "-shared",
            "-fPIC",
            "-o",
            library,
            "-xc++",
            "-",
        ]
        subprocess.run(command, input=_BEFORE + source + _AFTER + entries, text=True, check=True)
        return ctypes.CDLL(library)


def _letter(argument):
    if not isinstance(argument, Array):
        return "i" if type(argument) is np.int64 else "x"
    assert argument.device.id == current_device(), "the memory is not on this GPU"
    contiguous = argument.host.flags.c_contiguous
    return {"float64": "D", "int64": "I"}.get(argument.dtype.name, "P") if contiguous else "P"


class CompileError(Exception):
    pass


class RawKernel:
    def __init__(self, code, name):
        self._name, self._run = name, getattr(_compiled(code), f"run_{name}")
        signature = getattr(_compiled(code), f"signature_{name}")
        signature.restype = ctypes.c_char_p
        self._signature = signature().decode().replace(".", "[DP]")

    def compile(self):
        if STATE.nvrtc >= 13 and int(STATE.capability) < 75:
            raise CompileError("nvrtc: error: invalid value for --gpu-architecture (-arch)")
        if not STATE.headers:
            raise RuntimeError("Failed to find CUDA headers")

    def __call__(self, grid, block, args):
        (blocks,), (threads,) = grid, block
        assert blocks > 0
        assert 0 < threads <= 1024
        assert re.fullmatch(self._signature, "".join(map(_letter, args))), "arguments do not match the kernel"
        values = (ctypes.c_longlong * len(args))(*(a.data.ptr if isinstance(a, Array) else a for a in args))
        current_stream().put(self._name, lambda alive=args: self._run(blocks, threads, values))
