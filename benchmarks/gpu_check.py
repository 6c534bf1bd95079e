"""`make gpu-check`: both solvers against the CPU on a real GPU, and then their speed, into one JSON file.

Each stage has a process and a time limit of its own, so that one which fails or hangs does not stop the rest.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import mixfield as mf
from mixfield.devices.cuda_lanes import load_cupy
from mixfield.solver.placement import gpus_of, team_for

_HERE = Path(__file__).parent
_TESTS = _HERE.parent / "tests" / "devices"
_PYTEST = ("-m", "pytest", "-v", "--tb=short", "-p", "no:cacheprovider")

Stage = tuple[str, int, tuple[str | Path, ...]]
"""A name, its seconds, and Python's arguments. Seconds that a stage does not use go to the next."""

CHECKS: list[Stage] = [
    ("the Cholesky", 100, (*_PYTEST, _TESTS / "test_contract.py", _TESTS / "test_cuda_against_cpu.py")),
    ("the iterative solver", 160, (*_PYTEST, _TESTS / "test_iterative_on_cuda.py")),
]
TIMINGS: list[Stage] = [
    (f"{part}, n = {n}", seconds, (_HERE / "gpu_speed.py", part, str(n)))
    for part, n, seconds in (("cusolver", 40_000, 50), ("iterative", 10**6, 110), ("bands", 100_000, 150))
]


def run(stage: Stage, deadline: float) -> dict[str, Any]:
    name, _, arguments = stage
    print(f"== {name}", flush=True)
    start, environment = time.monotonic(), os.environ | {"MIXFIELD_TEST_GPU": "1", "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        [sys.executable, *arguments], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        try:
            output = process.communicate(timeout=deadline - start)[0]
        except subprocess.TimeoutExpired:
            process.kill()
            output = process.communicate()[0] + b"\nStopped at its time limit."
    lines = output.decode(errors="replace").splitlines()
    print(*[line for line in lines if " PASSED " not in line][-60:], sep="\n", flush=True)
    seconds = round(time.monotonic() - start, 1)
    return {"stage": name, "passed": process.returncode == 0, "seconds": seconds, "output": lines}


def main(path: Path) -> bool:
    """Returns whether every stage ran and passed. The file is written again after each."""
    deadline, stages = time.monotonic(), list[dict[str, Any]]()
    gpus = [each.name for each in gpus_of(team_for(mf.Compute(device="cuda")))]
    result: dict[str, Any] = {"format_version": 1, "gpus": gpus, "cupy": load_cupy().__version__}
    path.parent.mkdir(parents=True, exist_ok=True)
    for stage in CHECKS + TIMINGS:
        stages.append(run(stage, deadline := deadline + stage[1]))
        checks, timings = stages[: len(CHECKS)], stages[len(CHECKS) :]
        result["tests"] = {
            "passed": all(each["passed"] for each in checks),
            "output": [line for each in checks for line in each["output"]],
        }
        records = [json.loads(line) for each in timings for line in each["output"] if line.startswith('{"')]
        result["timings"] = [each for each in records if "name" in each]
        result["targets"] = [each for each in records if "met" in each]
        path.write_text(json.dumps(result | {"stages": stages}, indent=2))
    print()
    for each in stages:
        print(f"{'passed' if each['passed'] else 'FAILED':<8}{each['stage']}: {each['seconds']} s")
    for each in result["targets"]:
        print(f"{'met' if each['met'] else 'MISSED':<8}{each['work']}: {each['measured']}")
    print(f"Wrote {path}, for {', '.join(gpus)}")
    return all(each["passed"] for each in stages)


if __name__ == "__main__":
    try:
        sys.exit(not main(Path(sys.argv[1])))
    except mf.InputError as error:
        sys.exit(f"error: {error}")
