"""The functions that make a solver and its approximation, and the settings that suit a search."""

from dataclasses import replace
from functools import partial

from mixfield.linalg.bands import default_tile_size
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver.choice import has_fast_products, solver_for, tighter
from mixfield.solver.cholesky.automatic import WHITENING_PAYS_FROM
from mixfield.solver.cholesky.solver import CholeskySolver
from mixfield.solver.compute import AUTO, CHOLESKY, ITERATIVE, Compute
from mixfield.solver.contract import Approximate, Solver
from mixfield.solver.placement import useful_threads
from mixfield.solver.vecchia import Vecchia
from mixfield.solver.with_reserve import WithReserve

# With smaller tiles, Python takes longer to start a task than BLAS takes to do it.
_LEAST_FP64_TILE = 128
# With more points, a Cholesky would take hours to find that a search is lost in rounding.
_MOST_SEARCHED_IN_ROUNDING = 20_000


def for_search(compute: Compute, n: int) -> Compute:
    """Small tiles serve only to draw bands or to share out a matrix, so a plain FP64 fit does without."""
    plain = compute.precision == "100D" or (compute.precision == AUTO and n < WHITENING_PAYS_FROM)
    alone = (compute.grid, compute.device) == ("1x1", "cpu")
    if not (plain and alone) or compute.solver == ITERATIVE or compute.tile_size:
        return compute
    return replace(compute, tile_size=max(default_tile_size(n), _LEAST_FP64_TILE))


def make_solver(
    sites: Sites,
    compute: Compute,
    typical: Correlation | None = None,
    replicates: int = 1,
    searching: bool = False,
) -> Solver:
    """`typical` says which sites are near each other, for a model in which that depends on the parameters.

    It decides the order and the neighbours, and so the speed and the rounding, but never what is computed.
    """
    near = typical.coordinates(sites.points) if typical else sites.points
    cholesky = partial(CholeskySolver, sites, compute, near)
    if solver_for(compute, len(sites), replicates, has_fast_products(sites)) == CHOLESKY:
        return cholesky()
    # Numba takes a while to load, which a small problem should not wait for.
    from mixfield.solver.iterative.solver import IterativeSolver

    iterative = partial(IterativeSolver, sites, compute, near)
    despite_rounding = not searching or len(sites) <= _MOST_SEARCHED_IN_ROUNDING
    return WithReserve(iterative, cholesky, despite_rounding) if compute.solver == AUTO else iterative()


def make_reference(sites: Sites, compute: Compute, typical: Correlation, neighbours: int) -> Solver:
    """To check an iterative evaluation that had these settings and neighbours, by another U."""
    from mixfield.solver.iterative.solver import IterativeSolver

    return IterativeSolver(sites, tighter(compute), typical.coordinates(sites.points), neighbours)


def make_approximate(sites: Sites, compute: Compute, solver: str, typical: Correlation | None) -> Approximate:
    """The one that suits the size of this solver's problems."""
    if solver == CHOLESKY:
        return Vecchia(sites, useful_threads(len(sites), compute), typical)
    from mixfield.solver.iterative.surrogate import Surrogate
    from mixfield.solver.iterative.workers import workers_for

    return Surrogate(sites, workers_for(len(sites), compute), typical)
