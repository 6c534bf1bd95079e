"""The module paths of release 1, which its campaign folders import.

`mixfield init` copied a Snakefile, rules and report scripts that import the package's own modules. Those
folders must keep running, so each path below keeps the names that they use, wherever the code has moved.
Nothing new should import them.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    "fit_file": "store.fit_file",
    "pairs": "campaign.tables.pairs",
    "resources": "campaign.cluster.resources",
    "rows": "campaign.steps.rows",
    "site": "campaign.cluster.site",
    "size_limits": "campaign.config.size_limits",
    "sources": "campaign.config.sources",
    "summaries": "campaign.tables.summaries",
    "sweeps": "campaign.config.sweeps",
    "validation": "campaign.config.validation",
    "variograms": "campaign.tables.variograms",
    "verdicts": "campaign.tables.verdicts",
}
"""By their old names within `mixfield.campaign`."""


class _OldPaths(MetaPathFinder, Loader):
    """Python asks it only for a module that it has not found as a file."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        package, _, module = name.rpartition(".")
        return ModuleSpec(name, self) if package == "mixfield.campaign" and module in _MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        moved = import_module(f"mixfield.{_MOVED[module.__name__.rpartition('.')[2]]}")
        vars(module).update({name: each for name, each in vars(moved).items() if not name.startswith("_")})


def install() -> None:
    sys.meta_path.append(_OldPaths())
