"""The cost of fits. Run as `fits.py counts|generation|rivals|fused|targets|real`."""

import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
from fields import SCENARIOS, real, real_data, row, simulated
from scipy.linalg import lapack

import mixfield as mf
from mixfield.arrays import Floats
from mixfield.devices.cpu import Cpu
from mixfield.inference.simulation import jittered_grid
from mixfield.linalg.bands import Bands, default_tile_size
from mixfield.linalg.team import Team
from mixfield.linalg.tiles import TileMatrix, Tiling
from mixfield.model.correlation import Correlation
from mixfield.solver.limits import usable_cores

Result = TypeVar("Result")
FP64, CHOLESKY = mf.Compute(precision="100D"), mf.Compute(solver="cholesky")
MEDIUM = SCENARIOS["rough, medium"]
PAPER_SAMPLE = 8


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    time.sleep(0.2)  # BLAS's threads spin for a while after a rival has used them.
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def shortfall(fit: mf.Fit) -> float:
    """How far the estimate's FP64 log-likelihood is below that of an FP64 search a thousand times finer."""
    assert fit.theta, fit.message
    data = (fit.locations, fit.values)
    fix = {name: value for name, value in fit.theta.items() if name not in fit.standard_errors}
    best = mf.fit(*data, model=fit.model, compute=FP64, search=mf.Search(fix=fix, tolerance=1e-6)).loglik
    assert best is not None
    return best - mf.loglik(*data, fit.theta, model=fit.model, compute=FP64).loglik


def correlation(kernel: str, smoothness: float) -> Correlation:
    theta = {"variance": 1.0, "range": 0.1, "smoothness": smoothness, "nugget": 0.0}
    return Correlation.of(mf.Model(kernel=kernel), theta)


def bare_dpotrf(locations: Floats) -> float:
    matrix = correlation("exponential", 0.5).between(locations, locations).T
    return timed(lambda: lapack.dpotrf(matrix, lower=True, overwrite_a=True, clean=False))[1]


def counts() -> None:
    row("Field", "n", "nugget", "status", "factorizations", "seconds", "/ dpotrf", "below the maximum")
    cases = [(name, 6400, 0.0) for name in SCENARIOS]
    cases += [("rough, medium", 6400, 0.15), ("smooth, strong", 6400, 0.15), ("rough, medium", 10_000, 0.0)]
    for name, n, nugget in cases:
        data = simulated(n, SCENARIOS[name] | {"nugget": nugget})
        before = bare_dpotrf(data[0])
        fit, seconds = timed(partial(mf.fit, *data, model=mf.Model(nugget=nugget > 0), compute=CHOLESKY))
        ratio = 2 * seconds / (before + bare_dpotrf(data[0]))
        row(
            name,
            n,
            nugget,
            fit.status,
            fit.factorizations,
            f"{seconds:.1f}",
            f"{ratio:.1f}",
            f"{shortfall(fit):.0e}",
        )


def generation() -> None:
    points, tiling = jittered_grid(10_000, 0), Tiling(10_000, default_tile_size(10_000))
    matrix = TileMatrix(tiling, Bands.parse("100D").realise(tiling.count), Team([Cpu()]))

    def seconds(kernel: str, smoothness: float) -> float:
        fill = partial(correlation(kernel, smoothness).fill, points, np.zeros(len(points)))
        return timed(lambda: matrix.fill(fill, usable_cores()))[1]

    # A new smoothness each time, so that Matérn's table is built each time.
    rounds = [(seconds("powered-exponential", v), seconds("matern", v)) for v in np.linspace(0.3, 1.9, 16)]
    row("powered exponential, s", "Matérn, s", "ratio")
    row(
        *(
            f"{statistics.median(column):.2f}"
            for column in (*zip(*rounds, strict=True), [b / a for a, b in rounds])
        )
    )


def rivals() -> None:
    from rivals import exact_gpboost, plain_scipy

    row("Model", "n", "rival", "ours, s", "rival, s", "times faster", "our log-likelihood less theirs")
    matern = mf.Model(kernel="matern", nugget=True)
    theta = {"variance": 1.5, "range": 0.06, "smoothness": 1.5, "nugget": 0.15}

    def race(title: str, name: str, fit: Callable[[], mf.Fit], rival: Callable[[], float]) -> None:
        (ours, seconds), (theirs, slower) = timed(fit), timed(rival)
        times = f"{seconds:.1f}", f"{slower:.1f}", f"{slower / seconds:.1f}"
        row(title, ours.n, name, *times, f"{(ours.loglik or np.nan) - theirs:.0e}")

    for n in (1600, 6400):
        data = simulated(n, MEDIUM)
        race("powered exponential", "SciPy", partial(mf.fit, *data), partial(plain_scipy, *data))
        data = simulated(n, theta, matern)
        # GPBoost's free smoothness would take most of an hour at the larger n.
        for smoothness in (1.5, None) if n == 1600 else (1.5,):
            search = mf.Search(fix={"smoothness": smoothness} if smoothness else {})
            fit = partial(mf.fit, *data, model=matern, search=search)
            race(
                f"Matérn {smoothness or 'free'}, nugget",
                "GPBoost",
                fit,
                partial(exact_gpboost, *data, smoothness),
            )


def fused() -> None:
    row(
        "Field",
        "factorizations each",
        "own fits",
        "seconds",
        "paper, s each",
        "times faster",
        "below the maximum",
    )
    model = mf.Model(trend="none")
    for name, theta in SCENARIOS.items():
        field = mf.simulate(1600, theta, replicates=100, seed=1)
        fit = partial(mf.fit_replicates, field.locations, model=model)
        fits, seconds = timed(partial(fit, field.values, search=mf.Search(method="fused")))
        paper = (
            timed(partial(fit, field.values[:PAPER_SAMPLE], search=mf.Search(method="paper")))[1]
            / PAPER_SAMPLE
        )
        # The replicates with the most extreme estimates are the hardest to interpolate.
        estimates = np.array([list((each.theta or {}).values()) for each in fits])
        extreme = {*estimates.argmin(axis=0), *estimates.argmax(axis=0), 0, 1}
        row(
            name,
            f"{statistics.mean(each.factorizations for each in fits):.2f}",
            sum(each.method != "fused" for each in fits),
            f"{seconds:.1f}",
            f"{paper:.1f}",
            f"{100 * paper / seconds:.0f}",
            f"{max(shortfall(fits[index]) for index in extreme):.0e}",
        )


def targets() -> None:
    data, places = simulated(1000, MEDIUM), np.random.default_rng(0).uniform(size=(1_000_000, 2))
    tracemalloc.start()
    _, seconds = timed(partial(mf.predict, *data, places, MEDIUM))
    row("n", "targets", "seconds", "peak of allocations, MB")
    row(1000, len(places), f"{seconds:.0f}", f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f}")


def real_fields() -> None:
    row("Data", "n", "status", "factorizations", "seconds", "log-likelihood", "estimates", "microergodic")

    def show(name: str, locations: Floats, values: Floats, model: mf.Model) -> None:
        fit = mf.fit(locations, values, model=model, compute=CHOLESKY)
        assert fit.theta, fit.message
        estimates = [
            f"{key} {fit.theta[key]:.4g} ± {se or np.nan:.2g}" for key, se in fit.standard_errors.items()
        ]
        microergodic = f"{fit.microergodic:.4g} ± {fit.microergodic_error or np.nan:.2g}"
        took = fit.factorizations, f"{fit.seconds:.1f}"
        row(name, fit.n, fit.status, *took, f"{fit.loglik:.4f}", ", ".join(estimates), microergodic)

    for path in sorted((real_data() / "simulated").glob("*.csv")):
        data = np.loadtxt(path, delimiter=",", skiprows=1)
        show(path.stem, data[:, :2], data[:, 2], mf.Model(kernel="matern", trend="none"))
    data = np.loadtxt(real_data() / "tables" / "parana.csv", delimiter=",", skiprows=1)
    show("Paraná", data[:, :2], data[:, 2], mf.Model(kernel="exponential", nugget=True, trend="linear"))
    for name in ("wind", "soil"):
        show(name, *real(name, 4000), mf.Model(kernel="matern", nugget=True))


if __name__ == "__main__":
    parts = {
        "counts": counts,
        "generation": generation,
        "rivals": rivals,
        "fused": fused,
        "targets": targets,
        "real": real_fields,
    }
    parts[sys.argv[1]]()
