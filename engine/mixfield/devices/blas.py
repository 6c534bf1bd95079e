"""SciPy's BLAS and LAPACK, called in place and without the GIL.

`scipy.linalg.blas` holds the GIL and copies views. The function pointers that SciPy exports for Cython
do neither when they are called through ctypes.
"""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.linalg import cython_blas, cython_lapack
from threadpoolctl import ThreadpoolController

from mixfield.arrays import Stored
from mixfield.devices.device import Call

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def address_of(name: str) -> int:
    capsule = vars(cython_lapack if name[1:] in ("potrf", "trtri") else cython_blas)["__pyx_capi__"][name]
    return int(_capsule_pointer(capsule, _capsule_name(capsule)))


@cache
def _routine(name: str) -> Any:
    return ctypes.CFUNCTYPE(None)(address_of(name))


@cache
def _scalar(kind: type[Any], value: float) -> object:
    return ctypes.byref(kind(value))


def pointer(array: Stored) -> ctypes.c_void_p:
    """The array's address, as an object that keeps the array alive."""
    return array.ctypes.data_as(ctypes.c_void_p)


def leading_dimension(block: Stored) -> int:
    rows, columns = block.shape
    if rows > 1 and block.strides[0] != block.itemsize:
        raise ValueError("a block must be column-major")
    return int(block.strides[1] // block.itemsize if columns > 1 else rows)


def bind(name: str, *arguments: str | int | float | Stored) -> Call:
    """Bind routine `name`, without its precision prefix. A matrix stands for itself and its `ld`."""
    matrices = [value for value in arguments if isinstance(value, np.ndarray) and value.ndim == 2]
    (dtype,) = {matrix.dtype for matrix in matrices}
    prefix, real = {"d": ("d", ctypes.c_double), "f": ("s", ctypes.c_float)}[dtype.char]
    bound: list[object] = []
    for value in arguments:
        if isinstance(value, str):
            bound.append(value.encode())
        elif isinstance(value, int | float):
            bound.append(_scalar(ctypes.c_int if isinstance(value, int) else real, value))
        else:
            bound.append(pointer(value))
            if value.ndim == 2:
                bound.append(_scalar(ctypes.c_int, leading_dimension(value)))
    return partial(_routine(prefix + name), *bound)


class _SerialBlas:
    """Holds BLAS to one thread for as long as any thread of the program is inside the engine."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit = ExitStack()
        self._controller = ThreadpoolController().select(user_api="blas")

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._users == 0:
                self._limit.enter_context(self._controller.limit(limits=1))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._limit.close()


serial_blas = _SerialBlas()
"""The engine brings its own threads; BLAS's would compete with them and make bits depend on the cores."""
