"""How large a campaign may be. A slip such as a few zeros too many is refused before any job is planned."""

from collections.abc import Callable

from mixfield.campaign.config import Campaign
from mixfield.errors import InputError

MOST_CONFIG_BYTES = 120_000
"""Rules pass the config as one argument, and Linux allows an argument 128 KiB."""

MOST_JOBS = 100_000


def as_argument(campaign: Campaign) -> str:
    return campaign.model_dump_json(exclude_defaults=True)


def check_size(campaign: Campaign, batch_size: Callable[[int | None, str], int], block: int) -> None:
    """`batch_size` gives the default for n and a method, and `block` is the replicates in a simulation."""
    if (size := len(as_argument(campaign).encode())) > MOST_CONFIG_BYTES:
        raise InputError(
            f"the config is {size:,} bytes as JSON, and the most is {MOST_CONFIG_BYTES:,}: "
            "split it into several campaigns"
        )
    jobs, sources = {}, dict.fromkeys(campaign.sources, 0)
    for name, arm in campaign.fits.items():
        batches = 0
        for data in arm.data:
            scenario = campaign.scenarios.get(data)
            batches += (
                -(-arm.replicates // (arm.batch_size or batch_size(scenario.n, arm.method)))
                if scenario
                else 1
            )
            sources[data] = max(sources[data], -(-arm.replicates // block) if scenario else 1)
        jobs[f"fits.{name}"] = batches * len(campaign.variants_of(arm))
    for name, study in campaign.scaling.items():
        jobs[f"scaling.{name}"] = len(study.scenarios) * len(study.sizes) * len(study.ranks or [1])
    if (total := sum(jobs.values()) + sum(sources.values())) > MOST_JOBS:
        largest = max(jobs, key=jobs.__getitem__)
        raise InputError(
            f"the campaign has {total:,} jobs, {jobs[largest]:,} of them in {largest}, and the most is "
            f"{MOST_JOBS:,}: ask for fewer replicates, raise batch_size, or split it into several campaigns"
        )
