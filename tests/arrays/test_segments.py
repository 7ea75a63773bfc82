import numpy as np
import pandas as pd
import pytest

from fairrank.arrays.segments import places


@pytest.mark.parametrize("seed", range(30))
def test_places_are_those_of_pandas(seed):
    """With ties, infinities, blanks, and pools whose numbers do and do not fit 16 bits."""
    rng = np.random.default_rng(seed)
    size = rng.choice([0, 1, 2, 50, 3000])
    pool = rng.integers(-1, 8, size) * rng.choice([1, 2**16])
    predicted = rng.choice([-np.inf, np.nan, 0.0, -0.0, *rng.normal(size=rng.choice([2, 2000]))], size)

    def by_pandas(order):
        rows = pd.DataFrame({"pool": pool, "predicted": predicted}).iloc[order]
        ranks = rows.groupby("pool").predicted.rank("first", ascending=False, na_option="bottom")
        return ranks.sort_index().tolist()

    assert places(pool, predicted).tolist() == by_pandas(np.arange(size))
    draws = rng.permutation(size)
    assert places(pool, predicted, lambda tied: draws[tied]).tolist() == by_pandas(np.argsort(draws))
