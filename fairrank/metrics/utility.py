"""How well a ranking agrees with the past judgements."""

from collections.abc import Iterator

import numpy as np

from fairrank.metrics.base import RankedPool, Reading


def ndcg(pool: RankedPool) -> Iterator[Reading]:
    best_first = np.sort(pool.relevance)[::-1]
    for k in pool.ks:
        discount = 1 / np.log2(1 + np.arange(1, min(k, pool.size) + 1))
        ideal = (best_first[:k] * discount).sum()
        gains = np.zeros((len(pool.ranks), len(discount)))
        method, person = np.nonzero(pool.ranks <= k)
        gains[method, pool.ranks[method, person] - 1] = pool.relevance[person]
        # One person alone is always in the ideal order, which would pad every method's mean with ones.
        yield Reading((gains * discount).sum(axis=1) / ideal if ideal > 0 and pool.size > 1 else pool.undefined(), k)
