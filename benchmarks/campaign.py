"""The workflow at scale: the time to plan the paper, and to aggregate 20,000 fits. Run as `campaign.py`."""

import contextlib
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from fields import SCENARIOS, row

from mixfield.campaign.config.size_limits import as_argument
from mixfield.campaign.config.validation import validate
from mixfield.campaign.jobs import FitJob, SimulateJob
from mixfield.campaign.plan import BLOCK, Plan
from mixfield.campaign.steps.batch import fit_batch
from mixfield.campaign.steps.fields import simulate_sample
from mixfield.campaign.steps.rows import FITS
from mixfield.campaign.steps.sample import read_sample, write_sample
from mixfield.campaign.tables.remembered_rows import Contents, leave_rows
from mixfield.data.output import write_netcdf
from mixfield.solver.limits import usable_cores

ROOT = Path(__file__).resolve().parents[1]


def seconds(*command: object) -> str:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return f"{time.perf_counter() - start:.1f}"


def fill(plan: Plan) -> None:
    """One block is really fitted. Each job's file is a copy, and the rows that it leaves are drawn."""
    for name, step in plan.simulations.items():
        assert isinstance(step.job, SimulateJob)
        write_sample(simulate_sample(step.job, 1), _place(plan, "scenarios", name), step.job)
    name, step = next(iter(plan.fits.items()))
    job = step.job
    assert isinstance(job, FitJob)
    fitted = fit_batch(job, read_sample(list(map(Path, step.inputs)), 1, BLOCK), 1)
    write_netcdf(fitted, Path("all.nc"), kind=FITS, settings={})
    write_netcdf(fitted.isel(row=slice(job.last)), Path("batch.nc"), kind=FITS, settings={})
    contents, random = Contents.of(Path("all.nc"), FITS), np.random.default_rng(0)
    for name, step in plan.fits.items():
        job = step.job
        assert isinstance(job, FitJob)
        rows = random.integers(BLOCK, size=(count := job.last - job.first + 1))
        cells = {column: [each[at] for at in rows] for column, each in contents.cells.items()}
        cells["replicate"] = list(range(job.first, job.last + 1))
        cells |= {"data": [job.data] * count, "variant": [job.compute.variant] * count}
        shutil.copy("batch.nc", path := _place(plan, "fits", name))
        leave_rows(path, replace(contents, cells=cells, settings=job.model_dump_json()))


def _place(plan: Plan, stage: str, name: str) -> Path:
    path = Path(plan.folder, stage, f"{name}.nc")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def aggregate(batch_size: int) -> None:
    scenarios = {name.replace(", ", "-"): {"n": 100, "theta": theta} for name, theta in SCENARIOS.items()}
    arm = {"data": list(scenarios), "replicates": 1000, "batch_size": batch_size, "timed": False}
    variants = ["100D", "10D:90S", "10D:30S:60H", "5D:5S:90H", "1D:99H"]
    plan = Plan(
        validate(
            {"name": "many", "seed": 1, "variants": variants, "scenarios": scenarios, "fits": {"all": arm}}
        )
    )
    fill(plan)
    config, cores = as_argument(plan.campaign), usable_cores()
    tables = seconds("mixfield", "campaign", "gather", config, "--processes", cores)
    again = seconds("mixfield", "campaign", "gather", config, "--processes", cores)
    page = seconds(
        sys.executable, ROOT / "reports/draw_report.py", config, f"{plan.folder}/report.html", cores
    )
    row("fits", "files", "tables, s", "again, s", "report, s")
    row(20_000, len(plan.fits), tables, again, page)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        paper = ("--snakefile", ROOT / "Snakefile", "--configfile", ROOT / "config/paper.yaml")
        row("dry run of paper.yaml, s", seconds("snakemake", *paper, "--cores", 1, "--dry-run"))
        aggregate(int(sys.argv[1]) if sys.argv[1:] else 1)
