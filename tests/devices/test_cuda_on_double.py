"""What only the test double can show: streams, several GPUs, older GPUs, and refusals."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mixfield as mf
from mixfield.campaign.cluster import site_probe
from mixfield.campaign.cluster.site import read_site
from mixfield.cli.main import main
from mixfield.devices.cuda import gpu
from mixfield.devices.cuda_lanes import StreamLane
from mixfield.errors import TooLargeError
from mixfield.solver.cholesky import automatic
from ranks.launch import MPIEXEC

THETA = {"variance": 1.5, "range": 0.162, "smoothness": 0.6}
FIELD = mf.simulate(290, THETA)
CUDA = mf.Compute(precision="20D:20S:20H:40B", tile_size=32, device="cuda")


def loglik(**settings):
    return mf.loglik(FIELD.locations, FIELD.values[0], THETA, compute=replace(CUDA, **settings))


def test_the_panel_has_priority_and_the_host_does_not_wait_for_tiles(double):
    counts = {}
    for tile_size in (144, 32):
        double.counts.clear()
        loglik(tile_size=tile_size)
        counts[tile_size] = dict(double.counts)
    few, many = counts.values()
    assert (many["potrf", True], ("potrf", False) in many) == (10, False)
    assert all(many[f"gemm {operands}", False] for operands in ("float64", "float32", "float16", "bfloat16"))
    assert many["off the tensor cores"] == 0
    # Beyond the few for any size, there is one for each operand's room when a factorization is planned.
    assert many["synchronize"] <= few["synchronize"] + 8
    assert many["bytes back"] <= 4 * 8 * 290


@pytest.mark.parametrize(("gpus", "mapping"), [(1, "nested"), (3, "nested"), (4, "nested"), (4, "2d")])
@pytest.mark.parametrize("variant", ["100D", "auto"])
def test_any_order_that_the_streams_allow_gives_the_same_bits(double, monkeypatch, gpus, mapping, variant):
    monkeypatch.setattr(automatic, "WHITENING_PAYS_FROM", 0)
    double.gpus, exact = gpus, loglik(device="cpu", precision="100D").loglik
    (result,) = {
        (each.loglik, each.arithmetic.gpus)
        for each in (loglik(precision=variant, gpu_mapping=mapping, lookahead=ahead) for ahead in (0, 1, 2))
    }
    assert result == (pytest.approx(exact, abs=1e-9 if variant == "100D" else 1e-3), gpus)
    assert len(double.peers) >= gpus * (gpus - 1)


@pytest.mark.study
@pytest.mark.usefixtures("double")
def test_ranks_divide_the_gpus_and_pass_tiles_through_the_host_or_directly():
    mpiexec, program = MPIEXEC, Path(__file__).with_name("gpus_on_ranks.py")
    command = [mpiexec, "-n", "2", sys.executable, "-m", "mpi4py", program]
    found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=120).stdout)
    assert found["claimed"] == found["contexts"] == [[0, 1], [2, 3]]
    staged, direct, halves, iterative = found["errors"]
    assert iterative < 1e-8
    assert max(staged, direct) < 1e-10 < halves < 1e-3


def test_the_double_notices_a_missing_wait(double, monkeypatch):
    launch = StreamLane.launch
    monkeypatch.setattr(StreamLane, "launch", lambda self, calls, _: launch(self, calls, []))
    try:
        found = loglik(precision="100D").loglik
    except mf.NumericalError:
        found = np.inf
    assert abs(found - loglik(precision="100D", device="cpu").loglik) > 1e-3


def test_a_gpu_without_bf16_says_that_it_emulates(double):
    native = loglik()
    double.capability, double.nvrtc = "70", 12
    gpu.cache_clear()
    older = loglik()
    assert (native.arithmetic.emulated, older.arithmetic.emulated) == ("", "B")
    assert older.loglik == pytest.approx(native.loglik, abs=1e-3)


@pytest.mark.parametrize(
    ("setting", "value", "remedy"),
    [("capability", "70", "install mixfield's extra `cuda12`$"), ("headers", False, "CUDA's headers")],
)
def test_a_compiler_that_cannot_serve_is_refused_at_once(double, setting, value, remedy):
    setattr(double, setting, value)
    with pytest.raises(mf.InputError, match=remedy):
        loglik()


def test_a_mark_raises_once_the_gpu_has_failed(double):
    mark = gpu(0).lane(False).launch([], [])
    assert not mark.done
    double.failure = 700
    with pytest.raises(RuntimeError):
        _ = mark.done


def test_a_matrix_that_will_not_fit_is_refused(double):
    double.free, locations = 16 * 10**9, np.random.default_rng(0).uniform(size=(100_000, 2))
    with pytest.raises(TooLargeError, match=r"need 4\d.* GB on each GPU, and 15 GB is free"):
        mf.loglik(locations, locations[:, 0], THETA, compute=mf.Compute(precision="100D", device="cuda"))


@pytest.mark.parametrize("lacking", ["CuPy", "NVIDIA GPU"])
def test_cuda_is_refused_and_never_replaced(double, monkeypatch, capsys, lacking):
    double.gpus = 0
    if lacking == "CuPy":
        monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(SystemExit, match="2"):
        main(["bench", "--n", "100", "--device", "cuda"])
    assert lacking in capsys.readouterr().err


def test_a_site_check_lists_a_ranks_gpus_and_times_one(double, monkeypatch):
    monkeypatch.setattr(site_probe, "_N_FOR_A_GPU", 64)
    double.gpus, nodes = 2, read_site(Path(__file__).parents[2] / "cluster/site.yaml").gpu
    (rank,) = site_probe.probe(nodes, mf.Compute(device="cuda")).ranks
    assert (rank.gpus, rank.gpu_memory_gb, rank.gflops > 0) == (["test double"] * 2, 80, True)
    assert double.counts["gemm float64", False] == 3


@pytest.mark.study
def test_vectors_alone_come_back_from_the_iterative_solver_and_u_must_fit(double):
    compute = mf.Compute(solver="iterative", device="cuda")
    found = mf.loglik(FIELD.locations, FIELD.values[0], THETA, compute=compute).arithmetic
    assert double.counts["potrf batched", False] == 1
    assert double.counts["bytes back"] <= 8 * 290 * 3 * (found.probes + 4) * (found.products + 1)
    double.free, locations = 3 * 10**9, np.random.default_rng(0).uniform(size=(300_000, 2))
    with pytest.raises(TooLargeError, match=r"iterative solver need 1.* GB on each GPU, and 1 GB is free"):
        mf.loglik(locations, locations[:, 0], THETA, compute=compute)


@pytest.mark.study
def test_gpu_check_goes_on_past_a_failure_and_a_hang_and_writes_its_figures(double, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    import gpu_check

    assert sum(seconds for _, seconds, _ in gpu_check.CHECKS + gpu_check.TIMINGS) < 590
    (tmp_path / "cupy.py").write_text("import sys, double\nsys.modules['cupy'] = double.cupy_double()\n")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{Path(__file__).parent}")
    name, _, arguments = gpu_check.CHECKS[1]
    checks = [
        ("hangs", 1, ("-c", "import time; time.sleep(600)")),
        ("fails", 60, ("-c", "1 / 0")),
        (name, 300, (*arguments, "-k", "breakdown")),
    ]
    monkeypatch.setattr(gpu_check, "CHECKS", checks)
    timings = [(name, 300, (*arguments[:2], "300")) for name, _, arguments in gpu_check.TIMINGS]
    monkeypatch.setattr(gpu_check, "TIMINGS", timings)
    assert not gpu_check.main(tmp_path / "new" / "gpu-check.json")
    written = json.loads((tmp_path / "new" / "gpu-check.json").read_text())
    assert [stage["passed"] for stage in written["stages"]] == [False, False, True, True, True, True]
    assert (written["gpus"], written["tests"]["passed"]) == (["test double"], False)
    assert [target["measured"] is not None for target in written["targets"]] == [True] * 6
    assert [timing["name"] for timing in written["timings"][:3]] == ["dpotrf", "100D", "iterative"]
