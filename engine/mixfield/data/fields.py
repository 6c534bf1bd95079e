"""Simulated fields and predictions as files: CSV, or NetCDF that follows the CF conventions."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from mixfield.arrays import Floats
from mixfield.data.description import Description
from mixfield.data.output import atomic_path, write_netcdf
from mixfield.inference.results import Prediction, Simulation

if TYPE_CHECKING:
    from mixfield.data.observations import Observations
    from mixfield.data.targets import Targets


def fields_dataset(locations: Floats, values: Floats, description: Description | None = None) -> xr.Dataset:
    """The layout that the reader takes without being told anything."""
    coordinates = {axis: ("point", column) for axis, column in zip("xyz", locations.T, strict=False)}
    dataset = xr.Dataset(
        {"value": (("replicate", "point"), values)},
        coords={**coordinates, "replicate": np.arange(len(values))},
    )
    if description is not None:
        dataset.attrs["description"] = description.to_json()
        for axis, about in zip("xyz", description.coordinates, strict=False):
            dataset[axis].attrs = about
    return dataset


def write_simulation(
    simulation: Simulation, path: Path, settings: Mapping[str, Any], sites: "Observations | None" = None
) -> None:
    """`sites` are the user's own. The file keeps their units, and whether they are longitude and latitude."""
    locations, values = simulation.locations, simulation.values
    if path.suffix.lower() == ".csv":
        axes = ["longitude", "latitude", "z"] if sites and sites.geographic else ["x", "y", "z"]
        names = [f"value_{number}" for number in range(len(values))] if len(values) > 1 else ["value"]
        # pandas would take several times the fields' memory to write so wide a table.
        with atomic_path(path) as temporary, temporary.open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow([*axes[: locations.shape[1]], *names])
            writer.writerows(
                place.tolist() + row.tolist() for place, row in zip(locations, values.T, strict=True)
            )
    else:
        dataset = fields_dataset(locations, values)
        for axis, about in zip("xyz", sites.description.coordinates if sites else (), strict=False):
            dataset[axis].attrs = about
        write_netcdf(dataset, path, kind="simulation", settings=settings)


def write_prediction(
    targets: "Targets",
    prediction: Prediction,
    draws: Floats | None,
    description: Description,
    path: Path,
    settings: Mapping[str, Any],
) -> None:
    if path.suffix.lower() == ".csv":
        columns = {"mean": prediction.mean, "variance": prediction.variance}
        _write_csv(
            targets.points.locations, columns | ({} if draws is None else _numbered("draw", draws)), path
        )
    else:
        dataset = _prediction_dataset(targets, prediction, draws, description)
        write_netcdf(dataset, path, kind="prediction", settings=settings)


def _prediction_dataset(
    targets: "Targets", prediction: Prediction, draws: Floats | None, description: Description
) -> xr.Dataset:
    dataset, dimensions, quantity = targets.frame.copy(), tuple(targets.sizes), description.quantity
    name = quantity.get("long_name", "value")
    shared = {"grid_mapping": str(*dataset.data_vars)} if dataset.data_vars else {}
    about_variance = {"long_name": f"kriging variance of {name}"}
    if units := quantity.get("units"):
        about_variance["units"] = units if units == "1" else f"({units})^2"
    about_mean = quantity | {"long_name": f"kriging mean of {name}", "ancillary_variables": "variance"}
    dataset["mean"] = (dimensions, targets.spread(prediction.mean), about_mean | shared)
    dataset["variance"] = (dimensions, targets.spread(prediction.variance), about_variance | shared)
    if draws is not None:
        about_draws = quantity | {"long_name": f"conditional simulation of {name}"}
        dataset["draw"] = (("realisation", *dimensions), targets.spread(draws), about_draws | shared)
    for scalar, saved in description.scalars.items():
        if scalar not in dataset.variables and scalar not in dataset.dims:
            dataset.coords[scalar] = xr.Variable((), saved["data"], saved["attrs"])
    for coordinate in dataset.coords.values():
        if not coordinate.isnull().any():
            coordinate.encoding["_FillValue"] = None
    return dataset.assign_attrs(
        Conventions="CF-1.10", title=f"Kriging of {name}", source="mixfield", history="mixfield predict"
    )


def _numbered(name: str, rows: Floats) -> dict[str, Floats]:
    return {f"{name}_{number}": row for number, row in enumerate(rows)}


def _write_csv(locations: Floats, columns: dict[str, Floats], path: Path) -> None:
    with atomic_path(path) as temporary:
        pd.DataFrame(dict(zip("xyz", locations.T, strict=False)) | columns).to_csv(temporary, index=False)
