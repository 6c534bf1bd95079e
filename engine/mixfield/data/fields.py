"""Fields and predictions as files: x, y and perhaps z, then variables along the points."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mixfield.arrays import Floats
from mixfield.data.output import atomic_path, write_netcdf
from mixfield.inference.results import Prediction, Simulation


def _coordinates(locations: Floats) -> dict[str, tuple[str, Floats]]:
    return {axis: ("point", column) for axis, column in zip("xyz", locations.T, strict=False)}


def fields_dataset(locations: Floats, values: Floats) -> xr.Dataset:
    """The layout that the reader takes without being told anything."""
    return xr.Dataset(
        {"value": (("replicate", "point"), values)},
        coords={**_coordinates(locations), "replicate": np.arange(len(values))},
    )


def write_simulation(simulation: Simulation, path: Path, settings: Mapping[str, Any]) -> None:
    dataset = fields_dataset(simulation.locations, simulation.values)
    if path.suffix.lower() == ".csv" and len(simulation.values) == 1:
        dataset = dataset.squeeze("replicate")
    _write(dataset, path, "simulation", settings)


def write_prediction(
    targets: Floats, prediction: Prediction, draws: Floats | None, path: Path, settings: Mapping[str, Any]
) -> None:
    dataset = xr.Dataset(
        {"mean": ("point", prediction.mean), "variance": ("point", prediction.variance)},
        coords=_coordinates(targets),
    )
    if draws is not None:
        dataset["draw"] = (("realisation", "point"), draws)
    _write(dataset, path, "prediction", settings)


def _write(dataset: xr.Dataset, path: Path, kind: str, settings: Mapping[str, Any]) -> None:
    if path.suffix.lower() != ".csv":
        write_netcdf(dataset, path, kind=kind, settings=settings)
        return
    columns = {axis: dataset[axis].values for axis in "xyz" if axis in dataset.coords}
    for name, variable in dataset.data_vars.items():
        if variable.ndim == 1:
            columns[str(name)] = variable.values
        else:
            columns |= {f"{name}_{number}": row for number, row in enumerate(variable.values)}
    with atomic_path(path) as temporary:
        pd.DataFrame(columns).to_csv(temporary, index=False)
