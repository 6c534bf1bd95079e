"""A correlation and its sites, laid out as cuda_generation.cu reads them."""

import numpy as np
from scipy.spatial import KDTree

from mixfield.arrays import Floats
from mixfield.model.correlation import Correlation
from mixfield.model.distance import EARTH_RADIUS
from mixfield.model.fixed_tables import fixed_tables
from mixfield.model.sites import Sites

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
        table, scale, of_lags = fixed_tables(correlation, self._distances, self._lags, "a GPU", "use the CPU")
        parts = [np.vstack([[t.first, len(t.cubics) - 1, 0, 0], t.cubics]).ravel() for t in (table, *of_lags)]
        starts = _HEADER + np.cumsum([len(part) for part in parts[:2]]) if of_lags else (0, 0)
        radius = EARTH_RADIUS if correlation.distance == "great-circle" else 0.0
        header = [
            correlation.noise,
            correlation.error_weight,
            radius,
            scale,
            correlation.lag_unit**-2,
            *starts,
            0,
        ]
        return np.concatenate([header, *parts]).reshape(-1, 4)


def _limits(coordinates: Floats) -> tuple[float, float]:
    """No distance but zero is below the first, and none is above the second."""
    distinct = np.unique(coordinates, axis=0)
    if len(distinct) == 1:
        return 1.0, 1.0
    closest = float(np.min(KDTree(distinct).query(distinct, [2])[0]))
    return closest, float(np.linalg.norm(np.ptp(distinct, axis=0)))
