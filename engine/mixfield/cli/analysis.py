"""What the commands share once the data are read: the engine's view of them, and any saved fit."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mixfield.arrays import Floats
from mixfield.cli.files import read_data, switches_of
from mixfield.cli.options import ModelFlags
from mixfield.cli.saved_fit import SavedFit
from mixfield.data.description import Attributes
from mixfield.data.observations import Observations
from mixfield.data.selection import Selection
from mixfield.data.transforms import plane_heights
from mixfield.errors import InputError
from mixfield.inference.problem import Problem
from mixfield.inference.settings import Model, Theta
from mixfield.model.links import BoxCox, Link
from mixfield.model.terms import Design, terms_and_factors


def beside_values(data: Observations) -> dict[str, Any]:
    """The engine's keyword arguments for all but the locations and the values."""
    used = terms_and_factors(data.covariate_names, data.description.factors)[1]
    levels = {name: data.description.factors[name] for name in used}
    covariates = None if data.covariates is None else Design(data.covariates, data.covariate_names, levels)
    return {"covariates": covariates, "time": data.time, "error": data.error, "cokrige": data.cokrige}


@dataclass(frozen=True, eq=False)
class OneField:
    """One replicate of some data, with a model and perhaps its parameters."""

    data: Observations
    model: Model
    theta: Theta | None
    selection: Selection
    saved: SavedFit | None = None
    chosen: int = 0

    @classmethod
    def read(
        cls,
        path: Path,
        selection: Selection,
        flags: ModelFlags,
        fit: Path | None,
        theta: Theta | None,
        replicate: int | None,
        verb: str,
    ) -> "OneField":
        if saved := SavedFit(fit) if fit else None:
            selection = saved.completing(selection)
        elif theta is not None:
            flags.check(theta, **switches_of(path, selection))
        data = read_data(path, selection, saved.line if saved else None)
        field, chosen = _positions(replicate, (len(data.values), len(saved.fits) if saved else 0), verb)
        if saved:
            model, theta = saved.for_data(chosen, flags, data, field)
        else:
            model = flags.for_data(data, theta)
        spherical = model.distance != "euclidean" and data.locations.shape[1] == 2
        return cls(
            replace(data.replicate(field), geographic=data.geographic or spherical),
            model,
            theta,
            selection,
            saved,
            chosen,
        )

    def problem(self) -> Problem:
        return Problem(self.data.locations, self.data.values, self.model, **beside_values(self.data))


def _positions(replicate: int | None, counts: tuple[int, int], verb: str) -> list[int]:
    """The replicate's position in the data and in the fits. A lone field or fit goes with any replicate."""
    available = min((count for count in counts if count > 1), default=1)
    if (replicate is None and available > 1) or not 0 <= (replicate or 0) < available:
        raise InputError(
            f"{verb} takes one of {available} replicates: give --replicate, from 0 to {available - 1}"
        )
    return [(replicate or 0) if count > 1 else 0 for count in counts]


def plane_at(data: Observations, places: Floats) -> Floats:
    """What --detrend took away from one replicate."""
    planes = data.description.planes
    return plane_heights(np.array(planes[0]), places) if planes else np.zeros(len(places))


def link_of(data: Observations) -> Link | None:
    """What undoes --log."""
    return BoxCox(0.0) if data.description.log else None


def quantity_of(data: Observations, model: Model, in_data_units: bool) -> Attributes:
    if in_data_units or not model.transform:
        return data.description.value if in_data_units else data.description.quantity
    name = data.description.value.get("long_name", "value")
    return {"long_name": f"{name} on the normal scale of the {model.transform} transform", "units": "1"}
