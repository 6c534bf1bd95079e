"""Whole evaluations timed side by side.

On one CPU each contender has a process of its own, and so its own peak memory. Rounds are interleaved and
ratios are taken within a round, so that a machine whose speed drifts still gives fair ratios. Under MPI
or on a GPU, contenders run one after another in this process.
"""

import multiprocessing
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache

from mixfield.arrays import Floats
from mixfield.errors import InputError
from mixfield.inference.contenders import BASELINES, NUMPY, Case, Contender, Timing, field_for

__all__ = ["BASELINES", "Case", "Timing", "race", "time_evaluations", "time_rounds"]


def time_rounds(contender: Contender, rounds: int, warm_up: bool = True) -> Timing:
    seconds: tuple[float, ...] = ()
    for _ in range(rounds + warm_up):
        if (timing := contender.once()).breakdown:
            return timing
        seconds += timing.seconds
    return replace(timing, seconds=seconds[warm_up:])


def time_evaluations(case: Case, rounds: int, bound: bool = False) -> Timing:
    """Time the case's own variant in this process, after a round that is not timed."""
    return time_rounds(Contender(case.compute.precision, case, field_for(case), bound), rounds)


def _one_after_another(
    case: Case, names: Sequence[str], rounds: int, warm_up: bool, tell: Callable[[str], None]
) -> list[Timing]:
    if NUMPY in names or (case.compute.grid != "1x1" and set(names) & set(BASELINES)):
        raise InputError("that baseline runs on one rank's CPU only: leave --baseline out")
    values, timings = field_for(case), []
    for name in names:
        tell(f"n = {case.n}: {name}")
        timings.append(time_rounds(Contender(name, case, values), rounds, warm_up))
    # A process has one high-water mark, which knows nothing of a GPU's memory.
    has_peak = len(names) == 1 and case.compute.device == "cpu"
    return timings if has_peak else [replace(timing, peak_bytes=0) for timing in timings]


@cache
def _contenders() -> dict[str, Contender]:
    return {}


def _round(name: str, case: Case, values: Floats) -> Timing:
    if name not in _contenders():
        _contenders()[name] = Contender(name, case, values)
    timing = _contenders()[name].once()
    if name in BASELINES:
        time.sleep(0.2)  # OpenBLAS's threads spin for a while, and would slow the next contender.
    return timing


def race(
    case: Case, names: Sequence[str], rounds: int, warm_up: bool, tell: Callable[[str], None]
) -> list[Timing]:
    """Time each variant or baseline in `names`.

    Args:
        warm_up: Run one untimed round first. It takes the first touch of memory and the planning of
            tasks, which a fit pays once. With neither this nor a second round, contenders never coexist.
    """
    tell(f"n = {case.n}: simulating")
    if (case.compute.grid, case.compute.device) != ("1x1", "cpu"):
        return _one_after_another(case, list(dict.fromkeys(names)), rounds, warm_up, tell)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context) as worker:
        values = worker.submit(field_for, case).result()
    timings = {name: Timing(name, case.n) for name in names}
    with ExitStack() as stack:
        workers = {name: stack.enter_context(ProcessPoolExecutor(1, context)) for name in timings}
        for number in range(0 if warm_up else 1, rounds + 1):
            for name, worker in workers.items():
                if not timings[name].breakdown:
                    tell(
                        f"n = {case.n}: {name}, "
                        + (f"round {number} of {rounds}" if number else "warming up")
                    )
                    latest = worker.submit(_round, name, case, values).result()
                    timings[name] = replace(
                        latest, seconds=timings[name].seconds + latest.seconds * (number > 0)
                    )
                if number == rounds:
                    worker.shutdown()
    return list(timings.values())
