"""All that the iterative solver does. As a program, each rank pickles its results into a folder."""

import pickle
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np

import mixfield as mf
from mixfield.solver import placement

THETA = {"variance": 1.5, "range": 0.162, "smoothness": 0.6, "nugget": 0.3}


@patch.object(placement, "_ROWS_FOR_A_THREAD", 1)
def everything(grid="1x1", threads=1):
    compute = mf.Compute(solver="iterative", grid=grid, threads=threads)
    field = mf.simulate(2500, THETA, compute=compute)
    data, targets = (field.locations, field.values[0]), field.locations[::60] + 0.003
    kriged = mf.predict(*data, targets, THETA, compute=compute)
    search = mf.Search(fix={"smoothness": 0.6})
    fit = mf.fit(*(each[::4] for each in data), compute=compute, search=search)
    pair = THETA | {"variance2": 2, "smoothness2": 1, "correlation": 0.5}
    both = mf.loglik(
        data[0][::3], data[1][::3], pair, model=mf.Model(cokrige=True), cokrige=data[1][::-3], compute=compute
    )
    return {
        "two variables": both.loglik,
        "leave-one-out": fit.cross_validate().zscore,
        "leave-one-out by tiles": fit.cross_validate(
            compute=mf.Compute(precision="100D+W", grid=grid)
        ).zscore,
        "field": field.values,
        "loglik": mf.loglik(*data, THETA, compute=compute).loglik,
        "kriging": np.array([kriged.mean, kriged.variance]),
        "fit": np.array([fit.loglik, *fit.theta.values(), *fit.standard_errors.values()]),
    }


if __name__ == "__main__":
    grid, folder = sys.argv[1:]
    Path(folder, f"{placement.ranks_for(grid).rank}.pickle").write_bytes(pickle.dumps(everything(grid)))
