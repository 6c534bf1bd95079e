"""What kriging with a fitted model loses against kriging with the true one.

With e the error of a predictor, and E the expectation under the true model t or the fitted model a:

    LOE = E_t e_a^2 / E_t e_t^2 - 1        MOM = E_a e_a^2 / E_t e_a^2 - 1

MLOE and MMOM are their means over targets. The true field has a known mean of zero.
"""

import numpy as np

from mixfield.arrays import Floats
from mixfield.devices.blas import serial_blas
from mixfield.inference.problem import Problem
from mixfield.inference.settings import Compute, Theta
from mixfield.inference.universal import Kriging
from mixfield.solver.choice import in_fp64
from mixfield.solver.compute import ITERATIVE
from mixfield.solver.ordering import morton_order

MOST_TARGETS = 32


class BestPredictor:
    """The best predictor at up to `MOST_TARGETS` of the targets, spread evenly. It keeps no factor."""

    @serial_blas()
    def __init__(
        self, problem: Problem, targets: Floats, theta: Theta, compute: Compute, time: Floats | None = None
    ) -> None:
        """`problem` has the true model, with no trend. Its values play no part."""
        count = min(len(targets), MOST_TARGETS)
        self.rows = morton_order(targets)[np.arange(count) * len(targets) // count]
        compute = compute if compute.solver == ITERATIVE else in_fp64(compute)
        best = Kriging.of(problem, theta, compute, targets, time=time)
        self._weights, self._least = best.weights(self.rows)
        self._correlation, self._variance, self._sites = (
            best.field.correlation,
            best.field.variance,
            problem.sites,
        )

    @serial_blas()
    def mloe_and_mmom(self, fitted: Kriging) -> tuple[float, float]:
        """`fitted` must have the same locations and targets, and times if the true model has them."""
        weights, claimed = fitted.weights(self.rows)
        # The best predictor's error is uncorrelated with the data, so any other adds d^T C d to its variance.
        d = weights - self._weights
        product = fitted.solver.multiply(self._correlation, fitted.field.sites.points, d)
        excess = self._variance * np.vecdot(
            d.T, (product + self._correlation.nuggets(self._sites)[:, None] * d).T
        )
        return float(np.mean(excess / self._least)), float(np.mean(claimed / (self._least + excess) - 1))
