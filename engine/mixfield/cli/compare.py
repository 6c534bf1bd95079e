"""`mixfield compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mixfield.cli.groups import with_groups
from mixfield.cli.options import Replicate, flag
from mixfield.cli.records import fit_record, print_json
from mixfield.cli.statuses import warn_of_status
from mixfield.errors import InputError

if TYPE_CHECKING:
    from mixfield.inference.fitted import Fit


@with_groups
def compare(
    *,
    files: Annotated[list[Path], typer.Argument(metavar="FIT.nc...", help="Saved fits of the same data.")],
    replicate: Replicate = None,
    as_json: Annotated[bool, flag("--json", None, "Print one JSON object a line, one for each fit.")] = False,
) -> None:
    """Set saved fits side by side, with the lowest AIC first.

    \b
    Example:
      mixfield compare exponential.nc matern.nc anisotropic.nc
    """
    import pandas as pd

    from mixfield.inference.comparison import check_comparable
    from mixfield.store.fit_file import load_description

    fits = {str(path): _one_fit(path, replicate) for path in files}
    if len(fits) < 2:
        raise InputError("compare sets fits side by side: give at least two files")
    if len(prepared := {load_description(path).transforms: path for path in files}) > 1:
        made = " and ".join(
            f"{path} with {flags or 'neither --log nor --detrend'}" for flags, path in prepared.items()
        )
        raise InputError(
            f"these are fits of different data, since {made} changed the values: for a likelihood of the "
            "values as given, use --transform box-cox --fix power=0 in place of --log, and --trend linear "
            "for --detrend"
        )
    check_comparable(fits)
    ranked = sorted(fits.items(), key=lambda each: each[1].aic or 0.0)
    least = {key: min(getattr(fit, key) for fit in fits.values()) for key in ("aic", "bic")}
    columns = {}
    for name, fit in ranked:
        warn_of_status(fit, f"{name}: ")
        differences = {f"delta_{key}": getattr(fit, key) - least[key] for key in least}
        columns[name] = _column(fit, differences)
        if as_json:
            print_json(
                {"file": name} | fit_record(fit) | {"estimated": columns[name]["estimated"]} | differences
            )
    if not as_json:
        print(pd.concat(map(pd.Series, columns.values()), axis=1, keys=list(columns)).to_string(na_rep=""))


def _one_fit(path: Path, replicate: int | None) -> "Fit":
    from mixfield.store.fit_file import load_fits

    fits = load_fits(path)
    if len(fits) > 1 and (replicate is None or not 0 <= replicate < len(fits)):
        raise InputError(f"{path} holds {len(fits)} fits: give --replicate, from 0 to {len(fits) - 1}")
    return fits[replicate or 0 if len(fits) > 1 else 0]


def _column(fit: "Fit", differences: dict[str, float]) -> dict[str, Any]:
    estimates = fit.to_pandas()["estimate"]
    return {
        **{"kernel": fit.model.family.name, "distance": fit.model.distance, "status": fit.status},
        "estimated": len(fit.standard_errors) + len(fit.coefficients),
        **{"log-likelihood": f"{fit.loglik:.2f}", "AIC": f"{fit.aic:.2f}", "BIC": f"{fit.bic:.2f}"},
        **{
            f"{key.removeprefix('delta_').upper()} above the least": f"{each:.2f}"
            for key, each in differences.items()
        },
        **{repr(name)[1:-1]: f"{value:.4g}" for name, value in estimates.items()},
    }
