"""Check an iterative fit where 100D is too large to run."""

from dataclasses import replace

from mixfield.errors import NumericalError, TooLargeError
from mixfield.inference.fingerprints import fingerprint
from mixfield.inference.fitted import Fit
from mixfield.inference.journal import Journal
from mixfield.inference.likelihood import tighter_logliks

UNCHECKED = "not checked, because the reference failed: "


def checked(fit: Fit, journal: Journal) -> Fit:
    """With its error against the tighter iterative solver, or else the reason why it has none."""
    if fit.theta is None or fit.loglik is None:
        return fit
    problem, neighbours = fit._problem(), fit.arithmetic.neighbours
    data = fit.locations, problem.values, problem.model, fit.covariates, *problem.beside_locations
    if (key := (fingerprint(*data, fit.compute, fit.theta, neighbours) / "tighter").current) not in journal:
        try:
            journal[key] = float(tighter_logliks(problem, fit.theta, fit.compute, neighbours)[0])
        except (NumericalError, TooLargeError) as error:
            journal[key] = UNCHECKED + str(error)
    if isinstance(found := journal[key], str):
        return replace(fit, message="; ".join(filter(None, [fit.message, found])))
    return replace(fit, fp64_error=fit.loglik - found)
