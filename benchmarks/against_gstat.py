"""Our variograms, kriging and cross-validation beside those that tests/reference/gstat/make.R wrote.

`python against_gstat.py EXPECTED.json POINTS.csv TARGETS.csv` prints the largest differences.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import mixfield as mf

MODEL = mf.Model(kernel="exponential", covariates=["sqrt(dist)"], factors=["ffreq"])
THETA = {"variance": 0.2, "range": 400.0, "nugget": 0.05}


def differences(expected: Path, of_points: Path, of_targets: Path) -> dict[str, float]:
    """By what was computed, and the column."""
    points, targets = pd.read_csv(of_points), pd.read_csv(of_targets)
    points = points.assign(value=np.log(points["zinc"]))
    fit = mf.fit(points, "value", model=MODEL, search=mf.Search(fix=THETA))
    ours = {
        "variogram": mf.variogram(points, "value", model=MODEL, cutoff=1500).to_pandas(),
        "directions": mf.variogram(
            points, "value", model=MODEL, cutoff=1500, directions=[0, 45, 90, 135]
        ).to_pandas(),
        # gstat's variance at a point includes the nugget.
        "points": fit.predict(targets).with_nugget().to_pandas(),
        "blocks": fit.predict(targets, block=200).to_pandas(),
        "loo": fit.cross_validate().to_pandas(),
        "folds": fit.cross_validate(np.arange(1, len(points) + 1) % 5).to_pandas(),
    }
    theirs = json.loads(expected.read_text())
    return {
        f"{name} {column}": float(np.abs(table[column].to_numpy() - numbers).max())
        for name, table in ours.items()
        for column, numbers in theirs[name].items()
    }


if __name__ == "__main__":
    for label, difference in differences(*map(Path, sys.argv[1:])).items():
        print(f"{label}: {difference:.1e}")
