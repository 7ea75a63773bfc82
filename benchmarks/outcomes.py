"""What a ranking does on held-out rows, for benchmarks/scorecard.py."""

import numpy as np
from sklearn.metrics import ndcg_score

from fairrank.arrays.segments import places, segments
from fairrank.arrays.types import Array, TrainingSet

K = 10
"""The length of a pool's shortlist."""


def is_shortlisted(rows: TrainingSet, predicted: Array) -> Array:
    return places(rows.pool, predicted) <= K


def ndcg(rows: TrainingSet, predicted: Array, relevance: Array | None = None) -> float:
    """Returns scikit-learn's NDCG@10 over the pools that hold anyone relevant. The pools must be of one size.

    Without `relevance`, the rows' scores are taken.
    """
    if relevance is None:
        relevance = rows.score
    rows_by_pool = np.array(segments(rows.pool))
    gains = np.maximum(relevance, 0)[rows_by_pool]
    ranks = places(rows.pool, predicted)[rows_by_pool]
    has_relevant = gains.any(axis=1)
    return ndcg_score(gains[has_relevant], -ranks[has_relevant], k=K, ignore_ties=True)


def gap(rows: TrainingSet, predicted: Array) -> float:
    """Returns the protected share of the shortlists less that of the pools."""
    return rows.protected[is_shortlisted(rows, predicted)].mean() - rows.protected.mean()


def lowest_ratio(rows: TrainingSet, predicted: Array) -> float:
    """Returns the lowest impact ratio of any group, over all attributes and their intersection."""
    shortlisted = is_shortlisted(rows, predicted)
    ratios = []
    for group in rows.groupings:
        selection_rates = np.bincount(group, shortlisted) / np.bincount(group)
        ratios.append(selection_rates.min() / selection_rates.max())
    return min(ratios)
