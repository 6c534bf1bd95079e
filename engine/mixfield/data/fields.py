"""Simulated fields and predictions as files: CSV, or NetCDF that follows the CF conventions."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from mixfield.arrays import Floats
from mixfield.data.dates import USUAL_CALENDAR, as_written, calendar_of
from mixfield.data.description import Attributes, Description
from mixfield.data.names import X_NAMES, Y_NAMES, bare
from mixfield.data.output import atomic_path, write_netcdf
from mixfield.errors import InputError
from mixfield.inference.results import Prediction, Simulation

if TYPE_CHECKING:
    from mixfield.data.observations import Observations
    from mixfield.data.targets import Targets

_RESERVED = re.compile(r"z|value(_[0-9]+)?|point|replicate")
_NETCDF_NAME = re.compile(r"\w[^/]{0,60}")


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


def check_column_names(time: str | None, error: str | None, path: Path) -> None:
    """Refuse names under which `write_simulation` could not write the times and the errors."""
    for flag, name in (("--time", time), ("--error", error)):
        if name is None:
            continue
        if _RESERVED.fullmatch(bare(name)) or bare(name) in X_NAMES | Y_NAMES:
            raise InputError(
                f"{flag} {name} is a name that the output needs for its coordinates or values: use another"
            )
        if not name.isprintable() or name != name.strip() or not name:
            raise InputError(f"{flag} {name!r} cannot head a column: use a name of letters and digits")
        if path.suffix.lower() != ".csv" and not _NETCDF_NAME.fullmatch(name):
            raise InputError(
                f"{flag} {name!r} cannot name a NetCDF variable: write a CSV file, or use a shorter name "
                "that starts with a letter and has no /"
            )


def write_simulation(
    simulation: Simulation,
    path: Path,
    settings: Mapping[str, Any],
    sites: "Observations | None" = None,
    *,
    time_name: str | None = None,
    error_name: str | None = None,
) -> None:
    """`sites` are the user's own. The file keeps their units, and whether they are longitude and latitude.

    Any times and errors are written under the names given, so that the same flags read them.
    """
    as_table, description = path.suffix.lower() == ".csv", sites.description if sites else Description()
    axes = ["longitude", "latitude", "z"] if as_table and sites and sites.geographic else ["x", "y", "z"]
    if time_name and simulation.time is None:  # The time is the only coordinate.
        axes, time_name = [time_name], None
    about = description.coordinates or [{}] * len(axes)
    places = {
        name: (column, known)
        for name, column, known in zip(axes, simulation.locations.T, about, strict=False)
    }
    if time_name and simulation.time is not None:
        places[time_name] = simulation.time, description.time
    errors = {error_name: simulation.error} if error_name and simulation.error is not None else {}
    if as_table:
        _write_fields(places, simulation.values, errors, path)
        return
    dataset = xr.Dataset(
        {"value": (("replicate", "point"), simulation.values)}
        | {name: ("point", column) for name, column in errors.items()},
        coords={name: ("point", *column) for name, column in places.items()}
        | {"replicate": np.arange(len(simulation.values))},
        attrs={
            key: name for key, name in (("time_variable", time_name), ("error_variable", error_name)) if name
        },
    )
    write_netcdf(dataset, path, kind="simulation", settings=settings)


def _write_fields(
    places: Mapping[str, tuple[Floats, Attributes]], values: Floats, errors: Mapping[str, Floats], path: Path
) -> None:
    # A table cannot name its calendar, so the dates of an unusual one stay numbers of days.
    before = [
        as_written(column, about if calendar_of(about) == USUAL_CALENDAR else {})
        for column, about in places.values()
    ]
    after = [column.tolist() for column in errors.values()]
    names = [f"value_{number}" for number in range(len(values))] if len(values) > 1 else ["value"]
    # pandas would take several times the fields' memory to write so wide a table.
    with atomic_path(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        # A spreadsheet would take a name that starts with one of these signs for a formula.
        writer.writerow("'" * name.startswith(tuple("=+-@")) + name for name in (*places, *names, *errors))
        writer.writerows(
            [*(column[at] for column in before), *row.tolist(), *(column[at] for column in after)]
            for at, row in enumerate(values.T)
        )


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
            targets.points, description, columns | ({} if draws is None else _numbered("draw", draws)), path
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


def _write_csv(points: "Observations", data: Description, columns: dict[str, Floats], path: Path) -> None:
    places: dict[str, Any] = dict(zip("xyz", points.locations.T, strict=False))
    if len(places) == 1:
        places["x"] = as_written(places["x"], data.coordinates[0])
    if points.time is not None:
        places["time"] = as_written(points.time, data.time)
    with atomic_path(path) as temporary:
        pd.DataFrame(places | columns).to_csv(temporary, index=False)
