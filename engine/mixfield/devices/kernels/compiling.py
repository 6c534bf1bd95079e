"""How functions are compiled with Numba, and the BLAS that they call.

The first use compiles a function, and Numba keeps the machine code on disk for later runs.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from mixfield.arrays import Floats
from mixfield.devices.blas import address_of

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba notices a change to a function's own file, and not one to the files of the functions that it calls.
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def compiled(function: Function) -> Function:
    """Without the GIL, and with every rounding as it is written."""
    function.__qualname__ += f"_{_SOURCES:x}"
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def _routine(name: str, arguments: int) -> Any:
    """By a symbol, since machine code that held an address could not be kept."""
    binding.add_symbol(f"mixfield_{name}", address_of(name))
    return types.ExternalFunction(f"mixfield_{name}", types.void(*[types.voidptr] * arguments))


_dgemm, _dtrsm, _dpotrf = _routine("dgemm", 13), _routine("dtrsm", 11), _routine("dpotrf", 5)


@intrinsic  # type: ignore[untyped-decorator]
def _at(_: Any, value: Any) -> Any:
    """The address of a copy on the stack, as Fortran takes its scalars."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once_value(builder, arguments[0]), ir.IntType(8).as_pointer())

    return types.voidptr(value), generate


@intrinsic  # type: ignore[untyped-decorator]
def _int_at(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.bitcast(arguments[0], ir.IntType(32).as_pointer()))

    return types.int32(types.voidptr), generate


_N, _T, _L, _R = (np.uint8(ord(letter)) for letter in "NTLR")


@compiled
def product(
    a: Floats, turned: bool, b: Floats, rows: int, inner: int, columns: int, keep: float, c: Floats
) -> None:
    """c = keep c + a b, for flat row-major matrices. If `turned`, a is stored as its transpose."""
    _dgemm(
        _at(_N),
        _at(_T if turned else _N),
        _at(np.int32(columns)),
        _at(np.int32(rows)),
        _at(np.int32(inner)),
        _at(1.0),
        b.ctypes.data,
        _at(np.int32(columns)),
        a.ctypes.data,
        _at(np.int32(rows if turned else inner)),
        _at(keep),
        c.ctypes.data,
        _at(np.int32(columns)),
    )


@compiled
def cholesky(matrix: Floats, size: int) -> bool:
    """In place, from a flat row-major upper triangle to the transpose of L. False at a bad pivot."""
    info = _at(np.int32(0))
    _dpotrf(_at(_L), _at(np.int32(size)), matrix.ctypes.data, _at(np.int32(size)), info)
    return bool(_int_at(info) == 0)


@compiled
def solve_triangle(factor: Floats, size: int, turned: bool, b: Floats, columns: int) -> None:
    """b = L^-1 b, or L^-T b if `turned`, for a factor from `cholesky` and a flat row-major b."""
    _dtrsm(
        _at(_R),
        _at(_L),
        _at(_N if turned else _T),
        _at(_N),
        _at(np.int32(columns)),
        _at(np.int32(size)),
        _at(1.0),
        factor.ctypes.data,
        _at(np.int32(size)),
        b.ctypes.data,
        _at(np.int32(columns)),
    )
