"""Blocks of K or of W, generated where they live. Any kernel reaches a GPU as a table."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from mixfield.devices.blas import leading_dimension
from mixfield.devices.cuda import Cuda
from mixfield.devices.cuda_calls import OnGpu, data_type
from mixfield.devices.cuda_lanes import load_cupy
from mixfield.devices.kernels import cuda_field
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver.cholesky.whitening import RowBlock, Whitening
from mixfield.solver.field import Field, Layout

SOURCE = "solver/cholesky/cuda_generation.cu"
_ROWS_AT_ONCE = 4096
_launch = partial(cuda_field.launch, SOURCE)


class CudaGeneration:
    """The neighbours go to each GPU once, and the points, nuggets and table at each evaluation."""

    def __init__(self, sites: Sites, whitening: Whitening | None, gpus: Iterable[Cuda]) -> None:
        self._layout, self._whitening = Layout(sites, for_proxies=False), whitening
        self._on = {gpu.index: _OnOneGpu(gpu, len(sites), whitening) for gpu in gpus}

    def update(self, correlation: Correlation) -> bool:
        """Returns whether K was positive definite on every group. U also comes back, for the solves."""
        field = self._layout.field(correlation)
        for each in self._on.values():
            each.update(field)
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

    def update(self, field: Field) -> None:
        table = cuda_field.packed(field.table, field.points)
        self._field = [self.gpu.upload(each) for each in (field.points, table, field.nuggets)]
        if self._whitening:
            groups, width = self._members.shape
            with self.gpu.in_turn():
                factors = self._empty((width * (width + 1) // 2, groups), np.float64)
                _launch("regress", (groups, 1), *self._field, self._members, width, factors, self.weights)

    def _generate(self, rows: OnGpu, columns: OnGpu, out: OnGpu) -> None:
        block = out, data_type(out), leading_dimension(out)
        _launch("generate", out.shape, *self._field, rows, columns, *block)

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
        _launch("whiten", (x.shape[1], groups), x, *rows, out, data_type(out), *steps)
