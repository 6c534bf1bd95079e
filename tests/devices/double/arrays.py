"""Arrays with as little of CuPy's interface as the engine needs, and the memory behind their pointers."""

import operator
import weakref
from types import SimpleNamespace

import numpy as np

from .streams import STATE, current_device, current_stream

PINNED = "pinned"
_ALLOCATIONS = {}


def _allocate(size, owner):
    """512-byte aligned, as from CuPy's pool. Bytes of 255 are NaN in every format."""
    memory = np.full(size + 512, 255, np.uint8)
    skip = -memory.ctypes.data % 512
    start = memory.ctypes.data + skip
    _ALLOCATIONS[start] = (size, owner, weakref.ref(memory, lambda _: _ALLOCATIONS.pop(start, None)), skip)
    return memory[skip : skip + size]


def matrix_at(pointer, rows, columns, step, dtype, anywhere=False):
    """The column-major matrix that a library would see."""
    size = np.dtype(dtype).itemsize
    assert min(rows, columns) > 0
    assert step >= rows, "CUBLAS_STATUS_INVALID_VALUE: a leading dimension is too small"
    assert pointer % size == 0, "misaligned address"
    start = max(start for start in list(_ALLOCATIONS) if start <= pointer)
    length, owner, memory, skip = _ALLOCATIONS[start]
    assert pointer + ((columns - 1) * step + rows) * size <= start + length, "illegal address"
    assert anywhere or owner == current_device(), "the memory is not on this GPU"
    return np.ndarray((rows, columns), dtype, memory(), pointer - start + skip, (size, step * size))


def alloc_pinned_memory(size):
    return _allocate(size, PINNED).data


def _later(function, *arrays):
    assert all(isinstance(each, Array) and each.device.id == current_device() for each in arrays)
    current_stream().put("elementwise", lambda: function(*(each.host for each in arrays)))


def _computed(function, *arrays, order="C"):
    like = np.asarray(function(*(np.zeros(each.shape, each.dtype) for each in arrays)))
    out = empty(like.shape, like.dtype) if order == "C" else empty(like.shape[::-1], like.dtype).T
    _later(lambda target, *sources: np.copyto(target, function(*sources)), out, *arrays)
    return out


class Array:
    def __init__(self, host, device):
        self.host, self.device = host, device
        self.data = SimpleNamespace(ptr=host.ctypes.data)

    def __getattr__(self, name):
        if name in ("shape", "strides", "dtype", "itemsize", "nbytes", "__dlpack__", "__dlpack_device__"):
            return getattr(self.host, name)
        if name in ("view", "reshape", "diagonal"):
            return lambda *arguments: Array(getattr(self.host, name)(*arguments), self.device)
        if name == "T":
            return Array(self.host.T, self.device)
        raise AttributeError(name)

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __bool__(self):
        raise TypeError("the truth of an array would make the host wait")

    def __len__(self):
        return len(self.host)

    def __getitem__(self, key):
        key = key if isinstance(key, tuple) else (key,)
        assert all(isinstance(each, int | slice) or each is ... for each in key)
        return Array(self.host[key if ... in key else (*key, ...)], self.device)

    def __setitem__(self, key, value):
        _later(np.copyto, self[key], value)

    def __iadd__(self, other):
        _later(operator.iadd, self, other)
        return self

    def __isub__(self, other):
        _later(operator.isub, self, other)
        return self

    def __mul__(self, other):
        return _computed(operator.mul, self, other)

    def sum(self, axis=None):
        return _computed(lambda a: a.sum(axis), self)

    def astype(self, dtype):
        return _computed(lambda a: a.astype(dtype), self)

    def get(self):
        assert self.device.id == current_device()
        STATE.counts["bytes back"] += self.nbytes
        current_stream().synchronize()
        return self.host.copy()


def empty(shape, dtype):
    current_stream()
    memory = _allocate(int(np.prod(shape)) * np.dtype(dtype).itemsize, current_device())
    return Array(memory.view(dtype).reshape(shape), SimpleNamespace(id=current_device()))


def asarray(array):
    staged, out = array.copy(), empty(array.shape, array.dtype)
    _later(lambda target: np.copyto(target, staged), out)
    return out


def zeros(shape, dtype):
    return asarray(np.zeros(shape, dtype))


def tril(a):
    return _computed(np.tril, a)


def asfortranarray(a):
    return _computed(np.asarray, a, order="F")
