import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from mixfield.devices import onednn
from mixfield.devices.blas import serial_blas
from mixfield.devices.cpu import Cpu
from mixfield.devices.precision import Precision
from mixfield.solver import placement
from mixfield.solver.cholesky import automatic

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _serial_references():
    """Threads only slow the small dense references."""
    with serial_blas():
        yield


@pytest.fixture
def always_threads(monkeypatch):
    monkeypatch.setattr(placement, "_ROWS_FOR_A_THREAD", 1)


@pytest.fixture
def low_precision_auto(monkeypatch):
    """Make `auto` whiten and use BF16 at any n, with BF16 emulated where the CPU lacks it."""
    monkeypatch.setattr(automatic, "WHITENING_PAYS_FROM", 0)
    monkeypatch.setattr(automatic, "_fastest_16_bits", lambda _: Precision.BFLOAT)


@pytest.fixture
def without_onednn(monkeypatch):
    monkeypatch.setattr(onednn, "has", lambda _: False)


@pytest.fixture
def native_bf16():
    if not Cpu().is_native(Precision.BFLOAT):
        cpu = Path("/proc/cpuinfo")
        capable = cpu.exists() and "avx512_bf16" in cpu.read_text()
        pytest.skip("the bf16 extra is missing" if capable else "needs hardware: a CPU with native BF16")


@pytest.fixture
def real_data():
    if "MIXFIELD_TEST_DATA" not in os.environ:
        pytest.skip("MIXFIELD_TEST_DATA is not set")
    return Path(os.environ["MIXFIELD_TEST_DATA"])
