"""What simulations, likelihoods and predictions return."""

from dataclasses import dataclass

from mixfield.arrays import Floats
from mixfield.solver.compute import Arithmetic

__all__ = ["Arithmetic", "Likelihood", "Prediction", "Simulation"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Simulation:
    """Fields on shared locations: `locations` is (n, dimensions) and `values` is (replicates, n).

    Attributes:
        time: Each point's time, for a model of space and time.
        error: The standard deviation of the known error that each value was given, if any.
    """

    locations: Floats
    values: Floats
    time: Floats | None = None
    error: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class Likelihood:
    """The log-likelihood of one field.

    Attributes:
        seconds: The wall time of each whole evaluation. Replicates share their evaluations.
        coefficients: The trend's, in the data's units: intercept, coordinates, then covariates.
        fp64_error: `loglik` less its value in FP64, if that was asked for.
    """

    n: int
    loglik: float
    seconds: tuple[float, ...]
    coefficients: tuple[float, ...]
    arithmetic: Arithmetic
    fp64_error: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Prediction:
    """Kriging means and variances, in the targets' order.

    Attributes:
        variance: The field's: with the trend's uncertainty, and without the nugget.
        clipped: How many variances rounding made negative. They are given as zero.
        nugget: The model's. A new observation has this variance beside the field's.
    """

    mean: Floats
    variance: Floats
    clipped: int
    arithmetic: Arithmetic
    nugget: float = 0.0
