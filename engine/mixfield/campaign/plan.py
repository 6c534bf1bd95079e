"""The jobs of a campaign, and the files that each reads and writes."""

from dataclasses import dataclass, field
from itertools import product
from typing import TypeVar

from mixfield.campaign.config import Campaign, Scaling, Study
from mixfield.campaign.dataset_files import locate
from mixfield.campaign.jobs import FitJob, SimulateJob, SubsetJob, TimingJob
from mixfield.campaign.keys import Section
from mixfield.campaign.size_limits import check_size
from mixfield.campaign.sources import Bounds, Dataset, Extract, Process, Scenario
from mixfield.covariance.compute import AUTO
from mixfield.inference.settings import Compute, Search

REFERENCE = "100D"

BLOCK = 100
"""Replicates are simulated in whole blocks, so that asking for more rewrites no file that a fit has read."""

_Part = TypeVar("_Part", bound=Section)


@dataclass(frozen=True)
class Step:
    """A job and its input files.

    Attributes:
        n: The locations, held-out ones included. None if a dataset must be read to count them.
        ranks: None unless the config sets them.
    """

    job: Section
    inputs: tuple[str, ...] = ()
    n: int | None = field(default=None, compare=False)
    ranks: int | None = field(default=None, compare=False)
    device: str = Compute.device


class Plan:
    """The steps of each stage, by the path of their output under the stage's folder, without `.nc`."""

    def __init__(self, campaign: Campaign) -> None:
        check_size(campaign, default_batch_size, BLOCK)
        self.campaign = campaign
        self.folder = f"results/{campaign.name}"
        self.simulations: dict[str, Step] = {}
        self.subsets: dict[str, Step] = {}
        self.fits: dict[str, Step] = {}
        self.timings: dict[str, Step] = {}
        for name, arm in campaign.fits.items():
            for data in arm.data:
                self._add_fits(name, data)
        for name, scaling in campaign.scaling.items():
            self._add_timings(name, scaling)

    @property
    def stages(self) -> dict[str, dict[str, Step]]:
        """The steps that factor a matrix, by their folder."""
        return {"scenarios": self.simulations, "fits": self.fits, "timings": self.timings}

    def checkpoint(self, fit: str) -> str:
        """No rule declares this file, since Snakemake deletes a failed job's outputs."""
        return f"{self.folder}/checkpoints/{fit}.checkpoint"

    def _compute(self, variant: str, study: Study) -> Compute:
        return Compute(
            precision=variant,
            # Only `auto` reads the tolerance, so a new tolerance must not rerun the other variants.
            tolerance=study.tolerance if variant == AUTO else Compute.tolerance,
            tile_size=study.tile_size,
            lookahead=study.lookahead,
            device=study.device or self.campaign.device,
        )

    def _add_fits(self, name: str, data: str) -> None:
        arm, source = self.campaign.fits[name], self.campaign.sources[data]
        n, replicates = (source.n, arm.replicates) if isinstance(source, Scenario) else (source.subset, 1)
        counted = None if isinstance(source, Dataset) and source.test else n
        size = arm.batch_size or default_batch_size(n, arm.method)
        model = arm.model.resolve(source)
        bounds = {setting: getattr(source, setting).given() for setting in Bounds.model_fields}
        search = Search(method=arm.method, max_evaluations=arm.max_evaluations, **bounds)
        for variant in self.campaign.variants_of(arm):
            for first in range(1, replicates + 1, size):
                last = min(first + size - 1, replicates)
                job = FitJob(
                    arm=name,
                    data=data,
                    first=first,
                    last=last,
                    model=model,
                    compute=self._compute(variant, arm),
                    search=search,
                    verify=arm.verify,
                )
                if isinstance(source, Scenario):
                    blocks = range((first - 1) // BLOCK, (last - 1) // BLOCK + 1)
                    inputs = tuple(self._add_simulation(data, source, block) for block in blocks)
                else:
                    inputs = (self._add_subset(data, source),)
                # Colons trouble scp and Windows shares.
                path = f"{name}/{data}/{variant.replace(':', '-')}/from-{first}"
                self.fits[path] = Step(job, inputs, counted, arm.ranks, job.compute.device)

    def _add_simulation(self, name: str, scenario: Scenario, block: int) -> str:
        first = block * BLOCK + 1
        path = f"{name}/from-{first}"
        if path not in self.simulations:
            job = SimulateJob(
                name=name,
                seed=self.campaign.seed,
                process=_part(Process, scenario),
                n=scenario.n,
                holdout=self.campaign.holdout,
                first=first,
                last=first + BLOCK - 1,
                device=self.campaign.device,
            )
            self.simulations[path] = Step(job, n=scenario.n, device=job.device)
        return f"{self.folder}/scenarios/{path}.nc"

    def _add_subset(self, name: str, dataset: Dataset) -> str:
        if name not in self.subsets:
            extract = _part(Extract, dataset)
            job = SubsetJob(
                name=name, seed=self.campaign.seed, extract=extract, holdout=self.campaign.holdout
            )
            self.subsets[name] = Step(job, tuple(map(str, locate(name, extract).values())))
        return f"{self.folder}/datasets/{name}.nc"

    def _add_timings(self, name: str, scaling: Scaling) -> None:
        variants = dict.fromkeys([REFERENCE, *self.campaign.variants_of(scaling)])
        for scenario, size, ranks in product(scaling.scenarios, scaling.sizes, scaling.ranks or [1]):
            job = TimingJob(
                study=name,
                scenario=scenario,
                seed=self.campaign.seed,
                process=_part(Process, self.campaign.scenarios[scenario]),
                n=scaling.n_at(size, ranks),
                replicates=scaling.replicates,
                repeat=scaling.repeat,
                computes=[self._compute(variant, scaling) for variant in variants],
                ranks=ranks if scaling.ranks else None,
                threads=scaling.threads,
                optimisations=scaling.optimisations,
            )
            path = f"{name}/{scenario}/n-{job.n}" + f"-ranks-{ranks}" * (ranks > 1)
            self.timings[path] = Step(job, n=job.n, ranks=job.ranks, device=job.computes[0].device)


def default_batch_size(n: int | None, method: str) -> int:
    """Enough replicates to be worth a job's start. It never depends on timings or on how many there are."""
    if method == "fused":
        return BLOCK
    if n is None or n > 8000:
        return 1
    return 5 if n > 2000 else 25


def _part(kind: type[_Part], whole: Section) -> _Part:
    return kind(**{key: getattr(whole, key) for key in kind.model_fields})
