"""Blocks of K or of W, generated where they live. Any kernel reaches a GPU as a table."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from mixfield.arrays import Floats
from mixfield.devices.blas import leading_dimension
from mixfield.devices.cuda import Cuda
from mixfield.devices.cuda_calls import OnGpu, data_type, launch
from mixfield.devices.cuda_lanes import load_cupy
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver.cholesky.cuda_tables import CudaTables
from mixfield.solver.cholesky.whitening import RowBlock, Whitening

_ROWS_AT_ONCE = 4096
_kernel = partial(launch, "mixfield.solver.cholesky", "cuda_generation.cu")


class CudaGeneration:
    """The neighbours go to each GPU once, the points for each geometry, and a table at each evaluation."""

    def __init__(self, sites: Sites, whitening: Whitening | None, gpus: Iterable[Cuda]) -> None:
        self._sites, self._whitening = sites, whitening
        self._tables: CudaTables | None = None
        self._on = {gpu.index: _OnOneGpu(gpu, len(sites), whitening) for gpu in gpus}

    def update(self, correlation: Correlation) -> bool:
        """Returns whether K was positive definite on every group. U also comes back, for the solves."""
        if self._tables is None or self._tables.geometry != correlation.geometry:
            self._tables = CudaTables(self._sites, correlation)
            for each in self._on.values():
                each.place(self._tables.points)
        packed = self._tables.packed(correlation)
        for each in self._on.values():
            each.update(packed)
        if self._whitening is None:
            return True
        self._whitening.weights[:] = each.gpu.download(each.weights)
        return self._whitening.is_defined()

    def fill(self, rows: slice, columns: slice, out: OnGpu) -> None:
        self._on[out.device.id].fill(rows, columns, out)


class _OnOneGpu:
    def __init__(self, gpu: Cuda, n: int, whitening: Whitening | None) -> None:
        self.gpu, self._whitening, self._empty = gpu, whitening, load_cupy().empty
        self._numbers = gpu.upload(np.arange(n, dtype=np.int64))
        self._spans: dict[RowBlock, tuple[OnGpu, OnGpu]] = {}
        if whitening:
            self._members = gpu.upload(whitening.groups.members.astype(np.int64))
            self.weights = gpu.zeros(whitening.weights.shape, np.float64)

    def place(self, points: Floats) -> None:
        self._points = self.gpu.upload(points)

    def update(self, table: Floats) -> None:
        self._table = self.gpu.upload(table)
        if self._whitening:
            groups, width = self._members.shape
            with self.gpu.in_turn():
                factors = self._empty((width * (width + 1) // 2, groups), np.float64)
                _kernel(
                    "regress",
                    (groups, 1),
                    self._points,
                    self._table,
                    self._members,
                    width,
                    factors,
                    self.weights,
                )()

    def _generate(self, rows: OnGpu, columns: OnGpu, out: OnGpu) -> None:
        block = out, data_type(out), leading_dimension(out)
        _kernel("generate", out.shape, self._points, self._table, rows, columns, *block)()

    def fill(self, rows: slice, columns: slice, out: OnGpu) -> None:
        if self._whitening is None:
            self._generate(self._numbers[rows], self._numbers[columns], out)
            return
        right = self._whitening.span(columns.start, columns.stop)
        # Cuts at fixed rows let all columns share their spans.
        for cut in range(rows.start // _ROWS_AT_ONCE * _ROWS_AT_ONCE, rows.stop, _ROWS_AT_ONCE):
            start, stop = max(cut, rows.start), min(cut + _ROWS_AT_ONCE, rows.stop)
            left = self._whitening.span(start, stop)
            raw = self._empty((len(left.touched), len(right.touched)), np.float64)
            self._generate(self._uploaded(right)[0], self._uploaded(left)[0], raw.T)
            # W^T = U_right (U_left K)^T
            half = self._empty((len(right.touched), stop - start), np.float64)
            self._whiten(left, raw, half.T)
            self._whiten(right, half, out[start - rows.start : stop - rows.start].T)

    def _uploaded(self, span: RowBlock) -> tuple[OnGpu, OnGpu]:
        if span not in self._spans:
            touched, places = (self.gpu.upload(each.astype(np.int64)) for each in (span.touched, span.places))
            self._spans[span] = touched, places
        return self._spans[span]

    def _whiten(self, span: RowBlock, x: OnGpu, out: OnGpu) -> None:
        """out <- U x, for the rows of the span."""
        groups, width = span.places.shape
        rows = self._uploaded(span)[1], self.weights[span.groups], width, span.crop.start, len(out)
        steps = (stride // out.itemsize for stride in out.strides)
        _kernel("whiten", (x.shape[1], groups), x, *rows, out, data_type(out), *steps)()
