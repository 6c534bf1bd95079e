"""A plan's jobs, run one by one in this process. Snakemake's own part has its own tests."""

from pathlib import Path

import pandas as pd
from small_config import parse
from typer.testing import CliRunner

from mixfield.campaign.config.size_limits import as_argument
from mixfield.campaign.plan import Plan
from mixfield.cli.main import app


def run_campaign(text, threads=1):
    """In the working directory. Returns the tidy tables as text, so that they compare to the last bit."""
    plan = Plan(parse(text))
    stages = {
        "simulate": ("scenarios", plan.simulations),
        "subset": ("datasets", plan.subsets),
        "fit": ("fits", plan.fits),
        "time": ("timings", plan.timings),
    }
    for command, (stage, steps) in stages.items():
        for name, step in steps.items():
            out = Path(plan.folder, stage, f"{name}.nc")
            out.parent.mkdir(parents=True, exist_ok=True)
            more = [] if command == "subset" else [*step.inputs, "--threads", str(threads)]
            _invoke(command, step.job.model_dump_json(), "--out", str(out), *more)
    _invoke("gather", as_argument(plan.campaign))
    files = Path(plan.folder, "tables").glob("*.csv")
    return {file.stem: pd.read_csv(file, dtype=str, keep_default_na=False) for file in files}


def _invoke(*arguments):
    result = CliRunner().invoke(app, ["campaign", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
