"""Sizes in a config: some can work nowhere, and others only on a larger machine."""

import re

import pytest
from small_config import ROOT, SMALL, changed, parse, snakemake

from mixfield.campaign.cluster import local_check
from mixfield.campaign.cluster.local_check import check_local_run
from mixfield.campaign.cluster.resources import Cluster
from mixfield.campaign.cluster.site import read_site
from mixfield.campaign.plan import Plan
from mixfield.campaign.steps.fields import simulate_sample
from mixfield.errors import InputError
from mixfield.solver import placement

VAST = "1" + "0" * 400
TEN = list(range(101, 111))
SWEEP = dict.fromkeys(("theta.range", "theta.variance", "theta.nugget", "tile_size"), TEN)


def with_subset(size):
    source = f"url: 'https://example.org/a.csv', sha256: {'a' * 64}, subset: {size}"
    return changed("[rough, smooth]", "[field]") + f"datasets:\n  field: {{{source}}}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (changed("n: 100", "n: 1000000000000"), "fits.main, on rough: n is 1,000,000,000,000, and the most"),
        (changed("n: 100", f"n: {VAST}"), "n is 1.00e+400"),
        (changed("n: 100", "n: 4"), "holdout 0.1 of 4 points leaves none to test"),
        (changed("method: fast", "sweep: {n: [100, 1e9]}"), "on rough with n=1000000000.0: n is"),
        (changed("replicates: 3", f"replicates: {VAST}"), "jobs, 3.00e+400 of them in fits.main"),
        (changed("3\n    batch_size: 2", "4000000\n    batch_size: 4000000"), "batch_size is 4,000,000"),
        (changed("method: fast", f"ranks: {VAST}"), "ranks is"),
        (changed("method: fast", "repeat: 1000000000"), "repeat is 1,000,000,000"),
        (changed("method: fast", f"lookahead: {VAST}"), "lookahead is"),
        (changed("[64]", f"[64, {VAST}]\n    weak: yes\n    ranks: [1, 2]"), "the largest of sizes is"),
        (changed("[64]", "[1000000]\n    weak: yes\n    ranks: [1, 10000]"), "weak scaling is 100,000,000"),
        (changed("[64]", "[64]\n    ranks: [1, 1000000000000]"), "scaling.speed, on rough: ranks is"),
        (changed("[64]", "[64]\n    replicates: 1000000000"), "replicates is 1,000,000,000"),
        (changed("[64]", "[4000]\n    tile_size: 2"), "2000 tile rows"),
        (with_subset(10**9), "on field: subset is 1,000,000,000"),
        (
            changed(
                "[64]",
                f"{TEN}\n    ranks: [1, 2]\n    sweep: {SWEEP}",
            ),
            "at least 200,008 jobs",
        ),
    ],
    ids=range(16),
)
def test_what_can_work_nowhere_is_refused_when_planning(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Plan(parse(text))


def test_a_batch_size_beyond_the_replicates_is_harmless():
    assert len(Plan(parse(changed("batch_size: 2", "batch_size: 1000000000000"))).fits) == 6


def test_a_site_may_allow_any_number_of_nodes(tmp_path):
    text = (ROOT / "cluster/site.yaml").read_text().replace("max_nodes: 16", f"max_nodes: {VAST}")
    (tmp_path / "site.yaml").write_text(text)
    Cluster(Plan(parse(changed("n: 100", "n: 1000000"))), read_site(tmp_path / "site.yaml")).check()


def outputs(plan):
    return [f"{plan.folder}/{stage}/{path}.nc" for stage, steps in plan.stages.items() for path in steps]


def test_a_local_run_is_refused_only_for_the_jobs_that_are_left(monkeypatch):
    monkeypatch.setattr(local_check, "shared_memory", lambda: 4 * 10**9)
    plan = Plan(parse(changed("n: 100", "n: 100000")))
    check_local_run(plan, [path for path in outputs(plan) if "rough" not in path])
    with pytest.raises(InputError, match="scenarios/rough/from-1 cannot run on this machine") as refusal:
        check_local_run(plan, outputs(plan))
    smaller = Plan(parse(changed("n: 100", "n: " + re.search(r"to (\d+) or less", str(refusal.value))[1])))
    check_local_run(smaller, outputs(smaller))

    crowded = Plan(parse(changed("method: fast", "ranks: 5000")))
    with pytest.raises(InputError, match="5,000 ranks need more than the 4 GB"):
        check_local_run(crowded, outputs(crowded))


def test_a_job_refuses_at_once_in_the_configs_words(monkeypatch):
    monkeypatch.setattr(placement, "usable_memory", lambda: 4 * 10**9)
    job = Plan(parse(SMALL)).simulations["rough/from-1"].job
    with pytest.raises(InputError, match=r"lower `n`, `sizes` or `subset` in the config to 2\d000"):
        simulate_sample(job.model_copy(update={"n": 10**12}), threads=1)


def test_snakemake_starts_no_job_of_a_run_that_cannot_fit(tmp_path):
    done = snakemake(tmp_path, changed("n: 100", "n: 5000000"))
    assert done.returncode == 1
    assert "cannot run on this machine" in done.stdout
    assert not (tmp_path / "results").exists()
