"""The commands that the rules call. Each takes its job as JSON, and prints one line when it ends."""

import atexit
import gc
import json
import time
from collections.abc import Callable
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from mixfield.cli.ranks import check_grid, hosts, is_root
from mixfield.solver.remedies import advising

app = typer.Typer(help="The steps of a campaign, which Snakemake runs.", no_args_is_help=True)

Job = Annotated[str, typer.Argument(help="The job, as the workflow writes it: JSON.")]
Out = Annotated[Path, typer.Option(help="The NetCDF file to write.")]
Threads = Annotated[int, typer.Option(min=1, help="Of each rank.")]
Grid = Annotated[str, typer.Option(metavar="PxQ", help="The ranks that the launcher has started.")]

_PROGRESS_SECONDS = 15


class Device(StrEnum):
    cpu = "cpu"
    cuda = "cuda"


@app.callback()
def _exit_quickly() -> None:
    # Collecting the libraries' objects at exit takes a quarter of a second, in each of many short jobs.
    atexit.register(gc.freeze)
    if len(names := hosts()) > 1:
        _say(f"{len(names)} ranks, on {', '.join(dict.fromkeys(names))}")


@app.command()
def simulate(job: Job, out: Out, threads: Threads = 1, grid: Grid = "1x1") -> None:
    """Simulate a block of a scenario's replicates, and split their locations."""
    from mixfield.campaign.jobs import SimulateJob
    from mixfield.campaign.steps.fields import simulate_sample
    from mixfield.campaign.steps.sample import write_sample

    asked = SimulateJob.model_validate_json(job)
    sample = simulate_sample(asked, threads, grid)
    if is_root():
        write_sample(sample, out, asked)
    _say(f"{asked.name}: simulated replicates {asked.first} to {asked.last} at {asked.n} locations")


@app.command()
def subset(job: Job, out: Out) -> None:
    """Read, subset, detrend, scale and split a dataset."""
    from mixfield.campaign.jobs import SubsetJob
    from mixfield.campaign.steps.sample import write_sample
    from mixfield.campaign.steps.subsets import subset_sample

    asked = SubsetJob.model_validate_json(job)
    sample = subset_sample(asked)
    write_sample(sample, out, asked)
    _say(sample.notes)


@app.command()
def fit(
    job: Job,
    data: list[Path],
    out: Out,
    threads: Threads = 1,
    grid: Grid = "1x1",
    checkpoint: Annotated[
        Path | None, typer.Option(help="Save finished work here, and go on from it.")
    ] = None,
) -> None:
    """Fit a batch of replicates, and krige their held-out points."""
    from mixfield.campaign.config.size_limits import IN_A_CONFIG
    from mixfield.campaign.jobs import FitJob
    from mixfield.campaign.steps.batch import fit_batch
    from mixfield.campaign.steps.rows import FITS, tally
    from mixfield.campaign.steps.sample import read_sample
    from mixfield.campaign.tables.remembered_rows import Contents, leave_rows
    from mixfield.data.output import write_netcdf
    from mixfield.store.checkpoint import Checkpoint

    asked = FitJob.model_validate_json(job)
    label = _label(asked.arm, asked.data, asked.case, asked.compute.variant)
    sample = read_sample(data, asked.first, asked.last)
    saving = nullcontext() if checkpoint is None else Checkpoint(checkpoint, grid)
    with saving as journal, advising(IN_A_CONFIG):
        rows = fit_batch(asked, sample, threads, _progress(label), grid, journal)
    if is_root():
        write_netcdf(rows, out, kind=FITS, settings=asked.model_dump(mode="json"))
        leave_rows(out, Contents.of(out, FITS))
    if journal is not None and journal.found:
        use = "resumed from" if journal.reused else "data or settings have changed: ignored"
        _say(f"{label}: {use} a checkpoint of {journal.found} records")
    _say(f"{label}: {tally(rows)}")


@app.command(name="time")
def time_(
    job: Job,
    out: Out,
    inputs: Annotated[list[Path] | None, typer.Argument(help="The data of fits, and their estimate.")] = None,
    threads: Threads = 1,
    grid: Grid = "1x1",
) -> None:
    """Time the log-likelihood in each variant, and measure its error."""
    from mixfield.campaign.config.size_limits import IN_A_CONFIG
    from mixfield.campaign.jobs import TimingJob
    from mixfield.campaign.steps.rows import TIMINGS, tally
    from mixfield.campaign.steps.timing import time_variants
    from mixfield.data.output import write_netcdf

    asked = TimingJob.model_validate_json(job)
    with advising(IN_A_CONFIG):
        rows = time_variants(asked, threads, grid, inputs or ())
    if is_root():
        write_netcdf(rows, out, kind=TIMINGS, settings=asked.model_dump(mode="json"))
    variants = rows.isel(row=rows["replicate"] == 1)
    label = _label(asked.study, asked.data, asked.case, f"n = {rows['n'].item(0)}", f"grid {grid}")
    _say(f"{label}: timings: {tally(variants)}")


@app.command()
def gather(
    campaign: Annotated[str, typer.Argument(help="The config, as JSON.")],
    processes: Annotated[int, typer.Option(min=1, help="That read the result files.")] = 1,
) -> None:
    """Gather the results into tidy tables, and remove the checkpoints of the full batches."""
    from mixfield.campaign.config import Campaign
    from mixfield.campaign.plan import Plan
    from mixfield.campaign.tables import gather as gathering
    from mixfield.campaign.tables.stored_results import caution_about_table

    plan = Plan(Campaign.model_validate_json(campaign))
    gathered = gathering.gather(plan, processes)
    gathering.write_tables(gathered, Path(plan.folder, "tables"))
    # Not sooner: after a kill, Snakemake may discard a result that it had not yet seen finished.
    for step in plan.fits.keys() - plan.may_grow:
        Path(plan.checkpoint(step)).unlink(missing_ok=True)
    if doubts := caution_about_table(plan):
        _say(f"warning: {doubts}")
    _say(f"{plan.folder}/tables: {len(gathered['fits'])} fits and {len(gathered['timings'])} timings")


@app.command()
def preview(
    config: Annotated[Path, typer.Argument(help="The campaign's YAML file.")],
    site: Annotated[Path, typer.Option(help="The cluster's settings.")] = Path("cluster/site.yaml"),
) -> None:
    """Show the jobs, core-hours and peak memory that `snakemake --profile cluster` would ask for."""
    from mixfield.campaign.cluster.preview import preview_text
    from mixfield.campaign.cluster.site import read_site
    from mixfield.campaign.config import Campaign
    from mixfield.campaign.config.validation import read_settings
    from mixfield.campaign.plan import Plan

    typer.echo(preview_text(Plan(read_settings(Campaign, config)), read_site(site)))


@app.command()
def check_site(
    site: Annotated[Path, typer.Option(help="The cluster's settings.")] = Path("cluster/site.yaml"),
    device: Annotated[Device, typer.Option(help="Which of its nodes to try.")] = Device.cpu,
    write: Annotated[bool, typer.Option("--write", help="Put the measured speeds in the site file.")] = False,
    wait: Annotated[float, typer.Option(min=0, help="The minutes that the job may spend in the queue.")] = 60,
) -> None:
    """Try the site file with one short job on two nodes, and measure their speed and their network."""
    from mixfield.campaign.cluster import site_check
    from mixfield.campaign.cluster.site import read_site
    from mixfield.campaign.cluster.site_editing import write_speeds

    section = "gpu" if device is Device.cuda else "cpu"
    speeds = site_check.check_site(read_site(site), section, wait, typer.echo)
    if write:
        write_speeds(site, section, speeds)
    typer.echo(
        "The site works. " + (f"Its speeds are now in {site}." if write else "--write would save its speeds.")
    )


@app.command(hidden=True)
def probe(
    nodes: Job, out: Out, device: Device = Device.cpu, threads: Threads = 1, grid: Grid = "1x1"
) -> None:
    """What the job of check-site runs."""
    from mixfield.campaign.cluster import site_probe
    from mixfield.campaign.cluster.site import Nodes
    from mixfield.solver.compute import Compute

    check_grid(grid)
    compute = Compute(device=device.value, threads=threads, grid=grid)
    findings = site_probe.probe(Nodes.model_validate_json(nodes), compute)
    if is_root():
        out.write_text(findings.model_dump_json())


@app.command()
def schema() -> None:
    """Print the JSON schema of a campaign's config."""
    from mixfield.campaign.config import Campaign

    typer.echo(json.dumps(Campaign.model_json_schema(), indent=2))


def _label(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def _say(news: str) -> None:
    typer.echo(news, err=True)


def _progress(label: str) -> Callable[[int, float, float | None], None]:
    """A line now and then, since the output is a log and not a terminal."""
    last = time.monotonic()

    def report(fits_done: int, factorizations: float, best_loglik: float | None) -> None:
        nonlocal last
        if time.monotonic() - last >= _PROGRESS_SECONDS:
            last = time.monotonic()
            _say(f"{label}: {fits_done} fits done, {factorizations:.0f} factorizations")

    return report
