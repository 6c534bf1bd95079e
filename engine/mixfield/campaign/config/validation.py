"""Check a config or a site's settings before any job runs, and name the key of each fault."""

import difflib
import logging
import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from mixfield.campaign.config.campaign import Campaign
from mixfield.campaign.config.documents import check_expansion, read_tree, reading, repeated_keys
from mixfield.campaign.config.kinds import Section
from mixfield.campaign.config.spelling import Spelling, as_typed, schemas_at
from mixfield.data.names import listing
from mixfield.errors import InputError, shown

_Settings = TypeVar("_Settings", bound=Section)

_LONGEST_LINE, _LONGEST_MESSAGE = 1000, 3000


def validate(config: Mapping[str, Any], files: Iterable[str | Path] = ()) -> Campaign:
    """Check `config`, which Snakemake has merged from `files` and its command line."""
    trees = {Path(file): read_tree(Path(file)) for file in files}
    check_expansion(config, "the config")
    return _checked(Campaign, config, _typed(trees, "the config"), "the config")


def read_settings(kind: type[_Settings], file: Path) -> _Settings:
    tree = read_tree(file)
    typed = _typed({file: tree}, str(file))
    if not isinstance(tree, yaml.MappingNode):
        raise InputError(f"{file} cannot be used: it must hold keys and their values, as in `name: value`")
    with reading(file):
        settings = yaml.SafeLoader("").construct_document(tree)
    return _checked(kind, settings, typed, str(file))


def _typed(trees: Mapping[Path, yaml.Node | None], subject: str) -> list[object]:
    documents = []
    for file, tree in trees.items():
        with reading(file):
            if faults := list(repeated_keys(tree)):
                raise _refusal(subject, faults)
            documents.append(as_typed(tree))
    return documents


def _checked(kind: type[_Settings], settings: object, typed: list[object], subject: str) -> _Settings:
    try:
        spelling = Spelling(kind, settings, typed)
    except RecursionError:
        raise InputError(f"{subject} cannot be used: its lists or mappings are nested too deeply") from None
    try:
        # The site file asks for quotes around its few names.
        checked = kind.model_validate(spelling.settings if kind is Campaign else settings)
    except ValidationError as error:
        faults = error.errors(include_url=False)
        described = [_describe(kind, fault) for fault in faults[:50]]
        raise _refusal(subject, [*described, *spelling.faults], len(faults) - len(described)) from None
    if spelling.faults:
        raise _refusal(subject, spelling.faults)
    for note, keys in list(spelling.notes.items())[:10]:
        logging.getLogger(__name__).warning("note: %s", _short(f"{listing(keys, 4)}: {note}"))
    return checked


def _short(line: str) -> str:
    """A value in a config may be of any length."""
    line = re.sub(r"(\S{100})\S{4,}(\S{100})", r"\1...\2", line)
    half = _LONGEST_LINE // 2
    return line if len(line) <= _LONGEST_LINE else f"{line[:half]} ... {line[-half:]}"


def _refusal(subject: str, faults: Sequence[str], more: int = 0) -> InputError:
    message = f"{subject} cannot be used:"
    for count, fault in enumerate(faults):
        if len(message) + len(line := _short(fault)) > _LONGEST_MESSAGE:
            more += len(faults) - count
            break
        message += f"\n  {line}"
    return InputError(message + f"\n  and {more:,} more faults" * (more > 0))


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother = 2, 80, 80

    def repr_int(self, x: int, level: int) -> str:
        return shown(x).replace(",", "")

    def repr_OrderedDict(self, x: dict[Any, Any], level: int) -> str:
        return self.repr_dict(x, level)


def _describe(kind: type[Section], fault: Mapping[str, Any]) -> str:
    path = [str(part) for part in fault["loc"] if part != "[key]"]
    if fault["type"] == "extra_forbidden":
        known = [key for form in schemas_at(kind, path[:-1]) for key in form.get("properties", ())]
        close = difflib.get_close_matches(path[-1].lower(), known, n=1)
        cause = f"unknown key; did you mean {close[0]}?" if close else f"unknown key; use {', '.join(known)}"
    elif fault["type"] == "missing":
        cause = "this is required"
    elif fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    else:
        cause = f"{fault['msg']}, not {_Brief().repr(fault['input'])}"
        if fault["type"] == "string_type" and not isinstance(fault["input"], list | Mapping | None):
            cause += ": put it in quotes"
    return f"{'.'.join(path)}: {cause}" if path else cause
