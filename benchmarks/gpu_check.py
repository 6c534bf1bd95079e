"""`make gpu-check`: the device tests on a real GPU, then the benchmark, into one JSON file."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import mixfield as mf
from mixfield.bench.race import Timing, Trial, race
from mixfield.devices.cuda_lanes import load_cupy
from mixfield.errors import TooLargeError
from mixfield.solver.placement import gpus_of, team_for

SIZES = (40_000, 100_000)
THETA = {"variance": 1.5, "range": 0.162, "smoothness": 0.6, "nugget": 0.0}
CUDA = mf.Compute(device="cuda")
TESTS = ("test_contract.py", "test_cuda_against_cpu.py")


def run_tests() -> dict[str, Any]:
    folder = Path(__file__).parents[1] / "tests" / "devices"
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", *(str(folder / name) for name in TESTS)]
    done = subprocess.run(
        command, env=os.environ | {"MIXFIELD_TEST_GPU": "1"}, stdout=subprocess.PIPE, text=True
    )
    print(done.stdout, flush=True)
    return {"passed": done.returncode == 0, "output": done.stdout.splitlines()}


def timed(n: int, *names: str) -> dict[str, Timing]:
    """A contender that does not fit this GPU has its refusal in place of times."""
    try:
        return {each.name: each for each in race(Trial(n, THETA, mf.Model(), CUDA), names, 3, True, print)}
    except TooLargeError as error:
        return {name: Timing(name, n, breakdown=str(error)) for name in names}


def target(
    work: str, measured: float | None, least: float | None = None, most: float | None = None
) -> dict[str, Any]:
    met = measured is not None and (least or 0) <= measured <= (most or measured)
    return {"work": work, "measured": measured, "at_least": least, "at_most": most, "met": met}


def benchmark() -> dict[str, Any]:
    small, large = timed(SIZES[0], "dpotrf", "100D"), timed(SIZES[1], "100D", "1D:99H", "auto", "1D:99B+W")
    exact, automatic = large["100D"].loglik, large["auto"].loglik
    error = None if exact is None or automatic is None else abs(automatic - exact)
    targets = [
        target(f"100D against cuSOLVER, n = {SIZES[0]}", small["dpotrf"].relative_to(small["100D"]), 0.9),
        target(f"1D:99H over 100D, n = {SIZES[1]}", large["100D"].relative_to(large["1D:99H"]), 2.64),
        target(f"auto over 100D, n = {SIZES[1]}", large["100D"].relative_to(large["auto"]), 3.0),
        target(f"auto's error, n = {SIZES[1]}", error, most=0.01),
    ]
    timings = [
        {key: getattr(each, key) for key in ("name", "n", "seconds", "loglik", "breakdown")}
        | {"tiles": each.arithmetic and each.arithmetic.realised}
        | {"teraflops": each.n**3 / 3e12 / statistics.median(each.seconds) if each.seconds else None}
        for each in (*small.values(), *large.values())
    ]
    return {"targets": targets, "timings": timings}


def main(path: Path) -> bool:
    """Returns whether the tests passed. The file has their outcome even if the benchmark then fails."""
    gpus = [each.name for each in gpus_of(team_for(CUDA))]
    result = {"format_version": 1, "gpus": gpus, "cupy": load_cupy().__version__, "tests": run_tests()}
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        result |= benchmark()
    finally:
        path.write_text(json.dumps(result, indent=2))
    for each in result["targets"]:
        print(f"{'met' if each['met'] else 'MISSED':<8}{each['work']}: {each['measured']}")
    print(f"Tests {'passed' if result['tests']['passed'] else 'FAILED'}. Wrote {path}")
    return bool(result["tests"]["passed"])


if __name__ == "__main__":
    try:
        sys.exit(not main(Path(sys.argv[1])))
    except mf.InputError as error:
        sys.exit(f"error: {error}")
