"""Newton's method on the exact likelihood alone, for a maximum that the data hardly determine.

Along a ridge or a plateau the error of Vecchia's approximation varies as much as the likelihood itself, so
the approximation can place neither the maximum nor the highest of several shallow ones.
"""

import math

import numpy as np

from mixfield.arrays import Floats
from mixfield.inference.search.approximation import Approximation
from mixfield.inference.search.newton import FLAT, STENCIL, Maximum, climb, interpolate, rises_towards_nearest
from mixfield.inference.search.objective import Objective

# A point that is best for the approximation is seldom more than a standard error from the exact
# likelihood's own best, and one standard error costs this much log-likelihood.
PROMISING = 0.5
# Each climb takes about 50 factorizations.
_MOST_CLIMBS = 4
# Over this step the likelihood's curvature adds less than 1e-6, and every entry of the matrix rounds anew.
_NUDGE = 1e-6
# In standard errors. Over a longer step the likelihood is too far from quadratic.
_WIDEST_STENCIL = 0.3


def rounding_error(objective: Objective, approximation: Approximation, u: Floats) -> float:
    """The size of the exact log-likelihood's rounding here, from a second difference over tiny steps."""
    box = approximation.space.box
    step = _NUDGE * np.where(u > (box.lower + box.upper) / 2, -1.0, 1.0)
    values = [objective.loglik(approximation.space.point(u + count * step)) for count in range(3)]
    return abs(float(np.diff(values, 2)[0])) / 2 if min(values) > -math.inf else math.inf


def highest_maximum(
    objective: Objective, approximation: Approximation, tolerance: float, here: Floats, others: list[Floats]
) -> Maximum:
    """Climb from `here`, and from those of the `others` that are high and seem to lie on another hill."""
    box = approximation.space.box
    found: list[Maximum] = []

    def exact(u: Floats) -> float:
        return objective.loglik(approximation.space.point(u))

    def climb_from(u: Floats) -> None:
        noise = rounding_error(objective, approximation, u)
        # Rounding adds about 4 noise / stencil^2 to a curvature, which must stay below what counts as flat.
        stencil = min(max(STENCIL, 2 * math.sqrt(noise / FLAT)), _WIDEST_STENCIL)
        axes = np.eye(len(u)) / math.sqrt(objective.problem.n)
        if approximation(u) > -math.inf and (
            shape := interpolate(approximation, u, approximation(u), stencil * axes, box)
        ):
            axes = shape.axes()
        # On a ridge that levels off, a Newton step predicts only part of what is left to gain.
        least_gain = min(max(tolerance / 10, noise), tolerance / 2)
        found.append(climb(exact, u, box, least_gain, axes, found, stencil))

    climb_from(here)
    seen = [here]
    for u in sorted(others, key=lambda u: -exact(u)):
        if len(found) > _MOST_CLIMBS or exact(u) < max(maximum.shape.value for maximum in found) - PROMISING:
            break
        # The highest is always climbed, since the valley before it may be too shallow to detect.
        if len(found) == 1 or not rises_towards_nearest(exact, u, [*seen, *(s.shape.centre for s in found)]):
            climb_from(u)
        seen.append(u)
    # Of maxima that are as good as equal, one on a bound says best what the data leave open.
    least = max(maximum.shape.value for maximum in found) - tolerance / 4
    return max(
        (maximum for maximum in found if maximum.shape.value >= least),
        key=lambda maximum: (maximum.reached, box.on_face(maximum.shape.centre).sum(), maximum.shape.value),
    )
