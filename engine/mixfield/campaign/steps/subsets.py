"""Take a dataset's field from its files: subset, transform, split and scale."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from mixfield.campaign.config.sources import Extract, in_config_words
from mixfield.campaign.dataset_files import locate, obtained
from mixfield.campaign.jobs import SubsetJob
from mixfield.campaign.steps.sample import Sample
from mixfield.campaign.steps.seeds import seed_for
from mixfield.campaign.steps.units import Units
from mixfield.data.description import Attributes, holds_dates
from mixfield.data.observations import Observations
from mixfield.data.splits import read_split
from mixfield.data.transforms import scale_to_unit_square, standardise
from mixfield.errors import InputError


def _check_named(extract: Extract, points: Observations) -> None:
    """The fitted model follows from the keys, before the file is read, so the two must agree."""
    if extract.time is not None and points.time is None:
        raise InputError(
            f"the time is the only coordinate, so this is a time series: write `x: {extract.time}` in place "
            "of `time`"
        )
    names = {"time": points.description.time_name, "error": points.description.error_name}
    names["cokrige"] = points.description.cokrige_name
    for key, what in (("time", "times"), ("error", "known errors"), ("cokrige", "a second variable")):
        if getattr(extract, key) is None and getattr(points, key) is not None:
            raise InputError(
                f"the file holds {what}: add `{key}: {names[key] or key}`. To fit without them, also add "
                f"`{key}: false` to the study's `model`"
            )


def _label(name: str, about: Attributes) -> str:
    units = "days since 1970" if holds_dates(about) else about.get("units", "")
    return "column " * name.isdecimal() + name + f" ({units})" * (units not in ("", "1"))


def _units(extract: Extract, points: Observations) -> Units:
    about = points.description
    axes = zip(
        about.names or "xyz"[: points.locations.shape[1]], [*about.coordinates, {}, {}, {}], strict=False
    )
    value = _label(about.quantity.get("long_name", extract.value or "value"), about.quantity)
    value += ", less its plane" * (bool(about.planes) and points.locations.shape[1] > 2)
    labels = [*(_label(name, each) for name, each in axes), value]
    units = Units(plane=about.planes[0] if about.planes else [], labels=labels)
    if not extract.scale:
        return units
    return replace(
        units,
        origin=points.locations.min(axis=0).tolist(),
        side=float(np.ptp(points.locations, axis=0).max()),
        centre=float(np.nanmean(points.values)),
        spread=float(np.nanstd(points.values)),
    )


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
        _check_named(extract, points)
        locations, values, errors = points.locations, points.values, points.error
        if len(values) != 1:
            raise InputError(
                f"{files['path']} holds {len(values)} fields, and a dataset is one: choose with --value"
            )
        if extract.scale:
            locations, values = scale_to_unit_square(locations), standardise(values)
            errors = None if errors is None else errors / np.nanstd(points.values)
    except InputError as error:
        raise InputError(f"datasets.{job.name}: {in_config_words(str(error))}") from error
    return Sample(
        locations=locations,
        values=values,
        held_out=held_out & ~np.isnan(values[0]),
        cokrige=points.cokrige,
        seeds=[seed],
        covariates=points.covariates,
        time=points.time,
        error=errors,
        notes=f"Reading {job.name}: {'; '.join(points.notes)}.",
        units=_units(extract, points),
    )
