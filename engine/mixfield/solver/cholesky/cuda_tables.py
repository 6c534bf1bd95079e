"""A correlation and its sites, laid out as cuda_generation.cu reads them."""

import math
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from mixfield.arrays import Floats
from mixfield.errors import InputError
from mixfield.model.correlation import Correlation
from mixfield.model.cubic_table import LOWEST_OCTAVE, CubicTable, vanishing_octave
from mixfield.model.distance import EARTH_RADIUS
from mixfield.model.sites import Sites
from mixfield.model.tabulation import in_ranges, lag_tables

_HEADER = 8


class CudaTables:
    """For one geometry, since that decides the coordinates and how near and far two sites can be.

    Attributes:
        points: A row for each site: three coordinates of space, the time, and its known error's variance.
    """

    def __init__(self, sites: Sites, correlation: Correlation) -> None:
        coordinates, space = correlation.coordinates(sites.points), sites.places.shape[1]
        self.geometry, self.points = correlation.geometry, np.zeros((len(sites), 5))
        self.points[:, :space] = coordinates[:, :space]
        self.points[:, 3] = coordinates[:, -1] if sites.timed else 0.0
        self.points[:, 4] = 0.0 if sites.error_variances is None else sites.error_variances
        apart = bool(correlation.kernel.of_time)
        self._distances = _limits(coordinates[:, :-1] if apart else coordinates)
        self._lags = _limits(coordinates[:, -1:]) if apart else (0.0, 0.0)

    def packed(self, correlation: Correlation) -> Floats:
        """The header, the table of the distance, and any tables of the lag."""
        kernel, theta, (closest, farthest) = correlation.kernel, correlation.theta, self._distances
        of_lags, per_range = [], 1 / theta["range"]
        per_lag = 1 / correlation.lag_unit
        if kernel.of_time:
            shortest, longest = (lag * per_lag for lag in self._lags)
            of_lags = lag_tables(kernel, theta, _octaves(shortest, longest))
            closest *= math.sqrt(kernel.at_lags(np.array([longest]), theta)[0][0])
        if kernel.vanishes_smoothly:
            function, octaves, scale = partial(kernel.at, theta=theta), _octaves(closest, farthest), 1.0
            top = min(octaves.stop, vanishing_octave(function))
            table = CubicTable(function, range(min(octaves.start, top - 1), top))
        else:
            octaves, scale = _octaves(closest * per_range, farthest * per_range), per_range**2
            table = CubicTable(in_ranges(kernel, theta), octaves)
            longest = farthest * (math.pi / 2 if correlation.distance == "great-circle" else 1)
            if table.accurate_below() <= longest**2 * scale:
                raise InputError(
                    f"the {kernel.name} kernel bends or oscillates too sharply to be tabulated, and a GPU "
                    "has it only as a table: use the CPU"
                )
        parts = [np.vstack([[t.first, len(t.cubics) - 1, 0, 0], t.cubics]).ravel() for t in (table, *of_lags)]
        starts = _HEADER + np.cumsum([len(part) for part in parts[:2]]) if of_lags else (0, 0)
        radius = EARTH_RADIUS if correlation.distance == "great-circle" else 0.0
        header = [correlation.noise, correlation.error_weight, radius, scale, per_lag**2, *starts, 0]
        return np.concatenate([header, *parts]).reshape(-1, 4)


def _limits(coordinates: Floats) -> tuple[float, float]:
    """No distance but zero is below the first, and none is above the second."""
    distinct = np.unique(coordinates, axis=0)
    if len(distinct) == 1:
        return 1.0, 1.0
    closest = float(np.min(KDTree(distinct).query(distinct, [2])[0]))
    return closest, float(np.linalg.norm(np.ptp(distinct, axis=0)))


def _octaves(closest: float, farthest: float) -> range:
    """Those of every squared distance but zero, along chords or arcs."""
    if closest < 2.0 ** (LOWEST_OCTAVE / 2 + 1):
        raise InputError(
            f"two locations are {closest:g} apart, too little for a GPU's table: merge them, or rescale"
        )
    return range(math.floor(2 * math.log2(closest)) - 1, math.ceil(2 * math.log2(farthest)) + 2)
