"""Anisotropy, space and time, and the other models. Run as `models.py cost|search|coverage|argo`."""

import statistics
import sys
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from fields import SCENARIOS, real_data, row

import mixfield as mf
from mixfield.arrays import Floats

MEDIUM = SCENARIOS["rough, medium"]
MATERN = {"variance": 1.5, "range": 0.1, "smoothness": 0.8}
IN_TIME = {"time_range": 0.2, "time_smoothness": 0.6, "interaction": 0.6}
FITS = 100


def cauchy(distances: Floats, range: float, tail: float) -> Floats:
    return np.asarray((1 + distances / range) ** -tail)


CAUCHY = mf.Kernel("cauchy", cauchy, [mf.Parameter("tail")])


def cost(n: int = 10_000, rounds: int = 3) -> None:
    """One evaluation over the isotropic one of the same kernel in space, in interleaved rounds."""
    matern = mf.Model(kernel="matern")
    models = {
        "isotropic": (mf.Model(), MEDIUM, "isotropic"),
        "anisotropic, ratio 0.3": (
            mf.Model(anisotropy=True),
            MEDIUM | {"angle": 30, "ratio": 0.3},
            "isotropic",
        ),
        "anisotropic, ratio 0.05": (
            mf.Model(anisotropy=True),
            MEDIUM | {"angle": 30, "ratio": 0.05},
            "isotropic",
        ),
        "metric": (mf.Model(time=True), MEDIUM | {"time_scale": 0.5}, "isotropic"),
        "Matérn": (matern, MATERN, "Matérn"),
        "Gneiting": (mf.Model(kernel="gneiting", time=True), MATERN | IN_TIME, "Matérn"),
        "own kernel": (mf.Model(kernel=CAUCHY), {"variance": 1.5, "range": 0.1, "tail": 1}, "Matérn"),
    }
    fields = {name: mf.simulate(n, theta, seed=1, model=model) for name, (model, theta, _) in models.items()}
    results: dict[tuple[str, str], list[mf.Likelihood]] = {}
    for precision in ("100D", "auto") * rounds:
        for name, (model, theta, _) in models.items():
            field, compute = fields[name], mf.Compute().in_variant(precision)
            # The second of two counts. The first touches memory and plans tasks, which a fit pays once.
            result = mf.loglik(
                field.locations,
                field.values[0],
                theta,
                model=model,
                compute=compute,
                time=field.time,
                repeat=2,
            )
            results.setdefault((name, precision), []).append(result)
    row("Model", "100D, s", "ratio", "auto, s", "ratio", "auto's error")
    for name, (_, _, plain) in models.items():
        cells = []
        for precision in ("100D", "auto"):
            ours, theirs = ([each.seconds[1] for each in results[key, precision]] for key in (name, plain))
            ratio = statistics.median(a / b for a, b in zip(ours, theirs, strict=True))
            cells += [f"{statistics.median(ours):.2f}", f"{ratio:.2f}"]
        row(name, *cells, f"{abs(results[name, 'auto'][0].loglik - results[name, '100D'][0].loglik):.0e}")


def search(n: int = 6400) -> None:
    row("Field", "ratio", "nugget", "status", "factorizations", "seconds", "below the maximum")
    for seed, (name, ratio, nugget) in enumerate(
        [
            ("rough, medium", 0.5, 0.0),
            ("rough, strong", 0.05, 0.0),
            ("smooth, strong", 0.3, 0.0),
            ("rough, medium", 0.3, 0.15),
        ]
    ):
        model = mf.Model(anisotropy=True, nugget=nugget > 0)
        theta = SCENARIOS[name] | {"angle": 10 + 50 * seed, "ratio": ratio, "nugget": nugget}
        field = mf.simulate(n, theta, seed=seed, model=model)
        fit = mf.fit(field.locations, field.values[0], model=model, verify=True)
        assert fit.theta, fit.message
        finer = mf.Search(start=fit.theta, tolerance=1e-5)
        best = mf.fit(
            fit.locations, fit.values, model=model, compute=mf.Compute(precision="100D"), search=finer
        )
        short = (best.loglik or np.nan) - ((fit.loglik or np.nan) - (fit.fp64_error or 0.0))
        row(name, ratio, nugget, fit.status, fit.factorizations, f"{fit.seconds:.0f}", f"{short:.0e}")


def _on_sites_of_its_own(model: mf.Model, theta: dict[str, float], n: int, seed: int) -> mf.Fit:
    design = "clustered" if model.kernel is CAUCHY else "uniform"
    drawn, held = mf.simulate(n, theta, seed=seed, design=design, model=model), {}
    if model.kernel == "gneiting":
        # Stations that are each observed at twelve times, which is what shows the interaction.
        sites, held = drawn.locations[np.arange(n) // 12 * 12], {"smoothness": theta["smoothness"]}
        drawn = mf.simulate(sites, theta, seed=seed, model=model, time=np.arange(n) % 12 / 12)
    return mf.fit(drawn.locations, drawn.values[0], model=model, search=mf.Search(fix=held), time=drawn.time)


def coverage(*only: str) -> None:
    """Of 95% intervals. An estimate with no standard error counts as a miss."""
    exponential, field = mf.Model(kernel="exponential"), {"variance": 1.5, "range": 0.2}
    gneiting, in_time = mf.Model(kernel="gneiting", time=True), field | {"smoothness": 0.5} | IN_TIME
    studies = {
        "anisotropy": (replace(exponential, anisotropy=True), field | {"angle": 178, "ratio": 0.4}, 400),
        "metric": (replace(exponential, time=True), field | {"time_scale": 0.5}, 400),
        "own kernel": (mf.Model(kernel=CAUCHY), {"variance": 1.5, "range": 0.01, "tail": 1}, 400),
        "Gneiting, ten ranges": (gneiting, in_time | {"range": 0.1, "time_range": 0.1}, 600),
        "Gneiting, five ranges": (gneiting, in_time, 600),
    }
    row("Model", "n", "parameter", "coverage", "fits with no standard error")
    for name in only or studies:
        model, theta, n = studies[name]
        fits = [_on_sites_of_its_own(model, theta, n, seed) for seed in range(FITS)]
        for parameter in [each for each in theta if each not in ("variance", "range", "smoothness")]:
            misses = np.array([(fit.theta or {}).get(parameter, np.nan) - theta[parameter] for fit in fits])
            misses = (misses + 90) % 180 - 90 if parameter == "angle" else misses
            errors = np.array([fit.standard_errors[parameter] for fit in fits], dtype=float)
            row(name, n, parameter, f"{np.mean(np.abs(misses) <= 1.96 * errors):.2f}", np.isnan(errors).sum())


def argo(n: int = 10_000, held_out: int = 2000) -> None:
    """Ocean temperature at 100 dbar on the sphere, with a trend that is quadratic in latitude."""
    table = np.loadtxt(real_data() / "tables" / "argo.csv", delimiter=",", skiprows=1)
    data, test = np.split(np.random.default_rng(0).permutation(table)[: n + held_out], [n])
    row(
        "Model",
        "status",
        "factorizations",
        "seconds",
        "log-likelihood",
        "RMSE",
        "CRPS",
        "coverage",
        "estimate",
    )
    for kernel, timed in (("matern", False), ("matern", True)):
        model = mf.Model(kernel=kernel, nugget=True, distance="chordal")
        trend, at = (np.column_stack([each[:, 1], each[:, 1] ** 2]) for each in (data, test))
        fit = mf.fit(
            data[:, :2],
            data[:, 3],
            compute=mf.Compute(solver="cholesky"),
            model=model,
            covariates=trend,
            time=data[:, 2] if timed else None,
        )
        scores = mf.score(
            fit.predict(test[:, :2], covariates=at, time=test[:, 2] if timed else None), test[:, 3]
        )
        found = (f"{each:.4f}" for each in (scores.mspe**0.5, scores.crps, scores.coverage))
        estimate = ", ".join(f"{name} {value:.4g}" for name, value in (fit.theta or {}).items())
        cost = (fit.status, fit.factorizations, f"{fit.seconds:.0f}", f"{fit.loglik:.1f}")
        row("space and time" if timed else "space", *cost, *found, estimate)


if __name__ == "__main__":
    parts: dict[str, Callable[..., None]] = {
        "cost": cost,
        "search": search,
        "coverage": coverage,
        "argo": argo,
    }
    parts[sys.argv[1]](*sys.argv[2:])
