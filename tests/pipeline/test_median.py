"""Where an audit divides the selected from the rest."""

import numpy as np
import pandas as pd
import pytest

import fairrank
from fairrank.errors import InputError
from fairrank.pipeline.startup import Startup
from fairrank.steps.audit import median


@pytest.mark.parametrize(
    ("outcomes", "message"), [([1] * 12 + [9] + [0] * 7, "f.csv, row 14: .* all but 1 of 20"), ([1, 2, 2], "Nobody")]
)
def test_an_outcome_whose_median_would_mislead_is_refused(outcomes, message, tmp_path):
    pd.DataFrame({"job": "a", "sex": "f", "y": outcomes}).to_csv(tmp_path / "f.csv", index=False)
    with pytest.raises(InputError, match=message):
        fairrank.audit(tmp_path / "f.csv", outcome="y", occupation="job", sensitive="sex", quiet=True)


@pytest.mark.parametrize(("count", "buckets"), [(1, 1), (4, 1), (5, 2), (3001, 3), (100_000, 7)])
def test_the_median_is_exact(engine, count, buckets):
    values = np.random.default_rng(count).lognormal(size=count)
    with Startup(engine).inputs(False) as inputs:
        for outcomes in (values, np.sort(values).round(1)):
            counts = inputs.engine.union(*map(median.counts, np.array_split(outcomes, buckets)))
            middle = median.middles(inputs.engine.query(median.MIDDLE_SQL, counts, median.COUNTS))[median.ONLY_SAMPLE]
            assert middle.low == np.quantile(outcomes, 0.5, method="lower")
            assert middle.median == np.median(outcomes)
