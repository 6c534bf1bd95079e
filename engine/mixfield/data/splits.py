"""Points to fit and points to test on: a share drawn at random or by blocks, or those of a test file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mixfield.arrays import Floats
from mixfield.data import sampling
from mixfield.data.longitudes import beside
from mixfield.data.names import listing
from mixfield.data.observations import Observations
from mixfield.data.reader import read_observations, reading
from mixfield.data.selection import Holdout, Selection
from mixfield.data.transforms import plane_heights
from mixfield.data.units import in_units_of
from mixfield.errors import InputError
from mixfield.model.terms import rows_by_level


def read_split(path: Path, selection: Selection, holdout: Holdout) -> tuple[Observations, NDArray[np.bool_]]:
    """All the points, and which of them are held out."""
    points = read_observations(path, selection)
    n = len(points.rows)
    if holdout.test is not None:
        points = _with_test_file(points, holdout.test, replace(selection, values=holdout.test_values))
        return points, np.arange(len(points.rows)) >= n
    size = sampling.held_out_size(n, holdout.fraction)
    if holdout.by == "blocks":
        test, how = sampling.block_subset(points.locations, size, holdout.seed, holdout.block_size)
    else:
        test, how = sampling.random_subset(n, size, holdout.seed), "at random"
    held_out = np.isin(np.arange(n), test)
    _check_levels(points, held_out)
    return points.noting(f"held out {size} {how}"), held_out


def _check_levels(points: Observations, held_out: NDArray[np.bool_]) -> None:
    if points.covariates is None:
        return
    rows = rows_by_level(points.covariates, points.covariate_names, points.description.factors)
    if lost := [name for name, own in rows.items() if held_out[own].all()]:
        raise InputError(
            f"every point with {listing(lost)} is held out, so the trend there cannot be fitted: merge such "
            "levels with others, or draw another hold-out with --seed"
        )


def without(points: Observations, held_out: NDArray[np.bool_]) -> Observations:
    """The points to fit. A second variable is never held out."""
    if points.cokrige is None:
        return points.take(~held_out)
    return replace(points, values=np.where(held_out, np.nan, points.values)).take(
        ~held_out | ~np.isnan(points.cokrige[0])
    )


def _layout(points: Observations) -> str:
    count = points.locations.shape[1]
    extras = " and a time" * (points.time is not None) + " and known errors" * (points.error is not None)
    return f"{count} coordinate{'s' * (count > 1)}{extras}"


def _joined(first: Floats | None, second: Floats | None) -> Floats | None:
    return None if first is None or second is None else np.concatenate([first, second])


def _with_test_file(points: Observations, path: Path, selection: Selection) -> Observations:
    """The test file is read whole, and loses the plane of the points that are fitted, not its own."""
    whole = replace(selection, subset=None, subset_by="random", block_size=None, detrend=False)
    # A fit file brings its times and errors with no flag.
    names = points.description
    whole = replace(
        whole,
        time=whole.time or names.time_name,
        error=whole.error or names.error_name,
        cokrige=whole.cokrige or names.cokrige_name,
    )
    test = read_observations(path, whole, names)
    with reading(path):
        if (own := _layout(test)) != (wanted := _layout(points)):
            raise InputError(f"it has {own}, and the data have {wanted}: give it the data's columns")
        test = in_units_of(test, points)
    if len(test.values) != len(points.values):
        raise InputError(
            f"{path} holds {len(test.values)} fields, and the data {len(points.values)}: give both the same"
        )
    locations = beside(test.locations, points.locations) if points.geographic else test.locations
    planes = points.description.planes
    values = test.values - plane_heights(np.array(planes), locations) if planes else test.values
    joined = replace(
        points,
        locations=np.vstack([points.locations, locations]),
        values=np.hstack([points.values, values]),
        covariates=_joined(points.covariates, test.covariates),
        rows=np.concatenate([points.rows, test.rows]),
        time=_joined(points.time, test.time),
        cokrige=None
        if points.cokrige is None or test.cokrige is None
        else np.hstack([points.cokrige, test.cokrige]),
        error=_joined(points.error, test.error),
    )
    warned = [note for note in test.notes if note.startswith("warning: ")]
    plain = "; ".join(note for note in test.notes if note not in warned)
    return joined.noting(
        f"held out the test file ({plain})",
        *(note.replace(": ", ": in the test file, ", 1) for note in warned),
    )
