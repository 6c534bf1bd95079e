"""The columns of the trend, made orthonormal so that their units and origin cost no accuracy."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from mixfield.arrays import Floats
from mixfield.errors import InputError
from mixfield.model.meridians import Meridians

_COLLINEAR = 1e-9


class Trend:
    """An intercept, the coordinates and the covariates, as far as the model has them.

    Attributes:
        basis: Orthonormal columns that span the trend at the observations.
        moved: Whether any longitude was shifted, to give each place one column of the trend.
    """

    def __init__(
        self,
        kind: str,
        locations: Floats,
        covariates: Floats,
        distance: str = "euclidean",
        names: Sequence[str] = (),
    ) -> None:
        """`names` are the covariates', if they have any."""
        self._kind = kind
        self._meridians = (
            Meridians.around(locations) if kind == "linear" and distance != "euclidean" else None
        )
        self.covariate_count = covariates.shape[1]
        raw = self._columns(locations, covariates)
        self.moved = self._meridians is not None and bool((raw[:, 1] != locations[:, 0]).any())
        n, count = raw.shape
        if n < count:
            raise InputError(
                f"the trend has {count} coefficients and there are {n} points: use a simpler trend"
            )
        self._centre = np.zeros(count)
        if kind != "none":
            self._centre[1:] = raw[:, 1:].mean(axis=0)
        centred = raw - self._centre
        self.basis, triangle = np.linalg.qr(centred)
        # What is left of a column must stand out from its own spread, and from the rounding of its entries.
        floor = _COLLINEAR * np.linalg.norm(centred, axis=0) + 1e-14 * np.linalg.norm(raw, axis=0)
        for column in np.flatnonzero(np.abs(triangle.diagonal()) <= floor)[:1]:
            first = count - self.covariate_count
            name = f"covariate {column - first + 1}" if column >= first else f"coordinate {'xyz'[column - 1]}"
            name = names[column - first] if names and column >= first else name
            raise InputError(
                f"the trend's columns are collinear: {name} is constant, or a combination of the columns "
                "before it; leave it out, or use a simpler trend"
            )
        self._to_basis = np.linalg.inv(triangle)

    def _columns(self, locations: Floats, covariates: Floats) -> Floats:
        ones = np.ones((len(locations), 1))
        if self._meridians:
            locations = self._meridians.place(locations)
        return np.hstack(
            [*{"none": [], "constant": [ones], "linear": [ones, locations]}[self._kind], covariates]
        )

    def basis_at(self, locations: Floats, covariates: Floats) -> Floats:
        return (self._columns(locations, covariates) - self._centre) @ self._to_basis

    def coefficients(self, in_basis: Floats) -> tuple[float, ...]:
        """The coefficients of the raw columns."""
        return tuple(self.from_basis(in_basis).tolist())

    def from_basis(self, in_basis: Floats) -> Floats:
        raw = self._to_basis @ in_basis
        raw[:1] -= self._centre @ raw
        return raw


class PairedTrend(Trend):
    """Each of two variables has its own coefficients. Targets are of the first."""

    def __init__(self, first: Trend, second: Trend) -> None:
        self._first, self._second, self._count = first, second, first.basis.shape[1]
        self.basis, self.moved = block_diag(first.basis, second.basis), first.moved or second.moved

    def basis_at(self, locations: Floats, covariates: Floats) -> Floats:
        return np.pad(self._first.basis_at(locations, covariates), ((0, 0), (0, self._count)))

    def from_basis(self, in_basis: Floats) -> Floats:
        first, second = in_basis[: self._count], in_basis[self._count :]
        return np.concatenate([self._first.from_basis(first), self._second.from_basis(second)])
