"""Seeded data and models whose likelihoods tend to have ridges, plateaus and several peaks."""

from dataclasses import dataclass

import numpy as np
from fields import real, real_data
from scipy.spatial.distance import cdist

import mixfield as mf
from mixfield.arrays import Floats

KINDS = ("clean", "lognormal", "squared", "outliers", "two scales", "ridge", "faint", "waves", "step")
TABLES = {
    "parana": (0, 1, 2),
    "meuse": (0, 1, 5),
    "jason3": (1, 2, 0),
    "argo": (0, 1, 3),
}
"""The columns of x, y and the value."""


@dataclass(frozen=True)
class Case:
    name: str
    locations: Floats
    values: Floats
    model: mf.Model


def _sites(generator: np.random.Generator, n: int) -> Floats:
    points, layout = generator.random((n, 2)), generator.integers(5)
    if layout == 0:
        return np.asarray(points[generator.integers(0, 8, n)] + generator.normal(0, 0.03, (n, 2)))
    if layout == 1:
        along, track = points[:, 0], generator.integers(0, 6, n)
        return np.column_stack([along, track / 6 + 0.15 * np.cos(4 * along + track)])
    if layout == 2:
        points[: n // 8] = points[-(n // 8) :] + generator.normal(0, 2e-3, (n // 8, 2))
    return points


def _model(generator: np.random.Generator, ridge: bool) -> mf.Model:
    kernel = ("powered-exponential", "matern", "exponential")[generator.choice(3, p=(0.4, 0.35, 0.25))]
    trend = ("none", "constant", "linear")[generator.choice(3, p=(0.15, 0.6, 0.25))]
    nugget, reml = (generator.random(2) < (0.7, 0.4)).tolist()
    if ridge:
        return mf.Model(kernel=kernel, trend="constant", nugget=True, reml=True)
    return mf.Model(kernel=kernel, trend=trend, nugget=nugget, reml=reml and trend != "none")


def simulated_case(seed: int, n: int) -> Case:
    """The model that is fitted is drawn apart from the field, and so is usually wrong."""
    generator, kind = np.random.default_rng([seed, n]), KINDS[seed % len(KINDS)]
    sites = _sites(generator, n)
    distances = cdist(sites, sites)

    def field(shortest: float, longest: float) -> Floats:
        length = np.exp(generator.uniform(np.log(shortest), np.log(longest)))
        correlation = np.exp(-((distances / length) ** generator.uniform(0.5, 1.9)))
        return np.asarray(np.linalg.cholesky(correlation) @ generator.standard_normal(n))

    values = field(1.0, 10.0) if kind == "ridge" else field(0.04, 0.6)
    noise = generator.choice([0.0, 0.1, 0.4]) * generator.standard_normal(n)
    if kind == "lognormal":
        values = np.exp(generator.uniform(0.8, 2.0) * values)
    elif kind == "squared":
        values = values**2
    elif kind == "outliers":
        values[generator.choice(n, generator.integers(1, 4))] += generator.uniform(4, 15)
    elif kind == "two scales":
        values = generator.uniform(0.7, 3.0) * field(0.3, 1.5) + field(0.005, 0.05)
    elif kind == "ridge":
        values += sites @ generator.normal(0, 1, 2)
    elif kind == "faint":
        values = generator.uniform(0.0, 0.6) * values + generator.standard_normal(n)
    elif kind == "waves":
        values = 0.4 * values + np.sin(sites @ generator.normal(0, 15, 2)) + 2 * sites[:, 0]
    elif kind == "step":
        values = 0.5 * values + 2.0 * (sites[:, 0] > sites[:, 1])
    return Case(f"{kind} {seed} n={n}", sites, values + noise, _model(generator, kind == "ridge"))


def real_case(seed: int, n: int) -> Case:
    """A random subset of at most n points. Longitude and latitude are taken for plane coordinates."""
    generator, names = np.random.default_rng([seed, n]), (*TABLES, "soil", "wind")
    if (name := names[seed % len(names)]) in TABLES:
        path = real_data() / "tables" / f"{name}.csv"
        data = np.loadtxt(path, delimiter=",", skiprows=1, usecols=TABLES[name])
    else:
        data = np.column_stack(real(name, 16_000))
    data = generator.permutation(data[np.unique(data[:, :2], axis=0, return_index=True)[1]])[:n]
    return Case(f"{name} {seed} n={len(data)}", data[:, :2], data[:, 2], _model(generator, seed % 5 == 0))
