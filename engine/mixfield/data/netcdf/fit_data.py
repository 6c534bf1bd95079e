"""A fit file as DATA: it holds the points that were fitted, with their covariates, times and errors."""

import json
from dataclasses import replace
from pathlib import Path

import xarray as xr

from mixfield.data.description import Description
from mixfield.data.names import described, find, matches
from mixfield.data.netcdf.file import attribute, is_netcdf, opened
from mixfield.data.selection import Selection
from mixfield.errors import InputError
from mixfield.model.terms import indicator_names


def is_fit(dataset: xr.Dataset) -> bool:
    return attribute(dataset, "kind") == "fit" and "format_version" in dataset.attrs


def brought_by(path: Path) -> set[str]:
    """The variables of a fit file, and nothing for any other."""
    if not is_netcdf(path):
        return set()
    with opened(path) as dataset:
        return set(map(str, dataset.variables)) if is_fit(dataset) else set()


def covariate_names(dataset: xr.Dataset) -> list[str]:
    """Format version 1 has them among the command's settings. A fit of plain arrays has none."""
    if "covariate" in dataset.variables:
        return [str(name) for name in dataset["covariate"].to_numpy()]
    settings = json.loads(dataset.attrs.get("settings", "{}"))
    names = list(settings.get("input", {}).get("covariates", ()))
    return names if len(names) == dataset.sizes.get("covariate") else []


def stored_description(dataset: xr.Dataset) -> Description:
    """A fit of plain arrays has no names of its own for its times and errors."""
    saved = Description.from_json(dataset.attrs.get("description", "{}"))
    return replace(
        saved,
        time_name=saved.time_name or "time" if "time" in dataset.variables else None,
        error_name=saved.error_name or "error" if "error" in dataset.variables else None,
    )


def stored_selection(dataset: xr.Dataset, selection: Selection) -> Selection:
    """With the fit's own times and errors. A flag may repeat the name that they were fitted under."""
    saved = stored_description(dataset)
    series = saved.names if len(saved.names) == 1 and not saved.time_name else []
    for role, own, others in (
        ("time", saved.time_name, series),
        ("error", saved.error_name, []),
        ("cokrige", saved.cokrige_name, []),
    ):
        given, known = getattr(selection, role), [own, role] if own else others
        if given and not matches(given, [*known, *(described(name)["long_name"] for name in known)]):
            raise InputError(
                f"this fit was not made with --{role} {given}: leave the flag out, since a fit brings its "
                "own times, errors and second variable, or give the file that has that column as DATA"
            )
    return replace(
        selection,
        time=saved.time_name and "time",
        error=saved.error_name and "error",
        cokrige=saved.cokrige_name and "cokrige",
    )


def stored_covariates(dataset: xr.Dataset, selection: Selection) -> dict[str, xr.DataArray]:
    """The columns that are asked for, by the names that their terms and factors had when they were fitted."""
    names, levels = covariate_names(dataset), stored_description(dataset).factors
    if selection.covariates and not names:
        raise InputError("this fit holds no covariates by name: give the file that has them as DATA")
    factors = {name: levels[find(name, levels, "factor", "--factors")] for name in selection.factors}
    columns = {name: dataset["covariates"].isel(covariate=at, drop=True) for at, name in enumerate(names)}
    wanted = (*selection.covariates, *indicator_names(factors))
    return {name: columns[find(name, names, "covariate", "--covariates")].rename(name) for name in wanted}
