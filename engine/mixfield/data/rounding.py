"""Coordinates that their file has rounded, so that 10.2 is held as 10.19999981.

The coordinates that are fitted are never changed. Their rounding is allowed for where they are compared with
other numbers: the edges of a box, the lines of a grid, and the targets of kriging.
"""

import numpy as np

from mixfield.arrays import Floats
from mixfield.data.observations import Observations

SINGLE = float(np.finfo(np.float32).eps)

# A grid that is built by adding a step many times gathers about this much relative error in FP64.
_DOUBLE = 1e-11
_SAMPLE = 1000


def single_error(points: Observations) -> Floats:
    """For each coordinate, the error that its storage may have caused. It is zero for FP64 numbers."""
    sample = _sample(points)
    # FP64 numbers that all fit in FP32 were once stored so, unless they are as simple as 10.25.
    fits = (sample.astype(np.float32) == sample).all(axis=0) & (sample * 1024 % 1 != 0).any(axis=0)
    error = np.where(fits, 1.5 * SINGLE * np.abs(sample).max(axis=0), 0.0)
    return np.maximum(error, points.rounding or 0.0)


def tolerances(points: Observations) -> Floats:
    """For each coordinate, the largest difference that can be put down to rounding."""
    scale = np.maximum(np.abs(_sample(points)).max(axis=0), 360 * points.geographic)
    return np.asarray(single_error(points) + _DOUBLE * scale)


def at_sites(places: Floats, sites: Floats, error: Floats) -> Floats:
    """`places`, with each one that is a site but for the `error` of its coordinates put exactly there."""
    from scipy.spatial import KDTree

    error = error + _DOUBLE * np.abs(sites).max(axis=0) + 1e-100
    tree = KDTree(sites / error, balanced_tree=False)
    distances, nearest = tree.query(places / error, p=np.inf, distance_upper_bound=1)
    return np.where(np.isfinite(distances)[:, None], sites[np.minimum(nearest, len(sites) - 1)], places)


def _sample(points: Observations) -> Floats:
    """Points from all over the file, with zero in place of a number that is too large for a coordinate."""
    n = len(points.locations)
    sample = points.locations[np.linspace(0, n - 1, min(n, _SAMPLE)).astype(int)]
    return np.where(np.abs(sample) < (720 if points.geographic else 1e8), sample, 0.0)
