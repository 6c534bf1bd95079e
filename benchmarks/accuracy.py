"""Errors of low precision against FP64: in log-likelihoods, estimates and kriging.

`auto` errs most where it has BF16, so it is given that on every CPU, by emulation if need be.
"""

import sys
from unittest.mock import patch

import numpy as np
from fields import SCENARIOS, VERY_SMOOTH, real, row, simulated

import mixfield as mf
from mixfield.arrays import Floats
from mixfield.devices.precision import Precision
from mixfield.solver.cholesky import automatic

HELD_OUT = 500
VARIANTS = ("10D:90S", "1D:99H", "10D:90S+W", "1D:99H+W", "auto")
FP64, AUTO = mf.Compute(precision="100D"), mf.Compute(solver="cholesky")
# The paper's own. Without it the range runs on to where FP64's own rounding is above the tolerance.
WIND_BOUND = mf.Search(upper={"range": 5})


def measure(name: str, locations: Floats, values: Floats, truth: dict[str, float] | None) -> None:
    order = np.random.default_rng(0).permutation(len(values))
    targets, data = locations[order[:HELD_OUT]], (locations[order[HELD_OUT:]], values[order[HELD_OUT:]])
    search = WIND_BOUND if name == "wind" else mf.Search()
    exact, auto = mf.fit(*data, search=search, compute=FP64), mf.fit(*data, search=search, compute=AUTO)
    assert exact.theta, exact.message
    assert auto.theta, auto.message
    theta = truth or exact.theta
    reference = mf.loglik(*data, theta, compute=FP64)
    errors = []
    for variant in VARIANTS:
        try:
            result = mf.loglik(*data, theta, compute=AUTO.in_variant(variant))
            errors.append(f"{abs(result.loglik - reference.loglik):.0e}")
        except mf.NotPositiveDefiniteError:
            errors.append("breaks down")
    shift = max(
        abs(auto.theta[key] - exact.theta[key]) / (se or np.nan) for key, se in exact.standard_errors.items()
    )
    ours, theirs = (
        mf.predict(*data, targets, theta, compute=AUTO),
        mf.predict(*data, targets, theta, compute=FP64),
    )
    row(
        name,
        *errors,
        result.arithmetic.realised,
        f"{result.arithmetic.estimated_error or 0:.0e}",
        f"{shift:.0e}",
        f"{np.max(np.abs(ours.mean - theirs.mean) / np.sqrt(theirs.variance)):.0e}",
        f"{np.max(np.abs(ours.variance / theirs.variance - 1)):.0e}",
    )
    for fit in (exact, auto):
        took = f"{fit.factorizations} factorizations in {fit.seconds:.1f} s"
        print(
            f"  {fit.compute.precision}: {fit.status}, {took}, {fit.theta}, {fit.arithmetic.raised}",
            file=sys.stderr,
        )


@patch.object(automatic, "_fastest_16_bits", lambda _: Precision.BFLOAT)
def main(n: int) -> None:
    row("Field", *VARIANTS, "auto's tiles", "its check", "estimates, SE", "means, SD", "variances")
    for name in ("wind", "soil"):
        measure(name, *real(name, n + HELD_OUT), None)
    for name, theta in ({"very smooth": VERY_SMOOTH} | SCENARIOS).items():
        measure(name, *simulated(n + HELD_OUT, theta), theta)


if __name__ == "__main__":
    main(int(sys.argv[1]))
