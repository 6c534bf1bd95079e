"""The memory that is predicted, and the refusal of a matrix that will not fit."""

import tracemalloc

import numpy as np
import pytest

import mixfield as mf
from mixfield.errors import TooLargeError
from mixfield.inference.simulation import jittered_grid
from mixfield.solver import placement
from mixfield.solver.memory import bytes_needed

THETA = {"variance": 1.5, "range": 0.162, "smoothness": 0.6}


@pytest.mark.parametrize("variant", ["100D", "10D:30S:60H", "auto"])
def test_the_estimate_is_close_to_the_peak(variant):
    locations, compute = jittered_grid(3500, 0), mf.Compute(precision=variant, threads=1)
    values = np.random.default_rng(0).standard_normal(3500)
    tracemalloc.start()
    mf.fit(locations, values, compute=compute, search=mf.Search(fix={"range": 0.162, "smoothness": 0.6}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert bytes_needed(3500, compute) == pytest.approx(peak, rel=0.25)


def test_refusal_comes_before_allocation_and_names_a_size_that_fits(monkeypatch):
    monkeypatch.setattr(placement, "usable_memory", lambda: 4 * 10**9)
    locations = jittered_grid(100_000, 0)
    with pytest.raises(
        TooLargeError, match=r"4\d(\.\d)? GB of memory, and 4 GB is free.*--subset"
    ) as refusal:
        mf.fit(locations, locations[:, 0], compute=mf.Compute(precision="100D"))
    assert 3.2e9 < bytes_needed(refusal.value.fitting_n, mf.Compute(precision="100D")) < 4e9


def test_a_tile_size_that_could_never_be_planned_is_refused():
    locations = jittered_grid(5000, 0)
    with pytest.raises(mf.InputError, match="2500 tile rows"):
        mf.loglik(locations, locations[:, 0], THETA, compute=mf.Compute(tile_size=2))
