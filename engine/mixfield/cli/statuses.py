"""What a command says, on standard error, of a fit that should not be taken at face value."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mixfield.cli.messages import tell, warn

if TYPE_CHECKING:
    from mixfield.inference.fitted import Fit


def warn_of_status(fit: "Fit", subject: str = "") -> None:
    from mixfield.inference.search.explanations import NOISE
    from mixfield.inference.uncertainty import NO_ANGLE

    if fit.status != "converged":
        warn(f"{subject}{fit.status}: {fit.message}")
        return
    for doubt in (NOISE, NO_ANGLE):
        if doubt in fit.message:
            warn(f"{subject}{doubt}")


def note_version(fits: Sequence["Fit"], remedy: str) -> None:
    from mixfield.inference.cautions import OF_ANY_SEARCH

    if any(fit.result_version == 1 and fit.status in ("converged", "at_bound") for fit in fits):
        tell(f"note: under format version 1, which made this fit, {OF_ANY_SEARCH}. To be sure, {remedy}")
