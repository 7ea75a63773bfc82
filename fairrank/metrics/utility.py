"""How well a ranking agrees with the past judgements."""

from collections.abc import Iterator

import numpy as np

from fairrank.arrays.types import Array
from fairrank.metrics.base import RankedPool, Reading


def ndcg(pool: RankedPool) -> Iterator[Reading]:
    """The relevance in the top k, with lower places discounted, as a share of what the best order would get."""
    for k in pool.ks:
        depth = pool.depth(k)
        gains = np.zeros((len(pool.ranks), depth))
        method, person = np.nonzero(pool.order <= depth)
        gains[method, pool.order[method, person] - 1] = pool.relevance[person]
        yield Reading((gains * discounts(depth)).sum(axis=1) / ideal(pool, depth), k)


def lift(pool: RankedPool) -> Iterator[Reading]:
    """NDCG minus what a shuffle gets on average. The shuffle keeps to the knock-outs, which are no ranker's merit."""
    expected_gains = None
    if pool.tier is not None and pool.tier.any():
        tier_means = np.bincount(pool.tier, pool.relevance) / np.maximum(np.bincount(pool.tier), 1)
        expected_gains = tier_means[np.sort(pool.tier)]
    for k, reading in zip(pool.ks, ndcg(pool), strict=True):
        depth = pool.depth(k)
        gains = pool.relevance.mean() if expected_gains is None else expected_gains[:depth]
        shuffled = (gains * discounts(depth)).sum() / ideal(pool, depth)
        yield Reading(reading.values - shuffled, k)


def agreement(pool: RankedPool) -> Iterator[Reading]:
    """The share of the top whom the past judgements put there too. Ties share the places left; the lowest get none."""
    best_first = np.sort(-pool.relevance)
    judged_better = np.searchsorted(best_first, -pool.relevance, "left")
    judged_no_worse = np.searchsorted(best_first, -pool.relevance, "right")
    tied = judged_no_worse - judged_better
    is_above_lowest = judged_no_worse < pool.size
    for k in pool.ks:
        depth = pool.depth(k)
        share_of_a_place = np.clip((depth - judged_better) / tied, 0, 1) * is_above_lowest
        if pool.selects(k) and share_of_a_place.any():
            yield Reading(((pool.order <= depth) * share_of_a_place).sum(axis=1) / depth, k)
        else:
            yield Reading(pool.undefined(), k)


def discounts(depth: int) -> Array:
    """The weight that NDCG gives to each of the first `depth` places."""
    return 1 / np.log2(2 + np.arange(depth))


def ideal(pool: RankedPool, depth: int) -> float:
    """The discounted gain of the best order, which NDCG divides by.

    It is NaN if nobody is relevant, and for one person alone, who would pad every method's mean with ones.
    """
    best_first = np.sort(pool.relevance)[::-1]
    best = float((best_first[:depth] * discounts(depth)).sum())
    return best if best > 0 and pool.size > 1 else np.nan
