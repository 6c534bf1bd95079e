"""The way back from a dataset as it was fitted to its own coordinates and units."""

import json
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from mixfield.arrays import Floats
from mixfield.devices.blas import serial_blas
from mixfield.inference.fitted import Fit
from mixfield.inference.settings import Model, Theta
from mixfield.inference.uncertainty import uncertainty
from mixfield.model.correlation import Correlation
from mixfield.model.parameters import LENGTH, NUGGET, RANGE, SPEED, VARIANCE
from mixfield.solver.making import make_approximate


@dataclass(frozen=True, kw_only=True)
class Units:
    """A place is `origin` + `side` times the fitted one, and a value is `centre` + `spread` times that.

    Attributes:
        plane: What was taken from the values before: an intercept, and a slope for each own coordinate.
        labels: Of the coordinates, and then of the values. A dataset of format version 1 has none.
    """

    origin: list[float] = field(default_factory=lambda: [0.0, 0.0])
    side: float = 1.0
    centre: float = 0.0
    spread: float = 1.0
    plane: list[float] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)

    @property
    def is_scaled(self) -> bool:
        return (self.side, self.spread) != (1, 1)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Units":
        return cls(**json.loads(text or "{}"))

    def places(self, fitted: Floats) -> Floats:
        """From rows of x and y."""
        return np.asarray(fitted * self.side + [*self.origin, 0.0][:2])

    def values(self, fitted: Floats, places: Floats) -> Floats:
        """At own `places`. A plane in three dimensions is not put back, since a map has only two."""
        plane = [*self.plane, 0.0, 0.0, 0.0][:3] if len(self.plane) < 4 else [0.0] * 3
        return np.asarray(self.centre + self.spread * fitted + plane[0] + places @ plane[1:])

    def factors(self, model: Model, theta: Theta) -> dict[str, float]:
        """What each parameter is multiplied by. A second variable is never scaled."""
        lengths = {
            name: self.side for name, each in model.parameters.items() if each.units in (LENGTH, SPEED)
        }
        power = model.family.range_power({**model.family.fixed, **theta})
        return (
            lengths
            | {RANGE.name: self.side**power}
            | dict.fromkeys((VARIANCE.name, NUGGET.name), self.spread**2)
        )

    @serial_blas()
    def range_error(self, fit: Fit) -> float | None:
        """In own units. A range whose power of length is estimated takes on that power's uncertainty."""
        if fit.theta is None or (error := fit.standard_errors.get(RANGE.name)) is None:
            return None
        factors = self.factors(fit.model, fit.theta)
        if self.side == 1 or fit.model.family.range_power({**fit.model.family.fixed, **fit.theta}) == 1:
            return error * factors[RANGE.name]
        problem = replace(fit, locations=fit.locations * self.side)._problem()
        factors |= dict.fromkeys((VARIANCE.name, NUGGET.name), 1.0)
        theta = problem.complete({name: value * factors.get(name, 1.0) for name, value in fit.theta.items()})
        typical = Correlation.of(problem.model, theta)
        approximate = make_approximate(problem.sites, fit.compute, fit.arithmetic.solver, typical)
        found = uncertainty(approximate, problem, theta, list(fit.standard_errors), fit.at_bound)
        return found.standard_errors[RANGE.name]
