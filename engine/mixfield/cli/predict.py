"""`mixfield predict`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mixfield.cli.files import check_output, file_rows, has_time, read_data
from mixfield.cli.groups import with_groups
from mixfield.cli.inputs import InputFlags
from mixfield.cli.messages import progress, tell, warn
from mixfield.cli.options import THETA_FLAG, ComputeFlags, Data, ModelFlags, flag
from mixfield.cli.parsing import parse_theta
from mixfield.cli.ranks import is_root
from mixfield.cli.records import arithmetic_lines, arithmetic_record
from mixfield.cli.targets import TargetFlags
from mixfield.errors import InputError

if TYPE_CHECKING:
    from mixfield.arrays import Floats
    from mixfield.data.description import Description
    from mixfield.data.observations import Observations
    from mixfield.inference.results import Prediction


@with_groups
def predict(
    *,
    data: Data,
    target_flags: TargetFlags,
    out: Annotated[Path, flag("--out", "FILE", "FILE.csv or FILE.nc.")],
    picture: Annotated[
        Path | None, flag("--map", "FILE", "Draw the mean and standard deviation: .png, .pdf or .svg.")
    ] = None,
    theta: Annotated[list[str] | None, THETA_FLAG] = None,
    fit: Annotated[Path | None, flag("--fit", "FIT.nc", "Take the model and THETA from a saved fit.")] = None,
    replicate: Annotated[
        int | None, flag("--replicate", "R", "Which replicate, from 0, if there are several.")
    ] = None,
    refine: Annotated[bool, flag("--refine", None, "Refine the means to FP64 accuracy.")] = False,
    draws: Annotated[int, typer.Option(min=0, metavar="K", help="Add K conditional simulations.")] = 0,
    model_flags: ModelFlags,
    compute_flags: ComputeFlags,
    input_flags: InputFlags,
) -> None:
    """Krige: write the field's mean and variance at each target.

    \b
    Examples:
      mixfield predict field.csv --fit fit.nc --at targets.csv --out kriged.csv
      mixfield predict field.csv --theta variance=1.5,range=0.1,smoothness=0.6 --at grid.nc --out kriged.nc
      mixfield predict fit.nc --fit fit.nc --resolution 0.01 --out kriged.nc --map kriged.png
      mixfield predict timed.nc --fit timed.nc --resolution 0.5 --at-time 2016-02-15 --out kriged.nc
    """
    if (fit is None) == (not theta):
        raise InputError("predict needs the parameters from one place: give either --theta or --fit")
    compute, selection = compute_flags.settings(), input_flags.settings()
    inputs = data, target_flags.at, fit, selection.values
    check_output(out, (".csv", ".nc"), *inputs)
    if picture:
        check_output(picture, (".png", ".pdf", ".svg"), *inputs, flag="--map")

    from mixfield.cli.saved_fit import SavedFit
    from mixfield.data.fields import write_prediction
    from mixfield.inference import kriging

    if saved := SavedFit(fit) if fit else None:
        selection = saved.completing(selection)
    else:
        model_flags.check(parse_theta(theta, "--theta"), time=has_time(data, selection))
    observations = read_data(data, target_flags.for_data(data, selection), saved.line if saved else None)
    field, chosen = _positions(replicate, (len(observations.values), len(saved.fits) if saved else 0))
    values = observations.values[field]
    if saved:
        model, parameters = saved.for_data(chosen, model_flags, observations, field, selection)
    else:
        parameters = parse_theta(theta, "--theta")
        model = model_flags.for_data(observations, parameters)
    if model.distance != "euclidean" and observations.locations.shape[1] == 2:
        observations = replace(observations, geographic=True)
    check_size = partial(kriging.check_targets, len(values), draws=draws, compute=compute)
    targets = target_flags.read(observations, selection, check_size)
    places = targets.places
    if picture:
        from mixfield.data import maps

        maps.check_drawable(targets)

    problem = observations.locations, values, places, parameters
    shared: dict[str, Any] = {"model": model, "compute": compute}
    shared |= {"covariates": observations.covariates, "target_covariates": targets.points.covariates}
    shared |= {"time": observations.time, "target_time": targets.points.time, "error": observations.error}
    with file_rows(observations), progress(f"kriging {len(places)} targets from {len(values)} points"):
        prediction = kriging.predict(*problem, **shared, refine=refine)
        drawn = None
        if draws:
            drawn = kriging.simulate_conditional(*problem, **shared, draws=draws, seed=selection.seed).values
    prediction, drawn = _with_plane(observations.description, field, places, prediction, drawn)
    if observations.description.log:
        tell("the mean and variance are those of the logarithm: exp(mean) is the field's median")
    for label, text in arithmetic_lines(prediction.arithmetic).items():
        tell(f"{label}: {text}")
    if prediction.clipped:
        warn(
            f"rounding made {prediction.clipped} variances negative, and they are written as zero: unless "
            "those targets are at observed sites, use --precision 100D or a nugget"
        )
    settings = {
        **{"data": data, "fit": fit, "replicate": replicate, "refine": refine, "draws": draws},
        **asdict(target_flags),
        "theta": model.complete(parameters),
        "model": asdict(model) | {"trend": model.trend or "constant"},
        "compute": asdict(compute),
        "input": asdict(selection),
        "arithmetic": arithmetic_record(prediction.arithmetic),
        "clipped": prediction.clipped,
    }
    if not is_root():
        return
    write_prediction(targets, prediction, drawn, observations.description, out, settings)
    tell(f"wrote {out}")
    if picture:
        maps.write_maps(targets, places, prediction, _as_observed(observations, field), picture)
        tell(f"wrote {picture}")


def _with_plane(
    description: "Description", field: int, places: "Floats", prediction: "Prediction", drawn: "Floats | None"
) -> tuple["Prediction", "Floats | None"]:
    """Put back what --detrend took away."""
    import numpy as np

    from mixfield.data.transforms import plane_heights

    if not description.planes:
        return prediction, drawn
    tell("the plane is added back to the mean, as if it were known: --trend linear allows for its error")
    heights = plane_heights(np.array(description.planes[field]), places)
    return replace(prediction, mean=prediction.mean + heights), None if drawn is None else drawn + heights


def _as_observed(data: "Observations", field: int) -> "Observations":
    """With this field alone, on the scale of the predictions."""
    import numpy as np

    from mixfield.data.transforms import plane_heights

    planes = data.description.planes
    heights = plane_heights(np.array(planes[field]), data.locations) if planes else 0.0
    return replace(data, values=(data.values[field] + heights)[None])


def _positions(replicate: int | None, counts: Sequence[int]) -> list[int]:
    """The replicate's position in the data and in the fits. A lone field or fit goes with any replicate."""
    available = min((count for count in counts if count > 1), default=1)
    if (replicate is None and available > 1) or not 0 <= (replicate or 0) < available:
        raise InputError(
            f"predict takes one of {available} replicates: give --replicate, from 0 to {available - 1}"
        )
    return [(replicate or 0) if count > 1 else 0 for count in counts]
