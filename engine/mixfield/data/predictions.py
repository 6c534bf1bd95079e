"""Predictions as files: a table, a GeoTIFF, or NetCDF that follows the CF conventions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mixfield.arrays import Floats
from mixfield.data.dates import as_written
from mixfield.data.description import Attributes, Description
from mixfield.data.extras import require
from mixfield.data.observations import Observations
from mixfield.data.output import TABLES, settings_as_json, write_netcdf, write_table
from mixfield.data.raster import crs
from mixfield.data.raster.writing import Lattice, write_geotiff
from mixfield.data.targets import Targets
from mixfield.errors import InputError, caution
from mixfield.inference.results import Prediction

RASTERS = (".tif", ".tiff")

Layers = dict[str, tuple[Floats, Attributes]]
"""A number for each target, and what it is, by the name of its column."""


def layers_of(
    prediction: Prediction,
    quantity: Attributes,
    quantiles: tuple[float, ...] = (),
    levels: tuple[float, ...] = (),
) -> Layers:
    name = quantity.get("long_name", "value")
    name += f", averaged over blocks of width {prediction.block:g}" if prediction.block else ""
    about_variance = {"long_name": f"kriging variance of {name}"}
    if units := quantity.get("units"):
        about_variance["units"] = units if units == "1" else f"({units})^2"
    about_mean = quantity | {"long_name": f"kriging mean of {name}", "ancillary_variables": "variance"}
    layers = {"mean": (prediction.mean, about_mean), "variance": (prediction.variance, about_variance)}
    for each in quantiles:
        layers[f"q{each:.15g}"] = (
            prediction.quantile(each),
            quantity | {"long_name": f"{each:g} quantile of {name}"},
        )
    for each in levels:
        about = {"long_name": f"probability of a value above {each:.15g}", "units": "1"}
        layers[f"p_above_{each:.15g}"] = prediction.exceedance(each), about
    return layers


def places_of(points: Observations, data: Description) -> dict[str, Any]:
    """The coordinates and the time, as the first columns of a table."""
    places: dict[str, Any] = dict(zip("xyz", points.locations.T, strict=False))
    if len(places) == 1:
        places["x"] = as_written(places["x"], data.coordinates[0])
    return places if points.time is None else places | {"time": as_written(points.time, data.time)}


class PredictionFile:
    """It is made before the kriging, so that targets which cannot be written are refused at once."""

    def __init__(
        self, path: Path, targets: Targets, data: Observations, given_crs: str | None = None
    ) -> None:
        self._path, self._targets, self._description = path, targets, data.description
        kind = path.suffix.lower()
        if given_crs is not None and kind in TABLES:
            raise InputError("a table cannot hold --crs: leave it out, or write a GeoTIFF or a NetCDF file")
        self._crs = crs.for_output(given_crs, targets.points, data) if given_crs or kind in RASTERS else ""
        self._lattice = Lattice.of(targets.points, targets.places) if kind in RASTERS else None
        if self._lattice and require("rasterio") and not self._crs:
            caution(f"{path} will have no coordinate reference system, so a GIS cannot place it: give --crs")

    def write(
        self, layers: Layers, draws: Floats | None, quantity: Attributes, settings: Mapping[str, Any]
    ) -> None:
        about = quantity | {"long_name": f"conditional simulation of {quantity.get('long_name', 'value')}"}
        every = layers | {f"draw_{at}": (row, about) for at, row in enumerate(() if draws is None else draws)}
        if self._lattice:
            tags = {"kind": "prediction", "settings": settings_as_json(settings)}
            write_geotiff(self._lattice, every, self._crs, self._path, tags)
        elif self._path.suffix.lower() in TABLES:
            columns = {name: numbers for name, (numbers, _) in every.items()}
            write_table(
                pd.DataFrame(places_of(self._targets.points, self._description) | columns), self._path
            )
        else:
            dataset = self._dataset(layers if draws is None else layers | {"draw": (draws, about)})
            title = f"Kriging of {quantity.get('long_name', 'value')}"
            dataset.attrs |= {
                "Conventions": "CF-1.10",
                "title": title,
                "source": "mixfield",
                "history": "mixfield predict",
            }
            write_netcdf(dataset, self._path, kind="prediction", settings=settings)

    def _dataset(self, layers: Layers) -> xr.Dataset:
        targets = self._targets
        dataset = targets.frame.copy()
        if self._crs:
            dataset = dataset.drop_vars(dataset.data_vars).assign(
                crs=((), np.int32(0), crs.parse(self._crs).to_cf())
            )
        shared = {"grid_mapping": str(*dataset.data_vars)} if dataset.data_vars else {}
        for name, (numbers, about) in layers.items():
            dimensions = (*["realisation"] * (numbers.ndim - 1), *targets.sizes)
            dataset[name] = dimensions, targets.spread(numbers), about | shared
        for scalar, saved in self._description.scalars.items():
            if scalar not in dataset.variables and scalar not in dataset.dims:
                dataset.coords[scalar] = xr.Variable((), saved["data"], saved["attrs"])
        for coordinate in dataset.coords.values():
            if not coordinate.isnull().any():
                coordinate.encoding["_FillValue"] = None
        return dataset
