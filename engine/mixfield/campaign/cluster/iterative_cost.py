"""The time and the messages of one evaluation by the iterative solver.

Work is counted as the operations that a Cholesky would do in the same time, so that one speed serves both.
"""

import math

from mixfield.campaign.cluster.share import Cost, Share
from mixfield.campaign.cluster.site import Nodes
from mixfield.linalg.ranks import SUMMED_AT_ONCE
from mixfield.solver.iterative.efforts import Plan

_PRODUCTS = 2
_COLUMNS_OF_DATA = 1
# For a point. The ranks share out U and the blocks of a product.
_FLOPS_IN_A_PASS = 4.1e5
# Every rank interpolates whole vectors on its threads, and copies and adds them on one.
_THREADED_FLOPS_FOR_A_COLUMN, _SERIAL_FLOPS_FOR_A_COLUMN = 4500, 2100
# Assumed: these kernels are bound by memory, and a GPU's host has ordinary cores.
_SHARE_OF_A_GPUS_SPEED, _FLOPS_OF_A_HOSTS_CORE = 0.05, 37e9


def iterative_cost(n: int, plan: Plan, share: Share, nodes: Nodes) -> Cost:
    """A product has two sums over the ranks, of U^T x and of K x, which leave every rank the whole."""
    core, rank = 1e9 * nodes.gflops, share.flops_of_a_rank(nodes)
    if share.gpus:
        core, rank = _FLOPS_OF_A_HOSTS_CORE, _SHARE_OF_A_GPUS_SPEED * core
    columns = _PRODUCTS * (plan.probes + _COLUMNS_OF_DATA) + _COLUMNS_OF_DATA
    summed = n * (2 * columns + _COLUMNS_OF_DATA)
    pieces = math.ceil(summed / SUMMED_AT_ONCE)
    messages = 2 * (share.ranks - 1) * pieces
    # A reduction and a broadcast, each of which scatters the vector and then gathers it.
    through_a_link = 2 * 8 * summed * 2 * (1 - 1 / share.nodes)
    hops = 2 * math.log2(share.nodes) * pieces
    parts = {
        "arithmetic": _FLOPS_IN_A_PASS * n * plan.product * (plan.passes + _PRODUCTS) / rank / share.ranks,
        "whole vectors": n
        * columns
        * (_THREADED_FLOPS_FOR_A_COLUMN / rank + _SERIAL_FLOPS_FOR_A_COLUMN / core),
        "network": through_a_link / (1e9 * nodes.bandwidth_gb_s) + 1e-6 * nodes.latency_us * hops,
    }
    # The reduction's gathering sends half of the vector on each level of its tree.
    return Cost(parts, round(8 * summed * (2 * (share.ranks - 1) + math.log2(share.ranks) / 2)), messages)
