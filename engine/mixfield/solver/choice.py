"""Which solver `auto` stands for. That depends on the problem and the settings, and never on a timing."""

from dataclasses import replace
from fractions import Fraction

from mixfield.model.sites import Sites
from mixfield.solver.compute import AUTO, CHOLESKY, ITERATIVE, Compute

# The sizes from which the iterative solver is the quicker, with fast products and with direct ones.
_FAST_FROM, _DIRECT_FROM = 8000, 25_000
# This many replicates double the iterative solver's work, and add little to the Cholesky's.
_REPLICATES_TO_DOUBLE = 20
_TIGHTER = 4

LARGEST_FP64_REFERENCE = 20_000
"""Beyond this n, a check against 100D takes as long as a hundred iterative evaluations."""


def has_fast_products(sites: Sites) -> bool:
    """On a line, in a plane or on a sphere."""
    return not sites.timed and sites.dimensions < 3


def solver_for(compute: Compute, n: int, replicates: int = 1, fast: bool = True) -> str:
    if compute.solver != AUTO:
        return compute.solver
    work = Fraction(_REPLICATES_TO_DOUBLE + replicates - 1, _REPLICATES_TO_DOUBLE)
    pays = n**2 >= _FAST_FROM**2 * work if fast else n >= _DIRECT_FROM * work
    return ITERATIVE if pays and compute.device == "cpu" and not compute.for_the_cholesky else CHOLESKY


def unless_asked(compute: Compute) -> Compute:
    """For work whose results must stay what they were: the Cholesky, unless the other solver is named."""
    return replace(compute, solver=CHOLESKY) if compute.solver == AUTO else compute


def tighter(compute: Compute) -> Compute:
    """The reference where 100D is too large to run."""
    return replace(compute.in_variant(ITERATIVE), tolerance=compute.tolerance / _TIGHTER)


def in_fp64(compute: Compute) -> Compute:
    """The reference that other arithmetic is compared with."""
    return replace(compute, precision="100D", solver=AUTO)
