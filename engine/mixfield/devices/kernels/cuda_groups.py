"""The blocks of the whitening matrix U on a GPU, where they are made and stay. Vectors come and go."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array

from mixfield.arrays import Floats, Indices
from mixfield.devices import cuda_calls
from mixfield.devices.cuda import Cuda
from mixfield.devices.cuda_calls import OnGpu
from mixfield.devices.kernels import cuda_field
from mixfield.devices.kernels.contract import BYTES_IN_A_BATCH, Averages, Groups, Table

SOURCE = "devices/kernels/cuda_groups.cu"
_launch = partial(cuda_field.launch, SOURCE)


class CudaBlocks:
    def __init__(self, gpu: Cuda, averages: Averages, groups: Groups) -> None:
        self._gpu, self._groups, self._averages = gpu, groups, len(averages.starts)
        self._sizes, self._owns = np.diff(groups.starts), np.diff(groups.rows)
        self._of_averages = [gpu.upload(each) for each in averages]
        self._members, *self._bounds = (gpu.upload(each) for each in groups)
        self._group_of_row = gpu.upload(np.arange(len(self._owns)).repeat(self._owns))
        self._blocks = gpu.empty((int(groups.entries[-1]),))

    def factor(
        self, table: Table, points: Floats, nuggets: Floats, advance: Callable[[float], None]
    ) -> tuple[Floats, float]:
        gpu, rows = self._gpu, len(self._group_of_row)
        with gpu.in_turn():
            field = [gpu.upload(each) for each in (points, cuda_field.packed(table, points), nuggets)]
            deviations, squares = gpu.empty((rows,)), gpu.empty((rows,))
            for chosen in self._batches():
                if gpu.download(self._factor(chosen, field, deviations, squares)).any():
                    return np.ones(rows), np.nan
                advance(len(chosen) / len(self._sizes))
            return gpu.download(deviations), float(gpu.download(squares).sum())

    def _batches(self) -> Iterator[Indices]:
        """Groups of like size, since a batch's are all padded to its largest."""
        waiting = np.argsort(-self._sizes, kind="stable")
        while len(waiting):
            order = self._sizes[waiting[0]]
            count = max(1, BYTES_IN_A_BATCH // (8 * order * (order + self._owns.max())))
            yield waiting[:count]
            waiting = waiting[count:]

    def _factor(self, groups: Indices, field: list[OnGpu], deviations: OnGpu, squares: OnGpu) -> OnGpu:
        """Returns LAPACK's status of each group."""
        gpu, count = self._gpu, len(groups)
        order, most, chosen = int(self._sizes[groups[0]]), int(self._owns[groups].max()), gpu.upload(groups)
        factors, solved = gpu.empty((count, order, order)), gpu.empty((count, most, order))
        members = *self._of_averages, self._members, self._bounds[0], chosen
        _launch("fill_groups", (order**2, count), *field, *members, order, factors)
        _launch("fill_units", (order * most, count), order, solved)
        statuses = cuda_calls.potrf_of_each(factors)
        cuda_calls.solve_each_transposed(factors, solved)
        results = self._blocks, deviations, squares
        _launch("keep_rows", (most, count), *self._bounds, chosen, order, factors, solved, *results)
        return statuses

    def times(self, values: Floats) -> Floats:
        gpu, items = self._gpu, (values.shape[1], len(self._group_of_row))
        with gpu.in_turn():
            out, groups = gpu.empty(items[::-1]), (self._group_of_row, self._members, *self._bounds)
            _launch("whiten_rows", items, *groups, self._blocks, gpu.upload(values), out)
            return gpu.download(out)

    def transposed_times(self, rows: Floats) -> Floats:
        gpu, columns, (group_of_member, *of_averages) = self._gpu, rows.shape[1], self._transposed
        with gpu.in_turn():
            parts, out = gpu.empty((len(self._members), columns)), gpu.empty((self._averages, columns))
            groups = group_of_member, *self._bounds, self._blocks
            _launch("spread_rows", (columns, len(parts)), *groups, gpu.upload(rows), parts)
            _launch("add_parts", (columns, len(out)), *of_averages, parts, out)
            return gpu.download(out)

    @cached_property
    def _transposed(self) -> list[OnGpu]:
        """Each member's group; and for each average, its places in the list of members."""
        members = self._groups.members
        marks = np.ones(len(members), np.int8), members, np.arange(len(members) + 1)
        places = csr_array(marks, shape=(len(members), self._averages)).tocsc()
        lists = np.arange(len(self._sizes)).repeat(self._sizes), places.indptr, places.indices
        return [self._gpu.upload(each.astype(np.int64)) for each in lists]

    def entries(self) -> Floats:
        return self._gpu.download(self._blocks)
