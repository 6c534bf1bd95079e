"""The diagonal of K^-1 = U^T W^-1 U, which gives leave-one-out at every site.

W is so close to the identity that the diagonal of U^T U serves. Exact solves at a few sites check that.
"""

import numpy as np
from scipy.sparse import csr_array

from mixfield.arrays import Floats
from mixfield.solver.iterative.conditioning import VARIANCE_ERROR, Check
from mixfield.solver.iterative.system import System

ALLOWED = VARIANCE_ERROR / 4
"""In the sample. That keeps a residual of four standard deviations within 0.01 of one."""

_SAMPLE, _SEED = 32, 11
_SOLVED = 1e-3


def checked_precisions(system: System) -> tuple[Floats, Check]:
    """Half of the sample is drawn at random, and half is from the sites that are predicted worst."""
    found, n = _squares_of_columns(system), system.n
    worst = np.argsort(found, kind="stable")[np.geomspace(1, max(1, n / 2), _SAMPLE // 2).astype(np.intp) - 1]
    rows = np.union1d(worst, np.random.default_rng(_SEED).integers(n, size=_SAMPLE - len(set(worst))))
    units = np.zeros((n, len(rows)))
    units[rows, np.arange(len(rows))] = 1.0
    krylov = system.solved(system.products(system.entry_error(ALLOWED)), units, _SOLVED)
    exact = system.whitening.dots(system.whitening.times(units) + krylov.residuals, krylov.solutions)
    error = float(np.abs(exact / found[rows] - 1).max())
    return found, Check(len(rows), error, error)


def _squares_of_columns(system: System) -> Floats:
    """A block of U has a column for each member, and a member that is an average stands for its points."""
    whitening, total = system.whitening, np.zeros(system.n)
    groups, averages = whitening.pattern.groups, whitening.pattern.hierarchy.averages
    for group, block in enumerate(whitening.blocks()):
        members = groups.members[groups.starts[group] : groups.starts[group + 1]]
        lengths = averages.lengths[members]
        of_member = np.repeat(np.arange(len(members)), lengths)
        points = (averages.starts[members] + lengths - lengths.cumsum())[of_member] + np.arange(
            len(of_member)
        )
        if len(points) > len(members):
            shares = averages.weights[points] / averages.totals[members][of_member]
            points, rows = np.unique(points, return_inverse=True)
            block = csr_array((shares, (rows, of_member))) @ block
        total[points] += np.vecdot(block, block)
    return system.workers.ranks.sum(total)
