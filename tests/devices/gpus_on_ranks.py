"""A program for mpiexec: two ranks share four GPUs of the test double."""

import json
import os
import sys
from dataclasses import replace

from double import STATE, cupy_double

import mixfield as mf
from mixfield.solver.placement import gpus_of, team_for

sys.modules["cupy"], STATE.gpus = cupy_double(), 4
THETA = {"variance": 1.5, "range": 0.162, "smoothness": 0.6}
field = mf.simulate(400, THETA)
data = field.locations, field.values[0], THETA
errors = []
for grid, aware, precision in (("1x2", "0", "100D"), ("2x1", "1", "100D"), ("2x1", "0", "1D:99H+W")):
    os.environ["MIXFIELD_CUDA_AWARE_MPI"] = aware
    compute = mf.Compute(precision=precision, tile_size=64, grid=grid, device="cuda")
    exact = mf.loglik(*data, compute=replace(compute, precision="100D", grid="1x1", device="cpu"))
    errors.append(abs(mf.loglik(*data, compute=compute).loglik - exact.loglik))
iterative = mf.Compute(solver="iterative")
on_cpu = mf.loglik(*data, compute=iterative).loglik
errors.append(abs(mf.loglik(*data, compute=replace(iterative, grid="1x2", device="cuda")).loglik - on_cpu))
team = team_for(compute)
claimed = team.ranks.gather([gpu.index for gpu in gpus_of(team)])
contexts = team.ranks.gather(sorted(STATE.contexts))
if team.ranks.rank == 0:
    print(json.dumps({"errors": errors, "claimed": claimed, "contexts": contexts}))
