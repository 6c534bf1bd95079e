"""Values from R's fields, gstat and geoR."""

import json
from pathlib import Path

import numpy as np
import pytest

import mixfield as mf

FOLDER = Path(__file__).parents[1] / "reference"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
TOLERANCE = EXPECTED["conventions"]["suggested_float64_tolerances"]
FP64 = mf.Compute(precision="100D")


@pytest.fixture(params=[case["name"] for case in EXPECTED["cases"]] + ["meuse_exponential_linear"])
def case(request):
    # The Meuse data are not ours to ship.
    folder = request.getfixturevalue("real_data").parent / "reference" if "meuse" in request.param else FOLDER
    cases = json.loads((folder / "expected.json").read_text())["cases"]
    (found,) = (each for each in cases if each["name"] == request.param)
    data, targets = (
        np.loadtxt(folder / found[key], delimiter=",", skiprows=1) for key in ("data", "targets")
    )
    names = {key: found["model"][key].replace("_", "-") for key in ("kernel", "trend", "distance")}
    free = found["ml"]["free"]
    return found | {
        "xz": (data[:, :2], data[:, 2]),
        "targets": targets,
        "model": mf.Model(**names, nugget="nugget" in free),
        "fix": {name: value for name, value in found["at_theta"]["theta"].items() if name not in free},
    }


def test_loglik_and_trend(case):
    at = case["at_theta"]
    result = mf.loglik(*case["xz"], at["theta"], model=case["model"], compute=FP64)
    assert result.loglik == pytest.approx(at["loglik"], abs=TOLERANCE["loglik_abs"], rel=0)
    assert result.coefficients == pytest.approx(at["kriging"]["trend_coefficients"], rel=1e-8)


@pytest.mark.parametrize(("part", "key"), [("at_theta", "theta"), ("ml", "estimates")])
def test_kriging(case, part, key):
    expected = case[part]["kriging"]
    result = mf.predict(*case["xz"], case["targets"], case[part][key], model=case["model"], compute=FP64)
    assert result.mean == pytest.approx(expected["mean"], abs=TOLERANCE["kriging_mean_abs"], rel=0)
    assert result.variance == pytest.approx(
        expected["variance_latent"], rel=TOLERANCE["kriging_variance_rel"]
    )


def test_default_search_and_standard_errors(case):
    fit = mf.fit(*case["xz"], model=case["model"], compute=FP64, search=mf.Search(fix=case["fix"]))
    assert fit.status == "converged"
    assert fit.loglik == pytest.approx(case["ml"]["max_loglik"], abs=1e-3, rel=0)
    assert fit.factorizations <= 30
    assert fit.standard_errors == pytest.approx(
        case["ml"]["standard_errors_expected_fisher_scipy_only"], rel=0.12
    )


def test_search_told_to_go_further(case):
    search = mf.Search(fix=case["fix"], tolerance=1e-8)
    fit = mf.fit(*case["xz"], model=case["model"], compute=FP64, search=search)
    assert fit.status == "converged"
    assert fit.loglik == pytest.approx(case["ml"]["max_loglik"], abs=TOLERANCE["max_loglik_abs"], rel=0)
    assert case["model"].complete(fit.theta) == pytest.approx(
        case["ml"]["estimates"], rel=TOLERANCE["estimates_rel"]
    )


@pytest.mark.parametrize("case", ["powexp_rough_weak", "powexp_smooth_strong"], indirect=True)
def test_the_papers_search(case):
    fit = mf.fit(*case["xz"], compute=FP64, search=mf.Search(method="paper"))
    assert (fit.status, fit.model.trend, fit.coefficients) == ("converged", "none", ())
    assert fit.loglik == pytest.approx(case["ml"]["max_loglik"], abs=1e-3, rel=0)
    assert fit.factorizations > 40
