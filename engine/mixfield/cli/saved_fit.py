"""`--fit FIT.nc`: what a saved fit lends to a command, and whether the data are the ones that it fitted."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mixfield.arrays import Floats
from mixfield.cli.messages import warn
from mixfield.cli.options import ModelFlags
from mixfield.cli.statuses import note_version, warn_of_status
from mixfield.data.names import listing
from mixfield.data.observations import Observations
from mixfield.data.selection import Selection
from mixfield.errors import InputError, NumericalError
from mixfield.inference.fitted import Fit
from mixfield.inference.settings import Model, Theta
from mixfield.store.fit_file import load_description, load_fits


class SavedFit:
    def __init__(self, path: Path) -> None:
        self.fits, self._description = load_fits(path), load_description(path)

    def completing(self, selection: Selection) -> Selection:
        """With the fit's covariates, unless the flags name some."""
        return replace(selection, covariates=selection.covariates or self.fits[0].covariate_names)

    def for_data(
        self, chosen: int, flags: ModelFlags, data: Observations, field: int, selection: Selection
    ) -> tuple[Model, Theta]:
        """The model and the estimate of fit number `chosen`, to krige from that `field` of the data."""
        fit, fitted, read = self.fits[chosen], self._description.transforms, data.description.transforms
        if fitted != read:
            raise InputError(
                f"the fit was made with {fitted or 'no transform'}, and the data are read with "
                f"{read or 'none'}: give --log and --detrend as for the fit"
            )
        if fit.theta is None:
            raise NumericalError(f"this fit has no estimate to predict from: {fit.message}")
        flags.check_against(fit.model, fit.theta)
        _check_counts(fit, data)
        warn_of_status(fit, "the fit's status is " * (fit.status != "converged"))
        note_version([fit], "fit again")
        same = np.array_equal(fit.locations, data.locations) and np.array_equal(
            fit.values, data.values[field]
        )
        if not same:
            warn(
                f"these {len(data.rows)} points are not the {fit.n} that were fitted: kriging from them with "
                "the fit's parameters, which is right only if they are the same quantity in the same units"
            )
        if fit.covariates is not None and data.covariates is not None:
            known = fit.covariate_names
            if (
                _columns(fit.covariates) != _columns(data.covariates)
                if same
                else known and _folded(known) != _folded(selection.covariates)
            ):
                warn(
                    f"the covariates here ({listing(selection.covariates)}) are not those that were fitted"
                    + f" ({listing(known)})" * bool(known)
                    + ": the fit's parameters describe what is left after its own trend, so fit again with "
                    "these unless they are the same quantities"
                )
        return fit.model, fit.theta


def _check_counts(fit: Fit, data: Observations) -> None:
    had, has = (0 if array is None else array.shape[1] for array in (fit.covariates, data.covariates))
    if had != has:
        remedy = (
            "leave --covariates out" if fit.covariate_names or not had else "give --covariates as for the fit"
        )
        raise InputError(f"the fit has {had} covariates, and the data have {has}: {remedy}")
    if (had := fit.locations.shape[1]) != (has := data.locations.shape[1]):
        raise InputError(f"the fit has {had} coordinates, and the data have {has}: give --z as for the fit")


def _columns(covariates: Floats) -> set[bytes]:
    """The trend is estimated again from the data, so the order of its columns does not matter."""
    return {column.tobytes() for column in covariates.T}


def _folded(names: tuple[str, ...]) -> set[str]:
    return {name.casefold() for name in names}
