"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from typer.testing import CliRunner

import mixfield as mf
from mixfield.campaign.config.sources import Dataset
from mixfield.campaign.config.validation import validate
from mixfield.cli.main import app
from preloaded.commands import environment

ROOT = Path(__file__).parents[2]
PAGES = {
    page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
SMALLER = {
    r"--n \d{4,}": "--n 200",
    r"--subset \d+": "--subset 80",
    r"--budget \d+": "--budget 1",
    r"(fit|variogram) argo2016.RData": r"\g<0> --subset 500",
    r"--resolution 1 --at-time 736": "--resolution 10 --at-time 736",
    "-n 6": "-n 2",
    "--device cuda": "--device cpu",
}


def blocks(language, pages=PAGES):
    return [
        block for page in pages for block in re.findall(f"```{language}\n(.*?)```", PAGES[page], re.DOTALL)
    ]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Holds the workflow, and each file that the manual speaks of."""
    monkeypatch.chdir(tmp_path)
    for name in ("Snakefile", "workflow", "reports", "config", "cluster", "envs"):
        Path(name).symlink_to(ROOT / name)
    Path("trial.yaml").write_text(blocks("yaml", [ROOT / "docs/campaigns.md"])[0])
    x, y = np.meshgrid(np.linspace(0, 11, 12), np.linspace(40, 51, 12))
    points = np.column_stack([x.ravel(), y.ravel()])
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    u, v = (np.linalg.cholesky(np.exp(-distances / 3)) @ np.random.default_rng(1).normal(size=(144, 2))).T
    pd.DataFrame({"lon": x.ravel(), "lat": y.ravel(), "height": v, "rainfall": np.exp(u)}).to_csv(
        "stations.csv", index=False
    )
    days = (pd.Timestamp("2016-02-01") + pd.to_timedelta(np.arange(144) * 7 % 30, "D")).strftime("%Y-%m-%d")
    floats = {"lon": x.ravel(), "lat": y.ravel(), "date": days, "temperature": u + v / 9, "sd": 0.1}
    pd.DataFrame(floats)[::2].to_csv("floats.csv", index=False)
    river = {"date": pd.date_range("2020-01-01", periods=144), "flow": u}
    pd.DataFrame(river).to_csv("river.csv", index=False)
    np.savetxt("locations.txt", points)
    np.savetxt("wind.txt", u)
    grids = np.stack([u, v]).reshape(2, 12, 12)
    wrf = ("Time", "south_north", "west_east")
    coordinates = {"XLONG": (wrf[1:], x), "XLAT": (wrf[1:], y)}
    xr.Dataset({"U10": (wrf, grids), "V10": (wrf, grids[::-1] + 5)}, coordinates).to_netcdf("wrfout.nc")
    era = {"time": pd.to_datetime(["2010-01-01", "2010-02-01"]), "latitude": y[:, 0], "longitude": x[0]}
    xr.Dataset({"swvl1": (list(era), grids), "lsm": (list(era), np.ones_like(grids))}, era).to_netcdf(
        "era5.nc"
    )
    mixfield(
        ["simulate", "--n", "150", "--theta", "variance=1.5,range=0.1,smoothness=0.6", "--out", "field.nc"]
    )
    return tmp_path


def mixfield(arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output


def succeeds(words):
    run = subprocess.run(words, env=environment(), stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def run(words, monkeypatch):
    """Campaigns and make are planned but not run. .ci/run installs, and starts a Slurm, for real."""
    match words:
        case ["mixfield", "campaign", "check-site", *flags]:
            mixfield(["campaign", "check-site", *flags, "--help"])
        case ["mixfield", *arguments]:
            mixfield(arguments)
        case ["mpiexec", *_]:
            succeeds([Path(sys.executable).with_name(word) if word == "mixfield" else word for word in words])
        case ["srun", *_]:
            mixfield(["1x1" if word == "2x8" else word for word in words[words.index("mixfield") + 1 :]])
        case ["snakemake", *_] if "--report" in words:
            # It needs results, so the workflow's own tests run it.
            succeeds([*words[: words.index("--report")], "--dry-run", "--quiet", "all"])
        case ["snakemake", *_]:
            succeeds([*words, "--dry-run", "--quiet", "all"])
        case ["make", target]:
            succeeds(["make", "--directory", ROOT, "--dry-run", target])
        case ["curl", "-LO", url]:
            if "MIXFIELD_TEST_DATA" not in os.environ:
                pytest.skip("MIXFIELD_TEST_DATA is not set")
            name = url.rpartition("/")[2]
            Path(name).symlink_to(Path(os.environ["MIXFIELD_TEST_DATA"], "r", name))
        case ["cd", name]:
            monkeypatch.chdir(name)
        case ["source", script]:
            assert script == ".venv/bin/activate"
        case ["pip", "install", wanted]:
            extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
            assert set(re.fullmatch(r"\.\[(.*)\]", wanted)[1].split(",")) <= set(extras)
        case ["sudo", "apt-get", "install", *wanted] | ["sudo", *wanted]:
            assert " ".join(wanted) in (ROOT / ".ci/run").read_text()
        case _:
            pytest.fail(f"no way to try {words}")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks("sh", [page])], ids=lambda page: page.name)
def test_a_pages_commands_run(page, folder, monkeypatch):
    lines = "".join(blocks("sh", [page]))
    for large, small in SMALLER.items():
        lines = re.sub(large, small, lines)
    commands = [
        tuple(word for word in shlex.split(line, comments=True) if word != "--dry-run")
        for line in lines.splitlines()
    ]
    for words in dict.fromkeys(commands):
        run(list(words), monkeypatch)


def test_python_examples_reach_a_maximum(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in blocks("python"):
        exec(code, names)
        assert names["fit"].status == "converged", code
    assert names["again"].theta == names["fit"].theta


def test_the_example_of_a_download_is_a_dataset():
    (block,) = blocks("yaml", [ROOT / "docs/data.md"])
    assert Dataset(**yaml.safe_load(block)["datasets"]["soil"]).member


def test_the_examples_of_campaigns_are_valid():
    examples = [validate(yaml.safe_load(block)) for block in blocks("yaml", [ROOT / "docs/campaigns.md"])]
    assert [campaign.name for campaign in examples] == ["trial", "growing", "drift"]


def test_every_block_is_of_a_kind_that_is_tried_or_is_plain_text():
    fences = [fence for text in PAGES.values() for fence in re.findall("^```(.*)", text, re.MULTILINE)[::2]]
    assert set(fences) == {"sh", "python", "yaml", "text"}


def test_every_public_name_is_in_the_manual():
    assert [name for name in mf.__all__ if f"`{name}`" not in PAGES[ROOT / "docs/python.md"]] == []


def test_links_lead_to_files_and_headings_and_every_image_is_shown():
    linked = set()
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
            linked.add(target := (page.parent / path).resolve() if path else page)
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall("^#+ (.*)", PAGES[target], re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
                assert anchor in anchors, f"{page.name} links to {path}#{anchor}"
    assert {*ROOT.glob("docs/*.md"), *ROOT.glob("docs/images/*")} <= linked
