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
        cokrige: A second variable, laid out as `values` is, or None. One of the two may then be NaN.
        covariate_names: Of the trend's terms, and of the factors' indicators.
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
    cokrige: Floats | None = None
    covariate_names: tuple[str, ...] = ()

    def take(self, points: Indices | NDArray[np.bool_]) -> "Observations":
        return replace(
            self,
            locations=self.locations[points],
            values=np.ascontiguousarray(self.values[:, points]),
            covariates=None if self.covariates is None else self.covariates[points],
            rows=self.rows[points],
            time=None if self.time is None else self.time[points],
            error=None if self.error is None else self.error[points],
            cokrige=None if self.cokrige is None else np.ascontiguousarray(self.cokrige[:, points]),
        )

    def replicate(self, index: int) -> "Observations":
        own = slice(index, index + 1)
        return replace(
            self,
            values=self.values[own],
            cokrige=None if self.cokrige is None else self.cokrige[own],
            description=replace(self.description, planes=self.description.planes[own]),
        )

    def noting(self, *notes: str) -> "Observations":
        return replace(self, notes=(*self.notes, *notes))

    def columns(self) -> Floats:
        """Every number of each point, as one row. A variable that is missing beside the other counts as 0."""
        values = self.values
        if self.cokrige is not None:
            pairs = (self.values, self.cokrige), (self.cokrige, self.values)
            values = np.vstack([np.where(np.isnan(own) & ~np.isnan(other), 0.0, own) for own, other in pairs])
        optional = [each for each in (self.covariates, self.time, self.error) if each is not None]
        return np.column_stack([self.locations, values.T, *optional])
