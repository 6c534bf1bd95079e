"""A site check's dealings with Slurm: what it would accept, and one short job."""

import re
import shlex
import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mixfield.campaign.cluster.share import full_rank
from mixfield.campaign.cluster.site import GpuNodes, Nodes, Site
from mixfield.campaign.cluster.slurm_commands import UNLISTED, ask
from mixfield.errors import InputError

_MINUTES, _BYTES_FOR_A_THREAD, _BYTES_FOR_A_RANK = 5, 300e6, 2e9
_KEY_IN_MESSAGE = {"account": "account", "qos": "qos", "partition": "partition", "feature": "constraint"}
_KEY_IN_MESSAGE |= {"gres": "gres", "generic resource": "gres"}


class SiteError(InputError):
    """The message ends with the keys to change. `fault` may end with another remedy, and `or`."""

    def __init__(self, fault: str, *keys: str) -> None:
        colon = "" if fault.endswith(" or") else ":"
        super().__init__(f"{fault}{colon} change {' or '.join(keys)} in the site file")


class SiteJob:
    """On two full nodes, or on one if that is all that a job may have."""

    def __init__(self, site: Site, section: str, nodes: Nodes) -> None:
        if not shutil.which("sbatch"):
            raise InputError("there is no sbatch here: run this on a login node, with Slurm's module loaded")
        self._section, self._nodes, count = section, nodes, min(2, nodes.max_nodes)
        self.share = replace(full_rank(nodes), nodes=count, ranks=count * nodes.ranks)
        given = {"account": site.account, "partition": nodes.partition, "qos": nodes.qos}
        self._flags = [f"--{key}={name}" for key, name in given.items() if name is not None]
        self._flags += [f"--constraint={nodes.constraint}"] * (nodes.constraint is not None)
        self._flags += [f"--gres={nodes.gres}:1"] if isinstance(nodes, GpuNodes) else []
        self._flags += [f"--time={min(_MINUTES, _minutes(nodes))}"]

    def key(self, name: str) -> str:
        return name if name in ("account", "launcher") else f"{self._section}.{name}"

    def refusals(self) -> list[SiteError]:
        """Ask, without submitting, for the least job and then for each of the site file's limits in turn."""
        nodes = self._nodes
        if refusal := self._refusal():
            named = [key for word, key in _KEY_IN_MESSAGE.items() if word in refusal.lower()]
            keys = dict.fromkeys(named or ["partition", "constraint", *["gres"] * bool(self.share.gpus)])
            return [SiteError(f"Slurm refuses even the smallest job ({refusal})", *map(self.key, keys))]
        limits = {
            "cores": f"--cpus-per-task={nodes.cores}",
            "memory_gb": f"--mem={int(1e9 * nodes.memory_gb / 2**20)}",
            "max_nodes": f"--nodes={nodes.max_nodes}",
            "max_hours": f"--time={_minutes(nodes)}",
        } | ({"gpus": f"--gres={nodes.gres}:{nodes.gpus}"} if isinstance(nodes, GpuNodes) else {})
        refused = {key: self._refusal(flag) for key, flag in limits.items()}
        refused["max_hours"] = refused["max_hours"] or self._time_limit()
        return [
            SiteError(f"Slurm refuses {limits[key]} ({why})", self.key(key))
            for key, why in refused.items()
            if why
        ]

    def _time_limit(self) -> str:
        """Slurm usually accepts a job that is too long for its partition, and then never starts it."""
        named = (self._nodes.partition or "").split(",")
        listing = ask("sinfo", "--all", "--noheader", "--format=%P %l").stdout
        # The default partition has a star. One with no limit does not match.
        for name, star, days, clock in re.findall(r"(?m)^([^\s*]+)(\*?) (?:(\d+)-)?([\d:]+)$", listing):
            *hours, minutes, _ = map(int, clock.split(":"))
            allowed = 1440 * int(days or 0) + 60 * sum(hours) + minutes
            if (named == [name] or (star and named == [""])) and allowed < _minutes(self._nodes):
                return f"partition {name} allows {allowed / 60:.3g} hours"
        return ""

    def _refusal(self, *flags: str) -> str:
        done = ask("sbatch", "--test-only", *self._flags, *flags, "--wrap=true")
        return _plain(done.stderr) or "no reason given" if done.returncode else ""

    def run(self, script: str, log: Path, minutes: float, tell: Callable[[str], None]) -> str:
        """Returns the job's last state. A job that has not started within these minutes is cancelled."""
        share, nodes = self.share, self._nodes
        memory = min(
            1e9 * nodes.memory_gb, nodes.ranks * (_BYTES_FOR_A_RANK + share.threads * _BYTES_FOR_A_THREAD)
        )
        flags = [
            f"--nodes={share.nodes}",
            f"--ntasks-per-node={nodes.ranks}",
            f"--cpus-per-task={share.threads}",
        ]
        flags += [f"--gres={nodes.gres}:{nodes.gpus}"] if isinstance(nodes, GpuNodes) else []
        flags += [f"--mem={int(memory / 2**20)}", f"--output={log}", "--no-requeue", "--export=ALL"]
        done = ask("sbatch", "--parsable", "--job-name=mixfield-check", *self._flags, *flags, script=script)
        if done.returncode or not (numbers := re.findall(r"(?m)^\d+", done.stdout)):
            keys = map(self.key, ("ranks", "cores", "max_nodes"))
            raise SiteError(f"Slurm refuses {shlex.join(flags[:3])} ({_plain(done.stderr)})", *keys)
        try:
            return self._wait(numbers[-1], time.monotonic() + 60 * minutes, tell)
        finally:
            ask("scancel", "--quiet", numbers[-1])

    def _wait(self, number: str, deadline: float, tell: Callable[[str], None]) -> str:
        told, pause = False, 1.0
        while True:
            done = ask(
                "squeue", "--all", "--states=all", "--noheader", "--format=%T|%P|%a|%r", f"--jobs={number}"
            )
            if "Invalid job id" in done.stderr or not (done.returncode or done.stdout):
                return UNLISTED
            state, partition, account, reason = done.stdout.strip().split("|", 3) if done.stdout else [""] * 4
            if state and not told:
                told = True
                account = "Slurm names none" if account in ("", "(null)") else account
                tell(f"account: {account}\npartition: {partition}\njob: {number}")
            if state not in ("", "PENDING", "CONFIGURING", "RUNNING", "COMPLETING", "SUSPENDED"):
                return state
            if state in ("", "PENDING") and time.monotonic() > deadline:
                fault = f"job {number} has not started ({reason or _plain(done.stderr)}), and is cancelled"
                raise SiteError(f"{fault}. Raise --wait, or", self.key("partition"))
            time.sleep(pause := min(1.1 * pause, 15))


def _minutes(nodes: Nodes) -> int:
    return max(1, round(60 * nodes.max_hours))


def _plain(message: str) -> str:
    return "; ".join(re.sub(r"^(s\w+: )?(error: )?", "", line) for line in message.strip().splitlines())
