"""Lets commands share a group of flags, declared once as a dataclass."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

from mixfield.cli.declared import Help


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each dataclass parameter as its fields, and hand the command the dataclass."""
    groups: dict[str, type] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat.extend(inspect.signature(parameter.annotation).parameters.values())
        else:
            flat.append(parameter)
    flat.append(
        inspect.Parameter("show_help", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Help)
    )

    @functools.wraps(command)
    def gathered(**flags: Any) -> None:
        del flags["show_help"]
        built = {
            name: group(**{field: flags.pop(field) for field in inspect.signature(group).parameters})
            for name, group in groups.items()
        }
        command(**flags, **built)

    signature = inspect.Signature([each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in flat])
    vars(gathered)["__signature__"] = signature
    gathered.__annotations__ = {each.name: each.annotation for each in flat}
    return gathered
