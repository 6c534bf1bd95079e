"""Prints the config's reference from its JSON schema: `python docs/config_reference.py > docs/config.md`."""

import json
import sys
from collections.abc import Iterator
from typing import Any

from mixfield.campaign.config import Campaign

Schema = dict[str, Any]

_OPENING = """\
# The config

You are writing the YAML file of a [campaign](campaigns.md), and you want to look up a key. To check the file
and see what it would cost, without running anything:

```sh
mixfield campaign preview trial.yaml
```

This page lists every key. `docs/config_reference.py` generates it from the JSON schema that
`mixfield campaign schema` prints. A name starts with a letter, and has only letters, digits, `-` and `_`.
[Data files](data.md) says more about a dataset's keys.

A name or a column is the text as it is typed, so `value: NO` and `value: 1.10` need no quotes. `null` and `~`
leave a key unset. In `select`, put a label in quotes if it looks like a number. A number that YAML would
misread, such as `0100` or `12:30`, is refused."""

_TITLES = {
    "Scenario": "Scenario",
    "Truth": "Truth",
    "Parameters": "Parameters",
    "Dataset": "Dataset",
    "File": "File",
    "Arm": "Fits",
    "FittedModel": "Model",
    "Scaling": "Scaling",
}
_TYPES = {"string": "text", "integer": "whole number", "number": "number", "boolean": "yes or no"}


def reference() -> str:
    schema = Campaign.model_json_schema()
    sections = [*_section("Campaign", schema)]
    for name in sorted(schema["$defs"], key=list(_TITLES).index):
        sections += _section(_TITLES[name], schema["$defs"][name])
    return "\n".join([_OPENING, *sections, ""])


def _section(title: str, schema: Schema) -> Iterator[str]:
    yield f"\n## {title}\n\n{_paragraph(schema)}\n\n| Key | Takes | Default | Meaning |\n|---|---|---|---|"
    required = schema.get("required", [])
    for key, entry in sorted(schema["properties"].items(), key=lambda item: item[0] not in required):
        default = "required" if key in required else _default(entry.get("default"))
        yield f"| `{key}` | {_kind(entry)} | {default} | {_paragraph(entry)} |"


def _paragraph(entry: Schema) -> str:
    return " ".join(entry["description"].split())


def _default(value: object) -> str:
    if value is None or isinstance(value, dict | list):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _kind(entry: Schema) -> str:
    if "$ref" in entry:
        title = _TITLES[entry["$ref"].rpartition("/")[2]]
        return f"[{title}](#{title.lower()})"
    if "anyOf" in entry:
        kinds = [_kind(each) for each in entry["anyOf"] if each.get("type") != "null"]
        return " or ".join(kinds) if len(kinds) < 3 else "value"
    if "enum" in entry or "const" in entry:
        return ", ".join(f"`{each}`" for each in entry.get("enum", [entry.get("const")]))
    if entry["type"] == "array":
        items = entry.get("prefixItems")
        return f"[{', '.join(map(_kind, items))}]" if items else f"[{_kind(entry['items'])}, ...]"
    if entry["type"] == "object":
        return f"name: {_kind(entry['additionalProperties'])}"
    return _TYPES[entry["type"]]


if __name__ == "__main__":
    sys.stdout.write(reference())
