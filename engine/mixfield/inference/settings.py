"""What a caller chooses: parameters, the model, how to compute and how to search."""

import math
from dataclasses import dataclass, field

from mixfield.errors import InputError
from mixfield.model.kernel import Theta
from mixfield.model.model import Model, check_choice, check_mapping
from mixfield.solver.compute import Compute

__all__ = ["METHODS", "PARAMETERS", "STATUSES", "Compute", "Model", "Search", "Theta", "check_choice"]

PARAMETERS = tuple(Model().parameters)
"""Those of the default model, for which every fit file and table has a place."""
METHODS = ("fast", "paper", "fused")
STATUSES = ("converged", "at_bound", "not_positive_definite", "max_evaluations", "stalled")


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
            check_mapping(setting, getattr(self, setting))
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
