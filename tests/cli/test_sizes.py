"""A size that cannot work is refused from its numbers, with advice that works when it is followed."""

import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import mixfield as mf
from mixfield.bench import race, tuning
from mixfield.bench.race import Timing, Trial, check_race
from mixfield.errors import TooLargeError
from mixfield.solver import memory, placement

THETA = {"variance": 1.0, "range": 0.1, "smoothness": 1.0}
FLAGS = "--theta variance=1,range=0.1,smoothness=1 --threads 1"
VAST = "1" + "0" * 400


@pytest.fixture
def free(monkeypatch):
    """Pretend that this many bytes are free, and check work of any size against them."""

    def pretend(size, together=None):
        monkeypatch.setattr(placement, "_ALWAYS_FITS", 0)
        for module in (placement, race, memory):
            monkeypatch.setattr(module, "usable_memory", lambda: size)
        monkeypatch.setattr(race, "shared_memory", lambda: together or size)

    return pretend


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("simulate --out o.nc --n 1000000000000", "--n "),
        (f"simulate --out o.nc --design clustered --n {VAST}", "--n "),
        ("simulate --out o.nc --n 500 --replicates 1000000000000", "--replicates "),
        (f"simulate --out o.csv --n 1 --replicates {VAST}", "--replicates "),
        ("simulate --out o.nc --n 100000000 --replicates 1000000000000", "fewer points and fewer replicates"),
        ("bench --n 100,1000000000000", "--n "),
        (f"bench --n {VAST} --baseline none --tile-size 1", "--n "),
        ("bench --n 100,3000 --tile-size 2", "use one near 144"),
        ("bench --n 100 --repeat 1000000000000", "the most is 1,000,000"),
        (f"tune --n {VAST}", "--n "),
    ],
    ids=lambda text: text[:60],
)
def test_a_size_that_could_never_be_allocated_is_refused(run, monkeypatch, line, advice):
    monkeypatch.setattr(race, "ProcessPoolExecutor", None)
    error = run(f"{line} {FLAGS}", code=2).err.splitlines()[-1]
    assert advice in error
    assert "--subset" not in error
    assert len(error) < 300


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("simulate --out o.nc --n 100000000 --replicates 3", "--n"),
        ("simulate --out o.csv --n 100 --replicates 100000000", "--replicates"),
        ("loglik d.csv --verify --precision 100S", "--subset"),
    ],
)
def test_the_advice_works(run, free, line, flag):
    np.savetxt("d.csv", np.random.default_rng(0).random((700, 3)), delimiter=",")
    free(5_500_000)
    advice = re.search(rf"{flag} \d+", run(f"{line} {FLAGS}", code=2).err)[0]
    run(f"{line} {FLAGS} {advice}")


@pytest.mark.parametrize("command", ["tune --budget 0", "bench --precision 100D --baseline none --repeat 1"])
def test_the_advice_of_a_timing_works(run, free, monkeypatch, command):
    monkeypatch.setattr(race, "ProcessPoolExecutor", lambda count, _: ThreadPoolExecutor(count))
    free(4_000_000)
    advice = re.search(r"--n \d+", run(f"{command} --n 100000000 {FLAGS}", code=2).err)[0]
    run(f"{command} {advice} {FLAGS}")


def test_a_race_counts_full_matrices_and_the_contenders_that_coexist(free):
    case = Trial(10_000, THETA, mf.Model(), mf.Compute())
    free(10**9)
    check_race(case, ["dpotrf", "100D"], rounds=1, warm_up=False)
    with pytest.raises(TooLargeError, match="2 contenders at once"):
        check_race(case, ["dpotrf", "100D"], rounds=1, warm_up=True)
    with pytest.raises(TooLargeError, match=r"in numpy need 2\.4"):
        check_race(case, ["numpy"], rounds=1, warm_up=False)
    # A limit on each process is not one on their sum.
    free(10**9, together=10**10)
    check_race(case, ["dpotrf", "100D"], rounds=3, warm_up=True)


def test_tune_goes_on_past_a_setting_that_does_not_fit(run, free, monkeypatch):
    monkeypatch.setattr(tuning, "time_rounds", lambda *_: Timing("", 700, (1.0,)))
    free(8_000_000)
    done = run(f"tune --n 700 {FLAGS}")
    assert "tile size 16: not timed" in done.err
    assert "tile_size: 32" in done.out


def test_the_plan_of_very_small_tiles_is_counted(free):
    free(10**9)
    with pytest.raises(TooLargeError, match="would fit with the default tile size"):
        mf.simulate(1000, THETA, compute=mf.Compute(tile_size=1))


def test_python_refuses_before_it_allocates():
    locations = np.random.default_rng(0).random((500, 2))
    fields = np.broadcast_to(locations[:, 0], (10**12, 500))
    calls = [
        lambda: mf.simulate(np.int64(10**12), THETA),
        lambda: mf.simulate(10**5000, THETA),
        lambda: mf.simulate(locations, THETA, replicates=10**12),
        lambda: mf.loglik_replicates(locations, fields, THETA),
        lambda: mf.loglik(locations, fields[0], THETA, repeat=10**12),
    ]
    assert mf.simulate
    assert mf.loglik
    tracemalloc.start()
    try:
        for call in calls:
            with pytest.raises(mf.InputError, match=r"at most|the most"):
                call()
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_too_many_sites_get_advice_about_sites(run, free):
    np.savetxt("s.csv", np.random.default_rng(0).random((700, 2)), delimiter=",")
    free(4_000_000)
    assert "--bbox" in run(f"simulate --at s.csv {FLAGS} --out o.nc", code=2).err
    run(f"simulate --at s.csv {FLAGS} --out o.nc --bbox 0,0.5,0,0.5")
    assert Path("o.nc").exists()


def test_other_work_is_measured_against_the_free_memory(free):
    free(10**9)
    memory.check_room(10**9, "the draws", "ask for fewer")
    with pytest.raises(mf.InputError, match="the draws would need 2 GB of memory, and 1 GB is free: ask for"):
        memory.check_room(2 * 10**9, "the draws", "ask for fewer")
