"""All that the engine does, on one grid. As a program, each rank pickles its results into a folder."""

import pickle
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from formulas import EXAMPLES

import mixfield as mf
from mixfield.devices.precision import Precision
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver import placement
from mixfield.solver.cholesky import automatic
from mixfield.solver.making import make_solver

THETA = {"variance": 1.5, "range": 0.162, "smoothness": 0.6, "nugget": 0.05}
N, TILE = 230, 32
VARIANTS = ("100D", "10D:90S", "25D:25S:50H", "1D:99B+W", "auto")


def numbers(*parts):
    return np.concatenate([np.ravel(part) for part in parts])


@patch.object(placement, "_ROWS_FOR_A_THREAD", 1)
@patch.object(automatic, "WHITENING_PAYS_FROM", 0)
@patch.object(automatic, "_fastest_16_bits", lambda _: Precision.BFLOAT)
def everything(grid, with_fits):
    compute = mf.Compute(grid=grid, tile_size=TILE, threads=2, precision="100D")
    results = {"simulation": mf.simulate(N, THETA, replicates=2, compute=compute).values}
    field = mf.simulate(N, THETA, replicates=8)
    data, targets = (field.locations, field.values[0]), field.locations[::7] + 0.01
    for variant in VARIANTS:
        own = replace(compute, precision=variant)
        for name, settings in ((variant, own), (f"{variant} again", replace(own, threads=1, lookahead=2))):
            kriged = mf.predict(*data, targets, THETA, compute=settings)
            loglik = mf.loglik(*data, THETA, compute=settings)
            results[name] = numbers(loglik.loglik, kriged.mean, kriged.variance)
        results[f"{variant} arithmetic"] = loglik.arithmetic
    whitened = replace(compute, precision="100S+W")
    results["refined"] = mf.predict(*data, targets, THETA, compute=whitened, refine=True).mean
    results["draws"] = mf.simulate_conditional(*data, targets, THETA, compute=compute, draws=2).values
    for size in (N // 2 + 1, N + 5):
        results[f"tile {size}"] = mf.loglik(*data, THETA, compute=replace(compute, tile_size=size)).loglik

    sites, valid = Sites(field.locations), Correlation.of(mf.Model(), THETA | {"nugget": 0})
    solver = make_solver(sites, compute)
    try:
        solver.factor(replace(valid, noise=-0.5))
    except mf.NotPositiveDefiniteError as error:
        results["breakdown"] = str(error)
    solver.factor(valid)
    results["after breakdown"] = solver._factored.log_determinant()
    results["many solves"] = solver.solve(np.eye(N, 20))
    results["bytes held"] = sum(block.data.nbytes for block in solver._factored.matrix.blocks)

    for name in EXAMPLES if with_fits else ():
        case = EXAMPLES[name].drawn(70)
        kriged = case.call(mf.predict, case.theta, compute=whitened, refine=True)
        results[name] = numbers(case.call(mf.loglik, case.theta, compute=compute).loglik, kriged.mean)
    if with_fits:
        results["anisotropic fit"] = EXAMPLES["anisotropy"].drawn(70).call(mf.fit, compute=compute).loglik

    for method in ("fast", "paper", "fused") * with_fits:
        search = mf.Search(method=method, fix={"smoothness": 0.6}, tolerance=1e-3)
        values = field.values if method == "fused" else field.values[:1]
        fits = mf.fit_replicates(
            field.locations, values, compute=replace(compute, tile_size=64), search=search
        )
        results[method] = [(fit.method, fit.status, fit.loglik) for fit in fits]
    return results


if __name__ == "__main__":
    grid, folder = sys.argv[1:]
    results = everything(grid, with_fits=grid == "1x2")
    Path(folder, f"{placement.ranks_for(grid).rank}.pickle").write_bytes(pickle.dumps(results))
