"""A correlation at some sites, laid out for the kernels."""

from dataclasses import dataclass

import numpy as np

from mixfield.arrays import Floats
from mixfield.devices.kernels.contract import Table
from mixfield.model.correlation import Correlation
from mixfield.model.cubic_table import CubicTable
from mixfield.model.distance import EARTH_RADIUS
from mixfield.model.fixed_tables import fixed_tables
from mixfield.model.sites import Sites

# Proxy points lie in and about the boxes of the sites, so they can be nearer and further than any two sites.
_NEARER, _FURTHER = 64.0, 4.0


@dataclass(frozen=True, eq=False)
class Field:
    """`points` has the coordinates in which the field is isotropic, with a row for each dimension."""

    correlation: Correlation
    table: Table
    points: Floats
    nuggets: Floats
    on_sphere: bool

    @property
    def places(self) -> Floats:
        """Without the last row that tells two variables apart."""
        return self.points[:-1] if self.table.rows_of_kind else self.points


class Layout:
    """Sites, which can be given any correlation.

    Args:
        for_proxies: The table must serve the iterative solver's proxy points too. Otherwise it is a GPU's.
    """

    def __init__(self, sites: Sites, for_proxies: bool = True) -> None:
        self.sites, self._points = sites, sites.points
        self._further = _FURTHER if for_proxies else 1.0
        self._refusal = (
            ("the iterative solver", "use --solver cholesky") if for_proxies else ("a GPU", "use the CPU")
        )
        self._on_sphere = sites.distance != "euclidean"
        if not self._on_sphere:
            # Far from the origin, proxy points would lose digits. This subtraction loses none.
            low, high = sites.points.min(axis=0), sites.points.max(axis=0)
            self._points = sites.points - np.where((low > 0) & (high < 2 * low), low, 0.0)
            self._points -= np.where((high < 0) & (low > 2 * high), high, 0.0)
        steps = (np.diff(np.sort(column)) for column in self._points.T)
        self._gaps = np.array([step[step > 0].min(initial=np.inf) for step in steps])
        self._last: tuple[object, Floats, Floats] | None = None

    def field(self, correlation: Correlation) -> Field:
        if self._last is None or self._last[0] != correlation.geometry:
            rows = correlation.coordinates(self._points).T
            blank = np.zeros((max(0, 2 - self.sites.places.shape[1]), rows.shape[1]))
            points = np.ascontiguousarray(np.vstack([blank, rows]))
            self._last = correlation.geometry, points, np.ptp(points, axis=1)
        _, points, extents = self._last
        gaps, apart = self._gaps.copy(), bool(correlation.kernel.of_time)
        if self.sites.paired:
            gaps, extents = gaps[:-1], extents[:-1]
        if correlation.geometry and self.sites.timed:
            gaps[-1] *= correlation.geometry[2]
        distances = _limits(gaps[: -1 if apart else None], extents[: -1 if apart else None], self._further)
        lags = _limits(gaps[-1:], extents[-1:], self._further)
        (table, scale, of_lags), *others = (
            fixed_tables(kind, distances, lags, *self._refusal) for kind in correlation.kinds
        )
        shrinking, damping = map(_with_zero, of_lags) if of_lags else [np.ones((1, 4))] * 2
        packed = Table(
            _with_zero(table),
            table.first - 1,
            float(scale),
            float(EARTH_RADIUS) if correlation.distance == "great-circle" else 0.0,
            shrinking,
            damping,
            of_lags[0].first - 1 if of_lags else 0,
            float(correlation.lag_unit**-2) if of_lags else 0.0,
        )
        if others:
            packed = _of_kinds(packed, [table, *(each[0] for each in others)], correlation.heights(len(gaps)))
        return Field(correlation, packed, points, correlation.nuggets(self.sites), self._on_sphere)


def _of_kinds(first: Table, tables: list[CubicTable], heights: tuple[float, ...]) -> Table:
    """One after another, each extended to the same squared distances."""
    bits = np.arange(min(t.first for t in tables) - 1, max(t.first + len(t.cubics) for t in tables))
    parts = [
        height * _with_zero(table).take(bits - table.first + 1, axis=0, mode="clip")
        for table, height in zip(tables, heights, strict=True)
    ]
    return first._replace(cubics=np.vstack(parts), first=int(bits[0]), rows_of_kind=len(bits))


def _limits(gaps: Floats, extents: Floats, further: float) -> tuple[float, float]:
    if not extents.any():
        return 1.0, 1.0
    return float(gaps.min()) / _NEARER, float(np.linalg.norm(extents)) * further


def _with_zero(table: CubicTable) -> Floats:
    """Aligned, so that no row straddles two lines of the cache."""
    room = np.empty(table.cubics.size + 8)
    cubics = room[-room.ctypes.data // 8 % 4 :][: table.cubics.size + 4].reshape(-1, 4)
    cubics[0], cubics[1:] = (1.0, 0.0, 0.0, 0.0), table.cubics
    return cubics
