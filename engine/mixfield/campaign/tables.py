"""Gather a campaign's result files into tidy CSV tables."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from mixfield.campaign import sample
from mixfield.campaign.plan import Plan, Step
from mixfield.campaign.rows import FITS, TIMINGS, FitRow, TimingRow, defaults
from mixfield.data.output import atomic_path, open_netcdf
from mixfield.errors import InputError

FORMAT_VERSION = 1


def gather(plan: Plan) -> dict[str, pd.DataFrame]:
    """Rows come in the config's order. Files that an earlier config left behind are not read."""
    folder = Path(plan.folder)
    provenance: list[dict[str, str]] = []

    def read(stage: str, steps: Mapping[str, Step], kind: str, columns: dict[str, object]) -> pd.DataFrame:
        cells: dict[str, list[object]] = {name: [] for name in columns}
        for name_of_step, step in steps.items():
            file = f"{stage}/{name_of_step}.nc"
            dataset = open_netcdf(folder / file, kind)
            check_settings(folder / file, dataset.attrs["settings"], step)
            for name, default in columns.items():
                stored = dataset.variables.get(name)
                cells[name] += [default] * dataset.sizes["row"] if stored is None else stored.values.tolist()
            stamps = {key: _flat(dataset.attrs[key]) for key in ("hardware", "versions")}
            provenance.append({"file": file, **stamps, "notes": dataset.attrs.get("notes", "")})
        return pd.DataFrame(cells)

    read("scenarios", plan.simulations, sample.KIND, {})
    read("datasets", plan.subsets, sample.KIND, {})
    fits = read("fits", plan.fits, FITS, defaults(FitRow))
    timings = read("timings", plan.timings, TIMINGS, defaults(TimingRow))
    # A large matrix's map would overflow a spreadsheet's cell, so rows refer to it by name.
    names = {text: _map_name(text) for text in [*fits["map"], *timings["map"]] if text}
    maps = [
        (name, row, tiles)
        for text, name in names.items()
        for row, tiles in enumerate(text.split("/"), start=1)
    ]
    return {
        "fits": fits.assign(map=fits["map"].map(names)),
        "timings": timings.assign(map=timings["map"].map(names)),
        "maps": pd.DataFrame(maps, columns=["map", "tile_row", "tiles"]),
        "provenance": pd.DataFrame(provenance),
    }


def check_settings(file: Path, settings: str, step: Step) -> None:
    """Snakemake has no record of a job that ended after it was killed, and trusts its file by its date."""
    if type(step.job).model_validate_json(settings) != step.job:
        raise InputError(
            f"{file} was made with settings that the config no longer has: delete it, and run snakemake again"
        )


def write_tables(tables: dict[str, pd.DataFrame], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        with atomic_path(folder / f"{name}.csv") as temporary:
            table.assign(format_version=FORMAT_VERSION).to_csv(temporary, index=False)


def _map_name(text: str) -> str:
    return f"map-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


def _flat(stamp: str) -> str:
    return ", ".join(f"{key} {value}" for key, value in json.loads(stamp).items())
