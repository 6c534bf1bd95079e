"""The steps that drop, move or merge points. Each notes what it did."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mixfield.arrays import Floats
from mixfield.data.longitudes import in_one_piece, wrap_longitudes
from mixfield.data.names import listing
from mixfield.data.observations import Observations
from mixfield.data.rounding import tolerances
from mixfield.errors import InputError


def keep(
    points: Observations, kept: NDArray[np.bool_], reason: str, *, name_rows: bool = False
) -> Observations:
    if kept.all():
        return points
    if not kept.any():
        warnings = "".join(f"\n{note}" for note in points.notes if note.startswith("warning: "))
        raise InputError(
            f"no point is left after dropping the {len(kept)} {reason}: choose other data{warnings}"
        )
    dropped = points.rows[~kept]
    where = f" (row {listing(dropped, 5)})" if name_rows else ""
    return points.take(kept).noting(f"dropped {len(dropped)} point{'s' * (len(dropped) > 1)} {reason}{where}")


def drop_missing(points: Observations, columns: Floats, noun: str) -> Observations:
    if not (missing := np.isnan(columns)).any():
        return points
    return keep(points, np.asarray(~missing.any(axis=1)), f"with a missing {noun}", name_rows=True)


def require_finite(points: Observations, complaint: str) -> None:
    if not (finite := np.isfinite(points.columns())).all():
        raise InputError(f"row {listing(points.rows[~finite.all(axis=1)], 5)} has {complaint}")


def crop(points: Observations, bbox: tuple[float, float, float, float]) -> Observations:
    """Keep the points in the box, with those that only rounding has put outside it."""
    west, east, south, north = bbox
    if east < west:
        if not points.geographic:
            raise InputError(
                "--bbox has XMAX below XMIN, and x is not named as a longitude: give XMIN,XMAX,YMIN,YMAX"
            )
        east += 360  # A box from 170 to -170 crosses the date line, and ends at 190.
    x, y = _about(points, bbox).T[:2]
    across, up = tolerances(points)[:2]
    inside = (west - across <= x) & (x <= east + across) & (south - up <= y) & (y <= north + up)
    return keep(points, inside, "outside the bounding box")


def into_box(points: Observations, bbox: tuple[float, float, float, float]) -> Observations:
    """Shift longitudes by multiples of 360 degrees into the box that the points were cropped to."""
    return _moved(points, _about(points, bbox))


def _about(points: Observations, bbox: tuple[float, float, float, float]) -> Floats:
    west, east = bbox[:2]
    middle = (west + (east + 360 if east < west else east)) / 2
    return wrap_longitudes(points.locations, middle) if points.geographic else points.locations


def join_longitudes(points: Observations) -> Observations:
    return _moved(points, in_one_piece(points.locations)) if points.geographic else points


def _moved(points: Observations, locations: Floats) -> Observations:
    x = locations[:, 0]
    if not (count := np.count_nonzero(x != points.locations[:, 0])):
        return points
    note = f"moved {count} longitudes by 360 degrees, so that all lie from {x.min():g} to {x.max():g}"
    return replace(points, locations=locations).noting(note)


def _meridians(points: Observations) -> Floats:
    """Longitudes from 0 to 360. Where a grid overlaps itself, 0.1 and 360.1 become the same number."""
    longitudes = points.locations[:, 0]
    if np.ptp(longitudes) < 359.99:
        return longitudes % 360
    tolerance = tolerances(points)[0]
    distinct, which = np.unique((longitudes + tolerance) % 360, return_inverse=True)
    starts = np.diff(distinct, prepend=-np.inf) > tolerance
    return np.asarray(distinct[starts][np.cumsum(starts) - 1][which])


def average_repeats(points: Observations) -> Observations:
    places = points.locations.copy()
    if points.geographic:
        places[:, 0] = np.where(np.abs(places[:, 1]) == 90, 0, _meridians(points))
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
