"""Read the columns of many result files. xarray would spend its time on what a table does not need."""

import multiprocessing
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd

from mixfield.campaign.jobs import Job
from mixfield.campaign.tables.remembered_rows import Contents, RememberedRows
from mixfield.errors import InputError

_FILES_A_PROCESS = 250
"""With fewer, starting it takes longer than it saves. HDF5 cannot be read by threads."""


def read_results(
    jobs: Mapping[Path, Job],
    kind: str,
    columns: Mapping[str, object],
    remembered: RememberedRows,
    processes: int,
) -> tuple[pd.DataFrame, list[dict[str, str]]]:
    """All the rows, and each file's stamps. `columns` gives the value for a file that lacks one."""
    known = {path: remembered.get(path) for path in jobs}
    paths, read = [path for path in jobs if known[path] is None], partial(Contents.of, kind=kind)
    if (processes := min(processes, len(paths) // _FILES_A_PROCESS)) > 1:
        with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
            new = dict(zip(paths, pool.map(read, paths, chunksize=50), strict=True))
    else:
        new = {path: read(path) for path in paths}
    files = [known[path] or remembered.add(path, new[path]) for path in jobs]
    remembered.save()
    for (path, job), file in zip(jobs.items(), files, strict=True):
        # Snakemake has no record of a job that ended after it was killed, and trusts its file by its date.
        if not job.has_the_result_of(type(job).model_validate_json(file.settings)):
            raise InputError(
                f"{path} was made with settings that the config no longer has: "
                "delete it, and run snakemake again"
            )
    cells = {name: _column(files, name, default) for name, default in columns.items()}
    return pd.DataFrame(cells), [file.stamps for file in files]


def _column(files: list[Contents], name: str, default: object) -> list[object]:
    cells = [cell for file in files for cell in file.cells.get(name) or [default] * len(file.cells["status"])]
    # NetCDF has no booleans.
    return list(map(bool, cells)) if isinstance(default, bool) else cells
