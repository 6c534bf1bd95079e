"""A fit file as DATA: it holds the points that were fitted, and their covariates."""

import json
from collections.abc import Sequence

import xarray as xr

from mixfield.data.names import find
from mixfield.errors import InputError


def covariate_names(dataset: xr.Dataset) -> list[str]:
    """Format version 1 has them among the command's settings. A fit of plain arrays has none."""
    if "covariate" in dataset.variables:
        return [str(name) for name in dataset["covariate"].to_numpy()]
    settings = json.loads(dataset.attrs.get("settings", "{}"))
    names = list(settings.get("input", {}).get("covariates", ()))
    return names if len(names) == dataset.sizes.get("covariate") else []


def stored_covariates(dataset: xr.Dataset, wanted: Sequence[str]) -> list[xr.DataArray]:
    """Those that are asked for, by the names that they had in the file that was fitted."""
    names = covariate_names(dataset)
    if wanted and not names:
        raise InputError("this fit holds no covariates by name: give the file that has them as DATA")
    columns = {name: dataset["covariates"].isel(covariate=at, drop=True) for at, name in enumerate(names)}
    return [columns[find(name, names, "covariate", "--covariates")].rename(name) for name in wanted]
