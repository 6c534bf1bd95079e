"""`mixfield campaign check-site` on a real Slurm."""

import re
from pathlib import Path

import pytest
from on_slurm import LIBRARY, SRUN, node, on_slurm, slurm

from mixfield.campaign.cluster import site_check
from mixfield.campaign.cluster.site import read_site

CHECK = "campaign check-site"


def test_a_site_that_works_is_described_and_its_speeds_are_written(run, tmp_path):
    on_slurm(tmp_path, partition="short", max_hours=0.1)
    for name in ("node1", "node2"):
        node("slow", name, "80mbit")
    try:
        text = run(f"{CHECK} --write").out
    finally:
        for name in ("node1", "node2"):
            node("fast", name)
    for line in (
        "partition: short",
        "shared with node1, node2",
        f"2 met, through {LIBRARY}",
        "1: on node2, with 1 core",
    ):
        assert line in text
    nodes = read_site("cluster/site.yaml").cpu
    # The link sets an upper limit, and a busy machine may stay well below it.
    assert 0.001 < nodes.bandwidth_gb_s < 0.011
    assert f"gflops: {nodes.gflops:g} (the site file has 0.001)" in text
    assert not list(tmp_path.glob("site-check*"))


@pytest.mark.parametrize(
    ("nodes", "keys"),
    [
        ({"partition": "nowhere"}, ["cpu.partition"]),
        ({"constraint": "skylake"}, ["cpu.constraint"]),
        ({"partition": "short"}, ["cpu.max_hours"]),
        ({"cores": 64, "memory_gb": 500, "max_nodes": 3}, ["cpu.cores", "cpu.memory_gb", "cpu.max_nodes"]),
        ({"launcher": re.sub(r"--mpi=\w+", "--mpi=none", SRUN)}, ["launcher or cpu.partition"]),
        ({"launcher": "no-such-launcher -n {ranks}"}, ["launcher or cpu.partition"]),
        ({"launcher": SRUN.partition("--nodes")[0] + "-O -N1 --ntasks-per-node=2 -n {ranks}"}, ["launcher"]),
    ],
)
def test_each_fault_names_its_key(run, tmp_path, nodes, keys):
    on_slurm(tmp_path, **nodes)
    before = Path("cluster/site.yaml").read_bytes()
    assert re.findall(r"change (.*) in the site file", run(f"{CHECK} --write", 2).err) == keys
    assert Path("cluster/site.yaml").read_bytes() == before


def test_gpus_that_slurm_lacks_or_that_cannot_be_used_are_named(run, tmp_path):
    site = on_slurm(tmp_path) / "cluster/site.yaml"
    text = site.read_text().replace("memory_gb: 128", "memory_gb: 8").replace("max_nodes: 16", "max_nodes: 2")
    site.write_text(text)
    assert re.findall(r"change (.*) in the site", run(f"{CHECK} --device cuda", 2).err) == ["gpu.gpus"]
    site.write_text(text.replace("gpus: 4", "gpus: 2"))
    assert "device cuda needs" in run(f"{CHECK} --device cuda", 2).err


def test_a_folder_that_the_nodes_do_not_share_is_named(run, monkeypatch):
    monkeypatch.setattr(site_check, "_SECONDS_FOR_A_FILE", 1)
    monkeypatch.chdir(on_slurm(Path("/dev/shm/on the login node")))
    assert "cannot use /dev/shm/on the login node" in run(CHECK, 2).err


def test_a_job_that_cannot_start_in_time_is_cancelled(run, tmp_path):
    on_slurm(tmp_path)
    other = slurm(
        "sbatch", "--parsable", "--nodes=2", "--exclusive", "--output=/dev/null", "--wrap=sleep 600"
    )
    try:
        assert "has not started" in run(f"{CHECK} --wait 0.02", 2).err
        assert slurm("squeue", "--noheader", "--format=%i") == other
    finally:
        slurm("scancel", other)
