"""The fields that the benchmarks share."""

import os
import zipfile
from functools import cache
from pathlib import Path

import numpy as np

import mixfield as mf
from mixfield.arrays import Floats

SCENARIOS = {
    "rough, weak": {"variance": 1.5, "range": 0.083849, "smoothness": 0.6},
    "rough, medium": {"variance": 1.5, "range": 0.162093, "smoothness": 0.6},
    "rough, strong": {"variance": 1.5, "range": 0.269498, "smoothness": 0.6},
    "smooth, strong": {"variance": 1.5, "range": 0.195499, "smoothness": 1.5},
}
VERY_SMOOTH = {"variance": 0.8407, "range": 0.0751, "smoothness": 1.99}


def simulated(n: int, theta: dict[str, float], model: mf.Model | None = None) -> tuple[Floats, Floats]:
    field = mf.simulate(n, theta, seed=1, model=model or mf.Model())
    return field.locations, field.values[0]


def real_data() -> Path:
    if "MIXFIELD_TEST_DATA" not in os.environ:
        raise SystemExit("set MIXFIELD_TEST_DATA to the folder of real data: see docs/benchmarks.md")
    return Path(os.environ["MIXFIELD_TEST_DATA"])


@cache
def real(name: str, n: int) -> tuple[Floats, Floats]:
    """A random subset of `wind` (its U component) or `soil`."""
    if name == "wind":
        folder = real_data() / "wind"
        locations = np.loadtxt(folder / "application_XY_ocean_residuals_TRAINING", delimiter=",")
        data = np.column_stack([locations, np.loadtxt(folder / "U_ocean_residuals_TRAINING")])
    else:
        archive = zipfile.Path(real_data() / "soil" / "moisture_data.zip", "moisture_data/")
        with (archive / f"moist_{16_000 if n <= 16_000 else 128_000}_1.txt").open() as file:
            data = np.loadtxt(file, skiprows=1)
    chosen = data[np.random.default_rng(0).permutation(len(data))[:n]]
    return chosen[:, :2], chosen[:, 2]


def real_table(name: str) -> tuple[Floats, Floats]:
    """All of `jason3` (wind speeds) or `argo` (temperatures at 100 m), at longitudes and latitudes."""
    table = np.genfromtxt(real_data() / "tables" / f"{name}.csv", delimiter=",", names=True)
    return np.column_stack([table["lon"], table["lat"]]), table["temp100" if name == "argo" else "windspeed"]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
