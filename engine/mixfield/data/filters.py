"""The steps that drop, move or merge points. Each notes what it did."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mixfield.arrays import Floats
from mixfield.data.dates import time_from_flag
from mixfield.data.longitudes import in_one_piece, wrap_longitudes
from mixfield.data.names import listing
from mixfield.data.observations import Observations
from mixfield.data.rounding import tolerances
from mixfield.errors import InputError

Box = tuple[float | str, ...]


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


def drop_without_time_or_error(points: Observations) -> Observations:
    """An error that is present must be a standard deviation."""
    if points.time is not None:
        points = drop_missing(points, points.time[:, None], "time")
    if points.error is not None:
        if len(negative := points.rows[points.error < 0]):
            raise InputError(
                f"row {listing(negative, 5)} has a negative error in {points.description.error_name}, which "
                "must hold standard deviations: mend it, or mark it as missing"
            )
        points = drop_missing(points, points.error[:, None], "error")
    return points


def require_finite(points: Observations, complaint: str) -> None:
    if not (finite := np.isfinite(points.columns())).all():
        raise InputError(f"row {listing(points.rows[~finite.all(axis=1)], 5)} has {complaint}")


def _edges(points: Observations, bbox: Box) -> list[float]:
    on_line = points.locations.shape[1] == 1
    if len(bbox) != (2 if on_line else 4):
        raise InputError(
            f"--bbox has {len(bbox)} edges, and the points have {points.locations.shape[1]} "
            + ("coordinate: give XMIN,XMAX" if on_line else "coordinates: give XMIN,XMAX,YMIN,YMAX")
        )
    about = points.description.coordinates[0]
    return [time_from_flag(edge, about, "--bbox") if isinstance(edge, str) else edge for edge in bbox]


def crop(points: Observations, bbox: Box) -> Observations:
    """Keep the points in the box, with those that only rounding has put outside it."""
    edges = _edges(points, bbox)
    west, east = edges[:2]
    if east < west:
        if not points.geographic:
            raise InputError(
                "--bbox has XMAX below XMIN, and x is not named as a longitude: give XMIN,XMAX"
                + ",YMIN,YMAX" * (len(edges) == 4)
            )
        east += 360  # A box from 170 to -170 crosses the date line, and ends at 190.
    places, slack = _about(points, edges)[:, :2], tolerances(points)[:2]
    low, high = np.array([west, *edges[2:3]]), np.array([east, *edges[3:]])
    inside = ((low - slack <= places) & (places <= high + slack)).all(axis=1)
    return keep(points, np.asarray(inside), "outside the bounding box")


def into_box(points: Observations, bbox: Box) -> Observations:
    """Shift longitudes by multiples of 360 degrees into the box that the points were cropped to."""
    return _moved(points, _about(points, _edges(points, bbox)))


def _about(points: Observations, edges: list[float]) -> Floats:
    west, east = edges[:2]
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
    """The mean of k values with independent errors e has the error sqrt(sum of e^2) / k."""
    places = np.column_stack([points.locations, *([] if points.time is None else [points.time])])
    if points.geographic:
        places[:, 0] = np.where(np.abs(places[:, 1]) == 90, 0, _meridians(points))
    groups = pd.DataFrame(places).groupby(list(range(places.shape[1])), sort=False).ngroup()
    counts = np.bincount(groups)
    if counts.max() == 1:
        return points

    def means(columns: Floats) -> Floats:
        """Of those that are not missing."""
        with np.errstate(invalid="ignore"):
            return np.array(
                [np.bincount(groups, np.nan_to_num(c)) / np.bincount(groups, ~np.isnan(c)) for c in columns]
            )

    observed = np.bincount(groups, ~np.isnan(points.values[0])).clip(1)

    averaged = replace(
        points.take(~groups.duplicated().to_numpy()),
        values=means(points.values),
        covariates=None if points.covariates is None else means(points.covariates.T).T,
        error=None if points.error is None else np.sqrt(np.bincount(groups, points.error**2)) / observed,
        cokrige=None if points.cokrige is None else means(points.cokrige),
    )
    return averaged.noting(
        f"averaged {counts[counts > 1].sum()} points at {np.count_nonzero(counts > 1)} repeated locations"
        + " and times" * (points.time is not None)
    )
