"""The tile factorization against a slow transcription of Algorithm 1."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist

import mixfield as mf
from mixfield.devices import onednn
from mixfield.devices.cpu import Cpu
from mixfield.devices.precision import Precision
from mixfield.inference.simulation import jittered_grid
from mixfield.linalg import products, solves, tiles
from mixfield.linalg.bands import Bands, default_tile_size
from mixfield.linalg.cholesky import Cholesky
from mixfield.linalg.team import Team
from mixfield.linalg.tiles import TileMatrix, Tiling

SIXTEEN_BITS = {"H": np.float16, "B": ml_dtypes.bfloat16}
ROUNDOFF = {"D": 2.0**-53, "S": 2.0**-24, "H": 2.0**-11, "B": 2.0**-8}


def correlation(n):
    points = jittered_grid(n, 1)
    return np.exp(-(cdist(points, points) ** 0.6) / 0.162)


def transcription(a, size, letter):
    """`letter(i, j)` is the precision of a tile."""
    cut = [slice(start, start + size) for start in range(0, len(a), size)]
    stored = {
        (i, j): np.float64 if letter(i, j) == "D" else np.float32
        for i in range(len(cut))
        for j in range(i + 1)
    }
    c = {(i, j): a[cut[i], cut[j]].astype(dtype) for (i, j), dtype in stored.items()}
    for k in range(len(cut)):
        c[k, k] = cholesky(c[k, k], lower=True)
        for m in range(k + 1, len(cut)):
            c[m, k] = solve_triangular(c[k, k].astype(stored[m, k]), c[m, k].T, lower=True).T
        for m in range(k + 1, len(cut)):
            for n in range(k + 1, m + 1):
                operands = (c[m, k].astype(stored[m, n]), c[n, k].astype(stored[m, n]))
                left, right = (
                    x.astype(SIXTEEN_BITS.get(letter(m, n), x.dtype)).astype(x.dtype) for x in operands
                )
                c[m, n] -= left @ right.T
    factor = np.zeros_like(a)
    for (i, j), tile in c.items():
        factor[cut[i], cut[j]] = tile
    return factor


def load(a, size, precisions):
    matrix = TileMatrix(Tiling(len(a), size), precisions, Team([Cpu()]))
    matrix.fill(lambda rows, columns, out: np.copyto(out, a[rows, columns]), 1)
    return matrix


def gather(matrix):
    factor = np.zeros((matrix.tiling.n,) * 2)
    for block in matrix.blocks:
        factor[matrix.tiling.span(block.tiles), matrix.tiling.span(block.column)] = block.data
    return np.tril(factor)


def factorize(a, size, precisions, threads=1, lookahead=1, near_identity=False):
    matrix = load(a, size, precisions)
    assert Cholesky(matrix, precisions, lookahead, near_identity).run(threads) is None
    return gather(matrix)


# The letters of 20 tile rows, from the diagonal outwards, worked out by hand.
VARIANTS = {
    "100D": "D" * 20,
    "100S": "S" * 20,
    "10D:90S": "DD" + "S" * 18,
    "10D:30S:60H": "DD" + "S" * 6 + "H" * 12,
    "5D:5S:90H": "DS" + "H" * 18,
    "1D:99H": "D" + "H" * 19,
    "20S:80H": "S" * 4 + "H" * 16,
    "100H": "S" + "H" * 19,
    "1D:99B": "D" + "B" * 19,
    "13D:12S:25H:50B": "DDDSS" + "H" * 5 + "B" * 10,
}


@pytest.mark.parametrize("emulated", [False, True])
@pytest.mark.parametrize(("variant", "letters"), VARIANTS.items())
def test_variant_is_algorithm_1(variant, letters, emulated, request):
    if emulated:
        request.getfixturevalue("without_onednn")
    a = correlation(470)
    precisions = Bands.parse(variant).realise(20)
    assert precisions[-1] == letters[::-1]
    ours, slow = factorize(a, 24, precisions), transcription(a, 24, lambda i, j: letters[i - j])
    exact, roundoff = cholesky(a, lower=True), ROUNDOFF[letters[-1]]
    error, expected = np.linalg.norm(ours - exact), np.linalg.norm(slow - exact)
    assert error < 100 * roundoff
    if variant != "100D":
        assert error > roundoff / 100
        assert 0.6 < error / expected < 1.6
    # 16-bit operands are rounded alike, so the two differ by far less than either does from FP64.
    assert np.linalg.norm(ours - slow) < (0.15 * expected if letters[-1] in "HB" else 100 * roundoff)


def test_a_diagonal_tile_can_take_16_bit_updates():
    a = correlation(470)
    ours = factorize(a, 24, tuple("S" + "B" * i for i in range(20)))
    slow = transcription(a, 24, lambda i, j: "B" if j else "S")
    assert np.linalg.norm(ours - slow) < 0.15 * np.linalg.norm(slow - cholesky(a, lower=True))


@pytest.mark.parametrize("variant", ["100S", "10D:30S:60H"])
def test_the_layout_for_intels_cpus_gives_the_same_factor(variant, monkeypatch):
    a, precisions = correlation(470), Bands.parse(variant).realise(20)
    usual = factorize(a, 24, precisions)
    monkeypatch.setattr(onednn, "UNPACKED_WIDTHS", [24])
    monkeypatch.setattr(onednn, "gains_by_packing", lambda: True)
    assert np.array_equal(factorize(a, 24, precisions, threads=2), usual)


def test_tiles_are_stored_in_their_precision():
    matrix = load(correlation(200), 10, Bands.parse("10D:30S:60H").realise(20))
    assert sum(block.data.nbytes for block in matrix.blocks) == 100 * (39 * 8 + 171 * 4)


@given(st.integers(1, 90), st.integers(3, 100), st.integers(0, 3), st.randoms())
def test_any_map_on_ragged_tiles(n, size, lookahead, random):
    count = -(-n // size)
    precisions = tuple("".join(random.choices("DSHB", k=i)) + random.choice("DS") for i in range(count))
    a = correlation(n)
    slow = transcription(a, size, lambda i, j: precisions[i][j])
    coarse = np.abs(slow - cholesky(a, lower=True)).max()
    assert np.abs(factorize(a, size, precisions, 2, lookahead) - slow).max() < 1e-6 + coarse / 2


@pytest.mark.parametrize("near_identity", [False, True])
@pytest.mark.parametrize("variant", ["100D", "100S", "40D:60S", "20D:20S:60H"])
def test_large_tiles_take_the_quicker_kernels(variant, near_identity):
    a = correlation(1100)
    factor = factorize(a, 256, Bands.parse(variant).realise(5), near_identity=near_identity)
    assert np.abs(factor @ factor.T - a).max() < 30 * ROUNDOFF[variant[-1]]


@pytest.mark.parametrize("variant", ["100D", "10D:30S:60H", "1D:99B"])
def test_threads_and_lookahead_change_no_bit(variant, monkeypatch):
    monkeypatch.setattr(tiles, "_BLOCK_ROWS", 150)
    a, precisions = correlation(620), Bands.parse(variant).realise(13)
    serial = factorize(a, 48, precisions)
    for threads in (2, 3, 8):
        for lookahead in (0, 1, 2, 20):
            assert np.array_equal(factorize(a, 48, precisions, threads, lookahead), serial)


@pytest.mark.usefixtures("always_threads", "low_precision_auto")
@pytest.mark.parametrize("variant", ["100D", "10D:90S", "1D:99H+W", "auto"])
def test_whole_results_are_bitwise_equal_across_threads(variant):
    theta = {"variance": 1.5, "range": 0.1955, "smoothness": 1.5}
    field = mf.simulate(1100, theta)
    seen = set()
    for threads in (1, 2, 5, 2, 3):
        compute = mf.Compute(precision=variant, threads=threads)
        result = mf.loglik(field.locations, field.values[0], theta, compute=compute, repeat=2)
        kriged = mf.predict(
            field.locations, field.values[0], field.locations[::9] + 0.01, theta, compute=compute
        )
        seen.add((result.loglik, result.arithmetic, kriged.mean.tobytes(), kriged.variance.tobytes()))
    assert len(seen) == 1


@pytest.mark.parametrize(("entry", "threads"), [(-1.0, 1), (-1.0, 3), (np.nan, 3)])
def test_first_bad_pivot_is_reported(entry, threads):
    a, precisions = correlation(100), Bands.parse("10D:90S").realise(7)
    a[41, 41] = a[80, 80] = entry
    assert Cholesky(load(a, 16, precisions), precisions, 1).run(threads) == 41


@pytest.mark.parametrize("width", [1, 5, 40])
@pytest.mark.parametrize(("rough", "tolerance"), [(False, 1e-12), (True, 1e-5)])
def test_solves_and_products(width, rough, tolerance):
    a, precisions = correlation(300).astype(np.float32).astype(float), Bands.parse("20D:80S").realise(10)
    b = np.random.default_rng(0).standard_normal((300, width))
    matrix = load(a, 32, precisions)
    assert products.multiply_symmetric(matrix, b, 3, rough) == pytest.approx(a @ b, abs=tolerance)
    Cholesky(matrix, precisions, 1).run(1)
    factor = gather(matrix)
    assert factor @ solves.solve_lower(matrix, b, 3, rough) == pytest.approx(b, abs=tolerance)
    assert factor.T @ solves.solve_upper(matrix, b, 3, rough) == pytest.approx(b, abs=tolerance)
    assert pytest.approx(factor @ b, abs=1e-12) == products.multiply_lower(matrix, b.T.copy(), 3).T


@pytest.mark.parametrize("tiles_in_task", [1, 3])
def test_many_columns_are_solved_in_short_tasks(tiles_in_task, monkeypatch):
    monkeypatch.setattr(solves, "_MULTIPLICATIONS_IN_TASK", tiles_in_task * 32**2 * 40)
    heights, subtract = set(), solves._subtract_in_place

    def noting(device, block, *rest):
        heights.add(len(block.tiles))
        subtract(device, block, *rest)

    monkeypatch.setattr(solves, "_subtract_in_place", noting)
    precisions, b = Bands.parse("20D:80S").realise(10), np.random.default_rng(0).standard_normal((300, 40))
    matrix = load(correlation(300), 32, precisions)
    Cholesky(matrix, precisions, 1).run(1)
    for solve, factor in (solves.solve_lower, gather(matrix)), (solves.solve_upper, gather(matrix).T):
        solved = solve(matrix, b, 3)
        assert factor @ solved == pytest.approx(b, abs=1e-12)
        assert np.array_equal(solved, solve(matrix, b, 1))
    assert max(heights) == tiles_in_task


@pytest.mark.usefixtures("without_onednn")
@pytest.mark.parametrize("letter", "HB")
def test_rounding_equals_the_libraries_casts(letter):
    generator = np.random.default_rng(0)
    anywhere = generator.choice([-1, 1], 50_000) * 10 ** generator.uniform(-12, 1, 50_000)
    ties = np.arange(-8192, 8192) * 2.0 ** np.array([[-12], [-25]])
    source = np.concatenate([anywhere, ties.ravel()]).astype(np.float32)[:, None]
    (target,) = Cpu().allocate([source.shape], Precision(letter))
    Cpu().convert(source, target, Precision(letter))()
    assert np.array_equal(target, source.astype(SIXTEEN_BITS[letter]).astype(np.float32))


@pytest.mark.usefixtures("native_bf16")
def test_results_say_whether_bf16_was_native(request):
    theta = {"variance": 1.5, "range": 0.162, "smoothness": 0.6}
    field, compute = mf.simulate(400, theta), mf.Compute(precision="10D:40H:50B")
    assert mf.loglik(field.locations, field.values[0], theta, compute=compute).arithmetic.emulated == "H"
    request.getfixturevalue("without_onednn")
    assert mf.loglik(field.locations, field.values[0], theta, compute=compute).arithmetic.emulated == "HB"


def test_fp32_operands_hold_no_subnormal_products():
    source = np.geomspace(1e-44, 1, 1000, dtype=np.float32)[:, None]
    (target,) = Cpu().allocate([source.shape], Precision.SINGLE)
    Cpu().convert(source, target, Precision.SINGLE)()
    assert np.all(target[target != 0] ** 2 >= np.finfo(np.float32).tiny)
    assert target == pytest.approx(source, rel=2.0**-23, abs=2.0**-62)


@pytest.mark.parametrize("n", [320, 321, 1599, 10_000, 40_000, 1_000_000])
def test_default_tiles(n):
    assert default_tile_size(n) % 16 == 0
    assert Tiling(n, default_tile_size(n)).count >= 20


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("10D:80S", "add up to 90"),
        ("90S:10D", "in that order"),
        ("50D:50D", "at most once"),
        ("100X", "not understood"),
    ],
)
def test_bad_variants(text, cause):
    with pytest.raises(mf.InputError, match=cause):
        mf.Compute(precision=text)
