"""How often 95% intervals hold the truth when the nugget is zero or small, and its estimate often ends on 0.

Usage: python intervals.py [DESIGN]
"""

import sys

import numpy as np

import mixfield as mf

THETA = {"variance": 1.0, "range": 0.1, "smoothness": 0.6}
MODEL = mf.Model(kernel="matern", nugget=True)
POINTS, FITS = 500, 100


def covers(fit: mf.Fit, name: str) -> bool:
    assert fit.theta is not None
    return abs(fit.theta[name] - THETA[name]) <= 1.96 * (fit.standard_errors[name] or 0.0)


def main(design: str) -> None:
    print("design, nugget, fits, ended on 0, and for each parameter the coverage (of those that ended on 0)")
    for nugget in (0.0, 0.02):
        theta = THETA | {"nugget": nugget}
        fields = mf.simulate(POINTS, theta, replicates=FITS, seed=1, design=design, model=MODEL)
        fits = mf.fit_replicates(fields.locations, fields.values, model=MODEL)
        on_zero = np.array(["nugget" in fit.at_bound for fit in fits])
        covered = {name: np.array([covers(fit, name) for fit in fits]) for name in THETA}
        shares = (f"{name} {each.mean():.2f} ({each[on_zero].mean():.2f})" for name, each in covered.items())
        print(design, nugget, FITS, on_zero.sum(), *shares, sep=", ", flush=True)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "jittered-grid")
