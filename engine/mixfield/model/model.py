"""The statistical model, which declares its parameters and refuses combinations that are not valid."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from mixfield.errors import InputError
from mixfield.model.distance import DISTANCES
from mixfield.model.kernel import Kernel, Theta
from mixfield.model.kernels import DEFAULT, KERNELS
from mixfield.model.parameters import (
    ANGLE,
    NUGGET,
    OF_THE_SECOND,
    RANGE,
    RATIO,
    TIME_SCALE,
    TRANSFORMS,
    VARIANCE,
    Parameter,
)

TRENDS = ("none", "constant", "linear")
NUGGETS = ("nugget", "nugget2")


class _Unchosen(str):
    """The default kernel, where the caller named none."""


def check_choice(setting: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{setting} {value!r} is not known: choose {', '.join(choices)}")


def check_mapping(setting: str, theta: Theta) -> None:
    if not isinstance(theta, Mapping):
        raise InputError(f"{setting} is {theta!r}: give a dict of parameters by name, as in {{'range': 0.1}}")


def all_parameters() -> dict[str, Parameter]:
    """Those of every model with a named kernel. The first four are those of the default model."""
    declared = {**Model().parameters, **Model(anisotropy=True, time=True).parameters}
    for kernel in KERNELS.values():
        for each in (*kernel.parameters, *kernel.of_time):
            declared.setdefault(each.name, each)
    of_transforms = (each for own in TRANSFORMS.values() for each in own)
    return declared | {each.name: each for each in (*of_transforms, *OF_THE_SECOND)}


@dataclass(frozen=True, kw_only=True)
class Model:
    """The statistical model: a trend, a Gaussian field, and independent noise.

    Attributes:
        kernel: `powered-exponential`, `matern`, `exponential`, `spherical`, `gneiting`, or your own `Kernel`.
        nugget: Whether a fit estimates a nugget. A known nugget goes in theta, or in `Search.fix`.
        trend: `none`, `constant` or `linear`. By default `constant`, or `none` for the `paper` method.
        distance: `euclidean`; or, for longitude and latitude in degrees, `great-circle` or `chordal` in km.
        reml: Use the restricted likelihood, which allows for the estimation of the trend.
        anisotropy: Whether correlation reaches further in one direction. It adds `angle` and `ratio`.
        time: Whether the field varies in time. Giving times to a function sets it. It may also name the
            column that holds them, if the locations are a data frame.
        error: Likewise, for the known standard deviation of each value's measurement error.
        cokrige: Likewise, for a second variable, under the bivariate Matérn. The kernel is then `matern`.
        transform: `box-cox` or `tukey-gh`, for skewed values. Its parameters are estimated with the rest.
        covariates: Terms of the trend, from a data frame's columns: `a`, `sqrt(a)`, `log(a)`, `a^2` or `a*b`.
        factors: Columns of categories, which give the trend a coefficient for each level but the first.

    >>> import mixfield as mf
    >>> list(mf.Model(kernel="matern", anisotropy=True).parameters)
    ['variance', 'range', 'smoothness', 'nugget', 'angle', 'ratio']
    """

    kernel: str | Kernel = _Unchosen(DEFAULT)  # noqa: RUF009 (text does not change)
    nugget: bool = False
    trend: str | None = None
    distance: str = "euclidean"
    reml: bool = False
    anisotropy: bool = False
    time: bool | str = False
    error: bool | str = False
    cokrige: bool | str = False
    transform: str | None = None
    covariates: Sequence[str] = ()
    factors: Sequence[str] = ()

    def __post_init__(self) -> None:
        if isinstance(self.kernel, _Unchosen) and self.cokrige:
            object.__setattr__(self, "kernel", "matern")
        for setting in ("covariates", "factors"):
            names = getattr(self, setting)
            if not all(isinstance(name, str) for name in names):
                raise InputError(f"the model's {setting} are names of columns: give arrays to the function")
            object.__setattr__(self, setting, (names,) if isinstance(names, str) else tuple(names))
        if callable(self.kernel):
            raise InputError("kernel is a function: give it as mixfield.Kernel(name, function, parameters)")
        if not isinstance(self.kernel, Kernel):
            check_choice("kernel", self.kernel, KERNELS)
        check_choice("distance", self.distance, DISTANCES)
        if self.trend is not None:
            check_choice("trend", self.trend, TRENDS)
        if self.anisotropy and self.distance != "euclidean":
            raise InputError(
                f"anisotropy is defined on a plane, and {self.distance} distance is on the sphere: leave one "
                "of them out. Over a region, longitude and latitude can serve as a plane"
            )
        if self.distance == "great-circle" and (self.time or self.family.of_time):
            raise InputError(
                "a model of space and time is not valid with great-circle distance: use chordal distance"
            )
        if self.distance == "great-circle" and not self.family.on_sphere:
            raise InputError(
                f"the {self.family.name} kernel is not declared valid with great-circle distance: use "
                "chordal distance, or declare it with on_sphere=True"
            )
        if self.distance == "chordal":
            self._check_dimensions(3)
        if self.cokrige:
            self._check_second_variable()
        if self.transform is not None:
            self._check_transform(self.transform)

    def _check_second_variable(self) -> None:
        if self.kernel != "matern":
            raise InputError(
                f"co-kriging uses the bivariate Matérn, and the kernel is {self.family.name}: use matern"
            )
        if self.distance == "great-circle":
            raise InputError("co-kriging is not valid with great-circle distance: use chordal distance")

    def _check_transform(self, transform: str) -> None:
        check_choice("transform", transform, TRANSFORMS)
        for setting, why in (
            ("cokrige", "has one variable: take logarithms or roots of the two beforehand"),
            ("error", "changes the units in which the errors are known: leave out one of the two"),
            ("reml", "is estimated from the likelihood of the values themselves: leave out reml"),
        ):
            if getattr(self, setting):
                raise InputError(f"{setting} does not go with a transform, which {why}")
        own = {each.name for each in self.family.parameters}
        if shared := [each.name for each in TRANSFORMS[transform] if each.name in own]:
            raise InputError(f"the kernel and the transform both have a {shared[0]}: rename the kernel's")

    @property
    def is_normal(self) -> bool:
        """Whether the values are one normal variable, so that the covariance holds every parameter."""
        return not (self.transform or self.cokrige)

    @property
    def family(self) -> Kernel:
        """The kernel itself, whether it was given by name or not."""
        return self.kernel if isinstance(self.kernel, Kernel) else KERNELS[self.kernel]

    @property
    def parameters(self) -> dict[str, Parameter]:
        """By name. The nugget is among them whether or not it is estimated."""
        kernel = self.family
        in_time = kernel.of_time or (TIME_SCALE,) * bool(self.time)
        declared = (VARIANCE, RANGE, *kernel.parameters, NUGGET, *(ANGLE, RATIO) * self.anisotropy, *in_time)
        further = TRANSFORMS[self.transform] if self.transform else OF_THE_SECOND * bool(self.cokrige)
        return {each.name: each for each in (*declared, *further)}

    @property
    def no_nuggets(self) -> dict[str, float]:
        return dict.fromkeys(NUGGETS[: 1 + bool(self.cokrige)], 0.0)

    def parameters_in(self, dimensions: int) -> dict[str, Parameter]:
        """With the domains that are valid for locations of this many coordinates."""
        limits = {name: self._limit(name, dimensions) for name in self.parameters}
        return {
            name: replace(each, upper=limits[name], starts=tuple(min(s, limits[name]) for s in each.starts))
            if limits[name] < each.upper
            else each
            for name, each in self.parameters.items()
        }

    def _limit(self, name: str, dimensions: int) -> float:
        own = name in (each.name for each in (*self.family.parameters, *self.family.of_time))
        embedded = dimensions if self.distance == "euclidean" else 3
        return self.family.limit(name, self.distance, embedded) if own else math.inf

    def check_sites(self, dimensions: int) -> None:
        """Refuse data on which the model is not defined. `dimensions` counts the coordinates of space."""
        if self.family.of_time and not self.time:
            raise InputError(f"the {self.family.name} kernel is for space and time: give each value's time")
        if self.anisotropy and dimensions != 2:
            raise InputError(
                f"anisotropy is defined on a plane, and the locations have {dimensions} "
                f"coordinate{'s' * (dimensions > 1)}: leave it out"
            )
        if self.distance == "euclidean":
            self._check_dimensions(dimensions)

    def _check_dimensions(self, of_space: int) -> None:
        if of_space + bool(self.time) > (most := self.family.dimensions):
            space = "chordal distance" if self.distance == "chordal" else "the locations"
            raise InputError(
                f"the {self.family.name} kernel is valid in at most {most:g} dimensions, and there are "
                f"{of_space} for {space}" + " and one for time" * bool(self.time) + ": use the matern kernel"
            )

    def check_names(self, setting: str, theta: Theta) -> None:
        check_mapping(setting, theta)
        for name in theta:
            if name not in self.parameters:
                raise InputError(f"{setting} names {name!r}: {self._why_not(name)}")

    def _why_not(self, name: str) -> str:
        known = f"the parameters are {', '.join(self.parameters)}"
        if name in (ANGLE.name, RATIO.name):
            return "that is a parameter of anisotropy, so ask for anisotropy too, or leave it out"
        if name == TIME_SCALE.name and not self.family.of_time:
            return "that is a parameter of space and time, so give each value's time too, or leave it out"
        for transform, own in TRANSFORMS.items():
            if name in (each.name for each in own):
                return (
                    f"that is a parameter of the {transform} transform, so ask for that too, or leave it out"
                )
        if name in (each.name for each in OF_THE_SECOND):
            return "that is a parameter of co-kriging, so give a second variable too, or leave it out"
        return f"the {self.family.name} kernel has none, and {known}" if name in all_parameters() else known

    def check_parameter(self, name: str, value: float, dimensions: int = 2) -> None:
        """Refuse a value at which the covariance is not valid."""
        kernel, declared = self.family, self.parameters[name]
        if math.isfinite(value) and value > 0 and value != kernel.fixed.get(name, value):
            raise InputError(f"the {kernel.name} kernel has no {name} to set: leave it out, or use matern")
        if declared is ANGLE and math.isfinite(value) and not 0 <= value <= ANGLE.upper:
            raise InputError(f"angle is {value:g}: it lies from 0 to 180, so write it as {value % 180:g}")
        if declared in kernel.parameters and math.inf > value > declared.upper:
            raise InputError(
                f"{name} is {value:g}: the {kernel.name} kernel takes at most {declared.upper:g}"
            )
        declared.check(value)
        if value > (most := self._limit(name, dimensions)):
            on_arcs = self.distance == "great-circle"
            where = "with great-circle distance" if on_arcs else "in three dimensions or on the sphere"
            raise InputError(
                f"the {kernel.name} kernel with {name} {value:g} is not valid {where}: use "
                + "chordal distance, or " * on_arcs
                + f"{'an' if name[0] in 'aeiou' else 'a'} {name} of at most {most:.6g}"
            )

    def complete(self, theta: Theta, dimensions: int = 2) -> dict[str, float]:
        """Check theta and return every parameter, with no nugget unless one is given."""
        self.check_names("theta", theta)
        given, names = {**self.no_nuggets, **self.family.fixed, **theta}, list(self.parameters)
        if missing := [name for name in names if name not in given]:
            own = (VARIANCE, RANGE, *self.family.parameters, *self.family.of_time)
            owner = f"{self.family.name} kernel" if self.parameters[missing[0]] in own else "model"
            raise InputError(f"theta lacks {' and '.join(missing)}, which the {owner} needs")
        for name in names:
            self.check_parameter(name, given[name], dimensions)
        return {name: float(given[name]) for name in names}

    def effective_range(self, theta: Theta) -> float:
        """The distance at which the correlation is 0.05: along the long axis, and at no lag in time."""
        return self.family.effective_range({**self.family.fixed, **theta})
