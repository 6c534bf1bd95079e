"""Find which of release 1's report modules a user's own scripts import, so that those are not removed."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

_SUFFIXES = (".py", ".smk", ".ipynb")


def own_scripts(folder: Path, skipped: tuple[str, ...]) -> Iterator[Path]:
    """The paths within the folder, outside hidden folders, installed environments and those named."""
    for parent, folders, files in os.walk(folder):
        installed = "pyvenv.cfg" in files or "conda-meta" in folders
        folders[:] = [] if installed else [name for name in folders if not name.startswith((".", *skipped))]
        paths = (Path(parent, name) for name in files if name.endswith(_SUFFIXES) and name[0] != ".")
        yield from (path.relative_to(folder) for path in paths if path.is_file())


def still_imported(modules: Mapping[Path, bytes], scripts: Mapping[Path, bytes]) -> dict[Path, Path]:
    """Each module that a script imports, directly or through another module, with that script."""
    needed: dict[Path, Path] = {}
    waiting = sorted(scripts.items())
    while waiting:
        script, text = waiting.pop(0)
        names = _imported_names(text)
        for module, content in modules.items():
            if module not in needed and module.stem in names:
                needed[module] = script
                waiting.append((script, content))
    return needed


def _imported_names(text: bytes) -> set[str]:
    """Rules and notebooks are not Python, so this reads lines. A name too many only keeps a spare file."""
    pattern = r'(?m)^[ \t"]*(?:from +reports +import +(\([^)]*|.*)|from +(\S+) +import|import +(.*))'
    statements = ("".join(groups) for groups in re.findall(pattern, text.decode(errors="replace")))
    return {name for each in statements if "mixfield" not in each for name in re.findall(r"\w+", each)}
