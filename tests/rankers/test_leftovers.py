"""The look that decides whether a network is worth a trial."""

import numpy as np
import pytest

from benchmarks.features import training_set
from fairrank.rankers.ranknet.leftovers import has_leftovers

ROWS = 2000


def share_with_leftovers(judgement):
    """Of 40 seeded occupations, whose path is the sum of the first two of six features."""
    verdicts = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(ROWS, 6))
        x[:, 5] = x[:, 4] + 0.01 * x[:, 5]
        path = x[:, 0] + x[:, 1]
        score = judgement(path + rng.normal(size=ROWS), x)
        verdicts.append(has_leftovers(training_set(np.column_stack([path, x]), score, np.arange(ROWS) // 25)))
    return np.mean(verdicts)


@pytest.mark.parametrize(
    "judgement",
    [lambda seen, x: seen, lambda seen, x: np.exp(seen), lambda seen, x: (seen > 2).astype(float)],
    ids=["a rating", "a skewed rating", "hired or not"],
)
def test_a_judgement_that_rises_with_the_path_seldom_has_any(judgement):
    assert share_with_leftovers(judgement) <= 0.2


@pytest.mark.parametrize(
    "judgement",
    [
        lambda seen, x: seen + 0.2 * x[:, 2] * x[:, 3],
        lambda seen, x: seen - 0.15 * x[:, 2] ** 2,
        lambda seen, x: (seen + 0.5 * x[:, 2] * x[:, 3] > 2).astype(float),
        lambda seen, x: seen + 20 * (x[:, 5] - x[:, 4]),
        lambda seen, x: seen + 0.3 * x[:, 2] * x[:, 3] * x[:, 4],
        lambda seen, x: seen + np.cos(4 * x[:, 2]),
        lambda seen, x: seen - 2 * np.maximum(x[:, 0] + x[:, 1] - 1, 0),
    ],
    ids=["a product", "a curve", "a hire by a product", "near-copies", "a product of three", "a wave", "a peak"],
)
def test_what_the_path_misses_is_found(judgement):
    assert share_with_leftovers(judgement) >= 0.95
