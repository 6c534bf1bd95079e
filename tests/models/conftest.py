import pytest

from mixfield.devices.blas import serial_blas


@pytest.fixture(autouse=True)
def _serial_references():
    """Threads only slow the small dense references."""
    with serial_blas():
        yield
