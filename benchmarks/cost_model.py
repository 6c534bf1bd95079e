"""The cost model against measured evaluations on two Slurm nodes, on a free link and on slowed ones.

As root, with .venv active: tests/cluster/with-slurm python benchmarks/cost_model.py [RATE...]
The model is given only what the site check measures. The bytes are those that the nodes count on their links.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from fields import SCENARIOS, row

from mixfield.bench.contenders import Contender, Trial, field_for
from mixfield.campaign.cluster.cost import Work, evaluation_cost
from mixfield.campaign.cluster.share import Share
from mixfield.campaign.cluster.site import Nodes, read_site
from mixfield.campaign.cluster.site_check import check_site
from mixfield.inference.settings import Compute, Model
from mixfield.linalg.grid import squarest
from mixfield.solver.placement import ranks_for

ROOT = Path(__file__).resolve().parents[1]
NODES = {"cores": 1, "ranks": 1, "max_nodes": 2, "memory_gb": 12}
CASES = {
    "free": [("100D", 10_000), ("10D:90S", 12_000), ("iterative", 100_000)],
    "1gbit": [("100D", 12_000), ("10D:90S", 10_000), ("iterative", 400_000)],
    "300mbit": [("100D", 8000), ("10D:90S", 12_000), ("iterative", 100_000)],
}


def trial_of(n: int, ranks: int = 1) -> Trial:
    theta = SCENARIOS["rough, medium"] | {"nugget": 0.0}
    return Trial(n, theta, Model(), Compute(threads=1, grid=squarest(ranks)))


def evaluate(variant: str, n: int, ranks: int) -> None:
    """What each rank runs. The iterative solver finds its neighbours before it is timed, as in a fit."""
    trial, counter = trial_of(n, ranks), Path("/sys/class/net/eth0/statistics/tx_bytes")
    contender, world = Contender(variant, trial, np.load(f"{n}.npy")), ranks_for(trial.compute.grid)
    if variant == "iterative":
        contender.once()
    before, timing = int(counter.read_text()), contender.once()
    sent = sum(world.gather(int(counter.read_text()) - before))
    if not world.rank:
        print(json.dumps([timing.seconds[0], timing.peak_bytes / 1e6, sent / 1e6]))


def compare(link: str, variant: str, n: int, share: Share, nodes: Nodes) -> None:
    if not Path(f"{n}.npy").exists():
        np.save(f"{n}.npy", field_for(trial_of(n), "iterative"))
    launcher = f"srun --mpi=pmi2 --nodes={share.nodes} --ntasks={share.ranks} --mem=12G".split()
    program = [
        sys.executable,
        str(ROOT / "benchmarks/cost_model.py"),
        "rank",
        variant,
        str(n),
        str(share.ranks),
    ]
    measured = json.loads(subprocess.check_output(launcher + program))
    cost = evaluation_cost(n, compute := Compute().in_variant(variant), share, nodes)
    modelled = [cost.seconds, Work(n, ((compute, 1),), 1).host_bytes(share) / 1e6, cost.bytes_sent / 1e6]
    # Only with one rank on each of two nodes does every message cross the link.
    pairs = list(zip(measured, modelled, strict=True))[: 2 + (share.ranks == share.nodes == 2)]
    row(link, share.ranks, variant, n, *(f"{real:.4g}, {model / real - 1:+.0%}" for real, model in pairs))


def main(rates: list[str]) -> None:
    site = read_site(ROOT / "cluster/site.yaml")
    site = site.model_copy(update={"cpu": site.cpu.model_copy(update=NODES)})
    row("link", "ranks", "variant", "n", "seconds, and the model's error", "MB on a rank", "MB sent")
    for rate in rates:
        for name in ("node1", "node2"):
            change = ["fast", name] if rate == "free" else ["slow", name, rate]
            subprocess.check_call([ROOT / "tests/cluster/node", *change])
        row(rate, speeds := check_site(site, "cpu", 5, lambda _: None))
        nodes = site.cpu.model_copy(update=speeds)
        for share in [Share(1, 1)] * (rate == "free") + [Share(2, 2)]:
            for variant, n in CASES[rate]:
                compare(rate, variant, n, share, nodes)
        if rate == "300mbit":
            # Four ranks have half a core each, on a machine of two.
            compare(rate, "100D", 10_000, Share(2, 4), nodes.model_copy(update={"gflops": nodes.gflops / 2}))


if __name__ == "__main__":
    if sys.argv[1:2] == ["rank"]:
        evaluate(sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
    else:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            main(sys.argv[1:] or list(CASES))
