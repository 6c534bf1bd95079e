"""What the factorization and its solves ask of a device."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from numpy.typing import DTypeLike

from mixfield.arrays import Stored
from mixfield.devices.precision import Precision

Call = Callable[[], object]

FEW_VECTORS = 16
"""Up to this many, a block's product with vectors is limited by memory, and not by arithmetic."""

WIDENED_ON_GPU = 2**24
"""The entries of a tall block that a GPU copies to FP64 at one time."""


class Mark(Protocol):
    """A point in a lane."""

    @property
    def done(self) -> bool: ...


class Lane(Protocol):
    """A queue on a device that works apart from the host."""

    def launch(self, calls: Sequence[Call], after: Iterable[Mark]) -> Mark:
        """Queue the calls behind marks in other lanes, and return without waiting."""

    def drain(self) -> None: ...


class Device(Protocol):
    """Operations on column-major blocks, which may be views of larger arrays.

    Those that return a `Call` do nothing when they are asked for: the call has its arguments bound, and
    keeps its arrays alive. A fit binds its calls once and runs them at each evaluation. Calls, and the
    operations on vectors, must run in one of the device's lanes if it has any.
    """

    def lane(self, critical: bool) -> Lane | None:
        """None for the host, whose calls have finished when they return."""

    def is_native(self, precision: Precision) -> bool:
        """Whether GEMM runs on operands of this precision, as opposed to FP32 copies of rounded values."""

    def operand_stride(self, precision: Precision, tile_size: int) -> int | None:
        """GEMM on such tiles is quicker if its operands' leading dimension is a multiple of this."""

    def allocate(self, shapes: Sequence[tuple[int, int]], precision: Precision) -> list[Stored]:
        """Room for blocks, in the format that GEMM takes for this precision."""

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> Stored:
        """A row-major array."""

    def shared_zeros(self, count: int, dtype: DTypeLike) -> Stored:
        """An array on the host that calls can copy to and from without holding the host up."""

    def mailbox(self, size: int) -> Stored:
        """Bytes that both this device and MPI can reach."""

    def upload(self, array: Stored) -> Stored:
        """A row-major array on the device, which need not be a copy."""

    def download(self, array: Stored) -> Stored:
        """The array on the host, which need not be a copy."""

    def copy(self, source: Stored, target: Stored) -> Call:
        """target <- source, of one format. Either may be in a mailbox, or on another device of this rank."""

    def convert(self, source: Stored, target: Stored, precision: Precision) -> Call:
        """target <- source, an FP64 or FP32 block, rounded to the precision. They may be the same block."""

    def potrf(self, a: Stored, status: Stored) -> Call:
        """A <- L, with A = L L^T. The shared `status[0]` becomes the first bad pivot, from 1, or 0."""

    def trsm(self, factor: Stored, b: Stored, transpose: bool = True) -> Call:
        """B <- B L^-T, or B L^-1 without `transpose`."""

    def trsm_by_inverse(self, factor: Stored, b: Stored) -> Call:
        """B <- B L^-T, by any route that is accurate when L is well conditioned."""

    def syrk(self, a: Stored, c: Stored) -> Call:
        """C <- C - A A^T, on the lower triangle. Libraries have no 16-bit SYRK, so that spoils the upper."""

    def gemm(self, a: Stored, b: Stored, c: Stored, transpose: bool = True) -> Call:
        """C <- C - A B^T, or C - A B without `transpose`."""

    def products(self, a: Stored, x: Stored | None, y: Stored | None, rough: bool) -> tuple[Stored, Stored]:
        """A x and A^T y for row-major FP64 vectors; each is meaningless without its vectors.

        The arithmetic is FP64, but with `rough` it may be the block's own.
        """

    def widen(self, a: Stored, slot: int = 0) -> Stored:
        """The block in FP64, valid until this thread widens another into the same slot."""

    def lower_triangle(self, a: Stored) -> Stored:
        """A column-major copy, with zeros above the diagonal."""

    def column_squares(self, a: Stored) -> Stored:
        """The sum of squares in each column."""
