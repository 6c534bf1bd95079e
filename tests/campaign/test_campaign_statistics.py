"""The summaries of a campaign, against plain loops, SciPy and dense algebra."""

import itertools
import math
from pathlib import Path

import dense_reference as dense
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from in_process import run_campaign
from scipy import integrate, stats

from mixfield.campaign.steps.rows import FitRow, defaults
from mixfield.campaign.tables.pairs import pair_fits, summarise_pairs
from mixfield.campaign.tables.summaries import count_statuses, summarise_estimates, summarise_scores
from mixfield.campaign.tables.variograms import empirical_variogram

FIXED = {("s", "d", ""): ["smoothness"]}


def fits(count, **columns):
    shared = {"study": "s", "data": "d", "variant": "100D", "status": "converged", "method_used": "fast"}
    shared |= {"replicate": range(1, count + 1), "kernel": "matern", "true_kernel": "matern"}
    return pd.DataFrame(defaults(FitRow) | shared | {"factorizations": 1.0} | columns)


def test_bias_rmse_and_coverage_count_every_estimate_and_no_failure():
    random = np.random.default_rng(0)
    estimates, errors = random.normal(2.1, 0.3, 40), random.uniform(0.1, 0.4, 40)
    estimates[3], errors[[3, 5]] = np.nan, np.nan
    rows = fits(40, range=estimates, range_se=errors, true_range=2.0, status="stalled")
    table = summarise_estimates(rows, FIXED).set_index("parameter")
    row, kept = table.loc["range"], np.delete(estimates, 3)
    assert "smoothness" not in table.index
    assert (row["fits"], row["count"], row["intervals"]) == (40, 39, 38)
    assert (row["bias"], row["bias_mcse"]) == pytest.approx((kept.mean() - 2, stats.sem(kept)))
    assert row["rmse"] == pytest.approx(math.dist(kept, [2] * 39) / math.sqrt(39))
    intervals = [stats.norm.interval(0.95, *each) for each in zip(estimates, errors, strict=True)]
    assert row["coverage"] == sum(low <= 2 <= high for low, high in intervals) / 38
    assert summarise_estimates(rows.assign(kernel="exponential"), FIXED)["bias"].isna().all()


def test_the_errors_of_a_huge_estimate_do_not_overflow():
    estimates = np.array([1.0, 2.0, 5.0])
    small, huge = (
        summarise_estimates(fits(3, range=estimates * unit, true_range=2 * unit), FIXED).set_index(
            "parameter"
        )
        for unit in (1.0, 1e90)
    )
    assert huge.loc["range", "rmse_mcse"] == pytest.approx(1e90 * small.loc["range", "rmse_mcse"])


def test_monte_carlo_standard_errors_are_the_spread_of_repeated_studies():
    random = np.random.default_rng(1)
    rows = fits(100 * 60, range=random.normal(2.1, 0.3, 6000), range_se=0.2, true_range=2.0)
    rows["case"] = np.repeat(np.arange(100), 60).astype(str)
    unused = ["variance", "smoothness", "nugget", "microergodic"]
    table = summarise_estimates(rows, {("s", "d", str(case)): unused for case in range(100)})
    for name in ("bias", "rmse", "coverage"):
        assert table[f"{name}_mcse"].mean() == pytest.approx(table[name].std(), rel=0.2)


def test_pairs_match_by_replicate_and_a_failed_fit_keeps_its_row():
    exact = fits(3, range=[1.0, 2.0, 3.0], range_se=[0.5, 0.1, 0.2], fp64_loglik=-10.0, mspe=[1.0, 2.0, 3.0])
    mixed = fits(
        3,
        variant="100S",
        replicate=[3, 1, 2],
        status=["converged", "stalled", "not_positive_definite"],
        range=[2.4, 1.5, np.nan],
        range_se=9.0,
        fp64_loglik=[-10.5, -9.0, np.nan],
        mspe=[3.5, 1.1, np.nan],
    )
    both = pd.concat([exact, mixed], ignore_index=True)
    pairs = pair_fits(both)
    np.testing.assert_allclose(pairs[["range_shift", "loglik_lost"]], [[-3, 0.5], [1, -1], [np.nan, np.nan]])
    shifts = summarise_pairs(pairs).set_index("quantity")[["pairs", "mean", "mcse", "worst"]]
    assert list(shifts.loc["range_shift"]) == pytest.approx([2, -1, 2, -3])
    assert list(shifts.loc["loglik_lost"]) == pytest.approx([2, -0.25, 0.75, 0.5])
    mspe = summarise_scores(both).set_index(["variant", "score"]).loc["100S", "mspe"]
    assert list(mspe[["count", "mean", "difference", "difference_mcse"]]) == pytest.approx([2, 2.3, 0.3, 0.2])
    counts = count_statuses(both).set_index("variant").loc["100S"]
    assert list(counts[["fits", "converged", "stalled", "not_positive_definite", "at_bound"]]) == [
        3,
        1,
        1,
        1,
        0,
    ]


@pytest.mark.parametrize("distance", ["euclidean", "great-circle"])
def test_the_empirical_variogram_is_that_of_a_loop_over_pairs(distance):
    def apart(a, b):
        if distance == "euclidean":
            return math.dist(a, b)
        (x, y), (u, v) = np.radians([a, b])
        return 6371 * math.acos(math.sin(y) * math.sin(v) + math.cos(y) * math.cos(v) * math.cos(x - u))

    random = np.random.default_rng(2)
    points, values = 60 * random.random((50, 2)), random.standard_normal(50)
    pairs = [
        (apart(points[i], points[j]), (values[i] - values[j]) ** 2 / 2)
        for i, j in itertools.combinations(range(50), 2)
    ]
    width = max(lag for lag, _ in pairs) / 3 / 20
    bins = [[pair for pair in pairs if pair[0] // width == index] for index in range(20)]
    expected = [(*np.mean(each, axis=0), len(each)) for each in bins if each]
    np.testing.assert_allclose(empirical_variogram(points, values, distance), expected, rtol=1e-8)


CAMPAIGN = """\
name: both
seed: 5
variants: [100D, 1D:99H]
scenarios:
  made: {n: 120, theta: {variance: 1.5, range: 0.2, smoothness: 1.0, nugget: 0.2}}
datasets:
  read: {path: a.csv}
fits:
  main: {data: [made, read], model: {trend: none, nugget: true}, timed: false}
"""


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("statistics"))
        random = np.random.default_rng(3)
        points = random.random((150, 2))
        field = dense.covariance(points, points, {"variance": 1, "range": 0.2, "smoothness": 1.5})
        values = np.linalg.cholesky(field + 0.1 * np.eye(150)) @ random.standard_normal(150)
        np.savetxt("a.csv", np.column_stack([points, values]), delimiter=",")
        run_campaign(CAMPAIGN)
        return Path("results/both").resolve()


def table(campaign, name, query):
    return pd.read_csv(campaign / f"tables/{name}.csv").query(query)


def sample(campaign, file):
    data = xr.load_dataset(campaign / file).sel(replicate=1)
    return (data[name].to_numpy() for name in ("location", "value", "held_out"))


def noisy(points, theta):
    return dense.covariance(points, points, theta) + theta["nugget"] * np.eye(len(points))


def weights_of(points, targets, theta):
    return np.linalg.solve(noisy(points, theta), dense.covariance(points, targets, theta))


def squared_errors(weights, points, targets, theta):
    """Of the predictors with those weights, if the field has those parameters."""
    cross = dense.covariance(points, targets, theta)
    return theta["variance"] + (weights * (noisy(points, theta) @ weights - 2 * cross)).sum(axis=0)


def test_a_simulated_fields_scores_and_lost_likelihood_are_those_of_dense_algebra(campaign):
    everywhere, values, held = sample(campaign, "scenarios/made/from-1.nc")
    places = (everywhere[~held], everywhere[held])
    fit, half = (row for _, row in table(campaign, "fits", "data == 'made'").iterrows())
    truth = {"variance": 1.5, "range": 0.2, "smoothness": 1.0, "nugget": 0.2}
    weights = weights_of(*places, fit)
    claimed, real = (squared_errors(weights, *places, theta) for theta in (fit, truth))
    least = squared_errors(weights_of(*places, truth), *places, truth)
    assert (fit["mloe"], fit["mmom"]) == pytest.approx(
        (np.mean(real / least) - 1, np.mean(claimed / real) - 1)
    )
    assert fit["true_microergodic"] == pytest.approx(7.5)

    misses, deviations = values[held] - values[~held] @ weights, np.sqrt(claimed + fit["nugget"])
    grid = np.linspace(0, 12, 4001)[:, None]
    tails = (
        stats.norm.cdf(misses - grid, scale=deviations) ** 2
        + stats.norm.sf(misses + grid, scale=deviations) ** 2
    )
    assert fit["crps"] == pytest.approx(integrate.simpson(tails, x=grid[:, 0], axis=0).mean(), rel=1e-6)
    reach = stats.norm.ppf(0.975) * deviations
    assert fit["coverage"] == pytest.approx(np.mean(abs(misses) <= reach))
    assert fit["interval_score"] == pytest.approx(np.mean(2 * reach + 40 * (abs(misses) - reach).clip(0)))

    exact, other = (
        stats.multivariate_normal(cov=noisy(places[0], each)).logpdf(values[~held]) for each in (fit, half)
    )
    lost = table(campaign, "pairs", "data == 'made'")["loglik_lost"].item()
    assert lost == pytest.approx(exact - other, abs=1e-9)
    assert half["fp64_loglik"] == pytest.approx(other, abs=1e-9) != half["loglik"]


def test_a_datasets_residuals_map_and_variogram_are_those_of_dense_algebra(campaign):
    points, values, held = sample(campaign, "datasets/read.nc")
    fit = table(campaign, "fits", "data == 'read' and variant == '100D'").iloc[0]

    def krige(targets):
        weights = weights_of(points[~held], targets, fit)
        return values[~held] @ weights, squared_errors(weights, points[~held], targets, fit)

    mean, variance = krige(points[held])
    residuals = (values[held] - mean) / np.sqrt(variance + fit["nugget"])
    exact, half = (table(campaign, "predictions", f"variant == '{each}'") for each in ("100D", "1D:99H"))
    np.testing.assert_allclose(exact["residual"], residuals, rtol=1e-8)
    np.testing.assert_allclose(half["shift"], (half["mean"] - mean) / np.sqrt(variance), atol=1e-9)
    listed = table(campaign, "points", "held_out").set_index("point").loc[exact["point"]]
    np.testing.assert_allclose(listed[["x", "y"]], points[held])
    summary = table(campaign, "residuals", "variant == '100D'").iloc[0]
    assert (summary["mean"], summary["rms"] ** 2) == pytest.approx((residuals.mean(), np.mean(residuals**2)))

    surface = table(campaign, "surfaces", "variant == '100D'")
    assert len(surface) > 3000
    np.testing.assert_allclose(surface[["mean", "variance"]].T, krige(surface[["x", "y"]]), atol=1e-9)
    curve = table(campaign, "variograms", "variant == '100D'")
    fallen = fit["variance"] * np.exp(-(curve["distance"] ** fit["smoothness"]) / fit["range"])
    np.testing.assert_allclose(curve["semivariance"], fit["nugget"] + fit["variance"] - fallen, rtol=1e-9)
