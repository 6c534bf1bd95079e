"""The ranks and devices that work on one matrix."""

from collections.abc import Callable, Sequence

from mixfield.arrays import Stored
from mixfield.devices.device import Device, Lane
from mixfield.linalg.grid import Grid, Place
from mixfield.linalg.ranks import Ranks
from mixfield.linalg.tasks import for_each


class Team:
    """Attributes:
    devices: This rank's, by their places. They are all of one kind, for which `device` speaks.
    """

    def __init__(
        self, devices: Sequence[Device], grid: Grid | None = None, ranks: Ranks | None = None
    ) -> None:
        self.grid, self.ranks = grid or Grid(), ranks or Ranks()
        self.devices = dict(zip(self.grid.places(self.ranks.rank), devices, strict=True))
        self.device = devices[0]
        self.on_host = self.device.lane(critical=False) is None

    def lane(self, place: Place, critical: bool = False) -> Lane | None:
        return self.devices[place].lane(critical)

    def divide(self, out: Stored, write: Callable[[int], None], parts: range, threads: int) -> None:
        """Have the ranks' hosts take turns at writing the parts of an array, which all then hold whole."""
        if self.ranks.size > 1:
            out[...] = 0
        for_each(write, parts[self.ranks.rank :: self.ranks.size], threads)
        self.ranks.sum(out)
