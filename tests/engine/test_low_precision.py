"""Whitening, `auto` and refinement."""

import dense
import numpy as np
import pytest

import mixfield as mf
from mixfield.devices.cpu import Cpu
from mixfield.linalg.team import Team
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver.cholesky import automatic
from mixfield.solver.cholesky.factored import Factored
from mixfield.solver.cholesky.solver import CholeskySolver
from mixfield.solver.cholesky.whitening import Whitening

SMOOTH = {"variance": 1.0, "range": 0.0751, "smoothness": 1.99}
STRONG = {
    "powered-exponential": {"variance": 1.5, "range": 0.15, "smoothness": 1.8},
    "matern": {"variance": 1.5, "range": 0.08, "smoothness": 1.2},
    "exponential": {"variance": 1.5, "range": 0.5},
}


@pytest.fixture(scope="module")
def smooth():
    field = mf.simulate(900, SMOOTH)
    return field.locations, field.values[0]


@pytest.mark.usefixtures("low_precision_auto")
@pytest.mark.parametrize("nugget", [0.0, 0.01])
@pytest.mark.parametrize("kernel", STRONG)
@pytest.mark.parametrize("kind", ["uniform", "clustered", "tracks", "near-duplicates"])
def test_awkward_layouts(kind, kernel, nugget):
    model, theta = mf.Model(kernel=kernel), STRONG[kernel] | {"nugget": nugget}
    points = dense.layout(kind, 530, seed=len(kernel))
    locations, targets = points[30:], np.vstack([points[:30], dense.layout("uniform", 10) * 1.2])
    values = dense.draw(locations, theta, model)
    exact = dense.loglik(locations, values, theta, model)
    for variant, tolerance in (("10D:90S+W", 0.001), ("1D:99H+W", 0.01), ("auto", 0.01)):
        compute = mf.Compute(precision=variant, tile_size=48)
        result = mf.loglik(locations, values, theta, model=model, compute=compute)
        assert 0 < abs(result.loglik - exact) < tolerance
    assert "B" in result.arithmetic.realised
    assert abs(result.loglik - exact) < result.arithmetic.estimated_error <= 0.01
    mean, covariance = dense.krige(locations, values, targets, theta, model)
    kriged = mf.predict(locations, values, targets, theta, model=model, compute=compute)
    assert np.abs((kriged.mean - mean) / np.sqrt(covariance.diagonal())).max() < 0.01
    assert kriged.variance == pytest.approx(covariance.diagonal(), rel=0.01)


def test_blocks_of_w_are_those_of_the_product():
    points, theta = dense.layout("uniform", 203), STRONG["matern"] | {"variance": 1, "nugget": 0.05}
    whitening = Whitening(Sites(points), points, 32)
    assert whitening.update(Correlation.of(mf.Model(kernel="matern"), theta), Team([Cpu()]), 1)
    u = whitening.matrix().toarray()
    assert not np.triu(u, 1).any()
    expected = u @ dense.observed_covariance(points, theta, mf.Model(kernel="matern")) @ u.T
    assert expected.diagonal() == pytest.approx(1)
    block = np.empty((170, 45), order="F")
    whitening.fill(slice(33, 203), slice(21, 66), block)
    assert block == pytest.approx(expected[33:, 21:66], abs=1e-11)


def test_whitening_mends_what_breaks_the_bands(smooth):
    with pytest.raises(mf.NotPositiveDefiniteError, match=r"not positive definite in 1D:99H .*1D:99H\+W"):
        mf.loglik(*smooth, SMOOTH, compute=mf.Compute(precision="1D:99H"))
    plain, whitened = (
        abs(mf.loglik(*smooth, SMOOTH, compute=mf.Compute(precision=variant), verify=True).fp64_error)
        for variant in ("10D:90S", "10D:90S+W")
    )
    assert whitened < plain / 1000


def test_verify_reports_the_real_error(smooth):
    result = mf.loglik(*smooth, SMOOTH, compute=mf.Compute(precision="1D:99B+W"), verify=True)
    assert abs(result.fp64_error) > 1e-5
    assert result.loglik - result.fp64_error == pytest.approx(
        dense.loglik(*smooth, SMOOTH, mf.Model()), abs=1e-7
    )


def test_auto_is_plain_fp64_at_small_n(smooth):
    result = mf.loglik(*smooth, SMOOTH)
    assert (result.arithmetic.precision, result.arithmetic.realised) == ("auto", "435D")
    assert result.loglik == mf.loglik(*smooth, SMOOTH, compute=mf.Compute(precision="100D")).loglik


@pytest.mark.usefixtures("without_onednn")
def test_auto_uses_only_what_is_native():
    field = mf.simulate(automatic.WHITENING_PAYS_FROM, SMOOTH)
    result = mf.loglik(field.locations, field.values[0], SMOOTH, verify=True)
    assert set("".join(result.arithmetic.tile_map)) == {"S"}
    assert result.arithmetic.whitened
    assert 0 < abs(result.fp64_error) < 0.01


@pytest.mark.usefixtures("low_precision_auto")
def test_a_tighter_tolerance_buys_a_dearer_map(smooth):
    counts = []
    for tolerance in (1.0, 1e-2, 1e-3, 1e-8):
        result = mf.loglik(*smooth, SMOOTH, compute=mf.Compute(tolerance=tolerance), verify=True)
        assert abs(result.fp64_error) < tolerance
        counts.append(
            result.arithmetic.realised.count("B") and "".join(result.arithmetic.tile_map).count("B")
        )
    assert counts[0] > counts[1] > counts[2] > counts[3] == 0


@pytest.mark.usefixtures("low_precision_auto")
@pytest.mark.parametrize(("factor", "last"), [(10, "fewer 16-bit tiles"), (1e4, "plain FP64")])
def test_data_far_from_the_model_raise_the_precision(smooth, factor, last):
    result = mf.loglik(smooth[0], factor * smooth[1], SMOOTH, verify=True)
    assert abs(result.fp64_error) < 0.01
    assert result.arithmetic.raised[0].startswith("raised to fewer 16-bit tiles: the check put the error at")
    assert any(last in rise for rise in result.arithmetic.raised)


@pytest.mark.usefixtures("low_precision_auto")
def test_auto_recovers_from_a_breakdown(smooth, monkeypatch):
    run, pivots = CholeskySolver._run_cholesky, [7]
    monkeypatch.setattr(
        CholeskySolver, "_run_cholesky", lambda self: run(self) or (pivots.pop() if pivots else None)
    )
    result = mf.loglik(*smooth, SMOOTH, verify=True)
    assert result.arithmetic.raised == ("raised to whitened FP32: the factorization broke down",)
    assert abs(result.fp64_error) < 0.01


@pytest.mark.usefixtures("low_precision_auto")
def test_auto_breaks_down_only_in_fp64(smooth):
    with pytest.raises(mf.NotPositiveDefiniteError, match=r"in FP64 \(at pivot.*add a nugget"):
        mf.loglik(*smooth, SMOOTH | {"smoothness": 2, "range": 1})


@pytest.mark.usefixtures("low_precision_auto")
@pytest.mark.parametrize("rise_at", [None, 4])
def test_fit_under_auto_matches_fp64_even_after_a_rise(smooth, rise_at, monkeypatch):
    accepts, checks = automatic.Automatic.accepts, iter(range(1000))
    monkeypatch.setattr(
        automatic.Automatic,
        "accepts",
        lambda self, error: accepts(self, 0.02 if next(checks) == rise_at else error),
    )
    exact, fit = mf.fit(*smooth, compute=mf.Compute(precision="100D")), mf.fit(*smooth, verify=True)
    assert (fit.status, fit.arithmetic.whitened) == ("converged", True)
    assert len(fit.arithmetic.raised) == (rise_at is not None)
    assert fit.loglik - fit.fp64_error > exact.loglik - 1e-3
    for name, error in exact.standard_errors.items():
        assert abs(fit.theta[name] - exact.theta[name]) < 0.1 * error


@pytest.mark.parametrize(("variant", "smoothness"), [("1D:99B+W", 1.99), ("100S", 1.5), ("1D:99H", 0.6)])
def test_refinement_gives_fp64_means(variant, smoothness):
    theta, model = SMOOTH | {"smoothness": smoothness}, mf.Model(trend="linear")
    field, targets = mf.simulate(700, theta), dense.layout("uniform", 30)
    arguments = (field.locations, field.values[0], targets, theta)
    exact, _ = dense.krige(*arguments, model)
    rough, refined = (
        np.abs(
            mf.predict(*arguments, model=model, compute=mf.Compute(precision=variant), refine=refine).mean
            - exact
        )
        for refine in (False, True)
    )
    assert refined.max() < 1e-10 < 1e-8 < rough.max()


def test_refinement_that_cannot_converge_says_so(smooth, monkeypatch):
    solve = Factored.solve
    monkeypatch.setattr(Factored, "solve", lambda self, columns: 2.5 * solve(self, columns))
    with pytest.raises(mf.NumericalError, match="refinement stopped"):
        mf.predict(*smooth, [[0.5, 0.5]], SMOOTH, refine=True)


def test_variances_made_negative_by_rounding_are_counted():
    theta = {"variance": 1.5, "range": 0.27, "smoothness": 1.0}
    field, compute = mf.simulate(400, theta), mf.Compute(precision="1D:99H")
    result = mf.predict(field.locations, field.values[0], field.locations + 1e-9, theta, compute=compute)
    assert result.clipped == np.sum(result.variance == 0) > 0
    assert result.variance.min() == 0
