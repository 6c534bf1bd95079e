"""Distances. Locations become Euclidean points, so that ordering and neighbours need no special cases."""

import numpy as np

from mixfield.arrays import Floats
from mixfield.errors import InputError

DISTANCES = ("euclidean", "great-circle", "chordal")
EARTH_RADIUS = 6371.0


def embed(locations: Floats, distance: str) -> Floats:
    """Points whose straight-line distance is the Euclidean or the chordal one, the latter in km."""
    if distance == "euclidean":
        return np.ascontiguousarray(locations)
    if locations.shape[1] != 2:
        raise InputError(
            f"{distance} distance takes longitude and latitude alone: use euclidean in 1-D or 3-D"
        )
    if np.abs(locations[:, 1]).max() > 90 or np.abs(locations[:, 0]).max() > 720:
        raise InputError(
            f"{distance} distance takes x as longitude and y as latitude, in degrees, but x reaches "
            f"{np.abs(locations[:, 0]).max():g} and y {np.abs(locations[:, 1]).max():g}: "
            "swap them, or use euclidean distance"
        )
    # One place must give one point, be it a pole or a longitude written in two ways.
    longitude = np.radians(np.round(locations[:, 0] % 360, 11) % 360)
    latitude = np.radians(locations[:, 1])
    ring = np.where(np.abs(locations[:, 1]) == 90, 0.0, np.cos(latitude))
    unit = np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
    return np.asarray(EARTH_RADIUS * unit + 0.0)  # Adding zero turns -0 into 0.


def chords_to_arcs(squares: Floats) -> None:
    """Turn squared chordal distances into squared great-circle ones, in place."""
    np.sqrt(squares, out=squares)
    squares *= 0.5 / EARTH_RADIUS
    np.arcsin(squares.clip(0.0, 1.0, out=squares), out=squares)
    squares *= 2 * EARTH_RADIUS
    np.square(squares, out=squares)
