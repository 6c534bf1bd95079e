"""Write the files that a release stores, with that release's own code.

    git worktree add ../old COMMIT
    PYTHONPATH="$PWD/../old/engine" python tests/released/write_fixtures.py tests/released/version-N

A version's fixtures are written once, and never again: they stand for the files that users hold.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from public_interface import describe

HERE = "CAMPAIGN_FOLDER"
"""Stands for the folder's own path in Snakemake's records."""

FITS = {
    "fit-replicates.nc": "field.nc",
    "fit-covariates.nc": "stations.csv --value rain --covariates elev,slope --log --kernel exponential",
    "fit-zero-nugget.nc": "smooth.csv --nugget --kernel exponential",
}
CHECKPOINTS = {"paper.checkpoint": "field.nc --method paper", "fast.checkpoint": "field.nc --lookahead 2"}


def run(line):
    return subprocess.run(line.split(), check=True, stdout=subprocess.PIPE, text=True).stdout


def records(line):
    return [json.loads(text) for text in run(f"mixfield {line} --json").splitlines()]


def write_data():
    run("mixfield simulate --n 60 --theta variance=1.5,range=0.2,smoothness=1 --replicates 2 --out field.nc")
    smooth = "--kernel matern --theta variance=1,range=0.2,smoothness=1.5"
    run(f"mixfield simulate --n 60 {smooth} --out smooth.csv")
    random = np.random.default_rng(3)
    x, y, field = np.loadtxt("smooth.csv", delimiter=",", skiprows=1).T
    elev, slope = random.uniform(200, 900, 60), random.uniform(0, 20, 60)
    rain = np.exp(3 + field / 2 + elev / 1000 - slope / 50)
    columns = {"lon": 5 + 4 * x, "lat": 45 + 3 * y, "rain": rain, "elev": elev, "slope": slope}
    pd.DataFrame(columns).round(4).to_csv("stations.csv", index=False)


def write_fits():
    expected = {name: records(f"fit {line} --out {name}") for name, line in FITS.items()}
    run("mixfield predict field.nc --fit fit-replicates.nc --replicate 1 --resolution 0.25 --out kriged.nc")
    for name, line in CHECKPOINTS.items():
        expected[name] = records(f"fit {line} --checkpoint {name}")
        # As if killed half way through the second replicate, while a record was being written.
        lines = Path(name).read_bytes().splitlines(keepends=True)
        first_fit = next(at for at, text in enumerate(lines) if b"fit within" in text)
        cut = (first_fit + len(lines)) // 2
        Path(name).write_bytes(b"".join(lines[:cut]) + lines[cut][:40])
    Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def write_campaign(stations, archive):
    run("mixfield init study")
    with chdir("study"):
        shutil.copy(stations, "stations.csv")
        for file in Path("envs").iterdir():
            file.write_text(re.sub(r' @ file:[^"]*', "==0.1.0", file.read_text()))
        theta = {"variance": 1, "range": 0.2, "smoothness": 1.5}
        fitted = {"kernel": "exponential", "nugget": True}
        config = {
            **{"name": "trial", "seed": 1, "variants": ["100D"]},
            "scenarios": {"smooth": {"n": 40, "kernel": "matern", "theta": theta}},
            "datasets": {"rain": {"path": "stations.csv", "value": "rain", "log": True}},
            "fits": {"main": {"data": ["smooth", "rain"], "model": fitted, "replicates": 2, "lookahead": 2}},
        }
        Path("config/campaign.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        run("snakemake --cores 1 --quiet all")
        for record in Path(".snakemake/metadata").iterdir():
            record.write_text(record.read_text().replace(str(Path.cwd()), HERE))

    def kept(entry):
        if "__pycache__" in entry.name or re.search(r"\.snakemake/(?!metadata)", entry.name):
            return None
        return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(archive, "w:xz") as file:
        file.add("study", filter=kept)


if __name__ == "__main__":
    os.chdir(folder := Path(sys.argv[1]).resolve())
    write_data()
    write_fits()
    Path("tuning.yaml").write_text(run("mixfield tune --n 300 --precision 10D:90S --budget 5"))
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        (folder / "interface.txt").write_text("\n".join(describe()) + "\n")
        write_campaign(folder / "stations.csv", folder / "campaign.tar.xz")
