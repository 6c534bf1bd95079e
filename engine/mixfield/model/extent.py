"""How far apart the sites lie. These lengths give a search units of the data's own."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mixfield.model.parameters import LENGTH, SPEED, TIME
from mixfield.model.sites import Sites, repeated


@dataclass(frozen=True)
class Extent:
    """Attributes:
    spacing: The median distance from a place to the nearest other.
    closest: The least such distance.
    diameter: The diagonal of the places' bounding box.
    duration: From the first time to the last, or 1 if there are none.
    """

    spacing: float
    closest: float
    diameter: float
    duration: float

    @classmethod
    def of(cls, sites: Sites) -> "Extent":
        places = np.delete(sites.places, repeated(sites.places), axis=0)
        nearest = KDTree(places, balanced_tree=False).query(places, [2])[0]
        diameter = float(np.linalg.norm(np.ptp(places, axis=0)))
        duration = float(np.ptp(sites.times)) if sites.timed else 0.0
        return cls(float(np.median(nearest)), float(np.min(nearest)), diameter, duration or 1.0)

    def in_units(self, units: str) -> float:
        """The data's whole extent in a parameter's units."""
        return {LENGTH: self.diameter, TIME: self.duration, SPEED: self.diameter / self.duration}.get(
            units, 1.0
        )
