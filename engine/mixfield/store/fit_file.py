"""FIT.nc: the fits of one or more replicates, whole, with the data that they were fitted to."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import xarray as xr

from mixfield.arrays import Floats, Indices
from mixfield.data.description import Description
from mixfield.data.fields import fields_dataset
from mixfield.data.netcdf.fit_data import covariate_names
from mixfield.data.output import open_netcdf, write_netcdf
from mixfield.errors import InputError
from mixfield.inference.fitted import Fit, caution_about_stored
from mixfield.inference.results import Arithmetic
from mixfield.inference.settings import PARAMETERS, Compute, Model
from mixfield.model.kernel import Kernel

KIND = "fit"
_TEXTS = ("status", "message", "method")
_NUMBERS = ("loglik", "microergodic", "microergodic_error", "factorizations", "seconds", "fp64_error")
_RECORDS = ("model", "compute", "arithmetic")
_OF_THE_TREND = ("coefficients", "coefficient_errors")
_SHARED = ("locations", "covariates", "time", "error")


def save_fits(
    fits: Sequence[Fit],
    path: Path | str,
    settings: Mapping[str, Any] = MappingProxyType({}),
    description: Description | None = None,
    rows: Indices | None = None,
) -> None:
    """The fits must share their locations and covariates. `rows` are the points' own in their file."""
    if isinstance(fits, Fit) or not fits:
        raise InputError("give a list of one or more fits, as in save_fits([fit], path)")
    first = fits[0]
    if len({fit.cokrige is None for fit in fits}) > 1:
        raise InputError("only some of these fits have a second variable: save those in a file of their own")
    if not all(_same(getattr(fit, name), getattr(first, name)) for fit in fits for name in _SHARED):
        raise InputError("these fits have different locations or covariates: save each in a file of its own")
    description = description or _described(first)
    dataset = fields_dataset(first.locations, np.array([fit.values for fit in fits]), description)
    if first.covariates is not None:
        dataset["covariates"] = (("point", "covariate"), first.covariates)
    if description is not None and first.time is not None:
        dataset["time"] = ("point", first.time, description.time)
    if description is not None and first.error is not None:
        units = {key: text for key, text in description.value.items() if key == "units"}
        dataset["error"] = (
            "point",
            first.error,
            {"long_name": "known standard deviation of the value"} | units,
        )
    if rows is not None:
        dataset["row"] = ("point", rows)
    if first.cokrige is not None:
        dataset["cokrige"] = (("replicate", "point"), np.array([fit.cokrige for fit in fits]))
    if first.covariate_names:
        dataset.coords["covariate"] = list(first.covariate_names)
    dataset["result_version"] = ("replicate", [fit.result_version for fit in fits])
    for name in _TEXTS:
        dataset[name] = ("replicate", [getattr(fit, name) for fit in fits])
    for name in _NUMBERS:
        dataset[name] = ("replicate", np.array([getattr(fit, name) for fit in fits], dtype=float))
    for name in _RECORDS:
        dataset[name] = (
            "replicate",
            [json.dumps(vars(getattr(fit, name)), default=_own_kernel) for fit in fits],
        )
    parameters = list(dict.fromkeys([*PARAMETERS, *(name for fit in fits for name in fit.model.parameters)]))
    by_parameter: dict[str, tuple[type, list[list[Any]]]] = {
        "theta": (float, [[(fit.theta or {}).get(name) for name in parameters] for fit in fits]),
        "standard_error": (float, [[fit.standard_errors.get(name) for name in parameters] for fit in fits]),
        "estimated": (bool, [[name in fit.standard_errors for name in parameters] for fit in fits]),
        "at_bound": (bool, [[name in fit.at_bound for name in parameters] for fit in fits]),
    }
    for name, (dtype, cells) in by_parameter.items():
        dataset[name] = (("replicate", "parameter"), np.array(cells, dtype=dtype))
    if most := max(len(fit.coefficients) for fit in fits):
        for name in _OF_THE_TREND:
            padded = [[*getattr(fit, name), *[math.nan] * most][:most] for fit in fits]
            dataset[name] = (("replicate", "coefficient"), padded)
    write_netcdf(dataset.assign_coords(parameter=parameters), Path(path), kind=KIND, settings=settings)


def _described(fit: Fit) -> Description | None:
    """The names that a fit made in Python knows, if there are any."""
    if (
        not (fit.coordinate_names or fit.factors or fit.model.cokrige)
        and fit.time is None
        and fit.error is None
    ):
        return None
    names = list(fit.coordinate_names or "xyz"[: fit.locations.shape[1]])
    time, error, second = (
        None if getattr(fit, role) is None else name if isinstance(name, str) else role
        for role, name in (
            ("time", fit.model.time),
            ("error", fit.model.error),
            ("cokrige", fit.model.cokrige),
        )
    )
    coordinates = [{"long_name": name} for name in names]
    return Description(
        names=names,
        coordinates=coordinates,
        time_name=time,
        error_name=error,
        cokrige_name=second,
        factors={name: list(levels) for name, levels in fit.factors.items()},
    )


def _own_kernel(kernel: Kernel) -> dict[str, Any]:
    """A file holds no code, so it has the name of a user's function and a few of its values."""
    return {"name": kernel.name, "samples": kernel.samples()}


def _model(record: dict[str, Any], kernels: Sequence[Kernel]) -> Model:
    if isinstance(saved := record["kernel"], str):
        return Model(**record)
    named = [kernel for kernel in kernels if kernel.name == saved["name"]]
    if not named:
        raise InputError(
            f"this fit has a kernel of your own, {saved['name']!r}, and a file holds no code: load it in "
            "Python, with load_fits(path, kernels=[that kernel])"
        )
    if not np.allclose(named[0].samples(), saved["samples"], rtol=0, atol=1e-8):
        raise InputError(
            f"the kernel {saved['name']!r} gives other values than the one that was fitted: give that "
            "function, with the same starts for its parameters, or fit again"
        )
    record["kernel"] = named[0]
    return Model(**record)


def _same(first: Floats | None, second: Floats | None) -> bool:
    return first is second or (first is not None and second is not None and np.array_equal(first, second))


def load_fits(path: Path | str, *, kernels: Sequence[Kernel] = ()) -> list[Fit]:
    """The fits as they were saved. A warning names any that a known fault may have touched."""
    dataset = open_netcdf(Path(path), KIND)
    try:
        locations = np.column_stack([dataset[axis].values for axis in "xyz" if axis in dataset.coords])
        shared = {
            "locations": locations,
            **{name: dataset[name].values for name in ("time", "error") if name in dataset.variables},
            "coordinate_names": tuple(_description(dataset).names),
            "factors": _description(dataset).factors,
            "covariate_names": tuple(covariate_names(dataset)),
        }
        fits = [_fit(dataset.isel(replicate=at), shared, kernels) for at in range(dataset.sizes["replicate"])]
    except (KeyError, TypeError, json.JSONDecodeError) as error:
        raise InputError(f"{path} has lost part of its fit ({error}): fit again to write it anew") from error
    caution_about_stored(fits, str(path), "To redo them, run the command that made the file again")
    return fits


def load_description(path: Path) -> Description:
    return _description(open_netcdf(path, KIND))


def _description(dataset: xr.Dataset) -> Description:
    return Description.from_json(dataset.attrs.get("description", "{}"))


def _optional(number: float) -> float | None:
    return None if math.isnan(number) else float(number)


def _fit(row: xr.Dataset, shared: Mapping[str, Any], kernels: Sequence[Kernel]) -> Fit:
    def by_parameter(name: str) -> dict[str, Any]:
        return dict(zip(row["parameter"].values.tolist(), row[name].values.tolist(), strict=True))

    fields: dict[str, Any] = {name: str(row[name].item()) for name in _TEXTS}
    fields |= {name: _optional(row[name].item()) for name in _NUMBERS}
    model, compute, arithmetic = (json.loads(row[name].item()) for name in _RECORDS)
    model, theta = _model(model, kernels), by_parameter("theta")
    errors = by_parameter("standard_error")
    for name in _OF_THE_TREND:
        fields[name] = (
            tuple(value for value in row[name].values.tolist() if not math.isnan(value))
            if name in row
            else ()
        )
    variables = {name: row[name].values for name in ("value", "cokrige") if name in row}
    return Fit(
        **fields,
        **shared,
        n=sum(int(np.isfinite(values).sum()) for values in variables.values()),
        result_version=int(row.get("result_version", 1)),
        theta={name: theta[name] for name in model.parameters if not math.isnan(theta[name])} or None,
        standard_errors={
            name: _optional(errors[name]) for name, has in by_parameter("estimated").items() if has
        },
        at_bound=tuple(name for name, bound in by_parameter("at_bound").items() if bound),
        arithmetic=Arithmetic.from_json(arithmetic),
        model=model,
        # A fit from a cluster predicts on a laptop. `arithmetic` says where it was made.
        compute=Compute(**compute | {"grid": "1x1", "device": "cpu"}),
        values=variables["value"],
        cokrige=variables.get("cokrige"),
        covariates=row["covariates"].values if "covariates" in row else None,
    )
