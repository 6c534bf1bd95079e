"""Whole computations with `device="cuda"`, against the CPU in FP64."""

from dataclasses import replace

import numpy as np
import pytest
from formulas import EXAMPLES, FURTHER_MODELS, further_case

import mixfield as mf
from mixfield.linalg import solves
from mixfield.model.correlation import Correlation
from mixfield.model.kernels import KERNELS
from mixfield.model.sites import Sites
from mixfield.solver.cholesky import cuda_generation
from mixfield.solver.making import make_solver

pytestmark = pytest.mark.usefixtures("cuda")

THETA = {"variance": 1.5, "range": 0.162, "smoothness": 0.6}
FIELD = mf.simulate(330, THETA, replicates=6)
DATA, TARGETS = (FIELD.locations, FIELD.values[0]), FIELD.locations[::11] + 0.01
CPU = mf.Compute(precision="100D", tile_size=48)
CUDA = replace(CPU, device="cuda")
VARIANTS = ["100S", "10D:90S", "10D:30S:60H", "1D:99H", "1D:99B", "10D:90S+W", "1D:99H+W", "1D:99B+W"]


def results(compute, data=DATA, targets=TARGETS, theta=THETA, **model):
    kriged = mf.predict(*data, targets, theta, model=mf.Model(**model), compute=compute)
    loglik = mf.loglik(*data, theta, model=mf.Model(**model), compute=compute, repeat=2).loglik
    return np.concatenate([[loglik], kriged.mean, kriged.variance])


@pytest.mark.parametrize("variant", ["100D", "100D+W"])
@pytest.mark.parametrize("space", ["plane", "volume", "chordal", "great-circle"])
@pytest.mark.parametrize("kernel", ["powered-exponential", "matern", "exponential"])
def test_every_kernel_and_distance(monkeypatch, kernel, space, variant):
    monkeypatch.setattr(cuda_generation, "_ROWS_AT_ONCE", 70)
    locations = np.random.default_rng(0).uniform(size=(160, 3 if space == "volume" else 2))
    locations[1], locations[3] = locations[0], locations[2] + 1e-11
    theta = THETA | {"smoothness": 0.5 if kernel == "exponential" else 0.43, "nugget": 0.1}
    distance = "euclidean"
    if space in ("chordal", "great-circle"):
        distance, locations = space, (locations - 0.5) * [360, 180]
        theta["range"] = 3000 ** KERNELS[kernel].range_power(theta)
    problem = (locations[:150], FIELD.values[0, :150]), locations[150:], theta
    model = {"kernel": kernel, "distance": distance, "trend": "linear"}
    ours = results(replace(CUDA, precision=variant, tile_size=40), *problem, **model)
    assert ours == pytest.approx(results(CPU, *problem, **model), rel=1e-10, abs=1e-10)


@pytest.mark.parametrize("range_", [1e-9, 0.002, 3.0])
def test_correlations_that_vanish_at_once_or_never(range_):
    theta = THETA | {"range": range_}
    assert results(CUDA, theta=theta) == pytest.approx(results(CPU, theta=theta), rel=1e-10, abs=1e-10)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_errs_as_it_does_on_the_cpu(variant):
    exact, cpu = results(CPU), results(replace(CPU, precision=variant))
    ours = results(compute := replace(CUDA, precision=variant))
    rounding = np.linalg.norm((cpu - exact)[1:])
    assert 0.1 < np.linalg.norm((ours - exact)[1:]) / rounding < 10
    assert np.array_equal(ours, results(compute))
    # Whitened targets err far less than the log-likelihood, so that is held to the CPU's own error in it.
    exact, cpu, ours = (
        np.array(
            [
                each.loglik
                for each in mf.loglik_replicates(FIELD.locations, FIELD.values, THETA, compute=where)
            ]
        )
        for where in (CPU, replace(CPU, precision=variant), compute)
    )
    assert 0.1 < np.linalg.norm(ours - exact) / np.linalg.norm(cpu - exact) < 10


def test_auto_takes_fp16_on_a_very_smooth_field():
    theta = {"variance": 0.84, "range": 0.0751, "smoothness": 1.99}
    field, compute = mf.simulate(600, theta), replace(CUDA, precision="auto", tile_size=64)
    result = mf.loglik(field.locations, field.values[0], theta, compute=compute, verify=True)
    done = result.arithmetic
    assert ("H" in done.realised, done.emulated, done.raised, done.device) == (True, "", (), "cuda")
    assert 0 < abs(result.fp64_error) < done.estimated_error < 0.01


def test_simulation_refinement_and_conditional_draws():
    ours, theirs = (mf.simulate(200, THETA, replicates=2, compute=each).values for each in (CUDA, CPU))
    assert ours == pytest.approx(theirs, abs=1e-10)
    refined = mf.predict(*DATA, TARGETS, THETA, compute=replace(CUDA, precision="1D:99H+W"), refine=True)
    assert refined.mean == pytest.approx(results(CPU)[1 : 1 + len(TARGETS)], abs=1e-10)
    ours, theirs = (
        mf.simulate_conditional(*DATA, TARGETS, THETA, compute=each).values for each in (CUDA, CPU)
    )
    assert ours == pytest.approx(theirs, abs=1e-8)


@pytest.mark.parametrize(("variant", "tolerance"), [("100D", 1e-11), ("10D:90S", 1e-4)])
def test_many_columns_are_solved_in_pieces(monkeypatch, variant, tolerance):
    monkeypatch.setattr(solves, "WIDENED_ON_GPU", 2 * 48**2)
    correlation = Correlation.of(mf.Model(), THETA | {"nugget": 0})
    solver, columns = make_solver(Sites(FIELD.locations), replace(CUDA, precision=variant)), np.eye(330, 20)
    solver.factor(correlation)
    matrix = correlation.between(FIELD.locations, FIELD.locations)
    assert matrix @ solver.solve(columns) == pytest.approx(columns, abs=tolerance)


@pytest.mark.parametrize("method", ["fast", "fused", "paper"])
def test_fits(method):
    if method == "paper":
        pytest.importorskip("nlopt")
    search = mf.Search(method=method, fix={"smoothness": 0.6}, tolerance=1e-3)
    values = FIELD.values[: 6 if method == "fused" else 1]
    ours, theirs = (
        mf.fit_replicates(FIELD.locations, values, compute=replace(each, tile_size=112), search=search)
        for each in (CUDA, CPU)
    )
    assert {fit.status for fit in ours} == {"converged"}
    assert [fit.loglik for fit in ours] == pytest.approx([fit.loglik for fit in theirs], abs=1e-3)


@pytest.mark.parametrize("variant", ["100D", "100S", "1D:99H+W"])
def test_a_breakdown_is_reported(variant):
    theta = {"variance": 1, "range": 50, "smoothness": 2}
    with pytest.raises(mf.NotPositiveDefiniteError):
        mf.loglik(*DATA, theta, compute=replace(CUDA, precision=variant))


@pytest.mark.parametrize("variant", ["100D", "100D+W"])
@pytest.mark.parametrize("name", EXAMPLES)
def test_every_model_against_its_formula(name, variant):
    case, compute = EXAMPLES[name].drawn(90), replace(CUDA, precision=variant)
    loglik, kriged = (case.call(each, case.theta, compute=compute) for each in (mf.loglik, mf.predict))
    mean, covariance = case.kriged(case.theta)
    assert loglik.loglik == pytest.approx(case.loglik(case.theta), rel=1e-9)
    assert [*kriged.mean, *kriged.variance] == pytest.approx([*mean, *covariance.diagonal()], abs=1e-8)


@pytest.mark.parametrize("variant", ["100D", "100D+W"])
@pytest.mark.parametrize("name", FURTHER_MODELS)
def test_transforms_and_two_variables(name, variant):
    problem, settings = further_case(name, 90)
    ours, theirs = (
        mf.loglik(*problem, **settings, compute=each).loglik
        for each in (replace(CUDA, precision=variant), CPU)
    )
    assert ours == pytest.approx(theirs, abs=1e-8, rel=0)


def test_a_search_moves_the_coordinates_on_the_gpu():
    case = EXAMPLES["anisotropy"].drawn(90)
    fit = case.call(mf.fit, compute=CUDA)
    assert fit.loglik == pytest.approx(case.loglik(fit.theta), abs=1e-8)
    assert fit.loglik == pytest.approx(case.call(mf.fit, compute=CPU).loglik, abs=1e-6)


def test_a_kernel_that_no_table_can_follow_is_refused():
    model = mf.Model(kernel=mf.Kernel("wave", lambda r, range: np.sinc(r / range)))
    with pytest.raises(mf.InputError, match="use the CPU"):
        mf.loglik(*DATA, {"variance": 1, "range": 0.01, "nugget": 1}, model=model, compute=CUDA)
