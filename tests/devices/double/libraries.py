"""cuBLAS, cuSOLVER and copies, on raw pointers and with the signatures of CuPy's bindings."""

import ctypes
from functools import partial
from types import SimpleNamespace

import ml_dtypes
import numpy as np
from scipy.linalg import get_lapack_funcs, solve_triangular
from scipy.linalg.blas import dtrsm

from .arrays import matrix_at
from .streams import STATE, current_device, current_stream

_TYPES = {0: np.float32, 1: np.float64, 2: np.float16, 14: ml_dtypes.bfloat16}
# Operands, result and compute type, from the manual's table for cublasGemmEx.
_SUPPORTED = {(1, 1, 70), (0, 0, 68), (2, 0, 68), (14, 0, 68)}
_HANDLES = []


def _create(library):
    _HANDLES.append({"library": library, "device": current_device()})
    return len(_HANDLES) - 1


def _queue(library, handle, name, work, *integers):
    assert all(type(each) is int and -(2**31) <= each < 2**31 for each in integers)
    own = _HANDLES[handle]
    assert (own["library"], own["device"]) == (library, current_device())
    assert own.setdefault("stream", current_stream()) is current_stream(), "streams share a handle"
    current_stream().put(name, work)


def _scalar(pointer, dtype):
    return dtype(np.ctypeslib.as_ctypes_type(dtype).from_address(pointer).value)


def _operand(operation, pointer, rows, columns, step, dtype):
    assert operation in (0, 1)
    shape = (columns, rows) if operation else (rows, columns)
    return matrix_at(pointer, *shape, step, dtype).transpose((1, 0) if operation else (0, 1))


def gemm_ex(handle, ta, tb, m, n, k, alpha, a, atype, lda, b, btype, ldb, beta, c, ctype, ldc, compute, algo):
    assert atype == btype
    assert (atype, ctype, compute) in _SUPPORTED, "CUBLAS_STATUS_NOT_SUPPORTED"
    assert atype != 14 or int(STATE.capability) >= 80, "CUBLAS_STATUS_NOT_SUPPORTED"
    assert algo == -1
    real = _TYPES[ctype]
    alpha, beta = _scalar(alpha, real), _scalar(beta, real)
    left, right = _operand(ta, a, m, k, lda, _TYPES[atype]), _operand(tb, b, k, n, ldb, _TYPES[btype])
    out = matrix_at(c, m, n, ldc, real)
    STATE.counts["off the tensor cores"] += atype > 1 and any(
        x % 16 for x in (a, b, c, 2 * lda, 2 * ldb, 4 * ldc)
    )

    def work():
        out[:] = alpha * (left.astype(real) @ right.astype(real)) + (beta * out if beta else 0)

    _queue("cublas", handle, f"gemm {np.dtype(_TYPES[atype])}", work, m, n, k, lda, ldb, ldc)


def syrk(real, handle, uplo, trans, n, k, alpha, a, lda, beta, c, ldc):
    alpha, beta = _scalar(alpha, real), _scalar(beta, real)
    left, out = _operand(trans, a, n, k, lda, real), matrix_at(c, n, n, ldc, real)
    triangle = (np.tril_indices, np.triu_indices)[uplo](n)

    def work():
        out[triangle] = (alpha * left @ left.T + beta * out)[triangle]

    _queue("cublas", handle, "syrk", work, n, k, lda, ldc)


def trsm(real, handle, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb):
    assert {side, uplo, trans, diag} <= {0, 1}
    alpha, order = _scalar(alpha, real), (m, n)[side]
    triangle, out = matrix_at(a, order, order, lda, real), matrix_at(b, m, n, ldb, real)
    # X op(A) = B is op(A)^T X^T = B^T.
    out = out.T if side else out

    def work():
        singular = not triangle.diagonal().all()
        out[:] = (
            np.nan
            if singular
            else solve_triangular(
                triangle, alpha * out, trans ^ side, not uplo, bool(diag), check_finite=False
            )
        )

    _queue("cublas", handle, "trsm", work, m, n, lda, ldb)


def potrf_buffer_size(real, handle, uplo, n, a, lda):
    matrix_at(a, n, n, lda, real)
    return 3 * n


def potrf(real, handle, uplo, n, a, lda, workspace, lwork, dev_info):
    assert lwork >= 3 * n
    matrix_at(workspace, lwork, 1, lwork, real)
    out, info = matrix_at(a, n, n, lda, real), matrix_at(dev_info, 1, 1, 1, np.int32)

    def work():
        out[:], info[:] = get_lapack_funcs("potrf", dtype=real)(out, lower=not uplo, clean=False)

    _queue("cusolver", handle, "potrf", work, n, lda, lwork)


def _each(pointers, count, rows, columns, step):
    """A batched call reads its addresses when it runs, and they must be on the GPU by then."""
    addresses = matrix_at(pointers, count, 1, count, np.int64)[:, 0]
    return lambda: [matrix_at(int(at), rows, columns, step, np.float64, anywhere=True) for at in addresses]


def potrf_batched(handle, uplo, n, a_array, lda, info_array, batch_size):
    assert uplo == 0
    matrices = _each(a_array, batch_size, n, n, lda)
    infos = matrix_at(info_array, batch_size, 1, batch_size, np.int32)

    def work():
        for out, info in zip(matrices(), infos, strict=True):
            out[:], info[:] = get_lapack_funcs("potrf", dtype=np.float64)(out, lower=True)
            # The manual lets it use the other triangle as a workspace.
            out[np.triu_indices(n, 1)] = np.nan

    _queue("cusolver", handle, "potrf batched", work, n, lda, batch_size)


def trsm_batched(handle, side, uplo, trans, diag, m, n, alpha, a_array, lda, b_array, ldb, batch_count):
    assert side == 0
    alpha = _scalar(alpha, np.float64)
    triangles, sides = _each(a_array, batch_count, m, m, lda), _each(b_array, batch_count, m, n, ldb)

    def work():
        for triangle, out in zip(triangles(), sides(), strict=True):
            out[:] = dtrsm(alpha, triangle, out, lower=not uplo, trans_a=trans, diag=diag)

    _queue("cublas", handle, "trsm batched", work, m, n, lda, ldb, batch_count)


def memcpy_2d_async(dst, dpitch, src, spitch, width, height, kind, stream):
    """Pageable memory is refused, since a copy with it would hold up the host."""
    assert (kind, STATE.streams[stream].device) == (4, current_device())
    target, source = (
        matrix_at(pointer, width, height, pitch, ctypes.c_uint8, anywhere=True)
        for pointer, pitch in ((dst, dpitch), (src, spitch))
    )
    STATE.streams[stream].put("copy", partial(np.copyto, target, source))


def _both(**routines):
    return {
        prefix + name: partial(routine, real)
        for name, routine in routines.items()
        for prefix, real in (("s", np.float32), ("d", np.float64))
    }


CUBLAS = SimpleNamespace(
    create=partial(_create, "cublas"),
    gemmEx=gemm_ex,
    dtrsmBatched=trsm_batched,
    **_both(syrk=syrk, trsm=trsm),
)
CUSOLVER = SimpleNamespace(
    create=partial(_create, "cusolver"),
    dpotrfBatched=potrf_batched,
    **_both(potrf=potrf, potrf_bufferSize=potrf_buffer_size),
)
