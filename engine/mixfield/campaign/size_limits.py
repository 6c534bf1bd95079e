"""How large a campaign may be. A slip such as a few zeros too many is refused before any job is planned."""

from collections import Counter
from collections.abc import Callable

from mixfield.campaign.config import Campaign
from mixfield.campaign.sources import Scenario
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
    jobs: Counter[str] = Counter()
    sources: Counter[str] = Counter()
    for name, arm in campaign.fits.items():
        for case in campaign.cases_of(arm):
            batches = files = 1
            if isinstance(case.source, Scenario):
                size = arm.batch_size or batch_size(case.source.n, case.study.method)
                batches, files = -(-arm.replicates // size), -(-arm.replicates // block)
            jobs[f"fits.{name}"] += batches * len(campaign.variants_of(arm)) + arm.timed
            sources[case.data_folder] = max(sources[case.data_folder], files)
    for name, study in campaign.scaling.items():
        jobs[f"scaling.{name}"] = len(campaign.cases_of(study)) * len(study.sizes) * len(study.ranks or [1])
    if (total := sum(jobs.values()) + sum(sources.values())) > MOST_JOBS:
        largest = max(jobs, key=jobs.__getitem__)
        raise InputError(
            f"the campaign has {total:,} jobs, {jobs[largest]:,} of them in {largest}, and the most is "
            f"{MOST_JOBS:,}: ask for fewer replicates, raise batch_size, or split it into several campaigns"
        )
