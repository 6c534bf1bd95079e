"""Longitudes for a linear trend on the sphere, where -100 and 260 must give the same column."""

from dataclasses import dataclass

import numpy as np

from mixfield.arrays import Floats

_LEAST_GAP = 90.0
"""Data that leave this many degrees of longitude empty are a region. Others circle the globe."""


@dataclass(frozen=True)
class Meridians:
    """Longitudes run from `west` to `west` + 360. A trend in longitude jumps at that meridian."""

    west: float

    @classmethod
    def around(cls, locations: Floats) -> "Meridians":
        """For a region, the jump lies opposite to it. For the globe, it lies where the data have it."""
        longitudes = locations[np.abs(locations[:, 1]) < 90, 0]
        if not len(longitudes):
            return cls(-180.0)
        least, most, ring = longitudes.min(), longitudes.max(), np.unique(longitudes % 360)
        gaps = np.diff(ring, append=ring[0] + 360)
        if gaps.max() < _LEAST_GAP:
            usual = (west for west in (-180.0, 0.0) if west <= least and most <= west + 360)
            return cls(next(usual, (least + most) / 2 - 180))
        in_one_piece = 360 - (most - least) > gaps.max() - 1e-6
        edge = least if in_one_piece else (ring[gaps.argmax()] + gaps.max() + 180) % 360 - 180
        return cls(edge - gaps.max() / 2)

    def place(self, locations: Floats) -> Floats:
        """The locations, with one longitude for each place. A pole, which has them all, gets the middle."""
        longitudes = locations[:, 0] - 360 * np.floor((locations[:, 0] - self.west) / 360)
        poles = np.abs(locations[:, 1]) == 90
        return np.column_stack([np.where(poles, self.west + 180, longitudes), locations[:, 1]])
