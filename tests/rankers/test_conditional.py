import numpy as np
import pytest

from fairrank.rankers.scorecard.conditional import REVISIONS_AT_ONCE, Conditional


@pytest.mark.parametrize("seed", range(3))
def test_setting_weights_to_zero_equals_a_regression_without_their_columns(seed):
    rng = np.random.default_rng(seed)
    width = 3 * REVISIONS_AT_ONCE
    x = rng.normal(size=(2 * width, width)) + rng.normal(size=(2 * width, 1))
    y = rng.normal(size=len(x))
    belief = Conditional(np.linalg.lstsq(x, y)[0], np.linalg.inv(x.T @ x))
    left, gone = np.split(rng.permutation(width), [30])

    for positions in np.array_split(gone, 130):
        belief.set_to_zero(positions)

    np.testing.assert_allclose(belief.mean[left], np.linalg.lstsq(x[:, left], y)[0], atol=1e-10)
    np.testing.assert_allclose(belief.covariance(left), np.linalg.inv(x[:, left].T @ x[:, left]), atol=1e-12)
