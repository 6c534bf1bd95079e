"""Band variants such as `10D:30S:60H+W`, and the map of tile precisions that each one gives."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

from mixfield.devices.precision import Precision
from mixfield.errors import InputError

PrecisionMap = tuple[str, ...]
"""Row i holds the letters of tiles (i, 0) to (i, i)."""

_SHARE = re.compile(r"([0-9]+(?:\.[0-9]+)?)([DSHB])")


@dataclass(frozen=True)
class Bands:
    """Percentages of the tile rows for each precision, from the diagonal outwards."""

    shares: tuple[tuple[Fraction, Precision], ...]
    whitened: bool = False

    @classmethod
    def parse(cls, text: str) -> "Bands":
        body = "".join(text.upper().split())
        matches = [_SHARE.fullmatch(part) for part in body.removesuffix("+W").split(":")]
        shares = [(Fraction(match[1]), Precision(match[2])) for match in matches if match]
        if len(shares) < len(matches):
            raise InputError(
                f"precision {text!r} is not understood: write auto, or percentages with the letters "
                "D, S, H and B, such as 100D, 10D:90S or 1D:99H+W"
            )
        ranks = [list(Precision).index(precision) for _, precision in shares]
        if ranks != sorted(set(ranks)):
            raise InputError(f"precision {text!r} must name D, S, H and B in that order, each at most once")
        total = sum(share for share, _ in shares)
        if total != 100:
            raise InputError(f"the shares of precision {text!r} add up to {float(total):g}: make them 100")
        return cls(tuple(entry for entry in shares if entry[0]), whitened=body.endswith("+W"))

    def __str__(self) -> str:
        bands = ":".join(f"{float(share):g}{precision}" for share, precision in self.shares)
        return bands + "+W" * self.whitened

    def realise(self, tile_rows: int) -> PrecisionMap:
        by_offset = self.by_offset(tile_rows)
        return tuple(by_offset[i::-1] for i in range(tile_rows))

    def by_offset(self, tile_rows: int) -> str:
        """Round each share to the nearest tile, halves upwards and at least one; the last takes the rest."""
        by_offset = "".join(
            precision * max(1, math.floor(share * tile_rows / 100 + Fraction(1, 2)))
            for share, precision in self.shares[:-1]
        )
        by_offset += self.shares[-1][1] * tile_rows
        # Algorithm 1 has no POTRF or SYRK in 16 bits.
        return Precision(by_offset[0]).storage + by_offset[1:tile_rows]


def default_tile_size(n: int) -> int:
    """The tile size is part of a result, so it depends on n alone.

    Growth as sqrt(n) balances the panel's share of the flops against the efficiency of one GEMM. The size
    is a multiple of 16, which vector units and tensor cores want, and gives at least 20 tile rows from
    n = 320 upwards, so that the usual variants are different maps.
    """
    size = min(n // 20, math.isqrt(19 * n), 2048)
    return max(16, size // 16 * 16)
