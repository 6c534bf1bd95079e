"""Datasets and batches, without Snakemake."""

from dataclasses import replace

import dense_reference as dense
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from small_config import SMALL, changed, parse
from typer.testing import CliRunner

from mixfield.campaign.plan import Plan
from mixfield.campaign.steps.batch import fit_batch
from mixfield.campaign.steps.fields import simulate_sample
from mixfield.campaign.steps.sample import read_sample, write_sample
from mixfield.campaign.steps.subsets import subset_sample
from mixfield.campaign.tables.gather import gather
from mixfield.cli.main import app
from mixfield.errors import InputError, NotPositiveDefiniteError
from mixfield.inference.universal import Kriging
from mixfield.solver.cholesky.solver import CholeskySolver


def plan_for(dataset):
    return Plan(parse(changed("[rough, smooth]", "[field]") + f"datasets:\n  field: {{{dataset}}}\n"))


def run_batch(text, step, tmp_path):
    plan = Plan(parse(text))
    data, job = plan.simulations["rough/from-1"].job, plan.fits[step].job
    write_sample(simulate_sample(data, threads=1), tmp_path / "data.nc", data)
    return fit_batch(job, read_sample([tmp_path / "data.nc"], job.first, job.last), threads=1)


def test_batch_size_changes_no_number(tmp_path):
    alone = run_batch(SMALL, "main/rough/10D-90S/from-3", tmp_path)
    together = run_batch(changed("batch_size: 2", "batch_size: 3"), "main/rough/10D-90S/from-1", tmp_path)
    assert alone["kriging"].item() == "done"
    xr.testing.assert_identical(alone.drop_vars("seconds"), together.isel(row=[2]).drop_vars("seconds"))


def test_a_breakdown_in_kriging_keeps_the_estimate(tmp_path, monkeypatch):
    def break_down(*_, **__):
        raise NotPositiveDefiniteError("a bad pivot")

    monkeypatch.setattr(Kriging, "predict", break_down)
    row = run_batch(SMALL, "main/rough/100D/from-3", tmp_path).isel(row=0)
    assert (row["kriging"], row["message"]) == ("not_positive_definite", "Kriging: a bad pivot")
    assert row["variance"] > 0
    assert np.isnan(row["mspe"])


def test_covariates_reach_the_fit_and_the_kriging(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(3)
    points, height = random.random((80, 2)), random.standard_normal(80)
    theta = {"variance": 1.0, "range": 0.2, "smoothness": 1.0}
    covariance = dense.covariance(points, points, theta)
    values = 50 * height + np.linalg.cholesky(covariance) @ random.standard_normal(80)
    pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "v": values, "h": height}).to_csv(
        "a.csv", index=False
    )
    plan = plan_for("path: a.csv, value: v, covariates: [h], fix: {range: 0.2, smoothness: 1}")
    job = plan.subsets["field"].job
    write_sample(subset_sample(job), tmp_path / "data.nc", job)
    sample = read_sample([tmp_path / "data.nc"], 1, 1)
    row = fit_batch(plan.fits["main/field/100D/from-1"].job, sample, threads=1).isel(row=0)

    held, design = sample.held_out, np.column_stack([np.ones(80), height])
    weighted = np.linalg.solve(covariance[~held][:, ~held], design[~held])
    trend = design @ np.linalg.solve(weighted.T @ design[~held], weighted.T @ values[~held])
    residual, _ = dense.krige(points[~held], (values - trend)[~held], points[held], theta)
    np.testing.assert_allclose(row["kriging_mean"], trend[held] + residual, rtol=1e-9)


def test_values_may_come_from_a_second_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = np.random.default_rng(4).random((20, 3))
    np.savetxt("places.txt", table[:, :2])
    np.savetxt("values.txt", table[:, 2])
    step = plan_for("path: places.txt, values: values.txt").subsets["field"]
    assert step.inputs == ("places.txt", "values.txt")
    sample = subset_sample(step.job)
    np.testing.assert_array_equal(np.column_stack([sample.locations, sample.values[0]]), table)


def test_a_file_of_several_fields_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = "simulate --n 25 --theta variance=1,range=0.1,smoothness=1 --replicates 2 --out two.csv"
    assert CliRunner().invoke(app, arguments).exit_code == 0
    with pytest.raises(InputError, match=r"datasets\.field: two\.csv holds 2 fields"):
        subset_sample(plan_for("path: two.csv").subsets["field"].job)


def test_a_finished_batch_is_replayed_without_a_factorization(tmp_path, monkeypatch):
    job = Plan(parse(SMALL)).fits["main/rough/10D-90S/from-3"].job
    plain, journal = run_batch(SMALL, "main/rough/10D-90S/from-3", tmp_path), {}
    sample = read_sample([tmp_path / "data.nc"], 3, 3)
    fit_batch(job, sample, threads=1, journal=journal)
    monkeypatch.delattr(CholeskySolver, "factor")
    replayed = fit_batch(job, sample, threads=1, journal=journal)
    xr.testing.assert_identical(replayed.drop_vars("seconds"), plain.drop_vars("seconds"))

    monkeypatch.undo()
    moved = replace(sample, locations=sample.locations + 0.01 * sample.held_out[:, None])
    assert fit_batch(job, moved, threads=1, journal=journal)["mspe"] != plain["mspe"]


def test_a_result_of_other_settings_never_reaches_the_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    timed = SMALL[: SMALL.index("fits:")] + SMALL[SMALL.index("scaling:") :]
    out = tmp_path / "results/small/timings/speed/rough/n-64.nc"
    out.parent.mkdir(parents=True)
    job = Plan(parse(timed)).timings["speed/rough/n-64"].job.model_dump_json()
    assert CliRunner().invoke(app, ["campaign", "time", job, "--out", str(out)]).exit_code == 0
    assert len(gather(Plan(parse(timed)))["timings"]) == 3
    with pytest.raises(InputError, match=r"n-64\.nc was made with settings that the config no longer has"):
        gather(Plan(parse(timed.replace("seed: 7", "seed: 8"))))
