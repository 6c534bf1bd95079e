"""The workflow at scale: the time to plan the paper, and to aggregate 20,000 fits. Run as `campaign.py`."""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import xarray as xr
from fields import SCENARIOS, row

from mixfield.campaign.config.size_limits import as_argument
from mixfield.campaign.config.validation import validate
from mixfield.campaign.jobs import FitJob, SimulateJob
from mixfield.campaign.plan import Plan
from mixfield.campaign.steps.batch import fit_batch
from mixfield.campaign.steps.fields import simulate_sample
from mixfield.campaign.steps.rows import FITS
from mixfield.campaign.steps.sample import read_sample, write_sample
from mixfield.campaign.tables.remembered_rows import leave_rows
from mixfield.data.output import write_netcdf
from mixfield.solver.limits import usable_cores

ROOT = Path(__file__).resolve().parents[1]


def seconds(*command: object) -> str:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return f"{time.perf_counter() - start:.1f}"


def fill(plan: Plan) -> None:
    """The first batch is really fitted. The others are drawn from its rows: only their number matters."""
    for name, step in plan.simulations.items():
        assert isinstance(step.job, SimulateJob)
        write_sample(simulate_sample(step.job, 1), _place(plan, "scenarios", name), step.job)
    fitted, random = xr.Dataset(), np.random.default_rng(0)
    for name, step in plan.fits.items():
        job = step.job
        assert isinstance(job, FitJob)
        fitted = fitted or fit_batch(job, read_sample(list(map(Path, step.inputs)), job.first, job.last), 1)
        count = job.last - job.first + 1
        rows = fitted.isel(row=random.integers(fitted.sizes["row"], size=count)).assign(
            replicate=("row", np.arange(job.first, job.last + 1)),
            data=("row", [job.data] * count),
            variant=("row", [job.compute.precision] * count),
        )
        write_netcdf(
            rows, path := _place(plan, "fits", name), kind=FITS, settings=job.model_dump(mode="json")
        )
        leave_rows(path, FITS)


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
