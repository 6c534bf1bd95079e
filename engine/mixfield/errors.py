"""The errors that mixfield raises on purpose. Each message names a cause and a remedy."""

from collections.abc import Sequence


class InputError(ValueError):
    """The data or the settings cannot be used. The command line exits with 2."""


class NumericalError(ArithmeticError):
    """The input is well formed, but the arithmetic failed on it. The command line exits with 3."""


class NotPositiveDefiniteError(NumericalError):
    """A Cholesky factorization met a pivot that is not positive."""


class TooLargeError(InputError):
    """The matrix would not fit. Sizes are in bytes, and `fitting_n` is a number of points that would."""

    def __init__(self, message: str, needed: int, available: int, fitting_n: int) -> None:
        super().__init__(message, needed, available, fitting_n)
        self.needed, self.available, self.fitting_n = needed, available, fitting_n

    def __str__(self) -> str:
        return str(self.args[0])


class RepeatedLocationsError(InputError):
    """Observations share a location, and the model has no nugget. `rows` holds the groups, from 0."""

    def __init__(self, rows: list[list[int]]) -> None:
        super().__init__(rows)
        self.rows = rows

    def __str__(self) -> str:
        return self.numbered(range(1, max(map(max, self.rows)) + 2))

    def numbered(self, labels: Sequence[object]) -> str:
        """The message, with `labels[i]` as the name of row i."""
        shown = "; ".join(
            ", ".join(str(labels[row]) for row in group[:6]) + ", ..." * (len(group) > 6)
            for group in self.rows[:5]
        )
        more = f"; and {len(self.rows) - 5} more groups" * (len(self.rows) > 5)
        return (
            f"repeated locations make the covariance singular without a nugget (rows {shown}{more}): "
            "add a nugget, or average the repeats"
        )
