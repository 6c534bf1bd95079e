"""The iterative solver against exact answers: in one file, so that one process compiles its kernels."""

import gc
import json
import pickle
import re
import subprocess
import sys
import weakref
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import iterative_on_ranks
import numpy as np
import pandas as pd
import pytest
from formulas import EXAMPLES

import mixfield as mf
from mixfield.campaign.config.validation import validate
from mixfield.campaign.plan import Plan
from mixfield.campaign.steps.timing import time_variants
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver import progress
from mixfield.solver.choice import solver_for
from mixfield.solver.iterative import efforts
from mixfield.solver.making import make_solver
from ranks.launch import MPIEXEC

ITERATIVE, FP64 = mf.Compute(solver="iterative"), mf.Compute(precision="100D")
ROUGH = {"variance": 1.5, "range": 0.162, "smoothness": 0.6}
THETA = "variance=1.5,range=0.162,smoothness=0.6"


@pytest.fixture
def cases(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return import_module("large_cases")


@pytest.fixture(scope="module")
def data():
    field = mf.simulate(900, ROUGH, seed=2, design="uniform")
    return field.locations, field.values[0]


def loglik(case, compute):
    return mf.loglik(
        case.locations, case.values, case.theta, model=case.model, compute=compute, **case.beside
    )


def assert_within_tolerance(case):
    found = loglik(case, ITERATIVE)
    assert found.arithmetic.solver == "iterative"
    assert found.arithmetic.estimated_error <= 0.01
    assert found.loglik == pytest.approx(case.exact, abs=0.01, rel=0)


@pytest.mark.parametrize("design", ["rings", "globe", "line", "grid"])
def test_structured_designs_have_their_exact_likelihood(cases, design):
    small = cases.structured(design, 400, 1)
    assert small.exact == pytest.approx(loglik(small, FP64).loglik, abs=1e-5, rel=0)
    assert_within_tolerance(cases.structured(design, 6000, 0))


@pytest.mark.parametrize("name", ["clusters", "repeated sites", "tracks", "clouds", "known errors", "REML"])
def test_irregular_sites_have_the_choleskys_likelihood(cases, name):
    assert_within_tolerance(cases.irregular(name, 1500, 0))


@pytest.mark.study
@pytest.mark.parametrize("seed", range(3))
def test_many_cases_are_within_the_tolerance(cases, seed):
    for name in (*cases.LAYOUTS, "anisotropy", "time", "known errors", "REML"):
        assert_within_tolerance(cases.irregular(name, 3000, seed))
    for design in ("rings", "globe", "line", "grid"):
        assert_within_tolerance(cases.structured(design, 20_000, seed))


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_model_agrees_with_its_formula(name):
    case = EXAMPLES[name].drawn(450)
    found = case.call(mf.loglik, case.theta, compute=ITERATIVE)
    assert found.loglik == pytest.approx(case.loglik(case.theta), abs=0.01, rel=0)
    kriged, (mean, covariance) = case.call(mf.predict, case.theta, compute=ITERATIVE), case.kriged(case.theta)
    assert kriged.variance == pytest.approx(covariance.diagonal(), rel=0.01, abs=1e-9)
    assert (np.abs(kriged.mean - mean) <= 0.01 * np.sqrt(kriged.variance) + 1e-7).all()
    assert kriged.arithmetic.checked_targets >= 10


@pytest.mark.study
def test_a_finer_tolerance_raises_the_effort_and_is_met():
    theta, model = {"variance": 1, "range": 0.1, "smoothness": 1.5}, mf.Model(kernel="matern")
    field = mf.simulate(2000, theta, model=model, design="uniform")
    exact, usual, fine = (
        mf.loglik(field.locations, field.values[0], theta, model=model, compute=compute)
        for compute in (FP64, ITERATIVE, replace(ITERATIVE, tolerance=1e-5))
    )
    assert fine.arithmetic.neighbours > usual.arithmetic.neighbours
    assert fine.arithmetic.estimated_error < 1e-5 < usual.arithmetic.estimated_error
    assert fine.loglik == pytest.approx(exact.loglik, abs=1e-5, rel=0)


@pytest.mark.study
def test_long_ranges_along_great_circles_need_no_more_than_a_few_hundred_neighbours(cases, monkeypatch):
    """The opposite point of the sphere is then a neighbour."""
    monkeypatch.setattr(efforts, "_NEIGHBOURS", (240, 750))
    theta, model = (
        {"variance": 1.0, "range": 20_000.0},
        mf.Model(kernel="exponential", distance="great-circle"),
    )
    globe = cases.Rings(np.linspace(-80, 80, 40), 100, "exponential", theta, "great-circle")
    values = globe.draw(np.random.default_rng(0))
    found = mf.loglik(globe.locations, values, theta, model=model, compute=ITERATIVE)
    assert found.loglik == pytest.approx(globe.loglik(values), abs=0.01, rel=0)


def test_a_tolerance_out_of_reach_is_an_error_and_auto_goes_on_to_the_cholesky(
    data, monkeypatch, few_are_many
):
    monkeypatch.setattr(efforts, "_NEIGHBOURS", (40,))
    monkeypatch.setattr(efforts, "_PROBES", (14,))
    with pytest.raises(mf.NumericalError, match=r"the estimated error is .* raise --tolerance above"):
        mf.loglik(*data, ROUGH, compute=ITERATIVE)
    found = mf.loglik(*data, ROUGH)
    assert found.arithmetic.solver == "cholesky"
    assert "to the Cholesky, because" in found.arithmetic.raised[-1]
    assert found.loglik == pytest.approx(mf.loglik(*data, ROUGH, compute=FP64).loglik, abs=0.01)


def test_a_fit_beyond_fp64s_rounding_stops_at_once_with_a_remedy_that_works(monkeypatch, few_are_many):
    monkeypatch.setattr("mixfield.solver.making._MOST_SEARCHED_IN_ROUNDING", 100)
    locations = np.random.default_rng(0).random((600, 2))
    theta = {"variance": 1, "range": 30, "smoothness": 1.99}
    values = mf.simulate(locations, theta).values[0]
    settings = {"fix": {"smoothness": 1.99}}
    fit = mf.fit(locations, values, search=mf.Search(lower={"range": 3e5}, **settings))
    assert (fit.status, fit.theta, fit.factorizations) == ("stalled", None, 1)
    most = float(re.search(r"FP64's own rounding .* --upper range=(\S+)", fit.message)[1])
    bounds = {"lower": {"range": most / 2}, "upper": {"range": most}}
    again = mf.fit(locations, values, compute=ITERATIVE, search=mf.Search(**bounds, **settings))
    assert again.status in ("converged", "at_bound")


@pytest.mark.parametrize(
    "model",
    [mf.Model(), mf.Model(kernel="exponential", nugget=True, trend="linear", reml=True)],
    ids=["plain", "REML"],
)
def test_a_fit_has_the_choleskys_maximum_and_standard_errors(model):
    theta = {"variance": 1.5, "range": 0.05, "nugget": 0.3} if model.nugget else ROUGH
    field = mf.simulate(1100, theta, model=model, seed=3)
    ours, exact = (
        mf.fit(field.locations, field.values[0], model=model, compute=c) for c in (ITERATIVE, FP64)
    )
    assert (ours.status, ours.arithmetic.solver) == ("converged", "iterative")
    there = mf.loglik(field.locations, field.values[0], ours.theta, model=model, compute=FP64)
    assert there.loglik > exact.loglik - 0.002
    assert ours.standard_errors == pytest.approx(exact.standard_errors, rel=0.05)
    assert ours.coefficients == pytest.approx(there.coefficients, abs=1e-4)


@pytest.mark.study
def test_fused_replicates_share_their_evaluations():
    fields, search = mf.simulate(500, ROUGH, replicates=6), mf.Search(method="fused", fix={"smoothness": 0.6})
    ours, exact = (
        mf.fit_replicates(fields.locations, fields.values, search=search, compute=c)
        for c in (ITERATIVE, FP64)
    )
    assert "fused" in {fit.method for fit in ours}
    assert [fit.loglik for fit in ours] == pytest.approx([fit.loglik for fit in exact], abs=0.01, rel=0)


@pytest.mark.parametrize(("first", "solver"), [("auto", "iterative"), ("cholesky", "cholesky")])
def test_a_checkpoint_goes_on_with_the_solver_that_began_it(data, few_are_many, first, solver):
    few, search, journal = [each[:300] for each in data], mf.Search(fix={"smoothness": 0.6}), {}
    whole = mf.fit(*few, search=search, compute=mf.Compute(solver=first))
    mf.fit(*few, search=replace(search, max_evaluations=2), compute=mf.Compute(solver=first), journal=journal)
    for record in journal.values():
        record.get("answer", {})["seconds"] = 1000.0
    resumed = mf.fit(*few, search=search, journal=json.loads(json.dumps(journal)))
    assert (resumed.arithmetic.solver, resumed.theta, resumed.loglik) == (solver, whole.theta, whole.loglik)
    assert resumed.seconds > 2000


def test_a_simulated_field_is_a_root_of_the_covariance_times_its_normals():
    """Then z^T K^-1 z is the normals' sum of squares, whichever root it is."""
    case = EXAMPLES["anisotropy"].drawn(700)
    theta = case.theta | {"nugget": 0.1}
    fields = mf.simulate(
        case.locations, theta, model=case.model, replicates=5, seed=4, compute=ITERATIVE
    ).values
    white = np.array(
        [np.random.default_rng(s).standard_normal(700) for s in np.random.SeedSequence(4).spawn(6)[1:]]
    )
    assert fields @ np.linalg.solve(case.matrix(theta), fields.T) == pytest.approx(white @ white.T, abs=0.1)
    first = mf.simulate(case.locations, theta, model=case.model, seed=4, compute=ITERATIVE).values[0]
    assert np.array_equal(first, fields[0])


@pytest.mark.parametrize("nugget", [0, 0.2])
def test_conditional_draws_have_the_kriging_mean_and_covariance(nugget):
    case = EXAMPLES["anisotropy"].drawn(40)
    case, theta = replace(case, targets=case.targets[[*range(11), 10]]), case.theta | {"nugget": nugget}
    drawn = case.call(mf.simulate_conditional, theta, compute=ITERATIVE, draws=400).values
    mean, covariance = case.kriged(theta)
    deviations = np.sqrt(covariance.diagonal().clip(0)) + 1e-7
    assert (np.abs(drawn.mean(axis=0) - mean) < 0.2 * deviations).all()
    assert (np.abs(np.cov(drawn.T) - covariance) < 0.25 * np.outer(deviations, deviations)).all()
    assert drawn[:, -1] == pytest.approx(drawn[:, -2], abs=1e-9)


def test_refined_means_are_fp64s(data):
    targets = np.random.default_rng(0).random((20, 2))
    ours, exact = (mf.predict(*data, targets, ROUGH, compute=c, refine=True) for c in (ITERATIVE, FP64))
    assert ours.mean == pytest.approx(exact.mean, abs=1e-9)


@pytest.mark.study
def test_threads_change_no_bit_and_ranks_only_the_last_digits(tmp_path):
    alone, threaded = (iterative_on_ranks.everything(threads=threads) for threads in (1, 3))
    command = [MPIEXEC, "-n", "2", sys.executable, "-m", "mpi4py"]
    subprocess.run([*command, iterative_on_ranks.__file__, "1x2", tmp_path], check=True, timeout=200)
    first, second = (pickle.loads((tmp_path / f"{rank}.pickle").read_bytes()) for rank in (0, 1))
    for name, expected in alone.items():
        assert np.array_equal(threaded[name], expected), name
        assert np.array_equal(first[name], second[name]), name
        assert first[name] == pytest.approx(expected, rel=1e-6, abs=1e-8), name


def test_auto_chooses_from_the_problem_alone():
    assert [solver_for(mf.Compute(), n) for n in (7999, 8000)] == ["cholesky", "iterative"]
    assert (
        solver_for(mf.Compute(), 10_000, replicates=100)
        == solver_for(mf.Compute(), 10_000, fast=False)
        == "cholesky"
    )
    assert solver_for(mf.Compute(device="cuda"), 10**6) == "cholesky"
    for setting in ({"precision": "100D"}, {"tile_size": 256}):
        assert solver_for(mf.Compute(**setting), 10**6) == "cholesky"
        with pytest.raises(mf.InputError, match="is a setting of the Cholesky"):
            mf.Compute(solver="iterative", **setting)


def test_a_seed_keeps_its_field_and_its_draws(data, few_are_many):
    cholesky = mf.Compute(solver="cholesky")
    assert np.array_equal(mf.simulate(900, ROUGH, seed=2, design="uniform").values[0], data[1])
    usual, named = (
        mf.simulate_conditional(*data, [[0.5, 0.5]], ROUGH, compute=c) for c in (mf.Compute(), cholesky)
    )
    assert np.array_equal(usual.values, named.values)


def test_sizes_that_cannot_fit_are_refused_at_once(run):
    assert "--solver iterative" in run(f"simulate --n 3000000 --theta {THETA} --out a.nc", 2).err
    refusal = run(f"simulate --n 3000000000 --solver iterative --theta {THETA} --out a.nc", 2).err
    assert "in the iterative solver need" in refusal
    assert "--solver" not in refusal
    many = np.random.default_rng(0).random((1_000_000, 2))
    with pytest.raises(mf.InputError, match="--solver iterative"):
        mf.simulate_conditional(many, many[:, 0], [[0.5, 0.5]], ROUGH)
    with pytest.raises(mf.InputError, match="leave out --verify"):
        mf.loglik(many, many[:, 0], ROUGH, verify=True)


def test_commands_need_no_flag_and_report_the_checks(run, few_are_many):
    run(f"simulate --n 400 --theta {THETA} --solver iterative --out field.nc")
    fit = json.loads(run("fit field.nc --fix smoothness=0.6 --verify --json --out fit.nc").out)
    assert (fit["solver"], fit["status"]) == ("iterative", "converged")
    assert abs(fit["fp64_error"]) < 0.01
    assert 0 < fit["estimated_error"] < 0.01
    assert mf.load_fits("fit.nc")[0].arithmetic.neighbours == fit["neighbours"]
    told = run("predict fit.nc --fit fit.nc --resolution 0.1 --out kriged.csv").err
    assert "checked: by exact solves at 32 targets" in told
    run("predict fit.nc --fit fit.nc --resolution 0.1 --solver cholesky --out exact.csv")
    assert pd.read_csv("kriged.csv").to_numpy() == pytest.approx(
        pd.read_csv("exact.csv").to_numpy(), abs=2e-3
    )
    scores = [
        json.loads(run(f"validate field.nc --fix smoothness=0.6 --json --solver {s}").out)
        for s in ("auto", "cholesky")
    ]
    assert [each["solver"] for each in scores] == ["iterative", "cholesky"]
    assert scores[0]["crps"] == pytest.approx(scores[1]["crps"], rel=1e-3)


def test_in_a_campaign_auto_stays_the_choleskys(few_are_many):
    config = {
        "name": "both",
        "seed": 1,
        "variants": ["auto", "Iterative"],
        "scenarios": {"rough": {"n": 300, "theta": ROUGH}},
        "scaling": {"speed": {"scenarios": ["rough"], "sizes": [300], "repeat": 1, "tile_size": 64}},
    }
    (step,) = Plan(validate(config), check_earlier_runs=False).timings.values()
    rows = time_variants(step.job, 1).to_dataframe().set_index("variant")
    assert rows["realised"].to_dict() == {"100D": "15D", "auto": "15D", "iterative": "iterative"}
    assert abs(rows["fp64_error"]["iterative"]) < 0.01


def test_long_work_says_how_much_remains(data, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_APART", 0.0)
    told = []
    with progress.watching(lambda *news: told.append(news)):
        mf.loglik(*data, ROUGH, compute=replace(ITERATIVE, threads=1))
    names, shares, seconds = zip(*told, strict=True)
    assert set(names) == {"likelihood"}
    assert list(shares) == sorted(shares)
    assert shares[0] < 0.6 < 0.8 < shares[-1] <= 1
    assert min(seconds) >= 0


def test_a_solvers_memory_is_freed_without_the_collector(data, few_are_many):
    solver = make_solver(Sites(data[0]), mf.Compute())
    correlation = Correlation.of(mf.Model(), ROUGH | {"nugget": 0})
    gc.disable()
    try:
        solver.evaluate(correlation, data[1][:, None], lambda _, root: (None, root))
        blocks = weakref.ref(solver._solver._system.whitening._blocks)
        del solver
        assert blocks() is None
    finally:
        gc.enable()
