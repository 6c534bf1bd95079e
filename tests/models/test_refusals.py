"""A combination that has no valid model is refused with its reason."""

from dataclasses import replace

import numpy as np
import pytest
from formulas import EXAMPLES

import mixfield as mf


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"anisotropy": True, "distance": "chordal"}, "anisotropy is defined on a plane, and chordal"),
        ({"anisotropy": True, "distance": "great-circle"}, "anisotropy is defined on a plane"),
        ({"time": True, "distance": "great-circle"}, "not valid with great-circle distance: use chordal"),
        ({"kernel": "gneiting", "distance": "great-circle"}, "not valid with great-circle distance"),
        ({"kernel": "spherical", "time": True, "distance": "chordal"}, "valid in at most 3 dimensions"),
    ],
)
def test_a_model(settings, cause):
    with pytest.raises(mf.InputError, match=cause):
        mf.Model(**settings)


@pytest.mark.parametrize(
    ("name", "theta", "cause"),
    [
        ("anisotropy", {"ratio": 1.5}, "ratio is 1.5: it must be at most 1"),
        ("anisotropy", {"ratio": 0}, "ratio is 0: it must be above zero"),
        ("anisotropy", {"angle": -30}, "write it as 150"),
        ("anisotropy", {"time_scale": 1}, "give each value's time too"),
        ("errors", {"angle": 30}, "ask for anisotropy too"),
        ("gneiting", {"time_smoothness": 1.1}, "at most 1"),
        ("gneiting", {"interaction": 1.1}, "at most 1"),
        ("gneiting", {"time_scale": 1}, "the gneiting kernel has none"),
        ("gneiting, sphere", {"interaction": 0.7}, "not valid in three dimensions or on the sphere"),
        ("spherical", {"smoothness": 1}, "the spherical kernel has none"),
    ],
)
def test_a_parameter(name, theta, cause):
    case = EXAMPLES[name].drawn(20)
    with pytest.raises(mf.InputError, match=cause):
        case.call(mf.loglik, case.theta | theta)
    with pytest.raises(mf.InputError, match=cause):
        case.call(mf.fit, search=mf.Search(fix=theta))


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("anisotropy", {"locations": np.random.default_rng(0).random((20, 3))}, "have 3 coordinates"),
        ("anisotropy", {"locations": np.arange(20)}, "have 1 coordinate"),
        ("metric, volume", {"model": mf.Model(kernel="spherical")}, "3 for the locations and one for time"),
        ("metric", {"beside": {}}, "the model has times, and none are given"),
        ("metric", {"beside": {"time": np.arange(19)}}, "one for each of 20 points"),
        ("metric", {"beside": {"time": np.arange(20) // 2}}, "repeated locations"),
        ("metric, sphere", {"beside": {"time": 3}}, "one time only"),
        ("metric, volume", {"locations": np.zeros((20, 2))}, "give the times as the one coordinate"),
        ("gneiting", {"beside": {}, "model": mf.Model(kernel="gneiting")}, "is for space and time"),
        ("errors", {"beside": {"error": np.arange(20) - 1}}, "the error at index 0 is -1"),
    ],
)
def test_data(name, change, cause):
    with pytest.raises(mf.InputError, match=cause):
        replace(EXAMPLES[name].drawn(20), **change).call(mf.fit)


def test_gneitings_interaction_is_limited_in_three_dimensions_too():
    case = replace(EXAMPLES["gneiting"], dimensions=3).drawn(20)
    with pytest.raises(mf.InputError, match=r"an interaction of at most 0\.666667"):
        case.call(mf.loglik, case.theta | {"interaction": 0.67})
    valid = case.theta | {"interaction": 2 / 3}
    assert case.call(mf.loglik, valid).loglik == pytest.approx(case.loglik(valid))


def test_targets_need_times_if_and_only_if_the_data_have_them():
    for name, time, cause in (("metric", None, "give target_time="), ("errors", 1, "the data have none")):
        case = replace(EXAMPLES[name].drawn(20), target_time=time)
        with pytest.raises(mf.InputError, match=cause):
            case.call(mf.predict, case.theta)


def test_repeated_sites_need_no_nugget_if_their_errors_are_known():
    case = EXAMPLES["errors"].drawn(20)
    case.locations[1] = case.locations[2] = case.locations[0]
    assert case.call(mf.loglik, case.theta).loglik == pytest.approx(case.loglik(case.theta))
    case.locations[5] = case.locations[0]
    with pytest.raises(mf.InputError, match=r"\(rows 1, 6\)"):
        case.call(mf.loglik, case.theta)


def test_the_paper_method_and_an_angle_without_a_ratio():
    case = EXAMPLES["anisotropy"].drawn(20)
    with pytest.raises(mf.InputError, match="not angle or ratio: use the fast method"):
        case.call(mf.fit, search=mf.Search(method="paper"))
    with pytest.raises(mf.InputError, match="leaves no angle to estimate"):
        case.call(mf.fit, search=mf.Search(fix={"ratio": 1}))
