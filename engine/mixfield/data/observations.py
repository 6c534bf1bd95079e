"""Points as they come from a file."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mixfield.arrays import Floats, Indices
from mixfield.data.description import Description

TIME_AS_COORDINATE = "no other coordinate is used, so the time is the only one, and the range is in its units"


@dataclass(frozen=True, kw_only=True, eq=False)
class Observations:
    """Fields on shared locations.

    Attributes:
        locations: (n, 1), (n, 2) or (n, 3).
        values: (replicates, n). Targets have no replicates.
        covariates: (n, k), or None.
        rows: Each point's line in a table, or its cell in the NetCDF slice, counted from 1.
        geographic: Whether the file says that x and y are longitude and latitude.
        description: Names and units, and any transform of the values.
        notes: What was taken, and what was dropped and why. A warning starts with `warning: `.
        rounding: For each coordinate, the error that its storage in the file may have caused, if it is known.
        time: (n,), or None. Dates are in days since 1970-01-01.
        error: (n,), each value's known standard deviation, or None.
    """

    locations: Floats
    values: Floats
    covariates: Floats | None
    rows: Indices
    geographic: bool
    description: Description
    notes: tuple[str, ...]
    rounding: tuple[float, ...] = ()
    time: Floats | None = None
    error: Floats | None = None

    def take(self, points: Indices | NDArray[np.bool_]) -> "Observations":
        return replace(
            self,
            locations=self.locations[points],
            values=np.ascontiguousarray(self.values[:, points]),
            covariates=None if self.covariates is None else self.covariates[points],
            rows=self.rows[points],
            time=None if self.time is None else self.time[points],
            error=None if self.error is None else self.error[points],
        )

    def noting(self, *notes: str) -> "Observations":
        return replace(self, notes=(*self.notes, *notes))

    def columns(self) -> Floats:
        """Every number of each point, as one row."""
        optional = [each for each in (self.covariates, self.time, self.error) if each is not None]
        return np.column_stack([self.locations, self.values.T, *optional])
