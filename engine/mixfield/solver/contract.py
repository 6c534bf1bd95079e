"""What inference asks of a solver. Nothing here says that a triangular factor exists.

A solver belongs to one set of sites, and K is their correlation matrix with the nuggets on its diagonal.
Columns come and go in the sites' order. Under MPI every rank makes the same calls, and gets the same bits.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from mixfield.arrays import Floats, Indices
from mixfield.model.blocks import Block
from mixfield.model.correlation import Correlation
from mixfield.model.parameters import Parameter
from mixfield.solver.compute import Arithmetic

Summary = TypeVar("Summary")

Summarise = Callable[[float, Floats], tuple[Summary, Floats]]
"""Is given log det K, and any matrix H for which H^T H = columns^T K^-1 columns, with any number of rows.

It returns what the caller wants of them, and the standardised residuals as combinations of H's columns.
"""


class Conditional(Protocol):
    """The field at a block of targets, given the sites. r is a target's correlations with the sites."""

    @property
    def means(self) -> Floats:
        """r^T K^-1 columns, with a row for each target."""

    @property
    def variances(self) -> Floats:
        """1 - r^T K^-1 r"""

    @property
    def sites(self) -> Indices:
        """For each target, the site at which the field itself was observed there, or else -1."""

    def covariance(self) -> Floats:
        """Among the targets, with `variances` on its diagonal."""

    def weights(self, added: Floats) -> Floats:
        """K^-1 (r + added), with a column for each target."""


class Approximate(Protocol):
    """Vecchia's approximation to K, in O(n) time. It guides a search, and gives the standard errors."""

    @property
    def typical(self) -> Correlation | None:
        """The correlation for which its neighbours were chosen, if they depend on one."""

    def half_solve(self, correlation: Correlation, columns: Floats) -> tuple[float, Floats] | None:
        """The approximate log det K and half-solved columns, or None if K is not positive definite."""

    def information(self, correlation: Correlation, parameters: Sequence[Parameter]) -> Floats | None:
        """The expected information, trace(K^-1 K_a K^-1 K_b) / 2, summed over the groups' conditionals.

        It is for each parameter in units of its `step_unit`. None if K is not positive definite.
        """


class Solver(Protocol):
    @property
    def arithmetic(self) -> Arithmetic:
        """How the last evaluation was computed."""

    def evaluate(self, correlation: Correlation, columns: Floats, summarise: Summarise[Summary]) -> Summary:
        """Set K, and summarise it. A solver with a tolerance tries again until the residuals meet that.

        Raises NotPositiveDefiniteError if it cannot.
        """

    def solve(self, columns: Floats, refine: bool = False) -> Floats:
        """K^-1 columns, for the K that was last evaluated. `refine` asks for the accuracy of FP64."""

    def conditioner(
        self, columns: Floats, targets: Floats, deviation: float, block: Block | None = None
    ) -> Callable[[Indices | slice], Conditional]:
        """A function of some rows of the targets' points, for the K that was last evaluated.

        `deviation` is the field's standard deviation, in the units of the last column. With a `block`, each
        target is the average over that block about its point, and only means and variances are given.
        """

    def precisions(self) -> Floats:
        """The diagonal of K^-1, for the K that was last evaluated."""

    def multiply(self, correlation: Correlation, targets: Floats, columns: Floats) -> Floats:
        """R(targets, sites) columns, in FP64 and for any correlation."""

    def simulate(self, correlation: Correlation, white: Floats) -> Floats:
        """Turn each row of independent standard normals into a field with covariance K."""

    def state(self) -> dict[str, Any]:
        """What the evaluations so far have decided for later ones, as JSON."""

    def restore(self, state: Mapping[str, Any]) -> None:
        """Go on as if those evaluations had been run here. There is no K until the next one."""
