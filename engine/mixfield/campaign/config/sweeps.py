"""A study's sweep, spread into cases: one for each scenario or dataset, and each combination of values."""

import difflib
import math
import re
import reprlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Generic, TypeVar, get_args

from pydantic import AfterValidator, BeforeValidator, ValidationError

from mixfield.campaign.config.kinds import Distinct, Section
from mixfield.campaign.config.sources import Bounds, Dataset, Scenario
from mixfield.errors import shown

MOST_CASES = 10_000

_OF_A_STUDY = (
    "method",
    "model",
    "max_evaluations",
    "tile_size",
    "ordering",
    "tolerance",
    "lookahead",
    "device",
)
_NAMING = ("x", "y", "z", "time", "value", "mask", "path", "member", "values", "test", "test_values")
_RANGES = {"theta.range": "effective_range", "theta.effective_range": "range"}

_Study = TypeVar("_Study", bound=Section)
_Section = TypeVar("_Section", bound=Section)


def _plain(value: object) -> object:
    """A value becomes part of a folder's name, and of a cell in a spreadsheet."""
    if isinstance(value, bool | int | float):
        return value
    text = "" if value is None or isinstance(value, list | tuple | Mapping) else str(value)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,63}", text):
        raise ValueError(
            f"{reprlib.repr(value)} cannot be swept: give a number, yes or no, or a word of letters, digits "
            "and _.:-"
        )
    return text


def _with_exponents(sweep: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """YAML reads 1e-3 as a word. It stays one only as the name of a column or a file."""

    def number(value: object) -> object:
        is_number = isinstance(value, str) and re.fullmatch(r"\d+(\.\d*)?[eE]-?\d+", value)
        return float(str(value)) if is_number else value

    return {key: values if key in _NAMING else list(map(number, values)) for key, values in sweep.items()}


def _few_enough(sweep: dict[str, list[Any]]) -> dict[str, list[Any]]:
    if (count := math.prod(map(len, sweep.values()))) > MOST_CASES:
        raise ValueError(f"that is {shown(count)} combinations, and the most is {MOST_CASES:,}")
    for key, values in sweep.items():
        if len({_folder({key: value}).lower() for value in values}) < len(values):
            raise ValueError(f"two values of {key} would share a folder: list each once")
    return sweep


Value = Annotated[bool | int | float | str, BeforeValidator(_plain)]
Sweep = Annotated[dict[str, Distinct[Value]], AfterValidator(_with_exponents), AfterValidator(_few_enough)]


@dataclass(frozen=True)
class Case(Generic[_Study]):
    """A study and one of its scenarios or datasets, with the `swept` values in place of their own."""

    data: str
    swept: Mapping[str, Any]
    study: _Study
    source: Scenario | Dataset

    @property
    def label(self) -> str:
        """Such as `design=uniform;n=400`. It is empty without a sweep."""
        return ";".join(f"{key}={_text(value)}" for key, value in sorted(self.swept.items()))

    @property
    def timed_as(self) -> str:
        """A title that cases share if their evaluations differ only in size."""
        apart = ("n", "subset", "method", "max_evaluations")
        swept = {key: _text(value) for key, value in sorted(self.swept.items()) if key not in apart}
        return facet_title(self.data, swept)

    @property
    def folder(self) -> str:
        return self.data + _folder(self.swept)

    @property
    def data_folder(self) -> str:
        """Cases that differ only in how they are fitted share their data."""
        others = {*_OF_A_STUDY, *Bounds.model_fields}
        return self.data + _folder(
            {key: value for key, value in self.swept.items() if _top(key) not in others}
        )


def swept_values(label: str) -> dict[str, str]:
    return dict(part.split("=") for part in label.split(";") if part)


def facet_title(data: str, swept: Mapping[str, str]) -> str:
    """Such as `rough, design = uniform, n = 400`."""
    return ", ".join([data, *(f"{key} = {value}" for key, value in swept.items())])


def spread(study: _Study, sweep: Sweep, sources: Mapping[str, Scenario | Dataset]) -> Iterator[Case[_Study]]:
    """In the config's order. A ValueError starts with the swept key that is at fault."""
    of_study = [key for key in _keys(type(study)) if _top(key) in _OF_A_STUDY]
    for data, source in sources.items():
        _check_keys(sweep, [*_keys(type(source)), *of_study], data)
        for values in product(*sweep.values()):
            swept = dict(zip(sweep, values, strict=True))
            own = {key: value for key, value in swept.items() if key in of_study}
            rest = {key: value for key, value in swept.items() if key not in own}
            yield Case(data, swept, _changed(study, own, data), _changed(source, rest, data))


def _keys(kind: type[Section]) -> Iterator[str]:
    for name, field in kind.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from (f"{name}.{inner}" for inner in _keys(field.annotation))
        else:
            is_mapping = len(get_args(field.annotation)) == 2 and field.default_factory is dict
            yield f"{name}.NAME" if is_mapping else name


def _check_keys(sweep: Sweep, known: Collection[str], data: str) -> None:
    for key in sweep:
        if key in known or re.sub(r"\.[A-Za-z_]\w*$", ".NAME", key, flags=re.ASCII) in known:
            continue
        if key in ("variant", "variants", "precision"):
            raise ValueError(f"{key}: list the variants under `variants`, and each case runs them all")
        close = [each for each in known if each.endswith(f".{key}") and _top(each) in ("theta", "model")]
        close = close or difflib.get_close_matches(key.lower(), known, n=1)
        hint = f"did you mean {' or '.join(close)}?" if close else f"use {', '.join(known)}"
        raise ValueError(f"{key}: neither {data} nor its study can sweep that; {hint}")
    if set(_RANGES) <= set(sweep):
        raise ValueError("theta.range: sweep this or theta.effective_range, and not both")


def _changed(section: _Section, values: Mapping[str, Any], data: str) -> _Section:
    if not values:
        return section
    settings = section.model_dump(exclude_defaults=True, exclude={"sweep"})
    for key, value in values.items():
        outer, _, inner = key.rpartition(".")
        within = settings.setdefault(outer, {}) if outer else settings
        if key in _RANGES:
            within.pop(_RANGES[key], None)
        within[inner] = value
    try:
        return type(section).model_validate(settings)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        given = " with ".join(f"{key}: {_text(value)}" for key, value in values.items())
        raise ValueError(f"{given}, on {data}: {cause}") from None


def _top(key: str) -> str:
    return key.partition(".")[0]


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _folder(swept: Mapping[str, Any]) -> str:
    # Colons trouble scp and Windows shares. Snakemake passes wildcards around between commas and = signs.
    return "".join(f"/{key}-{_text(value).replace(':', '-')}" for key, value in sorted(swept.items()))
