"""The cost model's messages against the factorization's own plan, and what its network term does."""

from collections import Counter

import pytest
from campaign_runs import site_settings

from mixfield.campaign.cluster.allocation import allocate
from mixfield.campaign.cluster.cholesky_cost import busiest_link
from mixfield.campaign.cluster.cost import Work, evaluation_cost
from mixfield.campaign.cluster.share import Share
from mixfield.campaign.cluster.site import Site
from mixfield.devices.precision import Precision
from mixfield.linalg.bands import Bands
from mixfield.linalg.grid import Grid, parse_grid
from mixfield.linalg.tiles import Tiling
from mixfield.solver.compute import Compute

ITERATIVE, FP64 = Compute(solver="iterative"), Compute(precision="100D")


def nodes(kind="cpu", **changes):
    return getattr(Site.model_validate(site_settings(**{kind: changes})), kind)


@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 6, 16, 35])
@pytest.mark.parametrize(("variant", "n"), [("100D", 30), ("100D", 320), ("10D:30S:60H", 1001), ("100S", 90)])
def test_the_choleskys_bytes_and_messages_are_those_of_sending_each_tile_to_its_users(ranks, variant, n):
    share, tiling = Share(ranks=ranks), Tiling(n, 32)
    grid, letters = Grid(*parse_grid(share.grid)), Bands.parse(variant).realise(tiling.count)
    sizes = [
        tiling.height(i) * tiling.height(k) * Precision(letters[i][k]).itemsize
        for i in range(tiling.count)
        for k in range(i + 1)
        for _ in grid.users(i, k, tiling.count) - {grid.place(i, k)}
    ]
    cost = evaluation_cost(n, Compute(precision=variant, tile_size=32), share, nodes())
    assert (cost.bytes_sent, cost.messages) == (sum(sizes), len(sizes))


@pytest.mark.parametrize(("count", "each"), [(2, 1), (2, 2), (4, 8), (16, 2), (5, 3)])
def test_the_busiest_link_is_that_of_a_long_panels_messages(count, each):
    share, loads = Share(count, count * each), Counter()
    grid = Grid(*parse_grid(share.grid))
    for i in range(1, 2000):
        tree = [rank // each for rank in grid.tree(grid.place(i, 0), grid.users(i, 0, 2000))]
        for at, sender in enumerate(tree):
            for receiver in tree[2 * at + 1 : 2 * at + 3]:
                loads.update([sender, -1 - receiver] * (sender != receiver))
    assert busiest_link(share.grid, each) == pytest.approx(max(loads.values()) / 2000, rel=0.02)


@pytest.mark.parametrize("compute", [FP64, ITERATIVE], ids=["cholesky", "iterative"])
def test_a_slow_link_takes_its_bytes_over_its_bandwidth_and_only_between_nodes(compute):
    """Of the five halves of a vector that a sum sends, two cross the link at the same time."""
    one_way = 4 / 5 if compute is ITERATIVE else 1
    slow = nodes(bandwidth_gb_s=1e-5)
    apart, together = (evaluation_cost(20_000, compute, Share(count, 2), slow) for count in (2, 1))
    assert apart.seconds == pytest.approx(one_way * apart.bytes_sent / 1e4, rel=0.02)
    assert together == evaluation_cost(20_000, compute, Share(1, 2), nodes())


def test_a_job_takes_no_more_nodes_than_its_network_can_use():
    work = Work(60_000, ((FP64, 1),), 1)
    fast, slow = (
        allocate(work, nodes(memory_gb=256, bandwidth_gb_s=each)).share.nodes for each in (10, 0.05)
    )
    assert fast > slow == 1


def test_the_iterative_solver_asks_for_one_gpu_on_each_rank():
    work = Work(10**7, ((Compute(solver="iterative", device="cuda"), 1),), 1)
    share = allocate(work, nodes("gpu", memory_gb=1000, gpu_memory_gb=50)).share
    assert (share.gpus, share.ranks_per_node > 1) == (1, True)
