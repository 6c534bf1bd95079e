"""The true values that a fitted model's estimates can be compared with."""

from mixfield.campaign.steps.sample import Sample
from mixfield.inference.settings import Model
from mixfield.inference.uncertainty import microergodic_of
from mixfield.model.parameters import ANGLE, LENGTH, NUGGET, RATIO, SPEED


def true_values(sample: Sample, fitted: Model) -> dict[str, float | None]:
    """By parameter. One is left out if the fitted model gives it another meaning than the true model does.

    Those of another kernel stay, since the tables say which kernel each value belongs to.
    """
    # A model that ignores the times takes change over time for noise or for change over space.
    if not sample.true_theta or (sample.time is not None and not fitted.time):
        return {}
    true, theta = sample.true_model, sample.true_theta
    if true.transform != fitted.transform:
        return {}
    values = {**theta, "microergodic": microergodic_of(true.family, theta)}
    other_meaning: set[str] = set()
    if theta.get(RATIO.name, 1.0) == 1:
        values[RATIO.name] = 1.0
        other_meaning.add(ANGLE.name)
    elif not fitted.anisotropy:
        # The true distances are measured along the long axis.
        lengths = (name for name, each in true.parameters.items() if each.units in (LENGTH, SPEED))
        other_meaning.update(lengths, ["microergodic"])
    if true.error and not fitted.error:
        other_meaning.add(NUGGET.name)
    held = {*fitted.parameters, "microergodic"} - other_meaning
    return {name: value for name, value in values.items() if name in held}
