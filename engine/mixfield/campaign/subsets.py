"""Take a dataset's field from its file: subset, detrend, scale and split."""

from mixfield.campaign.jobs import SubsetJob
from mixfield.campaign.plan import locate
from mixfield.campaign.sample import Sample, draw_split
from mixfield.campaign.seeds import seed_for
from mixfield.data.reader import read_observations
from mixfield.data.transforms import remove_plane, scale_to_unit_square, standardise
from mixfield.errors import InputError


def subset_sample(job: SubsetJob) -> Sample:
    files, seed = locate(job.name, job.extract), seed_for(job.seed, job.name, "subset")
    points = read_observations(files["path"], job.extract.selection(files.get("values"), seed))
    locations, values = points.locations, points.values
    if len(values) != 1:
        raise InputError(
            f"datasets.{job.name}: {files['path']} holds {len(values)} fields, and a dataset is one: "
            "choose it with value or select"
        )
    if job.extract.detrend:
        values = remove_plane(locations, values)
    if job.extract.scale:
        locations, values = scale_to_unit_square(locations), standardise(values)
    return Sample(
        locations=locations,
        values=values,
        held_out=draw_split(len(locations), job.holdout, seed_for(job.seed, job.name, "split")),
        seeds=[seed],
        covariates=points.covariates,
        notes=f"Reading {job.name}: {'; '.join(points.notes)}.",
    )
