"""A model's correlation with its parameters set, which fills blocks of the matrix."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.introspect import opt_func_info
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from mixfield.arrays import Floats, Stored
from mixfield.devices.scratch import scratch, strips
from mixfield.model.distance import chords_to_arcs
from mixfield.model.kernel import Kernel, Theta
from mixfield.model.model import Model
from mixfield.model.sites import Sites
from mixfield.model.tabulation import Values, apply_lags, tabulated

# NumPy's FP64 exp and log are vectorised for AVX-512 alone. Elsewhere the table is twice as fast as a
# closed form, once there are enough numbers to make up for building it.
_EXP_TARGET = opt_func_info("^exp$", "float64").get("exp", {}).get("dd", {}).get("current", "")
FAST_EXP = _EXP_TARGET.startswith(("X86_V4", "AVX512"))
_TABLE_PAYS_FROM = 80_000
# A kernel with its own law in time only halves over its `time_range`, and then falls slowly. For choosing
# neighbours that lag counts as this many ranges, which gives the least error of Vecchia's approximation.
_RANGES_IN_A_TIME_RANGE = 0.3
RATIOS = ("variance2", "nugget2")
"""What a correlation of two variables holds as multiples of the first one's variance."""


class Separations(NamedTuple):
    """Squared distances between coordinates. A kernel with its own law in time has the squared lags apart."""

    squares: Floats
    lags: Floats | None
    kinds: NDArray[np.int8] | None = None
    """With two variables, how many of each pair are the second; and the `dimensions` that they lie in."""
    dimensions: int = 0


@dataclass(frozen=True)
class Correlation:
    """The matrix K = R + diag(nuggets). The variance stays outside, so no precision meets the data's units.

    Its blocks are between `coordinates`, in which the field is isotropic and near means correlated.

    Attributes:
        values: Every parameter but the variance and the nugget, by name. A second variable's variance and
            nugget are divided by the variance.
        noise: The nugget divided by the variance.
        error_weight: One over the variance if the values have known errors, and otherwise zero.
    """

    kernel: Kernel
    distance: str
    values: Values
    noise: float = 0.0
    error_weight: float = 0.0

    @classmethod
    def of(cls, model: Model, theta: Theta) -> "Correlation":
        """`theta` is complete."""
        kind, variance = cls, theta["variance"]
        if model.cokrige:
            from mixfield.model.bivariate import BivariateCorrelation

            kind, theta = BivariateCorrelation, {**theta, **{name: theta[name] / variance for name in RATIOS}}
        values = tuple((name, theta[name]) for name in model.parameters if name not in ("variance", "nugget"))
        return kind(
            model.family, model.distance, values, theta["nugget"] / variance, bool(model.error) / variance
        )

    def parameters(self, model: Model, variance: float) -> dict[str, float]:
        """The inverse of `of`."""
        of_second = {name: self.theta[name] * variance for name in RATIOS * bool(model.cokrige)}
        return {"variance": variance, "nugget": self.noise * variance, **self.theta, **of_second}

    @property
    def kinds(self) -> tuple["Correlation", ...]:
        """The functions of distance that its blocks have: one, or three for two variables."""
        return (self,)

    def heights(self, dimensions: int) -> tuple[float, ...]:
        """What each of the `kinds` is multiplied by."""
        return (1.0,)

    def with_known_noise(self) -> "Correlation":
        """With the sites' own error variances as its only nuggets."""
        return replace(self, noise=0.0, error_weight=1.0)

    @cached_property
    def theta(self) -> Theta:
        return dict(self.values)

    @property
    def numbers(self) -> list[float]:
        """All that tells it from another of the same model. Checkpoints hold these, in this order."""
        return [*self.theta.values(), self.noise, *[self.error_weight] * bool(self.error_weight)]

    def changed(self, **values: float) -> "Correlation":
        return replace(self, values=tuple({**self.theta, **values}.items()))

    @property
    def lag_unit(self) -> float:
        """The distance in `coordinates` that stands for a lag of one `time_range`."""
        return _RANGES_IN_A_TIME_RANGE * self.theta["range"]

    @cached_property
    def geometry(self) -> tuple[float, float, float] | None:
        """The angle, the ratio and the distance for a unit of time. None where coordinates are the points."""
        theta = self.theta
        speed = self.lag_unit / theta["time_range"] if self.kernel.of_time else theta.get("time_scale", 0.0)
        return (
            (theta.get("angle", 0.0), theta.get("ratio", 1.0), speed) if speed or "ratio" in theta else None
        )

    def coordinates(self, points: Floats) -> Floats:
        """Along the long axis, across it over the ratio, and the time as a distance."""
        if self.geometry is None:
            return points
        (angle, ratio, speed), result = self.geometry, points.copy()
        if ratio != 1:
            east, north = math.sin(math.radians(angle)), math.cos(math.radians(angle))
            result[:, 0] = (points[:, 0] * north - points[:, 1] * east) / ratio
            result[:, 1] = points[:, 0] * east + points[:, 1] * north
        if speed:
            result[:, -1] *= speed
        return result

    def nuggets(self, sites: Sites) -> Floats:
        """What each site adds to the diagonal: the nugget and its known error, over the variance."""
        known = 0.0 if sites.error_variances is None else self.error_weight * sites.error_variances
        return np.full(len(sites), self.noise + known)

    def at(self, distance: float) -> float:
        """At one distance along the long axis, in a straight line, and at no lag."""
        return float(self.apply(np.array([distance**2]))[0])

    def along(self, distances: Floats) -> Floats:
        """The kernel's own formula, at distances above zero along the long axis or the arc, and at no lag."""
        with np.errstate(all="ignore"):
            return self.kernel.at(distances.ravel(), dict(self._of_space)).reshape(distances.shape)

    def apply(self, squares: Floats, lags: Floats | None = None) -> Floats:
        """Turn contiguous separations into correlations, in place. The lags are lost."""
        if self.distance == "great-circle":
            chords_to_arcs(squares)
        with np.errstate(divide="ignore", over="ignore"):
            if lags is not None:
                lags *= self.lag_unit**-2
                apply_lags(self.kernel, self._of_time, squares, lags)
            direct = FAST_EXP or squares.size < _TABLE_PAYS_FROM
            if not (direct and self.kernel.in_place(squares, self.theta)):
                tabulated(self.kernel, self._of_space)(squares)
        if lags is not None:
            squares *= lags
        return squares

    @cached_property
    def _of_space(self) -> Values:
        return tuple(
            (name, self.theta[name]) for name in ("range", *(p.name for p in self.kernel.parameters))
        )

    @cached_property
    def _of_time(self) -> Values:
        return tuple((p.name, self.theta[p.name]) for p in self.kernel.of_time if p.name != "time_range")

    def strip(self, first: Floats, second: Floats, out: Floats | None = None) -> Floats:
        """R between a few coordinates and many. Unless it is `out`, the next strip overwrites it."""
        shape = len(first), len(second)
        out = scratch("strip", shape) if out is None else out
        if not self.kernel.of_time:
            return self.apply(cdist(first, second, "sqeuclidean", out=out))
        lags = cdist(first[:, -1:], second[:, -1:], "sqeuclidean", out=scratch("lags", shape))
        return self.apply(cdist(first[:, :-1], second[:, :-1], "sqeuclidean", out=out), lags)

    def between(self, first: Floats, second: Floats) -> Floats:
        """R between two sets of coordinates, with no noise."""
        result = np.empty((len(first), len(second)))
        for rows in strips(*result.shape):
            result[rows] = self.strip(first[rows], second)
        return result

    def fill(self, coordinates: Floats, nuggets: Floats, rows: slice, columns: slice, out: Stored) -> None:
        """Write a block of K. One that meets the diagonal must be square."""
        of_rows, of_columns = coordinates[rows], coordinates[columns]
        for lines in strips(*out.T.shape):
            part = out.T[lines]
            if part.dtype == np.float64 and part.flags.c_contiguous:
                self.strip(of_columns[lines], of_rows, out=part)
            else:
                part[:] = self.strip(of_columns[lines], of_rows)
        if rows == columns:
            np.fill_diagonal(out, 1 + nuggets[rows])

    def separations(self, first: Floats, second: Floats) -> Separations:
        """From coordinates (sets, a, dimensions) and (sets, b, dimensions) to separations (sets, a, b)."""
        if not self.kernel.of_time:
            return Separations(squares_between(first, second), None)
        return Separations(
            squares_between(first[..., :-1], second[..., :-1]),
            squares_between(first[..., -1:], second[..., -1:]),
        )

    def over(self, separations: Separations) -> Floats:
        """R at these separations, which are lost."""
        return self.apply(separations.squares, separations.lags)

    def within(self, separations: Separations, nuggets: Floats) -> Floats:
        """K within each of a stack of small sets, from their `separations` from themselves."""
        squares, lags = (
            separations.squares.copy(),
            None if separations.lags is None else separations.lags.copy(),
        )
        size = squares.shape[1]
        diagonals = squares.reshape(len(squares), -1)[:, :: size + 1]
        # Zeros would send the logarithm, or the table, down its slow path.
        diagonals[:] = squares.max(initial=0.0)
        for part in strips(len(squares), size * size):
            self.apply(squares[part], None if lags is None else lags[part])
        diagonals[:] = 1 + nuggets
        return squares


def squares_between(first: Floats, second: Floats) -> Floats:
    squares = np.zeros((*first.shape[:2], second.shape[1]))
    for a, b in zip(np.moveaxis(first, 2, 0).copy(), np.moveaxis(second, 2, 0).copy(), strict=True):
        difference = a[:, :, None] - b[:, None, :]
        squares += np.square(difference, out=difference)
    return squares
