"""Campaigns of skewed fields and of two variables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from in_process import run_campaign
from small_config import parse

import mixfield as mf
from mixfield.campaign.steps.sample import read_sample
from mixfield.report.looks import variant_looks
from mixfield.report.sections.studies import sections
from mixfield.report.tidy import read_tables

CONFIG = """\
name: t
seed: 3
variants: [100D]
holdout: 0.2
scenarios:
  skewed:
    {n: 60, kernel: exponential, mean: 3, theta: {variance: 0.5, range: 0.2, power: 0}, fix: {range: 0.2}}
  heavy:
    {n: 60, kernel: exponential, theta: {variance: 1, range: 0.2, g: 0.4, h: 0.1}, fix: {range: 0.2, h: 0.1}}
  pair:
    n: 50
    kernel: matern
    theta: {variance: 1, range: 0.2, smoothness: 0.5, variance2: 4, smoothness2: 1, correlation: 0.8}
    fix: {range: 0.2, smoothness: 0.5, smoothness2: 1}
datasets:
  both: {path: d.csv, value: v, cokrige: w, factors: [f], fix: {range: 0.3, smoothness: 1, smoothness2: 1}}
  one: {path: d.csv, value: v, fix: {range: 0.3, power: 0.5}}
fits:
  powers: {data: [skewed], repeat: 1, sweep: {theta.power: [0, 0.3], model.transform: [box-cox, none]}}
  tails: {data: [heavy], repeat: 1}
  pairs: {data: [pair], replicates: 2, repeat: 1, sweep: {theta.correlation: [0.2, 0.9]}}
  real: {data: [both], repeat: 1}
  skew: {data: [one], timed: false, model: {kernel: exponential, transform: box-cox}}
scaling:
  speed: {scenarios: [pair], sizes: [40], repeat: 1}
"""


@pytest.mark.study
def test_they_are_simulated_swept_fitted_and_reported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y, noise = np.random.default_rng(0).random((3, 60))
    table = pd.DataFrame(
        {"x": x, "y": y, "v": 3 + np.sin(6 * x) + noise, "w": y + noise**2, "f": ["a", "b"] * 30}
    )
    table.loc[:9, "v"] = table.loc[50:, "w"] = np.nan
    table.to_csv("d.csv", index=False)
    run_campaign(CONFIG)
    tables = read_tables(Path("results/t/tables"))
    fits = tables["fits"].set_index("study")
    assert (fits["kriging"] == "done").all()
    assert fits.loc["powers", "true_power"].fillna(-1).tolist() == [0, -1, 0.3, -1]
    assert fits.loc["pairs", "true_correlation"].tolist() == [0.2, 0.2, 0.9, 0.9]
    assert fits.loc["pairs", "correlation"].to_numpy() == pytest.approx([0.2, 0.2, 0.9, 0.9], abs=0.35)
    assert fits.loc["real", "n"] + fits.loc["real", "held_out"] == 100
    assert tables["timings"]["status"].eq("done").all()

    sample, row = read_sample([Path("results/t/scenarios/heavy/from-1.nc")], 1, 1), fits.loc["tails"]
    theta = {name: row[name] for name in ("variance", "range", "g", "h")}
    seen, hidden = sample.part(~sample.held_out), sample.part(sample.held_out)
    model = mf.Model(kernel="exponential", transform="tukey-gh")
    kriged = mf.predict(
        seen.locations, seen.values[0], hidden.locations, theta, model=model
    ).back_transformed()
    assert row["mspe"] == pytest.approx(np.mean((kriged.mean - hidden.values[0]) ** 2))

    campaign = parse(CONFIG)
    captions = " ".join(
        each.caption
        for section in sections(campaign, tables, variant_looks(campaign))
        for each in section.plots
    )
    assert "tukey-gh transform" in captions
    assert "with a second variable" in captions
