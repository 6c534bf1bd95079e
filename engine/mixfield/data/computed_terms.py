"""The trend's columns that follow from a place alone: terms of the coordinates, and of rasters."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from mixfield.arrays import Floats
from mixfield.data.names import matches
from mixfield.data.observations import Observations
from mixfield.data.raster.reading import is_raster_name, sample
from mixfield.errors import InputError, caution
from mixfield.model.blocks import Block
from mixfield.model.terms import Term, indicator_names

_CHECKED = 1000


class ComputedTerms:
    """A column counts as one only if computing it at the data's own sites gives the data's column."""

    def __init__(self, data: Observations) -> None:
        self._data, self._columns = data, dict[int, Callable[[Floats], Floats]]()
        some = data.take(np.arange(0, len(data.rows), len(data.rows) // _CHECKED + 1))
        for at, name in enumerate(data.covariate_names):
            with suppress(InputError):
                self._add(at, name, some)

    def _add(self, at: int, name: str, some: Observations) -> None:
        assert some.covariates is not None
        if factor := indicator_names(some.description.factors).get(name):
            term = Term(name, (factor,), partial(_is_level, name.removeprefix(f"{factor}=")))
        else:
            term = Term.parse(name, self._is_known)
        if not all(map(self._is_known, term.columns)):
            return

        def at_places(places: Floats) -> Floats:
            return term.values(partial(self._numbers, places))

        if np.allclose(at_places(some.locations), some.covariates[:, at], rtol=1e-6, atol=0):
            self._columns[at] = at_places
        elif any(map(is_raster_name, term.columns)):
            caution(
                f"{name} does not have the values at the data's sites that it had in the fit, so the trend "
                "at the targets may be wrong: give the raster that was fitted, or fit again"
            )

    def _is_known(self, name: str) -> bool:
        return is_raster_name(name) or bool(matches(name, self._data.description.names))

    def _numbers(self, places: Floats, name: str) -> Floats:
        names = self._data.description.names
        if found := matches(name, names):
            return places[:, names.index(found[0])]
        return sample(name, replace(self._data, locations=places))

    def at(self, places: Floats, covariates: Floats | None, block: Block | None = None) -> Floats | None:
        """The targets' covariates, with those computed at `places`, or averaged over a block about each."""
        if covariates is None or not self._columns:
            return covariates
        result = covariates.copy()
        for at, column in self._columns.items():
            if block is None:
                result[:, at] = column(places)
                continue
            at_nodes = column(replace(block, offsets=block.offsets[:, : places.shape[1]]).nodes(places))
            known = np.isfinite(at_nodes)
            total, weight = block.average(np.column_stack([np.where(known, at_nodes, 0.0), known])).T
            np.divide(total, weight, out=result[:, at], where=weight > 0)
        return result


def _is_level(level: str, codes: Floats) -> Floats:
    return np.where(np.isnan(codes), np.nan, np.char.mod("%.15g", codes) == level)
