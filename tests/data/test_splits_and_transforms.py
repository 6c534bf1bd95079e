import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from mixfield.data.sampling import block_subset, holdout, random_subset, region_subset
from mixfield.data.selection import Holdout, Selection
from mixfield.data.splits import read_split
from mixfield.data.transforms import (
    fit_planes,
    plane_heights,
    remove_plane,
    scale_to_unit_square,
    standardise,
)
from mixfield.errors import InputError

RANDOM = np.random.default_rng(0)
LOCATIONS = RANDOM.uniform(size=(50, 2)) * [4000, 1000] + [180_000, 330_000]
VALUES = RANDOM.normal(size=(3, 50))


def test_subsets_are_distinct_sorted_and_nested():
    small, large = (random_subset(100, size, 7).tolist() for size in (10, 40))
    assert large == sorted(set(large))
    assert len(large) == 40
    assert set(small) < set(large)


def test_a_holdout_is_a_partition_that_its_seed_repeats():
    seed = np.random.SeedSequence(3)
    train, test = holdout(200, 0.1, seed)
    assert len(test) == 20
    assert sorted([*train, *test]) == list(range(200))
    assert holdout(200, 0.1, seed)[1].tolist() == test.tolist() != holdout(200, 0.1, 4)[1].tolist()


@pytest.mark.parametrize("fraction", [0, 0.01, 0.99, 1, np.nan])
def test_a_holdout_with_an_empty_side_is_refused(fraction):
    with pytest.raises(InputError, match="leaves none"):
        holdout(10, fraction, 0)


SQUARE = np.random.default_rng(5).uniform(0, 10, size=(2000, 2))


@pytest.mark.parametrize("seed", range(3))
def test_a_region_has_no_holes(seed):
    drawn = region_subset(SQUARE, 150, seed)
    low, high = SQUARE[drawn].min(axis=0), SQUARE[drawn].max(axis=0)
    assert len(drawn) == 150
    assert np.flatnonzero(((low <= SQUARE) & (high >= SQUARE)).all(axis=1)).tolist() == drawn.tolist()
    assert (
        drawn.tolist() == region_subset(SQUARE, 150, seed).tolist() != region_subset(SQUARE, 150, 9).tolist()
    )


def test_ties_on_a_grid_still_give_the_size_asked_for():
    grid = np.indices((20, 20)).reshape(2, -1).T.astype(float)
    assert len(set(region_subset(grid, 30, 0))) == len(set(block_subset(grid, 30, 0, 4)[0])) == 30


@pytest.mark.parametrize("seed", range(3))
def test_blocks_are_whole_but_for_one(seed):
    drawn, note = block_subset(SQUARE, 333, seed, 2)
    blocks = (SQUARE // 2).astype(int) @ [5, 1]
    shares = np.bincount(blocks[drawn], minlength=25) / np.bincount(blocks)
    assert len(drawn) == 333
    assert np.count_nonzero((shares > 0) & (shares < 1)) <= 1
    assert note == f"in {np.count_nonzero(shares)} of 25 blocks of side 2"
    assert 8 <= int(block_subset(SQUARE, 200, seed)[1].split()[1]) <= 16


def test_one_block_for_everything_is_refused():
    with pytest.raises(InputError, match="smaller --block-size"):
        block_subset(SQUARE, 10, 0, 50)


def test_a_test_file_is_held_out_whole_and_loses_the_fitted_points_plane(tmp_path):
    logs = VALUES[0] + LOCATIONS @ [1e-5, 1e-6]
    for name, part in (("train", slice(40)), ("test", slice(40, None))):
        np.savetxt(tmp_path / name, LOCATIONS[part], delimiter=",")
        np.savetxt(tmp_path / f"{name}-values", np.exp(logs[part]))
    selection = Selection(values=tmp_path / "train-values", subset=25, log=True, detrend=True)
    split = Holdout(test=tmp_path / "test", test_values=tmp_path / "test-values")
    points, held_out = read_split(tmp_path / "train", selection, split)
    fitted = points.rows[~held_out] - 1
    design = np.column_stack([np.ones(50), LOCATIONS - LOCATIONS[0]])
    residuals = logs - design @ np.linalg.lstsq(design[fitted], logs[fitted])[0]
    assert held_out.tolist() == [False] * 25 + [True] * 10
    assert_allclose(points.columns(), np.column_stack([LOCATIONS, residuals])[[*fitted, *range(40, 50)]])


def test_a_plane_and_its_residuals_make_the_values():
    heights = plane_heights(fit_planes(LOCATIONS, VALUES), LOCATIONS)
    assert_allclose(heights + remove_plane(LOCATIONS, VALUES), VALUES, atol=1e-11)


def test_scaling_uses_one_factor():
    scaled = scale_to_unit_square(LOCATIONS)
    assert scaled.min(axis=0).tolist() == [0, 0]
    assert scaled.max() == 1
    assert_allclose(pdist(scaled) * np.ptp(LOCATIONS[:, 0]), pdist(LOCATIONS))


def test_residuals_are_orthogonal_to_planes_and_differ_from_the_values_by_one():
    residuals = remove_plane(LOCATIONS, VALUES + LOCATIONS @ [0.01, -0.02])
    basis = np.linalg.qr(np.column_stack([np.ones(50), LOCATIONS - LOCATIONS[0]])).Q
    assert_allclose(residuals, VALUES - VALUES @ basis @ basis.T, atol=1e-9)
    assert_allclose(remove_plane(LOCATIONS, VALUES[0]), residuals[0], atol=1e-9)


def test_each_field_is_standardised():
    scaled = standardise(VALUES * [[1], [10], [100]] + 300)
    assert_allclose([scaled.mean(axis=1), scaled.std(axis=1)], [[0] * 3, [1] * 3], atol=1e-12)


def test_degenerate_input_is_refused():
    with pytest.raises(InputError, match="constant"):
        standardise(np.full(7, 0.1))
    with pytest.raises(InputError, match="on a plane"):
        remove_plane(LOCATIONS, LOCATIONS @ [0.3, 0.7])
    with pytest.raises(InputError, match="one location"):
        scale_to_unit_square(np.ones((3, 2)))
