"""What `fit` tells a reader, beyond its estimates."""

import json
import math
import re

import numpy as np
import pytest

from mixfield.model.kernels import KERNELS


def write(header):
    """A smooth surface without noise."""
    x, y = np.random.default_rng(1).uniform(0, 10, (2, 60))
    rows = np.column_stack([x, y, np.sin(x / 2) + np.cos(y / 3)])
    np.savetxt("a.csv", rows, delimiter=",", header=header, comments="")


def test_the_model_and_a_range_that_is_a_distance_are_printed(run):
    write("x,y,value")
    theta = json.loads(run("fit a.csv --fix smoothness=1.5 --json").out)["theta"]
    out = run("fit a.csv --fix smoothness=1.5").out
    assert "powered-exponential kernel, euclidean distance, trend constant" in out
    printed = float(re.search(r"effective range (\S+)", out)[1])
    assert printed == pytest.approx((theta["range"] * math.log(20)) ** (1 / 1.5), rel=1e-3)


@pytest.mark.parametrize(
    ("kernel", "range_", "smoothness", "expected"),
    [
        ("exponential", 2e5, 0.5, 2e5 * math.log(20)),
        ("matern", 1e-3, 1.5, 4.743865e-3),  # (1 + x) exp(-x) = 0.05
        ("powered-exponential", 3, 2, math.sqrt(3 * math.log(20))),
        ("powered-exponential", 100, 1e-3, math.inf),
        ("powered-exponential", 0.01, 1e-3, 0),
    ],
)
def test_effective_ranges(kernel, range_, smoothness, expected):
    assert KERNELS[kernel].effective_range({"range": range_, "smoothness": smoothness}) == pytest.approx(
        expected, rel=1e-6
    )


@pytest.mark.parametrize("command", ["fit", "validate"])
def test_degrees_taken_as_a_plane_are_noted_unless_that_was_asked_for(run, command):
    line = f"{command} a.csv --kernel exponential"
    write("lon,lat,value")
    assert "--distance chordal" in run(line).err
    assert "--distance chordal" not in run(f"{line} --distance euclidean").err
    write("x,y,value")
    assert "--distance chordal" not in run(line).err


def test_only_a_nugget_on_a_bound_that_was_set_is_told_to_widen_it(run):
    write("x,y,value")
    line = "fit a.csv --fix smoothness=1.5 --nugget"
    assert "at_bound: the likelihood is highest with no nugget" in run(line).err
    assert "widen a bound" in run(f"{line} --lower nugget=0.01").err
