"""The time and the messages of one evaluation by the tile Cholesky, summed over its steps.

With lookahead, a step lasts as long as the longer of two things: the busiest rank's arithmetic, and the path
from one panel to the next, which is to factor it, send it, and update the next column.
"""

import math

import numpy as np

from mixfield.arrays import Floats
from mixfield.campaign.cluster.share import Cost, Share
from mixfield.campaign.cluster.site import Nodes
from mixfield.devices.precision import Precision
from mixfield.linalg.bands import Bands
from mixfield.linalg.grid import parse_grid
from mixfield.solver.ceilings import plannable_tile_size
from mixfield.solver.compute import AUTO, Compute

# Against FP64. A CPU may emulate 16 bits in FP32, and a recent GPU runs FP64 as fast as FP32.
_SPEEDS = {"cpu": {"D": 1, "S": 2, "H": 2, "B": 2}, "cuda": {"D": 1, "S": 1, "H": 4, "B": 4}}
_FLOPS_TO_GENERATE_AN_ENTRY = 500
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
    links = _seconds_on_links((n / count) ** 2 * widths, share, nodes)

    steps = np.maximum(arithmetic, chain) if share.ranks > 1 else arithmetic
    generation = _FLOPS_TO_GENERATE_AN_ENTRY * n**2 / 2 / rate / share.ranks
    parts = {
        "arithmetic": float(arithmetic.sum()) + generation + _SECONDS_FOR_A_TILE * count**2 / 2,
        "panels": float((steps - arithmetic).sum()),
        "network": float((np.maximum(steps, chain + links) - steps).sum()) if share.nodes > 1 else 0.0,
    }
    return Cost(parts, *_traffic(n, size, widths, rows, columns))


def _seconds_on_links(tile_bytes: Floats, share: Share, nodes: Nodes) -> Floats:
    """For a panel to reach its users: through the busiest node's link, and down a binary tree."""
    (rows, columns), count = parse_grid(share.grid), len(tile_bytes)
    users, neighbours = rows + columns - 2, share.ranks_per_node - 1
    if not users:
        return np.zeros(count)
    # A node's ranks lie along a row of the grid, and each passes a tile on to a neighbour or to another node.
    panel, crossing = tile_bytes.cumsum() - tile_bytes[0], 1 - min(neighbours, columns - 1) / users
    out_of_an_owner = min(2, users) * panel / rows
    into_a_node = share.ranks_per_node * crossing * panel * users / share.ranks
    hop = 1e-6 * nodes.latency_us + tile_bytes[0] / (1e9 * nodes.bandwidth_gb_s)
    hops = math.floor(math.log2(rows)) + math.floor(math.log2(users + 1)) - 1
    return np.asarray(np.maximum(out_of_an_owner, into_a_node) / (1e9 * nodes.bandwidth_gb_s) + hops * hop)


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
