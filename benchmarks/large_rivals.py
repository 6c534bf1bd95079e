"""A log-likelihood's error against its time: ours beside GPBoost's Vecchia approximation, at n = 100,000.

`python large_rivals.py FIGURE.png` prints the table and draws the figure.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gpboost
import matplotlib.pyplot as plt
import numpy as np
from exact_answers import Rings, Theta
from fields import SCENARIOS, row

import mixfield as mf
from mixfield.arrays import Floats

# GPBoost needs a nugget, so a field that has none is given a negligible one.
FIELDS: dict[str, tuple[str, Theta]] = {
    "Rough: powered exponential 0.6": ("powered-exponential", SCENARIOS["rough, medium"] | {"nugget": 1e-9}),
    "Smooth: Matérn 1.5": ("matern", {"variance": 1.5, "range": 0.06324, "smoothness": 1.5, "nugget": 1e-9}),
    "Exponential, with a 5% nugget": (
        "matern",
        {"variance": 1.5, "range": 0.1, "smoothness": 0.5, "nugget": 0.075},
    ),
}
NEIGHBOURS, TOLERANCES = (20, 60, 200), (1.0, 0.01)
OURS, THEIRS = "#332288", "#CC6677"

Results = dict[str, tuple[float, float]]
"""Seconds and error, by the setting."""


def _ours(locations: Floats, values: Floats, kernel: str, theta: Theta, tolerance: float) -> float:
    model, compute = (
        mf.Model(kernel=kernel, trend="none"),
        mf.Compute(solver="iterative", tolerance=tolerance),
    )
    return mf.loglik(locations, values, theta, model=model, compute=compute).loglik


def _theirs(locations: Floats, values: Floats, kernel: str, theta: Theta, neighbours: int) -> float:
    shape = theta["smoothness"]
    length = theta["range"] * (2 * shape) ** 0.5 if kernel == "matern" else theta["range"] ** (1 / shape)
    model = gpboost.GPModel(
        gp_coords=locations.copy(),
        cov_function=kernel.replace("-", "_"),
        cov_fct_shape=shape,
        gp_approx="vecchia",
        num_neighbors=neighbours,
    )
    return -float(
        model.neg_log_likelihood(np.array([theta["nugget"], theta["variance"], length]), values.copy())
    )


def _timed(work: Callable[[], float], exact: float) -> tuple[float, float]:
    start = time.perf_counter()
    error = abs(work() - exact)
    return time.perf_counter() - start, error


def race(name: str) -> tuple[Results, Results]:
    rng, (kernel, theta) = np.random.default_rng(1), FIELDS[name]
    rings = Rings(0.5 - 0.35 * (np.arange(125) + rng.uniform(0.1, 0.9, 125)) / 125, 800, kernel, theta)
    values = rings.draw(rng)
    case, exact = (rings.locations, values, kernel, theta), rings.loglik(values, with_mean=False)
    _ours(rings.locations[:5000], values[:5000], kernel, theta, 1.0)  # Loads the compiled kernels.
    ours = {f"tolerance {each:g}": _timed(partial(_ours, *case, each), exact) for each in TOLERANCES}
    theirs = {f"{each} neighbours": _timed(partial(_theirs, *case, each), exact) for each in NEIGHBOURS}
    for setting, (seconds, error) in (ours | theirs).items():
        row(name, setting, f"{seconds:.1f}", f"{error:.2g}")
    return ours, theirs


def draw(races: dict[str, tuple[Results, Results]], path: Path) -> None:
    plt.style.use(Path(__file__).parents[1] / "reports" / "figures.mplstyle")
    figure, panels = plt.subplots(
        1, len(races), figsize=(10, 3.6), sharex=True, sharey=True, layout="constrained"
    )
    for axes, (name, (ours, theirs)) in zip(panels, races.items(), strict=True):
        axes.axhline(1, color="0.8", linewidth=0.8, zorder=0)
        axes.loglog(
            *zip(*theirs.values(), strict=True), "s-", color=THEIRS, label="GPBoost's Vecchia, by neighbours"
        )
        axes.loglog(
            *zip(*ours.values(), strict=True), "o-", color=OURS, label="mixfield, at tolerances 1 and 0.01"
        )
        for setting, point in theirs.items():
            axes.annotate(setting.split()[0], point, (5, 4), textcoords="offset points", color=THEIRS)
        axes.set(title=name, xlabel="Seconds, on two cores")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.margins(0.12)
    panels[0].set_ylabel("Error of the log-likelihood")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    row("field", "setting", "seconds", "error")
    draw({name: race(name) for name in FIELDS}, Path(sys.argv[1]))
