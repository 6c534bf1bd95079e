"""A correlation's table as cuda_field.cuh reads it, and the launching of kernels that need it."""

import numpy as np

from mixfield.arrays import Floats
from mixfield.devices import cuda_calls
from mixfield.devices.cuda_calls import OnGpu
from mixfield.devices.kernels.contract import Table

HEADER = "devices/kernels/cuda_field.cuh"


def packed(table: Table, points: Floats) -> Floats:
    """`points` has a row for each coordinate, as it must have on the GPU."""
    parts = table.cubics, table.shrinking, table.damping
    header = [
        *(points.shape[1], len(points) - bool(table.lag_scale or table.rows_of_kind)),
        *(table.first, table.rows_of_kind or len(table.cubics), table.scale, table.radius),
        *(table.rows_of_kind, table.lag_scale, table.first_lag, *np.cumsum([len(part) for part in parts])),
    ]
    return np.concatenate([header, *(part.ravel() for part in parts)])


def launch(file: str, name: str, items: tuple[int, int], *arguments: OnGpu | int) -> None:
    """Queue a kernel, from a file that is named by its path within the package."""
    cuda_calls.launch((HEADER, file), name, items, *arguments)()
