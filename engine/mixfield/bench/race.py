"""Whole evaluations timed side by side.

On one CPU each contender has a process of its own, and so its own peak memory. Rounds are interleaved and
ratios are taken within a round, so that a machine whose speed drifts still gives fair ratios. Under MPI
or on a GPU, contenders run one after another in this process.
"""

import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial

from mixfield.arrays import Floats
from mixfield.bench.contenders import (
    BASELINES,
    DPOTRF,
    NUMPY,
    Contender,
    Timing,
    Trial,
    field_for,
    with_reference,
)
from mixfield.errors import InputError, TooLargeError
from mixfield.inference.sizes import check_repeat, check_size
from mixfield.solver.choice import LARGEST_FP64_REFERENCE
from mixfield.solver.compute import AUTO, ITERATIVE
from mixfield.solver.iterative import efforts
from mixfield.solver.limits import shared_memory, usable_memory
from mixfield.solver.memory import bytes_at_place, bytes_for_tasks, refuse_beyond
from mixfield.solver.placement import first_bands, team_for

__all__ = ["BASELINES", "Timing", "Trial", "check_race", "race", "time_evaluations", "time_rounds"]

_BYTES_FOR_A_PROCESS = 80_000_000


def time_rounds(contender: Contender, rounds: int, warm_up: bool = True) -> Timing:
    seconds: tuple[float, ...] = ()
    for _ in range(rounds + warm_up):
        if (timing := contender.once()).breakdown:
            return timing
        seconds += timing.seconds
    return replace(timing, seconds=seconds[warm_up:])


def time_evaluations(trial: Trial, rounds: int, bound: bool = False) -> Timing:
    """Time the case's own variant in this process, after a round that is not timed."""
    return time_rounds(Contender(trial.compute.precision, trial, field_for(trial), bound), rounds)


def _simulator(names: Sequence[str]) -> str:
    """The variant that simulates the field that the contenders share."""
    return ITERATIVE if set(names) == {ITERATIVE} else AUTO


def _checked(
    timings: list[Timing], trial: Trial, values: Floats, tell: Callable[[str], None]
) -> list[Timing]:
    """After the timed rounds, so that it adds nothing to their time or their memory."""
    names = [each.name for each in timings]
    if trial.n > LARGEST_FP64_REFERENCE and "100D" not in names and ITERATIVE in names:
        tell(f"n = {trial.n}: the iterative solver's reference")
        return [with_reference(each, trial, values) if each.name == ITERATIVE else each for each in timings]
    return timings


def _one_after_another(
    trial: Trial, names: Sequence[str], rounds: int, warm_up: bool, tell: Callable[[str], None]
) -> list[Timing]:
    values, timings = field_for(trial, _simulator(names)), []
    for name in names:
        tell(f"n = {trial.n}: {name}")
        timings.append(time_rounds(Contender(name, trial, values), rounds, warm_up))
    # A process has one high-water mark, which knows nothing of a GPU's memory.
    has_peak = len(names) == 1 and trial.compute.device == "cpu"
    timings = timings if has_peak else [replace(timing, peak_bytes=0) for timing in timings]
    return _checked(timings, trial, values, tell)


@cache
def _contenders() -> dict[str, Contender]:
    return {}


def _round(name: str, trial: Trial, values: Floats) -> Timing:
    if name not in _contenders():
        _contenders()[name] = Contender(name, trial, values)
    timing = _contenders()[name].once()
    if name in BASELINES:
        time.sleep(0.2)  # OpenBLAS's threads spin for a while, and would slow the next contender.
    return timing


def _has_processes(trial: Trial) -> bool:
    return (trial.compute.grid, trial.compute.device) == ("1x1", "cpu")


def _bytes_of(names: Sequence[str], trial: Trial, n: int, _replicates: int) -> int:
    """What these contenders take together, each in a process of its own."""
    total = len(names) * _BYTES_FOR_A_PROCESS
    for name in names:
        if name in BASELINES:
            # NumPy's formulas hold three or four full matrices at once.
            total += 8 * n**2 * (1 if name == DPOTRF else 4 if trial.model.kernel == "matern" else 3)
        elif name == ITERATIVE:
            total += efforts.bytes_needed(n, efforts.first_plan(n, trial.compute.tolerance))
        else:
            compute = replace(trial.compute, precision=name)
            bands = first_bands(n, compute, team_for(compute))
            total += bytes_at_place(n, compute, bands, (1, 1)) + bytes_for_tasks(n, compute)
    return total


def check_race(trial: Trial, names: Sequence[str], rounds: int, warm_up: bool) -> None:
    """Refuse a race that cannot be run."""
    check_repeat(rounds)
    names, compute = list(dict.fromkeys(names)), trial.compute
    if not _has_processes(trial) and (NUMPY in names or (compute.grid != "1x1" and DPOTRF in names)):
        raise InputError("that baseline runs on one rank's CPU only: leave --baseline out")
    refusals: list[TooLargeError] = []

    @contextmanager
    def noting() -> Iterator[None]:
        try:
            yield
        except TooLargeError as error:
            refusals.append(error)

    for name in dict.fromkeys([*names, _simulator(names)]):
        with noting():
            if name not in BASELINES:
                check_size(trial.n, compute.in_variant(name))
            elif not _has_processes(trial):
                check_size(trial.n, replace(compute, precision="100D", tile_size=trial.n))
            else:
                refuse_beyond(usable_memory(), "of memory", trial.n, partial(_bytes_of, [name], trial), name)
    if _has_processes(trial) and len(names) > 1 and rounds + warm_up > 1:
        with noting():
            together = f"{len(names)} contenders at once"
            refuse_beyond(shared_memory(), "of memory", trial.n, partial(_bytes_of, names, trial), together)
    if refusals:
        # The size that this one advises suits them all.
        raise min(refusals, key=lambda error: error.fitting_n)


def race(
    trial: Trial, names: Sequence[str], rounds: int, warm_up: bool, tell: Callable[[str], None]
) -> list[Timing]:
    """Time each variant or baseline in `names`.

    Args:
        warm_up: Run one untimed round first. It takes the first touch of memory and the planning of
            tasks, which a fit pays once. With neither this nor a second round, contenders never coexist.
    """
    check_race(trial, names, rounds, warm_up)
    tell(f"n = {trial.n}: simulating")
    if not _has_processes(trial):
        return _one_after_another(trial, list(dict.fromkeys(names)), rounds, warm_up, tell)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context) as worker:
        values = worker.submit(field_for, trial, _simulator(names)).result()
    timings = {name: Timing(name, trial.n) for name in names}
    with ExitStack() as stack:
        workers = {name: stack.enter_context(ProcessPoolExecutor(1, context)) for name in timings}
        for number in range(0 if warm_up else 1, rounds + 1):
            for name, worker in workers.items():
                if not timings[name].breakdown:
                    tell(
                        f"n = {trial.n}: {name}, "
                        + (f"round {number} of {rounds}" if number else "warming up")
                    )
                    latest = worker.submit(_round, name, trial, values).result()
                    timings[name] = replace(
                        latest, seconds=timings[name].seconds + latest.seconds * (number > 0)
                    )
                if number == rounds:
                    worker.shutdown()
    return _checked(list(timings.values()), trial, values, tell)
