"""The terms of a trend, such as sqrt(dist), and factors. A term is matched against a list, and never run."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixfield.arrays import Floats
from mixfield.errors import InputError

_FORMS: dict[str, Callable[..., Floats]] = {
    r"sqrt\s*\((.+)\)": np.sqrt,
    r"log\s*\((.+)\)": np.log,
    r"(.+?)\s*\^\s*2": np.square,
    r"(.+?)\s*\*\s*(.+)": np.multiply,
}
FORMS = "a column, sqrt(a), log(a), a^2 or a*b"
# More levels than this are nearly always a measurement or a name, given as a factor by mistake.
_MOST_LEVELS = 200

Levels = Mapping[str, Sequence[str]]
"""Each factor's levels. The first is the one that the others are compared with."""


@dataclass(frozen=True)
class Term:
    text: str
    columns: tuple[str, ...]
    function: Callable[..., Floats] = np.asarray

    @classmethod
    def parse(cls, text: str, has: Callable[[str], bool]) -> "Term":
        """A column whose name is the whole text comes first."""
        if has(text):
            return cls(text, (text,))
        for form, function in _FORMS.items():
            if found := re.fullmatch(form, text.strip()):
                columns = tuple(name.strip() for name in found.groups())
                if all(has(name) or not re.search("[()^*]", name) for name in columns):
                    return cls(text, columns, function)
        if re.search(r"[*^]|^\w+\(", text):
            raise InputError(f"{text!r} is not a column, or a term that is known: write {FORMS}")
        return cls(text, (text,))

    def values(self, numbers: Callable[[str], Floats]) -> Floats:
        """NaN where a column is missing, and infinite where the term is not defined."""
        columns = [numbers(name) for name in self.columns]
        with np.errstate(all="ignore"):
            values = self.function(*columns)
        return np.where(np.isnan(values) & ~np.isnan(columns).any(axis=0), np.inf, values)


def indicator_name(factor: str, level: str) -> str:
    return f"{factor}={level}"


def indicator_names(levels: Levels) -> dict[str, str]:
    """The factor of each column that these factors give a trend."""
    return {indicator_name(factor, level): factor for factor, own in levels.items() for level in own[1:]}


def terms_and_factors(columns: Iterable[str], levels: Levels) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What these columns of a trend were made from."""
    columns, factor_of = list(columns), indicator_names(levels)
    factors = dict.fromkeys(factor_of[name] for name in columns if name in factor_of)
    return tuple(name for name in columns if name not in factor_of), tuple(factors)


def sources(own: Sequence[str], names: Sequence[str], levels: Levels) -> set[str]:
    """The columns that a trend is made from. A name that is no term stands for itself."""
    needed = set(levels)
    for name in set(names) - set(indicator_names(levels)):
        try:
            needed.update(Term.parse(name, own.__contains__).columns)
        except InputError:
            needed.add(name)
    return needed


def _label(cell: object) -> str:
    """A number is one level however it is written or stored. A long code keeps all its digits."""
    if re.fullmatch(r"-?[1-9]\d{15,}", text := str(cell).strip()):
        return text
    try:
        number = float(text)
    except ValueError:
        return text
    return "" if math.isnan(number) else f"{number:.15g}"


def _in_order(labels: Iterable[str]) -> list[str]:
    try:
        return sorted(labels, key=lambda label: (float(label), label))
    except ValueError:
        return sorted(labels, key=lambda label: (label.casefold(), label))


@dataclass(frozen=True, eq=False)
class Factor:
    """`codes` has each row's place among the `levels`, and -1 where it is missing."""

    name: str
    levels: list[str]
    codes: Any

    @classmethod
    def of(cls, name: str, cells: Any) -> "Factor":
        """From an array or a series. One that declares its categories keeps their order."""
        array = np.asarray(cells)
        if array.dtype.kind not in "fiu":
            array = np.where(cls.missing(cells), "", array.astype(str))
        distinct, which = np.unique(array, return_inverse=True)
        labels = list(map(_label, distinct.tolist()))
        declared = map(_label, getattr(getattr(cells, "dtype", None), "categories", ()))
        present = set(labels) - {""}
        if array.dtype.kind == "U" and (
            twice := [
                each
                for each in present
                if len({str(t).strip() for t in distinct[np.equal(labels, each)]}) > 1
            ]
        ):
            raise InputError(
                f"the factor {name} spells the number {twice[0]} in several ways, and numbers are one level "
                "however they are written: spell it in one way, or put a letter before each code"
            )
        if len(present) > _MOST_LEVELS:
            raise InputError(
                f"the factor {name} has {len(present)} levels, and the most is {_MOST_LEVELS}: if it is a "
                "measurement, make it a covariate"
            )
        levels = list(dict.fromkeys(each for each in declared if each in present)) or _in_order(present)
        return cls(name, levels, np.array([levels.index(each) if each else -1 for each in labels])[which])

    @staticmethod
    def missing(cells: Any) -> NDArray[np.bool_]:
        if hasattr(cells, "isna"):
            return np.asarray(cells.isna())
        return np.array([cell is None or cell != cell for cell in np.asarray(cells).tolist()])

    def indicators(self, levels: Sequence[str]) -> Floats:
        """A column for each of `levels`: NaN where the factor is missing, and infinite at any other level."""
        table = np.array([[float(own == each) for each in levels] for own in [*self.levels, ""]])
        table[~table.any(axis=1)], table[-1] = np.inf, np.nan
        return np.asarray(table[self.codes])

    def refuse_other_levels(self, levels: Sequence[str], rows: Any = slice(None)) -> None:
        used = (self.levels[code] for code in np.unique(self.codes[rows]) if code >= 0)
        if others := [level for level in used if level not in levels]:
            raise InputError(
                f"the factor {self.name} has the level {', '.join(map(repr, others[:5]))}, which the data "
                f"lack, so the trend there is not known. The data's levels are {', '.join(levels[:20])}: "
                "leave those points out, or give them one of these"
            )


@dataclass(frozen=True, eq=False)
class Design:
    """Covariates as an array that knows its columns' names, and the levels of the factors among them."""

    array: Floats
    columns: tuple[str, ...]
    levels: Levels

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.array, dtype, copy=copy)


def rows_by_level(covariates: Floats, names: Sequence[str], levels: Levels) -> dict[str, NDArray[np.bool_]]:
    """Which rows have each level of the factors among these columns, by the name `factor=level`."""
    found: dict[str, NDArray[np.bool_]] = {}
    for factor in terms_and_factors(names, levels)[1]:
        first, *others = (indicator_name(factor, level) for level in levels[factor])
        own = {name: covariates[:, names.index(name)] for name in others if name in names}
        found |= {first: sum(own.values()) < np.ones(1)} | {name: column > 0 for name, column in own.items()}
    return found


def check_levels(factor: str, levels: Sequence[str]) -> None:
    if len(levels) < 2:
        raise InputError(f"the factor {factor} has fewer than two levels among these points: leave it out")


def check_intercept(trend: str | None, factors: Iterable[str]) -> None:
    if trend == "none" and (factors := list(factors)):
        raise InputError(
            f"the levels of the factor {factors[0]} are compared with its first, which needs an intercept: "
            "use the trend constant or linear"
        )
