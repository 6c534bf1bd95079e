"""Read the columns of many result files. xarray would spend its time on what a table does not need."""

import json
import multiprocessing
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from mixfield.arrays import Stored
from mixfield.campaign.jobs import Job
from mixfield.data.output import read_stored
from mixfield.errors import InputError

_FILES_A_PROCESS = 250
"""With fewer, starting it takes longer than it saves. HDF5 cannot be read by threads."""


@dataclass(frozen=True)
class Contents:
    cells: dict[str, list[object]]
    stamps: dict[str, str]
    settings: str


def read_results(
    jobs: Mapping[Path, Job], kind: str, columns: Mapping[str, object], processes: int = 1
) -> tuple[pd.DataFrame, list[dict[str, str]]]:
    """All the rows, and each file's stamps. `columns` gives the value for a file that lacks one."""
    paths = list(jobs)
    read = partial(_read, kind=kind, columns=dict(columns))
    if (processes := min(processes, len(paths) // _FILES_A_PROCESS)) > 1:
        with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
            files = list(pool.map(read, paths, chunksize=50))
    else:
        files = list(map(read, paths))
    for (path, job), file in zip(jobs.items(), files, strict=True):
        # Snakemake has no record of a job that ended after it was killed, and trusts its file by its date.
        if not job.has_the_result_of(type(job).model_validate_json(file.settings)):
            raise InputError(
                f"{path} was made with settings that the config no longer has: "
                "delete it, and run snakemake again"
            )
    cells = {name: [cell for file in files for cell in file.cells[name]] for name in columns}
    return pd.DataFrame(cells), [file.stamps for file in files]


def _read(path: Path, kind: str, columns: Mapping[str, object]) -> Contents:
    attributes, variables = read_stored(path, kind)
    cells = {name: _column(variables, name, default) for name, default in columns.items()}
    stamps = {key: _flat(attributes[key]) for key in ("hardware", "versions")}
    return Contents(cells, stamps | {"notes": attributes.get("notes", "")}, attributes["settings"])


def _column(variables: Mapping[str, Stored], name: str, default: object) -> list[object]:
    if name not in variables:
        return [default] * len(variables["status"])
    stored = variables[name]
    # NetCDF has no booleans.
    return list((stored.astype(bool) if isinstance(default, bool) else stored).tolist())


def _flat(stamp: str) -> str:
    return ", ".join(f"{key} {value}" for key, value in json.loads(stamp).items())
