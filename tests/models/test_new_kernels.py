"""A kernel is one file in the package, or one function from Python."""

import sys

import numpy as np
import pandas as pd
import pytest
from formulas import CAUCHY, EXAMPLES
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import mixfield as mf
from mixfield.model import kernels

ONE_FILE = """
from mixfield import Kernel, Parameter


def cauchy(distances, range, tail):
    return (1 + distances / range) ** -tail


KERNEL = Kernel("cauchy", cauchy, [Parameter("tail", meaning="The power at which the correlation falls.")])
"""
CASE = EXAMPLES["own kernel"].drawn(120, seed=1)


def test_a_kernel_in_one_file_goes_through_a_fit_a_saved_file_and_kriging(run, tmp_path, monkeypatch):
    (folder := tmp_path / "kernels").mkdir()
    (folder / "cauchy.py").write_text(ONE_FILE)
    monkeypatch.setattr(kernels, "__path__", [*kernels.__path__, str(folder)])
    monkeypatch.setitem(kernels.KERNELS, "cauchy", kernels.find_kernels()["cauchy"])
    del sys.modules["mixfield.model.kernels.cauchy"]
    pd.DataFrame(CASE.locations, columns=["x", "y"]).assign(value=CASE.values).to_csv("d.csv", index=False)
    pd.DataFrame(CASE.targets, columns=["x", "y"]).to_csv("t.csv", index=False)

    assert "\ntail " in run("fit d.csv --kernel cauchy --start tail=2 --out fit.nc").out
    (fit,) = mf.load_fits("fit.nc")
    assert (fit.status, list(fit.standard_errors)) == ("converged", ["variance", "range", "tail"])
    assert CASE.loglik(CASE.theta) < fit.loglik == pytest.approx(CASE.loglik(fit.theta), abs=1e-8)
    run("predict fit.nc --fit fit.nc --at t.csv --out k.csv")
    mean, covariance = CASE.kriged(fit.theta)
    assert_allclose(pd.read_csv("k.csv")[["mean", "variance"]].T, [mean, covariance.diagonal()], atol=1e-8)


def test_a_saved_fit_knows_a_users_function_again(tmp_path):
    fit, path = CASE.call(mf.fit, search=mf.Search(fix={"range": 0.1})), tmp_path / "fit.nc"
    mf.save_fits([fit], path)
    with pytest.raises(mf.InputError, match=r"load_fits\(path, kernels="):
        mf.load_fits(path)
    other = mf.Kernel("cauchy", lambda r, range, tail: np.exp(-tail * r / range), [mf.Parameter("tail")])
    with pytest.raises(mf.InputError, match="gives other values"):
        mf.load_fits(path, kernels=[other])
    (loaded,) = mf.load_fits(path, kernels=[CAUCHY])
    assert (loaded.theta, loaded.standard_errors) == (fit.theta, fit.standard_errors)
    assert_array_equal(loaded.predict(CASE.targets).mean, fit.predict(CASE.targets).mean)


def test_a_users_function_is_called_for_its_table_alone():
    calls = []
    kernel = mf.Kernel("counted", lambda r, range: (calls.append(r.size), 1 / (1 + r / range))[1])
    mf.simulate(600, {"variance": 1, "range": 0.1}, model=mf.Model(kernel=kernel))
    assert sum(calls) < 5000


@pytest.mark.parametrize(
    "function",
    [lambda r, range: np.sinc(40 * r / range), lambda r, range: np.maximum(1 - r / range / 1.3, 0) ** 2],
    ids=["oscillates", "bends"],
)
def test_a_function_that_no_table_can_follow_is_called_for_every_pair_and_says_so(function):
    matrix = function(cdist(CASE.locations, CASE.locations), 0.2) + 0.1 * np.eye(120)
    expected = (
        -(np.linalg.slogdet(2 * np.pi * matrix)[1] + CASE.values @ np.linalg.solve(matrix, CASE.values)) / 2
    )
    model, theta = (
        mf.Model(kernel=mf.Kernel("hard", function), trend="none"),
        {"variance": 1, "range": 0.2, "nugget": 0.1},
    )
    with pytest.warns(UserWarning, match="too sharply to be tabulated"):
        assert mf.loglik(CASE.locations, CASE.values, theta, model=model).loglik == pytest.approx(
            expected, rel=1e-10
        )


@pytest.mark.parametrize(
    ("declare", "cause"),
    [
        (lambda: mf.Kernel("k", lambda r: np.exp(-r)), r"must take \(distances, range\)"),
        (lambda: mf.Kernel("k", lambda r, range: 0.8 * np.exp(-r / range)), "must tend to 1"),
        (lambda: mf.Kernel("k", lambda r, range: 1 + r), "from -1 to 1"),
        (lambda: mf.Kernel("k", lambda r, range, ratio: 1 / (1 + r), [mf.Parameter("ratio")]), "is taken"),
        (lambda: mf.Kernel("k", CAUCHY.correlation, ["tail"]), r"mixfield.Parameter\(name\)"),
        (lambda: mf.Parameter("tail", upper=1, starts=[2]), "at most 1"),
        (lambda: mf.Parameter("tail", scale="logit"), "choose linear or log"),
        (lambda: mf.Model(kernel=CAUCHY.correlation), "give it as mixfield.Kernel"),
        (lambda: mf.Model(kernel=CAUCHY, distance="great-circle"), "not declared valid"),
    ],
)
def test_a_declaration_that_cannot_work_is_refused(declare, cause):
    with pytest.raises(mf.InputError, match=cause):
        declare()
