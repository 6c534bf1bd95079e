"""`--fit FIT.nc`: what a command takes from a saved fit, and whether the data are the ones that it fitted."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mixfield.arrays import Floats
from mixfield.cli.messages import warn
from mixfield.cli.options import ModelFlags
from mixfield.cli.statuses import note_version, warn_of_status
from mixfield.data.description import Description, holds_dates
from mixfield.data.names import listing
from mixfield.data.observations import Observations
from mixfield.data.selection import Selection
from mixfield.errors import InputError, NumericalError
from mixfield.inference.fitted import Fit
from mixfield.inference.settings import Model, Theta
from mixfield.model.terms import terms_and_factors
from mixfield.store.fit_file import load_description, load_fits


class SavedFit:
    def __init__(self, path: Path) -> None:
        self.fits, self._description = load_fits(path), load_description(path)

    def completing(self, selection: Selection) -> Selection:
        """With the names of all that the fit has beside its values, unless the flags give others."""
        terms, factors = terms_and_factors(self.fits[0].covariate_names, self.fits[0].factors)
        return replace(
            selection,
            covariates=selection.covariates or terms,
            factors=selection.factors or factors,
            cokrige=selection.cokrige or self._description.cokrige_name,
            time=selection.time or self._description.time_name,
            error=selection.error or self._description.error_name,
        )

    @property
    def line(self) -> Description | None:
        """For a fit in one dimension, the names under which its coordinate and value are sought in DATA."""
        return self._description if len(self._description.names) == 1 else None

    def for_data(self, chosen: int, flags: ModelFlags, data: Observations, field: int) -> tuple[Model, Theta]:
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
        _check_times(fit, self._description, data)
        warn_of_status(fit, "the fit's status is " * (fit.status != "converged"))
        note_version([fit], "fit again")
        pairs = (
            (fit.locations, data.locations),
            (fit.values, data.values[field]),
            (fit.time, data.time),
            (fit.cokrige, None if data.cokrige is None else data.cokrige[field]),
        )
        same = all(_equal(*pair) for pair in pairs)
        if (fit.error is None) != (data.error is None) or (same and not _equal(fit.error, data.error)):
            warn(
                "the known errors here are not those that were fitted: the fit's nugget is the noise that "
                "its own errors left over, so fit again with these unless that noise is the same"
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
                else known and _folded(known) != _folded(data.covariate_names)
            ):
                warn(
                    f"the covariates here ({listing(data.covariate_names)}) are not those that were fitted"
                    + f" ({listing(known)})" * bool(known)
                    + ": the fit's parameters describe what is left after its own trend, so fit again with "
                    "these unless they are the same quantities"
                )
        return replace(fit.model, time=data.time is not None, error=data.error is not None), fit.theta


def _equal(first: Floats | None, second: Floats | None) -> bool:
    return first is second or (
        first is not None and second is not None and np.array_equal(first, second, equal_nan=True)
    )


def _check_times(fit: Fit, fitted: Description, data: Observations) -> None:
    """The fit's parameters are in the units of its times."""
    if (fit.time is None) != (data.time is None):
        raise InputError(
            "the fit has no time, and the data have one: leave out --time, or fit again with it"
            if fit.time is None
            else "the fit has a time, and the data have none: name the data's times with --time"
        )
    pairs = [(fitted.time, data.description.time)]
    if len(fitted.coordinates) == 1:
        pairs.append((fitted.coordinates[0], data.description.coordinates[0]))
    for had, has in pairs:
        if had and holds_dates(had) != holds_dates(has):
            there, here = ("dates", "plain numbers") if holds_dates(had) else ("plain numbers", "dates")
            raise InputError(
                f"the fit was made with {there}, and the data have {here}: give {there}, or fit again"
            )
    units = [about.get("units", "").lower() for about in pairs[0]]
    if all(units) and units[0] != units[1]:
        raise InputError(
            f"the fit's times are in {units[0]}, and the data's in {units[1]}: convert them, or fit again"
        )


def _check_counts(fit: Fit, data: Observations) -> None:
    if (fit.cokrige is None) != (data.cokrige is None):
        raise InputError("the fit has one variable: leave out --cokrige, or fit again with it")
    had, has = (0 if array is None else array.shape[1] for array in (fit.covariates, data.covariates))
    terms = [
        len(terms_and_factors(each.covariate_names, known)[0])
        for each, known in ((fit, fit.factors), (data, data.description.factors))
    ]
    if had != has and not (fit.factors and terms[0] == terms[1]):
        remedy = (
            "leave --covariates out" if fit.covariate_names or not had else "give --covariates as for the fit"
        )
        raise InputError(f"the fit has {had} covariates, and the data have {has}: {remedy}")
    if (had := fit.locations.shape[1]) != (has := data.locations.shape[1]):
        flags = "--x and --y" if 1 in (had, has) else "--z"
        raise InputError(
            f"the fit has {had} coordinate{'s' * (had > 1)}, and the data have {has}: "
            f"give {flags} as for the fit"
        )


def _columns(covariates: Floats) -> set[bytes]:
    """The trend is estimated again from the data, so the order of its columns does not matter."""
    return {column.tobytes() for column in covariates.T}


def _folded(names: tuple[str, ...]) -> set[str]:
    return {name.casefold() for name in names}
