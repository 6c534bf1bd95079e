import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from mixfield.data.sampling import holdout, random_subset
from mixfield.data.transforms import remove_plane, scale_to_unit_square, standardise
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
