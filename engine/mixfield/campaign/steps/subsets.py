"""Take a dataset's field from its files: subset, transform, split and scale."""

from contextlib import ExitStack

from mixfield.campaign.config.sources import in_config_words
from mixfield.campaign.dataset_files import locate, obtained
from mixfield.campaign.jobs import SubsetJob
from mixfield.campaign.steps.sample import Sample
from mixfield.campaign.steps.seeds import seed_for
from mixfield.data.splits import read_split
from mixfield.data.transforms import scale_to_unit_square, standardise
from mixfield.errors import InputError


def subset_sample(job: SubsetJob) -> Sample:
    extract, local, seed = job.extract, locate(job.name, job.extract), seed_for(job.seed, job.name, "subset")
    try:
        with ExitStack() as stack:
            files = {
                key: stack.enter_context(obtained(file, local.get(key)))
                for key, file in extract.files().items()
            }
            holdout = extract.holdout(files, job.holdout, seed_for(job.seed, job.name, "split"))
            points, held_out = read_split(files["path"], extract.selection(files, seed), holdout)
        locations, values = points.locations, points.values
        if len(values) != 1:
            raise InputError(
                f"{files['path']} holds {len(values)} fields, and a dataset is one: choose with --value"
            )
        if extract.scale:
            locations, values = scale_to_unit_square(locations), standardise(values)
    except InputError as error:
        raise InputError(f"datasets.{job.name}: {in_config_words(str(error))}") from error
    return Sample(
        locations=locations,
        values=values,
        held_out=held_out,
        seeds=[seed],
        covariates=points.covariates,
        notes=f"Reading {job.name}: {'; '.join(points.notes)}.",
    )
