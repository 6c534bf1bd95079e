"""The model that a study fits to a scenario or a dataset, and whether it can be fitted to them."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo

from mixfield.campaign.config.kinds import Section
from mixfield.campaign.config.sources import KERNEL_NAMES, Bounds, Dataset, Scenario
from mixfield.errors import InputError
from mixfield.inference.settings import PARAMETERS, Model
from mixfield.model.kernel import Kernel
from mixfield.model.kernels import KERNELS
from mixfield.model.model import NUGGETS
from mixfield.model.parameters import ANGLE, RATIO
from mixfield.model.terms import check_intercept


def _not_a_column(value: object, about: ValidationInfo) -> object:
    if isinstance(value, str) and not re.fullmatch("true|false|yes|no|on|off", value.lower()):
        key = about.field_name
        raise ValueError(
            f"this takes yes or no. Name the column in the dataset, as `datasets.NAME.{key}: {value}`"
        )
    return value


_Use = Annotated[bool | None, BeforeValidator(_not_a_column)]


class FittedModel(Section):
    """The model that is fitted, which need not be the true one."""

    kernel: str | None = Field(
        default=None, description=f"{KERNEL_NAMES}. By default the scenario's own, or else the first."
    )
    nugget: bool | None = None
    """Whether to estimate a nugget. By default, only for a scenario that has one."""
    trend: str | None = None
    """`none`, `constant` or `linear`. By default `constant`, or `none` with the `paper` method."""
    distance: str = Model.distance
    """Or, for a dataset in degrees, `great-circle` or `chordal`."""
    reml: bool = False
    """Maximise the restricted likelihood."""
    anisotropy: bool | None = None
    """Whether to estimate an `angle` and a `ratio`. By default, only for a scenario that has them."""
    time: _Use = None
    """`false` ignores the data's times, and fits a spatial model. By default they are used."""
    error: _Use = None
    """`false` ignores the data's known errors. By default they are used."""
    cokrige: _Use = None
    """`false` ignores the data's second variable. By default it is used, with the `matern` kernel."""
    transform: str | None = None
    """`box-cox`, `tukey-gh` or `none`. By default a scenario's own, or else none."""

    def resolve(self, source: Scenario | Dataset) -> Model:
        """With each key that is not given taken from the data, and checked against them."""
        own: dict[str, Any] = {"time": False, "error": source.error is not None}
        if isinstance(source, Scenario):
            true = source.true_model
            kernel = _in_space(true.family) if self.time is False else true.family
            own |= {"kernel": kernel.name, "anisotropy": true.anisotropy, "time": true.time}
            own["nugget"] = any(map(source.theta.given().get, NUGGETS))
            own |= {"cokrige": true.cokrige, "transform": true.transform}
        else:
            own |= {"time": source.time is not None, "cokrige": source.cokrige is not None}
        for key, what in (("time", "times"), ("error", "known errors"), ("cokrige", "second variable")):
            if getattr(self, key) and not own[key]:
                raise ValueError(f"{key} is true, and the data have no {what}: {_how_to_give(key, source)}")
        chosen = self.model_dump(exclude_none=True) | (
            {"transform": None} if self.transform == "none" else {}
        )
        model = Model(**{**own, **chosen})
        if isinstance(source, Dataset):
            check_intercept(model.trend, source.factors)
            if model.transform and (source.log or source.detrend):
                raise ValueError(
                    "a transform is estimated from the values as given: leave out log and detrend"
                )
            if model.transform == "box-cox" and source.scale:
                raise ValueError(
                    "box-cox needs values above zero, and `scale` gives them mean 0: leave it out"
                )
        if (isinstance(source, Scenario) or source.scale) and model.distance != "euclidean":
            raise ValueError(f"{model.distance} distance needs degrees, not the unit square")
        if model.family.of_time and not model.time:
            remedy = "leave out `time: false`" if own["time"] else _how_to_give("time", source)
            raise ValueError(
                f"the {model.family.name} kernel is for space and time: {remedy}, or choose another kernel"
            )
        model.check_sites(source.dimensions)
        _check_bounds(model, source)
        return model


def _in_space(kernel: Kernel) -> Kernel:
    """The kernel that one of space and time is at a single time, if that has a name."""
    alike = (each for each in KERNELS.values() if each.correlation is kernel.correlation)
    return next((each for each in alike if not each.of_time), kernel) if kernel.of_time else kernel


def _how_to_give(key: str, source: Scenario | Dataset) -> str:
    if isinstance(source, Dataset):
        return f"name their column in the dataset, as `{key}: COLUMN`"
    return "give the scenario " + {"time": "a `theta.time_scale`", "error": "an `error`"}.get(
        key, "a `theta.correlation`"
    )


def _check_bounds(model: Model, source: Scenario | Dataset) -> None:
    for setting in Bounds.model_fields:
        for name, value in getattr(source, setting).given().items():
            model.check_names(f"`{setting}`", {name: value})
            if setting == "lower" and value == model.parameters[name].lower:
                continue  # This is no limit at all.
            try:
                model.check_parameter(name, value, source.dimensions)
            except InputError as error:
                raise ValueError(f"{error} (in `{setting}.{name}`)") from None


def estimated(model: Model, fix: dict[str, float]) -> list[str]:
    """The parameters that a search moves."""
    held = {*model.family.fixed, *fix, *NUGGETS * (not model.nugget)}
    return [name for name in model.parameters if name not in held]


def check_search(model: Model, method: str, bounds: Bounds) -> None:
    """Refuse a search that its job would refuse. That job's own checks are too heavy to import here."""
    free = estimated(model, fix := bounds.fix.given())
    if method == "paper" and (others := [name for name in free if name not in PARAMETERS]):
        raise ValueError(
            f"the paper method estimates only {', '.join(PARAMETERS[:-1])} and {PARAMETERS[-1]}, and not "
            f"{' or '.join(others)}: use the fast method, or give {'them' if others[1:] else 'it'} in `fix`"
        )
    if ANGLE.name in free and fix.get(RATIO.name) == 1:
        raise ValueError("a `fix.ratio` of 1 leaves no angle to estimate: fix that too, or drop anisotropy")
    for setting in ("start", "lower", "upper"):
        for name, value in getattr(bounds, setting).given().items():
            if name not in free and (setting, value) != ("lower", model.parameters[name].lower):
                remedy = "estimate a nugget" if name in NUGGETS and not model.nugget else "do not fix it"
                raise ValueError(f"`{setting}` names {name}, which is not estimated: drop it, or {remedy}")
