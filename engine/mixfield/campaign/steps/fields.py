"""Simulate a scenario's fields."""

import numpy as np

from mixfield.campaign.config.size_limits import IN_A_CONFIG
from mixfield.campaign.config.sources import Process
from mixfield.campaign.jobs import SimulateJob
from mixfield.campaign.steps.sample import Sample, draw_split
from mixfield.campaign.steps.seeds import seed_for
from mixfield.inference.designs import DESIGNS, uniform_times
from mixfield.inference.results import Simulation
from mixfield.inference.settings import Compute
from mixfield.inference.simulation import check_simulation, simulate_at
from mixfield.model.kernels import KERNELS
from mixfield.solver.compute import ITERATIVE
from mixfield.solver.remedies import advising


def true_theta(process: Process) -> dict[str, float]:
    """Every parameter, with an effective range turned into the kernel's own range."""
    given = process.theta.given()
    distance = given.pop("effective_range", None)
    theta = process.true_model.complete({"range": 1.0, **given}, process.dimensions)
    if distance is not None:
        theta["range"] = KERNELS[process.kernel].range_for(distance, theta)
    return theta


def field_seeds(seed: int, scenario: str, first: int, last: int) -> list[int]:
    return [seed_for(seed, scenario, "field", replicate) for replicate in range(first, last + 1)]


def simulate_fields(
    seed: int, scenario: str, process: Process, n: int, seeds: list[int], compute: Compute
) -> Simulation:
    model = process.true_model
    if process.solver == ITERATIVE:
        compute = Compute(solver=ITERATIVE, threads=compute.threads, grid=compute.grid)
    with advising(IN_A_CONFIG):
        check_simulation(n, len(seeds), model, compute)
    locations = DESIGNS[process.design](n, seed_for(seed, scenario, "locations"), process.dimensions)
    time = uniform_times(n, seed_for(seed, scenario, "times")) if model.time else None
    error = None if process.error is None else np.full(n, process.error)
    return simulate_at(
        locations,
        true_theta(process),
        seeds,
        model=model,
        compute=compute,
        time=time,
        error=error,
        mean=process.mean,
    )


def simulate_sample(job: SimulateJob, threads: int, grid: str = "1x1") -> Sample:
    seeds = field_seeds(job.seed, job.name, job.first, job.last)
    compute = Compute(precision="100D", threads=threads, grid=grid, device=job.device)
    fields = simulate_fields(job.seed, job.name, job.process, job.n, seeds, compute)
    return Sample(
        locations=fields.locations,
        values=fields.values,
        held_out=draw_split(job.n, job.holdout, seed_for(job.seed, job.name, "split")),
        seeds=seeds,
        first=job.first,
        time=fields.time,
        error=fields.error,
        cokrige=fields.cokrige,
        true_kernel=job.process.kernel,
        true_theta=true_theta(job.process),
    )
