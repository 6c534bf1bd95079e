"""Longitudes, moved by whole turns so that a region is in one piece."""

import numpy as np

from mixfield.arrays import Floats


def wrap_longitudes(locations: Floats, middle: float) -> Floats:
    """Bring each longitude within 180 degrees of `middle`."""
    wrapped = locations.copy()
    wrapped[:, 0] -= 360 * np.round((locations[:, 0] - middle) / 360)
    return wrapped


def beside(locations: Floats, others: Floats) -> Floats:
    """`locations`, on the same turn as `others`."""
    return wrap_longitudes(locations, (others[:, 0].min() + others[:, 0].max()) / 2)


def in_one_piece(locations: Floats) -> Floats:
    """Join a region under 180 degrees wide that the meridian of 0 or of 180 tears in two."""
    # A column may be called `lon` and hold metres.
    if np.ptp(locations[:, 0]) > 180 and np.all(np.abs(locations[:, :2]) <= (360, 90)):
        for middle in (0, 180):
            wrapped = wrap_longitudes(locations, middle)
            if np.ptp(wrapped[:, 0]) < 180:
                return wrapped
    return locations
