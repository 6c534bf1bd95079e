"""`python gpu_speed.py PART N` times one of the GPU's targets, and prints its results as lines of JSON."""

import json
import statistics
import sys
import time
from dataclasses import replace

import mixfield as mf
from mixfield.bench.race import Timing, Trial, race

THETA = {"variance": 1.5, "range": 0.162, "smoothness": 0.6, "nugget": 0.0}
CUDA = mf.Compute(device="cuda")


def report(timing: Timing) -> None:
    record = {key: getattr(timing, key) for key in ("name", "n", "seconds", "loglik", "breakdown")}
    factored = timing.seconds and not timing.name.startswith("iterative")
    record["tiles"] = timing.arithmetic and timing.arithmetic.realised
    record["teraflops"] = timing.flops / 1e12 if factored else None
    print(json.dumps(record))


def target(work: str, measured: float | None, least: float | None = None, most: float | None = None) -> None:
    met = measured is not None and (least or 0) <= measured <= (most or measured)
    print(json.dumps({"work": work, "measured": measured, "at_least": least, "at_most": most, "met": met}))


def raced(n: int, rounds: int, *names: str) -> list[Timing]:
    timings = race(Trial(n, THETA, mf.Model(), CUDA), names, rounds, True, print)
    for each in timings:
        report(each)
    return timings


def difference(one: Timing, other: Timing) -> float | None:
    return None if one.loglik is None or other.loglik is None else abs(one.loglik - other.loglik)


def cusolver(n: int) -> None:
    library, ours = raced(n, 3, "dpotrf", "100D")
    target(f"100D against cuSOLVER, n = {n}", library.relative_to(ours), 0.9)


def bands(n: int) -> None:
    fp64, halves, automatic = raced(n, 2, "100D", "1D:99H", "auto")
    target(f"1D:99H over 100D, n = {n}", fp64.relative_to(halves), 2.64)
    target(f"auto over 100D, n = {n}", fp64.relative_to(automatic), 3.0)
    target(f"auto's error, n = {n}", difference(automatic, fp64), most=0.01)


def iterative(n: int) -> None:
    """Each call finds its trees and neighbours anew. The simulation has compiled the kernels."""
    on_gpu = replace(CUDA, solver="iterative")
    field = mf.simulate(n, THETA, compute=on_gpu)

    def timed(name: str, compute: mf.Compute, rounds: int) -> Timing:
        seconds = []
        for _ in range(rounds):
            start = time.perf_counter()
            found = mf.loglik(field.locations, field.values[0], THETA, compute=compute)
            seconds.append(time.perf_counter() - start)
        report(timing := Timing(name, n, tuple(seconds), loglik=found.loglik, arithmetic=found.arithmetic))
        return timing

    ours = timed("iterative", on_gpu, 2)
    target(f"seconds of the iterative solver, n = {n}", statistics.median(ours.seconds), most=10)
    on_cpu = timed("iterative, on the CPU", replace(on_gpu, device="cpu"), 1)
    target(f"its difference from the CPU, n = {n}", difference(ours, on_cpu), most=0.01)


if __name__ == "__main__":
    {each.__name__: each for each in (cusolver, bands, iterative)}[sys.argv[1]](int(sys.argv[2]))
