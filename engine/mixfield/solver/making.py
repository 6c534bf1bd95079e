"""The one function that makes a solver."""

from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver.cholesky.solver import CholeskySolver
from mixfield.solver.compute import Compute
from mixfield.solver.contract import Solver


def make_solver(sites: Sites, compute: Compute, typical: Correlation | None = None) -> Solver:
    """`typical` says which sites are near each other, for a model in which that depends on the parameters.

    It decides the order and the neighbours, and so the speed and the rounding, but never what is computed.
    """
    return CholeskySolver(sites, compute, typical.coordinates(sites.points) if typical else sites.points)
