"""Changes of origin and units. Values are (n,) or (replicates, n), and keep their shape."""

import numpy as np

from mixfield.arrays import Floats
from mixfield.errors import InputError


def scale_to_unit_square(locations: Floats) -> Floats:
    """Shift to the origin and divide by the longest side: one factor, so that distances keep their ratios."""
    side = np.ptp(locations, axis=0).max()
    if side == 0:
        raise InputError("all the points are at one location: choose a wider region or more points")
    scaled: Floats = (locations - locations.min(axis=0)) / side
    return scaled


def fit_planes(locations: Floats, values: Floats) -> Floats:
    """Each field's least-squares plane, as an intercept and a slope for each coordinate."""
    centre = locations.mean(axis=0)
    slopes = np.linalg.lstsq(locations - centre, (values - values.mean(axis=-1, keepdims=True)).T)[0].T
    intercepts = np.asarray(values.mean(axis=-1) - slopes @ centre)
    return np.concatenate([intercepts[..., None], slopes], axis=-1)


def plane_heights(planes: Floats, locations: Floats) -> Floats:
    return planes[..., :1] + planes[..., 1:] @ locations.T


def remove_plane(locations: Floats, values: Floats) -> Floats:
    """The residuals from each field's least-squares plane."""
    design = np.column_stack([np.ones(len(locations)), scale_to_unit_square(locations)])
    coefficients = np.linalg.lstsq(design, values.T)[0]
    residuals: Floats = values - (design @ coefficients).T
    # What is left of an exact plane is rounding, which standardising would pass off as a field.
    if np.any(np.ptp(residuals, axis=-1) <= 64 * np.finfo(float).eps * np.abs(values).max(axis=-1)):
        raise InputError("the values are constant or lie on a plane, so nothing is left: choose other data")
    return residuals


def standardise(values: Floats) -> Floats:
    """Give each field mean 0 and standard deviation 1. Beside a second variable, some values may be NaN."""
    if np.any(np.nanmin(values, axis=-1) == np.nanmax(values, axis=-1)):
        raise InputError("the values are constant, so they cannot be standardised: choose other data")
    centred = values - np.nanmean(values, axis=-1, keepdims=True)
    scaled: Floats = centred / np.nanstd(centred, axis=-1, keepdims=True)
    return scaled
