"""The variable that gives each point its time, with CF times and dates in text taken in days."""

import netCDF4
import numpy as np
import pandas as pd
import xarray as xr

from mixfield.data.dates import HOW_TO_WRITE, USUAL_CALENDAR, date_attributes, days_of, time_notes
from mixfield.data.description import Attributes
from mixfield.data.names import matches
from mixfield.data.netcdf.file import attribute
from mixfield.data.netcdf.groups import full_name
from mixfield.data.netcdf.labels import labelling
from mixfield.data.netcdf.numbers import Slice
from mixfield.data.netcdf.slices import coordinate_slice
from mixfield.data.netcdf.variables import described, described_coordinate, has, named
from mixfield.errors import InputError

_DAY = 86_400


def _dimensions_called(dataset: xr.Dataset, name: str) -> list[str]:
    every = [str(dimension) for dimension in dataset.dims]
    return matches(full_name(name, every), every)


def has_time(dataset: xr.Dataset, name: str) -> bool:
    return has(dataset, name) or any(
        labelling(dataset, dimension) is not None for dimension in _dimensions_called(dataset, name)
    )


def time_variable(dataset: xr.Dataset, name: str, flag: str) -> xr.DataArray:
    """The variable of this name, or else the one that labels the dimension of this name."""
    if has(dataset, name) or not (found := _dimensions_called(dataset, name)):
        return named(dataset, name, flag, text=True)
    if (variable := labelling(dataset, found[0])) is None:
        raise InputError(
            f"the dimension {found[0]} has no variable that gives its positions: name a variable for {flag}"
        )
    return variable


def time_slice(variable: xr.DataArray, chosen: dict[str, int]) -> tuple[Slice, Attributes]:
    """The numbers, which are days since 1970-01-01 if they stand for dates, and their units."""
    if variable.dtype.kind not in "fiub":
        about = described(variable) | date_attributes()
        return Slice(_from_text(variable, chosen), time_notes(str(variable.name), about)), about
    part, units = coordinate_slice(variable, chosen), attribute(variable, "units")
    if " since " not in units:
        return part, described_coordinate(variable)
    calendar = attribute(variable, "calendar").lower() or "standard"
    try:
        start, later = np.asarray(netCDF4.num2date([0, 1], units, calendar))
    except (ValueError, OverflowError, TypeError):
        note = f"{variable.name} is taken as plain numbers of {units}, since those units define no dates"
        return Slice(part.numbers, [*part.notes, note]), described(variable)
    unit = (later - start).total_seconds()
    epoch = start.replace(year=1970, month=1, day=1, hour=0, minute=0, second=0, microsecond=0)
    origin = (start - epoch).total_seconds()
    numbers = part.numbers.to_numpy()
    # Whole seconds are exact, so one instant gives the same number of days from any units.
    days = numbers if (unit, origin) == (_DAY, 0) else (numbers * unit + origin) / _DAY
    about = described(variable) | date_attributes(
        USUAL_CALENDAR if start.calendar == "standard" else start.calendar
    )
    notes = [*part.notes, *time_notes(str(variable.name), about)]
    return Slice(xr.Variable(part.numbers.dims, days), notes), about


def _from_text(variable: xr.DataArray, chosen: dict[str, int]) -> xr.Variable:
    """WRF and MPAS write their times as text."""
    part = variable.variable.to_base_variable().isel(chosen, missing_dims="ignore")
    entries = (
        each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in part.values.flat
    )
    texts = pd.Series(list(entries), dtype=str).str.strip()
    days = days_of(texts)
    if len(bad := texts[np.isnan(days) & (texts != "")]):
        raise InputError(
            f"variable {variable.name} holds {bad.iloc[0][:40]!r}, which is neither a number nor an ISO "
            f"date: choose another variable, or {HOW_TO_WRITE}"
        )
    return xr.Variable(part.dims, days.reshape(part.shape))
