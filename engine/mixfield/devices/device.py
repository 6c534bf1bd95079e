"""What the factorization asks of a device."""

from collections.abc import Callable, Sequence
from typing import Protocol

from mixfield.arrays import Stored
from mixfield.devices.precision import Precision

Call = Callable[[], object]


class Device(Protocol):
    """Operations on column-major blocks, which may be views of larger arrays.

    An operation does nothing when it is asked for: it returns a call with its arguments bound, which
    keeps its arrays alive. A fit binds its calls once and runs them at each evaluation.
    """

    def is_native(self, precision: Precision) -> bool:
        """Whether GEMM runs on operands of this precision, as opposed to FP32 copies of rounded values."""

    def allocate(self, shapes: Sequence[tuple[int, int]], precision: Precision) -> list[Stored]:
        """Room for blocks, in the format that GEMM takes for this precision."""

    def convert(self, source: Stored, target: Stored, precision: Precision) -> Call:
        """target <- source, an FP64 or FP32 block, rounded to the precision. They may be the same block."""

    def potrf(self, a: Stored, status: Stored) -> Call:
        """A <- L, with A = L L^T. `status[0]` becomes the first bad pivot, counted from 1, or 0."""

    def trsm(self, factor: Stored, b: Stored, transpose: bool = True) -> Call:
        """B <- B L^-T, or B L^-1 without `transpose`."""

    def trsm_by_inverse(self, factor: Stored, b: Stored) -> Call:
        """B <- B L^-T, by any route that is accurate when L is well conditioned."""

    def syrk(self, a: Stored, c: Stored) -> Call:
        """C <- C - A A^T, on the lower triangle."""

    def gemm(self, a: Stored, b: Stored, c: Stored, transpose: bool = True) -> Call:
        """C <- C - A B^T, or C - A B without `transpose`."""
