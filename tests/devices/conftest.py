"""With MIXFIELD_TEST_GPU=1, `cuda` means a real GPU. Otherwise it means the test double."""

import os
import shutil
import sys

import pytest
from double import STATE, cupy_double
from double.streams import CONTEXT

from mixfield.devices.blas import serial_blas
from mixfield.devices.cuda import gpu
from mixfield.solver.cholesky import automatic

REAL = os.environ.get("MIXFIELD_TEST_GPU") == "1"
_DOUBLE = cupy_double()


@pytest.fixture
def double(monkeypatch):
    """The double's settings and counts, on a machine of one GPU until a test says otherwise."""
    if not shutil.which("c++"):
        pytest.skip("the test double needs a C++ compiler")
    monkeypatch.setitem(sys.modules, "cupy", _DOUBLE)
    monkeypatch.setattr("mixfield.devices.cuda_lanes._in_use", set())
    CONTEXT.device = 0
    before = dict(vars(STATE))
    STATE.counts.clear()
    STATE.order.seed(0)
    gpu.cache_clear()
    yield STATE
    STATE.streams.clear()
    vars(STATE).update(before)
    gpu.cache_clear()


@pytest.fixture
def cuda(request, monkeypatch):
    if not REAL:
        request.getfixturevalue("double")
    monkeypatch.setattr(automatic, "WHITENING_PAYS_FROM", 0)
    with serial_blas():
        yield
