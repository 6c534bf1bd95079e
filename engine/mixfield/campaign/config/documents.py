"""Read a YAML file as a tree, and refuse one whose aliases multiply before anything writes them out."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import yaml

from mixfield.errors import InputError

MOST_VALUES = 200_000
"""With every alias written out. A long text counts as one value for every 50 characters."""

_CHARACTERS_IN_A_VALUE = 50


@contextmanager
def reading(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{file} cannot be read: its lists or mappings are nested too deeply") from None
    # A ValueError comes from a date such as 2020-13-01.
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"{file} cannot be read: {error!s:.1000}") from None


def read_tree(file: Path) -> yaml.Node | None:
    """In this tree an alias is still a reference, and two equal keys are both there."""
    with reading(file):
        content = file.read_bytes()
        # Snakemake reads JSON too, which may be indented with tabs.
        content = content.replace(b"\t", b" ") if _is_json(content) else content
        try:
            tree: yaml.Node | None = yaml.compose(content, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            if "\N{NO-BREAK SPACE}".encode() in content:
                error.note = "The file holds non-breaking spaces: replace them with ordinary ones"
            raise
    check_expansion(tree, str(file))
    return tree


def _is_json(content: bytes) -> bool:
    try:
        json.loads(content)
    except ValueError:
        return False
    return True


def check_expansion(document: object, subject: str) -> None:
    """`document` is a tree, or the values loaded from one. The count stops at the limit."""
    count, waiting = 0, [document]
    while waiting:
        item = waiting.pop()
        item = item.value if isinstance(item, yaml.Node) else item
        if isinstance(item, str | bytes):
            count += len(item) // _CHARACTERS_IN_A_VALUE
        elif isinstance(item, Mapping | list | tuple):
            inner = [*item, *item.values()] if isinstance(item, Mapping) else item
            count += len(inner)
            waiting += inner
        if count > MOST_VALUES:
            raise InputError(
                f"{subject} cannot be used: with its aliases (*name) written out, it holds more than "
                f"{MOST_VALUES:,} values. Remove the aliases that repeat other aliases or refer to "
                "themselves, or split it into several campaigns"
            )


def repeated_keys(node: yaml.Node | None, path: tuple[str, ...] = ()) -> Iterator[str]:
    """Loading would keep only the last of two equal keys."""
    if not isinstance(node, yaml.MappingNode):
        return
    lines: dict[str, int] = {}
    for key, value in node.value:
        name, line = key.value if isinstance(key, yaml.ScalarNode) else "?", key.start_mark.line + 1
        if name in lines:
            yield f"{'.'.join((*path, name))}: given twice, on lines {lines[name]} and {line}; keep one"
        lines[name] = line
        yield from repeated_keys(value, (*path, name))
