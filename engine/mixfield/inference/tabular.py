"""Results as pandas and xarray objects. Those are imported only here, and only when one is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mixfield.arrays import Floats, Indices
from mixfield.errors import InputError
from mixfield.inference.labels import check_index

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@dataclass(frozen=True, eq=False)
class Labels:
    """How the caller knew some points.

    Attributes:
        places: Their coordinates and times by name, if they came as arrays.
        index: That of their data frame.
        grid, cells: The labelled array that they came from, and their places in it once it is flattened.
    """

    places: Mapping[str, Floats]
    index: Any = None
    grid: Any = None
    cells: Indices | None = None

    @classmethod
    def of(cls, given: Any, locations: Floats, time: Floats | None) -> "Labels":
        if hasattr(given, "iloc"):
            return cls({}, given.index)
        return cls(dict(zip("xyz", locations.T, strict=False)) | ({} if time is None else {"time": time}))

    def at_points(self, given: Any, what: str) -> Any:
        """A labelled array is taken at the grid's cells. Anything else is matched by position."""
        if self.grid is None or not hasattr(given, "coords"):
            check_index(self.index, **{what: given})
            return given
        try:
            full = given.sel({name: self.grid[name] for name in self.grid.indexes if name in given.dims})
            return full.broadcast_like(self.grid).transpose(*self.grid.dims).to_numpy().ravel()[self.cells]
        except (KeyError, ValueError) as error:
            raise InputError(f"{what} is not on the targets' grid: give it their coordinates") from error


def as_frame(columns: Mapping[str, Any], labels: Labels | None = None) -> "pd.DataFrame":
    import pandas as pd

    labels = labels or Labels({})
    return pd.DataFrame({**labels.places, **columns}, index=labels.index)


def as_dataset(columns: Mapping[str, Any], labels: Labels | None = None, row: str = "point") -> "xr.Dataset":
    """On the caller's grid, with NaN in any cell that was left out, or else along one dimension."""
    import xarray as xr

    if labels is not None and (grid := labels.grid) is not None:
        full = np.full((len(columns), grid.size), np.nan)
        full[:, labels.cells] = list(columns.values())
        arrays = {
            name: (grid.dims, cells.reshape(grid.shape)) for name, cells in zip(columns, full, strict=True)
        }
        return xr.Dataset(arrays, grid.coords)
    frame = as_frame(columns, labels)
    frame = frame.rename_axis(row) if frame.index.names == [None] else frame
    return frame.to_xarray().set_coords(list(labels.places if labels else ()))


class Tabular:
    """A result that is a table. A subclass gives its columns."""

    _labels: Labels | None = None
    _row = "point"

    def _columns(self) -> Mapping[str, Any]:
        raise NotImplementedError

    def to_pandas(self) -> "pd.DataFrame":
        """As a data frame. Points that came in one keep its index."""
        return as_frame(self._columns(), self._labels)

    def to_xarray(self) -> "xr.Dataset":
        """As a dataset. Points that came as a grid keep its coordinates."""
        return as_dataset(self._columns(), self._labels, self._row)
