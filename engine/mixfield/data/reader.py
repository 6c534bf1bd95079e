"""The one reader, for commands and campaigns: a file becomes the points that a selection asks for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from mixfield.data import filters, sampling
from mixfield.data.covariates import check_defined, with_contrasts
from mixfield.data.description import DEGREES, Description
from mixfield.data.fill_codes import warn_of_codes_in, warn_of_fill_codes
from mixfield.data.names import listing
from mixfield.data.netcdf.file import is_netcdf
from mixfield.data.netcdf.points import netcdf_observations
from mixfield.data.observations import Observations
from mixfield.data.selection import Selection
from mixfield.data.tabular.columns import table_observations
from mixfield.data.transforms import fit_planes, remove_plane
from mixfield.data.units import is_radians, is_rotated, to_degrees
from mixfield.errors import InputError

__all__ = ["Observations", "in_degrees", "read_observations", "reading"]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    try:
        # The kind of file is told from its first bytes, which a pipe would not give a second time.
        if path.exists() and not path.is_file():
            raise InputError("this is not an ordinary file: give the path of a table or a NetCDF file")
        yield
    except OSError as error:
        raise InputError(
            f"{error.filename or path} cannot be read ({error.strerror}): check the path"
        ) from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_observations(path: Path, selection: Selection, like: Description | None = None) -> Observations:
    """Read a table or a NetCDF file; then mask, crop, drop what is missing, average, subset and transform.

    For a test file, `like` describes the data. A table's columns are then sought under the data's names.
    """
    path = Path(path)
    with reading(path):
        points, mask = (
            netcdf_observations(path, selection, like)
            if is_netcdf(path)
            else table_observations(path, selection, like)
        )
        points, total = _alike_in_replicates(in_degrees(points)), len(points.rows)
        if selection.covariates:
            points = points.noting(f"covariates: {listing(selection.covariates)}")
        if selection.factors:
            points = points.noting(f"factors: {listing(selection.factors)}")
        if mask is not None:
            points = filters.keep(points, mask > 0.5, f"where {selection.mask} is not above 0.5")
            points = warn_of_codes_in(points, mask[mask > 0.5], f"the mask {selection.mask}")
        points = filters.drop_missing(points, points.locations, "coordinate")
        if selection.bbox is not None:
            points = filters.crop(points, selection.bbox)
        # A row with no value often has a code such as -999 for its error.
        points = filters.drop_missing(points, replace(points, time=None, error=None).columns(), "value")
        points = filters.drop_without_time_or_error(points)
        check_defined(points)
        filters.require_finite(points, "an infinite number: mend it, or mark it as missing")
        points = warn_of_fill_codes(points, speed=selection.speed is not None)
        points = (
            filters.into_box(points, selection.bbox) if selection.bbox else filters.join_longitudes(points)
        )
        if selection.average_repeats:
            points = filters.average_repeats(points)
        if points.description.transforms and (selection.log or selection.detrend):
            raise InputError(f"its values were saved after {points.description.transforms}: leave that out")
        if selection.log:
            points = _logarithms(points)
        if selection.subset is not None:
            points = _subset(points, selection.subset, selection)
        if selection.detrend:
            points = _residuals(points)
        points = with_contrasts(points)
        if points.cokrige is not None:
            counts = (int(np.isfinite(each[0]).sum()) for each in (points.values, points.cokrige))
            name = points.description.cokrige_name
            points = warn_of_codes_in(points, points.cokrige[0][np.isfinite(points.cokrige[0])], f"{name}")
            points = points.noting("{} points have the value, and {} have".format(*counts) + f" {name}")
        return points.noting(f"used {len(points.rows)} of {total} points")


def _alike_in_replicates(points: Observations) -> Observations:
    """A variable that any replicate lacks at a point is missing there. It then needs no known error."""
    if points.cokrige is None:
        return points
    values, second = (
        np.where(np.isnan(each).any(axis=0), np.nan, each) for each in (points.values, points.cokrige)
    )
    error = None if points.error is None else np.where(np.isnan(values[0]), 0.0, points.error)
    return replace(points, values=values, cokrige=second, error=error)


def in_degrees(points: Observations) -> Observations:
    """Give longitude and latitude their CF names and units, however the file spelt them."""
    if not points.geographic:
        return points
    x, y, *z = points.description.coordinates
    if is_rotated("", x.get("standard_name", "")):
        return points
    if all(is_radians(about.get("units", "")) for about in (x, y)):
        locations = np.column_stack([to_degrees(points.locations[:, :2]), points.locations[:, 2:]])
        points = replace(points, locations=locations).noting("converted x and y from radians to degrees")
    coordinates = [x | DEGREES[0], y | DEGREES[1], *z]
    return replace(points, description=replace(points.description, coordinates=coordinates))


def _subset(points: Observations, size: int, selection: Selection) -> Observations:
    n, seed = len(points.rows), selection.seed
    if selection.subset_by == "region":
        shape = "an interval" if points.locations.shape[1] == 1 else "a square"
        drawn, how = sampling.region_subset(points.locations, size, seed), f"in {shape} about a random point"
    elif selection.subset_by == "blocks":
        drawn, how = sampling.block_subset(points.locations, size, seed, selection.block_size)
    else:
        drawn, how = sampling.random_subset(n, size, seed), "at random"
    return points.take(drawn).noting(f"drew {size} of {n} points {how}, with seed {seed}")


def _logarithms(points: Observations) -> Observations:
    if len(bad := points.rows[(points.values <= 0).any(axis=0)]):
        raise InputError(
            f"row {listing(bad, 5)} has a value that is not above zero, and so no logarithm: "
            "leave out --log, or mask those points"
        )
    description = replace(points.description, log=True)
    note = "took logarithms"
    if (second := description.cokrige_name) and not second.startswith("log("):
        note += f" of the value, and not of {second}: for those too, write --cokrige 'log({second})'"
    return replace(points, values=np.log(points.values), description=description).noting(note)


def _residuals(points: Observations) -> Observations:
    values = remove_plane(points.locations, points.values)
    description = replace(points.description, planes=fit_planes(points.locations, points.values).tolist())
    return replace(points, values=values, description=description).noting("removed the least-squares plane")
