"""How a person's points compare with those of their pool."""

import numpy as np

from fairrank.steps.score.reasons import versus_pool


def test_points_are_compared_with_the_others_who_have_some():
    points = np.array([1, 2, 6, np.nan, 5])
    pool = np.array([0, 0, 0, 0, 1])
    np.testing.assert_array_equal(versus_pool(points, pool), [-3, -1.5, 4.5, np.nan, 0])


def test_the_order_of_the_rows_changes_no_bit():
    rng = np.random.default_rng(0)
    points = np.where(rng.random(1000) < 0.1, np.nan, rng.normal(size=1000))
    pool = rng.integers(10, size=1000)
    shuffle = rng.permutation(1000)
    np.testing.assert_array_equal(versus_pool(points[shuffle], pool[shuffle]), versus_pool(points, pool)[shuffle])
