"""What a message advises is run here, and works."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mixfield as mf

THETA = "--theta variance=1,range=0.2,smoothness=1"


@pytest.fixture
def field(run):
    run(f"simulate --n 60 {THETA},nugget=0.1 --out d.csv")


@pytest.mark.usefixtures("field")
@pytest.mark.parametrize("typed", ["--nugget 0.1", "--nugget=0.1"])
@pytest.mark.parametrize("command", ["fit {} d.csv", "validate d.csv {}", f"loglik d.csv {THETA} {{}}"])
def test_a_value_for_the_nugget_flag_is_sent_where_it_belongs(run, command, typed):
    message = run(command.format(typed), code=2).err
    assert "--nugget takes no value" in message
    result = json.loads(run(command.format(re.search("`(.*)`", message)[1]) + " --json").out)
    if "theta" in result:
        assert result["theta"]["nugget"] == 0.1
    else:
        assert result["loglik"] == json.loads(run(f"loglik d.csv {THETA},nugget=0.1 --json").out)["loglik"]


@pytest.mark.usefixtures("field")
def test_so_is_any_other_parameter(run):
    advice = re.search("`(.*)`", run("fit d.csv --smoothness 0.5", code=2).err)[1]
    assert json.loads(run(f"fit d.csv {advice} --json").out)["theta"]["smoothness"] == 0.5


def test_the_papers_own_bounds_are_not_blamed_on_the_user(run):
    run("simulate --n 60 --theta variance=50,range=0.2,smoothness=1 --out d.csv")
    fixed = "--fix range=0.2,smoothness=1 --json"
    message = json.loads(run(f"fit d.csv --method paper {fixed}").out)["message"]
    assert "the paper method's own bounds" in message
    for advice in ("--method paper --upper variance=500", "--method fast"):
        assert json.loads(run(f"fit d.csv {advice} {fixed}").out)["status"] == "converged"


def test_validate_scores_observations_with_their_nugget(run):
    run(
        "simulate --n 1200 --kernel matern --theta variance=1,range=0.3,smoothness=1.5,nugget=0.5 --out d.csv"
    )
    line = "validate d.csv --kernel matern --nugget --fix smoothness=1.5,range=0.3 --holdout 0.333 --json"
    scores = json.loads(run(line).out)
    assert scores["coverage"] == pytest.approx(0.95, abs=0.025)
    # The expected scores of a calibrated normal forecast, in its standard deviations.
    deviation = np.sqrt(scores["mspe"])
    assert scores["crps"] == pytest.approx(deviation / np.sqrt(np.pi), rel=0.03)
    assert scores["interval_score"] == pytest.approx(4.675 * deviation, rel=0.08)


@pytest.mark.parametrize("flags", ["--trend linear", "--detrend"])
def test_a_targets_longitude_means_the_place_whatever_the_columns_are_called(run, flags):
    points = np.random.default_rng(0).uniform((-110, 30), (-90, 45), (40, 2))
    values = points[:, 0] / 5 + mf.simulate(40, {"variance": 1, "range": 1, "smoothness": 1}).values[0]
    pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "value": values}).to_csv("d.csv", index=False)
    pd.DataFrame({"x": [-100, 260], "y": [40, 40]}).to_csv("t.csv", index=False)
    model = "--distance chordal --theta variance=1,range=500,smoothness=1"
    run(f"predict d.csv {model} {flags} --at t.csv --out k.csv")
    kriged = pd.read_csv("k.csv")
    assert list(kriged["x"]) == [-100, 260]
    assert_allclose(*kriged[["mean", "variance"]].to_numpy(), rtol=1e-9)
