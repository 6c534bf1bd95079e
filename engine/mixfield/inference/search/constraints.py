"""Which parameters a fit estimates, and whether the data and the caller's limits allow it."""

import math

import numpy as np

from mixfield.errors import InputError
from mixfield.inference.checks import check_distinct
from mixfield.inference.problem import Problem
from mixfield.inference.settings import PARAMETERS, Model, Search
from mixfield.model.kernels import KERNELS


class Constraints:
    """Attributes:
    fixed: Every parameter that is not estimated, with its value.
    free: The others.
    start, lower, upper: The caller's values for free parameters.
    """

    def __init__(self, model: Model, search: Search) -> None:
        kernel = KERNELS[model.kernel]
        self.max_smoothness = kernel.smoothness_limit(model.distance)
        self.fixed = {**kernel.fixed, **({} if model.nugget else {"nugget": 0.0}), **search.fix}
        self.free = tuple(name for name in PARAMETERS if name not in self.fixed)
        self.start, self.upper = dict(search.start), dict(search.upper)
        # These are no limits at all.
        self.lower = {name: value for name, value in search.lower.items() if value != 0}
        self.upper = {name: value for name, value in search.upper.items() if value != math.inf}
        for setting, given in (
            ("fix", search.fix),
            ("start", self.start),
            ("lower", self.lower),
            ("upper", self.upper),
        ):
            for name, value in given.items():
                model.check_parameter(name, value)
                if setting != "fix" and name in self.fixed:
                    remedy = "estimate a nugget" if name == "nugget" and not model.nugget else "do not fix it"
                    raise InputError(f"{setting} names {name}, which is not estimated: drop it, or {remedy}")
        for name in self.free:
            most = self.max_smoothness if name == "smoothness" else math.inf
            check_interval(name, self.lower.get(name, 0.0), self.upper.get(name, most), self.start.get(name))
        unlimited = "smoothness" in self.free and "smoothness" not in self.upper
        if unlimited and self.max_smoothness < kernel.max_smoothness:
            raise InputError(
                f"the {kernel.name} kernel with free smoothness is not valid with great-circle distance: "
                f"use chordal distance, or fix or bound the smoothness at {self.max_smoothness:g} or less"
            )

    @property
    def has_nugget(self) -> bool:
        return self.fixed.get("nugget") != 0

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
        if not (extent := np.ptp(problem.points, axis=0).max()):
            raise InputError("the data have one location only: a covariance needs points at several places")
        if not 1e-120 < extent < 1e120:
            raise InputError(
                f"the locations span {extent:g}, too far from 1 for FP64 to square: rescale them"
            )
        if problem.n < (needed := len(self.free) + problem.terms + 1):
            raise InputError(
                f"{problem.n} points are too few for {len(self.free)} covariance parameters and "
                f"{problem.terms} trend coefficients: give at least {needed}, or fix some parameters"
            )
        if not self.has_nugget:
            check_distinct(problem.points)
        sizes = np.abs(problem.values).max(axis=1)
        residuals = np.abs(problem.columns[:, problem.terms :]).max(axis=0)
        for index, (values, size, residual) in enumerate(zip(problem.values, sizes, residuals, strict=True)):
            which = f" of replicate {index}" if len(sizes) > 1 else ""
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


def repeats_are_copies(problem: Problem) -> bool:
    """Whether locations repeat, always with the same values. The likelihood is then infinite at nugget 0."""
    rows = np.column_stack([problem.points, problem.values.T])
    return problem.n > len(np.unique(problem.points, axis=0)) == len(np.unique(rows, axis=0))


def check_interval(name: str, lower: float, upper: float, start: float | None) -> None:
    if lower >= upper:
        raise InputError(
            f"the lower bound of {name}, {lower:g}, is not below its upper bound, {upper:g}: "
            "widen them, or fix the parameter"
        )
    if start is not None and not lower <= start <= upper:
        raise InputError(
            f"the start of {name}, {start:g}, lies outside its bounds, {lower:g} to {upper:g}: move one"
        )
