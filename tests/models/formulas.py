"""Each model's covariance in dense NumPy, from its definition, and a small example of each."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import gamma, kv

import mixfield as mf


def cauchy(distances, range, tail):
    return (1 + distances / range) ** -tail


CAUCHY = mf.Kernel("cauchy", cauchy, [mf.Parameter("tail")])


def matern(x, smoothness):
    x = np.maximum(x, 1e-30)
    return 2 ** (1 - smoothness) / gamma(smoothness) * x**smoothness * kv(smoothness, x)


def distances(first, second, theta, model):
    if model.distance != "euclidean":
        (lon, lat), (lon2, lat2) = np.radians(first).T[:, :, None], np.radians(second).T[:, None, :]
        half = np.sqrt(
            np.sin((lat - lat2) / 2) ** 2 + np.cos(lat) * np.cos(lat2) * np.sin((lon - lon2) / 2) ** 2
        )
        return 2 * 6371 * (half if model.distance == "chordal" else np.arcsin(half))
    steps = first[:, None] - second
    if "angle" not in theta:
        return np.linalg.norm(steps, axis=2)
    angle = np.radians(theta["angle"])
    along, across = steps @ [np.sin(angle), np.cos(angle)], steps @ [np.cos(angle), -np.sin(angle)]
    return np.hypot(along, across / theta["ratio"])


def covariance(first, second, lags, theta, model):
    h, kernel, range_ = distances(first, second, theta, model), model.family.name, theta["range"]
    if kernel == "gneiting":
        psi = 1 + (np.abs(lags) / theta["time_range"]) ** (2 * theta["time_smoothness"])
        return (
            theta["variance"]
            * matern(h / range_ / psi ** (theta["interaction"] / 2), theta["smoothness"])
            / psi
        )
    r = np.hypot(h, theta.get("time_scale", 0) * lags)
    correlations = {
        "powered-exponential": lambda x: np.exp(-(r ** theta["smoothness"]) / range_),
        "exponential": lambda x: np.exp(-x),
        "matern": lambda x: matern(x, theta["smoothness"]),
        "spherical": lambda x: np.where(x < 1, 1 - 1.5 * x + 0.5 * x**3, 0),
        "cauchy": lambda x: (1 + x) ** -theta["tail"],
    }
    return theta["variance"] * correlations[kernel](r / range_)


@dataclass(frozen=True)
class Example:
    """A model with a constant trend. `drawn` gives it data, and 12 targets, of which two are sites."""

    model: mf.Model
    theta: dict
    dimensions: int = 2
    stations: bool = False
    locations: np.ndarray = None
    values: np.ndarray = None
    targets: np.ndarray = None
    target_time: np.ndarray = None
    beside: dict = field(default_factory=dict)

    def drawn(self, n, seed=0):
        random = np.random.default_rng(seed)
        locations, time = random.random((n + 10, self.dimensions)), random.random(n + 10)
        if self.stations:
            locations, time = locations[np.arange(n + 10) // 8], 19_000 + np.arange(n + 10) % 8 / 8
        if self.model.distance != "euclidean":
            locations = locations * [100, 50] + [130, -10]
        at = np.r_[0, 1, n : n + 10]
        beside = {"time": time[:n]} if self.model.time else {}
        if self.model.error:
            beside["error"] = random.uniform(0, 0.6, n) * (np.arange(n) % 5 > 0)
        target_time = time[at] if self.model.time else None
        new = replace(
            self, locations=locations[:n], targets=locations[at], target_time=target_time, beside=beside
        )
        return replace(new, values=2 + np.linalg.cholesky(new.matrix(self.theta)) @ random.standard_normal(n))

    def matrix(self, theta):
        time = self.beside.get("time", np.zeros(len(self.locations)))
        noise = theta.get("nugget", 0) + self.beside.get("error", 0 * time) ** 2
        return covariance(self.locations, self.locations, time[:, None] - time, theta, self.model) + np.diag(
            noise
        )

    def loglik(self, theta):
        factor = np.linalg.cholesky(self.matrix(theta))
        ones, values = np.linalg.solve(factor, np.c_[np.ones(len(factor)), self.values]).T
        residuals = values - ones * (ones @ values) / (ones @ ones)
        return (
            -np.log(factor.diagonal()).sum() - (len(factor) * np.log(2 * np.pi) + residuals @ residuals) / 2
        )

    def kriged(self, theta):
        """The mean at the targets, and their covariance."""
        n, time = len(self.values), self.beside.get("time", np.zeros(len(self.values)))
        at = np.zeros(12) if self.target_time is None else self.target_time
        towards = covariance(self.locations, self.targets, time[:, None] - at, theta, self.model)
        right = np.r_[towards, np.ones((1, 12))]
        weights = np.linalg.solve(np.block([[self.matrix(theta), np.ones((n, 1))], [np.ones(n), 0]]), right)
        among = covariance(self.targets, self.targets, at[:, None] - at, theta, self.model)
        return self.values @ weights[:n], among - weights.T @ right

    def call(self, function, *more, **settings):
        """One of mixfield's functions, on these data."""
        if function in (mf.predict, mf.simulate_conditional):
            more, settings = (self.targets, *more), settings | {"target_time": self.target_time}
        return function(self.locations, self.values, *more, model=self.model, **self.beside, **settings)


def _example(theta, dimensions=2, stations=False, **model):
    theta = {"variance": 1.5, "range": 0.3} | theta
    return Example(mf.Model(nugget="nugget" in theta, **model), theta, dimensions, stations)


_TURNED = {"angle": 30, "ratio": 0.3}
_GNEITING = {"smoothness": 0.8, "time_range": 0.3, "time_smoothness": 0.6, "interaction": 0.6}
EXAMPLES = {
    "anisotropy": _example(_TURNED, kernel="exponential", anisotropy=True),
    "thin and smooth": _example(
        {"smoothness": 1.5, "angle": 172, "ratio": 0.05}, kernel="matern", anisotropy=True
    ),
    "metric": _example({"smoothness": 1.2, "time_scale": 0.5}, stations=True, time=True),
    "metric, turned": _example(
        _TURNED | {"time_scale": 2, "nugget": 0.1}, kernel="exponential", time=True, anisotropy=True
    ),
    "metric, sphere": _example(
        {"range": 2500, "time_scale": 3000}, kernel="exponential", time=True, distance="chordal"
    ),
    "metric, volume": _example({"time_scale": 1}, 3, kernel="exponential", time=True),
    "gneiting": _example(_GNEITING, kernel="gneiting", time=True),
    "gneiting, stations": _example(
        _GNEITING | _TURNED | {"time_smoothness": 0.1, "nugget": 0.05},
        stations=True,
        kernel="gneiting",
        time=True,
        anisotropy=True,
    ),
    "gneiting, sphere": _example(
        _GNEITING | {"range": 1500}, kernel="gneiting", time=True, distance="chordal"
    ),
    "spherical": _example({"range": 0.4, "nugget": 0.1}, kernel="spherical"),
    "spherical, arcs": _example({"range": 4000}, kernel="spherical", distance="great-circle"),
    "errors": _example({}, kernel="exponential", error=True),
    "errors and a nugget": _example(
        {"smoothness": 1.5, "range": 0.1, "nugget": 0.05}, kernel="matern", error=True
    ),
    "transect": _example({"range": 0.05}, 1, kernel="exponential"),
    "own kernel": _example({"range": 0.1, "tail": 0.7}, kernel=CAUCHY),
}

_SECOND = {"variance2": 9.0, "smoothness2": 1.3, "nugget2": 0.2, "correlation": -0.7}
FURTHER_MODELS = {
    "box-cox": ({"transform": "box-cox"}, {"power": 0.3}),
    "tukey-gh": ({"transform": "tukey-gh"}, {"g": 0.5, "h": 0.15}),
    "two variables": ({"cokrige": True}, _SECOND),
    "two variables, sphere and time": (
        {"cokrige": True, "time": True, "distance": "chordal"},
        _SECOND | {"range": 20, "time_scale": 30},
    ),
}


def further_case(name, n):
    """The arguments of a likelihood under one of the models that an Example cannot hold."""
    settings, theta = FURTHER_MODELS[name]
    theta = {"variance": 0.5, "range": 0.12, "smoothness": 0.7, "nugget": 0.05} | theta
    random = np.random.default_rng(0)
    locations = random.random((n, 2))
    values = 3 + np.sin(5 * locations).sum(axis=1) + random.random(n) / 2
    beside = {
        "cokrige": np.where(np.arange(n) % 3, random.random(n) - 4 * values, np.nan),
        "time": random.random(n),
    }
    beside = {key: column for key, column in beside.items() if key in settings}
    return (locations, values, theta), {"model": mf.Model(**settings), **beside}
