"""What a caller chooses: parameters, the model, how to compute and how to search."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from mixfield.errors import InputError
from mixfield.model.distance import DISTANCES
from mixfield.model.kernels import KERNELS
from mixfield.solver.compute import Compute

__all__ = ["METHODS", "PARAMETERS", "STATUSES", "TRENDS", "Compute", "Model", "Search", "Theta"]

PARAMETERS = ("variance", "range", "smoothness", "nugget")
TRENDS = ("none", "constant", "linear")
METHODS = ("fast", "paper", "fused")
STATUSES = ("converged", "at_bound", "not_positive_definite", "max_evaluations", "stalled")

Theta = Mapping[str, float]
"""Covariance parameters by name: variance, range, smoothness and nugget."""


def check_choice(setting: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{setting} {value!r} is not known: choose {', '.join(choices)}")


def check_names(setting: str, theta: Theta) -> None:
    if not isinstance(theta, Mapping):
        raise InputError(f"{setting} is {theta!r}: give a dict of parameters by name, as in {{'range': 0.1}}")
    for name in theta:
        if name not in PARAMETERS:
            raise InputError(f"{setting} names {name!r}: the parameters are {', '.join(PARAMETERS)}")


@dataclass(frozen=True, kw_only=True)
class Model:
    """The statistical model.

    Attributes:
        nugget: Whether a fit estimates a nugget. A known nugget goes in theta, or in `Search.fix`.
        trend: By default `constant`, or `none` for a fit by the `paper` method.
        reml: Use the restricted likelihood, which allows for the estimation of the trend.
    """

    kernel: str = "powered-exponential"
    nugget: bool = False
    trend: str | None = None
    distance: str = "euclidean"
    reml: bool = False

    def __post_init__(self) -> None:
        check_choice("kernel", self.kernel, KERNELS)
        check_choice("distance", self.distance, DISTANCES)
        if self.trend is not None:
            check_choice("trend", self.trend, TRENDS)

    def check_parameter(self, name: str, value: float) -> None:
        """Refuse a value at which the covariance is not valid."""
        if not math.isfinite(value):
            raise InputError(f"{name} is {value}: give a finite number")
        if value < 0 or (value == 0 and name != "nugget"):
            least = "zero or more" if name == "nugget" else "above zero"
            raise InputError(f"{name} is {value:g}: it must be {least}")
        if name == "smoothness":
            KERNELS[self.kernel].check_smoothness(value, self.distance)

    def complete(self, theta: Theta) -> dict[str, float]:
        """Check theta and return all four parameters, with no nugget unless one is given."""
        check_names("theta", theta)
        given = {"nugget": 0.0, **KERNELS[self.kernel].fixed, **theta}
        missing = [name for name in PARAMETERS if name not in given]
        if missing:
            raise InputError(f"theta lacks {' and '.join(missing)}, which the {self.kernel} kernel needs")
        for name in PARAMETERS:
            self.check_parameter(name, given[name])
        return {name: float(given[name]) for name in PARAMETERS}


@dataclass(frozen=True, kw_only=True)
class Search:
    """How to look for the maximum.

    Attributes:
        fix, start, lower, upper: Values for any of the parameters, in the data's units.
        tolerance: How far below the maximum log-likelihood a search may stop: by default 0.001. For
            the `paper` method it is NLopt's absolute tolerance, by default 1e-7.
        max_evaluations: The most factorizations that one fit may use.
    """

    method: str = "fast"
    fix: Theta = field(default_factory=dict)
    start: Theta = field(default_factory=dict)
    lower: Theta = field(default_factory=dict)
    upper: Theta = field(default_factory=dict)
    tolerance: float | None = None
    max_evaluations: int = 2000

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        for setting in ("fix", "start", "lower", "upper"):
            check_names(setting, getattr(self, setting))
        if self.tolerance is not None and not 0 < self.tolerance < math.inf:
            raise InputError(f"the search's tolerance is {self.tolerance}: it must be above zero")
        if self.max_evaluations < 1:
            raise InputError(f"max_evaluations is {self.max_evaluations}: it must be at least 1")


def check_settings(**settings: object) -> None:
    """Refuse a slip such as model="matern"."""
    for name, given in settings.items():
        kind, example = {
            "model": (Model, 'kernel="matern"'),
            "compute": (Compute, 'precision="100D"'),
            "search": (Search, 'method="fast"'),
        }[name]
        if not isinstance(given, kind):
            raise InputError(f"{name} is {given!r}: write it as mixfield.{kind.__name__}({example})")
