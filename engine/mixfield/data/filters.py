"""The steps that drop, move or merge points. Each notes what it did."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mixfield.arrays import Floats
from mixfield.data.longitudes import in_one_piece, wrap_longitudes
from mixfield.data.names import listing
from mixfield.data.observations import Observations
from mixfield.errors import InputError

_FILL_CODES = (-999.0, -999.9, -9999.0, -99999.0)


def keep(
    points: Observations, kept: NDArray[np.bool_], reason: str, *, name_rows: bool = False
) -> Observations:
    if kept.all():
        return points
    if not kept.any():
        raise InputError(f"no point is left after dropping the {len(kept)} {reason}: choose other data")
    dropped = points.rows[~kept]
    where = f" (row {listing(dropped, 5)})" if name_rows else ""
    return points.take(kept).noting(f"dropped {len(dropped)} point{'s' * (len(dropped) > 1)} {reason}{where}")


def drop_missing(points: Observations, columns: Floats, noun: str) -> Observations:
    return keep(points, np.asarray(~np.isnan(columns).any(axis=1)), f"with a missing {noun}", name_rows=True)


def require_finite(points: Observations, complaint: str) -> None:
    bad = points.rows[~np.isfinite(points.columns()).all(axis=1)]
    if len(bad):
        raise InputError(f"row {listing(bad, 5)} has {complaint}")


def note_fill_codes(points: Observations) -> Observations:
    columns = points.columns()
    for code in _FILL_CODES:
        if count := np.count_nonzero(columns == code):
            points = points.noting(
                f"{count} cells hold {code:g}, taken as a number: empty them if it means missing"
            )
    return points


def crop(points: Observations, bbox: tuple[float, float, float, float]) -> Observations:
    west, east, south, north = bbox
    if east < west:
        if not points.geographic:
            raise InputError(
                "--bbox has XMAX below XMIN, and x is not named as a longitude: give XMIN,XMAX,YMIN,YMAX"
            )
        east += 360  # A box from 170 to -170 crosses the date line, and ends at 190.
    moved = wrap_longitudes(points.locations, (west + east) / 2) if points.geographic else points.locations
    x, y = moved.T[:2]
    inside = (west <= x) & (x <= east) & (south <= y) & (y <= north)
    return _moved(keep(points, inside, "outside the bounding box"), moved[inside])


def join_longitudes(points: Observations) -> Observations:
    return _moved(points, in_one_piece(points.locations)) if points.geographic else points


def _moved(points: Observations, locations: Floats) -> Observations:
    x = locations[:, 0]
    if not (count := np.count_nonzero(x != points.locations[:, 0])):
        return points
    note = f"moved {count} longitudes by 360 degrees, so that all lie from {x.min():g} to {x.max():g}"
    return replace(points, locations=locations).noting(note)


def average_repeats(points: Observations) -> Observations:
    places = points.locations.copy()
    if points.geographic:
        places[:, 0] = np.where(np.abs(places[:, 1]) == 90, 0, places[:, 0] % 360)
    groups = pd.DataFrame(places).groupby(list(range(places.shape[1])), sort=False).ngroup()
    counts = np.bincount(groups)
    if counts.max() == 1:
        return points

    def means(columns: Floats) -> Floats:
        return np.array([np.bincount(groups, column) / counts for column in columns])

    averaged = replace(
        points.take(~groups.duplicated().to_numpy()),
        values=means(points.values),
        covariates=None if points.covariates is None else means(points.covariates.T).T,
    )
    return averaged.noting(
        f"averaged {counts[counts > 1].sum()} points at {np.count_nonzero(counts > 1)} repeated locations"
    )
