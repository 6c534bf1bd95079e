"""What the campaign folders of release 1 need from the package.

Release 1's `mixfield init` copied a Snakefile, rules and report scripts that import the package's own
modules. Those folders must keep running, so every name in `IMPORTS` stays importable from its old path. When
one of these modules moves, add its new path to `_MOVED`. New code imports `mixfield.workflow` instead.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

IMPORTS = {
    "arrays": ("Floats",),
    "campaign.config": ("Arm", "Campaign", "Scaling", "Study"),
    "campaign.pairs": ("SHIFTS",),
    "campaign.plan": ("Plan", "REFERENCE", "TABLES"),
    "campaign.resources": ("Cluster", "LAUNCH", "SLURM", "local_cores", "local_resources"),
    "campaign.rows": ("FitRow", "TimingRow", "text_columns"),
    "campaign.site": ("read_site",),
    "campaign.size_limits": ("as_argument",),
    "campaign.sources": ("Dataset",),
    "campaign.summaries": ("CELL", "QUANTITIES", "true_value"),
    "campaign.sweeps": ("swept_values",),
    "campaign.validation": ("validate",),
    "campaign.variograms": ("MOST_POINTS",),
    "campaign.verdicts": ("FINISHED",),
    "data.output": ("atomic_path",),
    "errors": ("InputError",),
    "inference.settings": ("PARAMETERS", "STATUSES"),
}
"""Every name that those folders import, by its path within `mixfield` in release 1."""

_MOVED = {
    # No folder imports this one, but release 1's manual told users to.
    "campaign.fit_file": "store.fit_file",
    "campaign.pairs": "campaign.tables.pairs",
    "campaign.resources": "campaign.cluster.resources",
    "campaign.rows": "campaign.steps.rows",
    "campaign.site": "campaign.cluster.site",
    "campaign.size_limits": "campaign.config.size_limits",
    "campaign.sources": "campaign.config.sources",
    "campaign.summaries": "campaign.tables.summaries",
    "campaign.sweeps": "campaign.config.sweeps",
    "campaign.validation": "campaign.config.validation",
    "campaign.variograms": "campaign.tables.variograms",
    "campaign.verdicts": "campaign.tables.verdicts",
}
"""Today's path for each old path that is no longer a file."""

_QUANTITIES = ("variance", "range", "smoothness", "nugget", "microergodic")
_PINNED: dict[str, dict[str, object]] = {
    "campaign.summaries": {"QUANTITIES": _QUANTITIES},
    "campaign.pairs": {"SHIFTS": [f"{name}_shift" for name in _QUANTITIES]},
}
"""Release 1's report scripts can draw only release 1's parameters, so they must not see any others.

For the same reason, `PARAMETERS` in `inference.settings` stays variance, range, smoothness and nugget.
"""


class _OldPaths(MetaPathFinder, Loader):
    """Python asks it only for a module that it has not found as a file."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        return ModuleSpec(name, self) if package == "mixfield" and old in _MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.removeprefix("mixfield.")
        moved = import_module(f"mixfield.{_MOVED[old]}")
        public = {name: each for name, each in vars(moved).items() if not name.startswith("_")}
        vars(module).update(public | _PINNED.get(old, {}))


def install() -> None:
    sys.meta_path.append(_OldPaths())


def in_snakemakes_main_process() -> bool:
    """Release 1's Snakefile does not tell its `Plan` whether to look at earlier runs, so the plan asks here.

    Only the main process should look. Each job on a cluster reads the Snakefile too.
    """
    workflow = getattr(sys.modules.get("snakemake.workflow"), "workflow", None)
    return workflow is not None and bool(workflow.is_main_process)
