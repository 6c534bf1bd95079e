"""The iterative solver's speed and memory. `python large_speed.py PART...` runs some of the parts.

Each piece of work has a process of its own, with compiled kernels. A unit is LAPACK's dpotrf at n = 10,000.
"""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
from exact_answers import Rings
from fields import SCENARIOS, real, real_data, row

import mixfield as mf
from mixfield.arrays import Floats
from mixfield.data.reader import read_observations
from mixfield.data.selection import Selection

ITERATIVE = mf.Compute(solver="iterative")
_MATERN = {"variance": 1.5, "range": 0.06324, "smoothness": 1.5}
FIELDS: dict[str, tuple[mf.Model, dict[str, float]]] = {
    "rough": (mf.Model(), SCENARIOS["rough, medium"]),
    "Matérn 1.5": (mf.Model(kernel="matern"), _MATERN),
    "Matérn 1.5, nugget": (mf.Model(kernel="matern"), _MATERN | {"nugget": 0.15}),
}


def _measured(
    work: Callable[..., Any], arguments: tuple[Any, ...], settings: dict[str, Any]
) -> tuple[Any, float, float]:
    theta = {"variance": 1, "range": 0.1, "smoothness": 1, "nugget": 0.5}
    small = mf.simulate(3000, theta, compute=ITERATIVE)
    mf.predict(small.locations, small.values[0], [[0.5, 0.5]], theta, compute=ITERATIVE)
    start = time.perf_counter()
    result = work(*arguments, **settings)
    return (
        result,
        time.perf_counter() - start,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
    )


def bench(arguments: str, ranks: int = 1) -> list[dict[str, Any]]:
    command = f"mpiexec -n {ranks} mixfield bench --json {arguments}".split()
    return [
        json.loads(line)
        for line in subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    ]


class Table:
    def __init__(self) -> None:
        self.unit = bench("--n 10000 --precision iterative --baseline dpotrf")[0]["median_seconds"]
        row(f"a unit is {self.unit:.2f} s", "seconds", "units", "peak GB", "found")

    def run(self, label: str, work: Callable[..., Any], *arguments: Any, **settings: Any) -> Any:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            result, seconds, peak = process.submit(_measured, work, arguments, settings).result()
        found = ""
        if used := getattr(result, "arithmetic", None):
            found = f"{used.neighbours} neighbours, estimated error {used.estimated_error or 0:.1e}"
        if isinstance(result, mf.Fit):
            found += (
                f", {result.status} in {result.factorizations}: {result.theta} ± {result.standard_errors}"
            )
        row(label, f"{seconds:.1f}", f"{seconds / self.unit:.1f}", f"{peak:.2f}", found)
        return result

    def simulated(self, name: str, n: int) -> tuple[Floats, Floats]:
        model, theta = FIELDS[name]
        field = self.run(
            f"simulate {name}, n = {n:,}", mf.simulate, n, theta, model=model, seed=1, compute=ITERATIVE
        )
        return field.locations, field.values[0]


def hundred_thousand(table: Table) -> None:
    for name, (model, theta) in FIELDS.items():
        data = table.simulated(name, 100_000)
        table.run(f"loglik {name}", mf.loglik, *data, theta, model=model)
        if name == "rough":
            table.run("fit", mf.fit, *data)
            table.run(
                "krige 100,000 targets",
                mf.predict,
                *data,
                np.random.default_rng(0).random((100_000, 2)),
                theta,
            )
    table.run(
        "loglik wind U",
        mf.loglik,
        *real("wind", 10**6),
        {"variance": 1.35, "range": 1.56, "smoothness": 1.96},
    )


def million(table: Table) -> None:
    data = table.simulated("rough", 10**6)
    table.run("loglik", mf.loglik, *data, FIELDS["rough"][1])
    table.run("fit", mf.fit, *data)


def gusts(table: Table) -> None:
    """The grid circles the globe, so it has an exact answer."""
    read = read_observations(real_data() / "netcdf" / "wgust_era5.nc", Selection())
    theta, model = (
        {"variance": 22.0, "range": 2000.0, "nugget": 0.1},
        mf.Model(kernel="exponential", distance="chordal"),
    )
    found = table.run("loglik ERA5 gusts", mf.loglik, read.locations, read.values[0], theta, model=model)
    order = np.lexsort((read.locations[:, 0] % 360, read.locations[:, 1]))
    exact = Rings(np.unique(read.locations[:, 1]), 1440, "exponential", theta, "chordal").loglik(
        read.values[0][order]
    )
    row("its error", f"{found.loglik - exact:.1e}")


def against_100d(_: Table) -> None:
    found = bench("--n 20000 --precision 100D,iterative --baseline none --repeat 1")[1]
    row(
        "n = 20,000",
        *(f"{key} {found[key]:.3g}" for key in ("median_seconds", "speedup_over_100D", "fp64_error")),
    )


def ranks(_: Table) -> None:
    for n, rounds in ((100_000, 3), (10**6, 1)):
        case = f"--n {n} --precision iterative --baseline none --repeat {rounds}"
        (one,), (two,) = bench(f"{case} --threads 2"), bench(f"{case} --threads 1", 2)
        speed, memory = one["median_seconds"] / two["median_seconds"], two["peak_gb"] / one["peak_gb"]
        row(
            f"two ranks, n = {n:,}",
            f"{speed:.0%} of the speed",
            f"each {memory:.0%} of {one['peak_gb']:.2f} GB",
        )


PARTS = {each.__name__: each for each in (against_100d, hundred_thousand, million, gusts, ranks)}

if __name__ == "__main__":
    shared = Table()
    for part in sys.argv[1:] or PARTS:
        PARTS[part](shared)
