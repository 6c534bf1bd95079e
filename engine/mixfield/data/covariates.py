"""The trend's terms and factors, from a file's columns and from rasters; and a second variable."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mixfield.arrays import Floats
from mixfield.data.names import listing, matches
from mixfield.data.observations import Observations
from mixfield.data.raster.reading import is_raster_name, sample, system_of
from mixfield.data.selection import Selection
from mixfield.errors import InputError
from mixfield.model.terms import Factor, Levels, Term, check_levels, indicator_name, indicator_names


@dataclass(frozen=True)
class Wanted:
    """What a selection asks of a file that `has` some names. Any other name that ends in .tif is a raster."""

    terms: list[Term]
    factors: tuple[str, ...]
    has: Callable[[str], bool]
    coordinates: Sequence[str]

    @classmethod
    def of(
        cls, selection: Selection, has: Callable[[str], bool], coordinates: Sequence[str] = ()
    ) -> "Wanted":
        """Targets need no columns of the data's names for their `coordinates`."""
        terms = [
            Term.parse(text, lambda name: has(name) or is_raster_name(name)) for text in selection.covariates
        ]
        return cls(terms, selection.factors, has, coordinates)

    def _is_elsewhere(self, name: str) -> bool:
        return not self.has(name) and (is_raster_name(name) or bool(matches(name, self.coordinates)))

    @property
    def plain(self) -> list[str]:
        """The file's columns that are covariates as they stand. The others may be coordinates too."""
        return [term.text for term in self.terms if term.text in term.columns and term.text in self.numeric]

    @property
    def numeric(self) -> list[str]:
        names = (name for term in self.terms for name in term.columns if not self._is_elsewhere(name))
        return list(dict.fromkeys(names))

    @property
    def categorical(self) -> list[str]:
        return [name for name in self.factors if not self._is_elsewhere(name)]

    def added_to(
        self,
        points: Observations,
        numbers: Callable[[str], Floats],
        cells: Callable[[str], Any],
        levels: Levels | None = None,
    ) -> Observations:
        """With the data's `levels`, any other is refused.

        Without, each has a column until `with_contrasts`.
        """
        if not (self.terms or self.factors):
            return points

        def read(from_file: Callable[[str], Any]) -> Callable[[str], Any]:
            def column(name: str) -> Any:
                nonlocal points
                if not self._is_elsewhere(name):
                    return from_file(name)
                if axis := matches(name, self.coordinates):
                    return points.locations[:, self.coordinates.index(axis[0])]
                sampled = sample(name, points)
                # Coordinates of no known system were taken to be in the raster's, and so now have one.
                if not (points.description.crs or points.geographic):
                    points = replace(points, description=replace(points.description, crs=system_of(name)))
                return sampled

            return column

        columns, names = (
            [term.values(read(numbers)) for term in self.terms],
            [term.text for term in self.terms],
        )
        found = {}
        for factor in (Factor.of(name, read(cells)(name)) for name in self.factors):
            known = found[factor.name] = list((levels or {}).get(factor.name, factor.levels))
            factor.refuse_other_levels(known)
            if not known:
                raise InputError(f"the factor {factor.name} is missing in every row: leave it out")
            first = int(factor.name in (levels or {}))
            columns.append(factor.indicators(known)[:, first:])
            names += [indicator_name(factor.name, level) for level in known[first:]]
        description = replace(points.description, factors=found)
        return replace(
            points, covariates=np.column_stack(columns), covariate_names=tuple(names), description=description
        )


def with_second_variable(points: Observations, numbers: Floats, name: str) -> Observations:
    if len(numbers) not in (1, len(points.values)):
        raise InputError(
            f"{name} has {len(numbers)} replicates, and the value {len(points.values)}: give both as many"
        )
    description = replace(points.description, cokrige_name=points.description.cokrige_name or name)
    return replace(points, cokrige=np.broadcast_to(numbers, points.values.shape), description=description)


def check_defined(points: Observations) -> None:
    columns = dict(
        zip(points.covariate_names, () if points.covariates is None else points.covariates.T, strict=False)
    )
    if points.cokrige is not None:
        columns[str(points.description.cokrige_name)] = points.cokrige[0]
    for name, column in columns.items():
        if len(bad := points.rows[np.isinf(column)]) and name.startswith(("sqrt(", "log(")):
            raise InputError(
                f"{name} is not defined in row {listing(bad, 5)}: a root needs zero or more, and a "
                "logarithm more than zero. Use another term, or mask those points"
            )


def with_contrasts(points: Observations) -> Observations:
    """Each factor keeps the levels that these points have, and the first of them loses its column."""
    if points.covariates is None or not points.description.factors:
        return points
    columns, factors = dict(enumerate(points.covariate_names)), dict(points.description.factors)
    used = {name for at, name in columns.items() if points.covariates[:, at].any()}
    every = set()
    for factor, levels in points.description.factors.items():
        if indicator_name(factor, levels[0]) in columns.values():
            every |= {indicator_name(factor, level) for level in levels}
            factors[factor] = [level for level in levels if indicator_name(factor, level) in used]
            check_levels(factor, factors[factor])
            points = points.noting(f"factor {factor}: levels {listing(factors[factor], 12)}")
    kept = [at for at, name in columns.items() if name not in every or name in indicator_names(factors)]
    assert points.covariates is not None
    return replace(
        points,
        covariates=points.covariates[:, kept],
        covariate_names=tuple(columns[at] for at in kept),
        description=replace(points.description, factors=factors),
    )
