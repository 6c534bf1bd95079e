"""Parameters that are typed as flags, such as `--nugget 0.1`, get a message that says where they go."""

from collections.abc import Sequence
from pathlib import Path

from mixfield.errors import InputError

_TO_ESTIMATE = "to hold it at that value, write `--fix {setting}`"
_TO_GIVE = "write `--theta {setting}`, beside the other parameters"
_ADVICE = {
    **dict.fromkeys(("fit", "validate"), _TO_ESTIMATE),
    **dict.fromkeys(("simulate", "loglik", "predict", "variogram", "bench", "tune"), _TO_GIVE),
    "init": "to hold it at that value, add `fix: {{{name}: {value}}}` to the dataset in the config",
}


def check_parameters_as_flags(words: Sequence[str]) -> None:
    """`words` are those of the command line, after `mixfield`."""
    if not words or words[0] not in _ADVICE:
        return
    for word, following in zip(words, [*words[1:], ""], strict=True):
        flag, joined, value = word.partition("=")
        name, value = flag.removeprefix("--").replace("-", "_"), value if joined else following
        if (
            flag.startswith("--")
            and _is_number(value)
            and _is_parameter(name)
            and (joined or not Path(value).exists())
        ):
            advice = _ADVICE[words[0]].format(setting=f"{name}={value}", name=name, value=value)
            if name != "nugget":
                raise InputError(f"there is no flag {flag}: {advice}")
            alone = ", or give --nugget alone to estimate one" * (words[0] in ("fit", "validate", "init"))
            raise InputError(f"--nugget takes no value: {advice}{alone}")


def _is_parameter(name: str) -> bool:
    from mixfield.model.model import all_parameters

    return name in all_parameters()


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
