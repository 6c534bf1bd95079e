"""The searches, against Nelder-Mead on the dense likelihood."""

import dense
import numpy as np
import pytest

import mixfield as mf
from mixfield.inference.problem import Problem
from mixfield.inference.search import approximation, fast, newton
from mixfield.inference.uncertainty import uncertainty
from mixfield.solver.vecchia import Vecchia

ROUGH = {"variance": 1.5, "range": 0.162, "smoothness": 0.6}
SMOOTH = {"variance": 1.5, "range": 0.1955, "smoothness": 1.5}
NOISY = {"variance": 1.5, "range": 0.05, "smoothness": 1.5, "nugget": 0.2}


def assert_is_maximum(fit, bounds=None):
    data = (fit.locations, fit.values)
    assert fit.loglik == pytest.approx(dense.loglik(*data, fit.theta, fit.model, fit.covariates), abs=5e-4)
    best = dense.maximum(*data, fit.theta, fit.model, list(fit.standard_errors), bounds, fit.covariates)
    assert fit.loglik > best - 1e-3


def sample(theta, n=160, kind="uniform", model=None, seed=0):
    locations = dense.layout(kind, n, seed)
    return locations, dense.draw(locations, theta, model or mf.Model(), seed)


@pytest.mark.parametrize("kind", ["uniform", "clustered", "tracks"])
@pytest.mark.parametrize(
    ("model", "theta"),
    [
        (mf.Model(), SMOOTH),
        (mf.Model(nugget=True, trend="linear"), NOISY),
        (mf.Model(nugget=True, reml=True), ROUGH),
        (mf.Model(kernel="matern", trend="none"), {"variance": 2, "range": 0.1, "smoothness": 1.2}),
        (mf.Model(kernel="exponential", nugget=True), {"variance": 2, "range": 0.2, "nugget": 0.1}),
    ],
)
def test_fast_finds_the_maximum(model, theta, kind):
    fit = mf.fit(*sample(theta, 120, kind, model), model=model)
    assert fit.status == ("at_bound" if fit.at_bound else "converged")
    assert_is_maximum(fit)


def as_theta(*values):
    return dict(zip(NOISY, values, strict=False))


EXPONENTIAL = {"kernel": "exponential", "nugget": True, "trend": "linear"}


@pytest.mark.parametrize(
    ("model", "layout", "truth", "highest", "at_bound"),
    [
        pytest.param(
            {"nugget": True, "trend": "linear", "reml": True},
            ("clustered", 60, 102),
            (1, 0.1323, 1.889, 1),
            (1.4, 1.2e-4, 1.9, 0.01),
            ("smoothness", "nugget"),
            id="a short range beats a long one with a nugget",
        ),
        pytest.param(
            {"kernel": "matern", "nugget": True, "trend": "linear"},
            ("uniform", 40, 148),
            (1, 0.0395, 1.281, 1),
            (2.4, 0.011, 3, 0.004),
            (),
            id="a peak above the plateau of white noise",
        ),
        pytest.param(
            EXPONENTIAL,
            ("near-duplicates", 60, 9),
            (1, 0.4556, 0.5, 1),
            (1, 1e-4, 0.5, 0.01),
            ("nugget",),
            id="a range far below the spacing",
        ),
        pytest.param(
            EXPONENTIAL,
            ("near-duplicates", 30, 110),
            (1, 0.2142, 0.5, 0),
            (0.7, 0.15, 0.5, 4e-5),
            (),
            id="a tiny nugget",
        ),
        pytest.param(
            {"kernel": "exponential", "reml": True},
            ("tracks", 40, 55),
            (1, 0.504, 0.5),
            (30, 12, 0.5),
            (),
            id="a very wide maximum",
        ),
        pytest.param(
            {"nugget": True, "reml": True},
            ("near-duplicates", 60, 32),
            (1, 0.192, 1.628, 1),
            (3e4, 2e4, 1.99, 1.2),
            ("range", "smoothness"),
            id="a ridge that rises for ever",
        ),
    ],
)
def test_awkward_likelihoods(model, layout, truth, highest, at_bound):
    """`highest` is on the hill that a dense search from many starts finds highest."""
    model, (kind, n, seed) = mf.Model(**model), layout
    data = sample(as_theta(*truth), n, kind, model, seed)
    fit = mf.fit(*data, model=model)
    assert (fit.status, fit.at_bound) == ("at_bound" if at_bound else "converged", at_bound)
    assert fit.loglik == pytest.approx(dense.loglik(*data, fit.theta, model), abs=1e-4)
    assert fit.loglik > dense.maximum(*data, as_theta(*highest), model, list(fit.standard_errors)) - 1e-3


@pytest.mark.parametrize("start", [{"range": 1e-9}, {"range": 1e300, "smoothness": 2}])
def test_a_poor_start_does_no_harm(start):
    data = sample(SMOOTH, 80)
    assert mf.fit(*data, search=mf.Search(start=start)).theta == mf.fit(*data).theta


def test_a_good_start_is_climbed(monkeypatch):
    model = mf.Model(**EXPONENTIAL)
    data = sample(as_theta(1, 0.4556, 0.5, 1), 60, "near-duplicates", model, 9)
    # Either survey would find that peak without being told.
    monkeypatch.setattr(approximation, "_MOST_CLIMBS", 0)
    monkeypatch.setattr(fast, "may_have_rivals", lambda *_: False)
    started = mf.fit(*data, model=model, search=mf.Search(start={"range": 1e-4, "nugget": 0.01}))
    assert started.loglik > mf.fit(*data, model=model).loglik + 0.1


def test_rounding_is_not_taken_for_a_maximum():
    """The likelihood of an analytic function rises until the matrix is singular."""
    x, y = dense.layout("uniform", 80).T
    fit = mf.fit(np.column_stack([x, y]), np.sin(3 * x) * np.cos(2 * y), model=mf.Model(nugget=True))
    assert fit.status in ("not_positive_definite", "stalled")
    assert "give the nugget a lower bound" in fit.message


def test_copied_rows():
    model = mf.Model(kernel="exponential", nugget=True)
    locations, values = sample(NOISY, 80)
    few, all_twice = np.arange(82) % 80, np.arange(40) % 20
    fit = mf.fit(locations[few], values[few], model=model)
    assert fit.status == "converged"
    assert_is_maximum(fit)
    fit = mf.fit(locations[all_twice], values[all_twice], model=model)
    assert fit.status in ("not_positive_definite", "stalled")
    assert "drop the repeated rows" in fit.message


def test_a_singular_matrix_has_no_standard_errors():
    theta = as_theta(1.0, 100.0, 2.0, 0.0)
    problem = Problem(dense.layout("uniform", 80), np.arange(80.0)[None], mf.Model())
    found = uncertainty(Vecchia(problem.sites, 1), problem, theta, ["variance", "range"], ())
    assert found.standard_errors == {"variance": None, "range": None}


def test_covariates_in_three_dimensions():
    generator = np.random.default_rng(0)
    locations, covariates = generator.random((200, 3)), generator.normal(500, 30, (200, 2))
    values = dense.draw(locations, SMOOTH, mf.Model()) + covariates @ [0.3, -0.1]
    fit = mf.fit(locations, values, covariates=covariates)
    assert_is_maximum(fit)
    assert fit.coefficients[1:] == pytest.approx([0.3, -0.1], abs=0.005)
    assert fit.predict(locations[:3], covariates=covariates[:3]).mean == pytest.approx(values[:3])


@pytest.mark.parametrize("method", ["fast", "paper"])
@pytest.mark.parametrize("fixed", [["variance"], ["range"], ["nugget"], ["range", "smoothness"], list(NOISY)])
def test_any_parameter_can_be_fixed(fixed, method):
    fix = {name: NOISY[name] for name in fixed}
    fit = mf.fit(*sample(NOISY), model=mf.Model(nugget=True), search=mf.Search(method=method, fix=fix))
    assert {name: fit.theta[name] for name in fixed} == fix
    assert set(fit.standard_errors) == set(NOISY) - set(fixed)
    if fit.standard_errors:
        assert_is_maximum(fit)
    else:
        assert (fit.status, fit.factorizations) == ("converged", 1)


@pytest.mark.parametrize(
    ("name", "side", "bound"),
    [
        ("variance", "upper", 0.4),
        ("range", "lower", 1.0),
        ("smoothness", "upper", 0.8),
        ("nugget", "lower", 0.5),
    ],
)
def test_an_estimate_at_a_bound_says_so(name, side, bound):
    fit = mf.fit(*sample(NOISY), model=mf.Model(nugget=True), search=mf.Search(**{side: {name: bound}}))
    assert fit.status == "at_bound"
    assert name in fit.at_bound
    assert name in fit.message
    assert fit.theta[name] == pytest.approx(bound, rel=1e-12)
    assert fit.standard_errors[name] is None
    assert_is_maximum(fit, {name: (bound, np.inf) if side == "lower" else (0.05, bound)})


def test_white_noise_is_not_called_converged():
    locations = mf.simulate(225, ROUGH).locations
    checkerboard = np.cos(np.pi * np.floor(15 * locations).sum(axis=1))
    values = checkerboard + np.random.default_rng(0).standard_normal(225)
    fit = mf.fit(locations, values)
    assert fit.status == "at_bound"
    assert fit.theta["variance"] == pytest.approx(values.var(), rel=1e-3)


def assert_same_fit_in_other_units(locations, values, model):
    base = mf.fit(locations, values, model=model)
    for length, origin, size, level in ((1e-3, 0, 1, 0), (1, 1e6, 1e6, 0), (1e5, -3e7, 1e-6, 1.0)):
        fit = mf.fit(length * locations + origin, size * values + level, model=model)
        assert fit.status == base.status
        assert fit.loglik + len(values) * np.log(size) == pytest.approx(base.loglik, abs=1e-4)
        power = fit.theta["smoothness"] if model.kernel == "powered-exponential" else 1
        units = {"variance": size**2, "nugget": size**2, "range": length**power, "smoothness": 1}
        assert {name: value / units[name] for name, value in fit.theta.items()} == pytest.approx(
            base.theta, rel=2e-3
        )


def test_units_and_origin_do_not_matter():
    assert_same_fit_in_other_units(*sample(NOISY), mf.Model(nugget=True, trend="linear"))


def test_bounds_that_do_not_bind_do_not_matter_in_any_units():
    locations, values = sample(SMOOTH, 80)
    search = mf.Search(lower={"range": 1e-3}, upper={"range": 1e14, "variance": 1e15})
    fit = mf.fit(1e6 * locations, 1e6 * values, search=search)
    assert fit.status == "converged"
    assert fit.loglik + 80 * np.log(1e6) == pytest.approx(mf.fit(locations, values).loglik, abs=1e-3)


@pytest.mark.parametrize("kernel", ["exponential", "matern"])
@pytest.mark.study
def test_meuse_in_any_units(real_data, kernel):
    data = np.loadtxt(real_data.parent / "reference" / "meuse.csv", delimiter=",", skiprows=1)
    assert_same_fit_in_other_units(
        data[:, :2], data[:, 2], mf.Model(kernel=kernel, nugget=True, trend="linear")
    )


def test_microergodic_parameter_against_the_dense_information():
    model, (locations, values) = mf.Model(kernel="matern"), sample(SMOOTH, 250)
    fit = mf.fit(locations, values, model=model)
    variance, range_, smoothness = at = np.array(list(fit.theta.values()))
    assert fit.microergodic == pytest.approx(variance / range_ ** (2 * smoothness))

    def matrix(x):
        return dense.observed_covariance(locations, dict(zip(fit.theta, x, strict=True)), model)

    slopes = [
        np.linalg.solve(matrix(at), matrix(at + step) - matrix(at - step)) / 2e-5 for step in 1e-5 * np.eye(3)
    ]
    covariance = np.linalg.inv(np.einsum("aij,bji->ab", slopes, slopes) / 2)
    gradient = fit.microergodic * np.array([1 / variance, -2 * smoothness / range_, -2 * np.log(range_)])
    assert fit.microergodic_error == pytest.approx(np.sqrt(gradient @ covariance @ gradient), rel=0.05)
    assert list(fit.standard_errors.values()) == pytest.approx(np.sqrt(covariance.diagonal()), rel=0.05)


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_running_out_of_evaluations_keeps_the_best(method):
    locations, values = sample(ROUGH)
    fit = mf.fit(locations, values, search=mf.Search(method=method, max_evaluations=3))
    assert (fit.status, fit.factorizations) == ("max_evaluations", 3)
    assert fit.loglik == pytest.approx(dense.loglik(locations, values, fit.theta, fit.model))


def test_a_breakdown_is_a_status():
    field = mf.simulate(900, {"variance": 1, "range": 0.0751, "smoothness": 1.99})
    fit = mf.fit(field.locations, field.values[0], compute=mf.Compute(precision="1D:99B"))
    assert (fit.status, fit.theta) == ("not_positive_definite", None)
    assert "1D:99B+W" in fit.message
    with pytest.raises(mf.NumericalError, match="no estimate"):
        fit.predict([[0.5, 0.5]])


def test_a_dozen_factorizations_at_a_larger_size():
    field = mf.simulate(3200, SMOOTH)
    fit = mf.fit(field.locations, field.values[0], verify=True)
    assert fit.status == "converged"
    assert fit.factorizations <= 15
    assert abs(fit.fp64_error) < 0.01


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_unfused_replicates_do_not_depend_on_each_other(method):
    field, search = mf.simulate(100, ROUGH, replicates=3), mf.Search(method=method)
    last = mf.fit_replicates(field.locations, field.values, search=search)[-1]
    alone = mf.fit(field.locations, field.values[-1], search=search)
    assert (last.theta, last.loglik, last.factorizations) == (alone.theta, alone.loglik, alone.factorizations)


@pytest.mark.study
def test_fused_replicates_share_factors_and_a_stranger_gets_its_own_fit():
    field = mf.simulate(640, SMOOTH, replicates=100)
    field.values[7] = mf.simulate(640, ROUGH).values[0]
    counts = []
    fits = mf.fit_replicates(
        field.locations,
        field.values,
        search=mf.Search(method="fused"),
        progress=lambda *state: counts.append(state),
    )
    assert sum(fit.factorizations for fit in fits) == pytest.approx(len(counts))
    assert len(counts) <= 200
    assert fits[7].method == "fast"
    assert "fitted on its own" in fits[7].message
    assert sum(fit.method == "fused" for fit in fits) >= 95
    for fit in fits[:8]:
        alone = mf.fit(fit.locations, fit.values, search=mf.Search(tolerance=1e-6))
        assert dense.loglik(fit.locations, fit.values, fit.theta, fit.model) > alone.loglik - 1e-3
        assert fit.loglik == pytest.approx(alone.loglik, abs=1e-3)
        assert fit.coefficients == pytest.approx(alone.coefficients, abs=1e-2)


@pytest.mark.parametrize(("theta", "nodes"), [(SMOOTH, 78), (ROUGH, 156)])
def test_fusion_takes_the_rest_of_its_grid_only_when_half_will_not_do(theta, nodes):
    field = mf.simulate(360, theta, replicates=20, seed=1)
    model, search = mf.Model(trend="none"), mf.Search(method="fused")
    fits = mf.fit_replicates(field.locations, field.values, model=model, search=search)
    assert {fit.method for fit in fits} == {"fused"}
    assert nodes < sum(fit.factorizations for fit in fits) <= nodes + 12 + 20
    assert_is_maximum(fits[0])


def test_fusion_does_not_vouch_for_a_noisy_surface():
    field, compute = (
        mf.simulate(200, SMOOTH | {"smoothness": 1.0}, replicates=8),
        mf.Compute(precision="1D:99B"),
    )
    search = mf.Search(method="fused", fix={"smoothness": 1.0})
    fits = mf.fit_replicates(field.locations, field.values, compute=compute, search=search)
    assert {fit.method for fit in fits} == {"fast"}
    assert any("missed an exact value" in fit.message for fit in fits)


@pytest.mark.study
def test_fusion_keeps_within_bounds():
    field = mf.simulate(200, ROUGH, replicates=20)
    search, model = mf.Search(method="fused"), mf.Model(kernel="exponential", nugget=True)
    fits = mf.fit_replicates(field.locations, field.values, model=model, search=search)
    assert any(fit.method == "fused" for fit in fits)
    for fit in fits[:6]:
        assert_is_maximum(fit)


def test_a_climb_does_not_take_rounding_for_a_maximum():
    box = newton.Box(np.array([-1.0]), np.array([1.0]))
    assert newton.climb(lambda u: -1e6 * u[0] ** 2, np.zeros(1), box, 1e-3).reached
    assert not newton.climb(lambda u: -5.0 * (u[0] != 0), np.zeros(1), box, 1e-3).reached
