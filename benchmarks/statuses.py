"""Whether `converged` and `at_bound` mean a maximum: seeded fits against a dense search from many starts.

`statuses.py --seeds 0 200` checks the fast method. `--store` writes the dense maxima that the tests use.
"""

import argparse
import itertools
import json
from collections import Counter
from pathlib import Path

import numpy as np
from awkward_fits import Case, real_case, simulated_case
from dense_search import dense_maximum
from fields import row

import mixfield as mf
from mixfield.arrays import Floats
from mixfield.devices.blas import serial_blas
from mixfield.inference.settings import METHODS, STATUSES
from mixfield.model.correlation import Correlation

SHORTFALL = 0.002
"""Twice the search's tolerance, since the dense search has errors of its own."""

STORED = Path(__file__).parents[1] / "tests" / "engine" / "dense_maxima.json"
# Eleven sizes, so that each meets each of the nine kinds of field. Every fiftieth case is a larger one.
_SIZES, _LARGER = (60, 80, 100, 150, 70, 120, 270, 90, 200, 60, 300), 600
# In a small batch, separate fits are cheaper than the grid, and nothing is fused.
_REPLICATES = 100
_QUICK, _QUICK_SIZE = 100, 40
# A single ascent from Vecchia's maximum, or BOBYQA alone, ends short of the maximum on these.
_HARD = {"fast": (92, 129, 158, 249, 259, 267, 380, 391, 536, 577, 1000, 1058, 1070), "paper": (5, 12, 33)}


def size(seed: int) -> int:
    return _LARGER if seed % 50 == 49 else _SIZES[seed % len(_SIZES)]


def highest(case: Case, method: str) -> float:
    return dense_maximum(case.locations, case.values, case.model, paper=method == "paper")[0]


def fitted(case: Case, method: str) -> mf.Fit:
    """For fusion the case is the first of a batch, whose others are draws from the model fitted to it."""
    compute, search = mf.Compute(threads=1), mf.Search(method=method)
    fit = mf.fit(case.locations, case.values, model=case.model, compute=compute, search=search)
    if method != "fused" or fit.theta is None:
        return fit
    batch = np.vstack([case.values, _draws(case, fit.theta)])
    return mf.fit_replicates(case.locations, batch, model=case.model, compute=compute, search=search)[0]


def _draws(case: Case, theta: dict[str, float]) -> Floats:
    theta = case.model.complete(theta)
    matrix = Correlation.of(case.model, theta).between(case.locations, case.locations) * theta["variance"]
    eigenvalues, vectors = np.linalg.eigh(matrix + theta["nugget"] * np.eye(len(matrix)))
    normal = np.random.default_rng(0).standard_normal((_REPLICATES - 1, len(matrix)))
    return np.asarray(normal * np.sqrt(eigenvalues.clip(0)) @ vectors.T)


def check(cases: list[Case], method: str) -> None:
    """Print each fit that is short of the dense maximum or has no maximum, and then the totals."""
    statuses: Counter[str] = Counter()
    untrue, factorizations, fused = 0, [], 0
    for case in cases:
        fit = fitted(case, method)
        shortfall = highest(case, method) - (-np.inf if fit.loglik is None else fit.loglik)
        claimed = fit.status in ("converged", "at_bound")
        statuses[fit.status] += 1
        untrue += claimed and shortfall > SHORTFALL
        fused += fit.method == "fused"
        factorizations.append(fit.factorizations)
        if shortfall > SHORTFALL or not claimed:
            print(f"{case.name}: {fit.status}, {shortfall:.2g} below the dense maximum", flush=True)
    row("Method", "fits", "fused", f"claimed, and over {SHORTFALL} below", *STATUSES, "median factorizations")
    counts = (statuses[status] for status in STATUSES)
    row(method, len(cases), fused, untrue, *counts, f"{np.median(factorizations):.0f}")


def store() -> None:
    """A list of method, seed, n and dense maximum for each group of the tests' cases."""
    models = ((seed, simulated_case(seed, _QUICK_SIZE).model) for seed in itertools.count())
    # Matérn with a nugget takes several times as long as the rest, and is most of the hard cases.
    quick = (seed for seed, model in models if not (model.kernel == "matern" and model.nugget))
    groups = {
        "quick": [("fast", seed, _QUICK_SIZE) for seed in itertools.islice(quick, _QUICK)],
        "hard": [(method, seed, size(seed)) for method, seeds in _HARD.items() for seed in seeds],
    }
    maxima = {
        name: [[method, *case, round(highest(simulated_case(*case), method), 5)] for method, *case in cases]
        for name, cases in groups.items()
    }
    STORED.write_text(json.dumps(maxima).replace("], [", "],\n[") + "\n")


@serial_blas()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", choices=METHODS, default="fast")
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 200), metavar=("FIRST", "END"))
    parser.add_argument("--real", action="store_true", help="take subsets of the data in MIXFIELD_TEST_DATA")
    parser.add_argument("--store", action="store_true")
    options = parser.parse_args()
    if options.store:
        store()
    else:
        make = real_case if options.real else simulated_case
        cases = [make(seed, size(seed)) for seed in range(*options.seeds)]
        # On so few points, a fit that estimates a nugget is seldom fused, and would only test `fast` again.
        check([each for each in cases if options.method != "fused" or not each.model.nugget], options.method)


if __name__ == "__main__":
    main()
