"""What every device must do, against NumPy in FP64. Blocks are views with ragged shapes, as in the engine."""

import ml_dtypes
import numpy as np
import pytest

from mixfield.devices import cuda as cuda_module
from mixfield.devices.cpu import Cpu
from mixfield.devices.precision import Precision

D, S, H, B = Precision
ROUNDED = {D: np.float64, S: np.float32, H: np.float16, B: ml_dtypes.bfloat16}
RANDOM = np.random.default_rng(0)


class Bench:
    """Moves blocks through a device's own `copy`, and runs calls in its lane."""

    def __init__(self, device):
        self.device = device

    def run(self, *calls):
        results, lane = [], self.device.lane(critical=True)
        steps = [lambda call=call: results.append(call()) for call in calls]
        if lane:
            lane.launch(steps, [])
            lane.drain()
        else:
            for step in steps:
                step()
        return results[-1]

    def _staging(self, block):
        return self.device.shared_zeros(int(np.prod(block.shape)), block.dtype).reshape(block.shape[::-1]).T

    def room(self, shape, precision):
        return self.device.allocate([(shape[0] + 21, shape[1])], precision)[0][16 : 16 + shape[0]]

    def put(self, values, precision):
        stored = self.room(values.shape, precision.storage)
        (staging := self._staging(stored))[:] = values
        block = self.room(values.shape, precision)
        self.run(self.device.copy(staging, stored))
        if precision is precision.storage:
            return stored
        self.run(self.device.convert(stored, block, precision))
        return block

    def get(self, block):
        self.run(self.device.copy(block, staging := self._staging(block)))
        return (staging.view(ml_dtypes.bfloat16) if staging.dtype == np.uint16 else staging).astype(float)


@pytest.fixture(params=["cpu", "cuda"])
def bench(request):
    if request.param == "cuda":
        request.getfixturevalue("cuda")
    return Bench(cuda_module.gpu(0) if request.param == "cuda" else Cpu())


def sample(*shape, precision=S):
    return RANDOM.standard_normal(shape).astype(np.float32).astype(ROUNDED[precision]).astype(float)


def assert_close(found, expected, precision):
    """Tight enough in S to tell FP32 from TF32."""
    assert np.linalg.norm(found - expected) < 30 * precision.storage.roundoff * np.linalg.norm(expected)


@pytest.mark.parametrize("source", [D, S])
@pytest.mark.parametrize("precision", Precision)
def test_convert_rounds_to_nearest_even(bench, source, precision):
    anywhere = RANDOM.choice([-1, 1], 4096) * 10 ** RANDOM.uniform(-10, 4, 4096)
    ties = np.arange(-4096, 4096) * 2.0 ** np.array([[-11], [-25]])
    values = np.concatenate([anywhere, ties.ravel()]).astype(np.float32).reshape(-1, 20)
    target = bench.room(values.shape, precision)
    bench.run(bench.device.convert(bench.put(values, source), target, precision))
    # The CPU flushes what would make subnormal products, which can move a tiny FP32 number by its last place.
    slack = 2.0**-23 * (precision is S) * (np.abs(values) < 1e-4)
    assert np.allclose(bench.get(target), values.astype(ROUNDED[precision]).astype(float), slack, 0)


@pytest.mark.parametrize("transpose", [True, False])
@pytest.mark.parametrize(("m", "n", "k"), [(150, 37, 64), (1, 5, 3), (7, 1, 1)])
@pytest.mark.parametrize("precision", Precision)
def test_gemm_accumulates_in_the_stored_precision(bench, precision, m, n, k, transpose):
    a, b, c = sample(m, k, precision=precision), sample(k, n, precision=precision), sample(m, n)
    out, right = bench.put(c, precision.storage), bench.put(b.T if transpose else b, precision)
    bench.run(bench.device.gemm(bench.put(a, precision), right, out, transpose))
    assert_close(bench.get(out), c - a @ b, precision)


@pytest.mark.parametrize("precision", [D, S])
def test_syrk_writes_the_lower_triangle_alone(bench, precision):
    a, c = sample(45, 30), sample(45, 45)
    bench.run(bench.device.syrk(bench.put(a, precision), out := bench.put(c, precision)))
    assert_close(bench.get(out), c - np.tril(a @ a.T), precision)


@pytest.mark.parametrize("size", [45, 350])
@pytest.mark.parametrize("precision", [Precision.HALF, Precision.BFLOAT])
def test_syrk_takes_16_bit_operands(bench, precision, size):
    a, c = sample(size, 30, precision=precision), sample(size, size)
    bench.run(bench.device.syrk(bench.put(a, precision), out := bench.put(c, S)))
    assert_close(np.tril(bench.get(out)), np.tril(c - a @ a.T), precision)


@pytest.mark.parametrize("form", ["transposed", "plain", "by inverse"])
@pytest.mark.parametrize("precision", [D, S])
def test_trsm_ignores_the_upper_triangle(bench, precision, form):
    square, b = sample(110, 110) / 64 + np.eye(110), sample(230, 110)
    factor, out, device = bench.put(square, precision), bench.put(b, precision), bench.device
    by_inverse = form == "by inverse"
    bench.run(
        device.trsm_by_inverse(factor, out) if by_inverse else device.trsm(factor, out, form != "plain")
    )
    assert_close(bench.get(out) @ (np.tril(square) if form == "plain" else np.tril(square).T), b, precision)


@pytest.mark.parametrize("precision", [D, S])
def test_potrf_factors_or_names_the_pivot(bench, precision):
    a, status = (
        np.exp(-np.abs(np.subtract.outer(range(70), range(70)))),
        bench.device.shared_zeros(3, np.int32),
    )
    bench.run(bench.device.potrf(good := bench.put(a, precision), status))
    assert_close(np.tril(bench.get(good)), np.linalg.cholesky(a), precision)
    a[40, 40] = -1
    bench.run(bench.device.potrf(bench.put(a, precision), status[1:]))
    assert list(status) == [0, 41, 0]


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("precision", [D, S])
def test_products_are_fp64(bench, monkeypatch, precision, count):
    monkeypatch.setattr(cuda_module, "WIDENED_ON_GPU", 1000)
    a, x, y, device = sample(90, 33), sample(33, 6, precision=D), sample(90, count), bench.device
    block, vectors = bench.put(a, precision), (device.upload(x)[:, 1 : 1 + count], device.upload(y))
    to_rows, to_columns = map(device.download, bench.run(lambda: device.products(block, *vectors, False)))
    assert_close(to_rows, a @ x[:, 1 : 1 + count], D)
    assert_close(to_columns, a.T @ y, D)


def test_small_operations(bench):
    a, device = sample(20, 20), bench.device
    block = bench.put(a, S)
    assert np.array_equal(bench.get(bench.run(lambda: device.lower_triangle(block))), np.tril(a))
    assert np.array_equal(bench.get(wide := bench.run(lambda: device.widen(block))), a)
    assert wide.dtype == np.float64
    assert_close(device.download(bench.run(lambda: device.column_squares(block))), np.sum(a**2, axis=0), S)
    assert np.array_equal(device.download(device.zeros((2, 3), np.float64)), np.zeros((2, 3)))
