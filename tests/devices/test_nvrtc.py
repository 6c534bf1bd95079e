"""Every kernel compiles with NVRTC, as CuPy would compile it. That needs no GPU."""

import re
from pathlib import Path

import pytest

import mixfield as mf
from mixfield.devices.cuda_calls import CONVERSION, kernel_source
from mixfield.devices.kernels import cuda_field, cuda_groups, cuda_pairs
from mixfield.solver.cholesky import cuda_generation

SOURCES = [
    CONVERSION,
    *((cuda_field.HEADER, each.SOURCE) for each in (cuda_generation, cuda_groups, cuda_pairs)),
]


def test_no_file_of_kernels_is_left_out():
    package = Path(mf.__file__).parent
    assert {package / paths[-1] for paths in SOURCES} == set(package.rglob("*.cu"))


@pytest.mark.study
@pytest.mark.parametrize("architecture", ["sm_75", "sm_90", "sm_120"])
@pytest.mark.parametrize("paths", SOURCES, ids=lambda paths: Path(paths[-1]).name)
def test_kernels_compile_without_warnings_and_keep_their_variables_in_registers(paths, architecture):
    nvrtc, source = pytest.importorskip("cuda.bindings.nvrtc"), kernel_source(paths)
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernels.cu", 0, [], [])
    options = f"-arch={architecture} -ftz=true --std=c++17 --ptxas-options=-v".encode().split()
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    nvrtc.nvrtcGetProgramLog(program, log := b" " * nvrtc.nvrtcGetProgramLogSize(program)[1])
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
    assert "warning" not in log.decode()
    in_registers = re.findall(r"properties for (\w+)\s.* 0 bytes stack frame, 0 bytes spill", log.decode())
    assert set(in_registers) >= set(re.findall(r"__global__ void (\w+)", source)) > set(), log.decode()
