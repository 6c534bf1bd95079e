"""The paper's search: NLopt's BOBYQA on the raw parameters."""

import math

import numpy as np

from mixfield.arrays import Floats
from mixfield.inference.constraints import Constraints, check_interval
from mixfield.inference.objective import Objective, Outcome, Point
from mixfield.inference.problem import correlation_of

TOLERANCE = 1e-7
# Start, lower and upper bound. The paper has no nugget.
_DEFAULTS = {
    "variance": (1.0, 0.01, 5.0),
    "range": (0.1, 0.01, 5.0),
    "smoothness": (0.5, 0.01, 2.0),
    "nugget": (0.1, 0.0, 5.0),
}
_LAST_FEW = 10


def _box(constraints: Constraints) -> Floats:
    """Rows of starts, lower bounds and upper bounds."""
    columns = []
    for name in constraints.free:
        start, lower, upper = _DEFAULTS[name]
        lower, upper = constraints.lower.get(name, lower), constraints.upper.get(name, upper)
        check_interval(name, lower, upper, constraints.start.get(name))
        columns.append((constraints.start.get(name, min(max(start, lower), upper)), lower, upper))
    return np.array(columns).reshape(-1, 3).T


def search_as_in_paper(objective: Objective, constraints: Constraints, tolerance: float) -> Outcome:
    import nlopt

    start, lower, upper = _box(constraints)
    values: list[float] = []

    def point_at(x: Floats) -> Point:
        theta = {**constraints.fixed, **dict(zip(constraints.free, x.tolist(), strict=True))}
        return Point(correlation_of(objective.problem.model, theta), theta["variance"])

    def raw(point: Point) -> Floats:
        correlation, variance = point.correlation, point.variance or math.nan
        theta = {"variance": variance, "nugget": correlation.noise * variance, **vars(correlation)}
        return np.array([theta[name] for name in constraints.free], float).clip(lower, upper)

    def loglik(x: Floats, _: Floats) -> float:
        values.append(objective.loglik(point_at(x)))
        # A huge penalty for a breakdown would ruin BOBYQA's quadratic model, so it gets the worst value yet.
        return values[-1] if values[-1] > -math.inf else min(v for v in (first, *values) if v > -math.inf)

    if objective.best is not None:
        start = raw(objective.best[0])
    if (first := objective.loglik(point_at(start))) == -math.inf:
        return Outcome("not_positive_definite", f"at the start of the search, {objective.breakdown}")
    trouble = ""
    if constraints.free:
        optimiser = nlopt.opt(nlopt.LN_BOBYQA, len(start))
        optimiser.set_max_objective(loglik)
        optimiser.set_lower_bounds(lower)
        optimiser.set_upper_bounds(upper)
        optimiser.set_ftol_abs(tolerance)
        try:
            optimiser.optimize(start)
        except nlopt.RoundoffLimited:
            trouble = "rounding errors stopped BOBYQA short of its tolerance: use a higher precision, or +W"
    if -math.inf in values[-_LAST_FEW:]:
        trouble = f"the search ended beside a breakdown: {objective.breakdown}"
    assert objective.best is not None
    point, evaluation = objective.best
    ends = np.isclose(raw(point), np.array([lower, upper]), rtol=1e-6, atol=1e-12).any(axis=0)
    at_bound = tuple(name for name, end in zip(constraints.free, ends, strict=True) if end)
    return Outcome("stalled" if trouble else "converged", trouble, point, evaluation, at_bound)
