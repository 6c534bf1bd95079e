"""The average of a field over a square, as a weighted sum of its values at Gauss-Legendre nodes."""

import math
from dataclasses import dataclass

import numpy as np

from mixfield.arrays import Floats
from mixfield.errors import InputError, caution
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites

# A rule's own error adds about (spacing of the nodes / spacing of the data)^3 to a rough field's variance.
_NODES_IN_A_SPACING = 4
_FEWEST_ON_A_SIDE, _MOST_ON_A_SIDE = 8, 24


@dataclass(frozen=True, eq=False)
class Block:
    """`offsets` has a row for each node, which is added to the point at the centre."""

    width: float
    offsets: Floats
    weights: Floats

    @classmethod
    def of(cls, width: float, sites: Sites, spacing: float) -> "Block":
        """An interval on a line, and a level square in three dimensions. `spacing` is that of the data."""
        if not 0 < width < math.inf:
            raise InputError(
                f"the block's width is {width:g}: give one above zero, in the coordinates' units"
            )
        if sites.distance != "euclidean":
            raise InputError(
                f"a block is a square in a plane, and {sites.distance} distance is on the sphere: use "
                "projected coordinates, or average conditional draws over each region"
            )
        wanted = math.ceil(min(_NODES_IN_A_SPACING * width / spacing, 1e6))
        side = min(max(wanted, _FEWEST_ON_A_SIDE), _MOST_ON_A_SIDE)
        if wanted > 2 * side:
            caution(
                f"a block is {width / spacing:.0f} times as wide as the data's spacing, and is averaged over "
                f"only {side} nodes a side, so its variance may be well too large: use smaller blocks, or "
                "draws"
            )
        nodes, weights = np.polynomial.legendre.leggauss(side)
        places = np.array(list(np.ndindex((side,) * min(2, sites.places.shape[1]))))
        offsets = np.zeros((len(places), sites.points.shape[1]))
        offsets[:, : places.shape[1]] = width / 2 * nodes[places]
        return cls(width, offsets, (weights[places] / 2).prod(axis=1))

    def nodes(self, centres: Floats) -> Floats:
        """Those of each centre in turn."""
        return np.reshape(centres[:, None] + self.offsets, (-1, centres.shape[1]))

    def average(self, at_nodes: Floats) -> Floats:
        """From rows as `nodes` gives them, a row for each centre."""
        return self.weights @ at_nodes.reshape(-1, len(self.weights), at_nodes.shape[1])

    def variance(self, correlation: Correlation) -> float:
        """Of the average, over the field's own."""
        offsets = correlation.coordinates(self.offsets)
        return float(self.weights @ correlation.between(offsets, offsets) @ self.weights)
