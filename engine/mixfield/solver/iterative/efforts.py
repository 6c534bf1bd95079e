"""How many neighbours and probes the iterative solver uses, and the memory that they take."""

import math
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mixfield.devices.kernels.contract import BYTES_IN_A_BATCH
from mixfield.solver.compute import Compute
from mixfield.solver.memory import bytes_for_replicates, refuse_beyond
from mixfield.solver.placement import free_gpu_memory, free_host_memory, gpus_of, team_for

if TYPE_CHECKING:
    from mixfield.solver.iterative.evaluation import Errors

FOR_ROUNDING = 0.7
"""An error that no effort lowers may take this share of the tolerance."""

FIELDS_AT_ONCE = 4
"""In a simulation. BLAS rounds by the shape, and a field must not depend on how many others there are."""

_NEIGHBOURS = (240, 320, 420, 560, 750, 1000, 1350, 1800)
_PROBES = (14, 30, 62, 126)
# The probes' error on a rough field with the fewest of each, over the root of n.
_USUAL_ERROR = 7e-6
# Each rise in the neighbours divides the probes' error by about this, and more on a smooth field.
_GAIN = 1.7
_ALWAYS_FITS = 50e6


@dataclass(frozen=True)
class Effort:
    """Attributes:
    span: A group splits 2 to this power nodes.
    neighbours: Of a group on the finest level.
    longest: The most points in an average.
    tolerated: Points are not averaged further once their noise is below this share of the field's variation.
    """

    span: int
    neighbours: int
    longest: int
    tolerated: float


@dataclass(frozen=True)
class Plan:
    neighbours: int
    probes: int

    def __str__(self) -> str:
        return f"{self.neighbours} neighbours and {self.probes} probes"

    @property
    def product(self) -> float:
        """About how long a product takes, against one with the fewest probes."""
        return 0.6 + 0.4 * self.probes / _PROBES[0]

    @property
    def passes(self) -> float:
        """About how long U takes to make, in products."""
        return float(2 * (self.neighbours / _NEIGHBOURS[0]) ** 1.8 / self.product)

    @property
    def effort(self) -> Effort:
        more = self.neighbours / _NEIGHBOURS[0]
        return Effort(5 if more < 2 else 6, self.neighbours, round(16 * more**1.5), 0.5 / more)


def _plan_for(gain: float, plan: Plan) -> Plan:
    """The cheapest plan that should divide the probes' error by `gain`, or else the greatest."""
    level = _NEIGHBOURS.index(plan.neighbours)
    enough = [
        Plan(neighbours, probes)
        for rises, neighbours in enumerate(_NEIGHBOURS[level:])
        for probes in _PROBES
        if probes >= plan.probes and _GAIN**rises * math.sqrt(probes / plan.probes) >= gain
    ]
    greatest = Plan(_NEIGHBOURS[-1], _PROBES[-1])
    return min(enough, key=lambda each: (each.neighbours / 300) ** 2.2 + each.probes / 12, default=greatest)


def first_plan(n: int, tolerance: float, fast: bool = True, beyond: int = 0) -> Plan:
    """Without `fast` products, the field has three dimensions or more, where neighbours screen off less.

    The plan has more neighbours than `beyond`, or else the most.
    """
    least = Plan(_NEIGHBOURS[0], _PROBES[0]) if fast else Plan(_NEIGHBOURS[3], _PROBES[1])
    more = next((each for each in _NEIGHBOURS if each > beyond), _NEIGHBOURS[-1])
    least = Plan(max(least.neighbours, more), least.probes)
    return _plan_for(
        _USUAL_ERROR * math.sqrt(min(n, sys.maxsize)) / (0.8 * tolerance) if fast else 0.0, least
    )


def next_plan(plan: Plan, errors: "Errors", tolerance: float) -> Plan | None:
    """None if there is no greater plan."""
    room = math.sqrt(
        (0.9 * tolerance) ** 2 - min(math.hypot(errors.rounding, errors.products), 0.8 * tolerance) ** 2
    )
    # A smooth field, whose error is the largest, gains the most from neighbours.
    gain = max(1.3 * errors.probes / room, 1.2)
    found = _plan_for(min(gain, 2 * math.sqrt(gain)), plan)
    return None if found == plan else found


def with_more_neighbours(plan: Plan) -> Plan | None:
    """About twice as many, or None if it has the most."""
    more = [each for each in _NEIGHBOURS if each > plan.neighbours][:2]
    return Plan(more[-1], plan.probes) if more else None


def bytes_needed(n: int, plan: Plan, ranks: int = 1, replicates: int = 1) -> int:
    """On each rank: its share of U, and the vectors, which are counted whole though some are shared out."""
    whitening = 9 * min(n, 1.25 * plan.neighbours + (4 << plan.effort.span)) / ranks
    vectors = 8 * (3 * plan.probes + 8 * (replicates + 1) + 5 * min(plan.probes + 2 * replicates + 1, 36))
    return n * (math.ceil(whitening) + vectors + 400)


def bytes_to_krige(n: int, targets: int, tolerance: float, ranks: int) -> int:
    """The check solves for a few dozen columns at once, and multiplies at the targets too."""
    return bytes_needed(n, Plan(first_plan(n, tolerance).neighbours, _PROBES[1]), ranks) + 600 * (n + targets)


def check_memory(n: int, plan: Plan, compute: Compute, replicates: int = 1, together: bool = True) -> None:
    """A GPU holds U and a product's vectors, which are taken to need as much as on the host."""
    team = team_for(compute)
    ranks = team.ranks

    def needs(n: int, replicates: int) -> int:
        if together:
            return bytes_needed(n, plan, ranks.size, replicates)
        return bytes_needed(n, plan, ranks.size) + bytes_for_replicates(n, replicates)

    if needs(n, replicates) >= _ALWAYS_FITS:
        if gpus_of(team):
            free = max(0, min(ranks.gather(free_gpu_memory(team))) - BYTES_IN_A_BATCH)
            refuse_beyond(free, "on each GPU", n, needs, "the iterative solver", replicates)
        free = min(ranks.gather(free_host_memory(team)))
        where = "of memory" + " on each rank" * (ranks.size > 1)
        refuse_beyond(free, where, n, needs, "the iterative solver", replicates)
