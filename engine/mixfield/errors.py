"""The errors that mixfield raises on purpose, and its warning. Each message names a cause and a remedy."""

import warnings
from collections.abc import Sequence
from decimal import Decimal


def shown(count: int) -> str:
    """A count for a message, which is short however large the count is."""
    return f"{count:,}" if abs(count) < 10**15 else f"{Decimal(int(count)):.2e}"


class InputError(ValueError):
    """The data or the settings cannot be used. The command line exits with 2."""


class NumericalError(ArithmeticError):
    """The input is well formed, but the arithmetic failed on it. The command line exits with 3."""


class NotPositiveDefiniteError(NumericalError):
    """A Cholesky factorization met a pivot that is not positive."""


class NoLikelihoodError(NumericalError):
    """A transform cannot give some value at these parameters, or overflows."""


class OutOfToleranceError(NumericalError):
    """The iterative solver cannot bring its error within the tolerance."""


class BeyondFp64Error(OutOfToleranceError):
    """Rounding alone could exceed the tolerance, with any solver."""


class TooLargeError(InputError):
    """The work would not fit in memory.

    Attributes:
        needed, available: In bytes.
        fitting_n, fitting_replicates: A number of points, or of replicates, that would fit. Each is 0 if
            lowering it alone is not enough.
        instead: Another way to do the same work, if there is one.
    """

    def __init__(
        self,
        message: str,
        needed: int,
        available: int,
        fitting_n: int,
        fitting_replicates: int = 0,
        instead: str = "",
    ) -> None:
        super().__init__(message, needed, available, fitting_n, fitting_replicates, instead)
        self.needed, self.available, self.instead = needed, available, instead
        self.fitting_n, self.fitting_replicates = fitting_n, fitting_replicates

    def __str__(self) -> str:
        return str(self.args[0])


class RepeatedLocationsError(InputError):
    """Observations share a location, and the model has no nugget. `rows` holds the groups, from 0."""

    def __init__(self, rows: list[list[int]]) -> None:
        super().__init__(rows)
        self.rows = rows

    def __str__(self) -> str:
        return self.numbered(range(1, max(map(max, self.rows)) + 2))

    def numbered(self, labels: Sequence[object], remedy: str = "add a nugget, or average the repeats") -> str:
        """The message, with `labels[i]` as the name of row i."""
        listed = "; ".join(
            ", ".join(str(labels[row]) for row in group[:6]) + ", ..." * (len(group) > 6)
            for group in self.rows[:5]
        )
        more = f"; and {len(self.rows) - 5} more groups" * (len(self.rows) > 5)
        return (
            f"repeated locations make the covariance singular without a nugget (rows {listed}{more}): "
            + remedy
        )


class Caution(UserWarning):
    """A doubt about a result that is given all the same. The command line prints it as a `warning:` line."""


def caution(message: str) -> None:
    warnings.warn(message, Caution, stacklevel=3)
