"""What to advise when work is too large. The advice depends on the command that was given."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mixfield.errors import TooLargeError


@dataclass(frozen=True, kw_only=True)
class Remedies:
    """How a user asks for less. In `points` and `replicates`, `{}` stands for a number that would fit."""

    points: str = "take fewer points, as with --subset {}"
    replicates: str = "take at most {} replicates at a time"
    ranks: str = "spread the matrix over more nodes with mpiexec or srun"
    has_solver_flag: bool = True

    def advice(self, fitting_n: int, fitting_replicates: int, instead: str = "") -> str:
        """Either number is 0 where lowering it alone would not be enough."""
        if fitting_replicates:
            return self.replicates.format(fitting_replicates)
        if fitting_n:
            first = f"{instead}; or " * bool(instead and self.has_solver_flag)
            return f"{first}{self.points.format(fitting_n)}, or {self.ranks}"
        return "take fewer points and fewer replicates, or use a machine with more free memory"


@contextmanager
def advising(remedies: Remedies) -> Iterator[None]:
    """Give these remedies for any work in the block that is too large."""
    try:
        yield
    except TooLargeError as error:
        cause, sizes = (
            str(error).partition(": ")[0],
            (error.fitting_n, error.fitting_replicates, error.instead),
        )
        raise TooLargeError(
            f"{cause}: {remedies.advice(*sizes)}", error.needed, error.available, *sizes
        ) from None
