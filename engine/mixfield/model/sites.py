"""Where and when values were observed, and how precisely."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mixfield.arrays import Floats, Indices
from mixfield.model.distance import embed
from mixfield.model.model import Model

SECOND = 2.0**-300
"""The last coordinate of a second variable's site. It tells two sites apart, and adds to no distance."""


@dataclass(frozen=True, eq=False)
class Sites:
    """Attributes:
    points: A row for each site: its embedded location, and then its time if it has one.
    error_variances: The known variance of each value's measurement error, if any is known.
    origin: What was subtracted from the points, so that turning or scaling them loses no digits.
    paired: Whether there are two variables. The points then have a last coordinate, 0 or `SECOND`.
    """

    points: Floats
    timed: bool = False
    error_variances: Floats | None = None
    distance: str = "euclidean"
    origin: Floats | None = None
    paired: bool = False

    @classmethod
    def of(cls, model: Model, locations: Floats, time: Floats | None, error: Floats | None) -> "Sites":
        model.check_sites(locations.shape[1])
        sites = cls(locations, time is not None, None if error is None else error**2, model.distance)
        points = sites.points_at(locations, time)
        if not (model.anisotropy or model.time):
            return replace(sites, points=points)
        return replace(sites, points=points - points.min(axis=0), origin=points.min(axis=0))

    def points_at(self, locations: Floats, time: Floats | None) -> Floats:
        """Other places and times, as rows that can be compared with `points`."""
        points = embed(locations, self.distance)
        points = points if time is None else np.column_stack([points, time])
        points = points if self.origin is None else points - self.origin
        return np.column_stack([points, np.zeros(len(points))]) if self.paired else points

    def pair(self, first: Indices, second: Indices) -> "Sites":
        """The first variable at some rows, and then the second, which has no known errors, at some."""
        both, labels = (
            self.take(np.append(first, second)),
            np.repeat([0.0, SECOND], [len(first), len(second)]),
        )
        variances = None if both.error_variances is None else np.where(labels, 0.0, both.error_variances)
        points = np.column_stack([both.points, labels])
        return replace(both, points=points, error_variances=variances, paired=True)

    @property
    def second(self) -> NDArray[np.bool_]:
        """Which sites are the second variable's."""
        return (self.points[:, -1] > 0) & self.paired

    @property
    def times(self) -> Floats:
        """Of sites that are `timed`."""
        return self.points[:, -1 - self.paired]

    @property
    def places(self) -> Floats:
        """The points in space alone."""
        return self.points[:, : self.points.shape[1] - self.timed - self.paired]

    @property
    def dimensions(self) -> int:
        """Those that the sites spread in: two on a sphere, and one more for time."""
        return int(self.points.shape[1]) - (self.distance != "euclidean") - self.paired

    @property
    def exact(self) -> Indices:
        """The sites that have no known error. Without a nugget, no two of them may be the same."""
        return (
            np.arange(len(self))
            if self.error_variances is None
            else np.flatnonzero(self.error_variances == 0)
        )

    @property
    def repeats(self) -> "Sites":
        """Those of the `exact` sites that are the same as an earlier one."""
        return self.take(self.exact[repeated(self.points[self.exact])])

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: Indices) -> "Sites":
        variances = None if self.error_variances is None else self.error_variances[rows]
        return replace(self, points=self.points[rows], error_variances=variances)


def repeated(rows: Floats) -> Indices:
    """The rows that equal an earlier one. This is several times as fast as `np.unique` along an axis."""
    order = np.lexsort(rows.T[::-1])
    ordered = rows[order]
    return np.asarray(order[1:][(ordered[1:] == ordered[:-1]).all(axis=1)])
