"""The kinds of value that a config holds, each with its own check."""

import re
from collections import Counter
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from mixfield.inference.settings import Compute

MOST_JOBS = 100_000
MOST_RANKS = 1_000_000

_Item = TypeVar("_Item")


class Section(BaseModel):
    """A mapping that refuses keys it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


def _not_boolean(value: object) -> object:
    # YAML reads yes and no as booleans, which Python would take for 1 and 0.
    if isinstance(value, bool):
        raise ValueError("give a number, not yes or no")
    return value


def _check_name(name: str) -> str:
    # Names become folders, and cells in spreadsheets.
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise ValueError(
            f"{name!r} cannot be a name: start with a letter, then use up to 63 letters, digits, - and _"
        )
    return name


def _distinct(items: list[_Item]) -> list[_Item]:
    for item, count in Counter(items).items():
        if count > 1:
            raise ValueError(f"{item} is listed {count} times: list it once")
    return items


def _normal_variant(text: str) -> str:
    return Compute().in_variant(text).variant


Number = Annotated[float, BeforeValidator(_not_boolean)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_not_boolean)]
Whole = Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]
Size = Annotated[int, Field(ge=2), BeforeValidator(_not_boolean)]
Name = Annotated[str, AfterValidator(_check_name)]
Variant = Annotated[str, AfterValidator(_normal_variant)]
Device = Literal["cpu", "cuda"]
Distinct = Annotated[list[_Item], Field(min_length=1), AfterValidator(_distinct)]
