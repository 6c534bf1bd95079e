"""The parsimonious bivariate Matérn of Gneiting, Kleiber and Schlather (2010), as a correlation.

Each variable is divided by its own standard deviation. A site's last coordinate says which variable it has.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from mixfield.arrays import Floats
from mixfield.devices.scratch import scratch
from mixfield.model.correlation import Correlation, Separations, squares_between
from mixfield.model.sites import Sites


@dataclass(frozen=True)
class BivariateCorrelation(Correlation):
    """What takes a distance alone, as `at` does, is of the first variable."""

    @cached_property
    def kinds(self) -> tuple[Correlation, ...]:
        first, second = self.theta["smoothness"], self.theta["smoothness2"]
        return tuple(
            Correlation(self.kernel, self.distance, (("range", self.theta["range"]), ("smoothness", each)))
            for each in (first, (first + second) / 2, second)
        )

    def heights(self, dimensions: int) -> tuple[float, float, float]:
        """Of each kind at distance zero."""
        first, mean, second = (
            math.lgamma(kind.theta["smoothness"] + dimensions / 2) - math.lgamma(kind.theta["smoothness"])
            for kind in self.kinds
        )
        return 1.0, self.theta["correlation"] * math.exp((first + second) / 2 - mean), 1.0

    def coordinates(self, points: Floats) -> Floats:
        if self.geometry is None:
            return points
        return np.column_stack([super().coordinates(points[:, :-1]), points[:, -1]])

    def nuggets(self, sites: Sites) -> Floats:
        noises = np.where(sites.second, self.theta["nugget2"] / self.theta["variance2"], self.noise)
        return np.asarray(noises + Correlation.nuggets(replace(self, noise=0.0), sites))

    def with_known_noise(self) -> Correlation:
        return super().with_known_noise().changed(nugget2=0.0)

    def strip(self, first: Floats, second: Floats, out: Floats | None = None) -> Floats:
        out = scratch("strip", (len(first), len(second))) if out is None else out
        heights = self.heights(first.shape[1] - 1)
        for one, other in np.ndindex(2, 2):
            rows, columns = (first[:, -1] > 0) == one, (second[:, -1] > 0) == other
            if (squares := cdist(first[rows, :-1], second[columns, :-1], "sqeuclidean")).size:
                out[np.ix_(rows, columns)] = heights[one + other] * self.kinds[one + other].apply(squares)
        return out

    def separations(self, first: Floats, second: Floats) -> Separations:
        kinds = np.add(first[:, :, None, -1] > 0, second[:, None, :, -1] > 0, dtype=np.int8)
        return Separations(
            squares_between(first[..., :-1], second[..., :-1]), None, kinds, first.shape[2] - 1
        )

    def over(self, separations: Separations) -> Floats:
        result = np.empty(separations.squares.shape)
        for number, (kind, height) in enumerate(
            zip(self.kinds, self.heights(separations.dimensions), strict=True)
        ):
            pairs = separations.kinds == number
            apart = pairs & (separations.squares > 0)
            result[pairs] = height
            result[apart] = height * kind.apply(separations.squares[apart]) if apart.any() else 0.0
        return result

    def within(self, separations: Separations, nuggets: Floats) -> Floats:
        result = self.over(separations)
        result.reshape(len(result), -1)[:, :: result.shape[1] + 1] = 1 + nuggets
        return result
