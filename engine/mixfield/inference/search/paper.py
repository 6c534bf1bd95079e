"""The paper's search: NLopt's BOBYQA on the raw parameters, and then a check of where it stopped.

BOBYQA stops when one step gains little, which also happens on a slope, along a ridge and on a lower peak.
"""

import copy
import math
from dataclasses import replace

import numpy as np

from mixfield.arrays import Floats
from mixfield.errors import InputError
from mixfield.inference.search import fast
from mixfield.inference.search.approximation import Approximation
from mixfield.inference.search.constraints import Constraints, check_interval
from mixfield.inference.search.objective import Objective, Outcome, Point
from mixfield.inference.search.pilot import Pilot
from mixfield.model.correlation import Correlation

TOLERANCE = 1e-7
# Start, lower and upper bound. The paper has no nugget.
_DEFAULTS = {
    "variance": (1.0, 0.01, 5.0),
    "range": (0.1, 0.01, 5.0),
    "smoothness": (0.5, 0.01, 2.0),
    "nugget": (0.1, 0.0, 5.0),
}
_LAST_FEW = 10
# NLopt's first step is 0.75 of the distance to a nearby bound, and BOBYQA measures the parameter in that step
# from then on. A step below this share of the parameter's size would all but freeze it.
_CRAMPED = 0.05
# A precision band rounds by an unknown amount, so only a loss that is plain counts against its estimate. This
# much log-likelihood is a shift of about half a standard error.
_PLAINLY_HIGHER = 0.1


def _box(constraints: Constraints) -> Floats:
    """Rows of starts, lower bounds and upper bounds."""
    columns = []
    for name in constraints.free:
        start, lower, upper = _DEFAULTS[name]
        # Only a kernel's own smoothness can have a narrower domain.
        upper = min(upper, constraints.parameters[name].upper)
        lower, upper = constraints.lower.get(name, lower), constraints.upper.get(name, upper)
        check_interval(name, lower, upper, constraints.start.get(name))
        columns.append((constraints.start.get(name, min(max(start, lower), upper)), lower, upper))
    return np.array(columns).reshape(-1, 3).T


def check_model(constraints: Constraints) -> None:
    if others := [name for name in constraints.free if name not in _DEFAULTS]:
        raise InputError(
            f"the paper method estimates only the paper's parameters, and not {' or '.join(others)}: "
            "use the fast method"
        )


def search_as_in_paper(
    objective: Objective, constraints: Constraints, pilot: Pilot, tolerance: float
) -> Outcome:
    import nlopt

    start, lower, upper = _box(constraints)
    values: list[float] = []

    def point_at(x: Floats) -> Point:
        theta = {**constraints.fixed, **dict(zip(constraints.free, x.tolist(), strict=True))}
        return Point(Correlation.of(objective.problem.model, theta), theta["variance"])

    def raw(point: Point) -> Floats:
        correlation, variance = point.correlation, point.variance or math.nan
        theta = correlation.parameters(objective.problem.model, variance)
        return np.array([theta[name] for name in constraints.free], float).clip(lower, upper)

    def loglik(x: Floats, _: Floats) -> float:
        values.append(objective.loglik(point_at(x)))
        # A huge penalty for a breakdown would ruin BOBYQA's quadratic model, so it gets the worst value yet.
        return values[-1] if values[-1] > -math.inf else min(v for v in (first, *values) if v > -math.inf)

    if objective.best is not None:
        start = raw(objective.best[0])
    if (first := objective.loglik(point_at(start))) == -math.inf:
        return Outcome("not_positive_definite", f"at the start of the search, {objective.breakdown}")
    trouble, rounded = "", False
    if constraints.free:
        optimiser = nlopt.opt(nlopt.LN_BOBYQA, len(start))
        optimiser.set_max_objective(loglik)
        optimiser.set_lower_bounds(lower)
        optimiser.set_upper_bounds(upper)
        optimiser.set_ftol_abs(tolerance)
        steps = optimiser.get_initial_step(start)
        sizes = np.maximum(start, _least_sizes(constraints, point_at(start)))
        roomy = np.minimum(0.75 * sizes, (upper - lower) / 4)
        optimiser.set_initial_step(np.where(steps < _CRAMPED * sizes, roomy, steps))
        try:
            optimiser.optimize(start)
        except nlopt.RoundoffLimited:
            rounded = True
    if -math.inf in values[-_LAST_FEW:]:
        trouble = f"the search ended beside a breakdown: {objective.breakdown}"
    assert objective.best is not None
    point, evaluation = objective.best
    ends = np.isclose(raw(point), np.array([lower, upper]), rtol=1e-6, atol=1e-12).any(axis=0)
    at_bound = tuple(name for name, end in zip(constraints.free, ends, strict=True) if end)
    # In a corner of the box BOBYQA has no step left to take, and reports that as rounding.
    if rounded and not trouble and not ends.all():
        trouble = "rounding errors stopped BOBYQA short of its tolerance: use a higher precision, or +W"
    outcome = Outcome("stalled" if trouble else "converged", trouble, point, evaluation, at_bound)
    if not constraints.free:
        return outcome
    approximation = _approximation(objective, constraints, pilot)
    if fast.is_accurate(objective):
        return _confirmed(objective, approximation, max(tolerance, fast.TOLERANCE), outcome)
    return outcome if trouble else _spot_checked(objective, approximation, outcome)


def _least_sizes(constraints: Constraints, start: Point) -> Floats:
    """A nugget may start at zero or beside it, and then takes its size from the variance, as by default."""
    share = _DEFAULTS["nugget"][0] / _DEFAULTS["variance"][0]
    return np.where(np.isin(constraints.free, "nugget"), share * (start.variance or 0.0), 0.0)


def _approximation(objective: Objective, constraints: Constraints, pilot: Pilot) -> Approximation:
    """Vecchia's likelihood within BOBYQA's box."""
    problem, boxed = objective.problem, copy.copy(constraints)
    _, lowers, uppers = (dict(zip(constraints.free, row, strict=True)) for row in _box(constraints).tolist())
    boxed.lower, boxed.upper = {name: value for name, value in lowers.items() if value}, uppers
    return pilot.approximation(problem, boxed)


def _confirmed(
    objective: Objective, approximation: Approximation, tolerance: float, stopped: Outcome
) -> Outcome:
    """BOBYQA's estimate, unless the `fast` search goes on from it to one that is higher."""
    checked = fast.search_fast(objective, approximation, tolerance)
    gain = fast.height(checked) - fast.height(stopped)
    if gain > tolerance / 2:
        note = f"BOBYQA stopped {gain:.2g} lower in log-likelihood, and the fast method went on from there"
        return replace(checked, message="; ".join(filter(None, (checked.message, note))))
    status = "converged" if checked.status == "converged" else "stalled"
    return replace(stopped, status=status, message=checked.message)


def _spot_checked(objective: Objective, approximation: Approximation, stopped: Outcome) -> Outcome:
    """A band's estimate stays BOBYQA's own, but is no maximum if one of Vecchia's maxima is higher."""
    values = [
        objective.loglik(approximation.space.point(maximum.shape.centre))
        for maximum in approximation.maxima()
    ]
    if (gain := max(values, default=-math.inf) - fast.height(stopped)) <= _PLAINLY_HIGHER:
        return stopped
    message = (
        f"BOBYQA stopped at least {gain:.2g} below the maximum log-likelihood: "
        "use a higher precision, or +W, or the fast method"
    )
    return replace(stopped, status="stalled", message=message)
