"""Check a config or a site's settings before any job runs, and name the key of each fault."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from mixfield.campaign.config import Campaign
from mixfield.campaign.keys import Section
from mixfield.errors import InputError

_Settings = TypeVar("_Settings", bound=Section)


def validate(config: Mapping[str, Any], files: Iterable[str | Path] = ()) -> Campaign:
    """Check `config`, which Snakemake has merged from `files` and its command line."""
    return _checked(Campaign, config, files, "the config")


def read_settings(kind: type[_Settings], file: Path) -> _Settings:
    try:
        settings = yaml.safe_load(file.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{file} cannot be read: {error}") from None
    return _checked(kind, settings, [file], str(file))


def _checked(kind: type[_Settings], settings: object, files: Iterable[str | Path], subject: str) -> _Settings:
    faults: list[str] = []
    for file in files:
        # Loading keeps only the last of two equal keys, so look at the document's own tree.
        faults += _repeated_keys(yaml.compose(Path(file).read_bytes()), ())
    if not faults:
        try:
            return kind.model_validate(settings)
        except ValidationError as error:
            faults = [_describe(kind, fault) for fault in error.errors()]
    raise InputError(f"{subject} cannot be used:\n" + "\n".join(f"  {fault}" for fault in faults))


def _repeated_keys(node: yaml.Node | None, path: tuple[str, ...]) -> Iterator[str]:
    if not isinstance(node, yaml.MappingNode):
        return
    lines: dict[str, int] = {}
    for key, value in node.value:
        name, line = str(key.value), key.start_mark.line + 1
        if name in lines:
            yield f"{'.'.join((*path, name))}: given twice, on lines {lines[name]} and {line}; keep one"
        lines[name] = line
        yield from _repeated_keys(value, (*path, name))


def _describe(kind: type[Section], fault: Mapping[str, Any]) -> str:
    path = [str(part) for part in fault["loc"] if part != "[key]"]
    if fault["type"] == "extra_forbidden":
        known = _known_keys(kind, path[:-1])
        close = difflib.get_close_matches(path[-1].lower(), known, n=1)
        cause = f"unknown key; did you mean {close[0]}?" if close else f"unknown key; use {', '.join(known)}"
    elif fault["type"] == "missing":
        cause = "this is required"
    elif fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    else:
        cause = f"{fault['msg']}, not {fault['input']!r}"
    return f"{'.'.join(path)}: {cause}" if path else cause


def _known_keys(kind: type[Section], path: list[str]) -> list[str]:
    """The keys that the schema allows in the mapping at `path`."""
    schema = node = kind.model_json_schema()
    for key in path:
        node = node["properties"][key] if "properties" in node else node["additionalProperties"]
        node = node.get("anyOf", [node])[0]  # An optional section, or null.
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
    return list(node["properties"])
