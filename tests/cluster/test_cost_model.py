"""What jobs ask of a site, and the preview of it. Nothing here needs Slurm."""

import math
import re

import pytest
import yaml
from campaign_runs import ROOT, finish, output, project, site_settings, start
from typer.testing import CliRunner

from mixfield.campaign.cluster.cost import work_of
from mixfield.campaign.cluster.preview import preview_text
from mixfield.campaign.cluster.resources import LAUNCH, SLURM, Cluster, local_cores, local_resources
from mixfield.campaign.cluster.share import Share
from mixfield.campaign.cluster.site import GpuNodes, Site, read_site
from mixfield.campaign.config.validation import validate
from mixfield.campaign.plan import Plan
from mixfield.cli.main import app
from mixfield.errors import InputError
from mixfield.inference.settings import Compute
from mixfield.linalg.bands import Bands


def config(n, variant="100D", timed=None, **arm):
    return {
        **{"name": "c", "seed": 1, "variants": [variant]},
        "scenarios": {"s": {"n": n, "theta": {"variance": 1, "range": 0.1, "smoothness": 1}}},
        "fits": {"f": {"data": ["s"], "verify": False, "timed": False, **arm}},
        "scaling": {"t": {"scenarios": ["s"], "sizes": [n], **timed}} if timed is not None else {},
    }


def site(**changes):
    return Site.model_validate(site_settings(**changes))


def asked(settings, attempt=1, stage="fits", **changes):
    plan = Plan(validate(settings))
    return Cluster(plan, site(**changes)).resources(list(plan.stages[stage].values())[-1], attempt)


def ranks(resources):
    return math.prod(map(int, resources["grid"].split("x")))


def test_small_fits_share_a_core_and_large_ones_take_ranks():
    small, large = (config(n, replicates=100) for n in (1000, 100_000))
    assert [len(Plan(validate(each)).fits) for each in (small, large)] == [4, 100]
    assert [asked(small)[key] for key in ("launcher", "grid", "cpus_per_task")] == ["", "1x1", 1]
    assert "mpi" not in asked(small)
    wide = asked(large)
    assert ranks(wide) == wide["nodes"] * wide["tasks_per_node"] > 2
    assert f"--nodes={wide['nodes']} --ntasks={ranks(wide)} " in wide["launcher"]
    assert set(wide) <= {*LAUNCH, *SLURM}


@pytest.mark.parametrize(("variant", "bytes_each"), [("100D", 8), ("100S", 4), ("auto", 8)])
@pytest.mark.parametrize("n", [3000, 30_000, 90_000, 150_000])
def test_the_memory_holds_the_matrix_and_fits_the_nodes(n, variant, bytes_each):
    resources = asked(config(n, variant), cpu={"gflops": 1e6})
    assert resources["nodes"] * resources["mem_mb"] * 2**20 > bytes_each * (0.9 * n) ** 2 / 2
    assert resources["mem_mb"] * 2**20 <= 32e9
    assert resources["cpus_per_task"] * ranks(resources) <= 16 * resources["nodes"]


def test_variant_method_and_batch_each_change_the_cost():
    def cost(key, variant="100D", **arm):
        return asked(config(30_000, variant, **{"ranks": 2, "method": "paper"} | arm))[key]

    assert cost("runtime", "10D:90S") < cost("runtime")
    assert cost("mem_mb", "10D:90S") < cost("mem_mb") <= cost("mem_mb", "10D:90S", verify=True)
    assert cost("runtime", method="fast") < cost("runtime") / 5
    assert cost("runtime", replicates=4, batch_size=4) == pytest.approx(4 * cost("runtime"), rel=0.05)


def test_the_margin_for_a_hard_field_lengthens_an_iterative_job_and_adds_no_nodes():
    """Two cores evaluate a million points of a rough field in about half a minute."""
    resources = asked(config(10**6, "iterative"))
    assert resources["nodes"] == 1
    assert resources["runtime"] > 8 * 15 * 10 / 60


def test_a_variants_time_follows_the_operations_in_each_of_its_tiles():
    """Tile (i, j) takes j updates, so count them."""
    tiles = Bands.parse("10D:90S").realise(400)
    updates = [(j, letter) for row in tiles for j, letter in enumerate(row)]
    share = sum(j / {"D": 1, "S": 2}[letter] for j, letter in updates) / sum(j for j, _ in updates)
    plan = Plan(validate(config(10**7)))
    work = work_of(plan.fits["f/s/100D/from-1"].job, 10**7, 0)
    mixed, fp64 = (
        work.evaluation_seconds(Compute(precision=each), Share(), site().cpu) for each in ("10D:90S", "100D")
    )
    assert fp64 == pytest.approx(1e21 / 3 / 37e9, rel=0.001)
    assert mixed / fp64 == pytest.approx(share, rel=0.01)


@pytest.mark.parametrize("n", [500, 40_000, 58_000, 100_000])
def test_the_batch_does_not_change_the_grid(n):
    alone, many = (
        asked(config(n, replicates=size, batch_size=size), cpu={"gflops": 500}) for size in (1, 500)
    )
    assert alone["grid"] == many["grid"]


def test_a_retry_gets_more_memory_and_time_on_the_same_grid_within_the_sites_limits():
    first, second, last = (asked(config(40_000, method="paper"), attempt) for attempt in (1, 2, 9))
    assert first["mem_mb"] < second["mem_mb"] < last["mem_mb"] == int(32e9 / 2**20)
    assert first["runtime"] < second["runtime"] < last["runtime"] == 24 * 60
    unchanged = set(first) - {"mem_mb", "runtime"}
    assert {key: first[key] for key in unchanged} == {key: last[key] for key in unchanged}


@pytest.mark.parametrize(("n", "gres", "nodes"), [(20_000, "gpu:h100:1", 1), (400_000, "gpu:h100:4", 2)])
def test_cuda_jobs_ask_for_gpus_that_hold_the_matrix(n, gres, nodes):
    gpu = {"gres": "gpu:h100", "partition": "7", "memory_gb": 256, "gflops": 1e6}
    resources = asked(config(n, device="cuda"), gpu=gpu)
    assert (resources["gres"], resources["nodes"], resources["tasks"]) == (gres, nodes, nodes)
    assert (resources["slurm_partition"], resources["tasks_per_gpu"]) == ("7", 0)
    assert "gres" not in asked(config(n // 10, device="cuda"), stage="scenarios", gpu=gpu)
    assert "gres" in asked(config(n // 10) | {"device": "cuda"}, stage="scenarios", gpu=gpu)


def test_a_timing_has_its_nodes_to_itself():
    whole = asked(config(1000, timed={}), stage="timings")
    assert (whole["slurm_extra"], whole["grid"], whole["rank_threads"]) == ("--exclusive", "1x1", 16)
    spread = asked(config(1000, timed={"ranks": [1, 6]}), stage="timings")
    assert (spread["grid"], spread["nodes"], spread["rank_threads"]) == ("2x3", 3, 8)


def test_on_one_machine_only_the_config_asks_for_ranks():
    plan = Plan(validate(config(50_000, timed={"ranks": [1, 4]})))
    fit, timing = plan.fits["f/s/100D/from-1"], plan.timings["t/s/n-50000-ranks-4"]
    assert local_cores(fit, 8) == local_cores(timing, 8) == 8
    assert local_resources(fit, 8) == {"launcher": "", "grid": "1x1", "rank_threads": 8}
    launcher, *others = local_resources(timing, 8).values()
    assert (launcher.split()[-3:], others) == (["mpiexec", "-n", "4"], ["2x2", 1])


@pytest.mark.parametrize(
    ("settings", "changes", "message"),
    [
        (
            config(10**6),
            {},
            r"scenarios/s/from-1 cannot run.* GB on each node, which has 32: .*max_nodes",
        ),
        (config(100_000, ranks=1), {}, r"fits/f/s/100D/from-1 cannot run.*: raise ranks"),
        (config(200_000, device="cuda", ranks=1), {"gpu": {"gpus": 1}}, "GB on each GPU, which has 80"),
        (config(1000, ranks=37), {}, "37 ranks of 8 threads cannot be shared equally by at most 16 nodes"),
        (config(1000, device="cuda"), {"gpu": None}, "the site file has no gpu section"),
    ],
)
def test_what_a_site_cannot_run_is_refused(settings, changes, message):
    with pytest.raises(InputError, match=message):
        Cluster(Plan(validate(settings)), site(**changes)).check()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_hours: 24  ", "max_hour: 24  ", "cpu.max_hour: unknown key; did you mean max_hours?"),
        ("max_hours: 24  ", "max_hours: 24:00:00  ", "cpu.max_hours: give hours as a number"),
        ("memory_gb: 32", "memory_gb: 32G", "cpu.memory_gb: Input should be a valid number"),
        ("{ranks} ", "{rank} ", "launcher: {rank} cannot be filled in"),
        ("ranks: 2 ", "ranks: 32 ", "cpu: 32 ranks do not fit on 16 cores"),
        ("ranks: 1 ", "ranks: 3 ", "gpu: 4 GPUs cannot be shared equally by 3 ranks"),
        ("account: null", "account: 0123", "account: put it in quotes"),
        ("account: null", "account: a\naccount: b", "account: given twice"),
    ],
)
def test_a_fault_in_the_site_file_is_named(tmp_path, old, new, message):
    text = (ROOT / "cluster/site.yaml").read_text()
    assert old in text
    (tmp_path / "site.yaml").write_text(text.replace(old, new, 1))
    with pytest.raises(InputError, match=re.escape(message)):
        read_site(tmp_path / "site.yaml")


def test_the_preview_adds_up_what_the_jobs_ask_for(tmp_path, monkeypatch):
    settings = config(40_000, method="paper", replicates=10)
    monkeypatch.chdir(project(tmp_path, yaml.safe_dump(settings)))
    text = CliRunner().invoke(app, "campaign preview config.yaml").output
    fit = asked(settings)
    jobs, nodes, grid, threads, _, gigabytes, _, hours = re.search("fits/f/s/100D (.*)", text)[1].split()
    assert (jobs, nodes, grid, threads) == ("10", str(fit["nodes"]), fit["grid"], str(fit["cpus_per_task"]))
    assert float(gigabytes) == pytest.approx(fit["mem_mb"] * 2**20 / 1e9, abs=0.06)
    # The time limit is twice the model's.
    assert float(hours) == pytest.approx(10 * ranks(fit) * int(threads) * fit["runtime"] / 120, rel=0.01)
    total, peak = re.search(r"11 Slurm jobs, (\S+) core-hours. Peak memory: (\S+) GB", text).groups()
    assert float(hours) < float(total) < float(hours) + 1
    assert peak == gigabytes


def test_the_preview_says_what_it_cannot_count_or_fit_in_the_time(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").touch()
    settings = config(40_000, method="paper", data=["s", "d"]) | {"datasets": {"d": {"path": "a.csv"}}}
    text = preview_text(Plan(validate(settings)), site(cpu={"max_hours": 0.5}))
    assert "Jobs modelled to outlast max_hours: 1." in text
    assert "Jobs not counted: 1." in text


def test_the_literal_profile_plans_the_scaling_campaign(tmp_path):
    project(tmp_path, (ROOT / "config/scaling.yaml").read_text())
    assert finish(start(tmp_path, "--profile", "cluster", "--dry-run", "--printshellcmds")) == 0
    assert re.search(
        r"srun .* --ntasks=4 .* mixfield campaign time .* --grid 2x2 --threads 1", output(tmp_path)
    )


def test_a_dry_run_plans_a_dataset_whose_size_is_not_yet_known(tmp_path):
    settings = config(100, data=["d"]) | {"datasets": {"d": {"path": "a.csv"}}}
    (project(tmp_path, yaml.safe_dump(settings)) / "a.csv").touch()
    assert finish(start(tmp_path, "--profile", "cluster", "--dry-run")) == 0, output(tmp_path)
    assert "Fitting f/d/100D/from-1" in output(tmp_path)


def test_the_manual_names_every_key_of_the_site_file():
    manual = (ROOT / "docs/clusters.md").read_text()
    assert [key for key in [*Site.model_fields, *GpuNodes.model_fields] if f"`{key}`" not in manual] == []
