"""Which of an earlier run's results are still valid.

Snakemake reruns a job when its text differs from the one that it recorded, or when an input is newer than
the output. Neither rule is ours: a new lookahead changes the text and not the fit, and a dataset can be
replaced by an older file. So each job's text is set here, before Snakemake compares it.
"""

import ast
import json
import sys
from base64 import urlsafe_b64encode
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mixfield.campaign.dataset_files import locate
from mixfield.campaign.file_states import remembered, sha256_of
from mixfield.campaign.jobs import FitJob, SubsetJob
from mixfield.campaign.tables.stored_results import caution_about_table
from mixfield.errors import InputError

if TYPE_CHECKING:
    from mixfield.campaign.plan import Plan

_RECORDS = Path(".snakemake", "metadata")
_LONGEST_NAME = 254
"""Snakemake cuts a longer record's name into folders."""


def take_over(plan: "Plan") -> None:
    """Keep the text of each finished job whose result stands, and warn of results that are in doubt."""
    for name, step in plan.fits.items():
        assert isinstance(step.job, FitJob)
        plan.fits[name] = replace(step, job=_fit_job(step.job, Path(plan.folder, "fits", f"{name}.nc")))
    for name, step in plan.subsets.items():
        assert isinstance(step.job, SubsetJob)
        output = Path(plan.folder, "datasets", f"{name}.nc")
        plan.subsets[name] = replace(step, job=_subset_job(step.job, output))
    _warn(caution_about_table(plan))


def _warn(message: str) -> None:
    if message:
        print(f"warning: {message}", file=sys.stderr)


def _record(output: Path) -> dict[str, Any]:
    """What Snakemake noted when it finished this output. It is empty if there is none."""
    name = urlsafe_b64encode(str(output).encode()).decode()
    *folders, last = (name[at : at + _LONGEST_NAME] for at in range(0, len(name), _LONGEST_NAME))
    try:
        return dict(json.loads(_RECORDS.joinpath(*(f"@{each}" for each in folders), last).read_bytes()))
    except (OSError, ValueError):
        return {}


def _fit_job(job: FitJob, output: Path) -> FitJob:
    if not output.exists() or len(params := _record(output).get("params") or []) != 1:
        return job
    try:
        finished = FitJob.model_validate_json(ast.literal_eval(params[0]))
    except (ValueError, SyntaxError):
        return job  # The user's own rule has other parameters.
    return finished if finished.has_the_result_of(job) else job


def _subset_job(job: SubsetJob, output: Path) -> SubsetJob:
    """With the checksums of its files, so that Snakemake reruns it when their contents change."""
    files = locate(job.name, job.extract)
    current = job.model_copy(update={"checksums": {key: sha256_of(path) for key, path in files.items()}})
    if not files or not output.exists():
        return current
    stored = SubsetJob.model_validate_json(remembered("settings", [output], lambda: _settings(output)))
    if not stored.has_the_result_of(job) or stored.checksums == current.checksums:
        return current
    record = _record(output)
    if not stored.checksums:
        # Format version 1 kept no checksums, so the points themselves are compared.
        if remembered("reading", [output, *files.values()], lambda: _compare(job, output)) == "same":
            return job
        recorded = record.get("input_checksums") or {}
        if all(recorded.get(str(path)) == current.checksums[key] for key, path in files.items()):
            _warn(
                f"{output} and its fits are kept as they are, but this mixfield takes other points from the "
                f"same file, or refuses it. To read it again and redo the fits, delete {output} and run "
                "snakemake with `--forcerun gather_tables`"
            )
            return job
    if not record:
        raise InputError(
            f"datasets.{job.name}: its file has changed since {output} was made from it: delete {output}, "
            "and run snakemake with `--forcerun gather_tables`"
        )
    return current


def _settings(output: Path) -> str:
    from mixfield.campaign.steps.sample import KIND
    from mixfield.data.output import open_netcdf

    return str(open_netcdf(output, KIND).attrs["settings"])


def _compare(job: SubsetJob, output: Path) -> str:
    from mixfield.campaign.steps.sample import read_sample
    from mixfield.campaign.steps.subsets import subset_sample

    stored = read_sample([output], 1, 1)
    try:
        return "same" if subset_sample(job).matches(stored) else "other"
    except InputError:
        return "other"
