"""The iterative solver against exact answers. `python large_accuracy.py PART...` runs some of the parts."""

import sys
import time
from collections.abc import Callable, Iterator

import large_cases as cases
import numpy as np
from fields import row

import mixfield as mf

ITERATIVE = mf.Compute(solver="iterative")
STRUCTURED = ("rings", "globe", "line", "grid")

Recipe = tuple[Callable[[str, int, int], cases.Case], str, int, int]
PARTS: dict[str, list[Recipe]] = {
    "irregular": [
        (cases.irregular, name, 5000, seed) for seed in range(10) for name in (*cases.LAYOUTS, *cases.MODELS)
    ],
    "real": [
        (cases.observed, name, n, seed)
        for seed, n in enumerate([6000] * 10 + [16_000])
        for name in cases.REAL
    ],
    "structured": [
        (cases.structured, name, n, seed)
        for seed, n in enumerate([20_000] * 10 + [100_000] * 3)
        for name in STRUCTURED
    ],
    "million": [(cases.structured, name, 10**6, 0) for name in STRUCTURED if name != "grid"],
}
# This has never been run to its end, and runs only when it is named.
SLOWEST: dict[str, list[Recipe]] = {"slowest": [(cases.structured, "grid", 10**6, 0)]}


def _errors(recipes: list[Recipe]) -> Iterator[tuple[float, float]]:
    """Each case's error and its estimate. Both are NaN if the solver said that it could not answer."""
    for make, name, n, seed in recipes:
        case, start = make(name, n, seed), time.perf_counter()
        described = case.label, n, seed, case.model.kernel, " ".join(f"{v:.3g}" for v in case.theta.values())
        try:
            found = mf.loglik(
                case.locations, case.values, case.theta, model=case.model, compute=ITERATIVE, **case.beside
            )
        except mf.NumericalError as error:
            row(*described, "refused", error)
            yield np.nan, np.nan
            continue
        miss, used = abs(found.loglik - case.exact), found.arithmetic
        effort = f"{used.neighbours}, {used.probes}, {used.products}", f"{time.perf_counter() - start:.1f}"
        row(*described, f"{miss:.1e}", f"{used.estimated_error:.1e}", *effort)
        yield miss, used.estimated_error or 0.0


def likelihoods(parts: list[str]) -> None:
    row(
        "case", "n", "seed", "kernel", "theta", "error", "estimate", "neighbours, probes, products", "seconds"
    )
    found = {part: np.array(list(_errors((PARTS | SLOWEST)[part]))).T for part in parts}
    row("part", "cases", "refused", "over the tolerance", "over the estimate", "median error", "worst")
    for part, (errors, estimates) in found.items():
        counts = np.isnan(errors).sum(), np.sum(errors > ITERATIVE.tolerance), np.sum(errors > estimates)
        row(part, len(errors), *counts, f"{np.nanmedian(errors):.1e}", f"{np.nanmax(errors):.1e}")


def kriging(n: int = 5000, count: int = 1500) -> None:
    """At held-out sites, and all over a box that is wider than the data, so in their gaps too."""
    row("case", "seed", "means: worst", "as checked", "variances: worst", "as checked")
    makers = dict.fromkeys((*cases.LAYOUTS, "anisotropy"), cases.irregular) | dict.fromkeys(
        cases.REAL, cases.observed
    )
    for seed, (name, make) in ((seed, each) for seed in range(3) for each in makers.items()):
        case, rng = make(name, n, seed), np.random.default_rng(seed)
        held, low, high = rng.random(n) < 0.1, case.locations.min(axis=0), case.locations.max(axis=0)
        margin = (high - low) / 10 * (case.model.distance == "euclidean")
        targets = np.vstack(
            [case.locations[held], rng.uniform(low - margin, high + margin, (count, len(low)))]
        )
        problem = case.locations[~held], case.values[~held], targets, case.theta
        exact = mf.predict(*problem, model=case.model, compute=cases.FP64)
        try:
            found = mf.predict(*problem, model=case.model, compute=ITERATIVE)
        except mf.NumericalError as error:
            row(case.label, seed, "refused", error)
            continue
        means = np.max(np.abs(found.mean - exact.mean) / np.sqrt(exact.variance))
        variances, check = np.max(np.abs(found.variance / exact.variance - 1)), found.arithmetic
        row(
            case.label,
            seed,
            f"{means:.1e}",
            f"{check.mean_error:.1e}",
            f"{variances:.2%}",
            f"{check.variance_error:.2%}",
        )


if __name__ == "__main__":
    if sys.argv[1:] == ["kriging"]:
        kriging()
    else:
        likelihoods(sys.argv[1:] or list(PARTS))
