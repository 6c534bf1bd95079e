"""Which parameters a fit estimates, and whether the data and the caller's limits allow it."""

import itertools
import math

import numpy as np

from mixfield.arrays import Floats
from mixfield.errors import InputError
from mixfield.inference.problem import Problem, check_repeats
from mixfield.inference.settings import Model, Search
from mixfield.model.model import NUGGETS
from mixfield.model.parameters import ANGLE, SPEED, TIME
from mixfield.model.sites import repeated


class Constraints:
    """Attributes:
    parameters: The model's, with the domains that are valid for locations of these `dimensions`.
    fixed: Every parameter that is not estimated, with its value.
    free: The others.
    start, lower, upper: The caller's values for free parameters.
    """

    def __init__(self, model: Model, search: Search, dimensions: int = 2) -> None:
        kernel, self.parameters = model.family, model.parameters_in(dimensions)
        for setting in ("fix", "start", "lower", "upper"):
            model.check_names(setting, getattr(search, setting))
        self.fixed = {**kernel.fixed, **({} if model.nugget else model.no_nuggets), **search.fix}
        self.free = tuple(name for name in self.parameters if name not in self.fixed)
        self.start = dict(search.start)
        # These are no limits at all.
        self.lower = {
            name: value for name, value in search.lower.items() if value != self.parameters[name].lower
        }
        self.upper = {name: value for name, value in search.upper.items() if value != math.inf}
        if "angle" not in self.lower and self.upper.get("angle") == ANGLE.upper:
            del self.upper["angle"]
        if "angle" in self.free:
            check_interval("angle", self.lower.get("angle", 0.0), self.upper.get("angle", ANGLE.upper), None)
        for setting, given in (
            ("fix", search.fix),
            ("start", self.start),
            ("lower", self.lower),
            ("upper", self.upper),
        ):
            for name, value in given.items():
                model.check_parameter(name, value, dimensions)
                if setting != "fix" and name in self.fixed:
                    remedy = "estimate a nugget" if name in NUGGETS and not model.nugget else "do not fix it"
                    raise InputError(f"{setting} names {name}, which is not estimated: drop it, or {remedy}")
        for name in self.free:
            domain = self.parameters[name]
            lower, upper = self.lower.get(name, domain.lower), self.upper.get(name, domain.upper)
            check_interval(name, lower, upper, self.start.get(name))
            if (
                model.distance == "great-circle"
                and name not in self.upper
                and upper < model.parameters[name].upper
            ):
                raise InputError(
                    f"the {kernel.name} kernel with free {name} is not valid with great-circle distance: "
                    f"use chordal distance, or fix or bound the {name} at {upper:g} or less"
                )
        if "angle" in self.free and self.fixed.get("ratio") == 1:
            raise InputError(
                "a ratio of 1 leaves no angle to estimate: fix the angle too, or leave anisotropy out"
            )

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        """The least and the most that the caller allows each parameter."""
        lower, upper = self.lower | self.fixed, self.upper | self.fixed
        return {name: (lower.get(name, -math.inf), upper.get(name, math.inf)) for name in self.parameters}

    @property
    def has_nugget(self) -> bool:
        return any(self.fixed.get(name) != 0 for name in NUGGETS if name in self.parameters)

    def remedy_for_singularity(self, problem: Problem) -> str:
        """What to change if the likelihood rises towards a matrix that FP64 cannot factor."""
        if "nugget" not in self.free:
            nugget = "raise the nugget" if self.has_nugget else "add a nugget"
            return f"{nugget}, or fix or bound the smoothness or the range"
        if repeats_are_copies(problem):
            return (
                "rows that share a location also share their value, which drives the nugget to zero; "
                "drop the repeated rows, or give the nugget a lower bound"
            )
        return "give the nugget a lower bound, or fix or bound the smoothness or the range"

    def check_data(self, problem: Problem) -> None:
        if not (extent := np.ptp(problem.sites.places, axis=0).max()):
            remedy = ". For a time series, give the times as the one coordinate" * problem.sites.timed
            raise InputError(
                f"the data have one location only: a covariance needs points at several places{remedy}"
            )
        in_time = [name for name in self.free if self.parameters[name].units in (TIME, SPEED)]
        if in_time and problem.time is not None and not np.ptp(problem.time):
            raise InputError(
                f"the data have one time only, which says nothing of {in_time[0]}: leave time out"
            )
        if {"angle", "ratio"} & set(self.free) and _on_a_line(problem.sites.places / extent):
            raise InputError("the sites lie on one line, which shows no anisotropy: leave it out")
        if not 1e-120 < extent < 1e120:
            raise InputError(
                f"the locations span {extent:g}, too far from 1 for FP64 to square: rescale them"
            )
        if problem.n < (needed := len(self.free) + problem.terms + 1):
            raise InputError(
                f"{problem.n} points are too few for {len(self.free)} covariance parameters and "
                f"{problem.terms} trend coefficients: give at least {needed}, or fix some parameters"
            )
        check_repeats(problem.sites, self.fixed, problem.rows)
        second, residuals = problem.sites.second, problem.marginal.as_given.residuals
        for own, index in itertools.product(
            [~second, second][: 1 + problem.sites.paired], range(len(problem.values))
        ):
            values, residual = problem.values[index, own], np.abs(residuals[own, index]).max()
            size, which = np.abs(values).max(), " of the second variable" * (own is second)
            which += f" of replicate {index}" if len(problem.values) > 1 else ""
            if not np.ptp(values):
                raise InputError(
                    f"the values{which} are constant, so they have no covariance: check the column"
                )
            if residual <= 1e-13 * size:
                raise InputError(
                    f"the trend explains the values{which} exactly, so no field is left: use a simpler trend"
                )
            if not 1e-140 < residual < 1e140:
                raise InputError(f"the squares of the values{which} are beyond FP64's range: rescale them")


def _on_a_line(places: Floats) -> bool:
    length, width = np.linalg.svd(places - places.mean(axis=0), compute_uv=False)
    return bool(width < 1e-9 * length)


def repeats_are_copies(problem: Problem) -> bool:
    """Whether locations repeat, always with the same values. The likelihood is then infinite at nugget 0."""
    exact = problem.sites.exact
    points = problem.sites.points[exact]
    rows = np.column_stack([points, problem.values.T[exact]])
    return 0 < len(repeated(points)) == len(repeated(rows))


def check_interval(name: str, lower: float, upper: float, start: float | None) -> None:
    if name == "angle" and not (lower >= 0 and upper <= ANGLE.upper and lower <= upper):
        raise InputError(
            f"the bounds of the angle are {lower:g} to {upper:g}, and they cannot cross 0 or 180: leave "
            "them out, since the search itself can cross those, or fix the angle"
        )
    if lower >= upper:
        raise InputError(
            f"the lower bound of {name}, {lower:g}, is not below its upper bound, {upper:g}: "
            "widen them, or fix the parameter"
        )
    if start is not None and not lower <= start <= upper:
        raise InputError(
            f"the start of {name}, {start:g}, lies outside its bounds, {lower:g} to {upper:g}: move one"
        )
