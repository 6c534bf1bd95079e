"""The jobs of a campaign, and the files that each reads and writes."""

from dataclasses import dataclass, field, replace
from itertools import product
from typing import TypeVar

from mixfield.campaign.config import Arm, Campaign, Scaling, Study
from mixfield.campaign.config.campaign import is_beyond
from mixfield.campaign.config.kinds import Section
from mixfield.campaign.config.size_limits import check_size
from mixfield.campaign.config.sources import Bounds, Dataset, Extract, Process, Scenario
from mixfield.campaign.config.sweeps import Case
from mixfield.campaign.dataset_files import locate
from mixfield.campaign.earlier_runs import take_over
from mixfield.campaign.jobs import Fields, FitJob, Job, SimulateJob, SubsetJob, TimingJob
from mixfield.inference.settings import Compute, Model, Search
from mixfield.model.model import all_parameters
from mixfield.released import in_snakemakes_main_process
from mixfield.solver.compute import AUTO, ITERATIVE

REFERENCE = "100D"

BLOCK = 100
"""Replicates are simulated in whole blocks, so that asking for more rewrites no file that a fit has read."""
_VALUES_IN_AN_ITERATIVE_BLOCK = 4_000_000

TABLES = (
    *("fits", "timings", "maps", "provenance", "statuses", "estimates", "pairs", "shifts", "scores"),
    *("speedups", "verdicts", "candidates", "points", "predictions", "residuals", "surfaces", "variograms"),
)

_Part = TypeVar("_Part", bound=Section)


@dataclass(frozen=True)
class Step:
    """A job and its input files.

    Attributes:
        n: The locations, held-out ones included. None if a dataset must be read to count them.
        ranks: None unless the config sets them.
    """

    job: Job
    inputs: tuple[str, ...] = ()
    n: int | None = field(default=None, compare=False)
    ranks: int | None = field(default=None, compare=False)
    device: str = Compute.device


class Plan:
    """The steps of each stage, by the path of their output under the stage's folder, without `.nc`."""

    def __init__(self, campaign: Campaign, *, check_earlier_runs: bool | None = None) -> None:
        """`check_earlier_runs` keeps finished results that still stand. Release 1's Snakefile omits it."""
        self.campaign = campaign = campaign.chosen()
        check_size(campaign, default_batch_size, block_of)
        self.folder = f"results/{campaign.name}"
        self.simulations: dict[str, Step] = {}
        self.subsets: dict[str, Step] = {}
        self.fits: dict[str, Step] = {}
        self.timings: dict[str, Step] = {}
        self.may_grow: set[str] = set()
        """The batches that more replicates would join."""
        self.cases: dict[tuple[str, ...], Case[Arm] | Case[Scaling]] = {}
        """By study, data and label."""
        for name, arm in campaign.fits.items():
            for fitted in campaign.cases_of(arm):
                self.cases[name, fitted.data, fitted.label] = fitted
                self._add_fits(name, fitted)
        for name, scaling in campaign.scaling.items():
            for timed in campaign.cases_of(scaling):
                self.cases[name, timed.data, timed.label] = timed
                self._add_timings(name, timed)
        if in_snakemakes_main_process() if check_earlier_runs is None else check_earlier_runs:
            take_over(self)

    @property
    def fit_jobs(self) -> list[FitJob]:
        return [step.job for step in self.fits.values() if isinstance(step.job, FitJob)]

    @property
    def parameters(self) -> list[str]:
        """Those of the models that are fitted, in the order of their declarations."""
        fitted = {name for model in {job.model for job in self.fit_jobs} for name in model.parameters}
        return [name for name in all_parameters() if name in fitted]

    @property
    def stages(self) -> dict[str, dict[str, Step]]:
        """The steps that factor a matrix, by their folder."""
        return {"scenarios": self.simulations, "fits": self.fits, "timings": self.timings}

    def checkpoint(self, fit: str) -> str:
        """No rule declares this file, since Snakemake deletes a failed job's outputs."""
        return f"{self.folder}/checkpoints/{fit}.checkpoint"

    def _compute(self, variant: str, study: Study) -> Compute:
        """A job names no solver but the iterative one, as in format version 1, and runs `unless_asked`."""
        compute = Compute(
            # Bands do not read the tolerance, so a new tolerance must not rerun them.
            tolerance=study.tolerance if variant in (AUTO, ITERATIVE) else Compute.tolerance,
            tile_size=study.tile_size,
            ordering=study.ordering,
            lookahead=study.lookahead,
            device=study.device or self.campaign.device,
        ).in_variant(variant)
        return compute if variant == ITERATIVE else replace(compute, solver=Compute.solver)

    def _computes(self, study: Study) -> list[Compute]:
        """For a timing, with the reference first."""
        variants = dict.fromkeys([REFERENCE, *self.campaign.variants_of(study)])
        return [self._compute(variant, study) for variant in variants]

    def _add_fits(self, name: str, case: Case[Arm]) -> None:
        arm, source = case.study, case.source
        n, replicates = (source.n, arm.replicates) if isinstance(source, Scenario) else (source.subset, 1)
        counted, largest = source.points, self.campaign.largest_cholesky_of(arm)
        variants = self.campaign.variants_at(arm, counted)
        # A job is told only which side of the limit it is on, so that moving the limit reruns no other.
        largest = largest if counted is None else _told(counted, largest)
        size = arm.batch_size or default_batch_size(n, arm.method)
        model = arm.model.resolve(source)
        bounds = {setting: getattr(source, setting).given() for setting in Bounds.model_fields}
        search = Search(method=arm.method, max_evaluations=arm.max_evaluations, **bounds)
        for variant, first in product(variants, range(1, replicates + 1, size)):
            job = FitJob(
                arm=name,
                data=case.data,
                case=case.label,
                first=first,
                last=min(first + size - 1, replicates),
                model=model,
                compute=self._compute(variant, arm),
                search=search,
                verify=arm.verify,
                largest_cholesky=largest if variant == ITERATIVE and arm.verify else None,
            )
            # Colons trouble scp and Windows shares.
            path = f"{name}/{case.folder}/{variant.replace(':', '-')}/from-{first}"
            inputs = self._add_data(case, first, job.last)
            self.fits[path] = Step(job, inputs, counted, arm.ranks, job.compute.device)
            if isinstance(source, Scenario) and arm.method != "fused" and job.last < first + size - 1:
                self.may_grow.add(path)
        leading = REFERENCE if REFERENCE in variants else ITERATIVE
        if arm.timed and (reference := self.fits.get(path := f"{name}/{case.folder}/{leading}/from-1")):
            timing = TimingJob(
                study=name,
                data=case.data,
                case=case.label,
                model=model,
                repeat=arm.repeat,
                computes=self._computes(arm),
                ranks=arm.ranks,
                largest_cholesky=largest,
            )
            # At the truth, where the fitted model has one. More replicates then repeat no timing.
            inputs = (
                reference.inputs[0],
                *[f"{self.folder}/fits/{path}.nc"] * (not _has_truth(source, model)),
            )
            self.timings[f"{name}/{case.folder}/fitted"] = replace(reference, job=timing, inputs=inputs)

    def _add_data(self, case: Case[Arm], first: int, last: int) -> tuple[str, ...]:
        """The files that hold replicates `first` to `last`."""
        source, campaign = case.source, self.campaign
        if isinstance(source, Scenario):
            block = block_of(source)
            starts = range((first - 1) // block * block + 1, last + 1, block)
            return tuple(self._add_simulation(case, source, start) for start in starts)
        if (path := case.data_folder) not in self.subsets:
            extract = _part(Extract, source)
            job = SubsetJob(name=case.data, seed=campaign.seed, extract=extract, holdout=campaign.holdout)
            self.subsets[path] = Step(job, tuple(map(str, locate(case.data, extract).values())))
        return (f"{self.folder}/datasets/{path}.nc",)

    def _add_simulation(self, case: Case[Arm], scenario: Scenario, first: int) -> str:
        if (path := f"{case.data_folder}/from-{first}") not in self.simulations:
            job = SimulateJob(
                name=case.data,
                seed=self.campaign.seed,
                process=_part(Process, scenario),
                n=scenario.n,
                holdout=self.campaign.holdout,
                first=first,
                last=first + block_of(scenario) - 1,
                device=self.campaign.device,
            )
            # The iterative solver simulates on the CPU, so that the fields are the same for any device.
            device = Compute.device if job.process.solver == ITERATIVE else job.device
            self.simulations[path] = Step(job, n=scenario.n, device=device)
        return f"{self.folder}/scenarios/{path}.nc"

    def _add_timings(self, name: str, case: Case[Scaling]) -> None:
        scaling, process = case.study, _part(Process, case.source)
        largest = self.campaign.largest_cholesky_of(scaling)
        for size, ranks in product(scaling.sizes, scaling.ranks or [1]):
            n = scaling.n_at(size, ranks)
            job = TimingJob(
                study=name,
                data=case.data,
                case=case.label,
                fields=Fields(seed=self.campaign.seed, process=process, n=n, replicates=scaling.replicates),
                model=process.true_model,
                repeat=scaling.repeat,
                computes=self._computes(scaling),
                ranks=ranks if scaling.ranks else None,
                threads=scaling.threads,
                optimisations=scaling.optimisations,
                largest_cholesky=_told(n, largest),
            )
            path = f"{name}/{case.folder}/n-{n}" + f"-ranks-{ranks}" * (ranks > 1)
            self.timings[path] = Step(job, n=n, ranks=job.ranks, device=job.computes[0].device)


def _told(n: int, largest_cholesky: int | None) -> int | None:
    return n - 1 if is_beyond(n, largest_cholesky) else None


def _has_truth(source: Scenario | Dataset, model: Model) -> bool:
    """Whether the true parameters are a value of the fitted model's."""
    if not isinstance(source, Scenario) or source.fix.given():
        return False
    same = replace(model, nugget=False, trend="none", reml=False) == source.true_model
    return same and (model.nugget or not source.theta.given().get("nugget"))


def block_of(scenario: Scenario) -> int:
    """Fields share a Cholesky factor, but each adds to the iterative solver's work."""
    if scenario.solver != ITERATIVE:
        return BLOCK
    return max(1, min(BLOCK, _VALUES_IN_AN_ITERATIVE_BLOCK // scenario.n))


def default_batch_size(n: int | None, method: str) -> int:
    """Enough replicates to be worth a job's start. It never depends on timings or on how many there are."""
    if method == "fused":
        return BLOCK
    if n is None or n > 8000:
        return 1
    return 5 if n > 2000 else 25


def _part(kind: type[_Part], whole: Section) -> _Part:
    return kind(**{key: getattr(whole, key) for key in kind.model_fields})
