"""`mixfield init`. tests/install/run does the same from a wheel and from git."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import yaml

from mixfield.campaign.config.validation import validate
from mixfield.campaign.plan import Plan
from mixfield.campaign.steps.subsets import subset_sample

ROOT = Path(__file__).parents[2]


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def plan(folder):
    return Plan(validate(yaml.safe_load(Path(folder, "config/campaign.yaml").read_bytes())))


def test_a_new_folder_gets_the_workflow_and_a_valid_config(run):
    run(["init", "new/my study"])
    for name in ("Snakefile", "workflow/rules/fit.smk", "reports/page.html", "cluster/config.yaml"):
        assert Path("new/my study", name).read_bytes() == (ROOT / name).read_bytes()
    assert plan("new/my study").fits
    assert not [path for path in contents() if "__pycache__" in path.parts]
    for environment in Path("new/my study/envs").glob("*.yaml"):
        [requirement] = yaml.safe_load(environment.read_bytes())["dependencies"][-1]["pip"]
        assert requirement.startswith("mixfield[")


def test_nothing_is_overwritten(run):
    run("init study")
    Path("study/Snakefile").unlink()
    Path("study/cluster/site.yaml").write_text("mine")
    before = contents()
    assert "study/cluster/site.yaml is in the way" in run("init study", 2).err
    assert contents() == before
    Path("study/cluster/site.yaml").unlink()
    run("init study")
    assert Path("study/Snakefile").exists()
    assert "is in the way" in run("init study/Snakefile", 2).err


def test_a_files_config_reads_what_the_flags_chose_from_the_campaigns_folder(run, monkeypatch):
    cube = np.random.default_rng(0).uniform(size=(2, 50, 50))
    dimensions = ("level", "lat", "lon")
    coordinates = {"level": [500, 850], "lat": np.arange(50.0), "lon": np.arange(50.0)}
    xr.Dataset({"u": (dimensions, cube), "v": (dimensions, cube)}, coordinates).to_netcdf("2010 wind.nc")
    line = ["init", "study", "--data", "2010 wind.nc"]
    assert "--value, from u, v" in run(line, 2).err
    assert not Path("study").exists()
    assert (
        "draws 2000 points"
        in run([*line, "--speed", "u,v", "--select", "level=850.0", "--trend", "linear"]).err
    )

    monkeypatch.chdir("study")
    steps = plan(".")
    taken = subset_sample(steps.subsets["wind"].job)
    x, y = taken.locations.T.astype(int)
    assert len(x) == 2000
    np.testing.assert_allclose(taken.values[0], np.sqrt(2) * cube[1, y, x])
    assert {(step.job.model.trend, step.job.model.distance) for step in steps.fits.values()} == {
        ("linear", "chordal")
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--value rain", "give it with --data"),
        ("--data absent.csv", "cannot be read"),
        ("--data few.csv", "more points"),
    ],
)
def test_bad_input_writes_nothing(run, flags, message):
    Path("few.csv").write_text("0,0,1\n1,1,2\n")
    assert message in run(f"init study {flags}", 2).err
    assert not Path("study").exists()
