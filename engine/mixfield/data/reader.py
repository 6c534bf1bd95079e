"""The one reader, for commands and campaigns: a file becomes the points that a selection asks for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mixfield.arrays import Floats
from mixfield.data.columns import table_observations, table_targets
from mixfield.data.names import listing
from mixfield.data.netcdf import is_netcdf, netcdf_observations
from mixfield.data.observations import Observations
from mixfield.data.sampling import random_subset
from mixfield.data.selection import Selection
from mixfield.errors import InputError

__all__ = ["Observations", "read_observations", "read_targets", "wrap_longitudes"]

Box = tuple[float, float, float, float]
_FILL_CODES = (-999.0, -999.9, -9999.0, -99999.0)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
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


def read_observations(path: Path, selection: Selection) -> Observations:
    """Read a table or a NetCDF file; then mask, crop, drop what is missing, average and subset, in turn."""
    path = Path(path)
    with _reading(path):
        points, mask = (netcdf_observations if is_netcdf(path) else table_observations)(path, selection)
        total = len(points.rows)
        if selection.covariates:
            points = points.noting(f"covariates: {listing(selection.covariates)}")
        if mask is not None:
            points = _keep(points, mask > 0.5, f"where {selection.mask} is not above 0.5")
        points = _keep(points, _complete(points.locations), "with a missing coordinate", name_rows=True)
        if selection.bbox is not None:
            points = _crop(points, selection.bbox)
        points = _keep(points, _complete(points.columns()), "with a missing value", name_rows=True)
        _require_finite(points, "an infinite number: mend it, or mark it as missing")
        for code in _FILL_CODES:
            if count := np.count_nonzero(points.columns() == code):
                points = points.noting(
                    f"{count} cells hold {code:g}, taken as a number: empty them if it means missing"
                )
        if selection.average_repeats:
            points = _average_repeats(points)
        if selection.subset is not None:
            drawn = random_subset(len(points.rows), selection.subset, selection.seed)
            note = (
                f"drew {selection.subset} of {len(points.rows)} points at random, with seed {selection.seed}"
            )
            points = points.take(drawn).noting(note)
        return points.noting(f"used {len(points.rows)} of {total} points")


def read_targets(
    path: Path, coordinates: tuple[str, ...] = (), covariates: tuple[str, ...] = ()
) -> Observations:
    """Read every row of a table, in its order. `coordinates` are the observations' own."""
    path = Path(path)
    with _reading(path):
        if is_netcdf(path):
            raise InputError("targets cannot come from a NetCDF file: give a table with columns x and y")
        targets = table_targets(path, coordinates, covariates)
        _require_finite(
            targets, "a missing or infinite number, and every target needs all of its own: mend or remove it"
        )
        return targets.noting(f"{len(targets.rows)} targets")


def _complete(columns: Floats) -> NDArray[np.bool_]:
    return np.asarray(~np.isnan(columns).any(axis=1))


def _require_finite(points: Observations, complaint: str) -> None:
    bad = points.rows[~np.isfinite(points.columns()).all(axis=1)]
    if len(bad):
        raise InputError(f"row {listing(bad, 5)} has {complaint}")


def _keep(
    points: Observations, keep: NDArray[np.bool_], reason: str, *, name_rows: bool = False
) -> Observations:
    if keep.all():
        return points
    if not keep.any():
        raise InputError(f"no point is left after dropping the {len(keep)} {reason}: choose other data")
    dropped = points.rows[~keep]
    where = f" (row {listing(dropped, 5)})" if name_rows else ""
    return points.take(keep).noting(f"dropped {len(dropped)} point{'s' * (len(dropped) > 1)} {reason}{where}")


def _east(bbox: Box) -> float:
    """A box that runs from 170 to -170 crosses the date line, and ends at 190."""
    return bbox[1] + 360 if bbox[1] < bbox[0] else bbox[1]


def wrap_longitudes(locations: Floats, bbox: Box) -> Floats:
    """Move longitudes by whole turns to within 180 degrees of the box's middle, keeping it in one piece."""
    wrapped = locations.copy()
    wrapped[:, 0] -= 360 * np.round((locations[:, 0] - (bbox[0] + _east(bbox)) / 2) / 360)
    return wrapped


def _crop(points: Observations, bbox: Box) -> Observations:
    if not points.geographic and bbox[1] < bbox[0]:
        raise InputError(
            "--bbox has XMAX below XMIN, and x is not named as a longitude: give XMIN,XMAX,YMIN,YMAX"
        )
    locations = wrap_longitudes(points.locations, bbox) if points.geographic else points.locations
    x, y = locations.T[:2]
    inside = (bbox[0] <= x) & (x <= _east(bbox)) & (bbox[2] <= y) & (y <= bbox[3])
    if moved := np.count_nonzero(inside & (x != points.locations[:, 0])):
        points = points.noting(
            f"moved {moved} longitudes by 360 degrees, into {bbox[0]:g} to {_east(bbox):g}"
        )
    return _keep(replace(points, locations=locations), inside, "outside the bounding box")


def _average_repeats(points: Observations) -> Observations:
    places = points.locations.copy()
    if points.geographic:
        places[:, 0] = np.where(np.abs(places[:, 1]) == 90, 0, places[:, 0] % 360)
    _, first, group, counts = np.unique(
        places, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    if counts.max() == 1:
        return points
    order = np.argsort(first)

    def means(columns: Floats) -> Floats:
        return np.array([(np.bincount(group, column) / counts)[order] for column in columns])

    averaged = replace(
        points.take(first[order]),
        values=means(points.values),
        covariates=None if points.covariates is None else means(points.covariates.T).T,
    )
    return averaged.noting(
        f"averaged {counts[counts > 1].sum()} points at {np.count_nonzero(counts > 1)} repeated locations"
    )
