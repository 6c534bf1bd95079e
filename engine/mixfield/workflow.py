"""All that a campaign's Snakefile, rules and report script import from mixfield.

The names in `__all__` are public: `mixfield init` copies code that uses them, so later releases keep them.
Every job on a cluster reads the Snakefile, so importing this module loads no library for tables or figures.

| Purpose | Names |
|---|---|
| Reading and checking a config | `read_tree`, `validate`, `InputError` |
| The jobs and their files | `Plan`, `TABLES`, `as_argument` |
| Running on this machine | `check_local_run`, `local_cores`, `local_resources`, `LAUNCH` |
| Running on Slurm | `read_site`, `Cluster`, `SLURM`, `supervise_slurm_jobs` |
| Running with conda | `environment_file` |
| The report | `draw_report` |
"""

from pathlib import Path

from mixfield.campaign.cluster.environments import environment_file
from mixfield.campaign.cluster.local_check import check_local_run
from mixfield.campaign.cluster.resources import LAUNCH, SLURM, Cluster, local_cores, local_resources
from mixfield.campaign.cluster.site import read_site
from mixfield.campaign.config import Campaign
from mixfield.campaign.config.documents import read_tree
from mixfield.campaign.config.size_limits import as_argument
from mixfield.campaign.config.validation import validate
from mixfield.campaign.plan import TABLES, Plan
from mixfield.errors import InputError

__all__ = [
    "LAUNCH",
    "SLURM",
    "TABLES",
    "Cluster",
    "InputError",
    "Plan",
    "as_argument",
    "check_local_run",
    "draw_report",
    "environment_file",
    "local_cores",
    "local_resources",
    "read_site",
    "read_tree",
    "supervise_slurm_jobs",
    "validate",
]


def supervise_slurm_jobs() -> None:
    """Have Snakemake's executor `slurm` notice every job that ends, and leave a job its Slurm variables.

    It keeps its name, so that the `--slurm-` flags keep their meaning.
    """
    from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

    from mixfield.campaign.cluster.executor import Executor

    ExecutorPluginRegistry().get_plugin("slurm").executor = Executor


def draw_report(campaign: str, page: Path, *, templates: Path, processes: int = 1) -> None:
    """Write a campaign's page, and its figures and tables in folders beside the page.

    Args:
        campaign: The config, as the text that `as_argument` gives.
        page: The HTML file to write. The tidy tables are read from the folder `tables` beside it.
        templates: The folder that holds page.html, style.css and figures.mplstyle.
        processes: How many figures are drawn at a time.
    """
    from mixfield.report.page import write_page

    write_page(Campaign.model_validate_json(campaign), page, templates, processes)
