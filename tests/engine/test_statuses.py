"""`converged` and `at_bound` mean a maximum. `benchmarks/statuses.py --store` writes the dense maxima."""

import importlib
import json
from pathlib import Path

import dense
import numpy as np
import pytest

import mixfield as mf

MAXIMA = json.loads(Path(__file__).with_name("dense_maxima.json").read_text())
MAXIMUM = ("converged", "at_bound")
SHORTFALL = 0.002
ROUGH = {"variance": 1.5, "range": 0.162, "smoothness": 0.6}


@pytest.fixture
def case_of(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("awkward_fits").simulated_case


def assert_reaches(case, method, highest):
    fit = mf.fit(case.locations, case.values, model=case.model, search=mf.Search(method=method))
    assert fit.status in MAXIMUM, (case.name, fit.message)
    assert fit.loglik == pytest.approx(highest, abs=SHORTFALL), case.name


@pytest.mark.study
@pytest.mark.parametrize("part", range(5))
def test_small_fits_of_wrong_models_reach_the_dense_maximum(case_of, part):
    for method, seed, n, highest in MAXIMA["quick"][part::5]:
        assert_reaches(case_of(seed, n), method, highest)


@pytest.mark.study
@pytest.mark.parametrize(("method", "seed", "n", "highest"), MAXIMA["hard"])
def test_slopes_and_lower_peaks_are_left_behind(case_of, method, seed, n, highest):
    assert_reaches(case_of(seed, n), method, highest)


def test_the_ridge_of_parana_is_followed_to_its_top(real_data):
    data = np.loadtxt(real_data / "tables" / "parana.csv", delimiter=",", skiprows=1)
    data, model = (data[:, :2], data[:, 2]), mf.Model(kernel="matern", nugget=True, reml=True)
    fit = mf.fit(*data, model=model)
    assert fit.status == "converged"
    assert fit.loglik > mf.fit(*data, model=model, search=mf.Search(fix={"range": 7000})).loglik - 1e-3


def rough_field(n=200):
    locations = dense.layout("uniform", n)
    return locations, dense.draw(locations, ROUGH, mf.Model())


@pytest.mark.parametrize("precision", ["100D", "10D:90S"])
def test_bobyqa_in_a_corner_is_at_bound(precision):
    locations, values = rough_field()
    search = mf.Search(method="paper", fix={"range": 0.162, "smoothness": 0.6})
    fit = mf.fit(locations, 6 * values, compute=mf.Compute(precision=precision), search=search)
    assert (fit.status, fit.at_bound, fit.theta["variance"]) == ("at_bound", ("variance",), pytest.approx(5))


@pytest.mark.parametrize("precision", ["100D", "10D:90S"])
@pytest.mark.parametrize("start", [{"range": 0.010001}, {"variance": 4.99999}, {"variance": 0.010001}])
def test_bobyqa_leaves_a_start_beside_a_bound(start, precision):
    data, search = rough_field(), mf.Search(method="paper", start=start)
    fit = mf.fit(*data, compute=mf.Compute(precision=precision), search=search)
    assert (fit.status, fit.message) == ("converged", "")
    assert fit.loglik > dense.maximum(*data, ROUGH, fit.model, list(ROUGH)) - SHORTFALL


def test_a_start_at_the_least_smoothness_reaches_the_maximum():
    data = rough_field()
    fit = mf.fit(*data, search=mf.Search(method="paper", start={"smoothness": 0.010001}))
    assert fit.status == "converged"
    assert fit.loglik > dense.maximum(*data, ROUGH, fit.model, list(ROUGH)) - SHORTFALL


def test_a_fit_says_that_it_went_on_from_bobyqa(case_of):
    case, search = case_of(0, 60), mf.Search(method="paper")
    fit = mf.fit(case.locations, case.values, model=case.model, search=search)
    assert "the fast method went on from there" in fit.message


def test_bobyqa_that_stops_short_in_a_band_is_stalled():
    search, compute = mf.Search(method="paper", tolerance=50), mf.Compute(precision="10D:90S")
    fit = mf.fit(*rough_field(), compute=compute, search=search)
    assert fit.status == "stalled"
    assert "below the maximum" in fit.message


def test_fusion_does_not_accept_a_peak_with_a_higher_one_outside_its_grid():
    """Some pairs of sites almost coincide. In the first replicate their values do too, despite the nugget."""
    model, locations = mf.Model(kernel="exponential", nugget=True), dense.layout("uniform", 400)
    locations[:16] = locations[-16:] + 1e-7
    theta = {"variance": 1.0, "range": 0.15, "nugget": 1.0}
    values = np.array([dense.draw(locations, theta, model, seed) for seed in range(6)])
    values[0, :16] = values[0, -16:] + 1e-3
    search = mf.Search(method="fused", fix={"range": 0.15})
    fit = mf.fit_replicates(locations, values, model=model, search=search)[0]
    assert "also high outside the shared grid" in fit.message
    assert fit.loglik == mf.fit(locations, values[0], model=model, search=mf.Search(fix=search.fix)).loglik


def test_a_small_and_uncertain_nugget_does_not_widen_the_search_of_many_points():
    field, model = mf.simulate(1100, ROUGH | {"nugget": 0.1}, seed=3), mf.Model(nugget=True)
    fit = mf.fit(field.locations, field.values[0], model=model)
    assert 0 < fit.theta["nugget"] < fit.standard_errors["nugget"] / 2
    assert fit.status == "converged"
    assert fit.factorizations <= 15
    # The likelihood is so flat in the nugget that this is the point to compare with.
    held = mf.fit(field.locations, field.values[0], model=model, search=mf.Search(fix={"nugget": 0}))
    assert fit.loglik > held.loglik - 1e-3
