import dense_reference as dense
import numpy as np
import pytest
from small_config import ROOT, parse

from mixfield.campaign.plan import Plan
from mixfield.campaign.steps.batch import fit_batch
from mixfield.campaign.steps.subsets import subset_sample


@pytest.mark.parametrize("name", ["brightness", "sea-temperature"])
@pytest.mark.study
def test_a_real_fields_fit_is_the_true_interior_maximum(name):
    plan = Plan(parse((ROOT / "tests/campaign/small_real_fields.yaml").read_text()))
    sample = subset_sample(plan.subsets[name].job)
    job = plan.fits[f"real/{name}/100D/from-1"].job
    row = fit_batch(job, sample, threads=1).isel(row=0)

    observed = ~sample.held_out
    theta, maximum = dense.maximise(sample.locations[observed], sample.values[0, observed])
    assert row["status"] == "converged"
    assert row["loglik"].item() == pytest.approx(maximum, abs=1e-3)
    for parameter, value in theta.items():
        assert row[parameter].item() == pytest.approx(value, rel=0.02)
        lower, upper = job.search.lower[parameter], job.search.upper[parameter]
        assert 0.05 < (value - lower) / (upper - lower) < 0.95

    plane = np.column_stack([np.ones(len(observed)), sample.locations])
    np.testing.assert_allclose(sample.values @ plane, 0, atol=1e-9)
    assert sample.values.var() == pytest.approx(1)
    assert (sample.locations.min(), sample.locations.max()) == (0, 1)
