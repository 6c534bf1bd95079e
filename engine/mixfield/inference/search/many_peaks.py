"""A scan of the exact likelihood along the range, for a kernel that is known to have many peaks there."""

import math

import numpy as np

from mixfield.arrays import Floats
from mixfield.inference.search.approximation import Guide
from mixfield.inference.search.newton import Summit, climb
from mixfield.inference.search.objective import Objective

# In the log range. The spherical kernel's peaks lie a tenth to a half apart, and more densely with more data.
_STEP, _MOST_STEPS = 0.04, 120
# The scan ends on either side when the likelihood has lain this far below its best for some steps together.
_DEPTH, _STEPS_IN_DEPTH = 8.0, 8
# A point of the scan is seldom further than this below the peak beside it.
_PROMISING = 1.5
_MOST_CLIMBS = 5


def highest_peak(objective: Objective, guide: Guide, tolerance: float, here: Floats) -> Summit:
    """The other coordinates keep their values along the scan, since they hardly depend on the range's."""
    space, found = guide.space, []
    axis = space.names.index("range")

    def exact(u: Floats) -> float:
        return objective.loglik(space.point(u))

    # A variance that is searched for grows with the range, in step with the slope of the variogram.
    direction = np.isin(space.names, ("range", "variance")).astype(float)
    scan, best = [here], exact(here)
    for sign in (-1, 1):
        u, low = here, 0
        for _ in range(_MOST_STEPS):
            # Beyond the data's diameter no pair of sites passes the range, and the likelihood is smooth.
            smooth = space.point(u).correlation.at(objective.problem.extent.diameter) > 0.3
            u = space.box.clip(u + sign * direction * (10 * _STEP if smooth else _STEP))
            scan.append(u)
            best = max(best, exact(u))
            low = low + 1 if exact(u) < best - _DEPTH else 0
            if low >= _STEPS_IN_DEPTH or space.box.on_face(u)[axis]:
                break
    scan.sort(key=lambda u: u[axis])
    values = [-math.inf, *map(exact, scan), -math.inf]
    peaks = [u for i, u in enumerate(scan) if values[i + 1] >= max(*values[i : i + 3], best - _PROMISING)]
    axes = np.eye(len(here)) / math.sqrt(objective.problem.n)
    for u in sorted(peaks, key=lambda u: -exact(u))[:_MOST_CLIMBS]:
        found.append(climb(exact, u, space.box, tolerance / 10, axes))
    return max(found, key=lambda summit: summit.shape.value)
