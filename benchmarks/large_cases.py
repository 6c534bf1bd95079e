"""Seeded cases for the iterative solver, each with its exact log-likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from exact_answers import Grid, Line, Rings
from fields import real, real_table

import mixfield as mf
from mixfield.arrays import Floats

FP64 = mf.Compute(precision="100D", tile_size=512)
Rng = np.random.Generator


@dataclass(frozen=True)
class Case:
    """`beside` holds any times, known errors and covariates."""

    label: str
    locations: Floats
    values: Floats
    theta: dict[str, float]
    model: mf.Model
    exact: float
    beside: dict[str, Any] = field(default_factory=dict)


def _between(rng: Rng, least: float, most: float) -> float:
    return float(np.exp(rng.uniform(np.log(least), np.log(most))))


def _field(rng: Rng, size: float, repeats: bool = False, most: float = 2.5) -> tuple[str, dict[str, float]]:
    """A kernel from rough to smooth, whose range is a hundredth to a half of the `size` of the region."""
    length, nugget = size * _between(rng, 0.01, 0.5), _between(rng, 1e-4, 5) * (repeats or rng.random() < 0.6)
    theta = {"variance": 1.5, "nugget": 1.5 * nugget}
    if rng.random() < 0.5:
        power = rng.uniform(0.3, min(1.98, 2 * most))
        return "powered-exponential", theta | {"range": length**power, "smoothness": power}
    smoothness = min(most, float(rng.choice([0.5, 1.5, 2.5] if nugget else [0.5, 1.5])))
    return "matern", theta | {"range": length / (2 * smoothness + 1) * 2, "smoothness": smoothness}


def _twisted(rng: Rng, theta: dict[str, float]) -> tuple[str, dict[str, float], Callable[[Floats], Floats]]:
    """A name, the parameters to evaluate at, and what is done to the values."""
    kind = rng.integers(4)
    if kind == 0:
        far = {
            name: theta[name] * _between(rng, 0.2, 5)
            for name in ("variance", "range", "nugget")
            if name in theta
        }
        return ", far from the maximum", theta | far, lambda values: values
    if kind == 1:
        return ", outliers", theta, lambda values: values + 8 * (rng.permutation(len(values)) < 5)
    return "", theta, lambda values: values + 3


def structured(name: str, n: int, seed: int) -> Case:
    rng, side = np.random.default_rng([n, seed]), round(n**0.5)
    distance, rings = "euclidean", 2 * side // 5
    points = n // rings // 2 * 2
    design: Callable[[dict[str, float]], Rings | Line | Grid]
    if name == "line":
        kernel, theta = "exponential", {"variance": 1.5, "range": _between(rng, 1e-3, 1)}
        places = np.cumsum(0.01 + rng.gamma(rng.uniform(0.2, 2), size=n))
        design = lambda theta: Line(places / places[-1], theta)  # noqa: E731
    elif name == "grid":
        kernel, axes = "powered-exponential", np.sort(rng.random((2, side)))
        theta = {"variance": 1.5, "range": _between(rng, 0.003, 0.1) ** 2, "smoothness": 2.0}
        theta["nugget"] = _between(rng, 1e-3, 2)
        design = lambda theta: Grid(axes[0], axes[1], theta)  # noqa: E731
    else:
        jittered = (np.arange(rings) + rng.uniform(0.1, 0.9, rings)) / rings
        if name == "globe":
            distance, levels = str(rng.choice(["chordal", "great-circle"])), 170 * jittered - 85
        else:
            levels = 0.5 - rng.uniform(0.25, 0.45) * jittered
        most = 0.5 if distance == "great-circle" else 2.5
        kernel, theta = _field(rng, 1.0 if name == "rings" else 12_000.0, most=most)
        design = lambda theta: Rings(levels, points, kernel, theta, distance)  # noqa: E731
    twist, at, change = _twisted(rng, theta)
    exact = design(theta)
    values = change(exact.draw(rng))
    if at != theta:
        del exact
        exact = design(at)
    model = mf.Model(kernel=kernel, distance=distance)
    return Case(name + twist, exact.locations, values, at, model, exact.loglik(values))


def _tracks(rng: Rng, n: int) -> Floats:
    starts, ends = rng.random((2, 25, 2))
    track, along = rng.integers(25, size=n), rng.permutation(n)[:, None] / n
    return np.asarray(
        starts[track] + along * (ends - starts)[track] + 0.02 * np.sin(20 * along + track[:, None])
    )


def _outside(rng: Rng, n: int, waves: int) -> Floats:
    """Uniform points less those where a random surface is high: a coast for few waves, clouds for many."""
    points = rng.random((2 * n, 2))
    heights = np.cos(points @ rng.normal(0, waves, (2, 30)) + rng.uniform(0, 7, 30)).sum(axis=1)
    return points[np.argsort(heights)[:n]]


def _clusters(rng: Rng, n: int) -> Floats:
    cluster = rng.integers(40, size=n)
    widths = np.geomspace(0.002, 0.1, 40)[cluster, None]
    return np.asarray(rng.random((40, 2))[cluster] + widths * rng.standard_normal((n, 2)))


LAYOUTS: dict[str, Callable[[Rng, int], Floats]] = {
    "clusters": _clusters,
    "repeated sites": lambda rng, n: rng.random((n // 3, 2))[rng.integers(n // 3, size=n) ** 2 // (n // 3)],
    "tracks": _tracks,
    "clouds": lambda rng, n: _outside(rng, n, 25),
    "coasts": lambda rng, n: _outside(rng, n, 5),
    "cube": lambda rng, n: rng.random((n, 3)),
}
MODELS = ("anisotropy", "time", "gneiting", "known errors", "REML")


def irregular(name: str, n: int, seed: int) -> Case:
    """One of the LAYOUTS, or one of the MODELS on a coast. The exact value is the Cholesky's, in FP64."""
    rng = np.random.default_rng([n, seed, *name.encode()])
    locations = LAYOUTS.get(name, LAYOUTS["coasts"])(rng, n)
    kernel, theta = _field(rng, 1.0, repeats=name == "repeated sites")
    settings: dict[str, Any] = {"kernel": kernel}
    beside: dict[str, Any] = {}
    if name == "anisotropy":
        settings, theta["angle"], theta["ratio"] = (
            settings | {"anisotropy": True},
            rng.uniform(0, 180),
            _between(rng, 0.05, 1),
        )
    elif name == "time":
        beside, theta["time_scale"] = {"time": rng.integers(12, size=n) / 12}, _between(rng, 0.05, 2)
    elif name == "gneiting":
        settings, beside = {"kernel": "gneiting"}, {"time": rng.random(n)}
        theta |= {"range": _between(rng, 0.02, 0.2), "smoothness": rng.uniform(0.4, 1.2), "time_range": 0.2}
        theta |= {"time_smoothness": rng.uniform(0.3, 0.9), "interaction": rng.random()}
    elif name == "known errors":
        beside = {"error": np.exp(rng.normal(-2, 1.5, n)) * (rng.random(n) < 0.9)}
    twist, at, change = _twisted(rng, theta)
    values = change(
        mf.simulate(locations, theta, model=mf.Model(**settings), seed=seed, compute=FP64, **beside).values[0]
    )
    if name == "REML":
        settings, beside = settings | {"reml": True, "trend": "linear"}, {"covariates": rng.random((n, 2))}
    return _by_cholesky(name + twist, locations, values, at, mf.Model(**settings), beside)


# Near each one's maximum. Argo has repeated sites.
REAL: dict[str, tuple[mf.Model, dict[str, float]]] = {
    "wind": (mf.Model(), {"variance": 1.35, "range": 1.56, "smoothness": 1.96}),
    "soil": (mf.Model(kernel="matern"), {"variance": 0.7, "range": 1.3, "smoothness": 0.23, "nugget": 0.01}),
    "jason3": (
        mf.Model(kernel="matern", distance="chordal"),
        {"variance": 10.0, "range": 400.0, "smoothness": 0.8, "nugget": 1.0},
    ),
    "argo": (
        mf.Model(kernel="exponential", distance="great-circle"),
        {"variance": 30.0, "range": 6000.0, "nugget": 0.8},
    ),
}


def observed(name: str, n: int, seed: int) -> Case:
    """A random subset of real data, or for an odd seed a compact one."""
    rng, (model, theta) = np.random.default_rng([n, seed, *name.encode()]), REAL[name]
    locations, values = real(name, 10**6) if name in ("wind", "soil") else real_table(name)
    distances = (
        np.linalg.norm(locations - rng.choice(locations), axis=1) if seed % 2 else rng.random(len(values))
    )
    rows = np.argsort(distances)[:n]
    twist, at, _ = _twisted(rng, theta)
    return _by_cholesky(name + twist * (at != theta), locations[rows], values[rows], at, model, {})


def _by_cholesky(
    label: str,
    locations: Floats,
    values: Floats,
    theta: dict[str, float],
    model: mf.Model,
    beside: dict[str, Any],
) -> Case:
    exact = mf.loglik(locations, values, theta, model=model, compute=FP64, **beside).loglik
    return Case(label, locations, values, theta, model, exact, beside)
