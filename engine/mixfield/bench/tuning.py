"""A search for the quickest tile size and lookahead, within a budget of time."""

import time
from collections.abc import Callable
from dataclasses import replace

from mixfield.bench.contenders import Contender, Trial, field_for
from mixfield.bench.race import check_race, time_rounds
from mixfield.errors import InputError, NotPositiveDefiniteError
from mixfield.linalg.bands import default_tile_size
from mixfield.solver.placement import ranks_for

Setting = tuple[int, int]
"""A tile size and a lookahead."""

_SIZES = (1.4, 0.7, 2.0, 0.5)
_LOOKAHEADS = (2, 0, 3)
_REMATCHES = 3


class Tuning:
    """Attributes:
    seconds: The best time of each setting that was tried. The default comes first, whatever the budget.
    broken: The settings at which the variant broke down, or which were too large to try.
    """

    def __init__(self, trial: Trial, budget: float, tell: Callable[[str], None]) -> None:
        check_race(trial, [trial.compute.precision], 1, True)
        self._trial, self._tell = trial, tell
        self._deadline, self._longest = time.perf_counter() + budget, 0.0
        self._values = field_for(trial)
        self.default = (default_tile_size(trial.n), 1)
        self.seconds: dict[Setting, float] = {}
        self.broken: dict[Setting, str] = {}

    @property
    def best(self) -> Setting:
        return min(self.seconds, key=self.seconds.__getitem__)

    def run(self) -> None:
        self._try(self.default)
        if self.broken:
            raise NotPositiveDefiniteError(self.broken[self.default])
        sizes = (max(16, round(self.default[0] * factor / 16) * 16) for factor in _SIZES)
        for size in dict.fromkeys(sizes):
            self._try((size, 1))
        for lookahead in _LOOKAHEADS:
            self._try((self.best[0], lookahead))
        # One lucky round must not decide.
        for _ in range(_REMATCHES):
            for setting in dict.fromkeys(
                [self.default, *sorted(self.seconds, key=self.seconds.__getitem__)[:2]]
            ):
                self._try(setting)

    def _try(self, setting: Setting) -> None:
        trial, start = self._trial, time.perf_counter()
        if self.seconds and any(ranks_for(trial.compute.grid).gather(start + self._longest > self._deadline)):
            return
        self._tell("tile size {}, lookahead {}".format(*setting))
        compute = replace(trial.compute, tile_size=setting[0], lookahead=setting[1])
        try:
            timing = time_rounds(
                Contender(compute.precision, replace(trial, compute=compute), self._values), 1
            )
        except InputError as error:
            if setting == self.default:
                raise
            self.broken[setting] = f"not timed, since {str(error).partition(': ')[0]}"
            return
        self._longest = max(self._longest, time.perf_counter() - start)
        if timing.breakdown:
            self.broken[setting] = timing.breakdown
        else:
            self.seconds[setting] = min(timing.seconds[0], self.seconds.get(setting, timing.seconds[0]))
