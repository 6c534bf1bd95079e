"""The cores and memory that the machine, its control groups and Slurm leave to this process."""

import functools
import math
import os
import re
import resource
from collections.abc import Iterator
from pathlib import Path

_ROOT = Path("/")
_KIB, _MIB = 2**10, 2**20


def allowed_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1))


def usable_cores(sharers: int = 1) -> int:
    """The least of the CPU affinity, any control group's quota rounded up, and Slurm's allocation.

    Args:
        sharers: The ranks that have the same affinity, and so divide it among them.
    """
    allowed = len(allowed_cores())
    granted = _slurm("CPUS_PER_TASK") * sharers or _slurm("CPUS_ON_NODE") or allowed
    return max(1, min(allowed, granted, *_cpu_quotas(_ROOT)) // sharers)


def usable_memory() -> int:
    """The bytes that this process may still take without swapping. Ranks on one node share them."""
    left = shared_memory()
    if (addresses := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        left = min(left, addresses - _KIB * _entry(_ROOT / "proc/self/status", "VmSize"))
    return max(0, left)


def shared_memory() -> int:
    """The bytes that are left for several processes together. A limit set by `ulimit -v` is on each."""
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    left = [_KIB * _entry(_ROOT / "proc/meminfo", "MemAvailable") or installed, *_memory_in_groups()]
    status = _ROOT / "proc/self/status"
    # Some sites enforce Slurm's limit by polling, with no control group to read it from.
    if granted := _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE"):
        left.append(_MIB * granted - _KIB * _entry(status, "VmRSS"))
    return max(0, min(left))


def _slurm(name: str) -> int:
    """0 where there is no limit, as in Slurm's own `--mem=0`."""
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _entry(path: Path, key: str) -> int:
    """The number after `key` in a file such as /proc/meminfo, or 0."""
    found = re.search(rf"^{key}:?\s+(\d+)", _text(path), re.MULTILINE)
    return int(found[1]) if found else 0


def _groups(root: Path, controller: str) -> Iterator[Path]:
    """This process's group and those above it, any of which may hold the limit, in cgroup v1 and v2."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount, group = root / "sys/fs/cgroup" / (controllers and controller), Path(name.lstrip("/"))
            yield from (mount / folder for folder in (group, *group.parents))


@functools.cache
def _cpu_quotas(root: Path) -> tuple[int, ...]:
    quotas = []
    for group in _groups(root, "cpu"):
        text = _text(group / "cpu.max") or " ".join(
            _text(group / f"cpu.cfs_{name}_us") for name in ("quota", "period")
        )
        # No quota is `max` in v2 and -1 in v1.
        if found := re.fullmatch(r"(\d+)\s+(\d+)\s*", text):
            quotas.append(math.ceil(int(found[1]) / int(found[2])))
    return tuple(quotas)


def _memory_in_groups() -> Iterator[int]:
    """Each limit less its group's use. Cached files count as use, but the kernel gives them up on demand."""
    for group in _groups(_ROOT, "memory"):
        for limit, usage, prefix in (("max", "current", ""), ("limit_in_bytes", "usage_in_bytes", "total_")):
            if (most := _text(group / f"memory.{limit}").strip()).isdecimal():
                lists = (f"{prefix}active_file", f"{prefix}inactive_file")
                cached = sum(_entry(group / "memory.stat", name) for name in lists)
                yield int(most) - int(_text(group / f"memory.{usage}") or 0) + cached
