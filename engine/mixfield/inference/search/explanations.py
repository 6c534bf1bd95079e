"""What a fit's message says when its estimate lies on a bound, or when it has found nothing but noise."""

import numpy as np

from mixfield.inference.problem import Problem
from mixfield.inference.search.constraints import Constraints
from mixfield.inference.settings import Theta
from mixfield.model.correlation import Correlation
from mixfield.model.model import NUGGETS

NOISE = (
    "the fit found no spatial correlation: independent noise about the trend explains the values about as "
    "well, so a kriged map will be flat but for the trend. The sites may be too far apart to show the field"
)

ONLY_ERRORS = (
    "the known errors account for all the variation of the values, and leave none for a field: check that "
    "they are standard deviations, in the units of the values"
)

# Less than one unit of log-likelihood does not pay for one more parameter, by AIC.
_LEAST_GAIN = 1.0
# Neighbours that are correlated by less than this explain under 4% of a value's variance.
_FAINT_CORRELATION = 0.2


def is_noise(problem: Problem, correlation: Correlation, loglik: float) -> bool:
    independent = problem.marginal.white_noise
    between_neighbours = correlation.at(problem.extent.spacing) / (1 + correlation.noise)
    return bool(abs(loglik - independent) < _LEAST_GAIN and between_neighbours < _FAINT_CORRELATION)


def is_only_errors(problem: Problem, variance: float) -> bool:
    """Whether the field is too faint beside the known errors for any n that can be fitted to show it."""
    return problem.error is not None and variance < 1e-6 * float(np.median(problem.error)) ** 2


def on_bounds(
    names: tuple[str, ...], theta: Theta, constraints: Constraints, method: str, long_range: bool
) -> str:
    """Whose bound each estimate lies on, and what would help. `long_range`: correlation reaches far."""
    return "; ".join(_on_bound(name, theta[name], constraints, method, long_range) for name in names)


def _on_bound(name: str, value: float, constraints: Constraints, method: str, long_range: bool) -> str:
    if name in NUGGETS and not value:
        return f"the likelihood is highest with no {name}, which therefore has no standard error"
    lies = f"the estimate of {name} lies on a bound"
    lies += ", and has no standard error" * (not constraints.parameters[name].includes_both_ends)
    if name == "angle":
        return f"{lies}: leave out the angle's bounds, which also keep it from crossing 0 or 180"
    if np.isclose(value, constraints.parameters[name].upper, rtol=1e-5):
        return (
            f"{lies}: {value:.3g} is the most that this model allows, so fix it there or try another kernel"
        )
    if value == constraints.parameters[name].lower:
        return f"{lies}: {value:.3g} is the least that this model allows, so fix it there"
    for side, bounds in (("lower", constraints.lower), ("upper", constraints.upper)):
        if name in bounds and np.isclose(value, bounds[name], rtol=1e-5, atol=0):
            return f"{lies}: widen a bound that was set, here the {side} one of {bounds[name]:g}"
    if method == "paper":
        return (
            f"{lies}: the paper method's own bounds suit the unit square and a variance near 1, so set "
            "wider ones, or use the fast method"
        )
    if name in ("range", "variance") and long_range:
        return (
            f"{lies}: the variogram is still rising across the whole region, so the data do not determine "
            "the variance and the range apart. Kriging is hardly affected; add a trend, or fix the range"
        )
    return f"{lies}: the search goes no further than {value:.3g}, so fix the {name} or try another model"
