import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairrank.arrays import scaling


def scaled(training, new=None, clip=True):
    """Learns the scale of one feature from `training`, and scales the `new` values, or else those same ones."""
    column = np.array(training, dtype=float)[:, None]
    state = scaling.fit_scaler(column, np.arange(len(column), dtype=float), clip, None)
    return scaling.scale_features(state, column if new is None else np.array(new, dtype=float)[:, None])[:, 0]


@pytest.mark.parametrize("size", [5, 24, 1000])
@pytest.mark.parametrize("wild", [1e9, -1e9])
def test_one_wild_value_does_not_flatten_a_feature(size, wild):
    assert scaled([*np.linspace(0.5, 1.5, size), wild])[:-1] == pytest.approx(np.linspace(0, 1, size))


def test_the_rare_ones_of_a_sparse_feature_survive():
    assert list(scaled([0] * 97 + [1, 1, 1e9])[-4:]) == [0, 1, 1, 2]


def test_the_papers_data_is_not_clipped():
    assert scaled([0, 1, 2, 3, 4, 1000], [1, 5000], clip=False) == pytest.approx([0.001, 5])


def test_gaps_take_the_training_median():
    assert list(scaled([0, 1, 4, np.nan], [np.nan, 4])) == [0.25, 1]


@pytest.mark.parametrize("training", [[3, 3, 3], [np.nan, np.nan]])
def test_a_feature_that_was_constant_or_absent_says_nothing(training):
    assert list(scaled(training, [3, 99, np.nan])) == [0, 0, 0]


def test_relevance_is_zero_up_to_the_threshold_and_never_negative():
    score = np.array([0.2, 0.6, 1.0])
    with_threshold = scaling.fit_scaler(np.zeros((3, 1)), score, clip=False, threshold=0.4)
    without = scaling.fit_scaler(np.zeros((3, 1)), score, clip=False, threshold=None)
    assert scaling.relevance(with_threshold, np.array([0.4, 0.6, 1.4])) == pytest.approx([0, 0.5, 1.5])
    assert scaling.relevance(without, np.array([0.0, 0.4])) == pytest.approx([0, 0.25])


@given(st.lists(st.floats(-1e12, 1e12).map(lambda value: round(value, 6)), min_size=1, max_size=40))
def test_scaling_keeps_the_order_and_stays_finite(values):
    in_order = scaled(sorted(values))
    assert np.isfinite(in_order).all()
    assert (np.diff(in_order) >= 0).all()
