"""The jobs of a campaign, and the files that each reads and writes."""

import importlib.util
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from mixfield.campaign.config import Campaign, Scaling, Study
from mixfield.campaign.jobs import FitJob, SimulateJob, SubsetJob, TimingJob
from mixfield.campaign.keys import Section
from mixfield.campaign.sources import Bounds, Dataset, Extract, Process, Scenario
from mixfield.covariance.compute import AUTO
from mixfield.errors import InputError
from mixfield.inference.settings import Compute, Search

REFERENCE = "100D"

BLOCK = 100
"""Replicates are simulated in whole blocks, so that asking for more rewrites no file that a fit has read."""

_Part = TypeVar("_Part", bound=Section)


@dataclass(frozen=True)
class Step:
    """A job and its input files. `large` is for a matrix that is worth every core."""

    job: Section
    inputs: tuple[str, ...] = ()
    large: bool = False


class Plan:
    """The steps of each stage, by the path of their output under the stage's folder, without `.nc`."""

    def __init__(self, campaign: Campaign) -> None:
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

    def _add_fits(self, name: str, data: str) -> None:
        arm, source = self.campaign.fits[name], self.campaign.sources[data]
        n, replicates = (source.n, arm.replicates) if isinstance(source, Scenario) else (source.subset, 1)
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
                    compute=_compute(variant, arm),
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
                self.fits[path] = Step(job, inputs, _is_large(n))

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
            )
            self.simulations[path] = Step(job, large=_is_large(scenario.n))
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
        for scenario in scaling.scenarios:
            for n in scaling.sizes:
                job = TimingJob(
                    study=name,
                    scenario=scenario,
                    seed=self.campaign.seed,
                    process=_part(Process, self.campaign.scenarios[scenario]),
                    n=n,
                    replicates=scaling.replicates,
                    repeat=scaling.repeat,
                    computes=[_compute(variant, scaling) for variant in variants],
                )
                self.timings[f"{name}/{scenario}/n-{n}"] = Step(job)


def default_batch_size(n: int | None, method: str) -> int:
    """Enough replicates to be worth a job's start. It never depends on timings or on how many there are."""
    if method == "fused":
        return BLOCK
    if n is None or n > 8000:
        return 1
    return 5 if n > 2000 else 25


def locate(name: str, extract: Extract) -> dict[str, Path]:
    """The dataset's files, by the key that names each."""
    root = Path()
    if extract.package:
        found = importlib.util.find_spec(extract.package)
        if found is None or not found.submodule_search_locations:
            raise InputError(f"datasets.{name}.package: {extract.package} is not an installed package")
        root = Path(found.submodule_search_locations[0])
    named = {"path": extract.path, "values": extract.values}
    files = {key: root / Path(text).expanduser() for key, text in named.items() if text is not None}
    for key, file in files.items():
        if marks := re.search(r"[{}]|<\w+>", str(file)):
            raise InputError(
                f"datasets.{name}.{key}: Snakemake takes {marks[0]} in a path as a variable: rename {file}"
            )
        if not file.is_file():
            raise InputError(f"datasets.{name}.{key}: there is no file {file.absolute()}")
    return files


def _is_large(n: int | None) -> bool:
    """Below a few thousand points, separate jobs use the cores better than threads do."""
    return n is None or n > 4000


def _compute(variant: str, study: Study) -> Compute:
    # Only `auto` reads the tolerance, so a new tolerance must not rerun the other variants.
    tolerance = study.tolerance if variant == AUTO else Compute.tolerance
    return Compute(precision=variant, tile_size=study.tile_size, tolerance=tolerance)


def _part(kind: type[_Part], whole: Section) -> _Part:
    return kind(**{key: getattr(whole, key) for key in kind.model_fields})
