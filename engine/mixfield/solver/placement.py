"""From the settings to the ranks, devices and threads that will do the work."""

import platform
import sys
from dataclasses import replace
from functools import cache
from itertools import permutations

import numpy as np
import scipy
from threadpoolctl import threadpool_info

from mixfield.devices.cpu import Cpu
from mixfield.devices.cuda import Cuda, gpu
from mixfield.devices.cuda_lanes import visible_gpus
from mixfield.devices.precision import Precision
from mixfield.errors import InputError
from mixfield.linalg.bands import Bands
from mixfield.linalg.grid import Grid, parse_grid, squarest
from mixfield.linalg.ranks import Ranks, World
from mixfield.linalg.team import Team
from mixfield.solver.ceilings import check_tiling
from mixfield.solver.cholesky.automatic import Automatic
from mixfield.solver.compute import AUTO, Compute
from mixfield.solver.limits import allowed_cores, usable_cores, usable_memory
from mixfield.solver.memory import bytes_at_place, bytes_for_replicates, bytes_for_tasks, refuse_beyond

_ROWS_FOR_A_THREAD = 500
WITHOUT_A_MATRIX = "use --solver iterative, which needs no matrix and takes no bands"

_ALWAYS_FITS = 50e6
_GPU_SCRATCH = 10**9
_ALONE = Ranks()


def ranks_for(grid: str) -> Ranks:
    """A 1x1 grid is this process alone, and never loads MPI."""
    rows, columns = parse_grid(grid)
    if rows * columns == 1:
        return _ALONE
    if (world := _world()).size != rows * columns:
        raise InputError(
            f"grid {grid} needs {rows * columns} ranks, and this job has {world.size}: start it with "
            f"`mpiexec -n {rows * columns}` or srun, or use grid {squarest(world.size)}"
        )
    return world


@cache
def _world() -> World:
    """Every rank runs the optimiser for itself, so all must round alike."""
    world = World()
    kernels = {str(each.get("architecture")) for each in threadpool_info() if each["user_api"] == "blas"}
    bf16 = ["BF16"] * Cpu().is_native(Precision.BFLOAT)
    versions = f"NumPy {np.__version__}", f"SciPy {scipy.__version__}"
    kinds = set(world.gather(" ".join([platform.machine(), *sorted(kernels), *bf16, *versions])))
    if len(kinds) > 1:
        raise InputError(
            f"the ranks differ ({'; '.join(sorted(kinds))}), and would round differently: "
            "use nodes of one type, and one installation"
        )
    return world


def team_for(compute: Compute) -> Team:
    ranks, (rows, columns) = ranks_for(compute.grid), parse_grid(compute.grid)
    if compute.device == "cpu":
        return Team([Cpu()], Grid(rows, columns), ranks)
    gpus = _claim_gpus(ranks)
    shape = (len(gpus), 1) if compute.gpu_mapping == "nested" else parse_grid(squarest(len(gpus)))
    return Team(gpus, Grid(rows, columns, *shape), ranks)


def _claim_gpus(ranks: Ranks) -> list[Cuda]:
    """Ranks that see the same GPUs divide them by their places in the node, or else take turns."""
    visible = visible_gpus()
    sharers = ranks.sharers(visible)
    count = max(1, len(visible) // len(sharers))
    first = sharers.index(ranks.rank) * count % len(visible)
    gpus = [gpu(index) for index in range(first, first + count)]
    outfits = ranks.gather([each.name for each in gpus])
    if len({(name, len(names)) for names in outfits for name in names}) > 1:
        found = "; ".join(sorted({", ".join(names) for names in outfits}))
        raise InputError(
            f"every rank needs as many GPUs, all of one model, and they have: {found}. "
            "Choose among them with CUDA_VISIBLE_DEVICES"
        )
    for one, other in permutations(gpus, 2):
        one.reach(other)
    return gpus


def gpus_of(team: Team) -> list[Cuda]:
    return [device for device in team.devices.values() if isinstance(device, Cuda)]


def first_bands(n: int, compute: Compute, team: Team) -> Bands:
    """Those that the matrix is first allocated in."""
    if compute.precision != AUTO:
        return Bands.parse(compute.precision)
    return Automatic(min(n, sys.maxsize), compute.tolerance, team.device).bands


def free_host_memory(team: Team) -> int:
    return usable_memory() // len(team.ranks.neighbours)


def free_gpu_memory(team: Team) -> int:
    """On the fullest of this rank's GPUs. Every rank must ask."""
    gpus = gpus_of(team)
    sharers = team.ranks.sharers(visible_gpus()[gpus[0].index])
    return max(0, min(each.free_memory() for each in gpus) // len(sharers) - _GPU_SCRATCH)


def check_memory(
    n: int, compute: Compute, bands: Bands, team: Team, replicates: int = 1, instead: str = WITHOUT_A_MATRIX
) -> None:
    """Every rank refuses if the matrix would not fit on any. On a CPU, the replicates must fit beside it."""
    gpus = gpus_of(team)

    def needs(n: int, replicates: int, compute: Compute = compute) -> int:
        beside = 0 if gpus else bytes_for_tasks(n, compute) + bytes_for_replicates(n, replicates)
        return bytes_at_place(n, compute, bands, team.grid.period) + beside

    if needs(n, replicates) < _ALWAYS_FITS:
        return
    if gpus:
        free, where = free_gpu_memory(team), "on each GPU"
    else:
        free = free_host_memory(team)
        where = "of memory" + " on each rank" * (team.ranks.size > 1)
    free = min(team.ranks.gather(free))
    variant = compute.precision if compute.precision != AUTO else f"auto ({bands})"
    usual = replace(compute, tile_size=None, lookahead=min(compute.lookahead, Compute.lookahead))
    if needs(n, replicates, usual) <= free < needs(n, replicates):
        check_tiling(n, compute.tile_size)
        variant += " (which would fit with the default tile size and lookahead)"
    refuse_beyond(free, where, n, needs, variant, replicates, instead)


@cache
def sharers_of_cores(ranks: Ranks) -> int:
    return len(ranks.sharers(allowed_cores()))


def useful_threads(n: int, compute: Compute) -> int:
    """With too few rows for each, threads mostly wait for one another."""
    cores = usable_cores(sharers_of_cores(ranks_for(compute.grid)))
    return min(compute.threads or cores, max(1, n // _ROWS_FOR_A_THREAD))
