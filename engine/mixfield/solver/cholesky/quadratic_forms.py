"""Quadratic forms in K, which is generated in FP64 a block at a time and never held."""

import numpy as np

from mixfield.arrays import Floats
from mixfield.devices.scratch import strips
from mixfield.linalg.team import Team
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites

_ROWS_IN_TASK = 256


def quadratic_forms(
    correlation: Correlation, sites: Sites, columns: Floats, team: Team, threads: int
) -> Floats:
    """w^T K w for each column w, from K's lower triangle."""
    points, nuggets = correlation.coordinates(sites.points), correlation.nuggets(sites)
    starts = range(0, len(points), _ROWS_IN_TASK)
    shares = np.empty((len(starts), columns.shape[1]))

    def add(start: int) -> None:
        rows = slice(start, start + _ROWS_IN_TASK)
        own = columns[rows]
        products = correlation.strip(points[rows], points[rows]) @ own + nuggets[rows, None] * own
        for earlier in strips(start, len(own)):
            products += correlation.strip(points[rows], points[earlier]) @ (2 * columns[earlier])
        shares[start // _ROWS_IN_TASK] = np.vecdot(own.T, products.T)

    team.divide(shares, add, starts, threads)
    return np.asarray(shares.sum(axis=0))
