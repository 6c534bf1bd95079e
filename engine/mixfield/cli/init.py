"""`mixfield init`."""

import shlex
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from mixfield.cli.files import read_data
from mixfield.cli.groups import with_groups
from mixfield.cli.inputs import InputFlags
from mixfield.cli.messages import tell
from mixfield.cli.options import ModelFlags, flag, given
from mixfield.cli.ranks import is_root
from mixfield.data.selection import Selection
from mixfield.errors import InputError

FIRST_SUBSET = 2000
"""Few enough points that the first run takes about a minute."""


@with_groups
def init(
    *,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The campaign's folder, new or not.")],
    data: Annotated[Path | None, flag("--data", "FILE", "Study this table or NetCDF file.")] = None,
    model_flags: ModelFlags,
    input_flags: InputFlags,
) -> None:
    """Write a campaign that `snakemake` runs, overwriting nothing.

    \b
    Examples:
      mixfield init trial
      mixfield init rain --data stations.xlsx --value rainfall --trend linear
      mixfield init wind --data wrfout.nc --speed U10,V10 --select time=0
      mixfield init floats --data argo.csv --value temperature --time date --error sd
    """
    if data is None and (model_flags, input_flags) != (ModelFlags(), InputFlags()):
        raise InputError("MODEL and INPUT flags describe a file: give it with --data, or leave them out")
    selection = input_flags.settings()
    model_flags.check(time=selection.time is not None, cokrige=selection.cokrige is not None)

    from mixfield.campaign.starter import CONFIG, dataset_config, simulated_config, write_campaign

    config = dataset_config(*_study(data, selection, model_flags)) if data else simulated_config()
    if is_root():
        write_campaign(folder, config | given(seed=selection.seed or None))
    tell(f"wrote {folder / CONFIG} and the workflow. For results/{config['name']}/report.html, run:")
    tell(f"  cd {shlex.quote(str(folder))} && snakemake --cores all")


def _study(data: Path, selection: Selection, flags: ModelFlags) -> tuple[dict[str, Any], dict[str, Any]]:
    """The config's dataset and model. Reading the file now shows that the campaign can."""
    from mixfield.data.sampling import held_out_size

    points = read_data(data, selection)
    if len(points.values) > 1:
        raise InputError(f"{data} holds {len(points.values)} fields: choose one with --value or --select")
    held_out_size(len(points.rows), 0.1)
    if selection.subset is None:
        selection = replace(selection, subset=FIRST_SUBSET if len(points.rows) > FIRST_SUBSET else None)
        if selection.subset:
            tell(f"the config draws {FIRST_SUBSET} points, for a quick first run: raise `subset` for more")
    if selection.time is not None and points.time is None:
        # A time series has its time as its one coordinate.
        selection = replace(selection, x=selection.time, time=None)
    # A fit file brings its times and known errors with no flag, and a config names them.
    if points.time is not None:
        selection = replace(selection, time=selection.time or points.description.time_name)
    if points.error is not None:
        selection = replace(selection, error=selection.error or points.description.error_name)
    if points.cokrige is not None:
        selection = replace(selection, cokrige=selection.cokrige or points.description.cokrige_name)
    defaults = asdict(Selection(seed=selection.seed))
    dataset = {"path": str(data.absolute())} | {
        key: str(value.absolute()) if isinstance(value, Path) else value
        for key, value in asdict(selection).items()
        if value != defaults[key]
    }
    # Real data have noise, and often repeated sites.
    model = {"nugget": True} | given(**asdict(flags))
    if points.geographic and model.get("anisotropy"):
        flags.note_degrees(points.geographic)
    elif points.geographic:
        model.setdefault("distance", "chordal")
    flags.for_data(points).check_sites(points.locations.shape[1])
    return dataset, model
