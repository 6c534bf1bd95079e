"""`auto`: the cheapest arithmetic that keeps the log-likelihood within a tolerance of FP64's.

Its choices rest on n, the norms of tiles and what the device runs natively, never on a timing.
"""

import math
from typing import Any

from mixfield.devices.device import Device
from mixfield.devices.precision import Precision
from mixfield.linalg.bands import Bands, PrecisionMap
from mixfield.linalg.rounding_error import STANDARD_DEVIATIONS, cheapest_map, tile_norms
from mixfield.linalg.tiles import TileMatrix

WHITENING_PAYS_FROM = 3000
"""Below this n, whitening and checking cost more than low precision saves."""

_MARGIN = 2.0
_ATTEMPTS_IN_16_BITS = 2


def _fastest_16_bits(device: Device) -> Precision | None:
    return next((p for p in (Precision.HALF, Precision.BFLOAT) if device.is_native(p)), None)


class Automatic:
    """Starts whitened, in FP32 and 16 bits, and only ever moves towards plain FP64.

    Attributes:
        bands: The storage, and whether to whiten. `choose` lowers some of its tiles to 16 bits.
        raised: What each rise in precision was, and why.
    """

    def __init__(self, n: int, tolerance: float, device: Device) -> None:
        self.raised: list[str] = []
        self._tolerance = tolerance
        self._low = _fastest_16_bits(device)
        self._allowed = tolerance / (STANDARD_DEVIATIONS * _MARGIN)
        self._expected = 0.0
        within_reach = self._allowed > Precision.SINGLE.roundoff * math.sqrt(n)
        self.bands = Bands.parse("100S+W" if n >= WHITENING_PAYS_FROM and within_reach else "100D")

    @property
    def in_16_bits(self) -> bool:
        return self.bands.whitened and self._low is not None

    def state(self) -> list[Any]:
        return [str(self.bands), list(self.raised), self._low, self._allowed, self._expected]

    def restore(self, state: list[Any]) -> None:
        bands, raised, low, self._allowed, self._expected = state
        self.bands, self.raised, self._low = Bands.parse(bands), list(raised), Precision(low) if low else None

    def choose(self, matrix: TileMatrix, threads: int) -> PrecisionMap:
        """The map for the matrix as it is now filled, while `in_16_bits`."""
        assert self._low is not None
        precisions, self._expected = cheapest_map(tile_norms(matrix, threads), self._low, self._allowed)
        return precisions

    def after_breakdown(self, in_fp64: bool) -> None:
        """`in_fp64`: it was U that broke down, which no map can mend."""
        self._raise("the factorization broke down", to_fp64=in_fp64, allowed=0.0)

    def accepts(self, error: float) -> bool:
        """Judge a checked factor, and raise the precision if it fails."""
        if error <= self._tolerance:
            return True
        reason = f"the check put the error at {error:.2g}, above the tolerance of {self._tolerance:g}"
        self._raise(reason, to_fp64=False, allowed=self._expected * self._tolerance / (error * _MARGIN))
        return False

    def _raise(self, reason: str, to_fp64: bool, allowed: float) -> None:
        if to_fp64 or not self._expected:
            self.bands, outcome = Bands.parse("100D"), "plain FP64"
        elif allowed > 0 and len(self.raised) + 1 < _ATTEMPTS_IN_16_BITS:
            self._allowed, outcome = allowed, "fewer 16-bit tiles"
        else:
            self._low, outcome = None, "whitened FP32"
        self._expected = 0.0
        self.raised.append(f"raised to {outcome}: {reason}")
