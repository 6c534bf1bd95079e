"""The engine on grids of MPI ranks, against one process."""

import os
import pickle
import sys
from pathlib import Path

import everything
import formulas
import numpy as np
import pytest
from everything import TILE, VARIANTS, N
from launch import run

from mixfield.linalg.grid import Grid, squarest


@pytest.fixture(scope="module")
def alone():
    return everything.everything("1x1", with_fits=True)


@pytest.fixture(scope="module", params=["1x2", "2x1", "2x2", "2x3"])
def on_grid(request, tmp_path_factory):
    """The grid's shape, and each rank's results."""
    folder, (rows, columns) = tmp_path_factory.mktemp("ranks"), map(int, request.param.split("x"))
    paths = os.pathsep.join(filter(None, [str(Path(formulas.__file__).parent), os.environ.get("PYTHONPATH")]))
    command = sys.executable, "-m", "mpi4py", everything.__file__, request.param, folder
    done = run(rows * columns, *command, env=os.environ | {"PYTHONPATH": paths})
    assert done.returncode == 0, done.stderr
    return rows, columns, [pickle.loads((folder / f"{r}.pickle").read_bytes()) for r in range(rows * columns)]


def test_fp64_agrees_with_one_process(alone, on_grid):
    ours = on_grid[2][0]
    more_ranks_than_tiles = f"tile {N // 2 + 1}", f"tile {N + 5}"
    solves = "refined", "many solves"
    for name in ("simulation", "100D", *solves, "draws", "after breakdown", *more_ranks_than_tiles):
        assert ours[name] == pytest.approx(alone[name], rel=1e-10, abs=1e-12), name
    assert ours["breakdown"] == alone["breakdown"]
    for name in (*formulas.EXAMPLES, "anisotropic fit") * (on_grid[:2] == (1, 2)):
        assert ours[name] == pytest.approx(alone[name], rel=1e-8, abs=1e-8), name


@pytest.mark.parametrize("variant", VARIANTS[1:])
def test_low_precision_agrees_within_its_rounding(alone, on_grid, variant):
    ours = on_grid[2][0]
    rounding = np.abs(alone[variant] - alone["100D"])[1:].max()
    assert 0 < np.abs(ours[variant] - alone["100D"])[1:].max() < 3 * rounding
    assert ours[variant][0] == pytest.approx(alone[variant][0], abs=30 * rounding)
    assert ours[f"{variant} arithmetic"].tile_map == alone[f"{variant} arithmetic"].tile_map


def test_ranks_and_repeats_have_the_same_bits(on_grid):
    first, *others = on_grid[2]
    for variant in VARIANTS:
        assert np.array_equal(first[variant], first[f"{variant} again"])
    for other in others:
        assert all(np.array_equal(first[name], other[name]) for name in first.keys() - {"bytes held"})


def test_each_tile_is_held_once(alone, on_grid):
    held = [results["bytes held"] for results in on_grid[2]]
    assert sum(held) == alone["bytes held"]
    assert max(held) < 1.6 * sum(held) / len(held)


def implied_traffic(rows, columns, tile_map):
    """Follow Algorithm 1 tile by tile, noting which other ranks read each tile."""
    count, readers = len(tile_map), set()
    for k in range(count):
        for m in range(k + 1, count):
            readers.add((k, k, m % rows, k % columns))
            readers.update((i, k, m % rows, n % columns) for n in range(k + 1, m + 1) for i in (m, n))
    sent = [(i, k) for i, k, *rank in readers if rank != [i % rows, k % columns]]
    heights = [min(TILE, N - TILE * i) for i in range(count)]
    return sum(heights[i] * heights[k] * (8 if tile_map[i][k] == "D" else 4) for i, k in sent), len(sent)


def test_bytes_are_those_that_the_layout_implies(alone, on_grid):
    rows, columns, (ours, *_) = on_grid
    for variant in VARIANTS:
        done = ours[f"{variant} arithmetic"]
        assert (done.bytes_sent, done.messages_sent) == implied_traffic(rows, columns, done.tile_map)
    assert ours["10D:90S arithmetic"].bytes_sent < 0.7 * ours["100D arithmetic"].bytes_sent
    assert alone["100D arithmetic"].bytes_sent == 0


@pytest.mark.parametrize("on_grid", ["1x2"], indirect=True)
@pytest.mark.parametrize("method", ["fast", "paper", "fused"])
def test_every_method_fits(alone, on_grid, method):
    ours, theirs = on_grid[2][0][method], alone[method]
    assert (method, "converged") in [fit[:2] for fit in ours]
    assert [fit[:2] for fit in ours] == [fit[:2] for fit in theirs]
    assert [fit[2] for fit in ours] == pytest.approx([fit[2] for fit in theirs], abs=1e-6)


def test_squarest_grids():
    assert [squarest(ranks) for ranks in (1, 2, 4, 6, 7, 12, 32)] == [
        "1x1",
        "1x2",
        "2x2",
        "2x3",
        "1x7",
        "3x4",
        "4x8",
    ]


def test_nested_gpus_share_the_critical_path():
    """The paper's Figure 3: 9 x 9 tiles, two FP64 diagonals, 2 x 2 ranks, and four GPUs in each."""
    critical = [(i, j) for i in range(9) for j in (i - 1, i) if j >= 0]

    def loads(grid):
        places = [grid.place(*tile) for tile in critical]
        return [sorted(places.count(place) for place in grid.places(rank)) for rank in range(4)]

    assert loads(Grid(2, 2, 4, 1)) == [[1, 1, 1, 2], [1, 1, 1, 1], [1, 1, 1, 1], [1, 1, 1, 1]]
    assert loads(Grid(2, 2, 2, 2)) == [[0, 0, 2, 3], [0, 0, 2, 2], [0, 0, 2, 2], [0, 0, 2, 2]]
