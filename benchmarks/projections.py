"""What the cost model expects of large machines. None of this is measured.

Shaheen II and Summit are the paper's machines. The speeds of their processors and networks are assumed.
"""

from dataclasses import replace
from typing import Any

from fields import row

from mixfield.campaign.cluster.cost import Work, evaluation_cost
from mixfield.campaign.cluster.share import Share
from mixfield.campaign.cluster.site import GpuNodes, Nodes
from mixfield.solver.compute import Compute

_LIMITS: dict[str, Any] = {"max_nodes": 1024, "max_hours": 24, "latency_us": 2}
SHAHEEN = Nodes(cores=32, memory_gb=128, ranks=2, gflops=30, bandwidth_gb_s=8, **_LIMITS)
SUMMIT = GpuNodes(
    cores=42, memory_gb=256, ranks=1, gflops=6500, bandwidth_gb_s=23, gpus=6, gpu_memory_gb=16, **_LIMITS
)
LARGE = Nodes(cores=128, memory_gb=1024, ranks=1, gflops=30, bandwidth_gb_s=25, **_LIMITS)

CASES = [
    *(("Shaheen II", SHAHEEN, "100D", 640_000, count) for count in (64, 256, 1024)),
    *(("Shaheen II", SHAHEEN, variant, 2_400_000, 1024) for variant in ("100D", "10D:90S")),
    *(
        ("Summit", SUMMIT, variant, 1_200_000, count)
        for count in (128, 1024)
        for variant in ("100D", "1D:99H")
    ),
    *(("128 cores, 1 TB", LARGE, "iterative", 10**8, count) for count in (4, 64, 1024)),
]


def main() -> None:
    row(
        "nodes", "variant", "n", "count", "seconds", "shares", "GB a node", "TB sent", "with half the traffic"
    )
    for name, nodes, variant, n, count in CASES:
        gpus = nodes.gpus if isinstance(nodes, GpuNodes) else 0
        share = Share(count, count * nodes.ranks, nodes.threads, gpus)
        compute = replace(Compute().in_variant(variant), device="cuda" if gpus else "cpu")
        cost, work = evaluation_cost(n, compute, share, nodes), Work(n, ((compute, 1),), 1)
        memory = nodes.ranks * (work.matrix_bytes(share) if gpus else work.host_bytes(share))
        shares = ", ".join(f"{part} {seconds / cost.seconds:.0%}" for part, seconds in cost.parts.items())
        # Four copies of the matrix would at best halve the traffic.
        quicker = nodes.model_copy(update={"bandwidth_gb_s": 2 * nodes.bandwidth_gb_s})
        gain = cost.seconds / evaluation_cost(n, compute, share, quicker).seconds
        figures = f"{cost.seconds:.0f}", shares, f"{memory / 1e9:.0f}", f"{cost.bytes_sent / 1e12:.3g}"
        row(name, variant, f"{n:,}", count, *figures, f"{gain:.2f} times as fast")


if __name__ == "__main__":
    main()
