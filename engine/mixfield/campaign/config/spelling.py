"""Give back the text that YAML changes: it reads NO as false, 010 as 8, 1.10 as 1.1 and 12:30 as 750.

Snakemake has loaded a config before mixfield sees it. So the files are loaded a second time with each
value's spelling, which replaces the value wherever the schema asks for text.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Any

import yaml

from mixfield.campaign.config.kinds import Section

Key = tuple[str | int, ...]
Schema = dict[str, Any]

_LONGEST_NUMBER = 1000
_COLUMNS = ("x", "y", "z", "time", "error", "value", "mask")
_UNSET = (
    "null means that the key is not given. If a column is called so, put its name in quotes; "
    "otherwise write ~ to leave out this note"
)


@dataclass(frozen=True)
class _Typed:
    """What was typed, and the number, date, truth value or null that YAML makes of it."""

    text: str
    value: object


class _Loader(yaml.SafeLoader):
    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if node.tag not in self.yaml_constructors:
            return None  # Snakemake reads a few tags that a safe loader does not.
        if node.tag.endswith(":int") and len(node.value) > _LONGEST_NUMBER:
            raise ValueError(f"the number on line {node.start_mark.line + 1} is too long: shorten it")
        value = super().construct_object(node, deep)
        is_typed = isinstance(node, yaml.ScalarNode) and not isinstance(value, str)
        return _Typed(node.value, value) if is_typed else value


def as_typed(tree: yaml.Node | None) -> object:
    return None if tree is None else _Loader("").construct_document(tree)


def _merged(earlier: object, later: object) -> object:
    """As Snakemake merges configs."""
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {key: _merged(earlier.get(key), value) for key, value in later.items()}


@cache
def _schema(kind: type[Section]) -> Schema:
    return kind.model_json_schema()


def schemas_at(kind: type[Section], path: Sequence[str | int]) -> list[Schema]:
    """The forms that the value at `path` may take. An unknown key has none."""
    root = _schema(kind)

    def forms(node: Schema, key: str | int) -> list[Schema]:
        if isinstance(key, int):
            inner = node.get("items") or node.get("prefixItems", [None])[0]
        else:
            inner = node.get("properties", {}).get(key) or node.get("additionalProperties")
        choices = inner.get("anyOf", [inner]) if inner else []
        return [
            root["$defs"][each["$ref"].rpartition("/")[2]] if "$ref" in each else each for each in choices
        ]

    nodes = [root]
    for key in path:
        nodes = [form for node in nodes for form in forms(node, key)]
    return nodes


class Spelling:
    """`settings` as they were typed in `documents`, which come from `as_typed`.

    Attributes:
        faults: Values that cannot be taken in either reading.
        notes: For each value that could mean two things, the reading that was taken, with its keys.
    """

    def __init__(self, kind: type[Section], settings: object, documents: Iterable[object]) -> None:
        self._kind = kind
        self.faults: list[str] = []
        self.notes: dict[str, list[str]] = defaultdict(list)
        typed: object = None
        for document in documents:
            typed = _merged(typed, document)
        self.settings = self._restored(settings, typed, ())

    def _restored(self, given: object, typed: object, path: Key) -> object:
        if isinstance(given, Mapping) and isinstance(typed, dict):
            return self._mapping(given, typed, path)
        if isinstance(given, list) and isinstance(typed, list) and len(given) == len(typed):
            return [self._restored(item, typed[at], (*path, at)) for at, item in enumerate(given)]
        # A value that is not the file's was given on the command line.
        if isinstance(typed, _Typed) and type(given) is type(typed.value) and given == typed.value:
            return self._scalar(typed, path)
        return given

    def _mapping(self, given: Mapping[Any, object], typed: dict[Any, object], path: Key) -> object:
        spellings = defaultdict(list)
        for key in typed:
            if isinstance(key, _Typed):
                spellings[key.value].append(key)
        restored = {}
        for key, value in given.items():
            found = spellings.get(key, [])
            if len(found) > 1:
                same = " and ".join(each.text for each in found[:2])
                self.faults.append(f"{_dotted(path)}: YAML takes {same} for one key: put them in quotes")
            name, typed_key = (found[-1].text, found[-1]) if found else (key, key)
            restored[name] = self._restored(value, typed.get(typed_key), (*path, str(name)))
        return restored

    def _scalar(self, typed: _Typed, path: Key) -> object:
        text, value = typed.text, typed.value
        if text in ("", "~") or (type(value) in (int, float) and str(value) == text):
            return value
        is_swept = len(path) == 5 and path[2] == "sweep"
        # Of the keys that can be swept, only a dataset's take free text.
        place = ("datasets", "", *str(path[3]).split(".", 1)) if is_swept else path
        types = {form.get("type") for form in schemas_at(self._kind, place)}
        if {"string", "integer"} <= types:
            return self._label(typed, path)
        # A swept `error` is a dataset's column, or a scenario's number.
        if "string" not in types or "number" in types or (path[3:4] == ("error",) and type(value) is float):
            # Any seed is as good as another, and its fields must stay the same.
            return value if path == ("seed",) else self._number(typed, path)
        if value is None and "null" in types and not is_swept:
            if path[-1] in _COLUMNS:
                self.notes[_UNSET].append(_dotted(path))
            return None
        return text

    def _number(self, typed: _Typed, path: Key) -> object:
        text, value = typed.text, typed.value
        is_octal = re.fullmatch(r"[-+]?0[0-7_]+", text) and abs(int(text.replace("_", ""), 8)) > 7
        if type(value) in (int, float) and (is_octal or ":" in text):
            form = "without leading zeros" if is_octal else "in decimals"
            self.faults.append(
                f"{_dotted(path)}: YAML reads {text} as {value}: write a number {form}, "
                "or put a label in quotes"
            )
        return value

    def _label(self, typed: _Typed, path: Key) -> object:
        """In `select`, a whole number is a position, and other numbers and dates match by their value."""
        text, value = typed.text, typed.value
        if isinstance(value, date):
            return value if getattr(value, "tzinfo", None) is None else text
        if (
            value is None
            or ":" in text
            or (isinstance(value, bool) and text.lower() not in ("true", "false"))
        ):
            return text
        if str(value) != text:
            reading = f"position {value}" if type(value) is int else f"the label {value}"
            self.notes[f"{text} is taken as {reading}. For a label spelt {text}, put it in quotes"].append(
                _dotted(path)
            )
        return self._number(typed, path)


def _dotted(path: Key) -> str:
    return ".".join(map(str, path))
