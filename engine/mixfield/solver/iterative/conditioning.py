"""Kriging with the iterative solver, and its check against exact solves.

With a = K^-1 z nearly solved, a target's mean is r^T a plus the local kriging of what is left, z - K a. That
second term removes most of the error of a, and all of it at an observed site.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mixfield.arrays import Floats, Indices
from mixfield.errors import OutOfToleranceError
from mixfield.model.blocks import Block
from mixfield.model.sites import Sites
from mixfield.solver.iterative.beyond import joint_product
from mixfield.solver.iterative.efforts import Effort
from mixfield.solver.iterative.local_kriging import LocalKriging
from mixfield.solver.iterative.system import System
from mixfield.solver.iterative.tree import Tree

MEAN_ERROR, VARIANCE_ERROR = 0.01, 0.01
"""What is promised: of a standard deviation, and as a share."""

_SAMPLE, _SEED = 32, 7
# The sample must be well within the promise, since the worst of all the targets is not in it.
_MARGIN = 0.25
_FIRST = Effort(span=0, neighbours=240, longest=64, tolerated=0.3)
_SETTLED, _LEFT = 0.002, 0.01
_ROUNDS = 3
# The least variance, as a share of the field's, that FP64 gives to the promised accuracy.
_RESOLVED = 1e-12


@dataclass(frozen=True)
class Check:
    targets: int
    mean_error: float
    variance_error: float


@dataclass(frozen=True)
class Kriged:
    """The solver's `Conditional`. `weigh` gives K^-1 (r + added) from the targets' points and `added`."""

    means: Floats
    variances: Floats
    sites: Indices
    targets: Floats
    weigh: Callable[[Floats, Floats], Floats]

    def covariance(self) -> Floats:
        raise NotImplementedError(
            "the iterative solver draws targets by simulation, without their covariance"
        )

    def weights(self, added: Floats) -> Floats:
        return self.weigh(self.targets, added)

    def take(self, rows: Indices | slice) -> "Kriged":
        return Kriged(
            self.means[rows], self.variances[rows], self.sites[rows], self.targets[rows], self.weigh
        )


def krige(
    system: System,
    sites: Sites,
    columns: Floats,
    targets: Floats,
    deviation: float,
    error: float,
    block: Block | None,
) -> tuple[Floats, Floats, Indices, Check]:
    """The means, the variances, the observed sites and the check. `error` is that allowed in K's entries."""
    correlation, nuggets, workers = system.field.correlation, system.field.nuggets[:, None], system.workers
    tree = Tree(correlation.coordinates(sites.points), sites.paired)
    field = replace(system.field, nuggets=system.field.nuggets[tree.order])
    local = LocalKriging(sites.take(tree.order), tree, targets, field, workers, block)
    observed = np.where(local.observed < 0, -1, tree.order[local.observed])
    effort, settled, left = _FIRST, _SETTLED, _LEFT
    for _ in range(_ROUNDS):
        workers.meter.begin("kriging", 9)
        solved = system.solved(system.products(error), columns, left, deviation).solutions
        weights = system.whitening.transposed_times(solved)
        fitted = joint_product(
            sites, block.nodes(targets) if block else targets, correlation, weights, error, workers
        )
        remainders = columns - fitted[: tree.n] - nuggets * weights
        means, variances = local.krige(remainders[tree.order], effort, settled)
        means += block.average(fitted[tree.n :]) if block else fitted[tree.n :]
        means[observed >= 0], variances[observed >= 0] = columns[observed[observed >= 0]], 0.0
        if not len(rows := _sample(variances, local.gaps)):
            return means, variances, observed, Check(0, 0.0, 0.0)
        regression = np.empty((tree.n, len(rows)))
        regression[tree.order] = local.weights(rows)
        shifts, falls = _corrections(
            system, sites, targets[rows], regression, columns[:, -1], solved[:, -1], error / 10, block
        )
        exact = np.maximum(variances[rows] - falls, _RESOLVED)
        missed = np.abs(regression.T @ columns[:, -1] + shifts - means[rows, -1]) / deviation / np.sqrt(exact)
        check = Check(len(rows), float(missed.max()), float(np.max(falls / exact)))
        if check.mean_error <= _MARGIN * MEAN_ERROR and check.variance_error <= _MARGIN * VARIANCE_ERROR:
            return means, variances, observed, check
        if check.mean_error > _MARGIN * MEAN_ERROR:
            left, error = left / 10, error / 30
        if check.variance_error > _MARGIN * VARIANCE_ERROR:
            settled /= 3
            effort = Effort(0, effort.neighbours * 3 // 2, effort.longest * 4, effort.tolerated / 3)
    if check.mean_error <= MEAN_ERROR and check.variance_error <= VARIANCE_ERROR:
        return means, variances, observed, check
    raise OutOfToleranceError(
        f"exact solves at {check.targets} targets put the kriging means {check.mean_error:.2g} standard "
        f"deviations off, and the variances {check.variance_error:.1%}, at the iterative solver's greatest "
        "effort: add a nugget, leave out targets that lie far from the data, or use --solver cholesky on "
        "fewer points"
    )


def _sample(variances: Floats, gaps: Floats) -> Indices:
    """Half at random. The rest lie in gaps: by variance and distance, at ranks that thin out from the top."""
    if len(rows := np.flatnonzero(variances > _RESOLVED)) <= _SAMPLE:
        return rows
    ranks = np.geomspace(1, len(rows) / 2, _SAMPLE // 4).astype(np.intp) - 1
    in_gaps = np.unique([rows[np.argsort(-each[rows], kind="stable")[ranks]] for each in (variances, gaps)])
    others = np.random.default_rng(_SEED).choice(
        np.setdiff1d(rows, in_gaps), _SAMPLE - len(in_gaps), replace=False
    )
    return np.concatenate([in_gaps, others])


def _corrections(
    system: System,
    sites: Sites,
    targets: Floats,
    regression: Floats,
    values: Floats,
    solved: Floats,
    error: float,
    block: Block | None,
) -> tuple[Floats, Floats]:
    """What all the data add to the mean of a local regression, and what they take from its variance.

    These are c^T K^-1 z and c^T K^-1 c, where c is the covariance of the data with the regression's error.
    """
    correlation, whitening = system.field.correlation, system.whitening
    nodes, weights = (block.nodes(targets), block.weights) if block else (targets, np.ones(1))
    contrasts = np.vstack([-regression, np.kron(np.eye(len(targets)), weights[:, None])])
    cross = joint_product(sites, nodes, correlation, contrasts, error, system.workers)[: system.n]
    cross -= system.field.nuggets[:, None] * regression
    krylov = system.solved(system.products(error), cross, 0.03)
    shifts = whitening.inner(krylov.solutions, whitening.times(values[:, None])[:, 0])
    falls = whitening.dots(whitening.times(cross) + krylov.residuals, krylov.solutions) + krylov.squares
    return shifts + whitening.inner(krylov.residuals, solved), falls
