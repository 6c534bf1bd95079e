"""Orderings, designs and scores, each against its definition."""

import itertools
from dataclasses import replace

import dense
import numpy as np
import pytest
from scipy import integrate, stats
from scipy.spatial import KDTree

import mixfield as mf
from mixfield.inference.efficiency import BestPredictor
from mixfield.inference.problem import Problem
from mixfield.inference.universal import Kriging
from mixfield.solver.ordering import ORDERINGS, hilbert_order

THETA = {"variance": 1.5, "range": 0.162, "smoothness": 0.6}


@pytest.mark.parametrize(("side", "dimensions"), [(16, 2), (8, 3)])
def test_a_hilbert_curve_steps_to_a_neighbour(side, dimensions):
    lattice = np.random.default_rng(0).permutation(list(itertools.product(range(side), repeat=dimensions)))
    assert set(np.abs(np.diff(lattice[hilbert_order(lattice.astype(float))], axis=0)).sum(axis=1)) == {1}


def test_an_ordering_changes_the_rounding_alone():
    field = mf.simulate(600, THETA)
    data = field.locations, field.values[0], THETA
    exact, halves = (
        {
            name: mf.loglik(*data, compute=mf.Compute(precision=variant, ordering=name)).loglik
            for name in ORDERINGS
        }
        for variant in ("100D", "10D:90H")
    )
    assert list(exact.values()) == pytest.approx([exact["morton"]] * 3, rel=1e-12)
    assert len(set(halves.values())) == 3


def test_designs_differ_as_their_names_say():
    """Clark and Evans: the mean distance to the nearest neighbour is 1 / (2 sqrt n) for uniform points."""
    ratios = {}
    for design in ("jittered-grid", "uniform", "clustered"):
        locations = mf.simulate(900, THETA, design=design).locations
        assert np.all((locations > 0) & (locations < 1))
        ratios[design] = KDTree(locations).query(locations, [2])[0].mean() * 60
    assert ratios["uniform"] == pytest.approx(1, abs=0.07)
    assert ratios["clustered"] < 0.6 < 1.3 < ratios["jittered-grid"]
    with pytest.raises(mf.InputError, match="design 'grid'"):
        mf.simulate(9, THETA, design="grid")


def test_scores_against_their_integrals():
    mean, variance, values = (
        np.array([0.0, 1.0, -2.0]),
        np.array([0.5, 2.0, 0.0]),
        np.array([0.3, -4.0, -1.9]),
    )
    prediction = mf.Prediction(mean=mean, variance=variance, clipped=0, arithmetic=None)
    forecasts = [stats.norm(m, np.sqrt(v + 0.1)) for m, v in zip(mean, variance, strict=True)]
    crps, intervals = [], []
    for f, y in zip(forecasts, values, strict=True):
        crps.append(
            integrate.quad(lambda x, f=f: f.cdf(x) ** 2, -20, y)[0]
            + integrate.quad(lambda x, f=f: f.sf(x) ** 2, y, 20)[0]
        )
        low, high = f.interval(0.95)
        intervals.append(high - low + 40 * (low - y) * (y < low) + 40 * (y - high) * (y > high))
    scores = mf.score(prediction, values, nugget=0.1)
    assert (scores.crps, scores.interval_score, scores.coverage) == pytest.approx(
        (np.mean(crps), np.mean(intervals), 2 / 3)
    )
    point = mf.Prediction(mean=mean, variance=0 * variance, clipped=0, arithmetic=None)
    assert mf.score(point, values).crps == pytest.approx(np.abs(values - mean).mean())


@pytest.mark.parametrize(
    ("variant", "trend"), [("100D", "none"), ("100D", "constant"), ("100D+W", "constant")]
)
def test_mloe_and_mmom_against_dense_algebra(variant, trend):
    points, targets = np.split(dense.layout("uniform", 170), [120])
    true_model, true_theta = (
        mf.Model(kernel="matern"),
        {"variance": 1, "range": 0.1, "smoothness": 1.2, "nugget": 0.02},
    )
    model, theta, compute = mf.Model(trend=trend), THETA | {"nugget": 0.1}, mf.Compute(precision=variant)
    truth = BestPredictor(
        Problem(points, points[:, :1].T, replace(true_model, trend="none")), targets, true_theta, compute
    )
    found = truth.mloe_and_mmom(
        Kriging.of(Problem(points, points[:, :1].T, model, None), theta, compute, targets, None)
    )

    def moments(theta, model):
        cross = dense.covariance(points, targets[truth.rows], theta, model)
        return theta["variance"], cross, dense.observed_covariance(points, theta, model)

    def risk(weights, variance, cross, among):
        return variance - 2 * np.sum(weights * cross, axis=0) + np.sum(weights * (among @ weights), axis=0)

    true, fitted = moments(true_theta, true_model), moments(theta, model)
    ones = np.ones((120, int(trend == "constant")))
    system = np.block([[fitted[2], ones], [ones.T, 0 * ones.T @ ones]])
    weights = np.linalg.solve(system, np.vstack([fitted[1], np.ones((ones.shape[1], 32))]))[:120]
    real, best = risk(weights, *true), risk(np.linalg.solve(true[2], true[1]), *true)
    assert found == pytest.approx(
        (np.mean(real / best - 1), np.mean(risk(weights, *fitted) / real - 1)), rel=1e-8
    )
