"""The cost model against measured evaluations on two Slurm nodes, on a free link and on slowed ones.

As root, with .venv active: tests/cluster/with-slurm python benchmarks/cost_model.py
The model is given only what the site check measures. The bytes are those that the kernel counts on the links.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np
from fields import row

from mixfield.bench.contenders import Contender, Trial, field_for
from mixfield.campaign.cluster.cost import Work, evaluation_cost
from mixfield.campaign.cluster.share import Share
from mixfield.campaign.cluster.site import Nodes, read_site
from mixfield.campaign.cluster.site_check import check_site
from mixfield.inference.settings import Compute, Model
from mixfield.solver.placement import ranks_for

ROOT = Path(__file__).resolve().parents[1]
RATES = ("", "1gbit", "300mbit")
CASES = (("100D", 10_000), ("10D:90S", 12_000), ("iterative", 100_000))
NODES = {"cores": 1, "ranks": 1, "max_nodes": 2, "memory_gb": 12}


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def evaluate(variant: str, n: int, ranks: int) -> None:
    """A first run only simulates the field. The iterative solver finds its neighbours before it is timed."""
    theta = {"variance": 1.5, "range": 0.162, "smoothness": 0.6, "nugget": 0.0}
    trial = Trial(n, theta, Model(), compute := Compute(threads=1, grid=f"1x{ranks}"))
    if not (saved := Path(f"{variant}.npy")).exists():
        np.save(saved, field_for(trial, "iterative"))
        return
    contender, sent = (
        Contender(variant, trial, np.load(saved)),
        Path("/sys/class/net/eth0/statistics/tx_bytes"),
    )
    if variant == "iterative":
        contender.once()
    before, timing = int(sent.read_text()), contender.once()
    total = sum(ranks_for(compute.grid).gather(int(sent.read_text()) - before))
    if not ranks_for(compute.grid).rank:
        print(json.dumps({"seconds": timing.seconds[0], "memory": timing.peak_bytes, "bytes": total}))


def measured(variant: str, n: int, ranks: int) -> Any:
    launcher = "srun", "--mpi=pmi2", f"--nodes={ranks}", f"--ntasks={ranks}", "--mem=12G"
    return json.loads(
        output(*launcher, sys.executable, ROOT / "benchmarks/cost_model.py", variant, str(n), str(ranks))
        or "0"
    )


def compare(link: str, ranks: int, nodes: Nodes) -> None:
    for variant, n in CASES:
        found, share, compute = (
            measured(variant, n, ranks),
            Share(ranks, ranks),
            Compute().in_variant(variant),
        )
        cost, memory = (
            evaluation_cost(n, compute, share, nodes),
            Work(n, ((compute, 1),), 1).host_bytes(share),
        )
        pairs = [(found["seconds"], cost.seconds), (found["memory"] / 1e6, memory / 1e6)]
        pairs += [(found["bytes"] / 1e6, cost.bytes_sent / 1e6)] * (ranks > 1)
        row(link, variant, n, *(f"{real:.4g}, {modelled / real - 1:+.0%}" for real, modelled in pairs))


def main() -> None:
    site = read_site(ROOT / "cluster/site.yaml")
    site = site.model_copy(update={"cpu": site.cpu.model_copy(update=NODES)})
    for variant, n in CASES:
        measured(variant, n, 1)
    row("link", "variant", "n", "seconds, and the model's error", "MB on a rank", "MB sent")
    for rate in RATES:
        for name in ("node1", "node2") * bool(rate):
            output(ROOT / "tests/cluster/node", "slow", name, rate)
        speeds = check_site(site, "cpu", 5, lambda _: None)
        row(rate or "free", speeds)
        if not rate:
            compare("one node", 1, site.cpu.model_copy(update=speeds))
        compare(rate or "free", 2, site.cpu.model_copy(update=speeds))


if __name__ == "__main__":
    if sys.argv[1:]:
        evaluate(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
    else:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            main()
