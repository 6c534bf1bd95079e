"""The time and the messages of one evaluation by the tile Cholesky, summed over its steps.

With lookahead, a step lasts as long as the longest of three things: the busiest rank's arithmetic; updating
and factoring the panel; and sending it.
"""

import math
from collections import Counter
from functools import cache

import numpy as np

from mixfield.arrays import Floats
from mixfield.campaign.cluster.share import Cost, Share
from mixfield.campaign.cluster.site import Nodes
from mixfield.devices.precision import Precision
from mixfield.linalg.bands import Bands
from mixfield.linalg.grid import Grid, parse_grid
from mixfield.solver.ceilings import plannable_tile_size
from mixfield.solver.compute import AUTO, Compute

# Against FP64. A CPU may emulate 16 bits in FP32, and a recent GPU runs FP64 as fast as FP32.
_SPEEDS = {"cpu": {"D": 1, "S": 2, "H": 2, "B": 2}, "cuda": {"D": 1, "S": 1, "H": 4, "B": 4}}
_FLOPS_TO_GENERATE_AN_ENTRY = 500
_MOST_FOLLOWED = 50_000
"""Messages, in finding the busiest link."""
_SECONDS_FOR_A_TILE = 2e-5
"""Python's, for a rank's tasks."""


def cholesky_cost(n: int, compute: Compute, share: Share, nodes: Nodes) -> Cost:
    """Each array has an entry for each step, by the number of tiles below its diagonal."""
    size, (rows, columns) = min(n, plannable_tile_size(n, compute.tile_size)), parse_grid(share.grid)
    below = np.arange(count := -(-n // size))
    letters = Bands.parse("100S" if compute.precision == AUTO else compute.precision).by_offset(count)
    widths = np.array([Precision(letter).itemsize for letter in letters])
    slowness = np.array([1 / _SPEEDS[compute.device][letter] for letter in letters])
    rate = share.flops_of_a_rank(nodes)
    tile = (n / count) ** 3 / rate

    solves = tile * (slowness.cumsum() - slowness[0])
    updates = (tile * slowness[0] + 2 * np.append(0, solves[:-1])) * (below > 0)
    diagonal = tile * slowness[0] / 3
    unevenness = np.minimum(1 + (columns - 1) / np.maximum(below, 1), share.ranks)
    arithmetic = (diagonal + solves + updates.cumsum()) * unevenness / share.ranks
    # One thread or GPU factors the diagonal tile, and one column of ranks does the rest.
    chain = diagonal * (share.gpus or share.threads) + (solves + updates) / np.clip(below, 1, rows)
    links = _seconds_on_links((n / count) ** 2 * widths, share, nodes) if share.nodes > 1 else 0.0

    steps = np.maximum(arithmetic, chain) if share.ranks > 1 else arithmetic
    generation = _FLOPS_TO_GENERATE_AN_ENTRY * n**2 / 2 / rate / share.ranks
    parts = {
        "arithmetic": float(arithmetic.sum()) + generation + _SECONDS_FOR_A_TILE * count**2 / 2,
        "panels": float((steps - arithmetic).sum()),
        "network": float((np.maximum(steps, links) - steps).sum()),
    }
    return Cost(parts, *_traffic(n, size, widths, rows, columns))


def _seconds_on_links(tile_bytes: Floats, share: Share, nodes: Nodes) -> Floats:
    """For a panel to reach its users: through the busiest node's link, and down a binary tree."""
    (rows, columns), bandwidth = parse_grid(share.grid), 1e9 * nodes.bandwidth_gb_s
    hops = math.floor(math.log2(rows)) + math.floor(math.log2(rows + columns - 1)) - 1
    panel = tile_bytes.cumsum() - tile_bytes[0]
    on_a_link = panel * busiest_link(share.grid, share.ranks_per_node)
    return np.asarray(on_a_link / bandwidth + hops * (1e-6 * nodes.latency_us + tile_bytes[0] / bandwidth))


@cache
def busiest_link(shape: str, ranks_per_node: int) -> float:
    """How many times a long panel's bytes enter or leave one node, at the most. It follows the real trees."""
    grid = Grid(*parse_grid(shape))
    period = min(math.lcm(grid.rows, grid.columns), max(1, _MOST_FOLLOWED // (grid.rows + grid.columns)))
    # Far enough from the diagonal and from the last row to be used by a whole row and column of ranks.
    first, loads = grid.columns, Counter[tuple[str, int]]()
    for i in range(first, first + period):
        tree = grid.tree(grid.place(i, 0), grid.users(i, 0, i + grid.rows))
        for position in range(1, len(tree)):
            sender, receiver = (tree[at] // ranks_per_node for at in ((position - 1) // 2, position))
            loads.update([("out", sender), ("in", receiver)] * (sender != receiver))
    return max(loads.values(), default=0) / period


def _traffic(n: int, size: int, widths: Floats, rows: int, columns: int) -> tuple[int, int]:
    """The bytes and the messages, exactly. `widths` are the bytes of an entry, by its tile's offset d.

    Tile (i, i - d) goes to min(d, Q - 1) ranks of its row, and to min(count - i, P) - 1 more of column i.
    """
    count, offsets = len(widths), np.arange(len(widths))
    down = np.minimum(offsets, rows - 1).cumsum()[::-1]
    along = np.minimum(offsets, columns - 1)
    messages = along * (count - offsets) + down
    # The tiles of the last row are shorter, and have no column below them.
    lines = size * messages.astype(float) - (size * count - n) * along
    return round(float(size * (widths * lines).sum())), int(messages.sum())
