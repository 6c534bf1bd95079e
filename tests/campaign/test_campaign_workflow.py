"""A tiny campaign through Snakemake itself, held to dense SciPy."""

import base64
import html
import re

import dense_reference as dense
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from browser import inspect_page
from small_config import ROOT, changed, snakemake

from mixfield.campaign.steps.seeds import seed_for
from mixfield.inference.settings import Model
from mixfield.inference.simulation import jittered_grid, simulate_at

FILE = "it's <b x> & $(touch escaped) é.csv"
TINY = f"""\
name: tiny
seed: 11
variants: [100D]
scenarios:
  rough:
    n: 144
    theta: {{variance: 1.5, effective_range: 0.5, smoothness: 1.0}}
  fragile:
    n: 144
    theta: {{variance: 1.5, range: 5, smoothness: 1.99}}
    fix: {{range: 5, smoothness: 1.99}}
datasets:
  NA: {{path: "{FILE}", subset: 100}}
fits:
  single: {{data: [rough, NA], method: paper, replicates: 2, timed: false}}
  shared:
    {{data: [rough, fragile], method: fused, model: {{trend: none}}, replicates: 3, variants: [100D, 1D:99B]}}
scaling:
  speed: {{scenarios: [fragile], sizes: [100, 144], replicates: 2, repeat: 1, variants: [1D:99B, 1D:99H+W]}}
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a campaign")
    random = np.random.default_rng(1)
    points = random.random((120, 2))
    covariance = dense.covariance(points, points, {"variance": 1, "range": 0.2, "smoothness": 1})
    values = np.linalg.cholesky(covariance) @ random.standard_normal(120)
    values[5] = np.nan
    pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "value": values}).to_csv(folder / FILE, index=False)
    run = snakemake(folder, TINY)
    assert run.returncode == 0, run.stdout
    return folder / "results" / "tiny"


def table(results, name):
    return pd.read_csv(results / "tables" / f"{name}.csv", keep_default_na=False, na_values=[""])


def test_every_fit_has_a_row(results):
    rows = table(results, "fits")[["study", "data", "variant", "replicate"]].to_numpy().tolist()
    shared = [
        ["shared", d, v, r] for d in ("rough", "fragile") for v in ("100D", "1D:99B") for r in (1, 2, 3)
    ]
    single = [["single", data, "100D", r] for data, r in (("rough", 1), ("rough", 2), ("NA", 1))]
    assert rows == single + shared


def test_fp64_fits_and_scores_are_those_of_dense_scipy(results):
    fits = table(results, "fits").query("variant == '100D' and data != 'fragile'")
    assert len(fits) == 6
    for _, fit in fits.iterrows():
        file = "datasets/NA.nc" if fit["data"] == "NA" else "scenarios/rough/from-1.nc"
        data = xr.load_dataset(results / file).sel(replicate=fit["replicate"])
        points, values, held = (data[name].to_numpy() for name in ("location", "value", "held_out"))
        assert (fit["n"], fit["held_out"]) == ((90, 10) if fit["data"] == "NA" else (130, 14))
        assert (fit["status"], fit["kriging"]) == ("converged", "done")
        assert fit["loglik"] == pytest.approx(dense.loglik(points[~held], values[~held], fit), abs=1e-3)
        assert fit["loglik"] == pytest.approx(dense.maximise(points[~held], values[~held])[1], abs=1e-3)
        mean, variance = dense.krige(points[~held], values[~held], points[held], fit)
        assert fit["mspe"] == pytest.approx(np.mean((mean - values[held]) ** 2), rel=1e-8)
        assert fit["uncertainty_sum"] == pytest.approx(variance.sum(), rel=1e-8)
        assert fit["uncertainty_mean"] == pytest.approx(variance.mean(), rel=1e-8)


def test_simulated_fields_have_the_true_covariance(results):
    theta = {"variance": 1.5, "range": 0.5 / np.log(20), "smoothness": 1.0}
    fit = table(results, "fits").iloc[0]
    assert {name: fit[f"true_{name}"] for name in theta} == pytest.approx(theta)
    data = xr.load_dataset(results / "scenarios/rough/from-1.nc")
    factor = np.linalg.cholesky(dense.covariance(data["location"], data["location"], theta))
    white = np.linalg.solve(factor, data["value"].to_numpy().T)
    assert white.var() == pytest.approx(1, abs=4 * np.sqrt(2 / white.size))


def test_timings_hold_errors_against_dense_scipy(results):
    timings = table(results, "timings").query("status == 'done' and study == 'speed'")
    assert set(timings["variant"]) == {"100D", "1D:99H+W"}
    theta = {"variance": 1.5, "range": 5, "smoothness": 1.99}
    for _, row in timings.iterrows():
        points = jittered_grid(row["n"], seed_for(11, "fragile", "locations"))
        values = simulate_at(points, theta, [row["seed"]], model=Model()).values[0]
        assert row["loglik"] - row["fp64_error"] == pytest.approx(
            dense.loglik(points, values, theta), abs=1e-6
        )
        assert (row["fp64_error"] == 0) == (row["variant"] == "100D")
        assert row["flops"] * row["seconds"] == pytest.approx(row["n"] ** 3 / 3)
        assert row["threads"] == 2


def test_a_variant_that_breaks_down_is_counted_and_the_campaign_goes_on(results):
    fragile = table(results, "fits").query("data == 'fragile'").set_index("variant")
    assert list(fragile.loc["100D", "status"]) == ["converged"] * 3
    broken = fragile.loc["1D:99B"]
    assert list(broken["status"]) == ["not_positive_definite"] * 3
    assert broken[["variance", "loglik", "mspe"]].isna().all(axis=None)
    assert broken["message"].notna().all()
    timings = table(results, "timings").query("variant == '1D:99B' and study == 'speed'")
    assert list(timings["status"]) == ["not_positive_definite"] * 4
    page = (results / "report.html").read_text(encoding="utf-8")
    assert "3 not positive definite" in page
    verdict = pd.read_csv(results / "report-tables/campaign.verdict.csv").set_index(["Study", "Data"])
    assert list(verdict.loc["shared", "fragile"][["Fastest safe variant", "Not safe"]]) == ["100D", "1D:99B"]


def test_the_page_holds_every_figure_and_needs_no_other_file(results):
    page = (results / "report.html").read_text(encoding="utf-8")
    figures = {file.stem: file.read_bytes() for file in (results / "figures").glob("*.png")}
    boxplots = {
        f"{arm}.{k}" for arm in ("single", "shared") for k in ("estimates", "evaluations", "predictions")
    }
    others = {
        "single": "field.NA checks.NA",
        "shared": "pairs errors maps",
        "speed": "times flops growth errors maps",
    }
    assert set(figures) == boxplots | {f"{arm}.{k}" for arm, kinds in others.items() for k in kinds.split()}
    assert all((results / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF") for name in figures)
    sources = [source.removeprefix("data:image/png;base64,") for source in re.findall('src="(.*?)"', page)]
    assert sorted(map(base64.b64decode, sources)) == sorted(figures.values())
    # The campaign's own tables stand directly under the headings that are linked.
    anchors = re.findall(r' id="(?!campaign\.)(.*?)"', page)
    assert sorted(re.findall('href="(.*?)"', page)) == sorted(f"#{anchor}" for anchor in anchors)
    fit = table(results, "fits").set_index("data").loc["NA"]
    assert f"<td>{fit['loglik']:.4f}</td>" in page
    assert "dropped 1 point with a missing value" in page


def test_a_browser_shows_the_page_with_no_network(results, tmp_path):
    seen = inspect_page(results / "report.html", tmp_path)
    assert seen["headings"] == ["Verdict", "Design", "Figures", "Tables", "Provenance"]
    assert seen["firstTableBottom"] < 800
    assert seen["images"] == [True] * len(list(results.glob("figures/*.png")))
    assert seen["fetched"] == []
    assert not seen["overflows"]
    assert FILE in seen["text"]
    assert all(len(colours) == 1 for colours in seen["colours"].values())
    assert len({colour for (colour,) in seen["colours"].values()}) == len(seen["colours"]) == 3


def test_each_table_of_the_page_is_also_csv_and_latex(results):
    page = (results / "report.html").read_text(encoding="utf-8")
    files = list(results.glob("report-tables/*.csv"))
    assert len(files) == page.count("<table>")
    for file in files:
        cells = pd.read_csv(file, dtype=str, keep_default_na=False)
        shown = re.search(f' id="{file.stem}".*?<tbody>(.*?)</tbody>', page, re.DOTALL)[1]
        texts = [html.unescape(re.sub("<.*?>", "", cell)) for cell in re.findall("<td.*?</td>", shown)]
        assert texts == list(cells.to_numpy().flat)
        rows = re.search(r"\\midrule\n(.*)\\bottomrule", file.with_suffix(".tex").read_text(), re.DOTALL)[1]
        assert [row.count(" & ") + 1 for row in rows.splitlines()] == [cells.shape[1]] * len(cells)


def test_snakemakes_own_report_has_categories_and_captions(results):
    folder = results.parents[1]
    run = snakemake(folder, TINY, "--report", "results/workflow.html")
    assert run.returncode == 0, run.stdout
    page = (folder / "results/workflow.html").read_text(encoding="utf-8")
    categories = re.search(r"var categories = (.*);", page)[1]
    assert all(f'"{name}"' in categories for name in ("campaign", "single", "shared", "speed", "Figures"))
    assert "2 replicates, with 130 points fitted and 14 held out" in page
    assert "&lt;b x&gt; &amp; $(touch escaped)" in page
    assert "system-message" not in re.search(r"var results = (.*);", page)[1]


def test_a_file_name_stays_text(results):
    page = (results / "report.html").read_text(encoding="utf-8")
    assert "&lt;b x&gt; &amp; $(touch escaped) é.csv" in page
    assert "<b x>" not in page
    assert {file.name for file in results.parents[1].iterdir()} == {
        FILE,
        "config.yaml",
        "results",
        ".snakemake",
    }


def test_the_manual_names_every_column(results):
    manual = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")
    columns = {name for file in (results / "tables").iterdir() for name in table(results, file.stem)}
    assert {name for name in columns if f"`{name}`" not in manual} == set()


def test_a_second_run_does_nothing(results):
    before = {file: file.stat().st_mtime_ns for file in results.rglob("*")}
    run = snakemake(results.parents[1], TINY)
    assert run.returncode == 0, run.stdout
    assert "Nothing to be done" in run.stdout
    assert {file: file.stat().st_mtime_ns for file in results.rglob("*")} == before


def test_a_changed_setting_reruns_what_depends_on_it(results):
    run = snakemake(results.parents[1], TINY.replace("subset: 100", "subset: 110"), "--dry-run")
    assert set(re.findall(r"^Job \d+: (.*)", run.stdout, re.MULTILINE)) == {
        "Reading NA",
        "Fitting single/NA/100D/from-1",
        "Gathering the tables",
        "Drawing the report",
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("replicates", "replicats", "fits.main.replicats: unknown key"),
        ("10D:90S", "10D:80S", "variants.1: the shares of precision '10D:80S' add up to 90"),
        ("seed: 7", "seed: 7\nseed: 8", "seed: given twice"),
    ],
)
def test_a_bad_config_is_refused_before_any_job(tmp_path, old, new, message):
    run = snakemake(tmp_path, changed(old, new))
    assert run.returncode != 0
    assert message in run.stdout
    assert "Traceback" not in run.stdout
    assert not (tmp_path / "results").exists()
