"""What MPI costs: the speed of two ranks against two threads, and the memory of four ranks against one."""

import json
import statistics
import subprocess
import sys
from typing import Any

from fields import row

ROUNDS = 3


def bench(ranks: int, arguments: str) -> dict[str, Any]:
    command = f"mpiexec -n {ranks} mixfield bench --baseline none --json {arguments}"
    return dict(json.loads(subprocess.run(command.split(), stdout=subprocess.PIPE, check=True).stdout))


def speed() -> None:
    row("n = 10,000", "1 rank x 2 threads, s", "2 ranks x 1 thread, s", "share of the speed", "MB sent")
    for variant in ("100D", "auto"):
        case = f"--n 10000 --precision {variant} --repeat 2"
        rounds = [(bench(1, f"{case} --threads 2"), bench(2, f"{case} --threads 1")) for _ in range(ROUNDS)]
        pairs = [[each["median_seconds"] for each in pair] for pair in rounds]
        seconds = (f"{statistics.median(column):.2f}" for column in zip(*pairs, strict=True))
        share = statistics.median(one / two for one, two in pairs)
        row(variant, *seconds, f"{share:.0%}", f"{rounds[0][1]['bytes_sent'] / 1e6:.0f}")


def memory() -> None:
    row("n = 20,000", "one process, GB", "the largest of four ranks, GB", "share")
    for variant in ("100D", "10D:90S", "auto"):
        case = f"--n 20000 --precision {variant} --repeat 1 --no-warm-up"
        one, four = (bench(ranks, case)["peak_gb"] for ranks in (1, 4))
        row(variant, f"{one:.2f}", f"{four:.2f}", f"{four / one:.0%}")


if __name__ == "__main__":
    {"speed": speed, "memory": memory}[sys.argv[1]]()
