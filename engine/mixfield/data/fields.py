"""Simulated fields as files: a table, or NetCDF that follows the CF conventions."""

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
from mixfield.data.output import TABLES, atomic_path, write_netcdf, write_table
from mixfield.errors import InputError
from mixfield.inference.results import Simulation, numbered

if TYPE_CHECKING:
    from mixfield.data.observations import Observations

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


def check_column_names(time: str | None, error: str | None, path: Path, second: str | None = None) -> None:
    """Refuse names under which `write_simulation` could not write the other columns."""
    if second is not None and second in (time, error):
        raise InputError(f"--cokrige {second} has the name of another column: use another")
    for flag, name in (("--time", time), ("--error", error), ("--cokrige", second)):
        if name is None:
            continue
        if _RESERVED.fullmatch(bare(name)) or bare(name) in X_NAMES | Y_NAMES:
            raise InputError(
                f"{flag} {name} is a name that the output needs for its coordinates or values: use another"
            )
        if not name.isprintable() or name != name.strip() or not name:
            raise InputError(f"{flag} {name!r} cannot head a column: use a name of letters and digits")
        if path.suffix.lower() not in TABLES and not _NETCDF_NAME.fullmatch(name):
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
    cokrige_name: str | None = None,
) -> None:
    """`sites` are the user's own. The file keeps their units, and whether they are longitude and latitude.

    Any times and errors are written under the names given, so that the same flags read them.
    """
    as_table, description = path.suffix.lower() in TABLES, sites.description if sites else Description()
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
    fields = {"value": simulation.values}
    if cokrige_name and simulation.cokrige is not None:
        fields[cokrige_name] = simulation.cokrige
    if as_table:
        _write_fields(places, fields, errors, path)
        return
    dataset = xr.Dataset(
        {name: (("replicate", "point"), values) for name, values in fields.items()}
        | {name: ("point", column) for name, column in errors.items()},
        coords={name: ("point", *column) for name, column in places.items()}
        | {"replicate": np.arange(len(simulation.values))},
        attrs={
            key: name for key, name in (("time_variable", time_name), ("error_variable", error_name)) if name
        },
    )
    write_netcdf(dataset, path, kind="simulation", settings=settings)


def _write_fields(
    places: Mapping[str, tuple[Floats, Attributes]],
    fields: Mapping[str, Floats],
    errors: Mapping[str, Floats],
    path: Path,
) -> None:
    # A table cannot name its calendar, so the dates of an unusual one stay numbers of days.
    before = [
        as_written(column, about if calendar_of(about) == USUAL_CALENDAR else {})
        for column, about in places.values()
    ]
    after = [column.tolist() for column in errors.values()]
    names = [each for name, rows in fields.items() for each in numbered(name, rows)]
    values = np.vstack(list(fields.values())) if len(fields) > 1 else fields["value"]
    if path.suffix.lower() != ".csv":
        write_table(
            pd.DataFrame(dict(zip((*places, *names, *errors), (*before, *values, *after), strict=True))), path
        )
        return
    # pandas would take several times the fields' memory to write so wide a table.
    with atomic_path(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        # A spreadsheet would take a name that starts with one of these signs for a formula.
        writer.writerow("'" * name.startswith(tuple("=+-@")) + name for name in (*places, *names, *errors))
        writer.writerows(
            [*(column[at] for column in before), *row.tolist(), *(column[at] for column in after)]
            for at, row in enumerate(values.T)
        )
