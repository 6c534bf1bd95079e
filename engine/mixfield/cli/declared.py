"""What the command line says of kernels and parameters, taken from the models' own declarations.

Those import NumPy, so they are read only when a command runs, or when its own help is asked for.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated

import typer

from mixfield.errors import InputError

if TYPE_CHECKING:
    from mixfield.model.model import Model

KERNELS_HELP, THETA_HELP = "<kernels>", "<theta>"
"""In a flag's help, each is replaced by its text when the help is shown."""

_SWITCHES = {
    "anisotropy": "--anisotropy",
    "time": "--time COLUMN, beside at least one coordinate",
    "cokrige": "--cokrige COLUMN",
}


def added_by(switch: str) -> list[str]:
    """The parameters that one of the switches adds to the default model."""
    from mixfield.model.model import Model

    switched = Model(anisotropy=switch == "anisotropy", time=switch == "time", cokrige=switch == "cokrige")
    return [name for name in switched.parameters if name not in Model().parameters]


def names_time(model: "Model", names: Collection[str]) -> bool:
    """Whether the kernel, or any of these parameters, needs a time."""
    return bool(model.family.of_time) or any(name in names for name in added_by("time"))


def check_switches(model: "Model", names: Collection[str]) -> None:
    """Name the flag that the kernel, or one of these parameters, lacks."""
    from mixfield.model.parameters import TRANSFORMS

    if model.family.of_time and not model.time:
        raise InputError(f"the {model.family.name} kernel is for space and time: give {_SWITCHES['time']}")
    for switch, remedy in _SWITCHES.items():
        needing = [name for name in added_by(switch) if name in names]
        if needing and not getattr(model, switch):
            raise InputError(f"{needing[0]} needs {remedy}: give that, or leave {needing[0]} out")
    for transform, own in TRANSFORMS.items():
        if needing := [each.name for each in own if each.name in names and each.name not in model.parameters]:
            raise InputError(
                f"{needing[0]} needs --transform {transform}: give that, or leave {needing[0]} out"
            )


def _kernels() -> str:
    from mixfield.model.kernels import DEFAULT, KERNELS

    *first, last = (
        name + " (default)" * (name == DEFAULT) + " (with --time)" * bool(kernel.of_time)
        for name, kernel in KERNELS.items()
    )
    return f"{', '.join(first)} or {last}."


def _theta() -> str:
    from mixfield.model.kernels import KERNELS
    from mixfield.model.model import Model
    from mixfield.model.parameters import TRANSFORMS

    usual = list(Model().parameters)
    sentences = [f"NAME=NUMBER,... for {', '.join(usual)} (zero if left out)."]
    sentences += [f"--{switch} adds {', '.join(added_by(switch))}." for switch in _SWITCHES]
    for name, added in TRANSFORMS.items():
        sentences.append(f"--transform {name} adds {', '.join(each.name for each in added)}.")
    for name, kernel in KERNELS.items():
        own = [each for each in Model(kernel=name).parameters if each not in kernel.fixed]
        if lacking := [each for each in usual if each not in own]:
            sentences.append(f"The {name} kernel has no {', '.join(lacking)}.")
        if more := [each for each in own if each not in usual]:
            instead = f" in place of {', '.join(added_by('time'))}" * bool(kernel.of_time)
            sentences.append(f"The {name} kernel has {', '.join(more)}{instead}.")
    return " ".join(sentences)


def _show_help(context: typer.Context, asked: bool) -> None:
    if not asked:
        return
    for option in context.command.params:
        if text := getattr(option, "help", None):
            vars(option)["help"] = text.replace(KERNELS_HELP, _kernels()).replace(THETA_HELP, _theta())
    print(context.get_help())
    raise typer.Exit


Help = Annotated[
    bool, typer.Option("-h", "--help", callback=_show_help, is_eager=True, help="Show this message and exit.")
]
