"""Standard errors, from the expected Fisher information of Vecchia's approximation.

A transform or a second variable has its observed information used instead.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mixfield.arrays import Floats
from mixfield.inference.evaluation import Evaluation
from mixfield.inference.observed_information import Curvature
from mixfield.inference.problem import Problem
from mixfield.model.correlation import Correlation
from mixfield.model.kernel import Kernel, Theta
from mixfield.model.model import Model
from mixfield.solver.contract import Approximate

# Derivatives come from differences, which leave a scaled information matrix with errors of about this size.
_SINGULAR = 1e-10
# An information below the square of this would give a standard error of a million times the estimate.
_LEAST_ROOT = 1e-6
# Under isotropy, log(ratio) over its standard error is the length of two standard normals: 95% are less.
_ANISOTROPIC_FROM = 2.45
_STEP = 1e-6

NO_ANGLE = "the ratio does not differ clearly from 1, so the angle is undetermined and has no standard error"


@dataclass(frozen=True)
class Uncertainty:
    """`note` says why an estimate that is not on a bound has no standard error, if the reason is known.

    `added_to_the_trend` is what the parameters' uncertainty adds to the coefficients', where they are tied.
    """

    standard_errors: dict[str, float | None]
    microergodic: float | None
    microergodic_error: float | None
    note: str = ""
    added_to_the_trend: Floats | float = 0.0

    def of_trend(self, problem: Problem, evaluation: Evaluation, variance: float) -> tuple[float, ...]:
        """The standard errors of the coefficients of the raw columns, if the evaluation has their spread."""
        if evaluation.spread is None or not problem.terms:
            return ()
        raw = problem.trend.from_basis(np.eye(problem.terms))
        covariance = raw @ (variance * evaluation.spread + self.added_to_the_trend) @ raw.T
        return tuple(np.sqrt(covariance.diagonal()).tolist())


def _inverse(information: Floats) -> Floats | None:
    scale = np.sqrt(information.diagonal())
    if not np.all(scale > _LEAST_ROOT) or not np.isfinite(information).all():
        return None
    scaled = information / np.outer(scale, scale)
    if np.linalg.eigvalsh(scaled)[0] < _SINGULAR:
        return None
    return np.asarray(np.linalg.inv(scaled) / np.outer(scale, scale))


def microergodic_of(kernel: Kernel, theta: Theta) -> float | None:
    """None where the kernel has none, or it is beyond FP64."""
    if (power := kernel.microergodic_power(theta)) is None:
        return None
    logarithm = math.log(theta["variance"]) - power * math.log(theta["range"])
    return math.exp(logarithm) if abs(logarithm) < 700 else None


def uncertainty(
    vecchia: Approximate, problem: Problem, theta: Theta, free: Sequence[str], at_bound: Sequence[str]
) -> Uncertainty:
    """A parameter on a bound gets no standard error. It was estimated all the same, so it widens the rest.

    One whose domain includes both its ends keeps its error, which says whether the data tell those apart.
    """
    model = problem.model
    if model.is_normal or not (names := [name for name in free if name not in at_bound]):
        declared = [model.parameters[name] for name in free if model.is_normal]
        information = vecchia.information(Correlation.of(model, theta), declared) if declared else None
        return _from_information(information, model, theta, free, at_bound)
    curvature, information = Curvature(vecchia, problem, theta, names), np.zeros((len(free), len(free)))
    if curvature.information is None or (curvature.information.diagonal() < 0).any():
        return _from_information(None, model, theta, free, at_bound)
    information[np.ix_(*[np.isin(free, names)] * 2)] = curvature.information
    found = _from_information(information, model, theta, free, at_bound)
    tied = model.transform == "tukey-gh" and any(found.standard_errors.values())
    return replace(found, added_to_the_trend=curvature.added_to_the_trend()) if tied else found


def _from_information(
    information: Floats | None, model: Model, theta: Theta, free: Sequence[str], at_bound: Sequence[str]
) -> Uncertainty:
    microergodic = microergodic_of(model.family, theta)
    errors: dict[str, float | None] = dict.fromkeys(free)
    declared = model.parameters
    if information is None:
        return Uncertainty(errors, microergodic, None)
    # A parameter may no longer change the covariance: the range far below the spacing, the angle at ratio 1.
    felt = np.sqrt(information.diagonal()) > _LEAST_ROOT
    kept = [at for at, name in enumerate(free) if felt[at] or name not in (*at_bound, "angle")]
    names = [free[at] for at in kept]
    if not names or (covariance := _inverse(information[np.ix_(kept, kept)])) is None:
        return Uncertainty(errors, microergodic, None)
    deviations = dict(zip(names, np.sqrt(covariance.diagonal()).tolist(), strict=True))
    for name in deviations.keys() - {each for each in at_bound if not declared[each].includes_both_ends}:
        errors[name] = deviations[name] * declared[name].step_unit(theta)
    note = ""
    if "angle" in free and -math.log(theta["ratio"]) <= _ANISOTROPIC_FROM * deviations.get("ratio", 0.0):
        errors["angle"], note = None, NO_ANGLE
    if not microergodic:
        return Uncertainty(errors, microergodic, None, note)
    gradient = np.array([_slope(model, theta, name) for name in names])
    return Uncertainty(errors, microergodic, microergodic * math.sqrt(gradient @ covariance @ gradient), note)


def _slope(model: Model, theta: Theta, name: str) -> float:
    """Of log(variance / range^power), for the delta method."""
    kernel = model.family
    power = kernel.microergodic_power(theta) or 0.0
    if name in ("variance", "range"):
        return 1.0 if name == "variance" else -power
    further = {**theta, name: model.parameters[name].stepped(theta[name], _STEP)}
    return -((kernel.microergodic_power(further) or 0.0) - power) / _STEP * math.log(theta["range"])
