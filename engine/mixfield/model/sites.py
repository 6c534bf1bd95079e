"""Where and when values were observed, and how precisely."""

from dataclasses import dataclass, replace

import numpy as np

from mixfield.arrays import Floats, Indices
from mixfield.model.distance import embed
from mixfield.model.model import Model


@dataclass(frozen=True, eq=False)
class Sites:
    """Attributes:
    points: A row for each site: its embedded location, and then its time if it has one.
    error_variances: The known variance of each value's measurement error, if any is known.
    origin: What was subtracted from the points, so that turning or scaling them loses no digits.
    """

    points: Floats
    timed: bool = False
    error_variances: Floats | None = None
    distance: str = "euclidean"
    origin: Floats | None = None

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
        return points if self.origin is None else points - self.origin

    @property
    def places(self) -> Floats:
        """The points without their times."""
        return self.points[:, :-1] if self.timed else self.points

    @property
    def dimensions(self) -> int:
        """Those that the sites spread in: two on a sphere, and one more for time."""
        return int(self.points.shape[1]) - (self.distance != "euclidean")

    @property
    def exact(self) -> Indices:
        """The sites that have no known error. Without a nugget, no two of them may be the same."""
        return (
            np.arange(len(self))
            if self.error_variances is None
            else np.flatnonzero(self.error_variances == 0)
        )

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
