"""Points as they come from a file."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mixfield.arrays import Floats, Indices
from mixfield.data.description import Description


@dataclass(frozen=True, kw_only=True, eq=False)
class Observations:
    """Fields on shared locations.

    Attributes:
        locations: (n, 2) or (n, 3).
        values: (replicates, n). Targets have no replicates.
        covariates: (n, k), or None.
        rows: Each point's line in a table, or its cell in the NetCDF slice, counted from 1.
        geographic: Whether the file says that x and y are longitude and latitude.
        description: Names and units, and any transform of the values.
        notes: What was taken, and what was dropped and why. A warning starts with `warning: `.
        rounding: For each coordinate, the error that its storage in the file may have caused, if it is known.
    """

    locations: Floats
    values: Floats
    covariates: Floats | None
    rows: Indices
    geographic: bool
    description: Description
    notes: tuple[str, ...]
    rounding: tuple[float, ...] = ()

    def take(self, points: Indices | NDArray[np.bool_]) -> "Observations":
        return replace(
            self,
            locations=self.locations[points],
            values=np.ascontiguousarray(self.values[:, points]),
            covariates=None if self.covariates is None else self.covariates[points],
            rows=self.rows[points],
        )

    def noting(self, *notes: str) -> "Observations":
        return replace(self, notes=(*self.notes, *notes))

    def columns(self) -> Floats:
        """Every number of each point, as one row."""
        covariates = [] if self.covariates is None else [self.covariates]
        return np.hstack([self.locations, self.values.T, *covariates])
