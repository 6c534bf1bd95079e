"""How large a campaign may be. A slip such as a few zeros too many is refused before any job is planned."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mixfield.campaign.config.campaign import Arm, Campaign, Scaling, Study
from mixfield.campaign.config.kinds import MOST_JOBS, MOST_RANKS
from mixfield.campaign.config.sources import Scenario
from mixfield.campaign.config.sweeps import Case
from mixfield.errors import InputError, shown
from mixfield.solver.ceilings import MOST_REPEATS, check_tiling
from mixfield.solver.remedies import Remedies

MOST_CONFIG_BYTES = 120_000
"""Rules pass the config as one argument, and Linux allows an argument 128 KiB."""

MOST_POINTS = 50_000_000
"""Their matrix takes 10 PB in FP64. Whether fewer will fit depends on the machine or the site."""

MOST_REPLICATES_IN_A_JOB = 1_000_000
MOST_VALUES_IN_A_JOB = 10**11
"""Every rank holds all of a job's fields several times over, and this many values take about 5 TB."""

_MOST_IN_A_TABLE = 2**63 - 1

IN_A_CONFIG = Remedies(
    points="lower `n`, `sizes` or `subset` in the config to {} or less, or use the variant "
    "`iterative` with `largest_cholesky` and a scenario's `solver: iterative`",
    replicates="lower `batch_size`, or a scaling study's `replicates`, to {} or less",
    ranks="run the campaign on a cluster, with more `ranks` if the config sets them",
    has_solver_flag=False,
)
"""For a job that does not fit where it runs."""


def as_argument(campaign: Campaign) -> str:
    return campaign.model_dump_json(exclude_defaults=True)


def check_size(
    campaign: Campaign, batch_size: Callable[[int | None, str], int], block: Callable[[Scenario], int]
) -> None:
    """`batch_size` gives the default for n and a method, and `block` the replicates in a simulation."""
    if (size := len(as_argument(campaign).encode())) > MOST_CONFIG_BYTES:
        raise InputError(
            f"the config is {size:,} bytes as JSON, and the most is {MOST_CONFIG_BYTES:,}: "
            "split it into several campaigns"
        )
    jobs: Counter[str] = Counter()
    sources: Counter[str] = Counter()
    for name, arm in campaign.fits.items():
        for case in campaign.cases_of(arm):
            batches = files = held = 1
            if isinstance(case.source, Scenario):
                size = arm.batch_size or batch_size(case.source.n, case.study.method)
                batches, files = -(-arm.replicates // size), -(-arm.replicates // block(case.source))
                held = min(size, arm.replicates)
            with _naming(f"fits.{name}", case.data, case.label):
                _check_fits(case, held, campaign.holdout)
            jobs[f"fits.{name}"] += batches * len(campaign.variants_of(arm)) + arm.timed
            sources[case.data_folder] = max(sources[case.data_folder], files)
    for name, study in campaign.scaling.items():
        for timed in (cases := campaign.cases_of(study)):
            with _naming(f"scaling.{name}", timed.data, timed.label):
                _check_timings(timed.study)
        jobs[f"scaling.{name}"] = len(cases) * len(study.sizes) * len(study.ranks or [1])
    if (total := sum(jobs.values()) + sum(sources.values())) > MOST_JOBS:
        largest = max(jobs, key=jobs.__getitem__)
        raise InputError(
            f"the campaign has {shown(total)} jobs, {shown(jobs[largest])} of them in {largest}, and the "
            f"most is {MOST_JOBS:,}: ask for fewer replicates, raise batch_size, or split it into several "
            "campaigns"
        )


@contextmanager
def _naming(study: str, data: str, label: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{study}, on {data}{f' with {label}' * bool(label)}: {error}") from None


def _at_most(key: str, count: int | None, most: int) -> None:
    if count is not None and count > most:
        raise InputError(f"{key} is {shown(count)}, and the most is {most:,}: lower it")


def _check_study(study: Study) -> None:
    _at_most("repeat", study.repeat, MOST_REPEATS)
    _at_most("tile_size", study.tile_size, _MOST_IN_A_TABLE)
    _at_most("lookahead", study.lookahead, _MOST_IN_A_TABLE)


def _check_replicates(key: str, replicates: int, n: int) -> None:
    _at_most(key, replicates, min(MOST_REPLICATES_IN_A_JOB, MOST_VALUES_IN_A_JOB // n))


def _check_fits(case: Case[Arm], held: int, holdout: float) -> None:
    """`held` is the number of replicates in one job."""
    arm, source = case.study, case.source
    _check_study(arm)
    _at_most("ranks", arm.ranks, MOST_RANKS)
    key, n = ("n", source.n) if isinstance(source, Scenario) else ("subset", source.subset)
    if n is None:
        return
    _at_most(key, n, MOST_POINTS)
    _check_replicates("batch_size", held, n)
    fitted = n
    if isinstance(source, Scenario) or source.test is None:
        fitted -= round(holdout * n)
        if not 0 < fitted < n:
            raise InputError(
                f"holdout {holdout:g} of {n} points leaves none to {'test' if fitted else 'fit'}: "
                f"raise {key}, or change holdout"
            )
    check_tiling(fitted, arm.tile_size)


def _check_timings(study: Scaling) -> None:
    _check_study(study)
    _at_most("threads", study.threads, _MOST_IN_A_TABLE)
    _at_most("ranks", ranks := max(study.ranks or [1]), MOST_RANKS)
    _at_most("the largest of sizes", max(study.sizes), MOST_POINTS)
    _at_most("the largest n of this weak scaling", n := study.n_at(max(study.sizes), ranks), MOST_POINTS)
    _check_replicates("replicates", study.replicates, n)
    check_tiling(n, study.tile_size)
