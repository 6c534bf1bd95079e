"""Snakemake reruns a step when its job or its inputs change, so plans show what an edit will rerun."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.special import gamma, kv
from small_config import SMALL, changed, parse

from mixfield.campaign.config.sources import Process
from mixfield.campaign.plan import Plan
from mixfield.campaign.steps.fields import simulate_sample, true_theta
from mixfield.campaign.steps.sample import read_sample, write_sample
from mixfield.campaign.steps.seeds import seed_for


def steps(text):
    plan = Plan(parse(text))
    return {**plan.simulations, **plan.fits, **plan.timings}


def fits(data=("rough", "smooth"), variants=("100D", "10D-90S", "auto"), firsts=(1, 3)):
    return {f"main/{d}/{variant}/from-{first}" for d in data for variant in variants for first in firsts}


TIMING = {"speed/rough/n-64"}
FITTED = {"main/rough/fitted", "main/smooth/fitted"}


@pytest.mark.parametrize(
    ("old", "new", "rerun"),
    [
        ("[100D,", "[100S, 100D,", fits(variants=["100S"]) | TIMING | FITTED),
        ("replicates: 3", "replicates: 6", fits(firsts=(3, 5))),
        ("batch_size: 2", "batch_size: 2\n    tolerance: 0.1", fits(variants=["auto"]) | FITTED),
        ("n: 100", "n: 100\n    start: {range: 0.2}", fits(data=["rough"])),
        ("range: 0.2", "range: 0.25", {"smooth/from-1"}),
        ("n: 100", "n: 121", {"rough/from-1"}),
        ("seed: 7", "seed: 7\nholdout: 0.2", {"rough/from-1", "smooth/from-1"}),
        ("seed: 7", "seed: 8", {"rough/from-1", "smooth/from-1"} | TIMING),
        ("sizes: [64]", "sizes: [32, 64]", {"speed/rough/n-32"}),
        ("[rough, smooth]", "[smooth, rough]", set()),
    ],
)
def test_an_edit_changes_only_the_steps_that_depend_on_it(old, new, rerun):
    before, after = steps(SMALL), steps(changed(old, new))
    assert {path for path, step in after.items() if before.get(path) != step} == rerun


@pytest.mark.parametrize("batch_size", [1, 7, 100, 300])
def test_batches_hold_each_replicate_once(batch_size):
    text = changed("replicates: 3\n    batch_size: 2", f"replicates: 205\n    batch_size: {batch_size}")
    jobs = [step.job for path, step in steps(text).items() if path.startswith("main/rough/auto/")]
    assert [number for job in jobs for number in range(job.first, job.last + 1)] == list(range(1, 206))


def test_seeds_never_change():
    # The first 12 digits of: printf '[7, "rough", "field", 1]' | sha256sum
    assert seed_for(7, "rough", "field", 1) == 0x5EEF2049C4EC


def test_a_field_depends_on_its_names_and_not_on_its_block(tmp_path):
    planned = steps(changed("replicates: 3\n    batch_size: 2", "replicates: 102\n    batch_size: 3"))
    blocks = [tmp_path / "from-1.nc", tmp_path / "from-101.nc"]
    assert planned["main/rough/100D/from-100"].inputs == tuple(
        f"results/small/scenarios/rough/{block.name}" for block in blocks
    )
    for block in blocks:
        job = planned[f"rough/{block.stem}"].job
        write_sample(simulate_sample(job, threads=1), block, job)
    across = read_sample(blocks, 100, 102)

    alone = job.model_copy(update={"first": 100, "last": 102})
    direct = simulate_sample(alone, threads=2)
    for name in ("locations", "values", "held_out", "seeds"):
        np.testing.assert_array_equal(getattr(across, name), getattr(direct, name))
    assert len(np.unique(direct.values[:, 0])) == 3
    for update in ({"name": "other"}, {"seed": 8}):
        other = simulate_sample(alone.model_copy(update=update), threads=1)
        assert not np.isin(other.values, direct.values).any()
        assert not np.array_equal(other.held_out, direct.held_out)


def test_the_papers_weak_range():
    process = Process(theta={"variance": 1.5, "effective_range": 0.1, "smoothness": 0.6})
    assert true_theta(process)["range"] == pytest.approx(0.083849, abs=1e-6)


@pytest.mark.parametrize("smoothness", [0.5, 2.3])
def test_matern_correlation_is_five_percent_at_the_effective_range(smoothness):
    process = Process(
        kernel="matern", theta={"variance": 1, "effective_range": 0.3, "smoothness": smoothness}
    )
    x = 0.3 / true_theta(process)["range"]
    correlation = 2 ** (1 - smoothness) / gamma(smoothness) * x**smoothness * kv(smoothness, x)
    assert correlation == pytest.approx(0.05, rel=1e-9)


def test_what_the_snakefile_imports_is_light():
    code = "import sys, mixfield.campaign.plan, mixfield.campaign.config.validation; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"pandas", "xarray", "netCDF4", "matplotlib", "scipy.linalg"} & set(loaded.split()) == set()
