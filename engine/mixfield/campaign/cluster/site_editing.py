"""Write measured speeds into a site file, and leave the rest of its text as it is."""

import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from mixfield.campaign.cluster.site import read_site
from mixfield.data.output import atomic_path
from mixfield.errors import InputError


def write_speeds(path: Path, section: str, speeds: Mapping[str, float]) -> None:
    """The file is replaced only if it then reads as before, but for these keys."""
    path, site = path.resolve(), read_site(path)
    wanted = site.model_copy(update={section: getattr(site, section).model_copy(update=speeds)})
    content, mode = path.read_bytes(), stat.S_IMODE(path.stat().st_mode)
    try:
        encoding = yaml.reader.Reader(content).encoding
        text = content.decode(encoding)
        for key, speed in speeds.items():
            text = _with_value(text, section, key, np.format_float_positional(speed, trim="-"))
        with atomic_path(path) as temporary:
            temporary.write_bytes(text.encode(encoding))
            temporary.chmod(mode)
            if read_site(temporary) != wanted:
                raise InputError("that would change other settings too")
    except (InputError, yaml.YAMLError, LookupError):
        typed = ", ".join(f"{key}: {speed:g}" for key, speed in speeds.items())
        raise InputError(
            f"{path} is unchanged, because it is not plain YAML in which `{section}` stands by itself. "
            f"Type these there: {typed}"
        ) from None


def _with_value(text: str, section: str, key: str, value: str) -> str:
    tree: Any = yaml.compose(text, yaml.SafeLoader)
    mapping = {name.value: node for name, node in tree.value}[section]
    for name, node in mapping.value:
        if name.value == key:
            start, end = node.start_mark.index, node.end_mark.index
            # A comment stays in its column.
            if (rest := text[end:].lstrip(" ")).startswith("#"):
                return text[:start] + value.ljust(len(text) - len(rest) - start - 1) + " " + rest
            return text[:start] + value + text[end:]
    # A new key goes before the first, whose indentation it takes.
    first = mapping.value[0][0].start_mark
    ending = ", " if mapping.flow_style else ("\r\n" if "\r\n" in text else "\n") + " " * first.column
    return f"{text[: first.index]}{key}: {value}{ending}{text[first.index :]}"
