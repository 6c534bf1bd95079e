"""Refuse work that cannot be done, from its numbers alone and before anything large is allocated."""

from mixfield.errors import InputError, shown
from mixfield.inference.checks import check_count
from mixfield.solver.ceilings import MOST_REPEATS, check_tiling
from mixfield.solver.choice import in_fp64, solver_for
from mixfield.solver.compute import ITERATIVE, Compute
from mixfield.solver.iterative import efforts
from mixfield.solver.memory import bytes_for_replicates, refuse_beyond
from mixfield.solver.placement import check_memory, first_bands, free_host_memory, gpus_of, team_for


def check_repeat(repeat: int) -> None:
    check_count("repeat", repeat)
    if repeat > MOST_REPEATS:
        raise InputError(f"repeat is {shown(repeat)}, and the most is {MOST_REPEATS:,}: ask for fewer")


def replicates_in(values: object) -> int:
    """The rows of an array, which is not copied. Nested lists already take more room than the work will."""
    shape: tuple[int, ...] = getattr(values, "shape", ())
    return max(1, shape[0]) if len(shape) == 2 else 1


def check_size(
    n: int, compute: Compute, replicates: int = 1, verify: bool = False, together: bool = True
) -> None:
    """Refuse to factor a matrix of order n for this many fields. `verify` adds a later factor in FP64.

    Args:
        together: Whether the fields share their evaluations.
    """
    n, replicates, team = int(n), int(replicates), team_for(compute)
    iterative = solver_for(compute, n, replicates if together else 1) == ITERATIVE
    if not iterative:
        check_memory(n, compute, first_bands(n, compute, team), team, replicates)
    if verify:
        fp64 = in_fp64(compute)
        check_memory(n, fp64, first_bands(n, fp64, team), team, replicates, "leave out --verify")
    if iterative:
        efforts.check_memory(n, efforts.first_plan(n, compute.tolerance), compute, replicates, together)
        return
    if gpus_of(team) and replicates > 1:
        free = min(team.ranks.gather(free_host_memory(team)))
        refuse_beyond(free, "of memory", n, bytes_for_replicates, compute.precision, replicates)
    check_tiling(n, compute.tile_size)
