"""The four precisions in which a tile can be updated."""

from enum import StrEnum


class Precision(StrEnum):
    """H and B tiles are stored and accumulated in FP32; only the operands of their GEMMs are rounded."""

    DOUBLE = "D"
    SINGLE = "S"
    HALF = "H"
    BFLOAT = "B"

    @property
    def storage(self) -> "Precision":
        return Precision.DOUBLE if self is Precision.DOUBLE else Precision.SINGLE

    @property
    def itemsize(self) -> int:
        """The bytes of a stored number."""
        return 8 if self is Precision.DOUBLE else 4

    @property
    def roundoff(self) -> float:
        """The unit roundoff of an operand."""
        return 2.0 ** -{"D": 53, "S": 24, "H": 11, "B": 8}[self]
