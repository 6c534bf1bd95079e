"""Refuse a run on this machine before any job starts, if a job that it needs cannot fit here."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath

from mixfield.campaign.cluster.cost import Work, bytes_for, work_of
from mixfield.campaign.config.size_limits import IN_A_CONFIG
from mixfield.campaign.plan import Plan, Step
from mixfield.errors import InputError
from mixfield.linalg.grid import squarest
from mixfield.solver.limits import shared_memory
from mixfield.solver.memory import bytes_for_replicates, refuse_beyond
from mixfield.solver.remedies import advising

_BYTES_FOR_A_RANK = 100_000_000
"""Python and its libraries, at the least."""


def check_local_run(plan: Plan, outputs: Iterable[str]) -> None:
    """`outputs` are the files that are still to be made, so a finished job may be of any size.

    The figures are lower bounds. Each job checks again, with what is free when it starts.
    """
    wanted, free = set(map(PurePath, outputs)), shared_memory()
    checked = set()
    for stage, steps in plan.stages.items():
        for path, step in steps.items():
            if step.n is None or step.device != "cpu":
                continue
            if PurePath(plan.folder, stage, f"{path}.nc") not in wanted:
                continue
            held_out = round(plan.campaign.holdout * step.n)
            if (key := (work_of(step.job, step.n, held_out), step.ranks)) not in checked:
                checked.add(key)
                try:
                    _check_step(step, step.n, key[0], free)
                except InputError as error:
                    raise InputError(f"{stage}/{path} cannot run on this machine. {error}") from None


def _check_step(step: Step, points: int, work: Work, free: int) -> None:
    """`points` counts the held-out ones too, as the config does."""
    ranks = step.ranks or 1
    if (left := free - ranks * _BYTES_FOR_A_RANK) <= 0 and ranks > 1:
        raise InputError(
            f"{ranks:,} ranks need more than the {free / 1e9:.3g} GB of memory that is free: "
            "lower `ranks`, or run the campaign on a cluster"
        )
    computes = [replace(compute, grid=squarest(ranks)) for compute, _ in work.evaluations]
    compute = max(computes, key=lambda each: bytes_for(work.n, each))

    def needs(n: int, fields: int) -> int:
        order = max(1, n * work.n // points)
        return ranks * (bytes_for(order, compute) + bytes_for_replicates(order, fields))

    with advising(IN_A_CONFIG):
        refuse_beyond(max(0, left), "of memory", points, needs, compute.variant, work.fields)
