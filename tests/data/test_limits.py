"""Cores and memory under limits, on a made-up /proc and /sys."""

import os
import resource

import pytest

from mixfield.solver import limits

GIB = 2**30
V1 = {"proc/self/cgroup": "4:memory:/slurm/job/step\n2:cpu,cpuacct:/slurm/job/step\n0::/\n"}
V2 = {"proc/self/cgroup": "0::/slurm/job/step\n"}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """64 cores and 100 GiB available, of which this process holds 1 GiB."""
    monkeypatch.setattr(limits, "_ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(resource, "getrlimit", lambda _: (resource.RLIM_INFINITY,) * 2)
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)

    def set_up(settings):
        plain = {
            "proc/meminfo": f"MemFree: 1 kB\nMemAvailable:  {100 * 2**20} kB\n",
            "proc/self/status": f"VmSize:\t{3 * 2**20} kB\nVmRSS:\t{2**20} kB\n",
        }
        for name, text in (plain | settings).items():
            if name.startswith("SLURM_"):
                monkeypatch.setenv(name, str(text))
            else:
                path = tmp_path / (name if name.startswith("proc") else f"sys/fs/cgroup/{name}")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"{text}".rstrip() + "\n")

    return set_up


@pytest.mark.parametrize(
    ("settings", "cores"),
    [
        ({}, 64),
        (V2 | {"slurm/job/step/cpu.max": "max 100000", "slurm/job/cpu.max": "250000 100000"}, 3),
        (V2 | {"cpu.max": "50000 100000"}, 1),
        (V1 | {"cpu/slurm/cpu.cfs_quota_us": 400000, "cpu/slurm/cpu.cfs_period_us": 100000}, 4),
        (V1 | {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
        ({"SLURM_CPUS_PER_TASK": 6, "SLURM_CPUS_ON_NODE": 24}, 6),
        ({"SLURM_CPUS_PER_TASK": "", "SLURM_CPUS_ON_NODE": 24}, 24),
        ({"SLURM_CPUS_ON_NODE": 128}, 64),
    ],
)
def test_cores(machine, settings, cores):
    machine(settings)
    assert limits.usable_cores() == cores


@pytest.mark.parametrize(
    ("settings", "gibibytes"),
    [
        ({}, 100),
        (
            V2
            | {"slurm/job/step/memory.max": "max", "slurm/job/memory.max": 16 * GIB}
            | {"slurm/job/memory.current": 9 * GIB}
            | {"slurm/job/memory.stat": f"anon 5\ninactive_file {2 * GIB}\nactive_file {GIB}"},
            10,
        ),
        (
            V1
            | {"memory/memory.limit_in_bytes": 2**63 - 4096, "memory/slurm/memory.limit_in_bytes": 8 * GIB}
            | {"memory/slurm/memory.usage_in_bytes": 3 * GIB}
            | {"memory/slurm/memory.stat": f"inactive_file 7\ntotal_inactive_file {GIB}"},
            6,
        ),
        (V2 | {"memory.max": GIB, "memory.current": 2 * GIB}, 0),
        ({"SLURM_MEM_PER_NODE": 4096}, 3),
        ({"SLURM_MEM_PER_NODE": 0}, 100),
        ({"SLURM_MEM_PER_CPU": 2048, "SLURM_CPUS_ON_NODE": 4}, 7),
    ],
)
def test_memory(machine, settings, gibibytes):
    machine(settings)
    assert limits.usable_memory() == gibibytes * GIB


def test_ulimit_counts_the_address_space(machine, monkeypatch):
    machine({})
    monkeypatch.setattr(resource, "getrlimit", lambda _: (5 * GIB, resource.RLIM_INFINITY))
    assert limits.usable_memory() == 2 * GIB
