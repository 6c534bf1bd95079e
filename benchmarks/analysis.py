"""The steps of an analysis: the coverage of back-transformed intervals, and the cost of two checks."""

import sys
import time
from collections.abc import Callable

import numpy as np
from fields import SCENARIOS, row

import mixfield as mf

SHAPES: list[tuple[str, dict[str, float]]] = [
    ("box-cox", {"power": 0.0}),
    ("box-cox", {"power": 0.4}),
    ("tukey-gh", {"g": 0.5, "h": 0.1}),
]
FITTED, HELD_OUT, SEEDS = 400, 200, 20


def coverage() -> None:
    """Of new observations' 95% intervals, with every parameter estimated."""
    row("transform", "true", "coverage", "least and most for a seed", "statuses")
    for transform, shape in SHAPES:
        model = mf.Model(kernel="exponential", nugget=True, transform=transform)
        theta, shares, statuses = {"variance": 0.5, "range": 0.1, "nugget": 0.05} | shape, [], []
        for seed in range(SEEDS):
            field = mf.simulate(FITTED + HELD_OUT, theta, model=model, mean=2.0, design="uniform", seed=seed)
            held = np.random.default_rng(seed).permutation(FITTED + HELD_OUT) < HELD_OUT
            fit = mf.fit(field.locations[~held], field.values[0, ~held], model=model)
            kriged = fit.predict(field.locations[held]).back_transformed()
            shares.append(mf.score(kriged, field.values[0, held]).coverage)
            statuses.append(fit.status)
        counts = {status: statuses.count(status) for status in dict.fromkeys(statuses)}
        row(transform, shape, f"{np.mean(shares):.3f}", f"{min(shares):.3f} to {max(shares):.3f}", counts)


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cost() -> None:
    theta, iterative = SCENARIOS["rough, medium"], mf.Compute(solver="iterative")
    field = mf.simulate(10_000, theta, compute=iterative)
    fit = mf.fit(field.locations, field.values[0], search=mf.Search(fix=theta))
    fp64 = mf.Compute(precision="100D")
    unit = min(mf.loglik(fit.locations, fit.values, theta, compute=fp64, repeat=2).seconds)
    exact = fit.cross_validate(compute=fp64)
    row("leave-one-out at n = 10,000", "FP64 factorizations", "means: worst", "variances: worst")
    for compute in (fp64, mf.Compute(solver="cholesky"), mf.Compute()):
        start, found = time.perf_counter(), fit.cross_validate(compute=compute)
        seconds, misses = (
            time.perf_counter() - start,
            np.abs(found.mean - exact.mean) / np.sqrt(exact.variance),
        )
        variances = np.abs(found.variance / exact.variance - 1).max()
        row(found.arithmetic.realised, f"{seconds / unit:.2f}", f"{misses.max():.1e}", f"{variances:.1e}")
    rng = np.random.default_rng(0)
    places, values = rng.random((10**6, 2)), rng.standard_normal(10**6)
    row("the variogram of a million points", f"{_seconds(lambda: mf.variogram(places, values)):.1f} s")


if __name__ == "__main__":
    {"coverage": coverage, "cost": cost}[sys.argv[1]]()
