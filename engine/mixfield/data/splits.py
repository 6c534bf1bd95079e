"""Points to fit and points to test on: a share drawn at random or by blocks, or those of a test file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mixfield.data import sampling
from mixfield.data.longitudes import beside
from mixfield.data.observations import Observations
from mixfield.data.reader import read_observations, reading
from mixfield.data.selection import Holdout, Selection
from mixfield.data.transforms import plane_heights
from mixfield.data.units import in_units_of
from mixfield.errors import InputError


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
    return points.noting(f"held out {size} {how}"), np.isin(np.arange(n), test)


def _with_test_file(points: Observations, path: Path, selection: Selection) -> Observations:
    """The test file is read whole, and loses the plane of the points that are fitted, not its own."""
    whole = replace(selection, subset=None, subset_by="random", block_size=None, detrend=False)
    test = read_observations(path, whole)
    with reading(path):
        test = in_units_of(test, points)
    if len(test.values) != len(points.values):
        raise InputError(
            f"{path} holds {len(test.values)} fields, and the data {len(points.values)}: give both the same"
        )
    locations = beside(test.locations, points.locations) if points.geographic else test.locations
    planes = points.description.planes
    values = test.values - plane_heights(np.array(planes), locations) if planes else test.values
    covariates = [each.covariates for each in (points, test) if each.covariates is not None]
    joined = replace(
        points,
        locations=np.vstack([points.locations, locations]),
        values=np.hstack([points.values, values]),
        covariates=np.vstack(covariates) if covariates else None,
        rows=np.concatenate([points.rows, test.rows]),
    )
    warned = [note for note in test.notes if note.startswith("warning: ")]
    plain = "; ".join(note for note in test.notes if note not in warned)
    return joined.noting(
        f"held out the test file ({plain})",
        *(note.replace(": ", ": in the test file, ", 1) for note in warned),
    )
