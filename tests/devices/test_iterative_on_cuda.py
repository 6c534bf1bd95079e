"""The iterative solver with `device="cuda"`, against the same solver on the CPU and against formulas.

Both devices work from one plan and one set of probes, so they must agree far within the solver's tolerance.
"""

from dataclasses import replace

import numpy as np
import pytest
from formulas import EXAMPLES, FURTHER_MODELS, further_case

import mixfield as mf
from mixfield.devices.kernels import cuda_groups
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver.field import Layout
from mixfield.solver.iterative.products import Products, boxes_for
from mixfield.solver.iterative.tree import Tree
from mixfield.solver.iterative.workers import workers_for

pytestmark = [pytest.mark.usefixtures("cuda"), pytest.mark.study]

CPU = mf.Compute(solver="iterative")
CUDA = replace(CPU, device="cuda")
THETA = {"variance": 1.5, "range": 0.162, "smoothness": 0.6}


def drawn(n, theta=THETA, **settings):
    field = mf.simulate(n, theta, design="uniform", **settings)
    return field.locations, field.values[0]


@pytest.mark.parametrize("nugget", [0, 0.5])
def test_a_likelihood_is_the_cpus_in_any_batches_and_repeats_to_the_last_bit(monkeypatch, nugget):
    monkeypatch.setattr(cuda_groups, "BYTES_IN_A_BATCH", 3_000_000)
    problem = *drawn(700, theta := THETA | {"nugget": nugget}), theta
    ours, again, theirs = (mf.loglik(*problem, compute=each) for each in (CUDA, CUDA, CPU))
    assert (ours.arithmetic.solver, ours.arithmetic.device, ours.arithmetic.gpus) == ("iterative", "cuda", 1)
    assert again.loglik == ours.loglik == pytest.approx(theirs.loglik, abs=1e-8, rel=0)


@pytest.mark.parametrize(("distance", "columns"), [("euclidean", 1), ("euclidean", 23), ("great-circle", 18)])
def test_products_through_proxies_are_the_cpus_and_the_dense_ones(distance, columns):
    random, model = np.random.default_rng(0), mf.Model(kernel="exponential", distance=distance)
    locations = random.random((4000, 2)) ** 2 * (1 if distance == "euclidean" else 40)
    theta = {"variance": 1, "range": np.ptp(locations) * 9, "smoothness": 0.5, "nugget": 0.1}
    correlation = Correlation.of(model, theta)
    sites = Sites.of(model, locations, None, None)
    sites, vectors = sites.take(Tree(sites.points).order), random.standard_normal((4000, columns))
    field = Layout(sites).field(correlation)
    ours, theirs = (Products(field, boxes_for(field), 1e-7, workers_for(4000, each)) for each in (CUDA, CPU))
    assert not ours.exact
    found = ours.times(vectors)
    assert np.abs(found - theirs.times(vectors)).max() < 1e-10
    dense = correlation.between(sites.points, sites.points) @ vectors + 0.1 * vectors
    # Each entry was asked to be right to 1e-7.
    assert (np.abs(found - dense) < 1e-7 * np.abs(vectors).sum(axis=0)).all()


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_model_against_the_cpu_and_its_formula(name):
    case = EXAMPLES[name].drawn(600)
    ours, theirs = (case.call(mf.loglik, case.theta, compute=each).loglik for each in (CUDA, CPU))
    assert ours == pytest.approx(theirs, abs=1e-5, rel=0)
    assert ours == pytest.approx(case.loglik(case.theta), abs=0.01, rel=0)
    kriged, (mean, covariance) = case.call(mf.predict, case.theta, compute=CUDA), case.kriged(case.theta)
    deviations = np.sqrt(covariance.diagonal().clip(1e-10))
    assert np.abs((kriged.mean - mean) / deviations).max() < 0.01
    assert kriged.variance == pytest.approx(covariance.diagonal(), rel=0.01, abs=1e-9)


@pytest.mark.parametrize("name", FURTHER_MODELS)
def test_transforms_and_two_variables_against_the_cpu(name):
    problem, settings = further_case(name, 400)
    ours, theirs = (mf.loglik(*problem, **settings, compute=each).loglik for each in (CUDA, CPU))
    assert ours == pytest.approx(theirs, abs=1e-6, rel=0)


def test_a_fit_its_validation_and_a_simulation_are_the_cpus():
    data = drawn(700, THETA | {"nugget": 0.1})
    ours, theirs = (mf.fit(*data, model=mf.Model(nugget=True), compute=each) for each in (CUDA, CPU))
    assert (ours.status, ours.arithmetic.device) == (theirs.status, "cuda")
    assert ours.loglik == pytest.approx(theirs.loglik, abs=1e-3, rel=0)
    assert ours.standard_errors == pytest.approx(theirs.standard_errors, rel=0.02)
    assert ours.cross_validate(folds="loo").variance == pytest.approx(
        theirs.cross_validate(folds="loo").variance, rel=1e-3
    )
    ours, theirs = (drawn(700, compute=each)[1] for each in (CUDA, CPU))
    assert ours == pytest.approx(theirs, abs=1e-8, rel=0)


def test_a_breakdown_is_reported():
    with pytest.raises(mf.NotPositiveDefiniteError):
        mf.loglik(*drawn(400), {"variance": 1, "range": 50, "smoothness": 2}, compute=CUDA)
