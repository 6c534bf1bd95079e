"""The variant `iterative`, with and without a Cholesky beside it, and datasets in their own units."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from in_process import run_campaign
from small_config import ROOT, parse
from typer.testing import CliRunner

import mixfield as mf
from mixfield.campaign.cluster.cost import work_of
from mixfield.campaign.plan import Plan
from mixfield.campaign.steps.sample import read_sample
from mixfield.campaign.tables import remembered_rows
from mixfield.campaign.tables.gather import gather
from mixfield.campaign.tables.speedups import summarise_timings
from mixfield.campaign.tables.verdicts import judge
from mixfield.cli.main import app
from mixfield.report.cells import speedups
from mixfield.report.looks import variant_looks
from mixfield.report.own_units import in_own_units
from mixfield.report.page import write_page
from mixfield.report.plots.speed import draw_errors, with_places
from mixfield.report.sections.speed_tables import speed_table
from mixfield.report.sections.verdict import verdict_table
from mixfield.report.tidy import only, read_tables
from mixfield.solver.iterative import efforts

CONFIG = """\
name: both
seed: 3
variants: [100D, iterative]
scenarios:
  d: {n: 200, kernel: exponential, theta: {variance: 1.5, range: 0.1}, solver: iterative}
datasets:
  plain: {path: heights.csv, value: height, detrend: true}
  scaled: {path: heights.csv, value: height, detrend: true, scale: true}
fits:
  study: {data: [d], replicates: 2, largest_cholesky: 300, sweep: {n: [200, 700]}, repeat: 1}
  real: {data: [scaled], variants: [iterative], timed: false}
scaling:
  speed: {scenarios: [d], sizes: [100, 300, 900], largest_cholesky: 300, repeat: 2}
"""
FP64 = mf.Compute(precision="100D")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with contextlib.chdir(folder := tmp_path_factory.mktemp("both")):
        field = mf.simulate(150, {"variance": 400, "range": 0.2, "smoothness": 1.2}, seed=1)
        x, y = (field.locations * 5000 + [1e5, 3e5]).T
        pd.DataFrame({"x": x, "y": y, "height": field.values[0] + x / 50}).to_csv("heights.csv", index=False)
        run_campaign(CONFIG)
    return folder


@pytest.fixture
def tables(finished, monkeypatch):
    monkeypatch.chdir(finished)
    return read_tables(Path("results/both/tables"))


def test_beyond_the_cholesky_a_fit_is_checked_against_a_tighter_solver(tables):
    fits = tables["fits"].query("study == 'study'")
    found = set(zip(fits["case"], fits["variant"], fits["reference"], strict=True))
    assert found == {
        ("n=200", "100D", "100D"),
        ("n=200", "iterative", "100D"),
        ("n=700", "iterative", "iterative"),
    }
    row = fits[fits["reference"] == "iterative"].iloc[0]
    data = read_sample([Path("results/both/scenarios/d/n-700/from-1.nc")], 1, 1).to_fit()
    theta, model = dict(row[["variance", "range"]]), mf.Model(kernel="exponential")
    exact = mf.loglik(data.locations, data.values[0], theta, model=model, compute=FP64).loglik
    assert 0 < abs(row["fp64_loglik"] - exact) < abs(row["loglik"] - exact) < 0.01


@pytest.mark.parametrize("fast", [True, False])
def test_the_reference_has_more_neighbours(fast):
    plan = efforts.first_plan(5000, 0.01, fast)
    assert efforts.first_plan(5000, 0.01, fast, plan.neighbours).neighbours > plan.neighbours


def test_a_cholesky_that_is_not_run_is_extrapolated_and_marked(tables):
    timed = tables["timings"].query("study == 'speed' and n == 900").set_index("variant")
    assert timed["status"].to_dict() == {"100D": "not_run", "iterative": "done"}
    assert timed["seconds"].isna().tolist() == [True, False]
    assert 0 < abs(timed["fp64_error"]["iterative"]) < 0.01
    timings = tables["timings"].query("study == 'speed'")
    for scale, expected in ((2.0, 54.0), (0.2, np.nan)):
        slower = timings.assign(seconds=timings["seconds"].mask(timings["n"] == 300, scale))
        points = summarise_timings(slower).query("variant == '100D'").set_index("n")
        assert points["seconds"][900] == pytest.approx(expected, nan_ok=True)
        assert points["extrapolated"].tolist() == [False, False, True]
    assert speedups(pd.DataFrame({"speedup": [1419.5], "extrapolated": True}))[0].startswith("1,400")
    cells = verdict_table(tables).cells
    assert cells["Reference"].tolist() == ["100D", "tighter iterative", "tighter iterative"]


def test_a_scaled_fit_is_reported_as_the_fit_of_the_data_themselves(tables):
    own = in_own_units(parse(CONFIG), "real", only(tables, "study", ["real"]))
    points, (row,) = own["points"], own["fits"].to_dict("records")
    given = pd.read_csv("heights.csv").to_numpy()
    assert points[["x", "y", "value"]].to_numpy() == pytest.approx(given)
    assert points["value_label"].iloc[0] == "height"
    plane = np.column_stack([np.ones(len(given)), given[:, :2]])
    trend, held = plane @ np.linalg.lstsq(plane, given[:, 2])[0], points["held_out"].to_numpy(bool)
    fit = mf.fit(given[~held, :2], (given[:, 2] - trend)[~held])
    assert row["loglik"] == pytest.approx(fit.loglik, abs=0.01)
    for name, estimate in fit.theta.items():
        assert (row[name], row[f"{name}_se"]) == pytest.approx(
            (estimate, fit.standard_errors[name]), rel=0.05
        )
    kriged = fit.predict(given[held, :2])
    assert own["predictions"]["mean"].to_numpy() == pytest.approx(kriged.mean + trend[held], abs=0.1)
    assert own["predictions"]["variance"].to_numpy() == pytest.approx(kriged.variance, rel=0.02)
    assert row["mspe"] == pytest.approx(np.mean((kriged.mean + trend[held] - given[held, 2]) ** 2), rel=0.02)


@pytest.mark.study
def test_the_page_opens_with_time_against_n_and_plots_accuracy_against_the_sweep(tables):
    write_page(parse(CONFIG), page := Path("results/both/report.html"), ROOT / "reports", 1)
    text = page.read_text()
    assert text.count('id="speed.times"') == 1
    assert text.index('id="speed.times"') < text.index('id="verdict"') < text.index('id="study.accuracy.n"')


def test_gathering_opens_only_the_files_that_it_has_not_seen(tables, monkeypatch):
    opened, read = [], remembered_rows.read_stored
    monkeypatch.setattr(
        remembered_rows, "read_stored", lambda *given: opened.append(given[0]) or read(*given)
    )
    plan, changed = Plan(parse(CONFIG)), Path("results/both/fits/study/d/n-200/100D/from-1.nc")
    first = gather(plan)["fits"]
    assert opened == []
    changed.touch()
    gather(plan)
    assert opened == [changed]
    Path("results/both/.gathered/fits.json").write_text("{")
    pd.testing.assert_frame_equal(gather(plan)["fits"], first)
    assert len(opened) == 1 + len(plan.fits)
    assert not list(Path("results").rglob("*.rows.json"))


def test_one_study_runs_alone_with_the_jobs_that_it_has_in_the_whole(tables):
    whole, part = Plan(parse(CONFIG)), Plan(parse(CONFIG + "only: speed\n"))
    assert (part.fits, part.subsets, part.campaign.datasets) == ({}, {}, {})
    assert part.timings == {name: step for name, step in whole.timings.items() if name.startswith("speed")}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed: 3", "seed: 3\nonly: [sped]", "only: 'sped' is not defined"),
        ("seed: 3", "seed: 3\nonly: speed.", r"only\.0: 'speed\.' cannot be a name[^\n]*$"),
        ("variants: [100D, iterative]", "variants: [100D]", "add that variant"),
        ("variants: [iterative]", "largest_cholesky: 100", "give the dataset a subset"),
    ],
)
def test_a_config_that_cannot_be_meant_is_refused(old, new, message):
    with pytest.raises(mf.InputError, match=message):
        parse(CONFIG.replace(old, new))


def test_no_job_of_the_paper_but_its_bands_needs_a_cholesky():
    plan = Plan(parse((ROOT / "config/paper-one-machine.yaml").read_text() + "only: [synthetic, million]"))
    steps = [*plan.simulations.values(), *plan.fits.values()]
    assert {each.solver for step in steps for each, _ in work_of(step.job, step.n, 0).evaluations} == {
        "iterative"
    }
    assert plan.simulations["million/from-1"].job.last == 3


def test_moving_the_limit_changes_no_job_that_stays_on_its_side(tables):
    first, second = (Plan(parse(CONFIG.replace("cholesky: 300", f"cholesky: {n}"))) for n in (300, 500))
    assert (first.fits, first.timings) == (second.fits, second.timings)


def test_iterative_alone_is_not_safe_if_its_fits_stop_short(tables):
    fits = tables["fits"].assign(status="max_evaluations")
    verdicts = judge(Plan(parse(CONFIG)), fits, tables["speedups"])["verdicts"].set_index(["study", "case"])
    assert verdicts["outcome"]["study", "n=700"] == "none_safe"


@pytest.mark.parametrize(
    ("seconds", "winner", "tied"),
    [(2, "iterative", ""), (2.9, "iterative", "100D iterative"), (6, "100D", "")],
)
def test_iterative_alone_is_compared_with_the_100d_that_was_timed_beside_it(tables, seconds, winner, tied):
    timings = tables["timings"]
    timings = timings.assign(
        seconds=np.where(timings["variant"] == "100D", 3.0, seconds), noise=0.0, cores=99
    )
    fits = tables["fits"].query("variant == 'iterative'")
    verdict = judge(Plan(parse(CONFIG)), fits, summarise_timings(timings))["verdicts"].iloc[0]
    assert tuple(verdict[["outcome", "variant", "tied"]]) == ("only", winner, tied)


def test_the_page_sets_the_worst_error_beside_the_tolerance(tables):
    points = with_places(tables["speedups"].query("study == 'speed' and n == 300"))
    points = points.assign(error=0.005, worst=0.1)
    assert set(speed_table(points, True)["Worst error"]) == {"1.0e-01"}
    axes = draw_errors(points, 0.01, variant_looks(parse(CONFIG))).axes[0]
    assert [line.get_ydata()[0] for line in axes.lines] == [-1, -1, -2]


def test_bench_gives_iterative_no_baseline_and_no_rate_of_a_cholesky():
    run = CliRunner().invoke(app, "bench --n 300 --precision iterative --repeat 1 --no-warm-up --json")
    (record,) = map(json.loads, run.stdout.splitlines())
    assert (record["precision"], record["gflops"]) == ("iterative", None)


def test_a_restricted_likelihood_is_converted_to_the_datas_units(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    field = mf.simulate(80, {"variance": 400, "range": 0.2, "smoothness": 1}, seed=1)
    places = field.locations - field.locations.min(axis=0)
    x, y = (places / places.max()).T
    pd.DataFrame({"x": x, "y": y, "height": field.values[0]}).to_csv("heights.csv", index=False)
    text = CONFIG.partition("fits:")[0] + (
        "fits:\n  real: {data: [plain], variants: [100D], timed: false, model: {reml: true, trend: linear},\n"
        "    sweep: {scale: [false, true]}}"
    )
    run_campaign(text)
    fits = in_own_units(parse(text), "real", read_tables(Path("results/both/tables")))["fits"]
    plain, scaled = fits[["loglik", "variance", "range", "range_se"]].to_numpy()
    assert scaled == pytest.approx(plain, rel=1e-3)


def test_a_variant_looks_the_same_in_every_campaign():
    names = ["auto", "iterative", "20S:80H", "10D:90S+W", "1D:99B+W", "100D"]
    first, second = (
        variant_looks(parse(CONFIG.replace("[100D, iterative]", str(order))))
        for order in (names, names[::-1])
    )
    assert first == second
    assert len({look.colour for look in first.values()}) == len(names)
