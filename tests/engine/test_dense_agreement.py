"""FP64 likelihoods, kriging and simulation against the textbook formulas."""

import subprocess
import sys
import tracemalloc

import dense
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mixfield as mf
from mixfield.inference import simulation
from mixfield.model.correlation import Correlation
from mixfield.model.cubic_table import CubicTable

THETA = {"variance": 1.5, "range": 0.162, "smoothness": 0.6}


@st.composite
def problems(draw):
    generator = np.random.default_rng(draw(st.integers(0, 1000)))
    n, space = draw(st.integers(8, 140)), draw(st.sampled_from([2, 3, "great-circle", "chordal"]))
    kernel = draw(st.sampled_from(["powered-exponential", "matern", "exponential"]))
    model = mf.Model(
        kernel=kernel,
        trend=draw(st.sampled_from(["none", "constant", "linear"])),
        distance=space if isinstance(space, str) else "euclidean",
        reml=draw(st.booleans()),
    )
    points, length = generator.random((n + 7, 3 if space == 3 else 2)), generator.uniform(0.02, 0.5)
    if isinstance(space, str):
        points, length = points * [100, 120] + [130, -50], length * 1e4
    theta = {"variance": 10 ** generator.uniform(-2, 2), "range": length}
    if kernel != "exponential":
        theta["smoothness"] = generator.uniform(0.1, 0.5 if space == "great-circle" else 1.7)
    if kernel == "powered-exponential":
        theta["range"] **= theta["smoothness"]
    theta["nugget"] = draw(st.sampled_from([0.0, 0.1])) * theta["variance"]
    extra = generator.standard_normal((n + 7, draw(st.integers(0, 2))))
    compute = mf.Compute(
        precision=draw(st.sampled_from(["100D", "100D+W"])), tile_size=draw(st.integers(5, 150))
    )
    values = dense.draw(points[:n], theta, model) + extra[:n].sum(axis=1)
    return points[:n], values, points[n:], theta, model, compute, extra[:n], extra[n:]


@given(problems())
def test_loglik(problem):
    locations, values, _, theta, model, compute, covariates, _ = problem
    result = mf.loglik(locations, values, theta, model=model, compute=compute, covariates=covariates)
    assert result.loglik == pytest.approx(dense.loglik(locations, values, theta, model, covariates), rel=1e-8)


@given(problems(), st.booleans())
def test_kriging(problem, refine):
    locations, values, targets, theta, model, compute, covariates, at_targets = problem
    mean, covariance = dense.krige(locations, values, targets, theta, model, covariates, at_targets)
    settings = {"model": model, "compute": compute, "covariates": covariates, "target_covariates": at_targets}
    result = mf.predict(locations, values, targets, theta, refine=refine, **settings)
    assert result.mean == pytest.approx(mean, abs=1e-7)
    assert result.variance == pytest.approx(covariance.diagonal(), rel=1e-6)


def test_one_point_is_a_normal_density():
    result = mf.loglik([[0.0, 0.0]], [2.0], THETA, model=mf.Model(trend="none"))
    assert result.loglik == pytest.approx(-np.log(2 * np.pi * 1.5) / 2 - 4 / 3)


@pytest.mark.parametrize("smoothness", [0.05, 0.5, 0.83, 1.0, 1.5, 2.7, 8.0, 20.0])
@pytest.mark.parametrize("range_", [1e-6, 0.1, 1e5])
def test_matern_table_against_the_bessel_function(smoothness, range_):
    r = range_ * np.concatenate([[0], np.geomspace(1e-12, 600, 20_000)])
    theta, points = {"variance": 1, "range": range_, "smoothness": smoothness}, np.column_stack([r, 0 * r])
    expected = dense.covariance(points[:1], points, theta, mf.Model(kernel="matern"))
    found = Correlation.of(mf.Model(kernel="matern"), theta | {"nugget": 0}).between(points[:1], points)
    assert np.abs(found - expected).max() < 1e-12


@pytest.mark.parametrize("closest", [1e-4, 1e-60])
def test_a_heavy_tail_is_tabulated_down_to_the_data(closest):
    calls, r = [], np.append(0, np.geomspace(closest, 1.5, 200_000))
    table = CubicTable(lambda at: (calls.append(at.size), np.exp(-(at**0.05) / 0.3))[1])
    table(found := r**2)
    assert found == pytest.approx(np.exp(-(r**0.05) / 0.3), abs=1e-12)
    assert sum(calls) < 20_000 or closest < 1e-50


def test_a_kernel_of_ones_own():
    def cauchy(r, range_, smoothness):
        return 1 / (1 + (r / range_) ** smoothness)

    kernel = mf.Kernel("cauchy", cauchy, [mf.Parameter("smoothness", upper=2)])
    locations, model = dense.layout("uniform", 150), mf.Model(kernel=kernel, trend="none")
    values = mf.simulate(150, THETA).values[0]
    matrix = 1.5 / (1 + (dense.distances(locations, locations) / 0.162) ** 0.6)
    expected = -(np.linalg.slogdet(2 * np.pi * matrix)[1] + values @ np.linalg.solve(matrix, values)) / 2
    assert mf.loglik(locations, values, THETA, model=model).loglik == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("variant", ["100D", "1D:99H", "1D:99B+W"])
def test_an_observed_site_returns_its_observation(variant, refine):
    field, model = mf.simulate(400, THETA), mf.Model(trend="linear")
    settings = {"model": model, "compute": mf.Compute(precision=variant), "refine": refine}
    result = mf.predict(field.locations, field.values[0], field.locations[::-7], THETA, **settings)
    assert np.array_equal(result.mean, field.values[0, ::-7])
    assert not result.variance.any()


def test_many_targets_keep_their_order_in_bounded_memory():
    field, targets = mf.simulate(200, THETA), dense.layout("uniform", 100_000)
    tracemalloc.start()
    result = mf.predict(field.locations, field.values[0], targets, THETA)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.2 * 200 * 100_000 * 8
    mean, covariance = dense.krige(field.locations, field.values[0], targets[::999], THETA, mf.Model())
    assert result.mean[::999] == pytest.approx(mean, abs=1e-10)
    assert result.variance[::999] == pytest.approx(covariance.diagonal(), rel=1e-9)


@pytest.mark.parametrize(
    ("variant", "nugget"), [("100D", 0.0), ("100D", 0.3), ("1D:99B+W", 0.0), ("100D+W", 0.3)]
)
def test_conditional_draws_have_the_kriging_covariance(variant, nugget):
    theta, model = (
        {"variance": 2, "range": 0.2, "smoothness": 1.5, "nugget": nugget},
        mf.Model(trend="linear"),
    )
    locations = dense.layout("uniform", 120)
    values = dense.draw(locations, theta, model)
    targets = np.array([[0.5, 0.5], [0.51, 0.5], [0.5, 0.5], [1.6, 1.2], [1.7, -0.5], locations[3]])
    mean, covariance = dense.krige(locations, values, targets, theta, model)
    compute = mf.Compute(precision=variant)
    draws = mf.simulate_conditional(
        locations, values, targets, theta, model=model, compute=compute, draws=40_000
    )
    spread = np.sqrt(np.abs(covariance.diagonal())) + 1e-6
    assert np.abs((draws.values.mean(axis=0) - mean) / spread).max() < 4 / 200
    assert (
        np.abs((np.cov(draws.values.T) - covariance) / np.outer(spread, spread)).max() < 4 * np.sqrt(2) / 200
    )


def test_simulated_fields_have_the_models_covariance():
    theta, locations = THETA | {"nugget": 0.4}, dense.layout("uniform", 40)
    field = simulation.simulate_at(locations, theta, range(10_000))
    expected = dense.observed_covariance(locations, theta, mf.Model())
    assert np.abs(field.values.T @ field.values / 10_000 - expected).max() < 4.5 * 1.9 * np.sqrt(2) / 100


def test_more_replicates_change_no_earlier_one():
    few, many = mf.simulate(500, THETA, replicates=2, seed=4), mf.simulate(500, THETA, replicates=19, seed=4)
    assert np.array_equal(few.values, many.values[:2])
    assert np.array_equal(few.locations, mf.simulate(500, THETA | {"range": 1}, seed=4).locations)
    assert not np.array_equal(few.locations, mf.simulate(500, THETA, seed=5).locations)


@pytest.mark.parametrize("n", [1, 2, 50, 256])
def test_jittered_grid(n):
    side, locations = np.ceil(np.sqrt(n)), simulation.jittered_grid(n, 0)
    assert len(np.unique(np.floor(locations * side), axis=0)) == n
    assert np.abs(locations * side % 1 - 0.5).max() <= 0.4
    assert ((locations > 0) & (locations < 1)).all()


def test_morton_order_visits_quadrants_in_turn():
    quadrants = (simulation.jittered_grid(256, 0) > 0.5) @ [1, 2]
    assert np.array_equal(quadrants, np.repeat(range(4), 64))


def test_scores():
    prediction = mf.Prediction(
        mean=np.array([1.0, 2.0]), variance=np.array([0.5, 1.5]), clipped=0, arithmetic=None
    )
    scores = mf.score(prediction, [2, 5])
    assert (scores.mspe, scores.uncertainty_sum, scores.uncertainty_mean) == (5, 2, 1)


def test_the_engine_imports_without_the_workflows_libraries():
    code = (
        "import sys, mixfield; [getattr(mixfield, name) for name in mixfield.__all__];"
        "print({'nlopt', 'pandas', 'netCDF4', 'snakemake', 'xarray'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
