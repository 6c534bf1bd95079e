"""`mixfield variogram`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from mixfield.cli.files import PICTURES, TABLES, check_output, file_rows
from mixfield.cli.groups import with_groups
from mixfield.cli.inputs import InputFlags
from mixfield.cli.messages import progress, tell
from mixfield.cli.options import THETA_FLAG, Data, ModelFlags, Replicate, flag, given
from mixfield.cli.parsing import parse_numbers, parse_theta
from mixfield.cli.ranks import is_root
from mixfield.cli.records import print_json
from mixfield.errors import InputError

if TYPE_CHECKING:
    from mixfield.cli.analysis import OneField
    from mixfield.inference.variograms import Binning, Variogram


@dataclass(frozen=True, kw_only=True)
class BinFlags:
    cutoff: Annotated[
        float | None, flag("--cutoff", "DISTANCE", "The longest. Default: a third of the data's diagonal.")
    ] = None
    bins: Annotated[int | None, flag("--bins", "N", "Of equal width, up to the cutoff. Default: 15.")] = None
    directions: Annotated[
        str | None, flag("--directions", "A,...", "In degrees clockwise from +y, as in 0,45,90,135.")
    ] = None
    lags: Annotated[str | None, flag("--lags", "U,...", "With --time: lags in time, as in 0,1,2.")] = None
    pairs: Annotated[int | None, flag("--pairs", "N", "Sample about this many. Default: 10 million.")] = None

    def settings(self, seed: int) -> "Binning":
        from mixfield.inference.variograms import Binning

        return Binning(
            **given(cutoff=self.cutoff, bins=self.bins, pairs=self.pairs, seed=seed),
            directions=parse_numbers(self.directions, "--directions", "angles, as in 0,45,90,135"),
            lags=parse_numbers(self.lags, "--lags", "lags in time, as in 0,1,2") or None,
        )


@with_groups
def variogram(
    *,
    data: Data,
    out: Annotated[
        Path | None, flag("--out", "FILE", "A table (.csv, .parquet) or a picture. By default it is printed.")
    ] = None,
    picture: Annotated[Path | None, flag("--plot", "FILE", "Draw it too: .png, .pdf or .svg.")] = None,
    fit: Annotated[
        Path | None, flag("--fit", "FIT.nc", "Use this fit's trend, and add its variogram.")
    ] = None,
    theta: Annotated[list[str] | None, THETA_FLAG] = None,
    replicate: Replicate = None,
    as_json: Annotated[bool, flag("--json", None, "Print one JSON object a line, one for each bin.")] = False,
    bin_flags: BinFlags,
    model_flags: ModelFlags,
    input_flags: InputFlags,
) -> None:
    """Compute the empirical variogram of the residuals from the trend.

    \b
    Examples:
      mixfield variogram stations.csv --value rainfall --log --trend linear --plot variogram.png
      mixfield variogram fit.nc --fit fit.nc --directions 0,45,90,135 --out variogram.csv
      mixfield variogram floats.csv --value temperature --time date --distance chordal --lags 0,5,10
    """
    if fit and theta:
        raise InputError("--theta and --fit both give the parameters: give one of them")
    selection = input_flags.settings()
    binning = bin_flags.settings(selection.seed)
    for path, suffixes, name in ((out, TABLES + PICTURES, "--out"), (picture, PICTURES, "--plot")):
        if path:
            check_output(path, suffixes, data, fit, selection.values, flag=name)

    from mixfield.cli.analysis import OneField
    from mixfield.data.output import write_table
    from mixfield.inference.variograms import variogram_of

    field = OneField.read(
        data, selection, model_flags, fit, parse_theta(theta, "--theta") or None, replicate, "variogram"
    )
    model_flags.note_degrees(field.data.geographic and not fit)
    with file_rows(field.data), progress(f"pairing {len(field.data.rows)} points"):
        found = variogram_of(field.problem(), field.theta, binning)
    if found.share < 1:
        tell(f"the pairs are a random sample, of one in {1 / found.share:,.0f}: --pairs sets their number")
    table = found.to_pandas()
    for row in table.to_dict("records") if as_json else ():
        print_json({str(key): value for key, value in row.items()})
    if not (as_json or out):
        print(table.to_string(index=False, float_format="{:.6g}".format))
    for path in filter(None, (out, picture) if is_root() else ()):
        if path.suffix.lower() in TABLES:
            write_table(table, path)
        else:
            _draw(found, field, path)
        tell(f"wrote {path}")


def _draw(found: "Variogram", field: "OneField", path: Path) -> None:
    import numpy as np

    from mixfield.cli.analysis import quantity_of
    from mixfield.cli.parameter_units import length_unit, unit_of
    from mixfield.data import pictures

    model, data, curve = field.model, field.data, None
    if field.theta is not None and not (model.anisotropy or model.time or model.error):
        theta, distances = (
            model.complete(field.theta),
            1.03 * found.distance.max() * np.linspace(0.01, 1, 200) ** 2,
        )
        curve = distances, theta["nugget"] + theta["variance"] * (1 - model.family.at(distances, theta))
    title = f"Variogram of {quantity_of(data, model, False).get('long_name', 'value')}"
    title += ", less its trend" * (model.trend == "linear" or data.covariates is not None)
    units = length_unit(model, data.description), unit_of(data.description.time)
    pictures.save(partial(pictures.draw_variogram, found, curve, title, *units), path)
