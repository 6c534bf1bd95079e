"""The flags that say where `predict` kriges."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from mixfield.cli.messages import tell_notes, warn
from mixfield.cli.options import flag
from mixfield.cli.parsing import parse_list, parse_number
from mixfield.data.selection import Selection
from mixfield.errors import InputError

if TYPE_CHECKING:
    from mixfield.data.observations import Observations
    from mixfield.data.targets import Targets


@dataclass(frozen=True, kw_only=True)
class TargetFlags:
    at: Annotated[
        Path | None, flag("--at", "TARGETS", "A table, a NetCDF grid or a GeoTIFF, with any covariates.")
    ] = None
    resolution: Annotated[
        str | None, flag("--resolution", "STEP", "Or a grid over the data, with this step, or with DX,DY.")
    ] = None
    at_time: Annotated[
        str | None, flag("--at-time", "VALUE", "With --time: one time for every target, a number or a date.")
    ] = None

    def __post_init__(self) -> None:
        if (self.at is None) == (self.resolution is None):
            raise InputError("predict needs the targets from one place: give either --at or --resolution")
        if self.at is None:
            self._steps()

    def _steps(self) -> tuple[float, ...]:
        form = "a step above zero in the units of the coordinates, such as 0.25, or two, as in 0.5,0.25"
        steps = [
            parse_number(text, "--resolution") for text in parse_list(self.resolution, "--resolution", form)
        ]
        if len(steps) > 2 or not all(0 < step < float("inf") for step in steps):
            raise InputError(f"--resolution {self.resolution!r} is not understood: write {form}")
        return tuple(steps)

    def for_data(self, data: Path, selection: Selection) -> Selection:
        """--select may also name a dimension that only the targets have, such as the time of a WRF grid."""
        from mixfield.data.names import matches
        from mixfield.data.targets import dimensions_in

        if self.at is None or not selection.select:
            return selection
        of_data, of_targets = dimensions_in(data), dimensions_in(self.at)
        select = selection.select.items()
        kept = {name: at for name, at in select if matches(name, of_data) or not matches(name, of_targets)}
        return replace(selection, select=kept)

    def read(
        self, data: "Observations", selection: Selection, check_size: Callable[[int], None], even: bool
    ) -> "Targets":
        """`check_size` is given the number of targets, before a grid of them is made.

        `even` keeps the steps of such a grid equal at a pole.
        """
        from mixfield.data.targets import grid_targets, read_targets

        if self.at:
            targets = read_targets(self.at, data, selection, check_size, self.at_time)
        else:
            targets = grid_targets(data, self._steps(), check_size, self.at_time, selection, even)
        tell_notes(self.at or f"--resolution {self.resolution}", targets.points.notes)
        places = targets.places
        low, high = data.locations.min(axis=0), data.locations.max(axis=0)
        if not (abs(places - (low + high) / 2) <= 1.5 * (high - low).max()).all(axis=1).any():
            warn("every target is far outside the data: check that both have the same coordinates and units")
        if data.time is not None and targets.points.time is not None:
            first, last = data.time.min(), data.time.max()
            if (abs(targets.points.time - (first + last) / 2) > 1.5 * (last - first)).all():
                warn("every target's time is far outside the data's: check that both have the same units")
        return targets
