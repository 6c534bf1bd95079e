"""Names and paths stay text: in a shell, a page, a figure, a spreadsheet and a terminal."""

import csv
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml

from mixfield.campaign.config.validation import validate
from mixfield.errors import InputError
from preloaded.commands import environment

TEXTS = [
    "two words",
    'it\'s "this"',
    "$(touch ran) `touch ran` $x^{$",
    "<script>alert(1)</script>",
    "../up",
    "=1+1",
]
KNOWN = ["--theta", "variance=1,range=0.3,smoothness=1"]


def save(path, column):
    points = np.random.default_rng(0).uniform(size=(60, 3))
    pd.DataFrame(points, columns=["x", "y", column]).assign(other=1).to_csv(path, index=False)


@pytest.mark.parametrize("text", TEXTS)
def test_commands_take_any_name_and_path(run, tmp_path, text):
    name = text.replace("/", "|")
    save(f"{name}.csv", text)
    line = ["predict", f"{name}.csv", "--value", text, *KNOWN, "--resolution", "0.5", "--out"]
    run([*line, f"{name}.nc", "--map", f"{name}.svg"])
    run([*line, "out.csv"])
    assert xr.load_dataset(f"{name}.nc")["mean"].attrs["long_name"] == f"kriging mean of {text}"
    assert not [tag for tag in ElementTree.parse(f"{name}.svg").iter() if tag.tag.endswith("script")]
    assert Path("out.csv").read_text().startswith("x,y,mean,variance\n")
    assert {path.name for path in tmp_path.iterdir()} == {
        "out.csv",
        *(name + end for end in (".csv", ".nc", ".svg")),
    }


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("key", ["name", "datasets", "fits"])
def test_a_configs_names_which_become_folders_and_cells_are_refused(key, text):
    config = {"name": "c", "seed": 1, "variants": ["100D"]}
    config |= {"datasets": {"d": {"path": "a"}}, "fits": {"f": {"data": ["d"]}}}
    config[key] = text if key == "name" else config[key] | {text: next(iter(config[key].values()))}
    with pytest.raises(InputError, match="cannot be a name") as caught:
        validate(config)
    assert repr(text) in str(caught.value)


@pytest.mark.parametrize("name", ["<script>.csv", "{step}.csv"])
def test_a_path_that_snakemake_would_fill_in_is_refused(run, name):
    save(name, "value")
    assert f"rename {Path(name).absolute()}" in run(["init", "study", "--data", name], 2).err
    assert "as a variable" in run(["init", f"in {name}"], 2).err


def test_a_header_cannot_steer_the_terminal(run):
    save("field.csv", "\x1b[2Jrain")
    assert "\x1b" not in run(["loglik", "field.csv", *KNOWN], 2).err
    assert "\x1b" not in run(["loglik", "field.csv", *KNOWN, "--value", "\x1b[2Jrain"]).err


@pytest.mark.study
def test_a_new_campaign_runs_whatever_its_folder_file_and_column_are_called(run, tmp_path):
    awkward, column = '=it\'s "a" $(touch ran) `touch ran` <b x>', "=" + " ".join(TEXTS) + " {step} <log>"
    save(f"{awkward}.csv", column)
    run(["init", awkward, "--data", f"{awkward}.csv", "--value", column, "--kernel", "exponential"])
    file = Path(awkward, "config/campaign.yaml")
    config = yaml.safe_load(file.read_bytes())
    config["datasets"][config["name"]]["path"] = f"../{awkward}.csv"
    file.write_text(yaml.safe_dump(config | {"variants": ["100D"]}))
    before = set(tmp_path.rglob("*"))

    command = ["snakemake", "--cores", "1"]
    done = subprocess.run(command, cwd=awkward, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    results = tmp_path / awkward / "results" / config["name"]
    new = [path for path in set(tmp_path.rglob("*")) - before if path.is_file()]
    assert not [path for path in new if path.name == "ran"]
    assert all(results in path.parents or {".snakemake", "__pycache__"} & {*path.parts} for path in new)
    page = (results / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "<script>alert" not in page
    assert "<b x>" not in page
    tables = [csv.reader(path.read_text().splitlines()) for path in (results / "tables").iterdir()]
    cells = [cell for table in tables for row in table for cell in row]
    assert any(column in cell for cell in cells)
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]
