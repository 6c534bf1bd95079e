"""`mixfield predict`."""

import math
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mixfield.cli.files import PICTURES, check_output, file_rows
from mixfield.cli.groups import with_groups
from mixfield.cli.inputs import InputFlags
from mixfield.cli.messages import progress, tell, warn
from mixfield.cli.options import THETA_FLAG, ComputeFlags, Data, ModelFlags, Replicate, flag, given
from mixfield.cli.parsing import parse_numbers, parse_theta
from mixfield.cli.ranks import is_root
from mixfield.cli.records import arithmetic_lines, arithmetic_record
from mixfield.cli.targets import TargetFlags
from mixfield.errors import InputError

if TYPE_CHECKING:
    from mixfield.inference.results import Prediction


@dataclass(frozen=True, kw_only=True)
class AnswerFlags:
    back_transform: Annotated[
        bool, flag("--back-transform", None, "Answer in the data's units, after --log or --transform.")
    ] = False
    quantiles: Annotated[
        str | None, flag("--quantiles", "P,...", "Add these quantiles, as in 0.05,0.95.")
    ] = None
    exceed: Annotated[
        str | None,
        flag("--exceed", "LEVEL,...", "Add the probability of exceeding each, in the data's units."),
    ] = None
    with_nugget: Annotated[
        bool, flag("--with-nugget", None, "Forecast a new observation, and not the field: add the nugget.")
    ] = False
    block: Annotated[float | None, flag("--block", "WIDTH", "Average over a square about each target.")] = (
        None
    )
    draws: Annotated[int, typer.Option(min=0, metavar="K", help="Add K conditional simulations.")] = 0

    def __post_init__(self) -> None:
        if not all(0 < each < 1 for each in self.probabilities):
            raise InputError(f"--quantiles {self.quantiles} must lie between 0 and 1, as in 0.05,0.95")
        for name in ("draws", "with_nugget") * (self.block is not None):
            if getattr(self, name):
                raise InputError(
                    f"--{name.replace('_', '-')} is for points, and --block for squares: leave one out"
                )
        if self.with_nugget and self.draws:
            raise InputError(
                "--draws are of the field, and --with-nugget is of an observation: leave one out"
            )

    @property
    def probabilities(self) -> tuple[float, ...]:
        return parse_numbers(self.quantiles, "--quantiles", "probabilities, as in 0.05,0.95")

    @property
    def levels(self) -> tuple[float, ...]:
        return parse_numbers(self.exceed, "--exceed", "levels in the data's units, as in 500,1000")


@with_groups
def predict(
    *,
    data: Data,
    target_flags: TargetFlags,
    out: Annotated[Path, flag("--out", "FILE", "FILE.csv, FILE.nc, FILE.tif or FILE.parquet.")],
    crs: Annotated[str | None, flag("--crs", "SYSTEM", "That of the coordinates, as in EPSG:28992.")] = None,
    picture: Annotated[
        Path | None, flag("--map", "FILE", "Draw the mean and standard deviation: .png, .pdf or .svg.")
    ] = None,
    theta: Annotated[list[str] | None, THETA_FLAG] = None,
    fit: Annotated[Path | None, flag("--fit", "FIT.nc", "Take the model and THETA from a saved fit.")] = None,
    replicate: Replicate = None,
    refine: Annotated[bool, flag("--refine", None, "Refine the means to FP64 accuracy.")] = False,
    answer: AnswerFlags,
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
      mixfield predict zinc.nc --fit zinc.nc --at grid.csv --back-transform --crs EPSG:28992 --out zinc.tif
    """
    if (fit is None) == (not theta):
        raise InputError("predict needs the parameters from one place: give either --theta or --fit")
    compute, selection, levels = compute_flags.settings(), input_flags.settings(), answer.levels
    inputs = data, target_flags.at, fit, selection.values
    check_output(out, (".csv", ".nc", ".tif", ".tiff", ".parquet"), *inputs, *selection.rasters)
    if picture:
        check_output(picture, PICTURES, *inputs, flag="--map")

    from mixfield.cli.analysis import OneField, link_of, plane_at, quantity_of
    from mixfield.data.computed_terms import ComputedTerms
    from mixfield.data.predictions import RASTERS, PredictionFile, layers_of
    from mixfield.inference import kriging
    from mixfield.inference.results import NEEDS_DRAWS
    from mixfield.inference.targets import TargetSites
    from mixfield.inference.universal import NormalField

    parameters = None if fit else parse_theta(theta, "--theta")
    field = OneField.read(
        data, target_flags.for_data(data, selection), model_flags, fit, parameters, replicate, "predict"
    )
    points, model, selection = field.data, field.model, replace(field.selection, select=selection.select)
    assert field.theta is not None
    check_output(out, (out.suffix.lower(),), *selection.rasters)
    transformed = bool(points.description.log or model.transform)
    if transformed and answer.block is not None and (answer.back_transform or levels):
        raise InputError(f"{NEEDS_DRAWS}, as --draws with --back-transform gives them")
    check_size = partial(kriging.check_targets, len(points.rows), draws=answer.draws, compute=compute)
    targets = target_flags.read(points, selection, check_size, even=out.suffix.lower() in RASTERS)
    output = PredictionFile(out, targets, points, crs)
    if picture:
        from mixfield.data import maps

        maps.check_drawable(targets)

    with file_rows(points), progress(f"kriging {len(targets.places)} targets from {len(points.rows)} points"):
        problem = field.problem()
        square = kriging.block_for(problem, answer.block)
        covariates = ComputedTerms(points).at(targets.places, targets.points.covariates, square)
        at = TargetSites.of(problem, targets.places, covariates, targets.points.time, square)
        prediction = kriging.predict_from(problem, field.theta, compute, at, refine)
        drawn = (
            kriging.draw_from(problem, field.theta, compute, at, answer.draws, selection.seed)
            if answer.draws
            else None
        )
    if points.description.planes:
        tell("the plane is added back to the mean, as if it were known: --trend linear allows for its error")
    plane, link = plane_at(points, targets.places), link_of(points) or prediction._link
    prediction = replace(prediction, mean=prediction.mean + plane, _link=link)
    drawn = drawn and replace(drawn, values=drawn.values + plane, _link=link)
    prediction = prediction.with_nugget() if answer.with_nugget else prediction
    if answer.back_transform:
        prediction, drawn = prediction.back_transformed(), drawn and drawn.back_transformed()
    _tell_about(prediction, answer, transformed, points.description.log)
    settings = {
        **{"data": data, "fit": fit, "replicate": replicate, "refine": refine},
        **given(**asdict(answer), crs=crs),
        **asdict(target_flags),
        "theta": model.complete(field.theta),
        "model": asdict(model) | {"trend": model.trend or "constant"},
        "compute": asdict(compute),
        "input": asdict(selection),
        "arithmetic": arithmetic_record(prediction.arithmetic),
        "clipped": prediction.clipped,
    }
    if not is_root():
        return
    quantity = quantity_of(points, model, answer.back_transform)
    probabilities = answer.probabilities
    if any(map(math.isnan, prediction.mean)) and 0.5 not in probabilities:
        tell("since some means do not exist, the median is added, as q0.5")
        probabilities += (0.5,)
    layers = layers_of(prediction, quantity, probabilities, levels)
    output.write(layers, drawn.values if drawn else None, quantity, settings)
    tell(f"wrote {out}")
    if picture:
        values = points.values + plane_at(points, points.locations)
        if answer.back_transform and (undo := link_of(points)):
            values = undo.to_data(values)
        elif model.transform and not answer.back_transform:
            values = NormalField.of(problem, field.theta, compute).origin.values[None]
        description = replace(points.description, value=quantity, log=False)
        maps.write_maps(
            targets,
            targets.places,
            prediction,
            replace(points, values=values, description=description),
            picture,
        )
        tell(f"wrote {picture}")


def _tell_about(prediction: "Prediction", answer: AnswerFlags, transformed: bool, log: bool) -> None:
    if transformed and not answer.back_transform:
        scale = "those of the logarithm" if log else "on the transform's normal scale"
        median = ", and exp(mean) is the field's median" * (log and not answer.block)
        tell(f"the mean and variance are {scale}{median}: --back-transform gives the data's units")
    if (
        prediction.nugget
        and (answer.quantiles or answer.exceed or (answer.back_transform and transformed))
        and not answer.block
    ):
        tell("these are of the field, without the nugget: --with-nugget forecasts a new observation")
    for label, text in arithmetic_lines(prediction.arithmetic).items():
        tell(f"{label}: {text}")
    if prediction.clipped:
        warn(
            f"rounding made {prediction.clipped} variances negative, and they are written as zero: unless "
            "those targets are at observed sites, use --precision 100D or a nugget"
        )
